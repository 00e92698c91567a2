//! The two writes that carry out a decision. Each edits a binding and says whether anything changed.

use flotilla_api::binding::{Binding, SCHEDULED, TargetCluster};
use flotilla_api::moves::Record;
use flotilla_api::{AppliedLimits, Time, conditions, keys};

use crate::decision::Decision;
use crate::fleet::{Fleet, FleetCluster};
use crate::options::Options;
use crate::trigger::{self, Trigger};
use crate::within_quota;

/// Sets `spec.clusters` and the applied-placement annotation. Another order of the same clusters is no change.
pub fn revise_spec(binding: &mut Binding, decision: &Decision) -> bool {
    let moves = decision.moves(binding);
    if moves {
        decision.room_limits.store_unless_empty(&mut binding.metadata);
    }
    for name in decision.outside_limit.iter().filter(|name| !decision.clusters.iter().any(|it| it.name == **name)) {
        AppliedLimits::record_dropped(&mut binding.metadata, name);
    }
    // The schema of Karmada v1.18 prunes a target's components, so their absence is no change.
    let is_stale = |target: &TargetCluster| !target.components.is_empty() && !decision.clusters.contains(target);
    let moves = moves || binding.spec.clusters.iter().any(is_stale);
    if moves {
        binding.spec.clusters.clone_from(&decision.clusters);
    }
    let is_outdated = decision.applies_placement && trigger::applied_placement(binding) != binding.spec.placement;
    if is_outdated && let Ok(placement) = serde_json::to_string(&binding.spec.placement) {
        binding.metadata.annotations.insert(keys::APPLIED_PLACEMENT.into(), placement);
    }
    moves || is_outdated
}

/// Sets the scheduler's part of the status, given the binding as the write of its spec, if any, left it.
///
/// A failure leaves `schedulerObservedGeneration` behind, which keeps an eviction from finishing.
pub fn revise_status(binding: &mut Binding, decision: &Decision, spec_written: bool, now: Time) -> bool {
    let generation = binding.metadata.generation;
    let has_moved = within_quota::observe(binding, decision);
    let status = &mut binding.status;
    if decision.failure.is_some() {
        return conditions::set(&mut status.conditions, decision.condition().observing(generation), now) || has_moved;
    }

    let before = status.clone();
    status.scheduler_observed_generation = generation;
    if let Some(name) = &decision.affinity_name {
        status.scheduler_observing_affinity_name.clone_from(name);
    }
    if let Some(trigger) = decision.trigger {
        let was_scheduled = conditions::is_true(&status.conditions, SCHEDULED) && status.last_scheduled_time.is_some();
        if spec_written || !was_scheduled || trigger == Trigger::Fresh {
            status.last_scheduled_time = Some(now);
        }
        conditions::set(&mut status.conditions, decision.condition(), now);
    }
    *status != before
}

/// Takes clusters that are being unjoined out of a binding that is otherwise left alone, so that unjoining can finish.
pub fn release_leaving(binding: &mut Binding, fleet: &Fleet, options: &Options) -> bool {
    let before = binding.spec.clusters.len();
    if options.serves(binding) && !binding.metadata.is_deleting() {
        binding.spec.clusters.retain(|target| !fleet.get(&target.name).is_some_and(FleetCluster::is_leaving));
    }
    binding.spec.clusters.len() != before
}
