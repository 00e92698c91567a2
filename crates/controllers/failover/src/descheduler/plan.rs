//! Which replicas of a Deployment leave the clusters where their pods find no node.

use std::collections::{BTreeMap, BTreeSet};

use flotilla_api::{
    binding::{Binding, SCHEDULED, TargetCluster},
    cluster::Cluster,
    conditions,
    moves::{LastEviction, Record, RoomLimits},
};
use flotilla_placement::{Estimate, Estimator, Limit, PodSet, divides_by_room};

use crate::{HoldReason, Trial};

/// Pods that fit nowhere would otherwise go back and forth. A cluster that they left gets none back for so long.
const RETURN_SECONDS: i64 = 3600;

/// A copy whose newest ReplicaSet has pods that have long found no node.
#[derive(Clone, Copy)]
pub(super) struct StuckCopy {
    /// The replicas in its spec.
    pub(super) replicas: i32,
    pub(super) ready: i32,
    pub(super) unschedulable: i32,
}

/// A move that takes no ready pod away.
#[derive(Debug)]
pub(super) struct Descheduling {
    /// The binding with the replicas given to other clusters.
    pub(super) moved: Binding,
    /// Its clusters without those replicas, for a scheduler that is to choose the new places itself.
    pub(super) lowered: Vec<TargetCluster>,
    /// How many replicas leave each cluster.
    pub(super) leaving: BTreeMap<String, i32>,
}

/// `None` if nothing should move, and an error that says why if something should and cannot.
pub(super) fn plan(
    binding: &Binding,
    copies: &BTreeMap<String, StuckCopy>,
    trial: Trial<'_>,
) -> Result<Option<Descheduling>, HoldReason> {
    let is_settled = conditions::is_true(&binding.status.conditions, SCHEDULED)
        && binding.status.scheduler_observed_generation == binding.metadata.generation;
    if !is_settled || !divides_by_room(binding) {
        return Ok(None);
    }
    let (mut moved, mut leaving) = (binding.clone(), BTreeMap::new());
    for target in moved.spec.clusters.iter_mut().filter(|target| !binding.suspends_dispatching(&target.name)) {
        // A copy with another count has yet to get the last move, or is scaled by an override or an HPA.
        let Some(copy) = copies.get(&target.name).filter(|copy| copy.replicas == target.replicas) else { continue };
        let count = copy.unschedulable.min(target.replicas.saturating_sub(copy.ready.max(0)));
        if count > 0 {
            target.replicas -= count;
            leaving.insert(target.name.clone(), count);
        }
    }
    if leaving.is_empty() {
        return Ok(None);
    }
    let lowered = moved.spec.clusters.clone();
    moved.metadata.generation = binding.metadata.generation.saturating_add(1);
    let is_recent = |last: &LastEviction| trial.now < last.time.plus_seconds(RETURN_SECONDS);
    let left = LastEviction::read(&binding.metadata).filter(is_recent).into_iter().flat_map(|last| last.clusters);
    let full = Full(copies.keys().cloned().chain(left).collect(), trial.estimator);
    moved.spec.clusters = Trial { estimator: &full, ..trial }.schedule(&moved)?;
    if lowered.iter().any(|kept| moved.spec.replicas_in(&kept.name).unwrap_or(0) < kept.replicas) {
        return Err("the placement has room only if running replicas move too".into());
    }
    trial.takers(binding, &moved.spec.clusters)?;
    let cause = format!("{} of its replicas found no node there", leaving.values().sum::<i32>());
    let record =
        LastEviction { clusters: leaving.keys().cloned().collect(), time: trial.now, cause, shares: Vec::new() };
    LastEviction::store(&mut moved.metadata, Some(&record));
    RoomLimits::store(&mut moved.metadata, None);
    Ok(Some(Descheduling { moved, lowered, leaving }))
}

