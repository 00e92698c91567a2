//! What a binding's annotations record about moving its workload. A record that cannot be read counts as absent.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    ObjectMeta, Time,
    binding::{AggregatedStatusItem, Binding, BindingSpec, FULLY_APPLIED, HELD_BY_ROLLOUT, TargetCluster},
    conditions, keys,
    work::Health,
};

/// A value that is stored as JSON in one annotation of a binding.
pub trait Record: Serialize + DeserializeOwned {
    /// The annotation.
    const KEY: &str;

    /// Reads the annotation's text.
    fn parse(text: Option<&str>) -> Option<Self> {
        serde_json::from_str(text?).ok()
    }

    /// The record in `metadata`.
    fn read(metadata: &ObjectMeta) -> Option<Self> {
        Self::parse(metadata.annotation(Self::KEY))
    }

    /// Stores `record`, or with `None` removes the annotation.
    fn store(metadata: &mut ObjectMeta, record: Option<&Self>) {
        match record.and_then(|record| serde_json::to_string(record).ok()) {
            Some(text) => metadata.annotations.insert(Self::KEY.into(), text),
            None => metadata.annotations.remove(Self::KEY),
        };
    }

    /// Stores this record, or removes the annotation if the record is empty.
    fn store_unless_empty(&self, metadata: &mut ObjectMeta)
    where
        Self: Default + PartialEq,
    {
        Self::store(metadata, (*self != Self::default()).then_some(self));
    }
}

/// Since when the copy in each cluster has been unhealthy, for application failover.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UnhealthySince(pub BTreeMap<String, Time>);

impl Record for UnhealthySince {
    const KEY: &str = "flotilla.io/unhealthy-since";
}

/// The binding's latest eviction. It outlasts the eviction's task.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct LastEviction {
    /// The clusters that were left.
    pub clusters: Vec<String>,
    /// When it began.
    pub time: Time,
    /// The cause, as a clause.
    pub cause: String,
    /// The replicas of each cluster before it, or before an earlier eviction whose replicas were not placed yet.
    #[serde(default)]
    pub shares: Vec<i32>,
}

impl Record for LastEviction {
    const KEY: &str = "flotilla.io/last-eviction";
}

/// Why the workload cannot leave each cluster whose taint it does not tolerate.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HeldEvictions(pub BTreeMap<String, String>);

impl Record for HeldEvictions {
    const KEY: &str = "flotilla.io/held-evictions";
}

impl HeldEvictions {
    /// Why `binding` stays on `cluster`, if the manager has found that it must.
    pub fn reason(binding: &Binding, cluster: &str) -> Option<String> {
        binding.spec.replicas_in(cluster)?;
        Self::read(&binding.metadata)?.0.remove(cluster)
    }
}

/// Why the workload cannot leave each cluster where it stays unhealthy.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HeldFailovers(pub BTreeMap<String, String>);

impl Record for HeldFailovers {
    const KEY: &str = "flotilla.io/held-failovers";
}

/// What held back each cluster when the scheduler last changed the binding's clusters, as a clause about the cluster.
/// Only the manager sees the members' nodes and quotas, so `explain` could not tell otherwise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RoomLimits(pub BTreeMap<String, String>);

impl Record for RoomLimits {
    const KEY: &str = "flotilla.io/room-limits";
}

/// The replicas that clusters had before a rebalance. They keep them until the added replicas are healthy.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KeptReplicas {
    /// The `rescheduleTriggeredAt` that the record was written for. It is ignored for any other.
    pub triggered_at: Time,
    /// The replicas by cluster.
    pub clusters: BTreeMap<String, i32>,
}

impl Record for KeptReplicas {
    const KEY: &str = keys::KEPT_REPLICAS;
}

impl KeptReplicas {
    /// The clusters that keep more than `spec` gives them, with the replicas that they keep.
    pub fn beyond(&self, spec: &BindingSpec) -> Vec<TargetCluster> {
        let is_current = spec.reschedule_triggered_at == Some(self.triggered_at);
        let is_evicted = |name: &str| spec.graceful_eviction_tasks.iter().any(|task| task.from_cluster == name);
        let kept = self.clusters.iter().filter(|(name, _)| is_current && !is_evicted(name));
        // A workload that is scaled down meanwhile keeps no more in one cluster than it now asks for in all.
        kept.map(|(name, replicas)| TargetCluster::new(name, spec.replicas.min(*replicas)))
            .filter(|kept| kept.replicas > spec.replicas_in(&kept.name).unwrap_or(0))
            .collect()
    }
}

