//! Why a workload has moved, is moving, or is about to.

use std::sync::Arc;

use anyhow::Result;
use flotilla_api::{
    Time,
    binding::{Binding, GracefulEvictionTask},
    cluster::Cluster,
    moves::{HeldFailovers, KeptReplicas, LastEviction, Record, RoomLimits},
};
use flotilla_failover::{Trial, plan_failover};
use flotilla_placement::Options;
use flotilla_runtime::{Gate, Settings};

use crate::{Problem, moves::shares};

/// One sentence for each move. A failover that cannot happen is added to `problems`.
pub(super) fn describe(
    binding: &Binding,
    clusters: Option<&[Cluster]>,
    peers: &[Binding],
    settings: &Settings,
    problems: &mut Vec<Problem>,
) -> Result<Vec<String>> {
    let mut moves = recorded(binding);
    if let Some(clusters) = clusters.filter(|_| binding.spec.failover.is_some()) {
        let clusters = &Vec::from_iter(clusters.iter().cloned().map(Arc::new));
        let trial = Trial { clusters, peers, options: &Options::read(settings)?, estimator: &(), now: Time::now() };
        let mut plan =
            plan_failover(binding, trial, settings.enabled(Gate::StatefulFailoverInjection), Time::default());
        // The manager also knows the members' nodes.
        let HeldFailovers(recorded) = HeldFailovers::read(&binding.metadata).unwrap_or_default();
        plan.held.extend(recorded.into_iter().map(|(name, reason)| (name, reason.into())));
        plan.evicted.retain(|name| !plan.held.contains_key(name));
        moves.extend(
            plan.tolerated.iter().map(|(name, end)| format!("fails over from {name} at {end}, if still unhealthy")),
        );
        moves.extend(plan.evicted.iter().map(|name| format!("is due to fail over from {name}")));
        problems.extend(plan.held.iter().map(|(name, reason)| {
            let remedy = "fix the copy, or let the policy allow another cluster that can take it";
            Problem::new(format!("{name}: it does not fail over, because {reason}"), remedy)
        }));
    }
    Ok(moves)
}

fn recorded(binding: &Binding) -> Vec<String> {
    let (metadata, spec) = (&binding.metadata, &binding.spec);
    let evicted = LastEviction::read(metadata)
        .map(|last| format!("was evicted from {} at {}: {}", last.clusters.join(", "), last.time, last.cause));
    let rebalanced = spec.reschedule_triggered_at.map(|time| format!("was last asked to rebalance at {time}"));
    let kept = KeptReplicas::read(metadata).map(|kept| kept.beyond(spec)).filter(|kept| !kept.is_empty());
    let kept = kept.map(|kept| format!("keeps {} until the added replicas are healthy", shares(&kept)));
    let limits = RoomLimits::read(metadata).into_iter().flat_map(|RoomLimits(limits)| limits);
    let limits = limits.filter(|(name, _)| spec.replicas_in(name).is_some());
    let limits = limits.map(|(name, limit)| format!("was last scheduled when {name} {limit}"));
    let leaving = spec.graceful_eviction_tasks.iter().map(leaving);
    evicted.into_iter().chain(leaving).chain(rebalanced).chain(kept).chain(limits).collect()
}

fn leaving(task: &GracefulEvictionTask) -> String {
    let fate = match task.suppress_deletion {
        Some(true) => "stays until the task's suppressDeletion is set to false",
        _ if task.purges_directly() => "is deleted before a new one starts",
        _ => "stays until another cluster has taken over",
    };
    let note = if task.message.is_empty() { String::new() } else { format!("; {}", task.message) };
    format!("is leaving {} ({}): the copy there {fate}{note}", task.from_cluster, task.reason)
}
