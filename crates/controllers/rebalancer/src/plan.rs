//! What to do about each workload, and the status that follows. No client, clock or lock.

use std::{collections::BTreeMap, time::Duration};

use flotilla_api::{
    Time,
    binding::Binding,
    policy::ReplicaSchedulingType,
    rebalancer::{ObservedWorkload, RebalanceResult, RebalancerStatus, WorkloadRebalancer, WorkloadReference},
};

const NO_BINDING: &str = "ReferencedBindingNotFound";

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// Set the binding's `rescheduleTriggeredAt` to this time.
    Trigger(Time),
    /// The scheduler has been asked already.
    Triggered,
    /// The binding was scheduled in this very second, and a scheduler heeds only a later time.
    TooEarly,
    NoBinding,
}

/// The workloads that have no result yet, each once.
pub(crate) fn pending(rebalancer: &WorkloadRebalancer) -> Vec<WorkloadReference> {
    let entries = entries(rebalancer).into_values();
    entries.filter(|entry| entry.result.is_none()).map(|entry| entry.workload).collect()
}

pub(crate) fn step(rebalancer: &WorkloadRebalancer, binding: Option<&Binding>, now: Time) -> Step {
    let Some(binding) = binding else { return Step::NoBinding };
    let created = rebalancer.metadata.creation_timestamp.unwrap_or(now);
    let scheduled = binding.status.last_scheduled_time;
    // An edit may have added the workload after its last trigger, so then only a trigger that is still pending counts.
    let counts = |at: Time| at >= created && (rebalancer.metadata.generation <= 1 || Some(at) > scheduled);
    if binding.spec.reschedule_triggered_at.is_some_and(counts) {
        return Step::Triggered;
    }
    match scheduled.filter(|_| !is_always_from_scratch(binding)) {
        Some(scheduled) if scheduled >= created && scheduled == now => Step::TooEarly,
        // The scheduler's clock may be ahead of ours.
        Some(scheduled) if scheduled >= created => Step::Trigger(now.max(scheduled.plus_seconds(1))),
        _ => Step::Trigger(created),
    }
}

/// Whether the binding goes whole to every cluster that matches, so that any scheduling is as good as a fresh one.
fn is_always_from_scratch(binding: &Binding) -> bool {
    binding.spec.placement.as_ref().is_some_and(|placement| {
        let is_whole = !binding.spec.is_workload() || placement.scheduling_type() == ReplicaSchedulingType::Duplicated;
        is_whole && placement.spread_constraints.is_empty() && placement.cluster_affinities.is_empty()
    })
}

/// The status once `steps` have been carried out.
pub(crate) fn status(
    rebalancer: &WorkloadRebalancer,
    steps: &[(WorkloadReference, Step)],
    now: Time,
) -> RebalancerStatus {
    let mut entries = entries(rebalancer);
    for (workload, step) in steps {
        let (result, reason) = match step {
            Step::Trigger(_) | Step::Triggered => (RebalanceResult::Successful, ""),
            Step::NoBinding => (RebalanceResult::Failed, NO_BINDING),
            Step::TooEarly => continue,
        };
        entries.insert(
            workload,
            ObservedWorkload { workload: workload.clone(), result: Some(result), reason: reason.into() },
        );
    }
    let (stored, observed_workloads) = (&rebalancer.status, Vec::from_iter(entries.into_values()));
    let is_finished = observed_workloads.iter().all(|entry| entry.result.is_some());
    let earlier = stored.finish_time.filter(|_| observed_workloads == stored.observed_workloads);
    RebalancerStatus {
        finish_time: is_finished.then(|| earlier.unwrap_or(now)),
        observed_generation: rebalancer.metadata.generation,
        observed_workloads,
    }
}

/// How long the rebalancer has left, if it is finished and has a time to live.
pub(crate) fn time_to_live(rebalancer: &WorkloadRebalancer, now: Time) -> Option<Duration> {
    let end = rebalancer.status.finish_time?.plus_seconds(rebalancer.spec.ttl_seconds_after_finished?.into());
    Some(Duration::from_secs(end.unix().saturating_sub(now.unix()).try_into().unwrap_or(0)))
}

