//! `flotilla manager`: connects to the hub, wins the Lease and runs the chosen controllers until it is told to stop.

mod advice;
mod dry_run;
mod flags;
pub(crate) mod ignored;
pub(crate) mod preflight;
pub(crate) mod selection;
mod simulation;

use std::time::Duration;

use anyhow::Result;
use flotilla_informer::{Client, Fence, HandOver, Members};
use flotilla_runtime::{Context, Leadership, Presence};
use tokio::task::JoinSet;

pub(crate) use self::{
    flags::Flags,
    selection::Selection,
    simulation::{Purpose, Simulation},
};
use crate::{
    kubeconfig,
    leadership::{RELEASE_DEADLINE, release},
    serving,
};

/// How often the hub is asked whether its kinds have changed. While they have not, it answers with no body.
const DISCOVERY_PERIOD: Duration = Duration::from_secs(5);
/// How long a new leader holds its caches for the controllers, which take those that they need as they go.
const WARM_CACHES_LINGER: Duration = Duration::from_secs(60);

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
    release(leadership).await;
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
    let election = flags.election.for_lease(&flags.leader_elect_resource_name)?;
    serving::announce_start(&chosen.names());

    let config = kubeconfig::load(flags.kubeconfig.as_deref(), flags.context.as_deref()).await?;
    let endpoints = flags.serving.endpoints().await?;
    let (hub, standalone) =
        preflight::connect(config, flags.hub_limit(), fence.clone(), preflight::START_TIMEOUT).await?;
    let members = Members::new(&hub, flags.member_limit(), fence.clone());
    let cx = Context::new(hub.clone(), members, flags.settings.clone(), standalone, &chosen.names());

    let (mut warm_caches, mut hand_over) = (JoinSet::new(), HandOver::default());
    if let Some(election) = election {
        // A rolling upgrade stops the leader only once its successor is ready, and so warm.
        let warm_up = async {
            warm_caches = chosen.hold_warm_caches(&cx);
            cx.caught_up().await;
            tracing::info!("the caches are filled");
            endpoints.set_ready();
        };
        let won = tokio::select! {
            won = election.win(&hub, fence.clone(), warm_up) => won,
            never = follow_discovery(&hub) => match never {},
        };
        hand_over = std::mem::take(&mut leadership.insert(won).hand_over);
    }
    endpoints.set_ready();
    let cx = cx.started_now();
    let work = async {
        hub.take_over(&hand_over).await;
        let let_go = async move {
            tokio::time::sleep(WARM_CACHES_LINGER).await;
            drop(warm_caches);
            std::future::pending().await
        };
        tokio::select! {
            result = chosen.run(&cx) => result,
            never = let_go => never,
        }
    };
    let lost = async {
        match leadership {
            Some(leadership) => leadership.keep().await,
            None => {
                match presence.insert(Presence::new(&hub, &flags.election.leader_elect_resource_namespace)).keep().await {}
            }
        }
    };
    tokio::select! {
        result = work => result,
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
