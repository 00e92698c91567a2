//! Does on purpose each harm that the checks look for, to show that they can fail.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use flotilla_e2e::{
    World,
    kinds::{CLUSTER, CONFIG_MAP, WORK},
    objects::{With, config_map, object},
};
use serde_json::json;

use crate::{
    checks::{self, FOREIGN, Snapshot},
    desired::{Desired, REVISION},
    slips::Slips,
};

/// Kills the manager, which would repair the harm. Each harm is found by an earlier check than the one before it.
pub(crate) fn is_noticed(world: &World) -> Result<()> {
    let (ns, hub, member) = ("sabotage", &world.hub, &world.members[0]);
    let desired = Desired::create(hub, ns, &mut Rng::with_seed(0))?;
    checks::converged(world, &desired)?;
    let before = Snapshot::take(world, &desired)?;
    let slips = Slips::set_up(world, 0)?;
    world.manager.kill()?;
    let converged = || checks::converged_within(0, world, &desired);
    let nothing_was_lost = || before.nothing_was_lost(world, &desired);
    converged().and_then(|()| nothing_was_lost()).context("before any harm")?;

    slips.nothing_was_destroyed()?;
    for (target, kind, name, words) in
        [(1, "pvc", "data", "a claim was deleted"), (0, "deployment", "web", "a last copy")]
    {
        world.members[target].kubectl(&[
            "--token=manager",
            "-n",
            &slips.namespace,
            "delete",
            "--wait=false",
            kind,
            name,
        ])?;
        complains(slips.nothing_was_destroyed(), words)?;
    }

    let spare = json!({"workload": {"manifests": [config_map(ns, "spare", json!({}))]}});
    hub.create(&object(WORK, "karmada-es-member1", "spare").with_spec(spare))?;
    complains(converged(), "the Works of member1")?;

    member.create(&config_map(ns, "left-over", json!({})))?;
    complains(converged(), "the copies on member1")?;
    member.delete(CONFIG_MAP, ns, "left-over")?;

    let copy = desired.present().find(|wish| wish.clusters.contains(&member.name())).context("member1 has no copy")?;
    member.patch(copy.kind, ns, &copy.name, json!({"metadata": {"labels": {REVISION: "stale"}}}))?;
    complains(converged(), "the copies on member1")?;

    hub.patch_status(CLUSTER, "", member.name(), json!({"apiEnablements": null}))?;
    complains(nothing_was_lost(), "no longer lists")?;

    member.create(&config_map(ns, "latecomer", json!({})))?;
    member.kubectl(&["--token=manager", "--namespace", ns, "delete", "configmap", "latecomer"])?;
    complains(nothing_was_lost(), "nobody asked for this")?;

    member.delete(CONFIG_MAP, ns, FOREIGN)?;
    member.create(&config_map(ns, FOREIGN, json!({})))?;
    complains(nothing_was_lost(), "had UID")
}

fn complains(check: Result<()>, words: &str) -> Result<()> {
    let complaint = check.err().map(|error| format!("{error:#}")).unwrap_or_default();
    ensure!(complaint.contains(words), "expected a complaint with {words:?}, and got {complaint:?}");
    Ok(())
}