/// An entry for each workload of the spec, and for each that left the spec after it had succeeded.
fn entries(rebalancer: &WorkloadRebalancer) -> BTreeMap<&WorkloadReference, ObservedWorkload> {
    let blank =
        |workload: &WorkloadReference| ObservedWorkload { workload: workload.clone(), ..ObservedWorkload::default() };
    let mut entries: BTreeMap<_, _> = rebalancer.spec.workloads.iter().map(|it| (it, blank(it))).collect();
    for entry in &rebalancer.status.observed_workloads {
        if entries.contains_key(&entry.workload) || entry.result == Some(RebalanceResult::Successful) {
            entries.insert(&entry.workload, entry.clone());
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    const CREATED: i64 = 100;

    fn workload(name: &str) -> WorkloadReference {
        WorkloadReference { name: name.into(), ..WorkloadReference::default() }
    }

    fn rebalancer(generation: i64, names: &[&str]) -> WorkloadRebalancer {
        let metadata = json!({"generation": generation, "creationTimestamp": Time::from_unix(CREATED)});
        let workloads = Vec::from_iter(names.iter().map(|name| workload(name)));
        from_value(json!({"metadata": metadata, "spec": {"workloads": workloads, "ttlSecondsAfterFinished": 5}}))
            .unwrap()
    }

    #[test]
    fn a_trigger_is_always_later_than_the_last_scheduling() {
        let at = Time::from_unix;
        for (generation, triggered, scheduled, now, wanted) in [
            (1, None, 90, 101, Step::Trigger(at(CREATED))),
            (1, Some(95), 96, 101, Step::Trigger(at(CREATED))),
            (1, None, 100, 100, Step::TooEarly),
            (1, None, 100, 101, Step::Trigger(at(101))),
            (1, None, 500, 101, Step::Trigger(at(501))),
            (1, Some(100), 102, 103, Step::Triggered),
            (2, Some(100), 102, 200, Step::Trigger(at(200))),
            (2, Some(200), 102, 201, Step::Triggered),
        ] {
            let mut binding = Binding::default();
            (binding.spec.reschedule_triggered_at, binding.status.last_scheduled_time) =
                (triggered.map(at), Some(at(scheduled)));
            assert_eq!(
                step(&rebalancer(generation, &[]), Some(&binding), at(now)),
                wanted,
                "{triggered:?} {scheduled}"
            );
        }
    }

    #[test]
    fn a_copy_for_every_cluster_needs_no_later_trigger() {
        let created = Time::from_unix(CREATED);
        for (placement, wanted) in
            [(json!({}), Step::Trigger(created)), (json!({"spreadConstraints": [{"maxGroups": 1}]}), Step::TooEarly)]
        {
            let binding = json!({"spec": {"placement": placement}, "status": {"lastScheduledTime": created}});
            assert_eq!(step(&rebalancer(1, &[]), Some(&from_value(binding).unwrap()), created), wanted);
        }
    }

    #[test]
    fn results_are_final_and_the_time_to_live_runs_from_the_last() {
        let (mut first, at) = (rebalancer(1, &["c", "a", "b", "a"]), Time::from_unix);
        assert_eq!(pending(&first), ["a", "b", "c"].map(workload));
        let steps = [("a", Step::Triggered), ("b", Step::NoBinding), ("c", Step::TooEarly)];
        first.status = status(&first, &steps.map(|(name, step)| (workload(name), step)), at(101));
        assert_eq!((pending(&first), time_to_live(&first, at(999))), (vec![workload("c")], None));

        let mut second = WorkloadRebalancer { status: first.status, ..rebalancer(2, &["c"]) };
        second.status = status(&second, &[(workload("c"), Step::Triggered)], at(102));
        let names = second.status.observed_workloads.iter().map(|entry| &*entry.workload.name);
        assert_eq!(Vec::from_iter(names), ["a", "c"]);
        assert_eq!(status(&second, &[], at(104)), second.status);
        assert_eq!([104, 200].map(|now| time_to_live(&second, at(now)).unwrap().as_secs()), [3, 0]);
    }
}
