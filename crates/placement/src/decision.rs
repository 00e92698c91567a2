//! What becomes of a binding: Karmada's placement, unless that takes away a workload that nobody asked to remove.

use std::collections::BTreeMap;

use flotilla_api::binding::{Binding, Component, TargetCluster, TargetComponent};
use flotilla_api::moves::RoomLimits;
use flotilla_api::policy::ClusterAffinityTerm;

use crate::algorithm::{self, Placed, Unplaced};
use crate::fleet::{Fleet, FleetCluster};
use crate::options::Options;
use crate::refusal::{ExclusionReason, Failure};
use crate::request::{Request, Strategy, by_name};
use crate::trigger::{self, Trigger};
use crate::{filter, limit, spread};

/// Keeps the binding small in a fleet of any size.
const MAX_ROOM_LIMITS: usize = 20;

/// Where a binding belongs, and why nowhere else.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    /// What `spec.clusters` should hold, sorted by name. After a failure, this is what the binding keeps.
    pub clusters: Vec<TargetCluster>,
    /// The term of `clusterAffinities` in use, if the placement has any and succeeded.
    pub affinity_name: Option<String>,
    /// Why the binding cannot be placed as it asks.
    pub failure: Option<Failure>,
    /// Why each other cluster is not used. After a failure, why none of them would do.
    pub refused: BTreeMap<String, ExclusionReason>,
    /// Why the binding was scheduled. `None` if it needed no scheduling.
    pub trigger: Option<Trigger>,
    /// Whether `clusters` answers the binding's present placement, and not an earlier one.
    pub(crate) applies_placement: bool,
    /// The clusters whose nodes or quotas held the workload back.
    pub(crate) room_limits: RoomLimits,
    /// The binding's clusters that its namespace's limit excludes.
    pub(crate) outside_limit: Vec<String>,
}

impl Decision {
    /// Whether it gives `binding` other clusters or other shares than it has.
    pub fn moves(&self, binding: &Binding) -> bool {
        by_name(&binding.spec.clusters) != by_name(&self.clusters)
    }

    /// What holds instead when a quota refuses this decision: `binding` keeps the clusters that are still joined.
    #[must_use]
    pub fn refused_by_quota(self, binding: &Binding, fleet: &Fleet, refusal: String) -> Self {
        let mut clusters = binding.spec.clusters.clone();
        clusters.retain(|target| !fleet.has_lost(&target.name));
        clusters.sort();
        let failure = Some(Failure::QuotaExceeded(refusal.trim_end_matches('.').into()));
        Self { clusters, failure, affinity_name: None, refused: BTreeMap::new(), applies_placement: false, ..self }
    }
}

/// Decides what the scheduler does with `binding` now. Deciding again after that is done changes nothing.
///
/// `peers` are the bindings that share a workload affinity group with it; others among them are ignored. Returns `None`
/// for a binding that is not scheduled here: unclaimed, suspended, being deleted or meant for another scheduler.
pub fn decide(binding: &Binding, fleet: &Fleet, peers: &[Binding], options: &Options) -> Option<Decision> {
    let request = Request::new(binding, fleet, peers, options).filter(|_| trigger::is_in_scope(binding, options))?;
    let trigger = trigger::trigger(&request);
    let outcome = match trigger {
        None => Ok(stay(&request)),
        Some(Trigger::Unsettled) if !request.targets.is_empty() => Ok(settle(&request)),
        Some(trigger) => schedule(&request, trigger),
    };
    Some(match outcome {
        Ok(placed) => succeed(&request, trigger, placed),
        Err(unplaced) => fail(&request, trigger, unplaced),
    })
}

fn schedule<'a>(request: &Request<'a>, trigger: Trigger) -> Result<Placed<'a>, Unplaced> {
    let placed = algorithm::place(request);
    if !placed.as_ref().is_ok_and(|placed| !drops_a_target(request, placed)) {
        check_readable(request)?;
    }
    let placed = placed?;
    if trigger == Trigger::Follow && drops_a_target(request, &placed) && still_satisfies(request, placed.term) {
        return Ok(Placed { clusters: kept(request), term: placed.term });
    }
    check_losses_are_certain(request, &placed)?;
    Ok(placed)
}