/// A member's scheduler knows of constraints that no estimate does, so a cluster with stuck pods counts as full.
struct Full<'a>(BTreeSet<String>, &'a dyn Estimator);

impl Estimator for Full<'_> {
    fn estimate(&self, cluster: &Cluster, namespace: &str, unit: &[PodSet]) -> Estimate {
        if !self.0.contains(&cluster.metadata.name) {
            return self.1.estimate(cluster, namespace, unit);
        }
        let limit = Limit { room: 0, scope: "while its pods find no node".into(), is_particular: true };
        Estimate { limits: vec![limit], ..Estimate::default() }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use flotilla_api::Time;
    use flotilla_placement::Options;
    use serde_json::{Value, from_value, json};

    use super::*;
    use crate::fixtures::{binding, cluster};

    fn aggregated() -> Value {
        json!({"replicaScheduling": {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Aggregated"}})
    }

    /// What becomes of five replicas on `old`, whose copy has these replicas, ready pods and unschedulable pods.
    fn outcome(placement: Value, patch: Value, [replicas, ready, unschedulable]: [i32; 3], room: u32) -> String {
        let with_room = |name, pods: u32| {
            let mut cluster = Arc::unwrap_or_clone(cluster(name, true, false));
            cluster.status.resource_summary = from_value(json!({"allocatable": {"pods": pods.to_string()}})).unwrap();
            Arc::new(cluster)
        };
        let mut five = json!({"spec": {"replicas": 5, "clusters": [{"name": "old", "replicas": 5}]}});
        json_patch::merge(&mut five, &patch);
        let clusters = &[with_room("new", room), with_room("old", 99)];
        let trial = Trial { clusters, peers: &[], options: &Options::default(), estimator: &(), now: Time::default() };
        let copies = [("old".into(), StuckCopy { replicas, ready, unschedulable })].into();
        match plan(&binding(placement, five), &copies, trial) {
            Ok(None) => "stays".into(),
            Ok(Some(it)) => it.moved.spec.clusters.iter().map(|it| format!("{}:{} ", it.name, it.replicas)).collect(),
            Err(reason) => reason.to_string(),
        }
    }

    #[test]
    fn only_replicas_without_a_ready_pod_move() {
        for (copy, wanted) in [
            ([5, 3, 2], "new:2 old:3 "),
            ([5, 4, 2], "new:1 old:4 "),
            ([5, 0, 7], "new:5 "),
            ([5, 5, 2], "stays"),
            ([7, 3, 2], "stays"),
        ] {
            assert_eq!(outcome(aggregated(), json!({}), copy, 9), wanted, "{copy:?}");
        }
    }

    #[test]
    fn nothing_moves_unless_the_replicas_have_somewhere_to_go() {
        let suspended =
            |name: &str| json!({"spec": {"suspension": {"dispatchingOnClusters": {"clusterNames": [name]}}}});
        let mut on_one = aggregated();
        on_one["spreadConstraints"] = json!([{"spreadByField": "cluster", "minGroups": 1, "maxGroups": 1}]);
        let last = json!({"clusters": ["new"], "time": Time::default(), "cause": ""}).to_string();
        for (placement, patch, room, wanted) in [
            (aggregated(), json!({"metadata": {"annotations": {LastEviction::KEY: last}}}), 9, "it has nowhere to go"),
            (aggregated(), json!({}), 1, "it has nowhere to go"),
            (on_one, json!({}), 9, "the placement has room only if running replicas move too"),
            (aggregated(), suspended("new"), 9, "it would go to new, where dispatching is suspended"),
            (aggregated(), suspended("old"), 9, "stays"),
            (aggregated(), json!({"metadata": {"generation": 2}}), 9, "stays"),
            (json!({}), json!({}), 9, "stays"),
        ] {
            let outcome = outcome(placement, patch, [5, 3, 2], room);
            assert!(outcome.starts_with(wanted), "{outcome}");
        }
    }
}
