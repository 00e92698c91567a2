//! `bindingStatus`: aggregates the status of Works into their binding, and the binding's into its template.
//!
//! ```text
//! Work + Cluster --> ClusterReport --+
//! Work + Cluster --> ClusterReport --+--> BindingState --> binding.status
//!                          binding --+       \--> Aggregation --(the kind's rule)--> template.status
//! ```
//!
//! Only the hub is read, so this also runs beside Karmada's manager, on the Works that it delivers.

mod plan;
mod reconcile;
mod state;
#[cfg(test)]
mod tests;
mod watches;

use std::{sync::Arc, time::Duration};

use clap::Args;
use flotilla_api::ObjectKey;
use flotilla_hub::{Bindings, SharedInterpreter, Store, Works, flags::BindingFlags, rights, warm};
use flotilla_informer::{Kinds, ListOptions};
use flotilla_revisions::Rollouts;
use flotilla_runtime::{Backoff, Context, Controller, Descriptor, Rights, StartError, metrics};

use crate::state::State;

/// No event tells us that a webhook has recovered, so poll.
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(30));

/// The controller.
pub const BINDING_STATUS: Descriptor = Descriptor {
    flags: BindingFlags::augment_args,
    rights: Rights::to(&[rights::UPDATE_BINDING_STATUS, rights::LIST_REPLICA_SETS, rights::LIST_PODS])
        .on_templates(&["get", "list", "watch", "update", "patch"]),
    warm_caches: &[warm::TEMPLATES, warm::WORKS],
    ..Descriptor::new("bindingStatus", "Sums the Works' status into the binding and the template", |cx| {
        Box::pin(run(cx))
    })
};

async fn run(cx: Context) -> Result<(), StartError> {
    let gauge = |name, help| metrics::int_gauge(name, help, &[]).with_label_values::<&str>(&[]);
    let (flags, bindings) = (cx.settings.flags::<BindingFlags>()?, Bindings::of(&cx));
    let queue = cx.queue("binding-status-controller", flags.concurrent_resourcebinding_syncs);
    // Each kind has its own lane, so that a slow script or webhook holds up no other.
    let queue = queue.lanes(move |key: &ObjectKey| Some(bindings.get(key).found()?.template()?.gvk()));
    let queue = queue.with_backoff(BACKOFF).build();
    let state = Arc::new(State {
        outstanding: gauge(
            "flotilla_templates_not_fully_applied",
            "Templates whose present revision has not reached every cluster that should have it.",
        ),
        unhealthy: gauge(
            "flotilla_templates_unhealthy",
            "Templates with an unhealthy copy on a cluster that should run them.",
        ),
        bindings: Bindings::of(&cx),
        works: Works::of(&cx),
        clusters: Store::watch(&cx.hub),
        rollouts: Rollouts::of(&cx).await,
        templates: Kinds::new(&cx.hub, ListOptions::all()),
        memories: queue.state(),
        first_deliveries: Default::default(),
        interpreter: SharedInterpreter::of(&cx).await,
        cx,
    });
    let controller = Controller::new(&state, &queue)
        .skips_echoes()
        .watches(&*state.bindings, watches::binding_changed)
        .watches(&*state.works, watches::work_changed)
        .watches(&state.clusters, watches::cluster_changed)
        .watches_without_waiting(&state.rollouts, watches::rollout_changed)
        .watches(&state.templates, watches::template_changed)
        .watches(&state.interpreter, watches::interpreter_changed);
    controller.run(reconcile::reconcile).await;
    Ok(())
}
