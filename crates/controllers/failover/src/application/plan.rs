//! Which unhealthy copies of a binding are evicted now.

use std::{collections::BTreeMap, slice};

use flotilla_api::{
    Time,
    binding::{APPLICATION_FAILURE, Binding, GracefulEvictionTask},
    moves::{HeldFailovers, Record, UnhealthySince},
    policy::{ApplicationFailover, PurgeMode},
    work::Health,
};

use crate::{HoldReason, Trial, preserved_state};

const DEFAULT_TOLERATION_SECONDS: i32 = 300;
/// A copy may have recovered while no manager ran. Its status gets this many seconds to show that.
const REFRESH_SECONDS: i64 = 30;

/// What application failover does about one binding.
#[derive(Debug)]
pub struct FailoverPlan {
    /// The binding afterwards, with its record of unhealthy copies.
    pub(crate) binding: Binding,
    /// The clusters that are left now.
    pub evicted: Vec<String>,
    /// The unhealthy copies that are still tolerated, each with the time at which that ends.
    pub tolerated: BTreeMap<String, Time>,
    /// The copies that should move but cannot, each with the reason.
    pub held: BTreeMap<String, HoldReason>,
}

/// Decides about `binding`. `preserve_state` is the gate `StatefulFailoverInjection`, and `started` is when the
/// manager began to collect status.
pub fn plan_failover(binding: &Binding, trial: Trial<'_>, preserve_state: bool, started: Time) -> FailoverPlan {
    let mut plan =
        FailoverPlan { binding: binding.clone(), evicted: vec![], tolerated: BTreeMap::new(), held: BTreeMap::new() };
    let mut clocks = BTreeMap::new();
    if let Some(asked) = asked_of(binding) {
        let planner = Planner { binding, asked, trial, preserve_state };
        clocks = planner.clocks();
        // Stored times are rounded down to seconds, so one more keeps an eviction from coming early.
        let end = |since: &Time| {
            let end = since.plus_seconds(i64::from(planner.toleration_seconds()) + 1);
            if *since < started { end.max(started.plus_seconds(REFRESH_SECONDS)) } else { end }
        };
        let (due, tolerated): (BTreeMap<_, _>, _) =
            clocks.iter().map(|(name, since)| (name.clone(), end(since))).partition(|(_, end)| *end <= trial.now);
        plan.tolerated = tolerated;
        planner.evict_some(due.into_keys().collect(), &mut plan);
    }
    clocks.retain(|name, _| !plan.evicted.contains(name));
    UnhealthySince(clocks).store_unless_empty(&mut plan.binding.metadata);
    // Just after a start, what was recorded before still stands for as long as the copy is unhealthy.
    let HeldFailovers(mut held) = HeldFailovers::read(&binding.metadata).unwrap_or_default();
    held.retain(|name, _| plan.tolerated.contains_key(name) || plan.held.contains_key(name));
    let lasting = plan.held.iter().filter(|(_, reason)| **reason != HoldReason::NodesUnlisted);
    held.extend(lasting.map(|(name, reason)| (name.clone(), reason.to_string())));
    HeldFailovers(held).store_unless_empty(&mut plan.binding.metadata);
    plan
}

/// As in Karmada, a namespaced workload moves only if its dependencies follow it.
fn asked_of(binding: &Binding) -> Option<&ApplicationFailover> {
    let can_move = binding.spec.propagate_deps || binding.metadata.namespace.is_empty();
    binding.spec.failover.as_ref()?.application.as_ref().filter(|_| can_move && !binding.metadata.is_deleting())
}

struct Planner<'a> {
    binding: &'a Binding,
    asked: &'a ApplicationFailover,
    trial: Trial<'a>,
    preserve_state: bool,
}

