//! `flotilla manager`: connects to the hub, wins the Lease and runs the chosen controllers until it is told to stop.

mod advice;
mod dry_run;
mod flags;
pub(crate) mod ignored;
pub(crate) mod preflight;
mod selection;
mod simulation;

use std::time::Duration;

use anyhow::Result;
use flotilla_informer::{Client, Fence, Members};
use flotilla_runtime::{Context, Leadership, Presence, metrics};

pub(crate) use self::{
    flags::Flags,
    selection::Selection,
    simulation::{Simulation, Webhook},
};
use crate::{kubeconfig, serving};

/// How often the hub is asked whether its kinds have changed. While they have not, it answers with no body.
const DISCOVERY_PERIOD: Duration = Duration::from_secs(5);
const RELEASE_DEADLINE: Duration = Duration::from_secs(3);

pub(crate) async fn run(flags: Flags, ignored: &[&str]) -> Result<()> {
    flags.serving.init_logs();
    let chosen = Selection::new(&flags.controllers, &flags.settings)?;
    advice::name_what_has_no_effect(&flags, ignored, &chosen);
    // Signals are not caught yet: a dry run that is interrupted must not look like one that found nothing.
    if flags.dry_run {
        return dry_run::run(&flags, chosen).await;
    }
    let (fence, mut leadership, mut presence) = (Fence::default(), None, None);
    // Every step is safe to break off: after a stop, the next manager works from what the servers hold.
    let result = serving::until_stopped(manage(&flags, &chosen, &fence, &mut leadership, &mut presence)).await;
    fence.close();
    tracing::info!("stopping");
    if let Some(leadership) = leadership
        && let Ok(Err(error)) = tokio::time::timeout(RELEASE_DEADLINE, leadership.release()).await
    {
        tracing::warn!(%error, "cannot free the Lease; a standby takes over when it expires");
    }
    if let Some(presence) = presence {
        // If this fails, the Lease expires.
        let _ = tokio::time::timeout(RELEASE_DEADLINE, presence.end()).await;
    }
    result
}

async fn manage(
    flags: &Flags,
    chosen: &Selection,
    fence: &Fence,
    leadership: &mut Option<Leadership>,
    presence: &mut Option<Presence>,
) -> Result<()> {
    let election = flags.election()?;
    let version = env!("CARGO_PKG_VERSION");
    tracing::info!(version, controllers = %chosen.names().join(","), "starting");
    metrics::int_gauge("karmada_build_info", "Always 1; the label gives flotilla's version.", &["git_version"])
        .with_label_values(&[format!("flotilla-v{version}")])
        .set(1);

    let config = kubeconfig::load(flags.kubeconfig.as_deref(), flags.context.as_deref()).await?;
    let endpoints = flags.serving.endpoints().await?;
    let (hub, standalone) =
        preflight::connect(config, flags.hub_limit(), fence.clone(), preflight::START_TIMEOUT).await?;
    endpoints.set_ready();

    if let Some(election) = election {
        *leadership = Some(election.win(&hub, fence.clone()).await);
    }
    let lost = async {
        match leadership {
            Some(leadership) => leadership.keep().await,
            None => match presence.insert(Presence::new(&hub, &flags.leader_elect_resource_namespace)).keep().await {},
        }
    };
    let members = Members::new(&hub, flags.member_limit(), fence.clone());
    let cx = Context::new(hub.clone(), members, flags.settings.clone(), standalone, &chosen.names());
    tokio::select! {
        result = chosen.run(&cx) => result,
        lost = lost => Err(lost.into()),
        never = follow_discovery(&hub) => match never {},
        never = advice::keep_watch(&cx, flags, chosen) => match never {},
    }
}

async fn follow_discovery(hub: &Client) -> std::convert::Infallible {
    loop {
        tokio::time::sleep(DISCOVERY_PERIOD).await;
        hub.discover(DISCOVERY_PERIOD / 2).await;
    }
}
