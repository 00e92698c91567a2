//! Karmada's placement for a request: filter, select and assign, under one affinity term after another.
//!
//! Whether the result may replace the current placement is for [`crate::decision`] to say.

use std::collections::BTreeMap;

use flotilla_api::binding::TargetCluster;
use flotilla_api::cluster::Cluster;
use flotilla_api::policy::ClusterAffinityTerm;

use crate::candidate::Candidate;
use crate::estimate::Limit;
use crate::fleet::FleetCluster;
use crate::refusal::{ExclusionReason, Failure};
use crate::request::Request;
use crate::{assign, capacity, filter, spread};

/// Bounds the search for a placement that prefers itself; one repeat nearly always finds it.
const MAX_REPEATS: usize = 4;

pub(crate) struct Placed<'a> {
    /// Sorted by name.
    pub(crate) clusters: Vec<TargetCluster>,
    pub(crate) term: Option<&'a ClusterAffinityTerm>,
}

pub(crate) struct Unplaced {
    pub(crate) failure: Failure,
    pub(crate) refused: BTreeMap<String, ExclusionReason>,
}

/// Uses the first open term that works. When none does, the first one's failure counts.
pub(crate) fn place<'a>(request: &Request<'a>) -> Result<Placed<'a>, Unplaced> {
    let terms = request.open_terms();
    let mut unplaced = match place_under(request, terms.first()) {
        Ok(placed) => return Ok(placed),
        Err(unplaced) => unplaced,
    };
    for term in terms.iter().skip(1) {
        let later = match place_under(request, Some(term)) {
            Ok(placed) => return Ok(placed),
            Err(later) => later,
        };
        // For each cluster, keep the refusal from the first term that wanted it.
        unplaced.refused.retain(|name, refusal| {
            let is_unwanted = |refusal: &ExclusionReason| matches!(refusal, ExclusionReason::Affinity(_));
            !is_unwanted(refusal) || later.refused.get(name).is_none_or(is_unwanted)
        });
        for (name, refusal) in later.refused {
            unplaced.refused.entry(name).or_insert(refusal);
        }
    }
    Err(unplaced)
}

fn place_under<'a>(request: &Request<'a>, term: Option<&'a ClusterAffinityTerm>) -> Result<Placed<'a>, Unplaced> {
    let mut clusters = single_pass(request, term)?;
    // Being a target raises a cluster's rank, and so its region's. Karmada's own write makes it schedule a copy again,
    // until the result stands still; doing that here takes one write.
    if request.follows_fleet() && request.spreads() {
        for _ in 0..MAX_REPEATS {
            match single_pass(&request.starting_from(&clusters), term) {
                Ok(next) if next != clusters => clusters = next,
                _ => break,
            }
        }
    }
    Ok(Placed { clusters, term })
}

fn single_pass<'a>(
    request: &Request<'a>,
    term: Option<&'a ClusterAffinityTerm>,
) -> Result<Vec<TargetCluster>, Unplaced> {
    let tiers = request.tiers(term);
    let (mut candidates, mut refusals) = (Vec::new(), Vec::new());
    for member in &request.fleet.clusters {
        match filter::admit(request, &tiers, member) {
            Ok(tier) => candidates.push(candidate(request, member, tier)),
            Err(refusal) => refusals.push((member.name(), refusal)),
        }
    }
    candidates.sort_by_key(Candidate::rank);

    let result = if candidates.is_empty() {
        Err(Failure::NoClusterFit { clusters: refusals.len() })
    } else {
        spread::select(request, candidates.clone()).and_then(|chosen| assign::assign(request, &chosen, tiers.len() > 1))
    };
    result.map_err(|failure| {
        refusals.extend(candidates.iter().map(|candidate| (candidate.name, shortcoming(request, candidate, &failure))));
        Unplaced { failure, refused: refusals.into_iter().map(|(name, refusal)| (name.into(), refusal)).collect() }
    })
}

fn candidate<'a>(request: &Request, member: &'a FleetCluster, tier: usize) -> Candidate<'a> {
    let (name, cluster) = (member.name(), &member.cluster);
    let held = request.targets.get(name).copied();
    let unknown_room = if request.hopeful && held.is_some() { i32::MAX } else { 0 };
    let is_closed = filter::unready_taint(request, cluster).or_else(|| filter::drain_taint(request, cluster)).is_some();
    let room = if is_closed { 0 } else { room(request, member).unwrap_or(unknown_room) };
    // A set of components has no replicas in its target, so the set that runs there is counted as room.
    let room = room.saturating_add(i32::from(held == Some(0) && spread::places_whole_sets(request)));
    Candidate {
        name,
        region: &cluster.spec.region,
        tier,
        held,
        room,
        is_closed,
        weight: static_weight(request, cluster),
    }
}

/// Whether room matters and the cluster has not reported it.
pub(crate) fn is_room_unknown(request: &Request, member: &FleetCluster) -> bool {
    request.needs_room() && member.cluster.status.resource_summary.is_none()
}

/// Returns `None` when [`is_room_unknown`].
fn room(request: &Request, member: &FleetCluster) -> Option<i32> {
    match request.needs_room() {
        true => capacity::room(&member.cluster, &member.estimate, request.unit(), request.options.resource_models),
        false => Some(i32::MAX),
    }
}

/// The limit of the estimate that leaves `member` no more room than it has, if one does.
pub(crate) fn binding_limit<'a>(request: &Request, member: &'a FleetCluster) -> Option<&'a Limit> {
    member.estimate.tightest().filter(|limit| room(request, member).map(i64::from) == Some(limit.room))
}

pub(crate) fn static_weight(request: &Request, cluster: &Cluster) -> i64 {
    let rules = request.weights().into_iter().flat_map(|weights| &weights.static_weight_list);
    rules.filter(|rule| rule.target_cluster.matches(cluster)).map(|rule| rule.weight).fold(0, i64::max)
}

/// What to say of a cluster that passed the filters of a placement that failed.
fn shortcoming(request: &Request, candidate: &Candidate, failure: &Failure) -> ExclusionReason {
    let Some(member) = request.fleet.get(candidate.name) else { return ExclusionReason::NotEnough };
    if let Some(taint) = filter::unready_taint(request, &member.cluster) {
        return ExclusionReason::Unready(taint);
    } else if filter::drain_taint(request, &member.cluster).is_some() {
        return ExclusionReason::TooSmall(candidate.assigned(), Some("while it is being drained".into()));
    }
    match failure {
        Failure::NoRoom { .. } | Failure::NoRoomWithinSpread { .. } if !is_room_unknown(request, member) => {
            let scope = binding_limit(request, member).map(|limit| limit.scope.clone());
            ExclusionReason::TooSmall(candidate.available(), scope)
        }
        Failure::NoRoom { .. } | Failure::NoRoomWithinSpread { .. } => ExclusionReason::CapacityUnknown,
        _ => ExclusionReason::NotEnough,
    }
}
