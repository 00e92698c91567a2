//! A template's copy on one member.

use std::collections::BTreeMap;

use flotilla_api::{binding::Binding, cluster::Cluster, conditions, keys, work::Work};
use flotilla_work::conditions::FIELDS_KEPT;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{WorkloadState, diagnosis, reported};

/// The state of a template's copy on one member.
#[derive(Serialize)]
pub struct MemberCopy {
    /// The member's name.
    pub cluster: String,
    /// The member's share, if the template has replicas.
    pub replicas: Option<i32>,
    /// The revision that the member is rendered from, if a rollout covers the template.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<i64>,
    /// The images that were last applied there.
    pub images: Vec<String>,
    /// The override rules that were applied.
    pub overrides: Vec<String>,
    /// The images whose next tag would not arrive, by path, each with the override policy that wins.
    #[serde(rename = "pinnedImages", skip_serializing_if = "BTreeMap::is_empty")]
    pub pinned_images: BTreeMap<String, String>,
    /// The fields that stay on the member for other writers, each with its writer.
    #[serde(rename = "keptFields", skip_serializing_if = "Option::is_none")]
    pub kept_fields: Option<String>,
    /// The most serious state that holds.
    pub state: WorkloadState,
    /// The reasons for the state.
    pub message: String,
    /// The counts and phases that the member reports.
    pub status: BTreeMap<String, Value>,
}

impl MemberCopy {
    pub(super) fn new(binding: &Binding, name: &str, cluster: Option<&Cluster>, work: Option<&Work>) -> Self {
        let (state, message) = diagnosis::state_in(binding, name, cluster);
        let share = binding.spec.clusters.iter().find(|target| target.name == name);
        let item = binding.status.aggregated_status.iter().find(|item| item.cluster_name == name);
        let reported = item.and_then(|item| item.status.as_ref()?.as_object()).into_iter().flatten();
        let is_count_or_phase = |(field, value): &(&String, &Value)| {
            (value.is_number() || *field == "phase") && !field.to_lowercase().ends_with("generation")
        };
        let kept = work.and_then(|work| conditions::find(&work.status.conditions, FIELDS_KEPT));
        Self {
            cluster: name.to_owned(),
            replicas: share.filter(|_| binding.spec.is_workload()).map(|target| target.replicas),
            revision: None,
            images: reported::images(binding, name),
            pinned_images: BTreeMap::new(),
            kept_fields: kept.map(|kept| kept.message.clone()),
            overrides: work.map(applied_overrides).unwrap_or_default(),
            status: reported.filter(is_count_or_phase).map(|(field, value)| (field.clone(), value.clone())).collect(),
            state,
            message,
        }
    }

    /// A copy that is in the cluster `name` for another reason than a share of `binding`.
    pub(super) fn unplaced(binding: &Binding, name: &str, state: WorkloadState, message: String) -> Self {
        Self { state, message, replicas: None, ..Self::new(binding, name, None, None) }
    }
}

/// Each rule that the Work was rendered with, by policy and kinds of overrider. The values are left out, as they may be a Secret's.
fn applied_overrides(work: &Work) -> Vec<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Rule {
        policy_name: String,
        overriders: BTreeMap<String, serde::de::IgnoredAny>,
    }
    let records =
        [(keys::APPLIED_CLUSTER_OVERRIDES, "ClusterOverridePolicy"), (keys::APPLIED_OVERRIDES, "OverridePolicy")];
    let rules_of = |(annotation, kind): (&str, &'static str)| {
        let rules = work.metadata.annotation(annotation).and_then(|text| serde_json::from_str::<Vec<Rule>>(text).ok());
        rules.into_iter().flatten().map(move |rule| {
            format!("{kind} {} ({})", rule.policy_name, rule.overriders.into_keys().collect::<Vec<_>>().join(", "))
        })
    };
    records.into_iter().flat_map(rules_of).collect()
}
