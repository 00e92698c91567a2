//! The deletion brake.

use anyhow::ensure;
use flotilla_e2e::kinds::*;

use crate::*;

const BRAKE: &str = "--max-member-deletions=2/1h";
const RELEASE: &str = "flotilla.io/release-deletions";

#[test]
fn deletions_past_the_rate_are_held_across_a_restart_until_they_are_released() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let left = || Ok(names(world, CONFIG_MAP, ns)?.len());
        let is_held = || world.cluster_condition("member1", "DeletionsHeld");
        let held = || world.manager.metric("flotilla_held_deletions", &[("member_cluster", "member1")]);
        let works = ["a", "b", "c", "d", "e"].map(|name| format!("{ns}-{name}"));
        world.manager.restart(&[BRAKE])?;
        for name in &works {
            deliver(world, name, &[empty_config_map(ns, name)])?;
        }

        works[..2].iter().try_for_each(|name| delete_work(world, name))?;
        works[2..].iter().try_for_each(|name| world.hub.delete(WORK, WORKS, name))?;
        until_eq("the condition", is_held, "True")?;
        until_eq("the metric", held, Some(3.0))?;
        until("the Event", || Ok(world.hub.events("default", "member1", "DeletionsHeld")?.concat().contains(RELEASE)))?;
        let waits_for = || Ok(work_condition(world, &works[2], "RemovalPending")?["reason"].clone());
        until_eq("the finalizer explained", waits_for, "DeletionHeld")?;
        deliver(world, ns, &[empty_config_map(ns, "flows-on")])?;

        world.manager.restart(&[BRAKE])?;
        until_eq("the metric after the restart", held, Some(3.0))?;
        flotilla_e2e::stays_after(
            || deliver(world, "sentinel-brake", &[objects::config_map("default", "sentinel-brake", json!({}))]),
            "nothing more deleted",
            left,
            4,
        )?;

        world.hub.patch(WORK, WORKS, &works[4], json!({"spec": {"preserveResourcesOnDeletion": true}}))?;
        until_eq("one deletion called off", held, Some(2.0))?;
        world.hub.patch(CLUSTER, "", "member1", json!({"metadata": {"annotations": {RELEASE: "true"}}}))?;
        until_eq("the others done", || names(world, CONFIG_MAP, ns), ["flows-on", &works[4]])?;
        until_eq("the condition cleared", is_held, "False")?;
        until_eq("the metric cleared", held, Some(0.0))?;
        ensure!(world.hub.field(CLUSTER, "", "member1", "/metadata/annotations")?[RELEASE].is_null());
        Ok(())
    })
}
