//! Starts the chosen controllers.

use anyhow::{Result, bail};
use flotilla_runtime::{Context, StartError};
use tokio::task::JoinSet;

use super::{
    interpreters,
    selection::{Controller::*, Selection},
};

/// Runs until it is dropped or a controller gives up.
pub(super) async fn run(cx: &Context, chosen: &Selection) -> Result<()> {
    let mut running = JoinSet::<Result<(), StartError>>::new();
    // These need no interpreter, and do not wait for it.
    if chosen.has(ClusterStatus) {
        running.spawn(flotilla_cluster_status::run(cx.clone()));
    }
    if chosen.has(Cluster) {
        running.spawn(flotilla_membership::run_cluster(cx.clone()));
    }
    if chosen.has(Namespace) {
        running.spawn(flotilla_membership::run_namespace(cx.clone()));
    }
    if chosen.has(Scheduler) {
        running.spawn(flotilla_scheduler::run(cx.clone()));
    }
    if chosen.has(GracefulEviction) {
        running.spawn(flotilla_membership::run_graceful_eviction(cx.clone()));
    }

    let interpreter = interpreters::new(cx);
    let _feeds = if chosen.any(interpreters::USERS) { Some(interpreters::feed(cx, &interpreter).await) } else { None };
    if chosen.any(&[Execution, WorkStatus]) {
        let halves =
            flotilla_delivery::Halves { execution: chosen.has(Execution), work_status: chosen.has(WorkStatus) };
        running.spawn(flotilla_delivery::run(cx.clone(), interpreter.clone(), halves));
    }
    if let Some(broker) = &chosen.broker {
        running.spawn(flotilla_edge_source::run(cx.clone(), interpreter.clone(), broker.clone()));
    }
    if chosen.has(BindingStatus) {
        running.spawn(flotilla_binding_status::run(cx.clone(), interpreter.clone()));
    }
    if chosen.has(Detector) {
        running.spawn(flotilla_detector::run(cx.clone(), interpreter.clone()));
    }
    if chosen.has(Dependencies) {
        running.spawn(flotilla_dependencies::run(cx.clone(), interpreter.clone()));
    }
    if chosen.has(Binding) {
        running.spawn(flotilla_render::run(cx.clone(), interpreter.clone()));
    }

    // One that has nothing to do under these flags may end; the others go on.
    while let Some(ended) = running.join_next().await {
        match ended {
            Ok(result) => result?,
            Err(error) => bail!("a controller stopped: {error}"),
        }
    }
    std::future::pending().await
}
