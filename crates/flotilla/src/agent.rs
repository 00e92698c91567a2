//! `flotilla agent`: serves the member that it runs in through an MQTT broker, until it is told to stop.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use clap::Args;
use flotilla_agent::Options;
use flotilla_edge::Config;
use flotilla_informer::{Client, Fence, RateLimit};
use flotilla_runtime::flag;

use crate::{
    kubeconfig,
    serving::{self, Serving},
};

#[derive(Args)]
pub(crate) struct Flags {
    /// The member's kubeconfig; else $KUBECONFIG, ~/.kube/config or the pod's ServiceAccount
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The member's name on the hub
    #[arg(long, value_name = "NAME")]
    cluster_name: String,
    /// The broker, credentials and topics, in Open Cluster Management's format
    #[arg(long, value_name = "FILE")]
    mqtt_config: PathBuf,
    /// Where the agent keeps a Secret for each work. With another one, it forgets what it has applied
    #[arg(long, value_name = "NAMESPACE", default_value = "kube-system")]
    record_namespace: String,
    /// How often objects that cannot be watched are read
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = flag::period)]
    status_sync_interval: Duration,
    /// How often the source is asked for anything that was missed
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = flag::period)]
    resync_interval: Duration,
    /// The longest raw JSON value in feedback, unless the bundle is flotilla's
    #[arg(long, value_name = "BYTES", default_value = "1024")]
    max_json_raw_length: usize,
    /// Whether fields that the member's controllers add to an object stay, or are drift
    #[arg(long, value_name = "MODE", default_value = "ownership", value_parser = ["ownership", "strict"])]
    drift_repair: String,
    /// The time between heartbeats
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = flag::period)]
    cluster_status_update_frequency: Duration,
    /// How long the member must be healthy before it is Ready again
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = flag::duration)]
    cluster_success_threshold: Duration,
    /// How long the member must be unhealthy before it is not Ready
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = flag::duration)]
    cluster_failure_threshold: Duration,
    /// Requests per second to each resource of the member; 0 for no limit
    #[arg(long, value_name = "RATE", default_value = "40", value_parser = flag::rate)]
    kube_api_qps: f64,
    /// Requests to each resource of the member that may go at once
    #[arg(long, value_name = "N", default_value = "60")]
    kube_api_burst: u32,
    #[command(flatten)]
    serving: Serving,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    flags.serving.init_logs();
    // Every step is safe to break off: the next agent works from the records.
    serving::until_stopped(serve(flags)).await
}

async fn serve(flags: Flags) -> Result<()> {
    let mqtt = Config::load(&flags.mqtt_config)?;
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
