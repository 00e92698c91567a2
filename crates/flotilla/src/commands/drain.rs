//! `flotilla drain`: taints a Cluster, and waits while the manager moves its workloads. Safe to repeat.

use anyhow::{Result, ensure};
use flotilla_api::{
    Taint, Time,
    keys::{CORDON_TAINT, DRAIN_TAINT},
};
use flotilla_inspect::moves::{Move, MoveOutcome, MovePlanner, drain_progress};
use tokio::time::{Instant, sleep};

use super::{
    cordon::add_taints,
    hub::HubFlags,
    join,
    moves::{self, MoveFlags},
    output::say,
};

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The member's name on the hub
    #[arg(value_parser = join::cluster_name)]
    name: String,
    #[command(flatten)]
    moves: MoveFlags,
    #[command(flatten)]
    hub: HubFlags,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    let (name, settings, hub) = (&flags.name, flags.moves.manager.settings()?, flags.hub.connect().await?);
    let planner = MovePlanner::watch(&hub, &settings, "").await?;
    let mut plan = planner.drain(name).await?;
    moves::print(&plan)?;
    if flags.moves.dry_run {
        return say("This was a dry run. Nothing was changed.");
    }
    add_taints(&hub, name, &[(CORDON_TAINT, Taint::NO_SCHEDULE), (DRAIN_TAINT, Taint::NO_EXECUTE)]).await?;
    say(format!("{name} is cordoned and being drained; `flotilla uncordon {name}` ends that"))?;

    // A workload may have arrived before the taint, or have found room since the last plan.
    let limit = (Instant::now(), flags.moves.timeout);
    loop {
        moves::follow(&planner, &moves::moving(&plan), limit, |binding| drain_progress(binding, name)).await?;
        plan = planner.drain(name).await?;
        if !moves::moving(&plan).is_empty() {
            continue;
        }
        let Some((time, workload)) = plan.iter().filter_map(toleration_end).min() else { break };
        let (wait, waiting) = (Time::now().until(time), format!("{workload} tolerates the drain until {time}"));
        ensure!(
            limit.0.elapsed().saturating_add(wait) < limit.1,
            "{waiting}, which is after the timeout; it moves then"
        );
        say(waiting)?;
        sleep(wait + moves::POLL).await;
        plan = planner.drain(name).await?;
    }
    moves::ensure_none_blocked(&plan, Vec::new())?;
    let running = plan.iter().filter(|it| it.from.iter().any(|target| target.name == *name && target.replicas > 0));
    match Vec::from_iter(running.map(Move::workload)).join(", ") {
        running if running.is_empty() => say(format!("{name} is drained")),
        running => say(format!("{name} is drained, but for these, which stay: {running}")),
    }
}

fn toleration_end(planned: &Move) -> Option<(Time, String)> {
    match planned.outcome {
        MoveOutcome::Later(time) => Some((time, planned.workload())),
        _ => None,
    }
}
