//! `edgeSource`: sends the Works of edge members through an MQTT broker, and records what their agents report.
//!
//! ```text
//! Work ----works queue----> bundle, deletion ---> broker
//! Work.status <--works queue---- Exchange <--listen-- status, resync request
//! Cluster.status <--clusters queue-- Peer <--listen-- heartbeat
//! ```
//!
//! Listening only takes notes, so no request to the hub holds up the broker. Notes are in memory alone: a new process
//! asks the agents again, and sends once more whatever they do not confirm.

mod clusters;
mod edge_cluster;
mod exchange;
mod keep;
mod listen;
mod peer;
mod state;
mod watches;
mod works;

use std::{path::PathBuf, sync::Arc};

use clap::Args;
use flotilla_api::cluster::Cluster;
use flotilla_edge::{Config, Link, Role};
use flotilla_hub::{SharedInterpreter, Store, Works, flags::ClusterFlags, rights};
use flotilla_runtime::{Context, Controller, Descriptor, Rights, StartError};
use flotilla_work::{Guard, WorkFlags};

use crate::state::State;

/// A worker mostly waits for the broker or the hub. The hub's rate limit bounds the writes.
const WORKERS: usize = 32;

/// The controller.
pub const EDGE_SOURCE: Descriptor = Descriptor {
    flags: Flags::augment_args,
    required_flag: Some("mqtt-config"),
    check: |settings| settings.flags::<Flags>()?.broker().map(drop),
    rights: Rights::to(&[
        rights::WORKS.allow(&["patch"]),
        rights::UPDATE_WORK_STATUS,
        rights::CLUSTERS.allow(&["patch"]),
        rights::UPDATE_CLUSTER_STATUS,
    ])
    .on_templates(&["get"]),
    ..Descriptor::new(
        "edgeSource",
        "Sends the Works of edge members through an MQTT broker, and records their reports",
        |cx| Box::pin(run(cx)),
    )
};

#[derive(Args)]
struct Flags {
    /// The MQTT broker through which edge members are served, in Open Cluster Management's config format
    #[arg(long, value_name = "FILE")]
    mqtt_config: Option<PathBuf>,
    #[command(flatten)]
    works: WorkFlags,
    #[command(flatten)]
    clusters: ClusterFlags,
}

impl Flags {
    fn broker(&self) -> Result<Config, StartError> {
        Config::load(&self.mqtt_config.clone().unwrap_or_default()).map_err(|error| StartError(error.to_string()))
    }
}

async fn run(cx: Context) -> Result<(), StartError> {
    // A message to an agent has no dry run.
    if cx.hub.is_dry_run() {
        return Ok(());
    }
    let (flags, interpreter) = (cx.settings.flags::<Flags>()?, SharedInterpreter::of(&cx).await);
    let (config, works, clusters) = (flags.broker()?, Works::of(&cx), Store::watch(&cx.hub));
    // Before the first lists, an agent's works would look unknown, and so would a Work's Cluster.
    tokio::join!(works.synced(), clusters.synced());
    // With one id for all, a leader that has yet to notice its end would throw its successor off the broker.
    let client_id = format!("{}-source-{:08x}", config.source_id(), fastrand::u32(..));
    let (link, inbox) = Link::open(config, Role::Source, &client_id).map_err(|error| StartError(error.to_string()))?;

    let work_queue = cx.queue("edge-source-works", WORKERS).build();
    let state = Arc::new(State {
        guard: Guard::new(&cx, flags.works, "edge-source-deletions", Cluster::is_edge, work_queue.clone()),
        cluster_queue: cx.queue("edge-source-clusters", WORKERS).build(),
        peers: Default::default(),
        flags: flags.clusters,
        work_queue,
        cx,
        interpreter,
        works,
        clusters,
        link,
    });
    let works = Controller::new(&state, &state.work_queue).watches(&*state.works, watches::work_changed);
    let clusters = Controller::new(&state, &state.cluster_queue)
        .watches(&state.clusters, watches::cluster_changed)
        // Statuses are not kept once they are interpreted.
        .watches(&state.interpreter, |state, _, _| state.review_all(false));
    tokio::join!(
        listen::run(&state, inbox),
        state.guard.run(),
        works.run(works::reconcile),
        clusters.run(clusters::reconcile),
    );
    Ok(())
}
