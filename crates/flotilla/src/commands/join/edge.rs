//! `flotilla join --edge`: registers a member that only its agent can reach, and prints what that agent needs.

use anyhow::{Result, ensure};
use flotilla_api::{ObjectKey, cluster::Cluster, keys};
use flotilla_inspect::HubReader;
use flotilla_join::{cluster_name, ensure_object};
use serde_json::json;

use super::description::DescriptionFlags;
use crate::commands::output::say;

#[derive(clap::Args)]
pub(super) struct EdgeFlags {
    /// Register a member whose agent dials out to an MQTT broker. Needs no access to the member
    #[arg(long, conflicts_with_all = ["cluster_kubeconfig", "cluster_context", "cluster_endpoint"])]
    pub(super) edge: bool,
    /// With --edge: the broker as the member reaches it
    #[arg(long, value_name = "HOST:PORT", requires = "edge", value_parser = address)]
    broker: Option<String>,
    /// With --edge: the hub's name in the topics of the manager's --mqtt-config
    #[arg(long, value_name = "NAME", default_value = "hub", requires = "edge", value_parser = cluster_name)]
    source_id: String,
}

fn address(text: &str) -> Result<String, String> {
    let is_host =
        |host: &str| !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c));
    let parts =
        text.rsplit_once(':').filter(|(host, port)| is_host(host) && port.parse().is_ok_and(|port: u16| port > 0));
    parts.map(|_| text.to_owned()).ok_or_else(|| "expected host:port, with no scheme".into())
}

pub(super) async fn run(name: &str, flags: &EdgeFlags, description: &DescriptionFlags, hub: &HubReader) -> Result<()> {
    let key = ObjectKey::global(name);
    if let Some(joined) = hub.get::<Cluster>(&Cluster::GVK, &key).await? {
        let is_leaving = joined.metadata.is_deleting();
        ensure!(!is_leaving, "{name} is still being unjoined; wait for that with `flotilla unjoin {name}`");
        ensure!(joined.is_edge(), "the name {name} belongs to a member that is no edge member");
    }
    let fields = json!({"metadata": {"labels": {keys::EDGE: "true"}}, "spec": {"syncMode": "Pull"}});
    ensure_object(&hub.client, &Cluster::GVK, &key, description.add_to(fields)).await?;
    instructions(name, flags).lines().try_for_each(say)
}

/// The agent's config file, with all else as comments.
fn instructions(name: &str, EdgeFlags { broker, source_id, .. }: &EdgeFlags) -> String {
    let broker = broker.as_deref().unwrap_or("BROKER_HOST:PORT");
    format!(
        r#"# {name} is joined as an edge member. It is ready once its agent reports to a manager that has --mqtt-config.
# Save this text on the member as mqtt.yaml, add the broker's credentials, and run:
#   flotilla agent --kubeconfig=MEMBER_KUBECONFIG --cluster-name={name} --mqtt-config=mqtt.yaml
brokerHost: "{broker}"
# username: {name}
# password: ...
# TLS is on, with the system's roots, unless the broker is on loopback. Name a private CA, or turn TLS off:
# caFile: ca.crt
# plainText: true
topics:
  sourceEvents: sources/{source_id}/clusters/+/sourceevents
  agentEvents: sources/{source_id}/clusters/+/agentevents
  sourceBroadcast: sources/+/sourcebroadcast
  agentBroadcast: clusters/+/agentbroadcast"#
    )
}
