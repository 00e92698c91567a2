//! Reads the inputs of the detector's choice of policy, so that the choice can be repeated here.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use flotilla_api::{
    Gvk, ObjectKey,
    policy::{OverridePolicy, PropagationPolicy, Rank, best_rank},
};
use flotilla_detector::{Hub as _, Policies};
use flotilla_informer::{Discovery, ListOptions, Object};
use flotilla_runtime::{Gate, Settings};

use crate::{HubReader, Problem};

pub(super) struct PolicyMatcher<'a> {
    pub(super) policies: Policies,
    overrides: BTreeMap<ObjectKey, Arc<Object>>,
    discovery: Arc<Discovery>,
    settings: &'a Settings,
}

impl<'a> PolicyMatcher<'a> {
    /// Reads the cluster-wide policies, and the namespaced ones within `namespaced`.
    pub(super) async fn read(hub: &HubReader, settings: &'a Settings, namespaced: Option<ListOptions>) -> Result<Self> {
        let options = namespaced.as_ref();
        let list = |cluster_scoped: Gvk, namespaced: Gvk| async move {
            let mut policies = hub.list_raw(&cluster_scoped, &ListOptions::all()).await?;
            if let Some(options) = options {
                policies.extend(hub.list_raw(&namespaced, options).await?);
            }
            anyhow::Ok(policies)
        };
        let mut policies = Policies::default();
        for policy in list(PropagationPolicy::CLUSTER_GVK, PropagationPolicy::GVK).await? {
            policies.insert(policy)?;
        }
        let overrides = list(OverridePolicy::CLUSTER_GVK, OverridePolicy::GVK).await?;
        let overrides = overrides.into_iter().map(|policy| (policy.key().clone(), policy)).collect();
        Ok(Self { policies, overrides, discovery: hub.client.discovery(), settings })
    }

    /// The override policies that select `template`.
    pub(super) fn overrides_of(&self, template: &Object) -> impl Iterator<Item = OverridePolicy> {
        self.overrides.values().filter_map(|policy| policy.decode().ok()).filter(|policy: &OverridePolicy| {
            let selectors = &policy.spec.resource_selectors;
            selectors.is_empty()
                || best_rank(selectors, template.gvk(), template.key(), |key| template.label(key)).is_some()
        })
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
        self.overrides.contains_key(key)
    }
}

pub(super) fn is_namespace(object: &Object) -> bool {
    (object.gvk().api_version(), object.gvk().kind()) == ("v1", "Namespace")
}

pub(super) fn policy_name(key: &ObjectKey) -> String {
    format!("{} {}", PropagationPolicy::gvk(key.namespace()).kind(), key.name())
}

pub(super) fn selected_by(rank: Rank) -> &'static str {
    match rank {
        Rank::Kind => "kind",
        Rank::Labels => "labels",
        Rank::Name => "name",
    }
}
