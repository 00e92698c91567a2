//! A hub, its members and the manager.

use std::{iter, sync::Arc, thread, time::Duration};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    ApiServer, AuditMark, EtcdSnapshot, Kind, Manager, PULL_MEMBER, Process, Refusal, Request, Site,
    kinds::{CLUSTER, NAMESPACE, SECRET, WORK},
    objects::{With, base64, condition, object},
    until_eq, within,
};

/// How long the manager must write nothing to count as settled.
const QUIET: Duration = Duration::from_millis(1500);
/// A manager that writes in so many periods of [`QUIET`] will not stop.
const SETTLE_ROUNDS: usize = 60;
/// The queues serve all namespaces, so a test beside this one can keep them busy for as many seconds as it lasts.
const LONGEST_TEST: u64 = 600;
/// As on the chart's hub, a webhook configuration is only a template.
const NO_WEBHOOKS: &str = "--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook";

/// What a [`World`] is to be made of.
pub struct WorldBuilder {
    members: usize,
    flags: Vec<String>,
    hub_calls_webhooks: bool,
    pull: bool,
}

impl WorldBuilder {
    /// How many members to start, called `member1`, `member2` and so on. The default is two.
    pub fn members(mut self, members: usize) -> Self {
        self.members = members;
        self
    }

    /// Flags for every run of the manager; see [`Manager`].
    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|&flag| flag.to_owned()));
        self
    }

    /// Has the hub call admission webhooks, as Karmada's does.
    pub fn hub_calls_webhooks(mut self) -> Self {
        self.hub_calls_webhooks = true;
        self
    }

    /// Whether `member1` is a Pull member, with an agent.
    pub fn pull(mut self, pull: bool) -> Self {
        self.pull = pull;
        self
    }

    /// Starts everything, joins the members and waits until they are Ready.
    pub fn start(self) -> Result<World> {
        let world = self.start_idle()?;
        world.activate().with_context(|| world.site().keep_logs())?;
        Ok(world)
    }

    /// Starts the servers and installs the CRDs, but neither starts the manager nor joins a member.
    pub fn start_idle(self) -> Result<World> {
        let site = Site::start()?;
        self.build(&site).with_context(|| site.keep_logs())
    }

    fn build(self, site: &Arc<Site>) -> Result<World> {
        let hub = ApiServer::launch_with(site, "hub", (!self.hub_calls_webhooks).then_some(NO_WEBHOOKS))?;
        let members = (1..=self.members).map(|number| ApiServer::launch(site, &format!("member{number}")));
        let members = members.collect::<Result<Vec<_>>>()?;
        hub.wait_ready()?;
        prepare_hub(&hub)?;
        let collector = hub.start_collector()?;
        members.iter().try_for_each(ApiServer::wait_ready)?;
        let agent = members.first().filter(|_| self.pull).map(|it| Manager::agent(it, &hub.kubeconfig("agent")?));
        let (manager, agent) = (Manager::new(&hub, "manager", &self.flags)?, agent.transpose()?);
        Ok(World { manager, agent, collector, members, hub })
    }
}

fn prepare_hub(hub: &ApiServer) -> Result<()> {
    hub.install_flotilla_crds()?;
    for name in ["karmada-system", "karmada-cluster"] {
        match hub.create(&object(NAMESPACE, "", name)) {
            // A manager that has outlived a rebuild makes the namespace of its Lease itself.
            Err(error) if error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.code == 409) => {}
            created => drop(created?),
        }
    }
    Ok(())
}

/// A standalone hub with members. Dropping it stops everything.
pub struct World {
    /// `flotilla manager`.
    pub manager: Manager,
    /// `flotilla agent`, if `member1` is a Pull member.
    pub agent: Option<Manager>,
    /// The hub's garbage collector and namespace controller.
    pub collector: Process,
    /// The member clusters, which run no controllers.
    pub members: Vec<ApiServer>,
    /// The hub.
    pub hub: ApiServer,
}

impl World {
    /// A world of two members, until told otherwise.
    pub fn builder() -> WorldBuilder {
        WorldBuilder { members: 2, flags: Vec::new(), hub_calls_webhooks: false, pull: false }
    }

    fn activate(&self) -> Result<()> {
        self.manager.restart(&[])?;
        for member in &self.members {
            match self.agent.is_some() && member.name() == PULL_MEMBER {
                true => self.register_agent(&[])?,
                false => self.join(member.name(), member.url(), "manager")?,
            }
        }
        self.members.iter().try_for_each(|member| self.wait_schedulable(member.name()))
    }

    /// Where it all runs.
    pub fn site(&self) -> &Arc<Site> {
        self.hub.site()
    }

    /// The hub, then the members.
    pub fn servers(&self) -> impl Iterator<Item = &ApiServer> {
        iter::once(&self.hub).chain(&self.members)
    }

    /// The manager, then any agent.
    pub fn programs(&self) -> impl Iterator<Item = &Manager> {
        iter::once(&self.manager).chain(&self.agent)
    }

    /// Restores the hub, and restarts its garbage collector, whose watches would not notice.
    pub fn restore_hub(&self, snapshot: &EtcdSnapshot) -> Result<()> {
        self.hub.restore_snapshot(snapshot)?;
        self.collector.restart()
    }

