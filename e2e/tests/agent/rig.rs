//! A broker, an agent, and a source that sends what a test says.

use std::{
    io::{Read, Write},
    net::TcpStream,
    path::Path,
    process::Command,
    sync::Arc,
};

use anyhow::Context;
use flotilla_e2e::{ApiServer, Broker, Process, Result, flotilla, free_port, objects, until, until_some};
use flotilla_edge::{Action, Body, Config, Incoming, Link, Role, WorkRef};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

pub(crate) struct Rig {
    pub agent: Process,
    pub broker: Broker,
    cluster: String,
    metrics_port: u16,
    link: Link,
    heard: Arc<Mutex<Vec<Body>>>,
    runtime: Runtime,
}

impl Rig {
    pub(crate) fn start(member: &ApiServer, cluster: &str) -> Result<Self> {
        Self::on(Broker::start(member.site())?, member, cluster, json!({}))
    }

    /// Both ends get a config file with the fields of `extra`.
    pub(crate) fn on(broker: Broker, member: &ApiServer, cluster: &str, extra: Value) -> Result<Self> {
        let (config, runtime) = (broker.config(cluster, extra)?, Runtime::new()?);
        let (link, mut inbox) = runtime.block_on(async { Link::open(Config::load(&config)?, Role::Source, "test") })?;
        let heard = Arc::<Mutex<Vec<Body>>>::default();
        let log = heard.clone();
        runtime.spawn(async move {
            loop {
                if let Incoming::Event(event) = inbox.next().await {
                    log.lock().push(event.body);
                }
            }
        });
        until("the source to connect", || Ok(link.is_connected()))?;
        let metrics_port = free_port()?;
        let agent = agent(member, cluster, &config, metrics_port)?;
        let rig = Self { agent, broker, cluster: cluster.into(), metrics_port, link, heard, runtime };
        rig.resync_request().map(|_| rig)
    }

    pub(crate) fn publish(&self, body: &Body) -> Result<()> {
        until("the source to connect", || Ok(self.link.is_connected()))?;
        Ok(self.runtime.block_on(self.link.publish(&self.cluster, body))?)
    }

    pub(crate) fn send(&self, id: &str, version: i32, bundle: &Value) -> Result<()> {
        let (work, bundle) =
            (WorkRef { id: id.into(), version, metadata: None }, serde_json::from_value(bundle.clone())?);
        self.publish(&Body::Spec { action: Action::Create, work, bundle })
    }

    /// Sends a spec, and returns its `Applied` condition once that has `status`.
    pub(crate) fn apply(&self, id: &str, version: i32, bundle: &Value, status: &str) -> Result<Value> {
        self.send(id, version, bundle)?;
        until_some("Applied", || {
            let applied = self.condition(id, "Applied");
            Ok((applied["observedGeneration"] == version && applied["status"] == status).then_some(applied))
        })
    }

    /// Has another work applied and reported on.
    pub(crate) fn send_sentinel(&self, namespace: &str) -> Result<()> {
        let name = format!("{}work", flotilla_e2e::SENTINEL);
        self.apply(&name, 1, &maps(namespace, &[&name], "1"), "True").map(drop)
    }

    /// Sends a deletion that has only the id.
    pub(crate) fn begin_deletion(&self, id: &str) -> Result<()> {
        let work = WorkRef { id: id.into(), ..WorkRef::default() };
        self.publish(&Body::Delete { action: Action::Delete, work, since: "2026-01-01T00:00:00Z".parse()? })
    }

    pub(crate) fn delete(&self, id: &str) -> Result<()> {
        self.begin_deletion(id)?;
        self.wait_deleted(id)
    }

    pub(crate) fn wait_deleted(&self, id: &str) -> Result<()> {
        until("Deleted", || Ok(self.condition(id, "Deleted")["status"] == "True"))
    }

    /// The last status that was heard of a work.
    pub(crate) fn status(&self, id: &str) -> Value {
        let about = |body: &Body| match body {
            Body::Status { work, status, .. } if work.id == id => Some(json!(status)),
            _ => None,
        };
        self.last(about).unwrap_or_default()
    }

    pub(crate) fn condition(&self, id: &str, name: &str) -> Value {
        objects::condition(&json!({"status": self.status(id)}), name)
    }

    pub(crate) fn last<T>(&self, pick: impl Fn(&Body) -> Option<T>) -> Option<T> {
        self.heard.lock().iter().rev().find_map(pick)
    }

    pub(crate) fn forget(&self) {
        self.heard.lock().clear();
    }

    /// Waits for a resync request, and returns what it lists.
    pub(crate) fn resync_request(&self) -> Result<Value> {
        let listed = |body: &Body| if let Body::SpecResync(held) = body { Some(json!(held)) } else { None };
        until_some("a resync request", || Ok(self.last(listed)))
    }

    pub(crate) fn dropped(&self, reason: &str) -> Result<u64> {
        let (mut socket, mut text) = (TcpStream::connect(("127.0.0.1", self.metrics_port))?, String::new());
        socket.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
        socket.read_to_string(&mut text)?;
        let series = format!("flotilla_edge_dropped_messages_total{{reason=\"{reason}\"}} ");
        Ok(text.lines().find_map(|line| line.strip_prefix(&series)).context("no such series")?.parse()?)
    }
}

/// An agent that keeps its records in the namespace that is named like its cluster.
pub(crate) fn agent(member: &ApiServer, cluster: &str, config: &Path, metrics_port: u16) -> Result<Process> {
    let command = agent_command(member, cluster, config, metrics_port)?;
    member.site().spawn(&format!("agent-{cluster}-{metrics_port}"), command)
}

pub(crate) fn agent_command(member: &ApiServer, cluster: &str, config: &Path, metrics_port: u16) -> Result<Command> {
    let mut command = flotilla()?;
    let token = member.account_token(
        &format!("agent-{metrics_port}"),
        json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]),
    )?;
    command.args(["agent", "--health-probe-bind-address=0", "--status-sync-interval=1s", "--resync-interval=2s"]).args(
        [
            format!("--kubeconfig={}", member.kubeconfig(&token)?.display()),
            format!("--cluster-name={cluster}"),
            format!("--record-namespace={cluster}"),
            format!("--mqtt-config={}", config.display()),
            format!("--metrics-bind-address=127.0.0.1:{metrics_port}"),
        ],
    );
    Ok(command)
}

/// A bundle of ConfigMaps whose key `v` has `value`.
pub(crate) fn maps(namespace: &str, names: &[&str], value: &str) -> Value {
    let manifests = names.iter().map(|name| objects::config_map(namespace, name, json!({"v": value})));
    json!({"manifests": manifests.collect::<Vec<_>>()})
}

/// Names a ConfigMap in a bundle's terms.
pub(crate) fn map_id(namespace: &str, name: &str) -> Value {
    json!({"resource": "configmaps", "namespace": namespace, "name": name})
}