/// A selector that cannot be evaluated, or a target that cannot be read, is no reason to leave a cluster.
fn check_readable(request: &Request) -> Result<(), Unplaced> {
    let affinities = request.open_affinities();
    let invalid = affinities.iter().find_map(|affinity| affinity.label_selector.as_ref()?.validate().err());
    if let Some(invalid) = invalid {
        return Err(Unplaced { failure: Failure::InvalidSelector(invalid), refused: BTreeMap::new() });
    }
    let is_unreadable =
        |member: &&FleetCluster| filter::admit(request, &affinities, member) == Err(ExclusionReason::Unreadable);
    let unreadable = target_members(request).filter(is_unreadable);
    let refused: BTreeMap<_, _> =
        unreadable.map(|member| (member.name().into(), ExclusionReason::Unreadable)).collect();
    if refused.is_empty() { Ok(()) } else { Err(Unplaced { failure: Failure::Waiting, refused }) }
}

/// Fails when a target loses replicas that it would keep if the clusters that have not reported turned out well.
fn check_losses_are_certain(request: &Request, placed: &Placed) -> Result<(), Unplaced> {
    let after = by_name(&placed.clusters);
    let mut losers = request.targets.iter().filter(|&(name, before)| after.get(name) < Some(before)).peekable();
    if losers.peek().is_none() {
        return Ok(());
    }
    let Ok(hoped) = algorithm::place(&Request { hopeful: true, ..request.clone() }) else { return Ok(()) };
    let hoped_for = by_name(&hoped.clusters);
    if !losers.any(|(name, _)| hoped_for.get(name) > after.get(name)) {
        return Ok(());
    }
    let mut refused = refusals(request, hoped.term);
    let silent = target_members(request).filter(|member| algorithm::is_room_unknown(request, member));
    refused.extend(silent.map(|member| (member.name().into(), ExclusionReason::CapacityUnknown)));
    Err(Unplaced { failure: Failure::Waiting, refused })
}

/// Whether the targets alone still meet the policy, so that a better region elsewhere is no reason to move.
fn still_satisfies<'a>(request: &Request<'a>, term: Option<&'a ClusterAffinityTerm>) -> bool {
    let tiers = request.tiers(term);
    let targets = Fleet::of(target_members(request).cloned().collect());
    targets.clusters.iter().all(|member| filter::admit(request, &tiers, member).is_ok())
        && algorithm::place(&Request { fleet: &targets, ..request.clone() }).is_ok_and(|placed| placed.term == term)
}

/// Static weights were meant for the clusters that have reported since, too; they get their share if no target has
/// to go for it. Any other division stands.
fn settle<'a>(request: &Request<'a>) -> Placed<'a> {
    let redivided = (request.strategy() == Strategy::StaticWeight).then(|| algorithm::place(request).ok()).flatten();
    redivided.filter(|placed| !drops_a_target(request, placed)).unwrap_or_else(|| stay(request))
}

fn stay<'a>(request: &Request<'a>) -> Placed<'a> {
    // The term's name is written after the clusters, and that write may have been lost.
    let holds_targets = |term: &&'a ClusterAffinityTerm| {
        let tiers = request.tiers(Some(term));
        target_members(request).all(|member| filter::tier_of(&tiers, &member.cluster).is_ok())
    };
    let terms = request.open_terms();
    let recovered = if request.is_observed() { None } else { terms.iter().find(holds_targets) };
    Placed { clusters: kept(request), term: recovered.or(terms.first()) }
}

fn succeed<'a>(request: &Request<'a>, trigger: Option<Trigger>, placed: Placed<'a>) -> Decision {
    Decision {
        refused: refusals(&request.starting_from(&placed.clusters), placed.term),
        affinity_name: placed.term.map(|term| term.affinity_name.clone()),
        room_limits: room_limits(request, &placed.clusters),
        clusters: with_components(request, placed.clusters),
        failure: None,
        trigger,
        applies_placement: trigger.is_some(),
        outside_limit: limit::excluded_targets(request.binding, request.fleet),
    }
}

