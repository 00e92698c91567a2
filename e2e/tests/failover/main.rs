//! Moving workloads: application failover, taint policies and Remedies, drains, rebalances and the loss of a member.

mod application;
mod conditions;
mod members;
mod moves;
mod room;

use std::process::Command;

use flotilla_e2e::{
    Result, Shared, World, flotilla,
    kinds::{BINDING, CLUSTER},
    output,
};
use serde_json::Value;

/// The gate `Failover` is off, because only ClusterTaintPolicies need it.
static WORLD: Shared<World> = Shared::new(|| {
    let flags = ["--feature-gates=StatefulFailoverInjection=true", "--resource-eviction-rate=20"];
    let world = World::builder().members(2).flags(&flags).start()?;
    world.members.iter().try_for_each(members::start_controllers)?;
    Ok(world)
});

const BOTH: [&str; 2] = ["member1", "member2"];

/// `flotilla` with these arguments, aimed at the hub.
fn command(world: &World, arguments: &str) -> Result<Command> {
    let mut command = flotilla()?;
    command.args(arguments.split(' ')).arg("--kubeconfig").arg(world.hub.kubeconfig("admin")?);
    Ok(command)
}

fn run(world: &World, arguments: &str) -> Result<String> {
    output(&mut command(world, arguments)?, "")
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// A field of the binding of the Deployment `name`.
fn binding_field(world: &World, ns: &str, name: &str, pointer: &str) -> Result<Value> {
    world.hub.field(BINDING, ns, &format!("{name}-deployment"), pointer)
}

fn taint_keys(world: &World, cluster: &str) -> Result<Vec<Value>> {
    let taints = world.hub.field(CLUSTER, "", cluster, "/spec/taints")?;
    Ok(taints.as_array().into_iter().flatten().map(|taint| taint["key"].clone()).collect())
}
