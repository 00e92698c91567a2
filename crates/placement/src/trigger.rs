//! Whether a binding is this scheduler's, and whether it needs scheduling.

use flotilla_api::binding::{Binding, SCHEDULED};
use flotilla_api::policy::Placement;
use flotilla_api::{conditions, keys};

use crate::limit;
use crate::options::Options;
use crate::request::{Request, Strategy};

/// In the message of a true `Scheduled` condition, this precedes the clusters that have yet to report.
pub(crate) const WAITING: &str = "It is still waiting for";

/// Why a binding is scheduled, the strongest reason first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// The placement is new or was edited.
    Placement,
    /// The assigned replicas disagree with the template's.
    Replicas,
    /// `rescheduleTriggeredAt` asks for it.
    Fresh,
    /// A target is being unjoined, is gone, or was relabelled out of the namespace's limit.
    TargetLost,
    /// Nothing was asked for, but copies go wherever the policy matches now.
    Follow,
    /// Nothing was asked for, but the last scheduling failed, was not recorded, or is waiting for a cluster.
    Unsettled,
}

/// A binding whose policy has let go of it stays where it is, and so does one that is suspended.
pub(crate) fn is_in_scope(binding: &Binding, options: &Options) -> bool {
    binding.is_claimed()
        && options.serves(binding)
        && !binding.spec.suspends_scheduling()
        && !binding.metadata.is_deleting()
}

pub(crate) fn trigger(request: &Request) -> Option<Trigger> {
    let scheduled = conditions::find(&request.binding.status.conditions, SCHEDULED);
    if placement_changed(request) {
        Some(Trigger::Placement)
    } else if replicas_changed(request) {
        Some(Trigger::Replicas)
    } else if request.is_fresh() {
        Some(Trigger::Fresh)
    } else if request.targets.keys().any(|name| request.fleet.has_lost(name))
        || !limit::excluded_targets(request.binding, request.fleet).is_empty()
    {
        Some(Trigger::TargetLost)
    } else if request.follows_fleet() {
        Some(Trigger::Follow)
    } else if !scheduled.is_some_and(|it| it.is_true() && !it.message.contains(WAITING)) {
        Some(Trigger::Unsettled)
    } else {
        None
    }
}

/// The placement last scheduled; `None` when there is none that can be read.
pub fn applied_placement(binding: &Binding) -> Option<Placement> {
    serde_json::from_str(binding.metadata.annotation(keys::APPLIED_PLACEMENT)?).ok()
}

/// Of `clusterAffinities`, only the term in use counts.
fn placement_changed(request: &Request) -> bool {
    let Some(applied) = applied_placement(request.binding) else { return true };
    if applied == *request.placement {
        return false;
    }
    let in_use = &request.binding.status.scheduler_observing_affinity_name;
    let relevant = |mut placement: Placement| {
        placement.cluster_affinities.retain(|term| term.affinity_name == *in_use);
        placement
    };
    let wanted = relevant(request.placement.clone());
    wanted.cluster_affinities.is_empty() || wanted != relevant(applied)
}

fn replicas_changed(request: &Request) -> bool {
    let wanted = if request.counts_replicas() { request.spec.replicas.max(0) } else { 0 };
    let mut assigned = request.targets.values().copied();
    if !request.spec.components.is_empty() && request.targets.is_empty() {
        true
    } else if request.strategy() == Strategy::Duplicated {
        assigned.any(|replicas| replicas != wanted)
    } else {
        assigned.map(i64::from).sum::<i64>() != i64::from(wanted)
    }
}
