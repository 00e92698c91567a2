//! Hand-written Works for `member1`.

use flotilla_e2e::{
    Kind, Result, World,
    kinds::WORK,
    objects::{self, With},
    until, until_eq, until_some,
};
use serde_json::{Value, json};

/// The execution namespace of `member1`.
pub(crate) const WORKS: &str = "karmada-es-member1";
pub(crate) const MANAGED: &str = "/metadata/labels/karmada.io~1managed";

pub(crate) fn work(name: &str, manifests: &[Value]) -> Value {
    objects::object(WORK, WORKS, name).with_spec(json!({"workload": {"manifests": manifests}}))
}

/// Creates a Work and waits until it is applied.
pub(crate) fn deliver(world: &World, name: &str, manifests: &[Value]) -> Result<()> {
    world.hub.create(&work(name, manifests))?;
    wait_applied(world, name)
}

pub(crate) fn set_manifests(world: &World, name: &str, manifests: &[Value]) -> Result<()> {
    world.hub.patch(WORK, WORKS, name, json!({"spec": {"workload": {"manifests": manifests}}})).map(drop)
}

pub(crate) fn wait_applied(world: &World, name: &str) -> Result<()> {
    until(&format!("Work {name} applied at its generation"), || {
        let work = world.hub.get(WORK, WORKS, name)?;
        let applied = objects::condition(&work, "Applied");
        Ok(applied["status"] == "True" && applied["observedGeneration"] == work["metadata"]["generation"])
    })
}

/// Waits until the Work's `Applied` is false for a cause that `words` are part of, and returns the message.
pub(crate) fn wait_failed(world: &World, name: &str, words: &str) -> Result<String> {
    until_some(&format!("Work {name} failing with {words:?}"), || {
        let applied = work_condition(world, name, "Applied")?;
        let message = applied["message"].as_str().filter(|message| message.contains(words));
        Ok(message.filter(|_| applied["status"] == "False").map(str::to_owned))
    })
}

/// Deletes a Work and waits until it is gone.
pub(crate) fn delete_work(world: &World, name: &str) -> Result<()> {
    world.hub.delete(WORK, WORKS, name)?;
    until_eq(&format!("Work {name} gone"), || world.hub.has(WORK, WORKS, name), false)
}

pub(crate) fn work_condition(world: &World, work: &str, condition_type: &str) -> Result<Value> {
    Ok(objects::condition(&world.hub.get(WORK, WORKS, work)?, condition_type))
}

/// The names of `member1`'s objects of a kind.
pub(crate) fn names(world: &World, kind: Kind, namespace: &str) -> Result<Vec<Value>> {
    Ok(world.members[0].list(kind, namespace)?.iter().map(|object| object["metadata"]["name"].clone()).collect())
}

pub(crate) fn wait_for_namespace(world: &World, namespace: &str) -> Result<()> {
    until("the namespace on member1", || world.members[0].has(flotilla_e2e::kinds::NAMESPACE, "", namespace))
}

/// Edits an object, such as `deployment/web`, as a person does.
pub(crate) fn kubectl_patch(
    server: &flotilla_e2e::ApiServer,
    namespace: &str,
    object: &str,
    patch: Value,
) -> Result<()> {
    server.kubectl(&["patch", object, "-n", namespace, "--type=merge", "-p", &patch.to_string()]).map(drop)
}

pub(crate) fn empty_config_map(namespace: &str, name: &str) -> Value {
    objects::config_map(namespace, name, json!({}))
}
