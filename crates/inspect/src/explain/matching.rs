//! Gathers what the detector's decision needs, so that it can be asked again here.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, Result};
use flotilla_api::{
    Gvk, ObjectKey,
    policy::{OverridePolicy, PropagationPolicy, Rank, best_rank},
};
use flotilla_detector::{Hub as _, Policies};
use flotilla_informer::{Discovery, ListOptions, Object};
use flotilla_runtime::{Gate, Settings};
use serde::Deserialize;

use crate::commands::{diagnosis::Problem, hub::Hub};

pub(super) struct Matching<'a> {
    pub(super) policies: Policies,
    overrides: BTreeMap<ObjectKey, Arc<Object>>,
    discovery: Arc<Discovery>,
    settings: &'a Settings,
}

impl<'a> Matching<'a> {
    /// Reads the cluster-wide policies, and the namespaced ones within `namespaced`.
    pub(super) async fn read(hub: &Hub, settings: &'a Settings, namespaced: Option<ListOptions>) -> Result<Self> {
        let both = async |own: Gvk, global: Gvk| -> Result<Vec<Arc<Object>>> {
            let mut found = Vec::new();
            for (gvk, scope) in
                [(global, ListOptions::all())].into_iter().chain(namespaced.clone().map(|scope| (own, scope)))
            {
                found.extend(
                    hub.server.list(&gvk, &scope).await.with_context(|| format!("cannot list each {}", gvk.kind()))?,
                );
            }
            Ok(found)
        };
        let mut policies = Policies::default();
        for policy in both(PropagationPolicy::GVK, PropagationPolicy::CLUSTER_GVK).await? {
            policies.insert(policy)?;
        }
        let overrides = both(OverridePolicy::GVK, OverridePolicy::CLUSTER_GVK).await?;
        let overrides = overrides.into_iter().map(|policy| (policy.key().clone(), policy)).collect();
        Ok(Self { policies, overrides, discovery: hub.server.discovery(), settings })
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

impl flotilla_detector::Hub for Matching<'_> {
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

/// The latest Warning about `object` of each reason that is not `ignored`, as problems. Without the right to read
/// Events, there are none.
pub(super) async fn warnings(hub: &Hub, object: &Object, ignored: &[&str]) -> Vec<Problem> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Event {
        involved_object: Subject,
        reason: String,
        message: String,
        last_timestamp: Option<String>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Subject {
        uid: String,
    }
    let namespace = Some(object.namespace()).filter(|namespace| !namespace.is_empty()).unwrap_or("default");
    let scope = ListOptions::all().in_namespace(namespace).with_fields("type=Warning");
    let mut events: Vec<Event> = hub.list(&Gvk::fixed("v1", "Event"), &scope).await.unwrap_or_default();
    events.retain(|event| event.involved_object.uid == object.uid() && !ignored.contains(&event.reason.as_str()));
    events.sort_by(|a, b| a.reason.cmp(&b.reason).then(b.last_timestamp.cmp(&a.last_timestamp)));
    events.dedup_by(|later, first| later.reason == first.reason);
    let problem = |event: Event| {
        let when = event.last_timestamp.map(|time| format!(" at {time}")).unwrap_or_default();
        Problem::new(
            format!("{}{when}: {}", event.reason, event.message),
            "mend what this Event names, if it still holds",
        )
    };
    events.into_iter().map(problem).collect()
}
