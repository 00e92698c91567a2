//! Servers that answer, and whose list of one kind does not end.

use std::fs;

use anyhow::Result;
use flotilla_e2e::{
    World,
    kinds::{BINDING, CONFIG_MAP, DEPLOYMENT, WORK},
    objects::{With, config_map, deployment, object, policy},
    until, until_eq, within,
};
use serde_json::json;

use crate::{
    proxy::{Mischief, Proxy},
    tally::Tally,
};

#[test]
fn health_stays_true_while_a_watch_never_syncs() -> Result<()> {
    let (world, runtime) = (World::builder().members(1).start_idle()?, tokio::runtime::Runtime::new()?);
    let member = &world.members[0];
    let proxy = runtime.block_on(Proxy::start(member, Tally::default()))?;
    world.manager.restart(&[])?;
    world.join(member.name(), &proxy.url(), "manager")?;
    world.hub.create(&policy("default", "all", &[DEPLOYMENT.all()], &[member.name()]))?;
    world.hub.create(&deployment("default", "web", 1))?;
    until("delivery", || member.has(DEPLOYMENT, "default", "web"))?;
    member.report_ready(DEPLOYMENT, "default", "web")?;
    let health = || world.hub.field(BINDING, "default", "web-deployment", "/status/aggregatedStatus/0/health");
    until_eq("health", health, "Healthy")?;

    world.manager.kill()?;
    proxy.begin(Mischief::HangLists, 0);
    member.patch_status(DEPLOYMENT, "default", "web", json!({"readyReplicas": 0, "availableReplicas": 0}))?;
    world.manager.restart(&[])?;
    within(90, || until_eq("the loss of health", health, "Unhealthy"))?;
    member.report_ready(DEPLOYMENT, "default", "web")?;
    within(90, || until_eq("the recovery", health, "Healthy"))
}

#[test]
fn an_edit_passes_while_works_are_listed_and_all_else_waits() -> Result<()> {
    let (world, runtime) = (World::builder().members(1).start()?, tokio::runtime::Runtime::new()?);
    let (hub, member) = (&world.hub, &world.members[0]);
    // These fill the first page.
    for number in 0..200 {
        hub.create(&object(WORK, "default", &format!("w{number}")).with_spec(json!({})))?;
    }
    hub.create(&policy("default", "all", &[DEPLOYMENT.all(), CONFIG_MAP.all()], &[member.name()]))?;
    for name in ["edited", "mounting", "deleted"] {
        hub.create(&deployment("default", name, 1))?;
        until("delivery", || member.has(DEPLOYMENT, "default", name))?;
    }
    world.settle()?;

    let proxy = runtime.block_on(Proxy::start(hub, Tally::default()))?;
    let config = fs::read_to_string(hub.kubeconfig("manager")?)?.replace(hub.url(), &proxy.url());
    let kubeconfig = world.site().write("proxied.kubeconfig", config)?;
    proxy.begin(Mischief::HoldWorkPages, 0);
    world.manager.restart(&[&format!("--kubeconfig={}", kubeconfig.display())])?;
    let cached_works = || world.manager.metric("flotilla_cache_objects", &[("kind", "Work")]);
    until("the first page", || Ok(cached_works()? >= Some(200.0)))?;

    hub.create(&config_map("default", "new", json!({})))?;
    let volumes = json!({"spec": {"volumes": [{"name": "new", "configMap": {"name": "new"}}]}});
    hub.patch(DEPLOYMENT, "default", "mounting", json!({"spec": {"template": volumes}}))?;
    hub.delete(DEPLOYMENT, "default", "deleted")?;
    let others = || {
        let mounts = !member.field(DEPLOYMENT, "default", "mounting", "/spec/template/spec/volumes")?.is_null();
        Ok([member.has(CONFIG_MAP, "default", "new")?, mounts, !member.has(DEPLOYMENT, "default", "deleted")?])
    };
    for replicas in 2..5 {
        hub.patch(DEPLOYMENT, "default", "edited", json!({"spec": {"replicas": replicas}}))?;
        until_eq("the edit", || member.field(DEPLOYMENT, "default", "edited", "/spec/replicas"), replicas)?;
        assert_eq!(others()?, [false; 3]);
    }

    proxy.behave();
    until_eq("all else", others, [true; 3])?;
    member.report_ready(DEPLOYMENT, "default", "edited")?;
    until_eq("the status", || hub.field(DEPLOYMENT, "default", "edited", "/status/readyReplicas"), 4)
}
