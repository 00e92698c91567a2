//! `multiclusterservice`: sends a MultiClusterService's Service to its clusters, and marks its providers.

mod plan;
mod reconcile;
mod service;

use std::sync::Arc;

use flotilla_api::{
    ObjectKey,
    binding::Binding,
    crds::{self, CustomResource},
    services::{MultiClusterService, MultiClusterSpec},
    work::Work,
};
use flotilla_hub::{Bindings, Change, Store, rights};
use flotilla_informer::{self as informer, Client, Kinds, ListOptions};
use flotilla_runtime::{Context, Controller, Descriptor, Enqueue, Gate, Resources, Result, Rights, StartError};
use flotilla_work::is_crd_terminating;

use self::reconcile::State;
use crate::{
    reach::ReachCaches,
    works::{Purpose, Role, ServiceWorks},
};

/// The controller.
pub const MULTI_CLUSTER_SERVICE: Descriptor = Descriptor {
    gate: Some(Gate::MultiClusterService),
    kinds: &[CustomResource { gvk: MultiClusterService::GVK, definition: crds::services::multi_cluster_service }],
    rights: Rights::to(&[
        Resources("networking.karmada.io", &["multiclusterservices"]).allow(&["get", "list", "watch", "patch"]),
        Resources("networking.karmada.io", &["multiclusterservices/status"]).allow(&["update"]),
        Resources("", &["services"]).allow(&["get", "list", "watch", "patch"]),
        rights::BINDINGS.allow(&["create", "patch"]),
        rights::WORKS.allow(&["create", "update", "patch", "delete"]),
    ]),
    ..Descriptor::new("multiclusterservice", "Sends a MultiClusterService's Service to its clusters", |cx| {
        Box::pin(run(cx))
    })
};

async fn run(cx: Context) -> Result<(), StartError> {
    let queue = cx.queue("multiclusterservice-controller", 2).build();
    let state = Arc::new(State {
        objects: Store::watch(&cx.hub),
        services: Kinds::new(&cx.hub, ListOptions::all()),
        bindings: Bindings::of(&cx),
        works: ServiceWorks::of(&cx),
        reaches: ReachCaches::watch(&cx),
        active: queue.state(),
        cx,
    });
    let controller = Controller::new(&state, &queue)
        .watches(&state.objects, |_, change, queue| queue.add_all(change.spec_changed().then(|| change.key().clone())))
        .watches(&state.services, service_changed)
        .watches(&*state.bindings, |_, change, queue| binding_changed(change, queue))
        .watches(&*state.works.store, |_, change, queue| work_changed(change, queue));
    state.reaches.follow(controller, &state.active).run(reconcile::reconcile).await;
    Ok(())
}

fn service_changed(state: &State, change: &informer::Change, queue: Enqueue<'_, ObjectKey>) {
    if !change.is_initial() && change.spec_changed() && state.objects.get(change.key()).found().is_some() {
        queue.add(change.key().clone());
    }
}

fn binding_changed(change: &Change<Binding>, queue: Enqueue<'_, ObjectKey>) {
    let ours = change.states().filter(|binding| plan::is_ours(binding) && change.spec_changed());
    queue.add_all(ours.filter_map(|it| Some(ObjectKey::new(it.namespace(), &it.template()?.name))));
}

/// A change of endpoints is no concern here, only which Works there are.
fn work_changed(change: &Change<Work>, queue: Enqueue<'_, ObjectKey>) {
    for work in change.states() {
        let service = Purpose::MultiCluster.service_of(work);
        queue.add_all(service.filter(|_| Role::of(work) != Some(Role::Dispatched) && change.differs(|it| it.labels())));
    }
}

/// Whether the hub confirms that nothing asks for the Service `key` to be shared any more. The deletion of the CRD asks
/// for no deletion on members.
pub(crate) async fn is_confirmed_gone(hub: &Client, key: &ObjectKey) -> Result<bool> {
    let live = hub.get(&MultiClusterService::GVK, key).await?.filter(|live| !live.is_deleting());
    let is_served =
        live.map(|live| live.spec::<MultiClusterSpec>()).transpose()?.is_some_and(|it| it.is_cross_cluster());
    Ok(!is_served && is_crd_terminating(hub, &MultiClusterService::GVK).await? == Some(false))
}
