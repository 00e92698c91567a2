//! Which clusters may hold a workload at all.

use flotilla_api::binding::{Binding, WorkloadAffinityGroups};
use flotilla_api::cluster::Cluster;
use flotilla_api::policy::{ClusterAffinity, SpreadField};
use flotilla_api::{Taint, keys};

use crate::fleet::{Api, FleetCluster};
use crate::refusal::ExclusionReason;
use crate::request::Request;

/// Returns the cluster's tier among `tiers`, or why it is out.
///
/// Final reasons are looked for first, so a cluster is called unknown or unready only when nothing else is against it.
pub(crate) fn admit(
    request: &Request,
    tiers: &[&ClusterAffinity],
    member: &FleetCluster,
) -> Result<usize, ExclusionReason> {
    if member.is_leaving() {
        return Err(ExclusionReason::Leaving);
    }
    if !member.readable {
        let name = member.name();
        let is_ruled_out = |tier: &&ClusterAffinity| {
            let is_named = tier.cluster_names.is_empty() || tier.cluster_names.iter().any(|listed| listed == name);
            !is_named || tier.exclude.iter().any(|listed| listed == name)
        };
        if tiers.is_empty() || !tiers.iter().all(is_ruled_out) {
            return Err(ExclusionReason::Unreadable);
        }
    }
    let tier = tier_of(tiers, &member.cluster)?;
    check_spread_fields(request, &member.cluster)?;
    if request.spec.graceful_eviction_tasks.iter().any(|task| task.from_cluster == member.name()) {
        return Err(ExclusionReason::Evicting);
    }
    if !request.targets.contains_key(member.name()) {
        check_newcomer(request, member)?;
    }
    Ok(tier)
}

pub(crate) fn tier_of(tiers: &[&ClusterAffinity], cluster: &Cluster) -> Result<usize, ExclusionReason> {
    match tiers.first().and_then(|primary| primary.mismatch(cluster)) {
        None => Ok(0),
        Some(mismatch) => {
            tiers.iter().position(|tier| tier.matches(cluster)).ok_or(ExclusionReason::Affinity(mismatch))
        }
    }
}

fn check_spread_fields(request: &Request, cluster: &Cluster) -> Result<(), ExclusionReason> {
    let spec = &cluster.spec;
    request.placement.spread_constraints.iter().try_for_each(|constraint| match constraint.spread_by_field {
        Some(SpreadField::Provider) if spec.provider.is_empty() => Err(ExclusionReason::NoSpreadField("provider")),
        Some(SpreadField::Region) if spec.region.is_empty() => Err(ExclusionReason::NoSpreadField("region")),
        Some(SpreadField::Zone) if spec.all_zones().is_empty() => Err(ExclusionReason::NoSpreadField("zones")),
        _ => Ok(()),
    })
}

/// The filters that keep a workload from arriving, but never drive it away.
fn check_newcomer(request: &Request, member: &FleetCluster) -> Result<(), ExclusionReason> {
    let tolerations = &request.placement.cluster_tolerations;
    let mut repelling = member.cluster.spec.taints.iter().filter(|taint| taint.repels(tolerations));
    if let Some(taint) = repelling.clone().find(|taint| !marks_unready(taint)) {
        return Err(ExclusionReason::Taint(taint.to_string()));
    }
    check_peers(request, member.name())?;

    match (member.api(&request.kind), repelling.next()) {
        (Api::Missing, _) => Err(ExclusionReason::ApiMissing(request.kind.clone())),
        (Api::Unreported, _) if !request.hopeful => Err(ExclusionReason::ApisUnreported),
        // A division made in this moment has to remember the cluster. Copies reach it anyway.
        (_, Some(taint)) if member.cluster.is_ready() && !request.follows_fleet() => {
            Err(ExclusionReason::Recovering(taint.to_string()))
        }
        (_, Some(taint)) => Err(ExclusionReason::Unready(taint.to_string())),
        (Api::Unknown, None) if !request.hopeful => Err(ExclusionReason::ApiUnknown(request.kind.clone())),
        _ => Ok(()),
    }
}

/// The taint for which a cluster that is not Ready gets no more of the Divided replicas than it has.
pub(crate) fn unready_taint(request: &Request, cluster: &Cluster) -> Option<String> {
    closing_taint(request, cluster, |taint| marks_unready(taint) && !cluster.is_ready())
}

/// The taint for which a cluster that is being drained gets no more of the Divided replicas than it has.
pub(crate) fn drain_taint(request: &Request, cluster: &Cluster) -> Option<String> {
    closing_taint(request, cluster, |taint| taint.key == keys::DRAIN_TAINT)
}

fn closing_taint(request: &Request, cluster: &Cluster, closes: impl Fn(&Taint) -> bool) -> Option<String> {
    let is_divided = request.counts_replicas() && !request.follows_fleet();
    let tolerations = &request.placement.cluster_tolerations;
    cluster
        .spec
        .taints
        .iter()
        .find(|taint| is_divided && closes(taint) && taint.repels(tolerations))
        .map(Taint::to_string)
}

fn marks_unready(taint: &Taint) -> bool {
    [keys::NOT_READY_TAINT, keys::UNREACHABLE_TAINT, keys::FAILOVER_TAINT].contains(&taint.key.as_str())
}

fn check_peers(request: &Request, cluster: &str) -> Result<(), ExclusionReason> {
    if !request.options.workload_affinity {
        return Ok(());
    }
    let is_here = |peer: &Binding| peer.spec.clusters.iter().any(|target| target.name == cluster);
    let is_elsewhere = |peer: &Binding| !peer.spec.clusters.is_empty() && !is_here(peer);
    if let Some(peer) = first_peer(request, |groups| &groups.affinity_group, is_elsewhere) {
        return Err(ExclusionReason::WorkloadAffinity(peer.into()));
    }
    match first_peer(request, |groups| &groups.anti_affinity_group, is_here) {
        Some(peer) => Err(ExclusionReason::WorkloadAntiAffinity(peer.into())),
        None => Ok(()),
    }
}

/// The smallest name among the other bindings of the same namespace and `group` that are `in_the_way`.
fn first_peer<'a>(
    request: &Request<'a>,
    group: fn(&WorkloadAffinityGroups) -> &String,
    in_the_way: impl Fn(&Binding) -> bool,
) -> Option<&'a str> {
    let own_group = request.spec.workload_affinity_groups.as_ref().map(group).filter(|name| !name.is_empty())?;
    let own = &request.binding.metadata;
    let is_peer = |other: &&Binding| {
        other.metadata.namespace == own.namespace
            && other.metadata.name != own.name
            && other.spec.workload_affinity_groups.as_ref().map(group) == Some(own_group)
    };
    request.peers.iter().filter(is_peer).filter(|peer| in_the_way(peer)).map(|peer| peer.metadata.name.as_str()).min()
}
