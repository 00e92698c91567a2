//! A hub, its members and the manager.

use std::{
    iter,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    ApiServer, AuditMark, EtcdSnapshot, Kind, Manager, Process, Request, Site,
    kinds::{CLUSTER, NAMESPACE, SECRET, WORK},
    objects::{With, base64, condition, object},
    until_eq,
};

/// How long the manager must write nothing to count as settled.
const QUIET: Duration = Duration::from_millis(1500);
const SETTLE_LIMIT: Duration = Duration::from_secs(90);

/// What a [`World`] is to be made of.
pub struct WorldBuilder {
    members: usize,
    flags: Vec<String>,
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
        let hub = ApiServer::launch(site, "hub")?;
        let members = (1..=self.members).map(|number| ApiServer::launch(site, &format!("member{number}")));
        let members = members.collect::<Result<Vec<_>>>()?;
        hub.wait_ready()?;
        prepare_hub(&hub)?;
        let collector = hub.start_collector()?;
        members.iter().try_for_each(ApiServer::wait_ready)?;
        Ok(World { manager: Manager::new(&hub, "manager", &self.flags)?, collector, members, hub })
    }
}

fn prepare_hub(hub: &ApiServer) -> Result<()> {
    hub.install_flotilla_crds()?;
    ["karmada-system", "karmada-cluster"]
        .into_iter()
        .try_for_each(|name| hub.create(&object(NAMESPACE, "", name)).map(drop))
}

/// A standalone hub with members. Dropping it stops everything.
pub struct World {
    /// `flotilla manager`.
    pub manager: Manager,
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
        WorldBuilder { members: 2, flags: Vec::new() }
    }

    fn activate(&self) -> Result<()> {
        self.manager.restart(&[])?;
        for member in &self.members {
            self.join(member.name(), member.url(), "manager")?;
        }
        self.members.iter().try_for_each(|member| self.wait_ready(member.name()))
    }

    /// Where it all runs.
    pub fn site(&self) -> &Arc<Site> {
        self.hub.site()
    }

    /// The hub, then the members.
    pub fn servers(&self) -> impl Iterator<Item = &ApiServer> {
        iter::once(&self.hub).chain(&self.members)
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
        self.wait_for_no(|mark| mark.writes_in(namespace))
    }

    fn wait_for_no(&self, writes_since: impl Fn(&AuditMark) -> Result<Vec<Request>>) -> Result<()> {
        let started = Instant::now();
        loop {
            let mark = self.mark();
            thread::sleep(QUIET);
            let Some(write) = writes_since(&mark)?.pop() else { return Ok(()) };
            ensure!(started.elapsed() < SETTLE_LIMIT, "the manager keeps writing, such as {write:?}");
        }
    }
}
