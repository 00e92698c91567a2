//! Moves a workload that must leave a cluster while a quota refuses its scale-up.

use flotilla_api::binding::Binding;
use flotilla_api::moves::{LastEviction, Record};
use flotilla_api::policy::ReplicaSchedulingType;

use crate::decision::{Decision, decide};
use crate::fleet::Fleet;
use crate::options::Options;
use crate::refusal::Failure;

/// Where the replicas that `binding` has belong, once a quota has refused more for the reason `refusal`.
///
/// `None` unless it is losing a cluster, asks for more replicas than it has, and there is a place for those it has.
pub fn decide_within_quota(
    binding: &Binding,
    fleet: &Fleet,
    peers: &[Binding],
    options: &Options,
    refusal: &str,
) -> Option<Decision> {
    let is_evicted = !binding.spec.graceful_eviction_tasks.is_empty()
        && LastEviction::read(&binding.metadata).is_some_and(|last| !last.shares.is_empty());
    let must_move = is_evicted || binding.spec.clusters.iter().any(|target| fleet.has_lost(&target.name));
    let shares = binding.shares_to_keep().into_iter();
    let replicas = match binding.spec.placement.as_ref()?.scheduling_type() {
        ReplicaSchedulingType::Divided => shares.fold(0, i32::saturating_add),
        ReplicaSchedulingType::Duplicated => shares.max()?,
    };
    if !must_move || !(1..binding.spec.replicas).contains(&replicas) {
        return None;
    }
    let mut smaller = binding.clone();
    smaller.spec.replicas = replicas;
    let placed = decide(&smaller, fleet, peers, options).filter(|it| it.failure.is_none())?;
    let failure = Some(Failure::QuotaExceeded(refusal.trim_end_matches('.').into()));
    Some(Decision { failure, refused: [].into(), applies_placement: true, ..placed })
}

/// Records in the status that a decision of [`decide_within_quota`] is carried out, and says whether that changed it.
/// Only an eviction needs the generation, in order to finish. Afterwards the binding is behind again, as it should be.
pub(crate) fn observe(binding: &mut Binding, decision: &Decision) -> bool {
    if !decision.applies_placement || !matches!(decision.failure, Some(Failure::QuotaExceeded(_))) {
        return false;
    }
    let (before, status) = (binding.status.clone(), &mut binding.status);
    if !binding.spec.graceful_eviction_tasks.is_empty() {
        status.scheduler_observed_generation = binding.metadata.generation;
    }
    if let Some(name) = &decision.affinity_name {
        status.scheduler_observing_affinity_name.clone_from(name);
    }
    *status != before
}

#[cfg(test)]
mod tests {
    use flotilla_api::Time;
    use serde_json::{Value, json};

    use super::*;
    use crate::edit;
    use crate::fixtures::{Hub, cluster, divided};

    /// Two replicas on `a` and `b`, or on each of them, and then a scale-up to nine.
    fn scaled_up(placement: Value) -> Hub {
        let mut hub = Hub::new([cluster("a", 50), cluster("b", 50)], 2, placement);
        hub.run();
        hub.edit(json!({"replicas": 9}));
        hub
    }

    fn within_quota(hub: &Hub) -> Option<Decision> {
        decide_within_quota(&hub.binding, &hub.fleet(), &[], &hub.options, "full.")
    }

    #[test]
    fn an_evicted_workload_is_placed_once_with_the_replicas_that_it_has() {
        for placement in [divided("static"), divided("dynamic"), json!({})] {
            let mut hub = scaled_up(placement);
            assert_eq!(within_quota(&hub), None);
            let (time, shares) = (Time::from_unix(5), hub.binding.shares_to_keep());
            hub.evict("a").binding.spec.graceful_eviction_tasks[0].creation_timestamp = Some(time);
            assert_eq!(within_quota(&hub), None, "nothing tells how many it had");
            let record = LastEviction { clusters: vec!["a".into()], time, cause: String::new(), shares };
            LastEviction::store(&mut hub.binding.metadata, Some(&record));

            for is_first in [true, false] {
                let decision = within_quota(&hub).unwrap();
                let spec_written = edit::revise_spec(&mut hub.binding, &decision);
                assert_eq!(edit::revise_status(&mut hub.binding, &decision, spec_written, time), is_first);
                assert_eq!(json!(hub.binding.spec.clusters), json!([{"name": "b", "replicas": 2}]));
                assert_eq!(hub.binding.status.scheduler_observed_generation, hub.binding.metadata.generation);
                assert!(hub.binding.refused_replicas().is_some());
            }
        }
    }

    #[test]
    fn the_replicas_of_an_unjoined_cluster_move_too() {
        let mut hub = scaled_up(divided("static"));
        hub.edit_cluster("a", json!({"metadata": {"deletionTimestamp": Time::from_unix(5)}}));
        assert_eq!(json!(within_quota(&hub).unwrap().clusters), json!([{"name": "b", "replicas": 2}]));
    }
}
