//! Whether a binding leaves a tainted cluster now.

use std::sync::Arc;

use flotilla_api::{
    StringMap, Time, Toleration,
    binding::{Binding, GracefulEvictionTask},
    cluster::Cluster,
    json_path,
    policy::PurgeMode,
};
use flotilla_placement::{Options, applied_placement, decide, eviction_time};

use crate::eviction::TAINT_MANAGER;

/// The flags and gates that bear on an eviction.
pub(super) struct EvictionOptions {
    pub(super) purge_mode: PurgeMode,
    pub(super) preserve_state: bool,
    pub(super) scheduling: Options,
}

/// What becomes of a binding on one cluster.
#[derive(Debug, PartialEq)]
pub(super) enum EvictionDecision {
    /// It is not there, or may stay.
    Stay,
    /// It may stay until this time.
    Later(Time),
    /// It should leave but cannot, for this reason.
    Hold(String),
    /// It leaves, and this is the binding afterwards.
    Evict(Box<Binding>),
}

/// All that is needed to decide about one binding.
pub(super) struct EvictionPlanner<'a> {
    pub(super) binding: &'a Binding,
    pub(super) clusters: &'a [Arc<Cluster>],
    /// The bindings that may share a workload affinity group with it.
    pub(super) peers: &'a [Binding],
    pub(super) options: &'a EvictionOptions,
    pub(super) now: Time,
}

impl EvictionPlanner<'_> {
    pub(super) fn decide(&self, from: &str) -> EvictionDecision {
        let cluster = self.clusters.iter().find(|cluster| cluster.metadata.name == from);
        let target = self.binding.spec.clusters.iter().find(|target| target.name == from);
        let (Some(cluster), Some(target), false) = (cluster, target, self.binding.metadata.is_deleting()) else {
            return EvictionDecision::Stay;
        };
        // The placement that was scheduled counts, or the present one if no scheduler has recorded that.
        let placement = applied_placement(self.binding).or_else(|| self.binding.spec.placement.clone());
        let tolerations = placement.unwrap_or_default().cluster_tolerations;
        match eviction_time(&cluster.spec.taints, &tolerations) {
            None => EvictionDecision::Stay,
            Some(time) if self.now < time => EvictionDecision::Later(time),
            Some(_) => {
                let evicted = self.task(from, target.replicas).map(|task| evicted(self.binding, task));
                match evicted.and_then(|evicted| self.check_room(&evicted, &tolerations).map(|()| evicted)) {
                    Ok(evicted) => EvictionDecision::Evict(Box::new(evicted)),
                    Err(reason) => EvictionDecision::Hold(reason),
                }
            }
        }
    }

    fn task(&self, from: &str, replicas: i32) -> Result<GracefulEvictionTask, String> {
        let asked = self.binding.spec.failover.as_ref().and_then(|failover| failover.cluster.as_ref());
        let purge_mode =
            asked.map_or(self.options.purge_mode, |asked| asked.purge_mode.unwrap_or(PurgeMode::Gracefully));
        let preservation =
            asked.and_then(|asked| asked.state_preservation.as_ref()).filter(|_| self.options.preserve_state);
        let mut preserved_label_state = StringMap::new();
        for rule in preservation.iter().flat_map(|preservation| &preservation.rules) {
            let report = self.binding.status.aggregated_status.iter().find(|item| item.cluster_name == from);
            let status =
                report.and_then(|item| item.status.as_ref()).ok_or("the status to preserve has not been collected")?;
            let value = json_path::expand(&rule.json_path, status).map_err(|error| match error {
                json_path::TemplateError::NotFound(_) => format!("{error} in the member's status"),
                json_path::TemplateError::Unsupported(_) => error.to_string(),
            })?;
            preserved_label_state.insert(rule.alias_label_name.clone(), value);
        }
        Ok(GracefulEvictionTask {
            from_cluster: from.to_owned(),
            purge_mode: Some(purge_mode),
            replicas: (replicas > 0).then_some(replicas),
            reason: "TaintUntolerated".into(),
            producer: TAINT_MANAGER.into(),
            preserved_label_state,
            creation_timestamp: Some(self.now),
            ..GracefulEvictionTask::default()
        })
    }

    /// Schedules `evicted` on trial, among the clusters that are Ready and not about to evict it as well.
    fn check_room(&self, evicted: &Binding, tolerations: &[Toleration]) -> Result<(), String> {
        let is_available = |cluster: &&Arc<Cluster>| {
            cluster.is_ready() && eviction_time(&cluster.spec.taints, tolerations).is_none_or(|time| self.now < time)
        };
        let fleet = self.clusters.iter().filter(is_available).cloned().collect();
        // Whichever scheduler serves the binding, it has to keep to the same placement.
        let mut options = self.options.scheduling.clone();
        if !evicted.spec.scheduler_name.is_empty() {
            options.scheduler_name.clone_from(&evicted.spec.scheduler_name);
        }
        let decision = decide(evicted, &fleet, self.peers, &options);
        let decision =
            decision.ok_or("no scheduler would move it, since it has no policy or its scheduling is suspended")?;
        match decision.failure {
            Some(failure) => Err(format!("it has nowhere to go: {failure}")),
            None if decision.clusters.is_empty() => Err("it has nowhere to go".into()),
            None => Ok(()),
        }
    }
}

