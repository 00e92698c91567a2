//! What the scheduler decides besides the placement itself.

use flotilla_api::{
    Condition,
    binding::{Binding, BindingSpec},
};
use flotilla_placement::{Decision, Fleet};

/// Whether the decision deletes the workload somewhere on grounds that a lagging Cluster cache could have made up.
pub(crate) fn needs_confirming(binding: &Binding, fleet: &Fleet, decision: &Decision, is_cache_current: bool) -> bool {
    let stays = |name: &str| decision.clusters.iter().any(|target| target.name == name);
    let mut dropped = binding.spec.clusters.iter().filter(|target| !stays(&target.name));
    dropped.any(|target| match fleet.get(&target.name) {
        Some(cluster) => !cluster.is_leaving() && (decision.failure.is_some() || !is_cache_current),
        None => true,
    })
}

pub(crate) fn priority(spec: &BindingSpec) -> i32 {
    spec.schedule_priority.as_ref().map_or(0, |it| it.priority)
}

/// Whether a new `Scheduled` condition deserves an Event: it is a new failure, or the end of one.
pub(crate) fn deserves_event(before: Option<&Condition>, after: &Condition, generation: i64) -> bool {
    match before.filter(|before| !before.is_true()) {
        Some(failure) => failure.reason != after.reason || failure.observed_generation != generation,
        None => !after.is_true(),
    }
}
