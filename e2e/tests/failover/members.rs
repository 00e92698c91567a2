//! Members that run Kubernetes' own Deployment and ReplicaSet controllers. A test decides when their pods get ready.

use std::process::Command;

use flotilla_e2e::{ApiServer, Kind, Process, Result, World, kinds::DEPLOYMENT, objects::condition, until_eq};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::binding_field;

pub(crate) const POD: Kind = Kind::new("v1", "Pod");
/// A pod with this image never gets ready.
pub(crate) const BROKEN_IMAGE: &str = "broken";

static CONTROLLERS: Mutex<Vec<Process>> = Mutex::new(Vec::new());

pub(crate) fn start_controllers(member: &ApiServer) -> Result<()> {
    let mut command = Command::new("kube-controller-manager");
    command.arg("--kubeconfig").arg(member.kubeconfig("admin")?);
    command.arg("--controllers=deployment,replicaset,resourcequota,garbagecollector");
    command.args(["--leader-elect=false", "--secure-port=0"]);
    CONTROLLERS.lock().push(member.site().spawn(&format!("{}-controllers", member.name()), command)?);
    Ok(())
}

/// Reports the pods of `ns` as ready, as a kubelet would.
pub(crate) fn start_pods(member: &ApiServer, ns: &str) -> Result<()> {
    for pod in member.list(POD, ns)? {
        if pod["spec"]["containers"][0]["image"] != BROKEN_IMAGE && condition(&pod, "Ready").is_null() {
            let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
            member.patch_status(POD, ns, pod["metadata"]["name"].as_str().unwrap_or_default(), status)?;
        }
    }
    Ok(())
}

/// Starts pods until the binding of the Deployment `name` reports `ready` replicas, cluster by cluster, and no fault.
pub(crate) fn run_until_healthy(world: &World, ns: &str, name: &str, ready: &[u64]) -> Result<()> {
    let reported = || {
        world.members.iter().try_for_each(|member| start_pods(member, ns))?;
        let items = binding_field(world, ns, name, "/status/aggregatedStatus")?;
        let count = |item: &Value| item["status"]["readyReplicas"].as_u64().filter(|_| item["health"] == "Healthy");
        Ok(Vec::from_iter(items.as_array().into_iter().flatten().map(|item| count(item).unwrap_or(0))))
    };
    until_eq(&format!("{name} to be healthy"), reported, ready)
}

/// The number at `pointer` in each member's copy of the Deployment `name`, or 0.
pub(crate) fn counts(world: &World, ns: &str, name: &str, pointer: &str) -> Result<Vec<u64>> {
    world.members.iter().map(|member| Ok(member.field(DEPLOYMENT, ns, name, pointer)?.as_u64().unwrap_or(0))).collect()
}
