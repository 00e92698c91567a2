//! Does on purpose each harm that the checks look for, to show that they can fail.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use flotilla_e2e::{
    ApiServer, Client, FULLY_AUDITED, World,
    kinds::{CLUSTER, CONFIG_MAP, DEPLOYMENT, WORK},
    objects::{With, config_map, object},
    rollouts::with_deployment_controllers,
    until,
};
use serde_json::json;

use crate::{
    checks::{self, FOREIGN, Snapshot},
    desired::{Desired, REVISION},
    pins::Pins,
    release::Release,
    slips::Slips,
};

/// Kills the manager and the agent, which would repair the harm. Each harm is found by an earlier check than the one before it.
pub(crate) fn is_noticed(world: &World) -> Result<()> {
    let (ns, hub, member) = ("sabotage", &world.hub, &world.members[0]);
    let desired = Desired::create(hub, ns, &mut Rng::with_seed(0))?;
    checks::converged(world, &desired)?;
    let before = Snapshot::take(world, &desired)?;
    let slips = Slips::set_up(world, 0)?;
    let (pins, held) = held_release(world)?;
    world.programs().try_for_each(|program| program.kill())?;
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
    complains(nothing_was_lost(), "had UID")?;

    unpinned_content_is_noticed(world, &pins, &held)
}

/// A release whose canary has been rolled back, so that `member1` has had a revision that `member2` must never get.
fn held_release(world: &World) -> Result<(Pins<'_>, Release)> {
    let mut pins = Pins::record(world)?;
    let mut release = Release::create(world, "sabotage", "Rollback")?;
    with_deployment_controllers(&world.members, || release.protect(world))?;
    pins.audit_members();
    // Nothing reports on the broken image yet, so the rollback cannot come between two polls.
    release.edit_image(&world.hub, true)?;
    until("the canary", || release.image_is_on(&world.members[0]))?;
    with_deployment_controllers(&world.members, || {
        until("the rollback", || Ok(!release.image_is_on(&world.members[0])?))?;
        world.settle()
    })?;
    Ok((pins, release))
}

fn unpinned_content_is_noticed(world: &World, pins: &Pins<'_>, release: &Release) -> Result<()> {
    let (ns, web, extra) = (FULLY_AUDITED, release.web(), release.extra(0));
    let as_manager = |member: &ApiServer| Client::new(member.url(), world.site().pki(), "manager");
    let were_obeyed = || pins.were_obeyed().map(drop);
    were_obeyed().context("before any harm")?;

    // The first has had this content, but no longer may. The second never might.
    for member in &world.members {
        as_manager(member)?.patch(DEPLOYMENT, ns, &web, release.deployment())?;
        complains(were_obeyed(), &format!("{} got {web} with", member.name()))?;
    }
    as_manager(&world.members[1])?.delete(CONFIG_MAP, ns, &extra)?;
    complains(were_obeyed(), &format!("member2 got {extra} with {{}}"))?;

    for (work, member) in world.works_of(DEPLOYMENT, ns, &web)?.into_iter().zip(&world.members) {
        let manifest = work["spec"]["workload"]["manifests"][0].clone().with(release.deployment());
        world.hub.replace(&work.with_spec(json!({"workload": {"manifests": [manifest]}})))?;
        complains(were_obeyed(), &format!("the Work of {web} for {} got", member.name()))?;
    }
    let work = world.works_of(CONFIG_MAP, ns, &extra)?.pop().context("no Work")?;
    world.hub.delete(WORK, "karmada-es-member2", work["metadata"]["name"].as_str().unwrap_or_default())?;
    complains(were_obeyed(), &format!("the Work of {extra} for member2 got {{}}"))
}

fn complains(check: Result<()>, words: &str) -> Result<()> {
    let complaint = check.err().map(|error| format!("{error:#}")).unwrap_or_default();
    ensure!(complaint.contains(words), "expected a complaint with {words:?}, and got {complaint:?}");
    Ok(())
}
