//! What the detector's handlers and reconciles share.

use std::sync::Arc;

use flotilla_api::{
    Gvk, ObjectKey,
    binding::Binding,
    keys,
    policy::{OverridePolicy, PropagationPolicy},
};
use flotilla_hub::{Bindings, Cached, ClusterLimits, Index, Quotas, SharedInterpreter, Store};
use flotilla_informer::{self as informer, ListOptions, Object};
use flotilla_revisions::Rollouts;
use flotilla_runtime::{Context, Gate, Queue, Result};
use parking_lot::RwLock;

use crate::{
    kinds::{TemplateKinds, claim_term},
    memory::Memory,
    plan::{
        binding,
        choice::{Hub, is_selected_across_kinds},
        claim::Claim,
        index::Policies,
        policy::Policy,
        template::{Template, TemplateId},
    },
    unselected::UnselectedKinds,
};

const PRIORITY_CLASS: Gvk = Gvk::fixed("scheduling.k8s.io/v1", "PriorityClass");

pub(crate) struct Detector {
    pub(crate) cx: Context,
    pub(crate) interpreter: SharedInterpreter,
    pub(crate) policies: Store<PropagationPolicy>,
    pub(crate) policies_by_id: Index<PropagationPolicy>,
    /// The policies by what they select, as their handler last saw them.
    pub(crate) index: RwLock<Policies>,
    pub(crate) policy_queue: Queue<ObjectKey>,
    pub(crate) overrides: Store<OverridePolicy>,
    pub(crate) bindings: Bindings,
    bindings_by_claim: Index<Binding>,
    pub(crate) priority_classes: Option<informer::Store>,
    pub(crate) rollouts: Rollouts,
    pub(crate) quotas: Quotas,
    pub(crate) limits: ClusterLimits,
    pub(crate) kinds: TemplateKinds,
    pub(crate) unselected: UnselectedKinds,
    pub(crate) memory: Memory,
}

impl Detector {
    pub(crate) fn new(
        cx: &Context,
        interpreter: SharedInterpreter,
        rollouts: Rollouts,
        policy_queue: &Queue<ObjectKey>,
    ) -> Self {
        let (policies, bindings) = (Store::watch(&cx.hub), Bindings::of(cx));
        let has_priorities = cx.settings.enabled(Gate::PriorityBasedScheduling);
        Self {
            cx: cx.clone(),
            interpreter,
            policies_by_id: policies.index(|it| it.label(keys::policy_id(it.namespace())).into_iter().collect()),
            policies,
            index: RwLock::default(),
            policy_queue: policy_queue.clone(),
            overrides: Store::watch(&cx.hub),
            bindings_by_claim: bindings.index(|it| Claim::on(it).iter().map(|it| claim_term(&it.policy)).collect()),
            bindings,
            priority_classes: has_priorities.then(|| cx.hub.watch(&PRIORITY_CLASS, ListOptions::all())),
            rollouts,
            quotas: Quotas::of(cx),
            limits: ClusterLimits::watch(&cx.hub),
            kinds: TemplateKinds::new(&cx.hub),
            unselected: UnselectedKinds::new(cx),
            memory: Memory::default(),
        }
    }

    /// Waits until every cache that a decision rests on is current. Claims are sticky, so none is made from stale data.
    pub(crate) async fn synced(&self) {
        self.policies.synced().await;
        self.overrides.synced().await;
        self.bindings.synced().await;
    }

    pub(crate) fn policy(&self, key: &ObjectKey) -> Option<Arc<Policy>> {
        self.index.read().get(key).cloned()
    }

    /// Whether the index tells the truth about a policy that is about to lose a claim. A deletion cannot be revoked.
    pub(crate) async fn is_indexed_as_stored(&self, key: &ObjectKey) -> Result<bool> {
        let known = self.policy(key).map(|policy| policy.object.clone());
        if known.as_ref().is_some_and(|policy| policy.is_deleting()) {
            return Ok(true);
        }
        let stored = match self.cx.hub.get(&PropagationPolicy::gvk(key.namespace()), key).await {
            // No policy can have the name that the claim gives.
            Err(informer::Error::BadRequest(_)) => None,
            other => other?,
        };
        Ok(stored.as_deref().map(Object::resource_version) == known.as_deref().map(Object::resource_version))
    }

    /// The templates on which, or on whose binding, `policy` has a claim. One may be listed more than once.
    pub(crate) fn claims_of(&self, policy: &ObjectKey) -> Vec<TemplateId> {
        let term = claim_term(policy);
        let templates = self.kinds.matching(|_| true).into_iter().flat_map(|kind| kind.index.get(&term));
        let bindings = self.bindings_by_claim.get(&term);
        let subjects = bindings.iter().filter_map(|binding| binding::subject(binding));
        templates.map(|template| TemplateId::of(&template)).chain(subjects).collect()
    }

    pub(crate) fn binding_named(&self, id: &TemplateId, name: &str) -> Option<Cached<Binding>> {
        self.bindings.get(&ObjectKey::new(id.key.namespace(), name)).found()
    }

    /// The binding of the template, or of an earlier one of that name. It is found even if its spec names another.
    pub(crate) fn find_binding(&self, id: &TemplateId) -> Option<Cached<Binding>> {
        let named = binding::possible_names(id).map(|name| self.binding_named(id, &name));
        named.into_iter().flatten().find(|binding| binding::subject(binding).as_ref() == Some(id))
    }

    /// Whether the kind has a cache. One of another version shows the same objects.
    pub(crate) fn is_cached(&self, gvk: &Gvk) -> bool {
        let is_same_kind = |it: &Gvk| (it.group(), it.kind()) == (gvk.group(), gvk.kind()) && self.propagates(it);
        !self.kinds.matching(is_same_kind).is_empty()
    }

    pub(crate) fn selects_across_kinds_in(&self, store: &informer::Store) -> bool {
        let index = self.index.read();
        let is_selected =
            |object: &Arc<Object>| Template::read(object).is_ok_and(|it| is_selected_across_kinds(&it, &index, self));
        index.spans_kinds() && store.list().iter().any(is_selected)
    }

    pub(crate) fn served_version(&self, id: &TemplateId) -> Option<Arc<Gvk>> {
        let served = self.cx.hub.discovery().preferred_resources();
        served.into_iter().find(|resource| id.is_a(&resource.gvk)).map(|resource| resource.gvk.clone())
    }
}

impl Hub for Detector {
    fn allows_preemption(&self) -> bool {
        self.cx.settings.enabled(Gate::PropagationPolicyPreemption)
    }

    fn propagates(&self, gvk: &Gvk) -> bool {
        !self.cx.settings.skips_api(gvk) && self.cx.hub.discovery().resource(gvk).is_ok_and(|found| found.propagatable)
    }

    fn skips_namespace(&self, namespace: &str) -> bool {
        self.cx.settings.skips_namespace(namespace)
    }

    fn has_override(&self, key: &ObjectKey) -> bool {
        self.overrides.get(key).found().is_some()
    }
}
