//! The autoscalers, on members that run Kubernetes' own controllers and serve aggregated metrics APIs.

mod agreement;
mod cron;
mod federated;
mod on_members;

use std::process::Command;

use anyhow::Context;
use flotilla_e2e::{
    ApiServer, Fixture, Kind, MetricsServer, Process, Result, Shared, World, flotilla,
    kinds::{BINDING, DEPLOYMENT, POD},
    objects::{self, With, running},
    until_eq,
};
use serde_json::{Value, json};

const FEDERATED_HPA: Kind = Kind::new("autoscaling.karmada.io/v1alpha1", "FederatedHPA");
const HPA: Kind = Kind::new("autoscaling/v2", "HorizontalPodAutoscaler");
const MEMBERS: [&str; 2] = ["member1", "member2"];
/// Both managers take these.
const PROMPT: [&str; 2] =
    ["--horizontal-pod-autoscaler-sync-period=1s", "--horizontal-pod-autoscaler-downscale-stabilization=0s"];

static FLEET: Shared<Fleet> = Shared::new(Fleet::start);

struct Fleet {
    /// One for each member.
    metrics: Vec<MetricsServer>,
    _controllers: Vec<Process>,
    world: World,
}

impl Fleet {
    fn start() -> Result<Self> {
        let world = World::builder().flags(&PROMPT).start()?;
        let (mut metrics, mut controllers) = (Vec::new(), Vec::new());
        for (member, custom_version) in world.members.iter().zip(["v1beta2", "v1beta1"]) {
            metrics.push(MetricsServer::start(member, custom_version)?);
            let mut command = Command::new("kube-controller-manager");
            command.arg("--kubeconfig").arg(member.kubeconfig("collector")?).args(PROMPT);
            command.args(["--controllers=deployment,replicaset,horizontalpodautoscaling", "--leader-elect=false"]);
            command.args(["--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"]);
            controllers.push(world.site().spawn(&format!("{}-controllers", member.name()), command)?);
        }
        Ok(Self { metrics, _controllers: controllers, world })
    }

    /// Creates the Deployment `web`, and a policy that sends it and any HPA to both members.
    fn deploy(&self, ns: &str, replicas: u32, scheduling: &str) -> Result<()> {
        let placement = json!({"placement": {"replicaScheduling": {"replicaSchedulingType": scheduling}}});
        self.world
            .hub
            .create(&objects::policy(ns, "web", &[DEPLOYMENT.all(), HPA.all()], &MEMBERS).with_spec(placement))?;
        self.world.hub.create(&objects::deployment(ns, "web", replicas)).map(drop)
    }

    /// The replicas of `web` on the hub and then on each member. Meanwhile it starts pods, as kubelets would.
    fn replicas(&self, ns: &str) -> Result<Vec<Value>> {
        for member in &self.world.members {
            for pod in member.list(POD, ns)?.iter().filter(|pod| pod["status"]["phase"] == "Pending") {
                // The pod may have been deleted since.
                let _ = member.patch_status(POD, ns, pod["metadata"]["name"].as_str().unwrap_or_default(), running());
            }
        }
        self.world.servers().map(|server| server.field(DEPLOYMENT, ns, "web", "/spec/replicas")).collect()
    }

    fn until_replicas(&self, ns: &str, wanted: [i32; 3]) -> Result<()> {
        let status = |kind, name| self.world.hub.field(kind, ns, name, "/status").unwrap_or_default();
        until_eq("the replicas on the hub and the members", || self.replicas(ns), wanted)
            .with_context(|| format!("{} {}", status(FEDERATED_HPA, "web"), status(BINDING, "web-deployment")))
    }

    /// Sets how many millicores the pods of `web` use in all, on each member.
    fn load(&self, ns: &str, millicores: [i64; 2]) {
        self.metrics.iter().zip(millicores).for_each(|(server, total)| server.set(ns, "*", "app/cpu", total));
    }

    /// Waits until `flotilla explain` says `words` about `web`.
    fn until_explained(&self, ns: &str, words: &str) -> Result<()> {
        self.until_printed(ns, &["explain", "deployment/web"], words)
    }

    /// Waits until `flotilla` with these `arguments` prints `words` about `ns`.
    fn until_printed(&self, ns: &str, arguments: &[&str], words: &str) -> Result<()> {
        let print = || {
            let mut command = flotilla()?;
            command.args(arguments).args(["-n", ns, "--kubeconfig"]).arg(self.world.hub.kubeconfig("admin")?);
            let text = String::from_utf8(flotilla_e2e::outcome(&mut command, "")?.stdout)?;
            Ok(if text.contains(words) { words.to_owned() } else { text })
        };
        until_eq("the output", print, words)
    }
}

impl Fixture for Fleet {
    fn main_server(&self) -> &ApiServer {
        &self.world.hub
    }

    fn check(&self) -> Result<()> {
        self.world.check()
    }

    fn restore(&self) -> Result<()> {
        self.world.restore()
    }
}

/// An autoscaler of `kind` that keeps each pod of `web` at 50 millicores.
fn autoscaler(kind: Kind, ns: &str, name: &str) -> Value {
    let cpu = json!({"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}});
    let metrics = json!([{"type": "Resource", "resource": cpu}]);
    let spec = json!({"scaleTargetRef": DEPLOYMENT.named("web"), "maxReplicas": 12, "metrics": metrics});
    objects::object(kind, ns, name).with_spec(spec)
}
