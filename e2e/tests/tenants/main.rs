//! The limits of namespaces, tenants' roles, and what `status` and `explain` tell them.

mod causes;
mod guides;
mod limits;
mod roles;

use std::path::{Path, PathBuf};

use anyhow::ensure;
use flotilla_e2e::{
    Result, Shared, World, flotilla,
    kinds::{CLUSTER, CLUSTER_ROLE, NAMESPACE},
    objects::{self, With},
    output, until,
};
use serde_json::json;

const SELECTOR: &str = "flotilla.io/cluster-selector";
const BOTH: [&str; 2] = ["member1", "member2"];

static WORLD: Shared<World> = Shared::new(|| {
    let world = World::builder().members(2).start()?;
    world.hub.kubectl_apply(include_str!("../../../charts/flotilla/files/tenant-roles.yaml"))?;
    for name in BOTH {
        world.hub.patch(CLUSTER, "", name, json!({"metadata": {"labels": {"site": name}}}))?;
    }
    until("the roles to be aggregated", || {
        let rules = world.hub.field(CLUSTER_ROLE, "", "admin", "/rules")?.to_string();
        Ok(["resourcebindings", "overridepolicies", "deployments", "namespaces"].iter().all(|it| rules.contains(it)))
    })?;
    Ok(world)
});

/// Creates a namespace that has the limit `selector` from the start.
fn limited_namespace(world: &World, prefix: &str, selector: &str) -> Result<String> {
    let name = format!("{prefix}-limited");
    let limit = json!({"metadata": {"annotations": {SELECTOR: selector}}});
    world.hub.create(&objects::object(NAMESPACE, "", &name).with(limit)).map(|_| name)
}

/// The kubeconfig of a new account that has `role` in `namespace` and nothing else.
fn tenant(world: &World, namespace: &str, role: &str) -> Result<PathBuf> {
    let kubectl = |args: String| world.hub.kubectl(&Vec::from_iter(args.split(' ')));
    let name = role.replace(':', "-");
    kubectl(format!("create serviceaccount {name} -n {namespace}"))?;
    kubectl(format!(
        "create rolebinding {name} -n {namespace} --clusterrole={role} --serviceaccount={namespace}:{name}"
    ))?;
    world.hub.kubeconfig(kubectl(format!("create token {name} -n {namespace}"))?.trim())
}

fn run(kubeconfig: &Path, args: &str) -> Result<String> {
    output(flotilla()?.args(args.split(' ')).arg("--kubeconfig").arg(kubeconfig), "")
}

/// Returns the output that had all `parts`.
fn until_it_says(kubeconfig: &Path, args: &str, parts: &[&str]) -> Result<String> {
    let mut text = String::new();
    until(&format!("{args} to say {parts:?}"), || {
        text = run(kubeconfig, args)?;
        ensure!(parts.iter().all(|part| text.contains(part)), "{text}");
        Ok(true)
    })?;
    Ok(text)
}
