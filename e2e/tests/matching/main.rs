//! The detector alone, on a hub without members: claims and bindings.

mod bindings;
mod churn;
mod claims;
mod clusters;
mod guide;
mod kinds;
mod lazy;
mod policies;

use flotilla_e2e::{
    Kind, Result, Shared, World,
    kinds::{BINDING, CONFIG_MAP},
    objects::{config_map, policy},
    until_eq,
};
use serde_json::{Value, json};

const FLAGS: [&str; 5] = [
    "--controllers=detector,binding",
    "--feature-gates=PropagationPolicyPreemption=true,PriorityBasedScheduling=true,MultiplePodTemplatesScheduling=true",
    "--skipped-propagating-apis=v1/LimitRange",
    "--kube-api-qps=500",
    "--kube-api-burst=1000",
];

static WORLD: Shared<World> = Shared::new(|| World::builder().members(0).flags(&FLAGS).start());

const POLICY_ID: &str = "propagationpolicy.karmada.io/permanent-id";

/// The name of the policy, of either scope, that has claimed `object`; empty if none has.
fn holder(object: &Value) -> String {
    let name = |key: &str| object["metadata"]["annotations"][key].as_str();
    let names = name("propagationpolicy.karmada.io/name").into_iter();
    names.chain(name("clusterpropagationpolicy.karmada.io/name")).collect::<Vec<_>>().join(" and ")
}

fn binding_of(world: &World, kind: Kind, ns: &str, name: &str) -> Result<Value> {
    world.hub.get(BINDING, ns, &format!("{name}-{}", kind.name.to_lowercase()))
}

/// Waits until both the template and its binding carry the claim of `policy`, or none if that is empty.
fn wait_held(world: &World, kind: Kind, ns: &str, name: &str, policy: &str) -> Result<()> {
    let holders = || Ok([holder(&world.hub.get(kind, ns, name)?), holder(&binding_of(world, kind, ns, name)?)]);
    until_eq(&format!("the claims on {name} and its binding"), holders, [policy; 2])
}

/// The one cluster that the binding of a ConfigMap names; empty if there is no binding.
fn target(world: &World, ns: &str, name: &str) -> Result<String> {
    let placement = &binding_of(world, CONFIG_MAP, ns, name)?["spec"]["placement"];
    Ok(placement["clusterAffinity"]["clusterNames"][0].as_str().unwrap_or_default().to_owned())
}

/// Makes the ConfigMap `name` with a policy of that name, and returns their binding.
fn bound_config_map(world: &World, ns: &str, name: &str) -> Result<Value> {
    world.hub.create(&policy(ns, name, &[CONFIG_MAP.named(name)], &["east"]))?;
    world.hub.create(&config_map(ns, name, json!({"v": "1"})))?;
    wait_held(world, CONFIG_MAP, ns, name, name)?;
    binding_of(world, CONFIG_MAP, ns, name)
}
