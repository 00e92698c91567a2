//! Faults strike while rollouts are under way.

use std::{thread, time::Duration};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use flotilla_e2e::{
    FULLY_AUDITED, World,
    kinds::{BINDING, CLUSTER, CONFIG_MAP, DEPLOYMENT, POLICY, ROLLOUT, SECRET},
    rollouts::{REVISIONS, with_deployment_controllers},
    until_eq, within,
};
use serde_json::{Value, json};

use crate::{
    PAUSE_BETWEEN_CHANGES,
    checks::TIMEOUT_SECONDS,
    injector::{Fault, Injector},
    pins::Pins,
    proxy::Mischief,
    release::Release,
};

/// Several run at once, because each takes seconds for one revision.
const ON_FAILURE: [&str; 4] = ["Rollback", "Halt", "Rollback", "Halt"];
/// etcd is not compacted, as the check reads its history.
const FAULTS: [Fault; 10] = [
    Fault::KillManager,
    Fault::KillManager,
    Fault::KillManager,
    Fault::StopMember,
    Fault::FreezeMember,
    Fault::Proxy(Mischief::Throttle),
    Fault::Proxy(Mischief::Fail),
    Fault::Proxy(Mischief::LoseAnswers),
    Fault::Proxy(Mischief::ExpireWatches),
    Fault::CutConnections,
];
const HUB_FREEZE: Duration = Duration::from_secs(3);

pub(crate) fn obey_their_pins(injector: &Injector<'_>, seed: u64, dice: &mut Rng) -> Result<()> {
    let world = injector.world;
    let mut pins = Pins::record(world)?;
    let create = |(number, on_failure)| Release::create(world, &format!("seed{seed}app{number}"), on_failure);
    let mut releases = ON_FAILURE.into_iter().enumerate().map(create).collect::<Result<Vec<_>>>()?;

    let outcome = with_deployment_controllers(&world.members, || {
        releases.iter().try_for_each(|release| release.protect(world))?;
        pins.audit_members();
        suffer(injector, &mut releases, dice)?;
        releases.iter_mut().try_for_each(|release| release.edit_image(&world.hub, false))?;
        within(TIMEOUT_SECONDS, || releases.iter().try_for_each(|release| release.wait_complete(world)))?;
        world.settle()
    });
    // Content that got through says more than a rollout that did not end.
    let checked = pins.were_obeyed().with_context(|| format!("converging: {outcome:?}"))?;
    outcome?;
    ensure!(checked.len() > 4 * releases.len(), "too little has happened: {checked:?}");
    checked.iter().for_each(|change| injector.tally.count(format!("pins: {change}")));

    releases.iter().try_for_each(|release| release.delete(&world.hub))?;
    within(TIMEOUT_SECONDS, || until_eq("what is left after deleting everything", || left(world), [""; 0]))
}

fn suffer(injector: &Injector<'_>, releases: &mut [Release], dice: &mut Rng) -> Result<()> {
    let (hub, tally) = (&injector.world.hub, &injector.tally);
    let mut deck = FAULTS;
    dice.shuffle(&mut deck);
    let rounds = deck.len() / 2;
    let (to_restart, to_freeze) = (dice.usize(..rounds), dice.usize(..rounds));
    for (round, faults) in deck.chunks(2).enumerate() {
        // Every second round a member is tainted, until the next.
        let tainted = (round % 2 == 1).then(|| dice.usize(..2));
        for (number, member) in injector.world.members.iter().enumerate() {
            let taints = (tainted == Some(number)).then(|| json!([{"key": "drain", "effect": "NoExecute"}]));
            hub.patch(CLUSTER, "", member.name(), json!({"spec": {"taints": taints}}))?;
        }
        act(injector, releases, 25, dice)?;
        if round == to_restart {
            tally.count("fault: restart the hub");
            hub.restart()?;
        }
        if round == to_freeze {
            tally.count("fault: freeze the hub");
            hub.freeze()?;
            thread::sleep(HUB_FREEZE);
            hub.resume()?;
        }
        let outage = injector.strike(faults, dice)?;
        act(injector, releases, 5, dice)?;
        outage.revive_manager()?;
        act(injector, releases, 15, dice)?;
        outage.end()?;
    }
    Ok(())
}

fn act(injector: &Injector<'_>, releases: &mut [Release], steps: u32, dice: &mut Rng) -> Result<()> {
    let hub = &injector.world.hub;
    for _ in 0..steps {
        let release = &mut releases[dice.usize(..releases.len())];
        let done = release.act(hub, dice)?;
        done.inspect(|done| injector.tally.count(format!("rollout: {}", done.to_lowercase())));
        thread::sleep(PAUSE_BETWEEN_CHANGES);
    }
    Ok(())
}

fn left(world: &World) -> Result<Vec<String>> {
    let mut all = world.hub.list(SECRET, REVISIONS)?;
    for kind in [ROLLOUT, BINDING, POLICY] {
        all.extend(world.hub.list(kind, FULLY_AUDITED)?);
    }
    for (member, kind) in world.members.iter().flat_map(|member| [(member, DEPLOYMENT), (member, CONFIG_MAP)]) {
        all.extend(member.list(kind, FULLY_AUDITED)?);
    }
    Ok(all.iter().map(|it: &Value| it["metadata"]["name"].to_string()).collect())
}
