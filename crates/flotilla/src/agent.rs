//! `flotilla agent`: serves the member that it runs in until it is told to stop: as an edge member through an MQTT
//! broker, or as a Pull member straight from the hub.

mod flags;
mod pull;

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use clap::{ArgGroup, Args, Command};
use flotilla_agent::Options;
use flotilla_edge::Config;
use flotilla_informer::{Client, Fence, RateLimit};
use flotilla_runtime::{Settings, flag};

use self::flags::PullFlags;
use crate::{
    controllers::AGENT_CONTROLLERS,
    kubeconfig,
    serving::{self, Serving},
};

/// The flags that mean something only with a broker.
const FOR_EDGE: [&str; 5] =
    ["mqtt_config", "record_namespace", "status_sync_interval", "resync_interval", "max_json_raw_length"];
/// The flags that mean something in either mode. All others are for a Pull member.
const FOR_BOTH: [&str; 13] = [
    "kubeconfig",
    "context",
    "cluster_name",
    "drift_repair",
    "cluster_status_update_frequency",
    "cluster_success_threshold",
    "cluster_failure_threshold",
    "kube_api_qps",
    "kube_api_burst",
    "metrics_bind_address",
    "health_probe_bind_address",
    "logging_format",
    "verbosity",
];
/// The flags that come with the shared controllers, and that only the manager acts on.
const FOR_MANAGER: [&str; 6] = [
    "cluster_monitor_period",
    "cluster_monitor_grace_period",
    "cluster_startup_grace_period",
    "deletion_guard",
    "enable_scheduler_estimator",
    "skipped_propagating_namespaces",
];

#[derive(Args)]
#[command(group(ArgGroup::new("mode").required(true).args(["mqtt_config", "karmada_kubeconfig"])))]
pub(crate) struct Flags {
    // First, because it keeps all flags for the controllers, and each later field takes its own out.
    #[command(flatten)]
    settings: Settings,
    /// The member's kubeconfig; else $KUBECONFIG, ~/.kube/config or the pod's ServiceAccount
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The member's name on the hub
    #[arg(long, value_name = "NAME")]
    cluster_name: String,
    /// For an edge member: the broker, credentials and topics, in Open Cluster Management's format
    #[arg(long, value_name = "FILE")]
    mqtt_config: Option<PathBuf>,
    /// With a broker: where the agent keeps a Secret for each work. With another one, it forgets what it has applied
    #[arg(long, value_name = "NAMESPACE", default_value = "kube-system")]
    record_namespace: String,
    /// With a broker: how often objects that cannot be watched are read
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = flag::period)]
    status_sync_interval: Duration,
    /// With a broker: how often the source is asked for anything that was missed
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = flag::period)]
    resync_interval: Duration,
    /// With a broker: the longest raw JSON value in feedback, unless the bundle is flotilla's
    #[arg(long, value_name = "BYTES", default_value = "1024")]
    max_json_raw_length: usize,
    /// Whether fields that the member's controllers add to an object stay, or are drift
    #[arg(long, value_name = "MODE", default_value = "ownership", value_parser = ["ownership", "strict"])]
    drift_repair: String,
    /// The time between checks of the member's health
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = flag::period)]
    cluster_status_update_frequency: Duration,
    /// How long the member must be healthy before it is Ready again
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = flag::duration)]
    cluster_success_threshold: Duration,
    /// How long the member must be unhealthy before it is not Ready
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = flag::duration)]
    cluster_failure_threshold: Duration,
    /// Requests per second to each resource of the hub, or with a broker of the member; 0 for no limit
    #[arg(long, value_name = "RATE", default_value = "40", value_parser = flag::rate)]
    kube_api_qps: f64,
    /// Requests to each such resource that may go at once
    #[arg(long, value_name = "N", default_value = "60")]
    kube_api_burst: u32,
    #[command(flatten)]
    serving: Serving,
    #[command(flatten)]
    pull: PullFlags,
}

/// Adds the controllers' flags, and refuses each flag in the mode in which it would do nothing.
pub(crate) fn complete(agent: Command) -> Command {
    Settings::add_flags_of(AGENT_CONTROLLERS, agent).mut_args(|flag| match flag.get_id().as_str() {
        name if FOR_BOTH.contains(&name) => flag,
        name if FOR_EDGE.contains(&name) => flag.conflicts_with("karmada_kubeconfig"),
        name if FOR_MANAGER.contains(&name) => flag.hide(true).conflicts_with("mode"),
        _ => flag.conflicts_with("mqtt_config"),
    })
}

pub(crate) async fn run(flags: Flags, ignored: &[&str]) -> Result<()> {
    flags.serving.init_logs();
    let Some(broker) = &flags.mqtt_config else { return pull::run(&flags, ignored).await };
    let mqtt = Config::load(broker)?;
    // Every step is safe to break off: the next agent works from the records.
    serving::until_stopped(serve(flags, mqtt)).await
}

async fn serve(flags: Flags, mqtt: Config) -> Result<()> {
    let config = kubeconfig::load(flags.kubeconfig.as_deref(), flags.context.as_deref()).await?;
    let limit = RateLimit { qps: flags.kube_api_qps, burst: flags.kube_api_burst };
    let member = Client::member(&flags.cluster_name, &config.into(), limit, Fence::default())
        .context("cannot use the member's kubeconfig; check its server, certificates and credentials")?;
    let endpoints = flags.serving.endpoints().await?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), cluster = flags.cluster_name, "starting");
    let options = Options {
        cluster: flags.cluster_name,
        record_namespace: flags.record_namespace,
        status_sync_interval: flags.status_sync_interval,
        resync_interval: flags.resync_interval,
        max_json_raw_length: flags.max_json_raw_length,
        is_strict: flags.drift_repair == "strict",
        heartbeat_period: flags.cluster_status_update_frequency,
        ready_thresholds: (flags.cluster_success_threshold, flags.cluster_failure_threshold),
    };
    Ok(flotilla_agent::run(member, mqtt, options, || endpoints.set_ready()).await?)
}
