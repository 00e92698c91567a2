//! An MQTT broker.

use std::{
    net::{Ipv4Addr, TcpStream},
    path::PathBuf,
    process::Command,
    sync::Arc,
};

use anyhow::Result;
use serde_json::{Value, json};

use crate::{Process, Site, free_port, objects::With, until};

/// `mosquitto` from `PATH` on loopback, for a source called `hub`. It keeps nothing across restarts.
pub struct Broker {
    /// The process, to kill or signal.
    pub process: Process,
    port: u16,
    site: Arc<Site>,
}

impl Broker {
    /// A ready broker that admits anyone.
    pub fn start(site: &Arc<Site>) -> Result<Self> {
        Self::with_settings(site, "allow_anonymous true")
    }

    /// A ready broker with these lines of `mosquitto.conf` after its listener.
    pub fn with_settings(site: &Arc<Site>, settings: &str) -> Result<Self> {
        let port = free_port()?;
        // Started as root, it would become another user, who cannot read the site's files.
        let text = format!("user root\nmax_queued_messages 100000\nlistener {port} 127.0.0.1\n{settings}\n");
        let mut command = Command::new("mosquitto");
        command.arg("-c").arg(site.write(&format!("broker-{port}.conf"), text)?);
        let broker = Self { process: site.spawn("broker", command)?, port, site: site.clone() };
        broker.wait_ready().map(|()| broker)
    }

    /// Where it listens, as `host:port`.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// Writes `<name>.mqtt.yaml`, which serves either end, with the fields of `extra`, and returns its path.
    pub fn config(&self, name: &str, extra: Value) -> Result<PathBuf> {
        let topics = json!({
            "sourceEvents": "sources/hub/clusters/+/sourceevents",
            "agentEvents": "sources/hub/clusters/+/agentevents",
            "sourceBroadcast": "sources/+/sourcebroadcast",
            "agentBroadcast": "clusters/+/agentbroadcast",
        });
        let config = json!({"brokerHost": self.address(), "topics": topics}).with(extra);
        self.site.write(&format!("{name}.mqtt.yaml"), config.to_string())
    }

    /// Kills it if it runs, starts it on the same port, and waits until it is ready.
    pub fn restart(&self) -> Result<()> {
        self.process.restart()?;
        self.wait_ready()
    }

    fn wait_ready(&self) -> Result<()> {
        let is_up = || TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_ok();
        until("the broker", || Ok(self.process.exit_status().is_some() || is_up()))?;
        self.process.ensure_running()
    }
}
