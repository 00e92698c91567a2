//! Karmada's placement for a request: filter, select and assign, under one affinity term after another.
//!
//! Whether the result may replace the current placement is for [`crate::decision`] to say.

use std::collections::BTreeMap;

use flotilla_api::binding::TargetCluster;
use flotilla_api::cluster::Cluster;
use flotilla_api::policy::ClusterAffinityTerm;

use crate::candidate::Candidate;
use crate::refusal::{ExclusionReason, Failure};
use crate::request::{Request, Strategy};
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
            Ok(tier) => candidates.push(candidate(request, &member.cluster, tier)),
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

fn candidate<'a>(request: &Request, cluster: &'a Cluster, tier: usize) -> Candidate<'a> {
    let name = cluster.metadata.name.as_str();
    let held = request.targets.get(name).copied();
    let unknown_room = if request.hopeful && held.is_some() { i32::MAX } else { 0 };
    let room = room(request, cluster).unwrap_or(unknown_room);
    Candidate { name, region: &cluster.spec.region, tier, held, room, weight: static_weight(request, cluster) }
}

/// Returns `None` when room matters and the cluster has not reported it.
pub(crate) fn room(request: &Request, cluster: &Cluster) -> Option<i32> {
    let spec = request.spec;
    let divides_by_room = matches!(request.strategy(), Strategy::DynamicWeight | Strategy::Aggregated);
    let takes_room = spec.replicas > 0 || !spec.components.is_empty();
    if !takes_room || !(divides_by_room || request.spreads()) {
        Some(i32::MAX)
    } else if spread::places_whole_sets(request) {
        capacity::for_components(cluster, &spec.components, request.options.resource_models)
    } else {
        let needs = spec.replica_requirements.as_ref().map(|needs| &needs.resource_request);
        capacity::for_replicas(cluster, needs, request.options.resource_models)
    }
}

pub(crate) fn static_weight(request: &Request, cluster: &Cluster) -> i64 {
    let rules = request.weights().into_iter().flat_map(|weights| &weights.static_weight_list);
    rules.filter(|rule| rule.target_cluster.matches(cluster)).map(|rule| rule.weight).fold(0, i64::max)
}

/// What to say of a cluster that passed the filters of a placement that failed.
fn shortcoming(request: &Request, candidate: &Candidate, failure: &Failure) -> ExclusionReason {
    let has_reported = |name| request.fleet.get(name).is_some_and(|member| room(request, &member.cluster).is_some());
    match failure {
        Failure::NoRoom { .. } | Failure::NoRoomWithinSpread { .. } if has_reported(candidate.name) => {
            ExclusionReason::TooSmall(candidate.available())
        }
        Failure::NoRoom { .. } | Failure::NoRoomWithinSpread { .. } => ExclusionReason::CapacityUnknown,
        _ => ExclusionReason::NotEnough,
    }
}
