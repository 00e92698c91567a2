//! Spread constraints: which of the candidates to use.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem;

use flotilla_api::policy::{Placement, SpreadField};

use crate::candidate::{Candidate, total_available};
use crate::refusal::Failure;
use crate::regions::{self, Demand, Region};
use crate::request::{Request, Strategy};

/// Makes one replica or cluster outweigh any difference in scores.
const WEIGHT_UNIT: i64 = 1000;

#[derive(Clone, Copy, Default)]
struct Bounds {
    min: usize,
    max: usize,
}

fn bounds(placement: &Placement, field: SpreadField) -> Option<Bounds> {
    let constraint = placement.spread_constraints.iter().rfind(|constraint| {
        let unlabelled = constraint.spread_by_label.is_empty().then_some(SpreadField::Cluster);
        constraint.spread_by_field.or(unlabelled) == Some(field)
    })?;
    let count = |groups: i64| usize::try_from(groups).unwrap_or(0);
    Some(Bounds { min: count(constraint.min_groups).max(1), max: count(constraint.max_groups) })
}

/// Whether the workload's components go to one cluster together, so that capacity counts whole sets.
pub(crate) fn places_whole_sets(request: &Request) -> bool {
    let by_cluster = bounds(request.placement, SpreadField::Cluster);
    !request.spec.components.is_empty() && by_cluster.is_some_and(|bounds| bounds.min == 1 && bounds.max == 1)
}

/// Selects among `candidates`, which are ranked best first.
pub(crate) fn select<'a>(request: &Request, candidates: Vec<Candidate<'a>>) -> Result<Vec<Candidate<'a>>, Failure> {
    if !request.spreads() {
        return Ok(candidates);
    }
    match (bounds(request.placement, SpreadField::Region), bounds(request.placement, SpreadField::Cluster)) {
        (Some(regions), clusters) => by_region(request, candidates, regions, clusters.unwrap_or_default()),
        (None, Some(clusters)) => by_cluster(request, candidates, clusters),
        (None, None) => Err(Failure::UnsupportedSpread),
    }
}

fn require(groups: &'static str, wanted: usize, found: usize) -> Result<(), Failure> {
    if found < wanted { Err(Failure::TooFewGroups { groups, wanted, found }) } else { Ok(()) }
}

fn by_cluster<'a>(
    request: &Request,
    mut chosen: Vec<Candidate<'a>>,
    bounds: Bounds,
) -> Result<Vec<Candidate<'a>>, Failure> {
    require("clusters", bounds.min, chosen.len())?;
    if bounds.max == 0 {
        return Err(Failure::NoMaxGroups("cluster"));
    }
    let mut spare = chosen.split_off(bounds.max.min(chosen.len()));
    if request.strategy() == Strategy::Duplicated {
        return Ok(chosen);
    }

    // While room is short, the least preferred choices give way to the roomiest spares.
    let replicas = if places_whole_sets(request) { 1 } else { request.spec.replicas };
    let mut shortfall = i64::from(replicas) - total_available(&chosen);
    for choice in chosen.iter_mut().rev() {
        if shortfall <= 0 {
            break;
        }
        let roomiest = spare.iter_mut().min_by_key(|candidate| Reverse(candidate.available()));
        if let Some(roomiest) = roomiest.filter(|roomiest| roomiest.available() > choice.available()) {
            shortfall -= roomiest.available() - choice.available();
            mem::swap(choice, roomiest);
        }
    }
    if shortfall > 0 { Err(Failure::NoRoomWithinSpread { clusters: chosen.len(), replicas }) } else { Ok(chosen) }
}

fn by_region<'a>(
    request: &Request,
    candidates: Vec<Candidate<'a>>,
    regions: Bounds,
    clusters: Bounds,
) -> Result<Vec<Candidate<'a>>, Failure> {
    let mut members: BTreeMap<&str, Vec<Candidate>> = BTreeMap::new();
    for candidate in &candidates {
        members.entry(candidate.region).or_default().push(*candidate);
    }
    require("regions", regions.min, members.len())?;
    require("clusters", clusters.min, candidates.len())?;
    if regions.max == 0 {
        return Err(Failure::NoMaxGroups("region"));
    }

    let replicas = u64::try_from(request.spec.replicas).unwrap_or(0);
    let weigh = |members: &[Candidate]| match request.strategy() {
        Strategy::Duplicated => weigh_for_copies(members, replicas as i64),
        _ => weigh_for_share(members, replicas.div_ceil(regions.min as u64) as i64, regions.min.max(clusters.min)),
    };
    let weighed =
        members.iter().map(|(name, members)| Region { name, clusters: members.len(), weight: weigh(members) });
    let demand = Demand { min_regions: regions.min, max_regions: regions.max, min_clusters: clusters.min };
    let winners = regions::choose(weighed.collect(), demand)
        .ok_or(Failure::RegionsTooSmall { regions: regions.max, clusters: clusters.min })?;

    let (mut chosen, mut runners_up) = (Vec::new(), Vec::new());
    for (best, others) in winners.iter().filter_map(|region| members.get(region.name)?.split_first()) {
        chosen.push(*best);
        runners_up.extend_from_slice(others);
    }
    runners_up.sort_by_key(Candidate::rank);
    runners_up.truncate(clusters.max.saturating_sub(chosen.len()));
    chosen.extend(runners_up);
    Ok(chosen)
}

/// A region counts for as many clusters as could hold all the replicas.
fn weigh_for_copies(members: &[Candidate], replicas: i64) -> i64 {
    let able: Vec<Candidate> = members.iter().filter(|member| member.available() >= replicas).copied().collect();
    able.len() as i64 * WEIGHT_UNIT + mean_score(&able)
}

/// A region counts for as much of its `share` of the replicas as it could hold.
fn weigh_for_share(members: &[Candidate], share: i64, min_clusters: usize) -> i64 {
    let mut available = 0;
    let last_needed = members.iter().enumerate().position(|(index, member)| {
        available += member.available();
        index + 1 >= min_clusters && available >= share
    });
    let needed = last_needed.and_then(|last| members.get(..=last)).unwrap_or(members);
    available.min(share) * WEIGHT_UNIT + mean_score(needed)
}

fn mean_score(members: &[Candidate]) -> i64 {
    members.iter().map(Candidate::score).sum::<i64>() / members.len().max(1) as i64
}