fn evicted(binding: &Binding, task: GracefulEvictionTask) -> Binding {
    let mut binding = binding.clone();
    binding.metadata.generation = binding.metadata.generation.saturating_add(1);
    binding.spec.clusters.retain(|target| target.name != task.from_cluster);
    if binding.spec.graceful_eviction_tasks.iter().all(|earlier| earlier.from_cluster != task.from_cluster) {
        binding.spec.graceful_eviction_tasks.push(task);
    }
    binding
}

#[cfg(test)]
mod tests {
    use flotilla_api::keys;
    use serde_json::{Value, from_value, json};

    use super::*;
    use crate::fixtures::cluster;

    /// The decision at second 100 on a Deployment of two replicas that runs on `old`.
    fn decision(placement: Value, patch: Value, other: Arc<Cluster>) -> EvictionDecision {
        let mut binding = json!({
            "metadata": {
                "namespace": "ns", "name": "web", "generation": 1,
                "labels": {keys::POLICY_ID: "id"}, "annotations": {keys::APPLIED_PLACEMENT: placement.to_string()},
            },
            "spec": {
                "resource": {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "ns", "name": "web"},
                "replicas": 2, "clusters": [{"name": "old", "replicas": 2}], "placement": placement,
            },
            "status": {"schedulerObservedGeneration": 1, "conditions": [{"type": "Scheduled", "status": "True"}]},
        });
        json_patch::merge(&mut binding, &patch);
        let options =
            EvictionOptions { purge_mode: PurgeMode::Gracefully, preserve_state: true, scheduling: Options::default() };
        let (binding, clusters) = (from_value(binding).unwrap(), [cluster("old", true, true), other]);
        EvictionPlanner {
            binding: &binding,
            clusters: &clusters,
            peers: &[],
            options: &options,
            now: Time::from_unix(100),
        }
        .decide("old")
    }

    fn task(decision: EvictionDecision) -> Value {
        let EvictionDecision::Evict(binding) = decision else { panic!("not evicted: {decision:?}") };
        assert_eq!(binding.spec.clusters, []);
        json!(binding.spec.graceful_eviction_tasks[0])
    }

    fn healthy_cluster() -> Arc<Cluster> {
        cluster("new", true, false)
    }

    #[test]
    fn an_untolerated_taint_moves_the_cluster_into_a_task() {
        let wanted = json!({
            "fromCluster": "old", "purgeMode": "Gracefully", "replicas": 2,
            "reason": "TaintUntolerated", "producer": "TaintManager", "creationTimestamp": Time::from_unix(100),
        });
        assert_eq!(task(decision(json!({}), json!({}), healthy_cluster())), wanted);
    }

    #[test]
    fn tolerations_delay_or_prevent_it() {
        let tolerating =
            |seconds: Option<i64>| json!({"clusterTolerations": [{"key": "drain", "tolerationSeconds": seconds}]});
        assert_eq!(decision(tolerating(None), json!({}), healthy_cluster()), EvictionDecision::Stay);
        assert_eq!(
            decision(tolerating(Some(101)), json!({}), healthy_cluster()),
            EvictionDecision::Later(Time::from_unix(101))
        );
        assert_eq!(task(decision(tolerating(Some(100)), json!({}), healthy_cluster()))["fromCluster"], "old");
    }

    #[test]
    fn a_workload_with_nowhere_to_go_stays() {
        let on_both = json!({"spec": {"clusters": [{"name": "new", "replicas": 2}, {"name": "old", "replicas": 2}]}});
        let by_capacity = json!({"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Aggregated"});
        let cases = [
            (json!({"clusterAffinity": {"clusterNames": ["old"]}}), json!({}), healthy_cluster()),
            (json!({"replicaScheduling": by_capacity}), json!({}), healthy_cluster()),
            (json!({}), json!({}), cluster("new", false, false)),
            (json!({}), on_both.clone(), cluster("new", false, false)),
            (json!({}), on_both, cluster("new", true, true)),
            (json!({}), json!({"metadata": {"labels": null}}), healthy_cluster()),
            (json!({}), json!({"spec": {"suspension": {"scheduling": true}}}), healthy_cluster()),
        ];
        for (placement, patch, other) in cases {
            let decision = decision(placement.clone(), patch.clone(), other);
            assert!(matches!(decision, EvictionDecision::Hold(_)), "{placement} {patch}: {decision:?}");
        }
    }

    #[test]
    fn the_policy_chooses_the_purge_mode_and_the_state_to_carry_over() {
        let rules = json!([{"aliasLabelName": "job", "jsonPath": "{.job}"}]);
        let spec = json!({"failover": {"cluster": {"purgeMode": "Directly", "statePreservation": {"rules": rules}}}});
        assert!(matches!(decision(json!({}), json!({"spec": spec}), healthy_cluster()), EvictionDecision::Hold(_)));

        let status = json!({"aggregatedStatus": [{"clusterName": "old", "status": {"job": "a1"}}]});
        let task = task(decision(json!({}), json!({"spec": spec, "status": status}), healthy_cluster()));
        assert_eq!((&task["purgeMode"], &task["preservedLabelState"]), (&json!("Directly"), &json!({"job": "a1"})));
    }
}
