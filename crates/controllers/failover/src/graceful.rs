//! `gracefulEviction`: ends the eviction tasks of bindings.

mod plan;
mod reconcile;

use std::{sync::Arc, time::Duration};

use clap::Args;
use flotilla_hub::{Store, flags::BindingFlags, rights};
use flotilla_runtime::{Context, Controller, Descriptor, Rights, StartError, flag::duration};

/// The controller that ends evictions.
pub const GRACEFUL_EVICTION: Descriptor = Descriptor {
    flags: Flags::augment_args,
    rights: Rights::to(&[rights::BINDINGS.allow(&["patch"])]),
    ..Descriptor::new("gracefulEviction", "Ends an eviction once the workload runs elsewhere", |cx| Box::pin(run(cx)))
};

#[derive(Args)]
struct Flags {
    /// How long a graceful eviction waits for the replacement to become healthy
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    graceful_eviction_timeout: Duration,
    #[command(flatten)]
    bindings: BindingFlags,
}

async fn run(cx: Context) -> Result<(), StartError> {
    let Flags { graceful_eviction_timeout: default_grace, bindings } = cx.settings.flags()?;
    let queue =
        cx.queue("resource-binding-graceful-eviction-controller", bindings.concurrent_resourcebinding_syncs).build();
    let (bindings, clusters) = (Store::watch(&cx.hub), Store::watch(&cx.hub));
    let state = Arc::new(reconcile::State { cx, bindings, clusters, default_grace });
    Controller::new(&state, &queue)
        .watches_without_waiting(&state.bindings, |_, change, queue| {
            if change.new().is_some_and(|binding| !binding.summary().graceful_eviction_tasks.is_empty()) {
                queue.add(change.key().clone());
            }
        })
        .reads(&state.clusters)
        .run(reconcile::reconcile)
        .await;
    Ok(())
}
