//! What the manager and the agent share: the flags for metrics, probes and logs, and stopping on a signal.

use anyhow::{Context, Result};
use clap::Args;
use flotilla_runtime::{BindAddress, Endpoints, LogFormat, init_logs, metrics};
use tokio::signal::unix::{SignalKind, signal};

#[derive(Args)]
pub(crate) struct Serving {
    /// Where /metrics is served; 0 for nowhere
    #[arg(long, value_name = "ADDRESS", default_value = ":8080")]
    metrics_bind_address: BindAddress,
    /// Where /healthz and /readyz are served; 0 for nowhere
    #[arg(long, value_name = "ADDRESS", default_value = ":10357")]
    health_probe_bind_address: BindAddress,
    /// How log lines are written
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    logging_format: LogFormat,
    /// 4 or more adds debug lines
    #[arg(short = 'v', long = "v", value_name = "LEVEL", default_value = "0")]
    verbosity: u8,
}

impl Serving {
    pub(crate) fn init_logs(&self) {
        init_logs(self.logging_format, self.verbosity);
    }

    pub(crate) async fn endpoints(&self) -> Result<Endpoints> {
        Endpoints::serve(&self.metrics_bind_address, &self.health_probe_bind_address)
            .await
            .context("choose another --metrics-bind-address or --health-probe-bind-address")
    }
}

/// Logs the version and the controllers, and exports the version.
pub(crate) fn announce_start(controllers: &[&str]) {
    let version = env!("CARGO_PKG_VERSION");
    tracing::info!(version, controllers = %controllers.join(","), "starting");
    metrics::int_gauge("karmada_build_info", "Always 1; the label gives flotilla's version.", &["git_version"])
        .with_label_values(&[format!("flotilla-v{version}")])
        .set(1);
}

/// Drops `work` at SIGTERM or SIGINT, which counts as success.
pub(crate) async fn until_stopped(work: impl Future<Output = Result<()>>) -> Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tokio::select! {
        result = work => result,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    }
}
