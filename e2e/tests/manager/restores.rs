//! API servers that are restored from an etcd snapshot, or rebuilt empty, under a running manager.

use anyhow::ensure;
use flotilla_e2e::{
    Kind, Result, Signal, World,
    kinds::{BINDING, CONFIG_MAP, DEPLOYMENT},
    objects::{self, condition},
    until, until_eq,
};
use serde_json::json;

use crate::{WORLD, deliver, holder};

fn wait_for_value(world: &World, ns: &str, name: &str, value: &str) -> Result<()> {
    until_eq(&format!("the copy of {name}"), || world.members[0].field(CONFIG_MAP, ns, name, "/data/v"), value)
}

fn edit(world: &World, ns: &str, name: &str, value: &str) -> Result<()> {
    world.hub.patch(CONFIG_MAP, ns, name, json!({"data": {"v": value}}))?;
    wait_for_value(world, ns, name, value)
}

#[test]
fn a_hub_restored_from_an_etcd_snapshot_is_followed_and_no_copy_is_deleted() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        // The Lease outlasts the restore, so that this very process has to follow.
        world.manager.restart(&[
            "--leader-elect=true",
            "--leader-elect-resource-name=restored",
            "--leader-elect-lease-duration=10m",
            "--leader-elect-renew-deadline=9m",
        ])?;
        deliver(world, ns, "old")?;
        world.settle()?;
        let (snapshot, leader) = (world.hub.snapshot()?, holder(world, "restored")?);
        deliver(world, ns, "newer")?;
        edit(world, ns, "old", "2")?;
        world.hub.advance_to(world.hub.advance_to(0)? + 200)?;
        edit(world, ns, "old", "3")?;

        let mark = world.members[0].mark();
        world.restore_hub(&snapshot)?;
        ensure!(!world.hub.has(CONFIG_MAP, ns, "newer")?);
        wait_for_value(world, ns, "old", "1")?;
        edit(world, ns, "old", "4")?;
        deliver(world, ns, "later")?;
        world.settle()?;

        let binding = world.hub.get(BINDING, ns, "old-configmap")?;
        ensure!(condition(&binding, "FullyApplied")["observedGeneration"] == binding["metadata"]["generation"]);
        ensure!(world.works_of(CONFIG_MAP, ns, "newer")?.is_empty(), "a Work was made from an old cache");
        ensure!(world.members[0].has(CONFIG_MAP, ns, "newer")?, "the copy of an object that vanished is gone");
        ensure!(mark.writes()?.iter().all(|write| write.verb != "delete"));
        ensure!(holder(world, "restored")? == leader);
        world.manager.process()?.ensure_running()
    })
}

#[test]
fn a_member_that_was_restored_unseen_and_has_passed_its_old_versions_is_repaired() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let member = &world.members[0];
        deliver(world, ns, "old")?;
        world.hub.create(&objects::policy(ns, "web", &[DEPLOYMENT.all()], &["member1"]))?;
        world.hub.create(&objects::deployment(ns, "web", 1))?;
        until("web", || member.has(DEPLOYMENT, ns, "web"))?;
        let snapshot = member.snapshot()?;
        member.advance_to(member.advance_to(0)? + 100)?;
        deliver(world, ns, "newer")?;
        edit(world, ns, "old", "2")?;
        member.report_ready(DEPLOYMENT, ns, "web")?;
        let health = || world.hub.field(BINDING, ns, "web-deployment", "/status/aggregatedStatus/0/health");
        until_eq("the health", health, "Healthy")?;

        let reached = member.advance_to(0)?;
        world.manager.process()?.signal(Signal::STOP)?;
        member.restore_snapshot(&snapshot)?;
        member.advance_to(reached)?;
        world.manager.process()?.signal(Signal::CONT)?;
        wait_for_value(world, ns, "old", "2")?;
        wait_for_value(world, ns, "newer", "1")?;
        until_eq("the health", health, "Unhealthy")
    })
}

#[test]
fn a_rebuilt_member_is_filled_again_and_a_kind_that_it_lacks_is_reported() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        const KIND: Kind = Kind::new("rebuilt.example.io/v1", "Gadget");
        let (member, crd) = (&world.members[0], objects::custom_kind(KIND, false));
        let applied = || Ok(condition(&world.hub.get(BINDING, ns, "g-gadget")?, "FullyApplied")["status"].clone());
        world.install_everywhere(&crd)?;
        world.hub.create(&objects::policy(ns, "gadgets", &[KIND.all()], &["member1"]))?;
        world.hub.create(&objects::object(KIND, ns, "g"))?;
        deliver(world, ns, "settings")?;
        until_eq("FullyApplied", applied, "True")?;
        world.settle()?;

        member.rebuild()?;
        wait_for_value(world, ns, "settings", "1")?;
        until_eq("FullyApplied without the CRD", applied, "False")?;
        member.install(&crd)?;
        until("the custom object", || member.has(KIND, ns, "g"))?;
        until_eq("FullyApplied", applied, "True")
    })
}
