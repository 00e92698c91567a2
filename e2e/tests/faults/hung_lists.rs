//! A member that is Ready, and whose list of one kind never ends.

use anyhow::Result;
use flotilla_e2e::{
    World,
    kinds::{BINDING, DEPLOYMENT},
    objects::{deployment, policy},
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
