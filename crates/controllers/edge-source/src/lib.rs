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
mod exchange;
mod listen;
mod peer;
mod state;
mod works;

use std::sync::Arc;

use flotilla_api::{cluster::Cluster, work::Work};
use flotilla_edge::{Config, Link, Role};
use flotilla_informer::ListOptions;
use flotilla_interpreter::Interpreter;
use flotilla_runtime::{Context, StartError};

use crate::state::Source;

/// Runs until it is dropped. It connects once it knows every Work and Cluster, and sends only while it may write.
pub async fn run(cx: Context, interpreter: Arc<Interpreter>, config: Config) -> Result<(), StartError> {
    let (works, clusters) =
        (cx.hub.watch(&Work::GVK, ListOptions::all()), cx.hub.watch(&Cluster::GVK, ListOptions::all()));
    tokio::join!(works.synced(), clusters.synced());
    // With one id for all, a leader that has yet to notice its end would throw its successor off the broker.
    let client_id = format!("{}-source-{:08x}", config.source_id(), fastrand::u32(..));
    let (link, inbox) = Link::open(config, Role::Source, &client_id).map_err(|error| StartError(error.to_string()))?;
    let flags = cx.settings.flags::<Flags>()?.works;
    let source = Source::new(cx, interpreter, flags, link, works, clusters);
    let _subscriptions = source.subscribe();
    tokio::join!(
        listen::run(&source, inbox),
        source.guard.run(),
        source.work_queue.run(|key| works::reconcile(source.clone(), key)),
        source.cluster_queue.run(|key| clusters::reconcile(source.clone(), key)),
    );
    Ok(())
}

use flotilla_hub::rights;
#[derive(clap::Args)]
struct Flags {
    /// The MQTT broker through which edge members are served, in Open Cluster Management's config format
    #[arg(long, value_name = "FILE")]
    mqtt_config: Option<std::path::PathBuf>,
    #[command(flatten)]
    works: flotilla_work::WorkFlags,
}

fn broker(settings: &flotilla_runtime::Settings) -> Result<Config, StartError> {
    let file = settings.flags::<Flags>()?.mqtt_config.unwrap_or_default();
    Config::load(&file).map_err(|error| StartError(error.to_string()))
}

/// Sends the Works of edge members through an MQTT broker, and records their reports.
pub const EDGE_SOURCE: flotilla_runtime::Descriptor = flotilla_runtime::Descriptor {
    flags: <Flags as clap::Args>::augment_args,
    required_flag: Some("mqtt-config"),
    check: |settings| broker(settings).map(drop),
    rights: flotilla_runtime::Rights::to(&[
        rights::WORKS.allow(&["patch"]),
        rights::UPDATE_WORK_STATUS,
        rights::CLUSTERS.allow(&["patch"]),
        rights::UPDATE_CLUSTER_STATUS,
    ])
    .on_templates(&["get"]),
    ..flotilla_runtime::Descriptor::new(
        "edgeSource",
        "Sends the Works of edge members through an MQTT broker, and records their reports",
        |cx| {
            Box::pin(async move {
                // A message to an agent cannot be pretended.
                if cx.hub.is_dry_run() {
                    return Ok(());
                }
                let interpreter = (*flotilla_hub::SharedInterpreter::of(&cx).await).clone();
                run(cx.clone(), interpreter, broker(&cx.settings)?).await
            })
        },
    )
};
