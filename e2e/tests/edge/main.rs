//! An edge member: the manager, a real broker, the real agent and a real API server.

mod delivery;
mod finished;
mod outages;
mod ownership;
mod restores;
mod rollouts;
mod safety;

use std::{path::PathBuf, process::Command};

use flotilla_e2e::{
    ApiServer, Broker, Fixture, Manager, Process, Result, Shared, World, flotilla,
    kinds::{CLUSTER, DEPLOYMENT},
    objects, output, until, until_eq,
};
use serde_json::{Value, json};

static EDGE: Shared<Edge> = Shared::new(Edge::start);

/// The edge member, and the namespace of its Works.
const SHOP: &str = "shop";
const WORKS: &str = "karmada-es-shop";

struct Edge {
    agent: Process,
    broker: Broker,
    world: World,
}

impl Edge {
    fn start() -> Result<Self> {
        let mut world = World::builder().members(1).start_idle()?;
        let broker = Broker::start(world.site())?;
        let config = format!("--mqtt-config={}", broker.config("hub", json!({}))?.display());
        world.manager = Manager::new(&world.hub, "manager", &[config.as_str(), "--cluster-monitor-period=1s"])?;
        world.manager.restart(&[])?;

        let printed = join(&world, SHOP, &broker)?;
        let agent = agent(&world.members[0], SHOP, world.site().write("printed.yaml", printed)?)?;
        let edge = Self { agent: world.site().spawn("agent", agent)?, broker, world };
        edge.wait_usable().map_err(|error| error.context(edge.world.site().keep_logs()))?;
        Ok(edge)
    }

    fn hub(&self) -> &ApiServer {
        &self.world.hub
    }

    fn member(&self) -> &ApiServer {
        &self.world.members[0]
    }

    fn wait_usable(&self) -> Result<()> {
        self.world.wait_ready(SHOP)?;
        until("the member's APIs, and no taint", || {
            let cluster = self.hub().get(CLUSTER, "", SHOP)?;
            Ok(cluster["status"]["apiEnablements"].is_array() && cluster["spec"]["taints"][0].is_null())
        })
    }

    /// Creates a Deployment, for a policy that exists, and follows it there and back.
    fn deploy(&self, ns: &str, name: &str) -> Result<()> {
        self.hub().create(&objects::deployment(ns, name, 2))?;
        self.roll_out(ns, name, 2)
    }

    fn scale(&self, ns: &str, name: &str, replicas: u32) -> Result<()> {
        self.hub().patch(DEPLOYMENT, ns, name, json!({"spec": {"replicas": replicas}})).map(drop)
    }

    /// Waits until the member has `replicas`, makes them ready, and waits until the template says so.
    fn roll_out(&self, ns: &str, name: &str, replicas: u32) -> Result<()> {
        self.wait_replicas(ns, name, replicas)?;
        self.member().report_ready(DEPLOYMENT, ns, name)?;
        self.wait_status(ns, name, replicas)
    }

    fn wait_replicas(&self, ns: &str, name: &str, replicas: u32) -> Result<()> {
        until_eq("the replicas on the member", || self.member().field(DEPLOYMENT, ns, name, "/spec/replicas"), replicas)
    }

    fn wait_status(&self, ns: &str, name: &str, replicas: u32) -> Result<()> {
        let shown = || {
            let template = self.hub().get(DEPLOYMENT, ns, name)?;
            let is_current = template["status"]["observedGeneration"] == template["metadata"]["generation"];
            Ok(if is_current { template["status"]["readyReplicas"].clone() } else { Value::Null })
        };
        until_eq("the ready replicas on the template", shown, replicas)
    }

    fn wait_no_work(&self, ns: &str, name: &str) -> Result<()> {
        until("the Work to go", || Ok(self.world.works_of(DEPLOYMENT, ns, name)?.is_empty()))
    }
}

impl Fixture for Edge {
    fn main_server(&self) -> &ApiServer {
        self.hub()
    }

    fn check(&self) -> Result<()> {
        self.world.check().and(self.agent.ensure_running())
    }

    fn restore(&self) -> Result<()> {
        self.world.restore()?;
        if self.broker.process.exit_status().is_some() {
            self.broker.restart()?;
        }
        if self.agent.exit_status().is_some() {
            self.agent.restart()?;
        }
        self.wait_usable()
    }
}

/// Runs `flotilla join --edge`, and returns what it printed.
fn join(world: &World, name: &str, broker: &Broker) -> Result<String> {
    let mut command = flotilla()?;
    command.args(["join", name, "--edge", "--broker", &broker.address(), "--kubeconfig"]);
    output(command.arg(world.hub.kubeconfig("admin")?), "")
}

fn agent(member: &ApiServer, name: &str, config: PathBuf) -> Result<Command> {
    let mut command = flotilla()?;
    command.args(["agent", "--metrics-bind-address=0", "--health-probe-bind-address=0", "--cluster-name", name]);
    command.arg("--kubeconfig").arg(member.kubeconfig("manager")?).arg("--mqtt-config").arg(config);
    Ok(command)
}

fn policy(ns: &str) -> Value {
    objects::policy(ns, "all", &[DEPLOYMENT.all()], &[SHOP])
}
