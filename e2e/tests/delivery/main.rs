//! Works on real members: applying, drift, removal, the deletion brake and failing members.
//!
//! Most tests write their Works by hand, for `member1`.

mod applying;
mod brake;
mod failures;
mod nesting;
mod ownership;
mod removal;
mod restarts;

use flotilla_e2e::{
    Kind, Result, Shared, World,
    kinds::WORK,
    objects::{self, With},
    until, until_eq, until_some,
};
use serde_json::{Value, json};

static WORLD: Shared<World> = Shared::new(|| World::builder().members(2).start());

/// The execution namespace of `member1`.
const WORKS: &str = "karmada-es-member1";
const MANAGED: &str = "/metadata/labels/karmada.io~1managed";

fn work(name: &str, manifests: &[Value]) -> Value {
    objects::object(WORK, WORKS, name).with_spec(json!({"workload": {"manifests": manifests}}))
}

/// Creates a Work and waits until it is applied.
fn deliver(world: &World, name: &str, manifests: &[Value]) -> Result<()> {
    world.hub.create(&work(name, manifests))?;
    wait_applied(world, name)
}

fn set_manifests(world: &World, name: &str, manifests: &[Value]) -> Result<()> {
    world.hub.patch(WORK, WORKS, name, json!({"spec": {"workload": {"manifests": manifests}}})).map(drop)
}

fn wait_applied(world: &World, name: &str) -> Result<()> {
    until(&format!("Work {name} applied at its generation"), || {
        let work = world.hub.get(WORK, WORKS, name)?;
        let applied = objects::condition(&work, "Applied");
        Ok(applied["status"] == "True" && applied["observedGeneration"] == work["metadata"]["generation"])
    })
}

/// Waits until the Work's `Applied` is false for a cause that `words` are part of, and returns the message.
fn wait_failed(world: &World, name: &str, words: &str) -> Result<String> {
    until_some(&format!("Work {name} failing with {words:?}"), || {
        let applied = work_condition(world, name, "Applied")?;
        let message = applied["message"].as_str().filter(|message| message.contains(words));
        Ok(message.filter(|_| applied["status"] == "False").map(str::to_owned))
    })
}

/// Deletes a Work and waits until it is gone.
fn delete_work(world: &World, name: &str) -> Result<()> {
    world.hub.delete(WORK, WORKS, name)?;
    until_eq(&format!("Work {name} gone"), || world.hub.has(WORK, WORKS, name), false)
}

fn work_condition(world: &World, work: &str, condition_type: &str) -> Result<Value> {
    Ok(objects::condition(&world.hub.get(WORK, WORKS, work)?, condition_type))
}

/// The names of `member1`'s objects of a kind.
fn names(world: &World, kind: Kind, namespace: &str) -> Result<Vec<Value>> {
    Ok(world.members[0].list(kind, namespace)?.iter().map(|object| object["metadata"]["name"].clone()).collect())
}

fn wait_for_namespace(world: &World, namespace: &str) -> Result<()> {
    until("the namespace on member1", || world.members[0].has(flotilla_e2e::kinds::NAMESPACE, "", namespace))
}

/// Edits an object, such as `deployment/web`, as a person does.
fn kubectl_patch(server: &flotilla_e2e::ApiServer, namespace: &str, object: &str, patch: Value) -> Result<()> {
    server.kubectl(&["patch", object, "-n", namespace, "--type=merge", "-p", &patch.to_string()]).map(drop)
}

fn empty_config_map(namespace: &str, name: &str) -> Value {
    objects::config_map(namespace, name, json!({}))
}
