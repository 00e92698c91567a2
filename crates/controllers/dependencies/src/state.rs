//! What the handlers and both steps share.

use flotilla_api::{Gvk, ObjectKey, binding::Binding, config::DependentObjectReference, policy::PropagationPolicy};
use flotilla_hub::{BindingSummary, Bindings, Cached, Index, SharedInterpreter, Store};
use flotilla_informer::{Kinds, Object};
use flotilla_revisions::{Rollouts, template_id};
use flotilla_runtime::{Context, PerKey, Queue, Result};
use serde_json::Value;

use crate::{
    plan,
    references::{Dependency, References},
    works::ParentWorks,
};

pub(crate) const SYNC_FAILED: &str = "SyncScheduleResultToDependenciesFailed";

pub(crate) struct Distributor {
    pub(crate) cx: Context,
    pub(crate) interpreter: SharedInterpreter,
    pub(crate) bindings: Bindings,
    /// ResourceBindings, indexed both ways between parents and dependencies. ClusterResourceBindings take no part.
    pub(crate) by_reference: Index<Binding>,
    pub(crate) by_parent: Index<Binding>,
    /// The kinds of parents, and those that they refer to.
    pub(crate) templates: Kinds,
    pub(crate) works: ParentWorks,
    pub(crate) rollouts: Rollouts,
    pub(crate) policies: Store<PropagationPolicy>,
    /// The deleted bindings of dependencies, until their successors are stored.
    pub(crate) predecessors: PerKey<Dependency, Binding>,
    pub(crate) parent_queue: Queue<ObjectKey>,
}

impl Distributor {
    /// What `object` refers to; `None` if its kind has no rule for that.
    pub(crate) async fn references(&self, object: &Value, namespace: &str) -> Result<Option<References>> {
        Ok(self.interpreter.dependencies(object).await?.map(|references| self.scoped(references, namespace)))
    }

    /// What the template of `parent` refers to in the revisions that its rollout uses. A failover or a rollback may
    /// send any of them to any cluster. `None` if that cannot be told.
    pub(crate) async fn staged_references(&self, parent: &Binding) -> Result<Option<References>> {
        let (resource, mut references) = (&parent.spec.resource, Vec::new());
        if !self.rollouts.are_known() || self.rollouts.reaching(&resource.namespace)?.iter().any(|it| it.lacks_status())
        {
            return Ok(None);
        }
        if let Some(rollout) = self.rollouts.of_template(resource)? {
            let id = template_id(&resource.gvk(), &resource.key());
            for number in rollout.status.revisions_in_use() {
                let Some(revision) = self.rollouts.revision(&rollout, number).await? else { return Ok(None) };
                references.extend(revision.get(&id).into_iter().flat_map(|entry| entry.references.clone()));
            }
        }
        Ok(Some(self.scoped(references, &parent.metadata.namespace)))
    }

    fn scoped(&self, references: Vec<DependentObjectReference>, namespace: &str) -> References {
        let discovery = self.cx.hub.discovery();
        References(references).scoped(namespace, |gvk| discovery.resource(gvk).ok().map(|resource| resource.namespaced))
    }

    /// The parents that name this object, or select objects of its kind in its namespace.
    pub(crate) fn referring_to(&self, group: &str, kind: &str, key: &ObjectKey) -> Vec<Cached<Binding>> {
        let terms = [key.name(), ""].map(|name| term(group, kind, key.namespace(), name));
        terms.iter().flat_map(|term| self.by_reference.get(term)).collect()
    }

    /// The bindings whose `requiredBy` lists `parent`.
    pub(crate) fn attached_to(&self, parent: &ObjectKey) -> Vec<Cached<Binding>> {
        self.by_parent.get(&parent.to_string())
    }
}

/// The parents that a binding lists. One that is being deleted holds up no parent, and lists none.
pub(crate) fn parents_of(binding: &Object) -> Vec<ObjectKey> {
    if binding.is_deleting() || binding.namespace().is_empty() {
        return Vec::new();
    }
    binding.spec::<BindingSummary>().unwrap_or_default().required_by.iter().map(plan::key_of).collect()
}

pub(crate) fn reference_terms(binding: &Object) -> Vec<String> {
    let references = if binding.namespace().is_empty() { References::default() } else { References::of(binding) };
    let term = |(gvk, it): (Gvk, &DependentObjectReference)| term(gvk.group(), gvk.kind(), &it.namespace, &it.name);
    references.kinds().zip(&references.0).map(term).collect()
}

fn term(group: &str, kind: &str, namespace: &str, name: &str) -> String {
    format!("{group}/{kind}/{namespace}/{name}")
}
