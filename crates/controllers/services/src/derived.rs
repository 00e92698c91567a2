//! `serviceImport`: keeps the Service that is derived from a ServiceImport.
//!
//! The import owns the Service, so the hub's garbage collector deletes it, also while no manager runs.

mod plan;
mod reconcile;

use std::sync::Arc;

use flotilla_api::{
    ObjectKey,
    crds::{self, CustomResource},
    names,
    services::{ServiceExport, ServiceImport},
};
use flotilla_hub::Store;
use flotilla_informer::{Change, Kinds, ListOptions};
use flotilla_runtime::{Context, Controller, Descriptor, Enqueue, Resources, Rights, StartError};

use self::reconcile::State;

/// The controller. It brings the kind ServiceExport too, which the collector reads only on members.
pub const SERVICE_IMPORT: Descriptor = Descriptor {
    kinds: &[
        CustomResource { gvk: ServiceExport::GVK, definition: crds::services::export },
        CustomResource { gvk: ServiceImport::GVK, definition: crds::services::import },
    ],
    rights: Rights::to(&[
        Resources("multicluster.x-k8s.io", &["serviceimports"]).allow(&["get", "list", "watch"]),
        Resources("", &["services"]).allow(&["get", "list", "watch", "create", "patch", "delete"]),
    ]),
    ..Descriptor::new("serviceImport", "Derives a Service from each ServiceImport", |cx| Box::pin(run(cx)))
};

async fn run(cx: Context) -> Result<(), StartError> {
    let queue = cx.queue("service-import-controller", 2).build();
    let (imports, services) = (Store::watch(&cx.hub), Kinds::new(&cx.hub, ListOptions::all()));
    let state = Arc::new(State { cx, imports, services, active: queue.state() });
    Controller::new(&state, &queue)
        .watches(&state.imports, |_, change, queue| queue.add_all(change.spec_changed().then(|| change.key().clone())))
        .watches(&state.services, service_changed)
        .run(reconcile::reconcile)
        .await;
    Ok(())
}

fn service_changed(state: &State, change: &Change, queue: Enqueue<'_, ObjectKey>) {
    if !change.is_initial() && change.spec_changed() {
        let mut imports = state.imports.in_namespace(change.key().namespace());
        imports.retain(|import| names::derived_service(import.name()) == change.key().name());
        queue.add_all(imports.iter().map(|import| import.key().clone()));
    }
}
