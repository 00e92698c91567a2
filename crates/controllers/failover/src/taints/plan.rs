//! Whether a binding leaves a tainted cluster now.

use std::slice;

use flotilla_api::{
    Taint, Time,
    binding::{Binding, GracefulEvictionTask},
    cluster::Cluster,
    keys::{DRAIN_TAINT, FAILOVER_TAINT},
    policy::PurgeMode,
};
use flotilla_interpreter::has_finished;
use flotilla_placement::eviction_time;
use serde_json::json;

use crate::{
    eviction::{DRAIN, TAINT_MANAGER},
    preserved_state,
    trial::{HoldReason, MoveOutcome, Trial, tolerations},
};

const UNREPLACED: EvictionDecision = EvictionDecision::Pointless("it has no replicas, and nothing takes its place");
const FINISHED: EvictionDecision = EvictionDecision::Pointless("it has finished, and would run again elsewhere");

/// The flags and gates that bear on an eviction.
pub(super) struct EvictionOptions {
    /// Whether every NoExecute taint evicts. flotilla's own two always do.
    pub(super) heeds_all_taints: bool,
    pub(super) purge_mode: PurgeMode,
    pub(super) preserve_state: bool,
}

impl EvictionOptions {
    pub(super) fn heeds(&self, taint: &Taint) -> bool {
        taint.effect == Taint::NO_EXECUTE && (self.heeds_all_taints || is_own(taint))
    }
}

fn is_own(taint: &Taint) -> bool {
    [DRAIN_TAINT, FAILOVER_TAINT].contains(&taint.key.as_str())
}

/// What becomes of a binding on one cluster.
#[derive(Debug, PartialEq)]
pub(super) enum EvictionDecision {
    /// It is not there, or may stay.
    Stay,
    /// It may stay until this time.
    Later(Time),
    /// Leaving would gain nothing, for this reason.
    Pointless(&'static str),
    /// It should leave but cannot, for this reason.
    Hold(HoldReason),
    /// It leaves, and this is the binding afterwards.
    Evict(Box<Binding>),
}

/// What becomes of `binding` in the cluster `from`, which must have the taint of a drain among the trial's clusters.
pub fn plan_drain(binding: &Binding, from: &str, trial: Trial<'_>, preserve_state: bool) -> MoveOutcome {
    let options = &EvictionOptions { heeds_all_taints: false, purge_mode: PurgeMode::Gracefully, preserve_state };
    match (EvictionPlanner { binding, trial, options }).decide(from) {
        EvictionDecision::Stay => MoveOutcome::Stays("its policy tolerates the drain".into()),
        EvictionDecision::Later(time) => MoveOutcome::Later(time),
        EvictionDecision::Pointless(reason) => MoveOutcome::Stays(reason.into()),
        EvictionDecision::Hold(reason) => MoveOutcome::Blocked(reason.to_string()),
        EvictionDecision::Evict(evicted) => {
            trial.schedule(&evicted).map_or_else(|reason| MoveOutcome::Blocked(reason.to_string()), MoveOutcome::Moves)
        }
    }
}

/// All that is needed to decide about one binding.
pub(super) struct EvictionPlanner<'a> {
    pub(super) binding: &'a Binding,
    pub(super) trial: Trial<'a>,
    pub(super) options: &'a EvictionOptions,
}

