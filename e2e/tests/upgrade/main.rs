//! This build starts on the objects that earlier releases stored, and leaves the workloads alone.
//!
//! `format-<n>.jsonl` holds the hub and the members after a release has settled [`scenario`]. To record a new one, set
//! `FLOTILLA_BIN` to that release and `FLOTILLA_RECORD` to the new file.

mod scenario;

use std::{env, fs};

use anyhow::{Context, ensure};
use flotilla_e2e::{
    ApiServer, Result, Signal, World,
    kinds::{BINDING, CLUSTER, CONFIG_MAP, DEPLOYMENT, JOB, SECRET},
    objects::condition,
    until, until_eq,
};
use serde_json::{Value, json};

use crate::scenario::NS;

#[test]
fn a_hub_of_format_1_loses_nothing_and_restarts_no_pod() -> Result<()> {
    if let Some(file) = env::var_os("FLOTILLA_RECORD") {
        return Ok(fs::write(file, scenario::record()?)?);
    }
    let world = World::builder().start_idle()?;
    load(&world, include_str!("format-1.jsonl"))
        .and_then(|()| upgrade(&world))
        .with_context(|| world.site().keep_logs())
}

fn load(world: &World, stored: &str) -> Result<()> {
    // The garbage collector would delete an object that is stored before its owner.
    world.collector.signal(Signal::STOP)?;
    world.install_everywhere(&scenario::widgets())?;
    for member in &world.members {
        world.join(member.name(), member.url(), "manager")?;
    }
    let server = |name: &Value| world.servers().find(|server| server.name() == name).context("an unknown server");
    for line in stored.lines() {
        let (name, mut object): (Value, Value) = serde_json::from_str(line)?;
        if object["kind"] == CLUSTER.name {
            object["spec"]["apiEndpoint"] = server(&object["metadata"]["name"])?.url().into();
        }
        server(&name)?.store(&object)?;
    }
    world.collector.restart()
}

fn upgrade(world: &World) -> Result<()> {
    let (hub, first) = (&world.hub, &world.members[0]);
    let (on_hub, on_members) = (hub.mark(), Vec::from_iter(world.members.iter().map(ApiServer::mark)));
    let secret = |pointer| first.field(SECRET, NS, "password", pointer);
    let has_original = || Ok(secret("/metadata/annotations")?.to_string().contains("last-applied-configuration"));
    ensure!(has_original()?);

    world.manager.restart(&[])?;
    until_eq("the Secret's original value to leave the member", has_original, false)?;
    world.settle()?;
    // Edits and deletions flow, so the checks after the start have had their turn.
    hub.patch(CONFIG_MAP, NS, "edited", json!({"data": {"v": "2"}}))?;
    hub.delete(CONFIG_MAP, NS, "deleted")?;
    until_eq("the edit", || first.field(CONFIG_MAP, NS, "edited", "/data/v"), "2")?;
    until("the deletion", || Ok(world.holders(CONFIG_MAP, NS, "deleted")?.is_empty()))?;
    world.settle()?;

    for write in on_members.iter().map(|mark| mark.writes()).collect::<Result<Vec<_>>>()?.concat() {
        ensure!(["password", "edited", "deleted"].contains(&write.name.as_str()), "{write:?}");
    }
    for write in on_hub.writes()?.iter().filter(|write| write.verb == "delete") {
        ensure!(write.name.starts_with("deleted-"), "{write:?}");
    }
    ensure!(secret("/data/value")? == scenario::OVERRIDDEN);
    for binding in hub.list(BINDING, NS)?.iter().filter(|binding| binding["spec"]["resource"]["name"] != "idle") {
        ensure!(condition(binding, "FullyApplied")["status"] == "True", "{binding}");
    }
    ensure!(condition(&hub.get(JOB, NS, "done")?, "Complete")["status"] == "True");

    hub.patch(DEPLOYMENT, NS, "web", json!({"spec": {"replicas": 3}}))?;
    until_eq("a workload's edit", || first.field(DEPLOYMENT, NS, "web", "/spec/replicas"), 3)
}
