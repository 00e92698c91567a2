//! `serviceExport` and `endpointsliceCollect`: report a member's EndpointSlices in Works.
//!
//! What to collect is learnt only from the member and from its own Works, so an agent can do this too.

mod plan;
mod reconcile;
mod watches;

use std::{sync::Arc, time::Duration};

use flotilla_api::ObjectKey;
use flotilla_hub::{Store, rights};
use flotilla_runtime::{Backoff, Context, Controller, Descriptor, Gate, Rights, StartError};

use self::{reconcile::State, watches::MemberWatches};
use crate::works::{Purpose, ServiceWorks};

/// For each member.
const WORKERS: usize = 4;
/// No event tells that a member's empty list has ended, or that it can be reached again.
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(10));
const RIGHTS: Rights = Rights::to(&[rights::WORKS.allow(&["create", "update", "delete"])]).with_member_secrets();

/// Collects for ServiceExports.
pub const SERVICE_EXPORT: Descriptor = Descriptor {
    rights: RIGHTS,
    ..Descriptor::new("serviceExport", "Collects the EndpointSlices of exported Services from Push members", |cx| {
        Box::pin(run(cx, Purpose::Export, "service-export-controller"))
    })
};

/// Collects for MultiClusterServices.
pub const ENDPOINT_SLICE_COLLECT: Descriptor = Descriptor {
    gate: Some(Gate::MultiClusterService),
    rights: RIGHTS,
    ..Descriptor::new(
        "endpointsliceCollect",
        "Collects a MultiClusterService's EndpointSlices from Push members",
        |cx| Box::pin(run(cx, Purpose::MultiCluster, "endpointslice-collect-controller")),
    )
};

/// One Service in one member.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct MemberService {
    cluster: String,
    service: ObjectKey,
}

async fn run(cx: Context, purpose: Purpose, name: &'static str) -> Result<(), StartError> {
    let queue = cx.queue(name, WORKERS).lanes(|key: &MemberService| key.cluster.clone());
    let queue = queue.with_backoff(BACKOFF).build();
    let (works, clusters) = (ServiceWorks::of(&cx), Store::watch(&cx.hub));
    let state = Arc::new(State { cx, purpose, works, clusters, watches: MemberWatches::new(&queue) });
    Controller::new(&state, &queue)
        .watches(&state.clusters, |state, change, queue| {
            watches::cluster_changed(state.purpose, &state.works, &state.watches, change, queue);
        })
        .skips_echoes()
        .watches(&*state.works.store, |state, change, queue| {
            if change.spec_changed() {
                // The two collectors share Works, so each would answer the other's write with one of its own.
                queue
                    .debounced(watches::DEBOUNCE)
                    .add_all(change.states().flat_map(|work| watches::concerned(state.purpose, work)));
            }
        })
        .run(reconcile::reconcile)
        .await;
    Ok(())
}
