//! How many replicas each selected cluster gets.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use flotilla_api::binding::{SCHEDULED, TargetCluster};
use flotilla_api::{conditions, webster};

use crate::candidate::{Candidate, total_available};
use crate::refusal::Failure;
use crate::request::{Request, Strategy};

type Shares<'a> = BTreeMap<&'a str, i32>;

/// Returns the targets, sorted by name. With `overflow`, each tier is filled before the next gets anything.
pub(crate) fn assign(request: &Request, selected: &[Candidate], overflow: bool) -> Result<Vec<TargetCluster>, Failure> {
    let replicas = request.spec.replicas.max(0);
    let shares = if !request.counts_replicas() {
        Some(Shares::new())
    } else if overflow {
        fill_tiers(request, selected, replicas)
    } else {
        divide(request, selected, replicas)
    };
    let shares = shares.ok_or(Failure::NoRoom { replicas })?;

    let keeps_empty = !request.counts_replicas() || request.options.propagate_empty_workloads;
    let target = |name: &str| TargetCluster::new(name, shares.get(name).copied().unwrap_or(0));
    let mut targets: Vec<TargetCluster> = selected.iter().map(|candidate| target(candidate.name)).collect();
    // A workload that is scaled to zero stays where it is, or else moves to where its policy now allows.
    let stays = |target: &TargetCluster| request.targets.contains_key(target.name.as_str());
    // After a failure its clusters are no longer listed, but their copies may be held.
    let has_failed = conditions::find(&request.binding.status.conditions, SCHEDULED).is_some_and(|it| !it.is_true());
    let must_move = (has_failed || !request.targets.is_empty()) && !targets.iter().any(stays);
    targets.retain(|target| target.replicas > 0 || keeps_empty || (replicas == 0 && (must_move || stays(target))));
    targets.sort();
    Ok(targets)
}

fn fill_tiers<'a>(request: &Request, selected: &[Candidate<'a>], replicas: i32) -> Option<Shares<'a>> {
    let mut tiers: BTreeMap<usize, Vec<Candidate>> = BTreeMap::new();
    for candidate in selected {
        tiers.entry(candidate.tier).or_default().push(*candidate);
    }
    let (mut shares, mut homeless) = (Shares::new(), replicas);
    for tier in tiers.values() {
        let housed = i32::try_from(total_available(tier)).unwrap_or(i32::MAX).min(homeless);
        shares.extend(divide(request, tier, housed)?);
        homeless -= housed;
    }
    (homeless == 0).then_some(shares)
}

/// Returns `None` when the clusters lack room.
fn divide<'a>(request: &Request, clusters: &[Candidate<'a>], replicas: i32) -> Option<Shares<'a>> {
    match request.strategy() {
        Strategy::Duplicated => Some(clusters.iter().map(|cluster| (cluster.name, replicas)).collect()),
        Strategy::StaticWeight => divide_by_weight(request, clusters, replicas),
        Strategy::DynamicWeight | Strategy::Aggregated => divide_by_capacity(request, clusters, replicas),
    }
}

/// A closed cluster keeps at most what it has, and the others share the rest.
fn divide_by_weight<'a>(request: &Request, clusters: &[Candidate<'a>], mut replicas: i32) -> Option<Shares<'a>> {
    let none_weighted = clusters.iter().all(|cluster| cluster.weight <= 0);
    let weight = |cluster: &Candidate| if none_weighted { 1 } else { cluster.weight };
    let (mut open, mut shares) = (clusters.to_vec(), Shares::new());
    while replicas == 0 || open.iter().any(|cluster| weight(cluster) > 0) {
        let weights = open.iter().map(|cluster| (cluster.name, weight(cluster)));
        shares.extend(webster::divide(replicas, weights, &request.spec.resource.uid));
        let gains = |it: &Candidate| shares.get(it.name).is_some_and(|&share| i64::from(share) > it.assigned());
        let Some(position) = open.iter().position(|it| it.is_closed && gains(it)) else { return Some(shares) };
        let full = open.remove(position);
        let kept = full.held.unwrap_or(0).max(0);
        shares.insert(full.name, kept);
        replicas -= kept;
    }
    None
}

/// Moves no replica that could stay, unless a fresh division was asked for.
fn divide_by_capacity<'a>(request: &Request, clusters: &[Candidate<'a>], replicas: i32) -> Option<Shares<'a>> {
    let mut clusters = clusters.to_vec();
    if request.is_fresh() {
        clusters.sort_by_key(|cluster| Reverse(cluster.available()));
        return hand_out(request, &clusters, Candidate::available, replicas);
    }

    let assigned: i64 = clusters.iter().map(Candidate::assigned).sum();
    let Some(assigned) = i32::try_from(assigned).ok().filter(|&assigned| assigned <= replicas) else {
        clusters.sort_by_key(|cluster| (Reverse(cluster.assigned()), cluster.name));
        return hand_out(request, &clusters, Candidate::assigned, replicas);
    };

    clusters.sort_by_key(|cluster| {
        (cluster.assigned() == 0, assigned == 0 && cluster.held.is_none(), Reverse(cluster.room))
    });
    let mut shares = hand_out(request, &clusters, |cluster| cluster.room.into(), replicas - assigned)?;
    for cluster in &clusters {
        *shares.entry(cluster.name).or_default() += cluster.held.unwrap_or(0).max(0);
    }
    Some(shares)
}

/// Divides `amount` by `weight`. Aggregated uses only as many of the leading clusters as it needs.
fn hand_out<'a>(
    request: &Request,
    clusters: &[Candidate<'a>],
    weight: impl Fn(&Candidate<'a>) -> i64,
    amount: i32,
) -> Option<Shares<'a>> {
    let (mut weights, mut sum) = (Vec::new(), 0);
    for cluster in clusters {
        if request.strategy() == Strategy::Aggregated && sum >= i64::from(amount) {
            break;
        }
        sum += weight(cluster);
        weights.push((cluster.name, weight(cluster)));
    }
    (sum >= i64::from(amount))
        .then(|| webster::divide(amount, weights, &request.spec.resource.uid).into_iter().collect())
}
