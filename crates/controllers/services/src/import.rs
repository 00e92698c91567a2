//! `endpointSlice`: turns the slices that were collected for ServiceExports into EndpointSlices on the hub.
//!
//! Its key is a derived Service.

mod plan;
mod reconcile;

use std::sync::Arc;

use clap::Args;
use flotilla_api::{
    ObjectKey,
    services::{ENDPOINT_SLICE, IMPORTER, SERVICE_NAME, SLICE_MANAGER},
};
use flotilla_hub::rights;
use flotilla_informer::{Kinds, ListOptions, Object};
use flotilla_runtime::{Context, Controller, Descriptor, Priority, Queue, Resources, Rights, StartError};

use self::reconcile::State;
use crate::{
    reach::{ReachCaches, WithdrawalFlags},
    works::{self, Purpose, ServiceWorks},
};

/// The controller.
pub const ENDPOINT_SLICE_IMPORT: Descriptor = Descriptor {
    flags: WithdrawalFlags::augment_args,
    rights: Rights::to(&[
        Resources("discovery.k8s.io", &["endpointslices"]).allow(&["list", "watch", "create", "update", "delete"]),
        rights::WORKS.allow(&["patch"]),
    ]),
    ..Descriptor::new("endpointSlice", "Keeps the EndpointSlices of exported Services on the hub", |cx| {
        Box::pin(run(cx))
    })
};

async fn run(cx: Context) -> Result<(), StartError> {
    let WithdrawalFlags { withdraw_endpoints_after: grace } = cx.settings.flags()?;
    let queue = cx.queue("endpointslice-controller", 4).build();
    let (works, reaches, slices) = (ServiceWorks::of(&cx), ReachCaches::watch(&cx), Kinds::new(&cx.hub, imported()));
    let state = Arc::new(State { cx, grace, works, reaches, slices, active: queue.state() });
    let controller = Controller::new(&state, &queue)
        .watches(&*state.works.store, |_, change, queue| {
            if change.spec_changed() {
                let services = change.states().filter_map(|work| Purpose::Export.service_of(work));
                queue.add_all(services.map(|service| works::derived(&service)));
                queue.add_all(Purpose::Export.is_finished_with(change.last()).then(|| change.key().clone()));
            }
        })
        .skips_echoes()
        .watches(&state.slices, |_, change, queue| queue.add_all(change.states().filter_map(|it| service_of(it))));
    let controller = state.reaches.follow(controller, &state.active);
    tokio::join!(controller.run(reconcile::reconcile), queue_leftovers(&state.cx, &queue));
    Ok(())
}

/// Finds the slices whose Works went without their finalizer while no manager ran. Without Works nothing is watched.
async fn queue_leftovers(cx: &Context, queue: &Queue<ObjectKey>) {
    let _busy = cx.hub.is_dry_run().then(|| cx.busy());
    cx.after_start_up().await;
    match cx.hub.list_some(&ENDPOINT_SLICE, &imported(), 1).await {
        // This key starts the watch, whose first list queues the others.
        Ok(slices) => slices.iter().filter_map(|it| service_of(it)).for_each(|it| queue.add(it, Priority::Background)),
        Err(error) => tracing::warn!(%error, "cannot look for imported EndpointSlices that are left over"),
    }
}

fn imported() -> ListOptions {
    ListOptions::all().labelled(SLICE_MANAGER, IMPORTER)
}

fn service_of(slice: &Object) -> Option<ObjectKey> {
    Some(ObjectKey::new(slice.namespace(), &slice.label(SERVICE_NAME)?))
}
