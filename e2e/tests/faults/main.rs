//! Faults strike while templates and policies change. Afterwards everything must converge, nothing that should have
//! stayed may have been deleted, and nothing may be left over.
//!
//! Each seed is one run through every kind of fault, in a namespace of its own. A seed fixes the changes and the order
//! of the faults, but not the timing of the servers.
//!
//! | Variable | Meaning | Default |
//! |---|---|---|
//! | `FLOTILLA_FAULT_SEED` | The first seed. Later runs count up from it. | 1 |
//! | `FLOTILLA_FAULT_SECONDS` | Further seeds are started until this much time has passed. | 0 |
//! | `FLOTILLA_FAULT_PULL` | With 0, `member1` is a Push member too. | 1 |

mod checks;
mod desired;
mod hung_lists;
mod injector;
mod pins;
mod proxy;
mod release;
mod restores;
mod rollouts;
mod sabotage;
mod slips;
mod tally;

use std::{
    env, thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use fastrand::Rng;

use crate::{
    checks::Snapshot,
    desired::Desired,
    injector::{Fault, Injector},
    slips::Slips,
};

const PAUSE_BETWEEN_CHANGES: Duration = Duration::from_millis(200);
/// Every controller that needs no further server.
const FLAGS: [&str; 4] = [
    "--controllers=*,scheduler,descheduler,deploymentReplicasSyncer",
    "--feature-gates=Failover=true,FederatedQuotaEnforcement=true,MultiClusterService=true",
    "--enable-no-execute-taint-eviction",
    "--resource-eviction-rate=10",
];

#[test]
fn faults_lose_nothing_and_leave_nothing() -> Result<()> {
    let first_seed = setting("FLOTILLA_FAULT_SEED", 1)?;
    let duration = Duration::from_secs(setting("FLOTILLA_FAULT_SECONDS", 0)?);
    let pull = setting("FLOTILLA_FAULT_PULL", 1)? != 0;
    let world = flotilla_e2e::World::builder().members(2).pull(pull).flags(&FLAGS).start_idle()?;
    let injector = Injector::set_up(&world).with_context(|| world.site().keep_logs())?;

    let started = Instant::now();
    for seed in first_seed..=u64::MAX {
        run(&injector, seed)
            .with_context(|| format!("FLOTILLA_FAULT_SEED={seed} failed; {}", world.site().keep_logs()))?;
        println!("seed {seed} passed after {:.0?}", started.elapsed());
        if started.elapsed() >= duration {
            break;
        }
    }
    print!("survived:\n{}", injector.tally);
    sabotage::is_noticed(&world).with_context(|| world.site().keep_logs())
}

fn run(injector: &Injector<'_>, seed: u64) -> Result<()> {
    let (world, mut dice) = (injector.world, Rng::with_seed(seed));
    let mut desired = Desired::create(&world.hub, &format!("seed{seed}"), &mut dice)?;
    checks::converged(world, &desired).context("before any fault")?;
    let before = Snapshot::take(world, &desired)?;
    let slips = Slips::set_up(world, seed)?;

    let mut deck = Fault::ALL;
    dice.shuffle(&mut deck);
    for faults in deck.chunks(2) {
        let outage = injector.strike(faults, &mut dice)?;
        // A long outage outlasts the failure threshold, so that members turn unready and get their taint.
        let changes = if dice.u8(..7) == 0 { 60 } else { dice.u32(10..25) };
        for step in 0..changes {
            injector.tally.count(format!("change: {}", desired.change(&world.hub, &mut dice)?));
            if dice.u8(..3) == 0 {
                injector.tally.count(format!("slip: {}", slips.make(&mut dice)?));
            }
            if step == 5 {
                outage.revive_manager()?;
            }
            thread::sleep(PAUSE_BETWEEN_CHANGES);
        }
        before.no_api_was_forgotten(world).with_context(|| format!("during {faults:?}"))?;
        outage.end()?;
    }

    slips.undo_all().context("after the slips")?;
    let outage = injector.strike(&[Fault::KillManager, Fault::KillAgent], &mut dice)?;
    injector.tally.count(format!("slip: {}", slips.restore(&mut dice)?));
    outage.revive_manager()?;
    outage.end()?;
    slips.undo_all().context("after the restore")?;

    desired.restore_policies(&world.hub)?;
    checks::converged(world, &desired).context("after the faults")?;
    world.settle()?;
    slips.nothing_was_destroyed()?;
    before.nothing_was_lost(world, &desired)?;

    desired.delete_all(&world.hub)?;
    checks::converged(world, &desired).context("after deleting everything")?;
    before.nothing_was_lost(world, &desired).context("after deleting everything")?;

    let started = Instant::now();
    rollouts::obey_their_pins(injector, seed, &mut dice).context("with rollouts")?;
    println!("the rollouts of seed {seed} took {:.0?}", started.elapsed());
    restores::are_followed(injector, seed, &mut dice)
}

fn setting(name: &str, default: u64) -> Result<u64> {
    env::var(name).map_or(Ok(default), |text| text.parse().with_context(|| format!("{name} must be a whole number")))
}
