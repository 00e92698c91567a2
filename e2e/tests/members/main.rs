//! The commands that reach members as their user, on members that run Kubernetes' own workload controllers.

mod adoption;
mod preview;
mod reading;
mod user;

use std::process::Command;

use flotilla_e2e::{
    ApiServer, Kind, Process, Result, Shared, World,
    kinds::{DEPLOYMENT, POD},
    until,
};
use parking_lot::Mutex;
use serde_json::Value;

static WORLD: Shared<World> = Shared::new(|| {
    let world = World::builder().members(2).start()?;
    world.members.iter().try_for_each(start_controllers)?;
    Ok(world)
});
static CONTROLLERS: Mutex<Vec<Process>> = Mutex::new(Vec::new());

const BOTH: [&str; 2] = ["member1", "member2"];

fn start_controllers(member: &ApiServer) -> Result<()> {
    let mut command = Command::new("kube-controller-manager");
    command.arg("--kubeconfig").arg(member.kubeconfig("admin")?);
    command.args(["--controllers=deployment,replicaset", "--leader-elect=false", "--secure-port=0"]);
    CONTROLLERS.lock().push(member.site().spawn(&format!("{}-controllers", member.name()), command)?);
    Ok(())
}

/// Creates `object` on `member` as a person would.
fn install(member: &ApiServer, object: &Value) -> Result<()> {
    member.kubectl_apply(&object.to_string()).map(drop)
}

/// The UIDs of the pods and ReplicaSets in `ns`, once each Deployment's controller has caught up and made its pods.
fn running(member: &ApiServer, ns: &str) -> Result<Vec<Value>> {
    until("the controllers to catch up", || {
        let (deployments, pods) = (member.list(DEPLOYMENT, ns)?, member.list(POD, ns)?);
        let wanted: u64 = deployments.iter().filter_map(|it| it["spec"]["replicas"].as_u64()).sum();
        let is_seen = |it: &Value| it["status"]["observedGeneration"] == it["metadata"]["generation"];
        Ok(deployments.iter().all(is_seen) && pods.len() as u64 >= wanted)
    })?;
    let objects = [member.list(POD, ns)?, member.list(Kind::new("apps/v1", "ReplicaSet"), ns)?].concat();
    Ok(objects.iter().map(|object| object["metadata"]["uid"].clone()).collect())
}
