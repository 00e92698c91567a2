//! With default settings, an operator's slips destroy nothing.

mod data;
mod guard;
mod restores;
mod uninstall;

use flotilla_e2e::{
    ApiServer, Kind, Result, Shared, World, flotilla,
    kinds::{CLAIM, CONFIG_MAP, DEPLOYMENT, POLICY},
    objects::{self, With},
    output, until, until_eq,
};
use serde_json::{Value, json};

static WORLD: Shared<World> = Shared::new(|| World::builder().members(2).start());

const BOTH: [&str; 2] = ["member1", "member2"];
const RELEASE: &str = "flotilla.io/release-deletions";

/// Creates the Deployment `web` with its ConfigMap `conf` and its claim `data`, and waits until `clusters` have them.
fn application(world: &World, ns: &str, clusters: &[&str]) -> Result<()> {
    world.hub.create(&objects::claim(ns, "data"))?;
    world.hub.create(&objects::config_map(ns, "conf", json!({"v": "1"})))?;
    let policy = objects::policy(ns, "web", &[DEPLOYMENT.all()], clusters);
    world.hub.create(&policy.with_spec(json!({"propagateDeps": true})))?;
    world.hub.create(&web(ns))?;
    for (kind, name) in APPLICATION {
        until_eq(&format!("the holders of {name}"), || world.holders(kind, ns, name), clusters)?;
    }
    Ok(())
}

const APPLICATION: [(Kind, &str); 3] = [(DEPLOYMENT, "web"), (CONFIG_MAP, "conf"), (CLAIM, "data")];

fn web(ns: &str) -> Value {
    objects::mounting_deployment(ns, "web", 2)
}

/// The UID of the member's object, or null if it is gone or going. Members run nothing that would finish a deletion.
fn live_uid(member: &ApiServer, kind: Kind, ns: &str, name: &str) -> Result<Value> {
    let metadata = member.field(kind, ns, name, "/metadata")?;
    Ok(if metadata["deletionTimestamp"].is_null() { metadata["uid"].clone() } else { Value::Null })
}

/// The UIDs of the [`application`]'s copies.
fn uids(world: &World, ns: &str) -> Result<Vec<Value>> {
    let copies =
        world.members.iter().flat_map(|member| APPLICATION.map(|(kind, name)| live_uid(member, kind, ns, name)));
    copies.collect()
}

fn place(world: &World, ns: &str, policy: &str, clusters: &[&str]) -> Result<()> {
    let placement = json!({"clusterAffinity": {"clusterNames": clusters}});
    world.hub.patch(POLICY, ns, policy, json!({"spec": {"placement": placement}})).map(drop)
}

/// Edits the Deployment and its ConfigMap, and waits until `clusters` have both edits.
fn edits_flow(world: &World, ns: &str, clusters: &[&str], replicas: u32) -> Result<()> {
    world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": replicas}}))?;
    world.hub.patch(CONFIG_MAP, ns, "conf", json!({"data": {"v": replicas.to_string()}}))?;
    for member in world.members.iter().filter(|member| clusters.contains(&member.name())) {
        until_eq("the replicas", || member.field(DEPLOYMENT, ns, "web", "/spec/replicas"), replicas)?;
        until_eq("the ConfigMap", || member.field(CONFIG_MAP, ns, "conf", "/data/v"), replicas.to_string())?;
    }
    Ok(())
}

fn run(world: &World, args: &[&str]) -> Result<String> {
    output(flotilla()?.args(args).arg("--kubeconfig").arg(world.hub.kubeconfig("admin")?), "")
}

/// Waits until one line of the command's output has all of `words`.
fn wait_said(world: &World, args: &[&str], words: &[&str]) -> Result<()> {
    until(&format!("{args:?} to say {words:?}"), || {
        let said = run(world, args)?;
        anyhow::ensure!(said.lines().any(|line| words.iter().all(|word| line.contains(word))), "{said}");
        Ok(true)
    })
}