impl BindingSpec {
    /// The replicas that the scheduler gave to `cluster`, if it chose that cluster.
    pub fn replicas_in(&self, cluster: &str) -> Option<i32> {
        self.clusters.iter().find(|target| target.name == cluster).map(|target| target.replicas)
    }

    /// Raises `clusters` to the [`KeptReplicas`] in `annotation`. The result is for reading, and is never stored.
    pub fn keep_replicas(&mut self, annotation: Option<&str>) {
        for kept in KeptReplicas::parse(annotation).map(|record| record.beyond(self)).unwrap_or_default() {
            match self.clusters.iter_mut().find(|target| target.name == kept.name) {
                Some(target) => *target = kept,
                None => self.clusters.push(kept),
            }
        }
    }
}

impl Binding {
    /// The replicas of each cluster: as they are, or as they were before an eviction that is under way if that is more.
    pub fn shares_to_keep(&self) -> Vec<i32> {
        let present = Vec::from_iter(self.spec.clusters.iter().map(|target| target.replicas));
        let is_under_way = |last: &LastEviction| {
            let mut begun = self.spec.graceful_eviction_tasks.iter().filter_map(|task| task.creation_timestamp);
            begun.any(|time| time <= last.time)
        };
        let size = |shares: &[i32]| (shares.iter().copied().map(i64::from).sum::<i64>(), shares.len());
        let before = LastEviction::read(&self.metadata).filter(is_under_way).map(|last| last.shares);
        before.filter(|before| size(before) > size(&present)).unwrap_or(present)
    }

    /// What the copy in `cluster` reports.
    pub fn report_of(&self, cluster: &str) -> Option<&AggregatedStatusItem> {
        self.status.aggregated_status.iter().find(|item| item.cluster_name == cluster)
    }

    /// Whether every cluster is known to have applied its present share. A rollout holds content back, but no replicas.
    pub fn has_applied_shares(&self) -> bool {
        let generation = self.metadata.generation;
        self.status.scheduler_observed_generation == generation
            && conditions::find(&self.status.conditions, FULLY_APPLIED).is_some_and(|applied| {
                applied.observed_generation == generation && (applied.is_true() || applied.reason == HELD_BY_ROLLOUT)
            })
    }

    /// Whether the reports describe the present shares, and not those from before the last scheduling.
    /// Karmada's status names no generation to tell by, and is believed.
    pub fn has_current_reports(&self) -> bool {
        let applied = conditions::find(&self.status.conditions, FULLY_APPLIED);
        let is_believed = self.status.scheduler_observed_generation == self.metadata.generation
            && applied.is_none_or(|applied| applied.observed_generation == 0);
        is_believed || self.has_applied_shares()
    }
}

impl AggregatedStatusItem {
    /// Whether the copy is Healthy.
    pub fn is_healthy(&self) -> bool {
        self.health == Some(Health::Healthy)
    }

    /// Whether the copy does any work. An unhealthy one may: a Deployment whose rollout is stuck still has its old pods.
    pub fn is_working(&self) -> bool {
        let ready = self.status.as_ref().and_then(|it| it["readyReplicas"].as_i64().or(it["numberReady"].as_i64()));
        self.is_healthy() || ready.is_some_and(|ready| ready > 0)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn kept_replicas_only_raise_shares_and_only_for_their_own_rebalance() {
        let record = json!({"triggeredAt": Time::from_unix(5), "clusters": {"a": 8, "b": 1, "c": 3}}).to_string();
        for (patch, annotation, wanted) in [
            (json!({}), record.as_str(), "a:8 b:6 c:3"),
            (json!({}), "garbled", "a:6 b:6"),
            (json!({"rescheduleTriggeredAt": Time::from_unix(6)}), &record, "a:6 b:6"),
            (json!({"gracefulEvictionTasks": [{"fromCluster": "c"}]}), &record, "a:8 b:6"),
            (json!({"replicas": 2, "clusters": [{"name": "a", "replicas": 2}]}), &record, "a:2 b:1 c:2"),
            (json!({"replicas": 0, "clusters": [{"name": "a"}]}), &record, "a:0"),
        ] {
            let mut spec = json!({
                "replicas": 12, "rescheduleTriggeredAt": Time::from_unix(5),
                "clusters": [{"name": "a", "replicas": 6}, {"name": "b", "replicas": 6}],
            });
            spec.as_object_mut().unwrap().extend(patch.as_object().unwrap().clone());
            let mut spec: BindingSpec = from_value(spec).unwrap();
            spec.keep_replicas(Some(annotation));
            let shares = Vec::from_iter(spec.clusters.iter().map(|it| format!("{}:{}", it.name, it.replicas)));
            assert_eq!(shares.join(" "), wanted, "{patch}");
        }
    }
}
