//! `endpointsliceDispatch`: sends the slices that were collected for a MultiClusterService to its consumers.

mod plan;
mod reconcile;

use std::sync::Arc;

use clap::Args;
use flotilla_api::{ObjectKey, work::Work};
use flotilla_hub::{Change, Store, rights};
use flotilla_runtime::{Context, Controller, Descriptor, Enqueue, Gate, Resources, Rights, StartError};

use self::reconcile::State;
use crate::{
    reach::{ReachCaches, WithdrawalFlags},
    works::{Purpose, ServiceWorks},
};

/// The controller.
pub const ENDPOINT_SLICE_DISPATCH: Descriptor = Descriptor {
    gate: Some(Gate::MultiClusterService),
    flags: WithdrawalFlags::augment_args,
    rights: Rights::to(&[
        Resources("networking.karmada.io", &["multiclusterservices"]).allow(&["get", "list", "watch"]),
        Resources("networking.karmada.io", &["multiclusterservices/status"]).allow(&["update"]),
        rights::WORKS.allow(&["create", "update", "patch", "delete"]),
    ]),
    ..Descriptor::new("endpointsliceDispatch", "Sends a MultiClusterService's EndpointSlices to its consumers", |cx| {
        Box::pin(run(cx))
    })
};

async fn run(cx: Context) -> Result<(), StartError> {
    let WithdrawalFlags { withdraw_endpoints_after: grace } = cx.settings.flags()?;
    let queue = cx.queue("endpointslice-dispatch-controller", 4).build();
    let (services, works, reaches) = (Store::watch(&cx.hub), ServiceWorks::of(&cx), ReachCaches::watch(&cx));
    let state = Arc::new(State { cx, grace, services, works, reaches, active: queue.state() });
    let controller = Controller::new(&state, &queue)
        // Finalizers are removed even if the hub lacks the kind.
        .watches_without_waiting(&state.services, |_, change, queue| {
            queue.add_all(change.spec_changed().then(|| change.key().clone()));
        })
        .skips_echoes()
        .watches(&*state.works.store, |_, change, queue| work_changed(change, queue));
    state.reaches.follow(controller, &state.active).run(reconcile::reconcile).await;
    Ok(())
}

fn work_changed(change: &Change<Work>, queue: Enqueue<'_, ObjectKey>) {
    let services = Vec::from_iter(change.states().filter_map(|work| Purpose::MultiCluster.service_of(work)));
    if !services.is_empty() && (change.spec_changed() || change.differs(|work| plan::refusal(work))) {
        queue.add_all(services);
    }
    if change.spec_changed() && Purpose::MultiCluster.is_finished_with(change.last()) {
        queue.add(change.key().clone());
    }
}
