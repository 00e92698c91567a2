//! Reads the inputs of the detector's choice of policy, so that the choice can be repeated here.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use flotilla_api::{
    Gvk, ObjectKey, ObjectMeta,
    policy::{OverridePolicy, PropagationPolicy, Rank, best_rank},
};
use flotilla_detector::{Hub as _, Policies};
use flotilla_informer::{Discovery, ListOptions, Object};
use flotilla_runtime::{Gate, Settings};

use crate::{HubReader, NotSeen, Problem, not_seen::plural};

pub(crate) struct PolicyMatcher<'a> {
    pub(crate) policies: Policies,
    overrides: BTreeMap<ObjectKey, Arc<Object>>,
    discovery: Arc<Discovery>,
    settings: &'a Settings,
    /// The kinds of policy that the user may not list.
    forbidden: Vec<Gvk>,
}

impl<'a> PolicyMatcher<'a> {
    /// Reads the cluster-wide policies, and the namespaced ones within `namespaced`.
    pub(super) async fn read(
        hub: &HubReader,
        settings: &'a Settings,
        namespaced: Option<ListOptions>,
        not_seen: &mut NotSeen,
    ) -> Result<Self> {
        let (mut policies, mut overrides, mut forbidden) = (Vec::new(), Vec::new(), Vec::new());
        for (found, [cluster_scoped, twin], hides) in [
            (&mut policies, [PropagationPolicy::CLUSTER_GVK, PropagationPolicy::GVK], "why those win or lose"),
            (&mut overrides, [OverridePolicy::CLUSTER_GVK, OverridePolicy::GVK], "their problems"),
        ] {
            let twin = namespaced.clone().map(|options| (twin, options));
            for (gvk, options) in [(cluster_scoped, ListOptions::all())].into_iter().chain(twin) {
                match not_seen.unless_forbidden(hub.list_raw(&gvk, &options).await, (&plural(&gvk), hides))? {
                    Some(listed) => found.extend(listed),
                    None => forbidden.push(gvk),
                }
            }
        }
        Ok(Self { forbidden, ..Self::new(policies, overrides, hub.client.discovery(), settings)? })
    }

    pub(crate) fn new(
        propagation_policies: Vec<Arc<Object>>,
        overrides: Vec<Arc<Object>>,
        discovery: Arc<Discovery>,
        settings: &'a Settings,
    ) -> Result<Self> {
        let mut policies = Policies::default();
        for policy in propagation_policies {
            policies.insert(policy)?;
        }
        let overrides = overrides.into_iter().map(|policy| (policy.key().clone(), policy)).collect();
        Ok(Self { policies, overrides, discovery, settings, forbidden: Vec::new() })
    }

    /// The policy that has claimed `template`, if the user may not read it. Its claim is then all there is to go by.
    pub(super) fn unseen_holder(&self, template: &Object) -> Option<String> {
        let holder = template.metadata::<ObjectMeta>().ok()?.claiming_policy()?;
        self.forbidden.contains(&PropagationPolicy::gvk(holder.namespace())).then(|| policy_name(&holder))
    }

    /// The override policies that select `template`.
    pub(super) fn overrides_of(&self, template: &Object) -> impl Iterator<Item = OverridePolicy> {
        self.overrides
            .values()
            .filter_map(|policy| policy.decode().ok())
            .filter(|policy| override_selects(policy, template))
    }

    /// Why no policy could ever propagate `template`, if that is so.
    pub(super) fn exclusion(&self, template: &Object) -> Option<Problem> {
        let namespace = if is_namespace(template) { template.name() } else { template.namespace() };
        if !self.propagates(template.gvk()) {
            let what = format!("no {} is ever propagated", template.gvk().kind());
            Some(Problem::new(what, "ask about a template or a propagation policy; `flotilla status` shows clusters"))
        } else if self.skips_namespace(namespace) {
            let what = format!("the namespace {namespace} and its objects are never propagated");
            Some(Problem::new(what, "use a namespace that is neither reserved nor in --skipped-propagating-namespaces"))
        } else {
            None
        }
    }
}

impl flotilla_detector::Hub for PolicyMatcher<'_> {
    fn allows_preemption(&self) -> bool {
        self.settings.enabled(Gate::PropagationPolicyPreemption)
    }

    fn propagates(&self, gvk: &Gvk) -> bool {
        !self.settings.skips_api(gvk) && self.discovery.resource(gvk).is_ok_and(|found| found.propagatable)
    }

    fn skips_namespace(&self, namespace: &str) -> bool {
        self.settings.skips_namespace(namespace)
    }

    fn has_override(&self, key: &ObjectKey) -> bool {
        self.overrides.contains_key(key) || self.forbidden.contains(&OverridePolicy::gvk(key.namespace()))
    }
}

pub(crate) fn override_selects(policy: &OverridePolicy, template: &Object) -> bool {
    let selectors = &policy.spec.resource_selectors;
    let is_selected = best_rank(selectors, template.gvk(), template.key(), |key| template.label(key)).is_some();
    ["", template.namespace()].contains(&policy.metadata.namespace.as_str()) && (selectors.is_empty() || is_selected)
}

pub(super) fn is_namespace(object: &Object) -> bool {
    *object.gvk() == Gvk::NAMESPACE
}

pub(super) fn policy_name(key: &ObjectKey) -> String {
    format!("{} {}", PropagationPolicy::gvk(key.namespace()).kind(), key.name())
}

pub(super) fn selected_by(rank: Rank) -> &'static str {
    match rank {
        Rank::Namespace => "namespace",
        Rank::Kind => "kind",
        Rank::Release => "release",
        Rank::Labels => "labels",
        Rank::Name => "name",
    }
}
