//! Restores and rebuilds API servers, each time while another fault lasts.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use flotilla_e2e::{ApiServer, Signal, kinds::BINDING, objects::custom_kind};

use crate::{
    checks::{self, Snapshot},
    desired::{Desired, GADGET},
    injector::{Fault, Injector},
    proxy::Mischief,
};

const ACCOMPANYING: [Fault; 5] = [
    Fault::KillManager,
    Fault::CutConnections,
    Fault::Proxy(Mischief::Throttle),
    Fault::Proxy(Mischief::Fail),
    Fault::Proxy(Mischief::ExpireWatches),
];

/// Leaves an empty hub. The copies that it has forgotten stay on the members.
pub(crate) fn are_followed(injector: &Injector<'_>, seed: u64, dice: &mut Rng) -> Result<()> {
    let mut desired = delivered(injector, &format!("seed{seed}-restored"), dice)?;
    // The first member serves the aggregated API, which a rebuild would remove.
    rebuild_member(injector, &injector.world.members[1], &mut desired, dice).context("rebuilding a member")?;
    let before = Snapshot::take(injector.world, &desired)?;
    restore_member(injector, &mut desired, dice).context("restoring a member")?;
    restore_hub(injector, &mut desired, dice).context("restoring the hub")?;
    rebuild_hub(injector, &format!("seed{seed}-rebuilt"), dice).context("rebuilding the hub")?;
    before.nothing_was_lost(injector.world, &desired)
}

fn rebuild_member(injector: &Injector<'_>, member: &ApiServer, desired: &mut Desired, dice: &mut Rng) -> Result<()> {
    beside_a_fault(injector, "rebuild", member, dice, || {
        member.rebuild()?;
        member.install(&custom_kind(GADGET, false))
    })?;
    checks::converged(injector.world, desired)?;
    edit(injector, desired)
}

fn restore_member(injector: &Injector<'_>, desired: &mut Desired, dice: &mut Rng) -> Result<()> {
    let member = &injector.world.members[dice.usize(..injector.world.members.len())];
    let snapshot = member.snapshot()?;
    edit(injector, desired)?;
    beside_a_fault(injector, "restore", member, dice, || member.restore_snapshot(&snapshot))?;
    checks::converged(injector.world, desired)
}

/// Edits since the snapshot are undone on the members. Objects made since vanish from the hub, and their copies stay.
fn restore_hub(injector: &Injector<'_>, desired: &mut Desired, dice: &mut Rng) -> Result<()> {
    let world = injector.world;
    let snapshot = world.hub.snapshot()?;
    edit(injector, &mut desired.clone())?;
    let newer = delivered(injector, &format!("{}-newer", desired.namespace), dice)?;
    let before = Snapshot::take(world, &newer)?;

    beside_a_fault(injector, "restore", &world.hub, dice, || world.restore_hub(&snapshot))?;
    checks::converged(world, desired)?;
    edit(injector, desired)?;
    world.settle()?;
    ensure!(world.hub.list(BINDING, &newer.namespace)?.is_empty(), "bindings were made from an old cache");
    before.nothing_was_lost(world, &newer)
}

fn rebuild_hub(injector: &Injector<'_>, namespace: &str, dice: &mut Rng) -> Result<()> {
    let world = injector.world;
    beside_a_fault(injector, "rebuild", &world.hub, dice, || {
        world.rebuild_hub()?;
        world.hub.install(&custom_kind(GADGET, false))
    })?;
    injector.join_members()?;
    delivered(injector, namespace, dice)?;
    world.settle()
}

fn delivered(injector: &Injector<'_>, namespace: &str, dice: &mut Rng) -> Result<Desired> {
    let desired = Desired::create(&injector.world.hub, namespace, dice)?;
    checks::converged(injector.world, &desired).map(|()| desired)
}

fn edit(injector: &Injector<'_>, desired: &mut Desired) -> Result<()> {
    desired.edit_all(&injector.world.hub)?;
    checks::converged(injector.world, desired)
}

/// Half of the time the manager and the agent are paused until the server has passed its former resource version.
fn beside_a_fault(
    injector: &Injector<'_>,
    name: &str,
    server: &ApiServer,
    dice: &mut Rng,
    replace_data: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (fault, is_unseen) = (ACCOMPANYING[dice.usize(..ACCOMPANYING.len())], dice.bool());
    let how = if is_unseen { ", past its old versions and unseen" } else { "" };
    injector.tally.count(format!("fault: {name} {}{how}", server.name()));
    let outage = injector.strike(&[fault], dice)?;
    let signal = |signal| injector.world.programs().try_for_each(|program| program.process()?.signal(signal));
    let reached = server.advance_to(0)?;
    if is_unseen {
        signal(Signal::STOP)?;
    }
    replace_data()?;
    if is_unseen {
        server.advance_to(reached)?;
        signal(Signal::CONT)?;
    }
    outage.revive_manager()?;
    // The other fault goes on while the manager lists again.
    std::thread::sleep(10 * crate::PAUSE_BETWEEN_CHANGES);
    outage.end().with_context(|| format!("beside {fault:?}{how}"))
}