    /// Makes the hub an empty one with flotilla's CRDs and no member, and restarts its garbage collector.
    pub fn rebuild_hub(&self) -> Result<()> {
        self.hub.rebuild()?;
        prepare_hub(&self.hub)?;
        self.collector.restart()
    }

    /// Starts one more API server, which is not joined, and waits until it is ready.
    pub fn spare_server(&self, name: &str) -> Result<ApiServer> {
        let server = ApiServer::launch(self.site(), name)?;
        server.wait_ready()?;
        Ok(server)
    }

    /// Registers the API server at `url` as the Push cluster `name`, with its Secret in `karmada-cluster`.
    pub fn join(&self, name: &str, url: &str, token: &str) -> Result<()> {
        let data = json!({"token": base64(token), "caBundle": base64(&self.site().pki().ca)});
        self.hub.create(&object(SECRET, "karmada-cluster", name).with(json!({"data": data})))?;
        let secret = json!({"namespace": "karmada-cluster", "name": name});
        let spec = json!({"id": name, "syncMode": "Push", "apiEndpoint": url, "secretRef": secret});
        self.hub.create(&object(CLUSTER, "", name).with_spec(spec)).map(drop)
    }

    /// The status of a Cluster's condition, such as `"True"`, or null.
    pub fn cluster_condition(&self, cluster: &str, condition_type: &str) -> Result<Value> {
        Ok(condition(&self.hub.get(CLUSTER, "", cluster)?, condition_type)["status"].clone())
    }

    /// Waits until the manager calls `cluster` Ready.
    pub fn wait_ready(&self, cluster: &str) -> Result<()> {
        until_eq(&format!("{cluster} to be Ready"), || self.cluster_condition(cluster, "Ready"), "True")
    }

    /// Also waits for the taint to go, which follows `Ready`. Replicas that are divided before then miss the cluster.
    pub(crate) fn wait_schedulable(&self, cluster: &str) -> Result<()> {
        self.wait_ready(cluster)?;
        let is_tainted = || {
            let taints = self.hub.field(CLUSTER, "", cluster, "/spec/taints")?.to_string();
            Ok(taints.contains("cluster.karmada.io/not-ready"))
        };
        until_eq(&format!("the taint of {cluster} to go"), is_tainted, false)
    }

    /// Installs a CustomResourceDefinition on the hub and on every member.
    pub fn install_everywhere(&self, crd: &Value) -> Result<()> {
        self.servers().try_for_each(|server| server.install(crd))
    }

    /// The names of the members that hold the object.
    pub fn holders(&self, kind: Kind, namespace: &str, name: &str) -> Result<Vec<&str>> {
        let mut holders = Vec::new();
        for member in &self.members {
            if member.has(kind, namespace, name)? {
                holders.push(member.name());
            }
        }
        Ok(holders)
    }

    /// The Works that carry the object, in order of their clusters' names.
    pub fn works_of(&self, kind: Kind, namespace: &str, name: &str) -> Result<Vec<Value>> {
        let is_it = |manifest: &Value| {
            Kind::of(manifest).is_ok_and(|its| its == kind)
                && manifest["metadata"]["name"] == name
                && manifest["metadata"]["namespace"].as_str().unwrap_or_default() == namespace
        };
        let mut works = self.hub.list(WORK, "")?;
        works.retain(|work| work["spec"]["workload"]["manifests"].as_array().is_some_and(|all| all.iter().any(is_it)));
        Ok(works)
    }

    /// The present moment in the audit logs of the hub and all members.
    pub fn mark(&self) -> AuditMark {
        AuditMark::now(self.servers().map(ApiServer::audit_log))
    }

    /// Waits until the manager has stopped writing, anywhere. For tests that have the world to themselves.
    pub fn settle(&self) -> Result<()> {
        self.wait_for_no(AuditMark::writes)
    }

    /// Waits until the manager has stopped writing to objects in `namespace`, on the hub and the members.
    pub fn settle_in(&self, namespace: &str) -> Result<()> {
        within(LONGEST_TEST, || self.wait_for_no(|mark| mark.writes_in(namespace)))
    }

    fn wait_for_no(&self, writes_since: impl Fn(&AuditMark) -> Result<Vec<Request>>) -> Result<()> {
        let mut rounds = 0;
        loop {
            rounds += 1;
            self.wait_for_queues()?;
            let mark = self.mark();
            thread::sleep(QUIET);
            self.wait_for_queues()?;
            let Some(write) = writes_since(&mark)?.pop() else { return Ok(()) };
            ensure!(rounds < SETTLE_ROUNDS, "the manager keeps writing, such as {write:?}");
        }
    }

    /// Some writes are put off for longer than [`QUIET`], to be merged with later changes.
    fn wait_for_queues(&self) -> Result<()> {
        for program in self.programs().filter(|it| it.process().is_ok_and(|process| process.exit_status().is_none())) {
            let due = || Ok(program.metric("flotilla_workqueue_due_keys", &[])?.unwrap_or_default());
            until_eq("the queues to empty", due, 0.0)?;
        }
        Ok(())
    }
}
