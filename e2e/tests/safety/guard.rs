//! The deletion guard.

use anyhow::ensure;
use flotilla_e2e::kinds::{BINDING, CLUSTER};

use crate::*;

fn wait_held(world: &World, member: &str, works: u32) -> Result<()> {
    let held = || world.manager.metric("flotilla_held_deletions", &[("member_cluster", member)]);
    until_eq("the metric", held, Some(f64::from(works)))?;
    until_eq(
        "the condition",
        || world.cluster_condition(member, "DeletionsHeld"),
        if works > 0 { "True" } else { "False" },
    )
}

#[test]
fn last_copies_are_held_across_a_restart_until_the_typo_is_undone() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        application(world, ns, &BOTH)?;
        let before = uids(world, ns)?;
        place(world, ns, "web", &["member-1"])?;
        BOTH.iter().try_for_each(|member| wait_held(world, member, 1))?;
        wait_said(world, &["status", "-n", ns], &["member2", "deployment/web", "DeletionHeld"])?;
        wait_said(world, &["explain", "-n", ns, "deployment/web"], &["member1, member2", "last copy"])?;

        world.manager.restart(&[])?;
        BOTH.iter().try_for_each(|member| wait_held(world, member, 1))?;
        world.hub.delete(BINDING, ns, "web-deployment")?;
        world.settle()?;
        assert_eq!(uids(world, ns)?, before);
        world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": 0}}))?;
        world.settle()?;
        place(world, ns, "web", &BOTH)?;
        BOTH.iter().try_for_each(|member| wait_held(world, member, 0))?;
        edits_flow(world, ns, &BOTH, 3)?;
        assert_eq!(uids(world, ns)?, before);

        place(world, ns, "web", &["member-1"])?;
        wait_held(world, "member1", 1)?;
        world.hub.delete(DEPLOYMENT, ns, "web")?;
        until("the template's deletion, with no release", || Ok(world.holders(CONFIG_MAP, ns, "conf")?.is_empty()))?;
        ensure!(world.holders(DEPLOYMENT, ns, "web")?.is_empty(), "the dependency went first");
        BOTH.iter().try_for_each(|member| wait_held(world, member, 0))
    })
}

#[test]
fn a_move_waits_until_its_destination_has_taken_the_template() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        world.hub.create(&objects::policy(ns, "all", &[CONFIG_MAP.all()], &["member1"]))?;
        world.hub.create(&objects::config_map(ns, "conf", json!({})))?;
        until_eq("delivery", || world.holders(CONFIG_MAP, ns, "conf"), ["member1"])?;
        until("a conflict", || world.members[1].create(&objects::config_map(ns, "conf", json!({}))).map(|_| true))?;
        place(world, ns, "all", &["member2"])?;
        wait_held(world, "member1", 1)?;
        assert_eq!(world.holders(CONFIG_MAP, ns, "conf")?, BOTH);

        world.hub.patch(POLICY, ns, "all", json!({"spec": {"conflictResolution": "Overwrite"}}))?;
        until_eq("the move", || world.holders(CONFIG_MAP, ns, "conf"), ["member2"])?;
        wait_held(world, "member1", 0)
    })
}

#[test]
fn a_lost_label_takes_nothing_off_a_member_until_it_is_released() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let label =
            |member, value: Value| world.hub.patch(CLUSTER, "", member, json!({"metadata": {"labels": {ns: value}}}));
        let count = |member: usize| Ok(world.members[member].list(CONFIG_MAP, ns)?.len());
        BOTH.iter().try_for_each(|member| label(member, json!("yes")).map(drop))?;
        let placement = json!({"clusterAffinity": {"labelSelector": {"matchLabels": {ns: "yes"}}}});
        world.hub.create(
            &objects::policy(ns, "all", &[CONFIG_MAP.all()], &BOTH).with_spec(json!({"placement": placement})),
        )?;
        for number in 0..23 {
            world.hub.create(&objects::config_map(ns, &format!("c{number}"), json!({})))?;
        }
        until_eq("delivery", || Ok([count(0)?, count(1)?]), [23, 23])?;

        label("member2", Value::Null)?;
        wait_held(world, "member2", 23)?;
        for number in 0..4 {
            world.hub.delete(CONFIG_MAP, ns, &format!("c{number}"))?;
        }
        wait_held(world, "member2", 19)?;
        world.manager.restart(&[])?;
        wait_held(world, "member2", 19)?;
        let listed = run(world, &["release-deletions", "member2"])?;
        ensure!(listed.contains(&format!("ConfigMap {ns}/c22")) && listed.contains("Nothing was released"), "{listed}");
        assert_eq!(count(1)?, 19);

        run(world, &["release-deletions", "member2", "--yes"])?;
        until_eq("the deletions", || count(1), 0)?;
        wait_held(world, "member2", 0)?;

        world.manager.restart(&["--deletion-guard=false"])?;
        label("member1", Value::Null)?;
        until_eq("unguarded deletions", || count(0), 0)
    })
}
