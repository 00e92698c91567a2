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
use flotilla_informer::Scope;
use flotilla_interpreter::Interpreter;
use flotilla_runtime::{Context, StartError};

use crate::state::Source;

/// Runs until it is dropped. It connects once it knows every Work and Cluster, and sends only while it may write.
pub async fn run(cx: Context, interpreter: Arc<Interpreter>, config: Config) -> Result<(), StartError> {
    let (works, clusters) = (cx.hub.watch(&Work::GVK, Scope::all()), cx.hub.watch(&Cluster::GVK, Scope::all()));
    tokio::join!(works.synced(), clusters.synced());
    // With one id for all, a leader that has yet to notice its end would throw its successor off the broker.
    let client_id = format!("{}-source-{:08x}", config.source_id(), fastrand::u32(..));
    let (link, inbox) = Link::open(config, Role::Source, &client_id).map_err(|error| StartError(error.to_string()))?;
    let source = Source::new(cx, interpreter, link, works, clusters);
    let _subscriptions = source.subscribe();
    tokio::join!(
        listen::run(&source, inbox),
        source.guard.run(),
        source.work_queue.run(|key| works::reconcile(source.clone(), key)),
        source.cluster_queue.run(|key| clusters::reconcile(source.clone(), key)),
    );
    Ok(())
}