impl EvictionPlanner<'_> {
    pub(super) fn decide(&self, from: &str) -> EvictionDecision {
        let is_there = self.binding.spec.replicas_in(from).is_some() && !self.binding.metadata.is_deleting();
        let Some(cluster) = self.trial.clusters.iter().find(|cluster| is_there && cluster.metadata.name == from) else {
            return EvictionDecision::Stay;
        };
        let tolerations = tolerations(self.binding);
        let heeded = cluster.spec.taints.iter().filter(|taint| self.options.heeds(taint));
        let times = heeded.filter_map(|taint| Some((taint, eviction_time(slice::from_ref(taint), &tolerations)?)));
        let (due, later): (Vec<_>, Vec<_>) = times.partition(|(_, time)| *time <= self.trial.now);
        // Of several taints, the one that moves the most decides.
        match due.iter().map(|(taint, _)| *taint).min_by_key(|taint| (is_own(taint), taint.key != DRAIN_TAINT)) {
            Some(taint) => self.leave(cluster, taint),
            None => later.iter().map(|(_, time)| *time).min().map_or(EvictionDecision::Stay, EvictionDecision::Later),
        }
    }

    fn leave(&self, cluster: &Cluster, taint: &Taint) -> EvictionDecision {
        let (binding, kind) = (self.binding, self.binding.spec.resource.gvk());
        // The workloads that stay, or are still leaving, may need such an object.
        let is_supporting = is_own(taint) && !binding.spec.is_workload();
        let holds_others = matches!(kind.kind(), "Namespace" | "CustomResourceDefinition");
        if is_supporting && (holds_others || kind.holds_data()) {
            return UNREPLACED;
        }
        let report = binding.report_of(&cluster.metadata.name);
        let status = report.and_then(|report| report.status.as_ref());
        if has_finished(&json!({"apiVersion": kind.api_version(), "kind": kind.kind(), "status": status})) {
            return FINISHED;
        }
        let cause = match taint.key.as_str() {
            DRAIN_TAINT => "the cluster was drained".into(),
            FAILOVER_TAINT => "the cluster stayed not Ready".into(),
            key => format!("it does not tolerate the NoExecute taint {key}"),
        };
        match self.task(cluster, taint).and_then(|task| self.trial.evict(binding, vec![task], &cause)) {
            Ok((_, takers)) if takers.is_empty() && (is_supporting || taint.key == FAILOVER_TAINT) => UNREPLACED,
            Ok((evicted, takers)) if takers.is_empty() && self.purges_last_working_copy(&evicted) => {
                EvictionDecision::Hold("it works on no other cluster, and no new copy would take its place".into())
            }
            Ok((evicted, _)) => EvictionDecision::Evict(Box::new(evicted)),
            Err(_) if is_supporting => UNREPLACED,
            Err(reason) => EvictionDecision::Hold(reason),
        }
    }

    fn purges_last_working_copy(&self, evicted: &Binding) -> bool {
        let works = |name: &String| {
            self.trial.clusters.iter().any(|cluster| cluster.metadata.name == *name && cluster.is_ready())
                && evicted.report_of(name).is_some_and(|report| report.is_working())
        };
        evicted.spec.graceful_eviction_tasks.iter().any(|task| task.purges_directly() && works(&task.from_cluster))
            && !evicted.spec.clusters.iter().any(|target| works(&target.name))
    }

    fn task(&self, cluster: &Cluster, taint: &Taint) -> Result<GracefulEvictionTask, HoldReason> {
        let from = &cluster.metadata.name;
        let asked = self.binding.spec.failover.as_ref().and_then(|failover| failover.cluster.as_ref());
        let purge_mode = match asked {
            None if !is_own(taint) => self.options.purge_mode,
            _ => asked.and_then(|asked| asked.purge_mode).unwrap_or(PurgeMode::Gracefully),
        };
        let rules = asked.and_then(|asked| asked.state_preservation.as_ref()).filter(|_| self.options.preserve_state);
        let state = preserved_state::of(self.binding, from, cluster.is_ready(), rules)?;
        Ok(GracefulEvictionTask {
            from_cluster: from.clone(),
            purge_mode: Some(purge_mode),
            replicas: self.binding.spec.replicas_in(from).filter(|replicas| *replicas > 0),
            reason: if taint.key == DRAIN_TAINT { DRAIN } else { "TaintUntolerated" }.into(),
            message: state.message,
            producer: TAINT_MANAGER.into(),
            preserved_label_state: state.labels,
            creation_timestamp: Some(self.trial.now),
            ..GracefulEvictionTask::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use flotilla_placement::Options;
    use serde_json::Value;

    use super::*;
    use crate::fixtures::{binding, cluster};

    fn decide(
        binding: &Binding,
        clusters: &[Arc<Cluster>],
        heeds_all_taints: bool,
        purge_mode: PurgeMode,
    ) -> EvictionDecision {
        let trial =
            Trial { clusters, peers: &[], options: &Options::default(), estimator: &(), now: Time::from_unix(100) };
        let options = &EvictionOptions { heeds_all_taints, purge_mode, preserve_state: true };
        EvictionPlanner { binding, trial, options }.decide("old")
    }

    /// The decision at second 100 on a Deployment of two replicas that runs on `old`.
    fn decision(placement: Value, patch: Value, other: Arc<Cluster>) -> EvictionDecision {
        decide(&binding(placement, patch), &[cluster("old", true, true), other], true, PurgeMode::Gracefully)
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
    fn a_finished_job_stays() {
        let job = |status: &str| {
            let report =
                json!({"clusterName": "old", "status": {"conditions": [{"type": "Complete", "status": status}]}});
            json!({"spec": {"resource": {"apiVersion": "batch/v1", "kind": "Job"}}, "status": {"aggregatedStatus": [report]}})
        };
        assert_eq!(decision(json!({}), job("True"), healthy_cluster()), FINISHED);
        assert_ne!(decision(json!({}), job("False"), healthy_cluster()), FINISHED);
    }

    #[test]
    fn a_direct_purge_waits_until_a_remaining_copy_works() {
        for (other, is_evicted) in
            [(json!({}), false), (json!({"readyReplicas": 1}), true), (json!({"numberReady": 1}), true)]
        {
            let reports = json!([{"clusterName": "old", "health": "Healthy"},
                {"clusterName": "new", "health": "Unhealthy", "status": other}]);
            let on_both = json!({"status": {"aggregatedStatus": reports},
                "spec": {"clusters": [{"name": "new", "replicas": 2}, {"name": "old", "replicas": 2}]}});
            let clusters = [cluster("old", true, true), healthy_cluster()];
            let decision = decide(&binding(json!({}), on_both), &clusters, true, PurgeMode::Directly);
            assert_eq!(matches!(decision, EvictionDecision::Evict(_)), is_evicted, "{other}: {decision:?}");
        }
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
    fn our_own_taints_need_no_gate_and_remove_no_copy_in_vain() {
        let on = |clusters: &[&str], replicas: i32| {
            let clusters = Vec::from_iter(clusters.iter().map(|name| json!({"name": name, "replicas": replicas})));
            json!({"spec": {"replicas": replicas, "clusters": clusters}})
        };
        let namespace = json!({"spec": {"replicas": 0, "resource": {"apiVersion": "v1", "kind": "Namespace"}}});
        for (key, patch, wanted) in [
            ("other", on(&["old"], 2), "Stay"),
            (DRAIN_TAINT, on(&["old"], 2), "Drain Gracefully"),
            (DRAIN_TAINT, on(&["new", "old"], 2), "Drain Gracefully"),
            (DRAIN_TAINT, on(&["old"], 0), "Drain Gracefully"),
            (DRAIN_TAINT, on(&["new", "old"], 0), "Pointless"),
            (DRAIN_TAINT, namespace, "Pointless"),
            (FAILOVER_TAINT, on(&["old"], 2), "TaintUntolerated Gracefully"),
            (FAILOVER_TAINT, on(&["new", "old"], 2), "Pointless"),
        ] {
            let mut old = Cluster::clone(&cluster("old", true, true));
            old.spec.taints[0].key = key.into();
            let clusters = [old.into(), healthy_cluster()];
            let outcome = match decide(&binding(json!({}), patch.clone()), &clusters, false, PurgeMode::Directly) {
                EvictionDecision::Evict(binding) => {
                    let task = &binding.spec.graceful_eviction_tasks[0];
                    format!("{} {:?}", task.reason, task.purge_mode.unwrap())
                }
                EvictionDecision::Pointless(_) => "Pointless".into(),
                other => format!("{other:?}"),
            };
            assert_eq!(outcome, wanted, "{key} {patch}");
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
