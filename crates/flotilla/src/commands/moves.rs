//! What `drain` and `rebalance` share: their flags, the table of moves, and the wait.

use std::{
    io::{self, Write},
    time::Duration,
};

use anyhow::{Result, ensure};
use flotilla_api::binding::Binding;
use flotilla_inspect::moves::{Move, MoveOutcome, MovePlanner, Progress, shares};
use flotilla_runtime::flag;
use tokio::time::{Instant, sleep};

use super::{
    hub::ManagerFlags,
    output::{Style, Tone, say},
};

pub(super) const POLL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(super) struct MoveFlags {
    /// Only show where each workload would go
    #[arg(long)]
    pub(super) dry_run: bool,
    /// How long to wait for the moves; they go on afterwards
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = flag::duration)]
    pub(super) timeout: Duration,
    #[command(flatten)]
    pub(super) manager: ManagerFlags,
}

pub(super) fn print(moves: &[Move]) -> Result<()> {
    let row = |planned: &Move| {
        let outcome = match &planned.outcome {
            MoveOutcome::Moves(clusters) => match &planned.caveat {
                Some(caveat) => format!("{} ({caveat})", shares(clusters)),
                None => shares(clusters),
            },
            MoveOutcome::Stays(reason) => format!("stays: {reason}"),
            MoveOutcome::Later(time) => format!("leaves at {time}: its policy tolerates the drain until then"),
            MoveOutcome::Blocked(reason) => format!("BLOCKED: {reason}"),
        };
        (Tone::Plain, [planned.workload(), shares(&planned.from), outcome])
    };
    if !moves.is_empty() {
        write!(
            io::stdout(),
            "{}",
            Style::default().table(["WORKLOAD", "FROM", "TO"], moves.iter().map(row).collect())
        )?;
    }
    Ok(())
}

pub(super) fn moving(moves: &[Move]) -> Vec<&Move> {
    moves.iter().filter(|planned| matches!(planned.outcome, MoveOutcome::Moves(_))).collect()
}

/// Fails if some of `moves` cannot happen, or if any were `found_blocked` on the way.
pub(super) fn ensure_none_blocked(moves: &[Move], found_blocked: Vec<String>) -> Result<()> {
    let blocked = moves.iter().filter(|planned| matches!(planned.outcome, MoveOutcome::Blocked(_)));
    let blocked: Vec<_> = blocked.map(Move::workload).chain(found_blocked).collect();
    ensure!(blocked.is_empty(), "these workloads cannot move, and keep running where they are: {}", blocked.join(", "));
    Ok(())
}

/// Prints each change in the `progress` of `moves`, until none has anything left to wait for. Returns the workloads
/// that turned out to be blocked.
pub(super) async fn follow(
    planner: &MovePlanner<'_>,
    moves: &[&Move],
    (started, timeout): (Instant, Duration),
    progress: impl Fn(&Binding) -> Progress,
) -> Result<Vec<String>> {
    let mut pending: Vec<_> = moves.iter().map(|planned| (planned, String::new())).collect();
    let (mut done, mut blocked) = (0, Vec::new());
    while !pending.is_empty() {
        sleep(POLL).await;
        for (planned, printed) in std::mem::take(&mut pending) {
            let binding = planner.binding(&planned.binding)?;
            let end = match binding.map(|binding| (progress(&binding), shares(&binding.spec.clusters))) {
                Some((Progress::Waiting(awaited), _)) => {
                    if awaited != printed {
                        say(format!("{}: {awaited}", planned.workload()))?;
                    }
                    pending.push((planned, awaited));
                    continue;
                }
                Some((Progress::Blocked(reason), _)) => {
                    blocked.push(planned.workload());
                    format!("BLOCKED: {reason}")
                }
                Some((Progress::Done, now)) if now == shares(&planned.from) => format!("ends on {now}, as it began"),
                Some((Progress::Done, now)) => format!("moved to {now}"),
                None => "deleted".into(),
            };
            done += 1;
            say(format!("{}: {end} ({done}/{})", planned.workload(), moves.len()))?;
        }
        ensure!(
            pending.is_empty() || started.elapsed() < timeout,
            "{} of {} moves are not complete, and go on; `flotilla explain` says what each waits for",
            pending.len(),
            moves.len()
        );
    }
    Ok(blocked)
}