/// A binding that cannot be placed keeps its clusters, unless the user has ruled out every cluster for good.
fn fail(request: &Request, trigger: Option<Trigger>, Unplaced { mut failure, refused }: Unplaced) -> Decision {
    let mut clusters = kept(request);
    let mut applies_placement = false;
    if matches!(failure, Failure::NoClusterFit { .. }) {
        let is_evicting = !request.spec.graceful_eviction_tasks.is_empty();
        let is_asked_for = trigger == Some(Trigger::Placement) || (request.follows_fleet() && !is_evicting);
        if is_asked_for && refused.values().all(ExclusionReason::is_final) {
            clusters.clear();
        }
        let is_held_for =
            |refusal: &ExclusionReason| matches!(refusal, ExclusionReason::Unready(_)) && !clusters.is_empty();
        if refused.values().any(|refusal| refusal.is_unknown() || is_held_for(refusal)) {
            failure = Failure::Waiting;
        } else {
            applies_placement = clusters.is_empty();
        }
    }
    let (clusters, room_limits) = (with_components(request, clusters), RoomLimits::default());
    let (failure, outside_limit) = (Some(failure), limit::excluded_targets(request.binding, request.fleet));
    Decision { clusters, affinity_name: None, failure, refused, trigger, applies_placement, room_limits, outside_limit }
}

/// Karmada v1.19 repeats the components of a whole set in each target.
fn with_components(request: &Request, mut clusters: Vec<TargetCluster>) -> Vec<TargetCluster> {
    if request.spec.components.len() > 1 && spread::places_whole_sets(request) {
        let share = |it: &Component| TargetComponent { name: it.name.clone(), replicas: it.replicas };
        clusters.iter_mut().for_each(|target| target.components = request.spec.components.iter().map(share).collect());
    }
    clusters
}

fn room_limits(request: &Request, targets: &[TargetCluster]) -> RoomLimits {
    let limited = |member: &FleetCluster| {
        let limit = algorithm::binding_limit(request, member).filter(|limit| {
            limit.room == 0 || (limit.is_particular && targets.iter().any(|it| it.name == member.name()))
        })?;
        Some((member.name().into(), format!("had room for {} more {}", limit.room, limit.scope)))
    };
    RoomLimits(request.fleet.clusters.iter().filter_map(limited).take(MAX_ROOM_LIMITS).collect())
}

/// Why each cluster that is no target is none.
fn refusals<'a>(request: &Request<'a>, term: Option<&'a ClusterAffinityTerm>) -> BTreeMap<String, ExclusionReason> {
    let tiers = request.tiers(term);
    let is_weighted = |member: &FleetCluster| algorithm::static_weight(request, &member.cluster) > 0;
    let goes_by_weight = request.strategy() == Strategy::StaticWeight && target_members(request).any(is_weighted);
    let refusal = |member: &FleetCluster| match filter::admit(request, &tiers, member) {
        Err(refusal) => refusal,
        Ok(_) if goes_by_weight && !is_weighted(member) => ExclusionReason::NoWeight,
        Ok(_) if algorithm::is_room_unknown(request, member) => ExclusionReason::CapacityUnknown,
        Ok(_) if request.spreads() && !request.targets.is_empty() => ExclusionReason::NotSelected,
        Ok(_) => ExclusionReason::NoShare,
    };
    let others = request.fleet.clusters.iter().filter(|member| !request.targets.contains_key(member.name()));
    others.map(|member| (member.name().into(), refusal(member))).collect()
}

/// The present targets, less those that the user has unjoined.
fn kept(request: &Request) -> Vec<TargetCluster> {
    let present = request.targets.iter().filter(|(name, _)| !request.fleet.has_lost(name));
    present.map(|(&name, &replicas)| TargetCluster::new(name, replicas)).collect()
}

fn target_members<'a>(request: &Request<'a>) -> impl Iterator<Item = &'a FleetCluster> {
    request.targets.keys().filter_map(|name| request.fleet.get(name))
}

fn drops_a_target(request: &Request, placed: &Placed) -> bool {
    let after = by_name(&placed.clusters);
    request.targets.keys().any(|name| !after.contains_key(name))
}

#[cfg(test)]
mod laws;
#[cfg(test)]
mod tests;