impl Planner<'_> {
    fn toleration_seconds(&self) -> i32 {
        self.asked.decision_conditions.toleration_seconds.unwrap_or(DEFAULT_TOLERATION_SECONDS)
    }

    fn is_unhealthy(&self, cluster: &str) -> bool {
        self.binding.report_of(cluster).is_some_and(|report| report.health == Some(Health::Unhealthy))
    }

    /// Since when each target has been unhealthy. Any other health stops a target's clock.
    fn clocks(&self) -> BTreeMap<String, Time> {
        let UnhealthySince(recorded) = UnhealthySince::read(&self.binding.metadata).unwrap_or_default();
        let unhealthy = self.binding.spec.clusters.iter().filter(|target| self.is_unhealthy(&target.name));
        unhealthy.map(|it| (it.name.clone(), recorded.get(&it.name).copied().unwrap_or(self.trial.now))).collect()
    }

    /// Evicts all of `due` if that works, and else the first that can go alone. The write brings the next pass.
    fn evict_some(&self, due: Vec<String>, plan: &mut FailoverPlan) {
        if due.len() > 1
            && let Ok(binding) = self.evict(&due)
        {
            (plan.binding, plan.evicted) = (binding, due);
            return;
        }
        for name in due {
            match self.evict(slice::from_ref(&name)) {
                Ok(binding) => {
                    (plan.binding, plan.evicted) = (binding, vec![name]);
                    return;
                }
                Err(reason) => drop(plan.held.insert(name, reason)),
            }
        }
    }

    fn evict(&self, clusters: &[String]) -> Result<Binding, HoldReason> {
        let tasks = clusters.iter().map(|from| self.task(from)).collect::<Result<_, _>>()?;
        let cause = format!("it was unhealthy there for more than {} s", self.toleration_seconds());
        let (evicted, takers) = self.trial.evict(self.binding, tasks, &cause)?;
        if takers.is_empty() {
            Err("it has nowhere to go: no other cluster would take its place".into())
        } else if takers.iter().all(|name| self.is_unhealthy(name)) {
            Err(format!("it would go to {}, where it is unhealthy too", takers.join(", ")).into())
        } else {
            Ok(evicted)
        }
    }

    fn task(&self, from: &str) -> Result<GracefulEvictionTask, String> {
        let Self { binding, asked, .. } = self;
        let purge_mode = asked.purge_mode.map_or(PurgeMode::Gracefully, PurgeMode::respelt);
        let rules = asked.state_preservation.as_ref().filter(|_| self.preserve_state);
        let state = preserved_state::of(binding, from, true, rules)?;
        let before = binding.spec.clusters.iter().filter(|_| rules.is_some()).map(|target| target.name.clone());
        let scope = if binding.metadata.namespace.is_empty() { "cluster-" } else { "" };
        Ok(GracefulEvictionTask {
            from_cluster: from.to_owned(),
            purge_mode: Some(purge_mode),
            replicas: binding.spec.replicas_in(from).filter(|replicas| *replicas > 0),
            reason: APPLICATION_FAILURE.into(),
            message: state.message,
            producer: format!("{scope}resource-binding-application-failover-controller"),
            grace_period_seconds: asked.grace_period_seconds.filter(|_| purge_mode == PurgeMode::Gracefully),
            suppress_deletion: (purge_mode == PurgeMode::Never).then_some(true),
            preserved_label_state: state.labels,
            creation_timestamp: Some(self.trial.now),
            clusters_before_failover: before.collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use flotilla_placement::Options;
    use serde_json::{Value, json};

    use super::*;
    use crate::fixtures::{binding, cluster};

    fn one_cluster() -> Value {
        json!({"spreadConstraints": [{"spreadByField": "cluster", "minGroups": 1, "maxGroups": 1}]})
    }

    /// The plan at second 100 for a workload that tolerates 30 s, and has been unhealthy on `old` since second 10.
    fn plan(placement: Value, patches: &[Value], others: &[&str]) -> FailoverPlan {
        plan_after_start(0, placement, patches, others)
    }

    fn plan_after_start(started: i64, placement: Value, patches: &[Value], others: &[&str]) -> FailoverPlan {
        let mut whole = json!({
            "metadata": {"annotations": {UnhealthySince::KEY: json!({"old": Time::from_unix(10)}).to_string()}},
            "spec": {"propagateDeps": true, "failover": {"application": {"decisionConditions": {"tolerationSeconds": 30}}}},
            "status": {"aggregatedStatus": [{"clusterName": "old", "health": "Unhealthy", "status": {"job": "a1"}}]},
        });
        patches.iter().for_each(|patch| json_patch::merge(&mut whole, patch));
        let clusters = Vec::from_iter(["old"].iter().chain(others).map(|name| cluster(name, *name != "down", false)));
        let trial = Trial {
            clusters: &clusters,
            peers: &[],
            options: &Options::default(),
            estimator: &(),
            now: Time::from_unix(100),
        };
        plan_failover(&binding(placement, whole), trial, true, Time::from_unix(started))
    }

    fn since(seconds: Value) -> Value {
        let times = seconds.as_object().unwrap().iter();
        let times: Value = times.map(|(name, at)| (name, json!(Time::from_unix(at.as_i64().unwrap())))).collect();
        json!({"metadata": {"annotations": {UnhealthySince::KEY: times.to_string()}}})
    }

    fn asking(application: Value) -> Value {
        json!({"spec": {"failover": {"application": application}}})
    }

    #[test]
    fn a_clock_from_before_a_restart_waits_for_fresh_status() {
        let plan = |started| plan_after_start(started, one_cluster(), &[], &["new"]);
        assert_eq!(plan(90).tolerated, [("old".into(), Time::from_unix(120))].into());
        assert_eq!(plan(70).evicted, ["old"]);
    }

    #[test]
    fn a_working_copy_that_a_fallback_leaves_behind_is_evicted_gracefully() {
        let terms = json!([{"affinityName": "first", "clusterNames": ["old", "fine"]},
            {"affinityName": "second", "clusterNames": ["x", "y"]}]);
        let placement = json!({"clusterAffinities": terms, "spreadConstraints": [{"minGroups": 2, "maxGroups": 2}]});
        let reports =
            json!([{"clusterName": "old", "health": "Unhealthy"}, {"clusterName": "fine", "health": "Healthy"}]);
        let on_both = json!({
            "spec": {"clusters": [{"name": "fine", "replicas": 2}, {"name": "old", "replicas": 2}]},
            "status": {"aggregatedStatus": reports, "schedulerObservingAffinityName": "first"},
        });
        let plan = plan(placement, &[on_both, asking(json!({"purgeMode": "Directly"}))], &["fine", "x", "y"]);
        let tasks =
            plan.binding.spec.graceful_eviction_tasks.iter().map(|it| (it.from_cluster.as_str(), it.purges_directly()));
        assert_eq!(Vec::from_iter(tasks), [("old", true), ("fine", false)]);
    }

    #[test]
    fn the_clock_is_stored_and_runs_only_while_the_copy_is_unhealthy() {
        let health = |health: &str| json!({"status": {"aggregatedStatus": [{"clusterName": "old", "health": health}]}});
        for (patch, clock, is_evicted) in [
            (since(json!({})), Some(100), false),
            (json!({"metadata": {"annotations": {UnhealthySince::KEY: "garbled"}}}), Some(100), false),
            (since(json!({"old": 70})), Some(70), false),
            (since(json!({"old": 69})), None, true),
            (health("Healthy"), None, false),
            (health("Unknown"), None, false),
            (json!({"spec": {"failover": {"application": null}}}), None, false),
            (json!({"spec": {"propagateDeps": false}}), None, false),
        ] {
            let plan = plan(one_cluster(), slice::from_ref(&patch), &["new"]);
            let stored = UnhealthySince::read(&plan.binding.metadata).map(|it| it.0["old"].unix());
            assert_eq!((stored, !plan.evicted.is_empty()), (clock, is_evicted), "{patch}");
            assert_eq!(plan.tolerated.get("old").map(|end| end.unix()), clock.map(|since| since + 31), "{patch}");
        }
    }

    #[test]
    fn the_purge_mode_shapes_the_task() {
        let rules = json!({"rules": [{"aliasLabelName": "job", "jsonPath": "{.job}"}]});
        for (asked, fields) in [
            (
                json!({"purgeMode": "Graciously", "gracePeriodSeconds": 7}),
                json!({"purgeMode": "Gracefully", "gracePeriodSeconds": 7}),
            ),
            (json!({"purgeMode": "Never"}), json!({"purgeMode": "Never", "suppressDeletion": true})),
            (
                json!({"purgeMode": "Immediately", "statePreservation": rules}),
                json!({"purgeMode": "Directly", "preservedLabelState": {"job": "a1"}, "clustersBeforeFailover": ["old"]}),
            ),
        ] {
            let mut wanted = json!({
                "fromCluster": "old", "replicas": 2, "reason": "ApplicationFailure",
                "producer": "resource-binding-application-failover-controller", "creationTimestamp": Time::from_unix(100),
            });
            json_patch::merge(&mut wanted, &fields);
            let spec = plan(one_cluster(), &[asking(asked)], &["new"]).binding.spec;
            assert_eq!((json!(spec.graceful_eviction_tasks), spec.clusters), (json!([wanted]), vec![]));
        }
    }

    #[test]
    fn a_copy_stays_unless_another_cluster_can_do_better() {
        let divided = json!({"replicaScheduling": {"replicaSchedulingType": "Divided"}});
        let on_both = |replicas: i32, health: &str| {
            json!({
                "spec": {"clusters": [{"name": "new", "replicas": replicas}, {"name": "old", "replicas": replicas}]},
                "status": {"aggregatedStatus": [
                    {"clusterName": "new", "health": health}, {"clusterName": "old", "health": "Unhealthy"}]},
            })
        };
        let unrendered = json!({"status": {"conditions": [{"type": "Rendered", "status": "False"}]}});
        for (placement, patch, others, reason) in [
            (one_cluster(), json!({}), &["down"][..], "nowhere to go"),
            (json!({}), on_both(2, "Healthy"), &["new"], "no other cluster would take its place"),
            (divided.clone(), on_both(1, "Unhealthy"), &["new"], "unhealthy too"),
            (one_cluster(), json!({"spec": {"suspension": {"dispatching": true}}}), &["new"], "suspended"),
            (one_cluster(), unrendered, &["new"], "cannot be rendered"),
        ] {
            let plan = plan(placement, &[patch], others);
            assert!(
                plan.evicted.is_empty() && plan.held["old"].to_string().contains(reason),
                "{reason}: {:?}",
                plan.held
            );
            assert_eq!(plan.binding.spec.graceful_eviction_tasks, []);
        }
        assert_eq!(plan(divided.clone(), &[on_both(1, "Healthy")], &["new"]).evicted, ["old"]);
        let both_due = [on_both(1, "Unhealthy"), since(json!({"new": 1, "old": 1}))];
        assert_eq!(plan(divided.clone(), &both_due, &["new", "third"]).evicted, ["new", "old"]);
        assert_eq!(plan(divided, &both_due, &["new"]).held.len(), 2);
    }
}
