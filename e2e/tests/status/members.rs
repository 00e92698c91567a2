//! Members that leave, stop answering or are held back.

use anyhow::ensure;
use flotilla_e2e::{
    kinds::{DEPLOYMENT, POLICY},
    until,
};

use super::*;

fn ready_everywhere(world: &World, ns: &str) -> Result<()> {
    spread(world, &objects::deployment(ns, "web", 2))?;
    world.members.iter().try_for_each(|member| member.report_ready(DEPLOYMENT, ns, "web"))?;
    until_ready(world, ns, 4)
}

fn until_ready(world: &World, ns: &str, replicas: u32) -> Result<()> {
    until_eq("ready replicas", || world.hub.field(DEPLOYMENT, ns, "web", "/status/readyReplicas"), json!(replicas))
}

fn health(world: &World, ns: &str) -> Result<Vec<Value>> {
    let binding = binding(world, DEPLOYMENT, ns, "web")?;
    let items = binding["status"]["aggregatedStatus"].as_array().into_iter().flatten();
    Ok(items.map(|item| item["health"].clone()).collect())
}

/// The status of `FullyApplied`, or null while it describes another generation.
fn fully_applied(world: &World, ns: &str) -> Result<Value> {
    let binding = binding(world, DEPLOYMENT, ns, "web")?;
    let condition = objects::condition(&binding, "FullyApplied");
    let current = condition["observedGeneration"] == binding["metadata"]["generation"];
    Ok(if current { condition["status"].clone() } else { Value::Null })
}

#[test]
fn a_former_target_leaves_the_sum() -> Result<()> {
    WORLD.test(|world, ns| {
        ready_everywhere(world, ns)?;
        let placement = json!({"spec": {"placement": {"clusterAffinity": {"clusterNames": ["member2"]}}}});
        world.hub.patch(POLICY, ns, "web", placement)?;
        until_ready(world, ns, 2)?;
        until_eq("one entry", || health(world, ns), ["Healthy"])
    })
}

#[test]
fn an_unreachable_member_is_unknown_until_it_is_back() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        ready_everywhere(world, ns)?;
        world.members[1].freeze()?;
        until_eq("health", || health(world, ns), ["Healthy", "Unknown"])?;
        until_ready(world, ns, 2)?;
        world.members[1].resume()?;
        until_eq("health", || health(world, ns), ["Healthy", "Healthy"])?;
        until_ready(world, ns, 4)
    })
}

#[test]
fn a_suspended_revision_is_neither_applied_nor_observed_and_is_counted() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let outstanding = || world.manager.metric("flotilla_templates_not_fully_applied", &[]);
        ready_everywhere(world, ns)?;
        world.settle()?;
        let before = outstanding()?.unwrap_or(f64::NAN);

        let hold = json!({"dispatchingOnClusters": {"clusterNames": ["member2"]}});
        world.hub.patch(POLICY, ns, "web", json!({"spec": {"suspension": hold}}))?;
        until("suspension", || Ok(world.works_of(DEPLOYMENT, ns, "web")?[1]["spec"]["suspendDispatching"] == true))?;
        world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": 3}}))?;
        until_eq("the edit", || world.members[0].field(DEPLOYMENT, ns, "web", "/spec/replicas"), json!(3))?;
        world.members[0].report_ready(DEPLOYMENT, ns, "web")?;
        until_ready(world, ns, 5)?;
        until_eq("FullyApplied", || fully_applied(world, ns), json!("False"))?;
        ensure!(lag(world, DEPLOYMENT, ns, "web")? > 0);
        ensure!(outstanding()? == Some(before + 1.0));

        world.hub.patch(POLICY, ns, "web", json!({"spec": {"suspension": null}}))?;
        until_eq("FullyApplied", || fully_applied(world, ns), json!("True"))?;
        world.members[1].report_ready(DEPLOYMENT, ns, "web")?;
        until_eq("observedGeneration", || lag(world, DEPLOYMENT, ns, "web"), 0)?;
        until_eq("the metric", outstanding, Some(before))
    })
}

#[test]
fn a_binding_that_no_cluster_fits_says_that_it_is_not_applied() -> Result<()> {
    WORLD.test(|world, ns| {
        world.hub.create(&objects::policy(ns, "web", &[DEPLOYMENT.all()], &["nowhere"]))?;
        world.hub.create(&objects::deployment(ns, "web", 2))?;
        until("FullyApplied", || Ok(fully_applied(world, ns)? == "False"))?;
        world.settle_in(ns)?;
        ensure!(lag(world, DEPLOYMENT, ns, "web")? > 0);
        Ok(())
    })
}
