//! Restores and rebuilds API servers, each time while another fault lasts.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use flotilla_e2e::{ApiServer, Signal, kinds::BINDING, objects::custom_kind};

use crate::{
    checks::{self, Snapshot},
    proxy::Mischief,
    stage::{Fault, Stage},
    wishes::{GADGET, Wishes},
};

const ACCOMPANYING: [Fault; 5] = [
    Fault::KillManager,
    Fault::CutConnections,
    Fault::Proxy(Mischief::Throttle),
    Fault::Proxy(Mischief::Fail),
    Fault::Proxy(Mischief::ExpireWatches),
];

/// Leaves an empty hub. The copies that it has forgotten stay on the members.
pub(crate) fn are_followed(stage: &Stage<'_>, seed: u64, dice: &mut Rng) -> Result<()> {
    let mut wishes = delivered(stage, &format!("seed{seed}-restored"), dice)?;
    // The first member serves the aggregated API, which a rebuild would remove.
    rebuild_member(stage, &stage.world.members[1], &mut wishes, dice).context("rebuilding a member")?;
    let before = Snapshot::take(stage.world, &wishes)?;
    restore_member(stage, &mut wishes, dice).context("restoring a member")?;
    restore_hub(stage, &mut wishes, dice).context("restoring the hub")?;
    rebuild_hub(stage, &format!("seed{seed}-rebuilt"), dice).context("rebuilding the hub")?;
    before.nothing_was_lost(stage.world, &wishes)
}

fn rebuild_member(stage: &Stage<'_>, member: &ApiServer, wishes: &mut Wishes, dice: &mut Rng) -> Result<()> {
    beside_a_fault(stage, "rebuild", member, dice, || {
        member.rebuild()?;
        member.install(&custom_kind(GADGET, false))
    })?;
    checks::converged(stage.world, wishes)?;
    edit(stage, wishes)
}

fn restore_member(stage: &Stage<'_>, wishes: &mut Wishes, dice: &mut Rng) -> Result<()> {
    let member = &stage.world.members[dice.usize(..stage.world.members.len())];
    let snapshot = member.snapshot()?;
    edit(stage, wishes)?;
    beside_a_fault(stage, "restore", member, dice, || member.restore_snapshot(&snapshot))?;
    checks::converged(stage.world, wishes)
}

/// Edits since the snapshot are undone on the members. Objects made since vanish from the hub, and their copies stay.
fn restore_hub(stage: &Stage<'_>, wishes: &mut Wishes, dice: &mut Rng) -> Result<()> {
    let world = stage.world;
    let snapshot = world.hub.snapshot()?;
    edit(stage, &mut wishes.clone())?;
    let newer = delivered(stage, &format!("{}-newer", wishes.namespace), dice)?;
    let before = Snapshot::take(world, &newer)?;

    beside_a_fault(stage, "restore", &world.hub, dice, || world.restore_hub(&snapshot))?;
    checks::converged(world, wishes)?;
    edit(stage, wishes)?;
    world.settle()?;
    ensure!(world.hub.list(BINDING, &newer.namespace)?.is_empty(), "bindings were made from an old cache");
    before.nothing_was_lost(world, &newer)
}

fn rebuild_hub(stage: &Stage<'_>, namespace: &str, dice: &mut Rng) -> Result<()> {
    let world = stage.world;
    beside_a_fault(stage, "rebuild", &world.hub, dice, || {
        world.rebuild_hub()?;
        world.hub.install(&custom_kind(GADGET, false))?;
        stage.join_members()
    })?;
    delivered(stage, namespace, dice)?;
    world.settle()
}

fn delivered(stage: &Stage<'_>, namespace: &str, dice: &mut Rng) -> Result<Wishes> {
    let wishes = Wishes::create(&stage.world.hub, namespace, dice)?;
    checks::converged(stage.world, &wishes).map(|()| wishes)
}

fn edit(stage: &Stage<'_>, wishes: &mut Wishes) -> Result<()> {
    wishes.edit_all(&stage.world.hub)?;
    checks::converged(stage.world, wishes)
}

/// Half of the time the manager is paused until the server has passed its former resource version.
fn beside_a_fault(
    stage: &Stage<'_>,
    name: &str,
    server: &ApiServer,
    dice: &mut Rng,
    replace_data: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (fault, is_unseen) = (ACCOMPANYING[dice.usize(..ACCOMPANYING.len())], dice.bool());
    let how = if is_unseen { ", past its old versions and unseen" } else { "" };
    stage.tally.count(format!("fault: {name} {}{how}", server.name()));
    let (outage, manager) = (stage.strike(&[fault], dice)?, stage.world.manager.process()?);
    let reached = server.advance_to(0)?;
    if is_unseen {
        manager.signal(Signal::STOP)?;
    }
    replace_data()?;
    if is_unseen {
        server.advance_to(reached)?;
        manager.signal(Signal::CONT)?;
    }
    outage.revive_manager()?;
    // The other fault goes on while the manager lists again.
    std::thread::sleep(10 * crate::PAUSE_BETWEEN_CHANGES);
    outage.end().with_context(|| format!("beside {fault:?}{how}"))
}
