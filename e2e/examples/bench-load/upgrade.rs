//! How long edits wait while the chart's two managers are replaced, and after a start without a standby.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use anyhow::Context;
use flotilla_e2e::{Manager, Result, Signal, World, kinds::DEPLOYMENT, output, pages};

use crate::{
    NAMESPACE, READY, edit, status_lag,
    timing::{during_every, summary},
};

/// Far shorter than any wait that is worth reporting.
const EDIT_PAUSE: Duration = Duration::from_millis(100);

/// The manager's flags in a release with default values, but for its ports.
pub(crate) fn chart_arguments() -> Result<Vec<String>> {
    let mut helm = Command::new("helm");
    helm.args(["template", concat!(env!("CARGO_MANIFEST_DIR"), "/../charts/flotilla")]);
    helm.args(["--set=image.repository=flotilla", "--show-only=templates/deployment.yaml"]);
    let objects = pages::documents(&output(&mut helm, "")?)?;
    let arguments = objects.iter().find_map(|it| it.pointer("/spec/template/spec/containers/0/args")?.as_array());
    let arguments = arguments.context("the chart has no manager")?.iter().filter_map(|it| it.as_str());
    Ok(arguments.filter(|it| it.starts_with("--") && !it.contains("-bind-address")).map(str::to_owned).collect())
}

pub(crate) fn run(world: &World, flags: &[&str]) -> Result<()> {
    let manager = || Manager::new(&world.hub, "standby", flags);
    let (standby, new) = (manager()?, [manager()?, manager()?]);
    standby.restart(&[])?;

    // As a Deployment of two does: one more pod, and one fewer once that is ready. The leader goes first, so that the
    // Lease may change hands twice.
    let upgrade = || {
        for (new, old) in new.iter().zip([&world.manager, &standby]) {
            new.restart(&[])?;
            stop(old)?;
        }
        Ok(())
    };
    let ((), edits) = during_every(EDIT_PAUSE, upgrade, |round| edit(world, &format!("upgrade{round}")))?;
    println!("edits during a rolling upgrade: {}", summary(edits));

    edit(world, "upgraded")?;
    let [mut leader, mut follower] = new;
    if leader.metric("leader_election_master_status", &[])? != Some(1.0) {
        (leader, follower) = (follower, leader);
    }
    let started = Instant::now();
    stop(&leader)?;
    edit(world, "hand-over")?;
    println!("hand-over: {:.2?}", started.elapsed());

    let started = Instant::now();
    follower.launch(&["--leader-elect=false"])?;
    edit(world, "restart")?;
    println!("restart: {:.2?}", started.elapsed());
    let ready = world.members[0].field(DEPLOYMENT, NAMESPACE, "flapping", READY)?;
    status_lag(world, u32::from(ready != 1))?;
    println!("from that restart to the first status: {:.2?}", started.elapsed());
    Ok(())
}

fn stop(manager: &Manager) -> Result<()> {
    manager.process()?.signal(Signal::TERM)?;
    manager.process()?.wait().map(drop)
}
