//! Chooses clusters for bindings and divides their replicas.
//!
//! ```text
//! binding --trigger--> filter --> spread --> assign --> safeguards --> Decision --> spec.clusters, then status
//!                      \_____ Karmada's placement ____/
//! ```
//!
//! [`decide`] is pure. A cluster that leaves `spec.clusters` has the workload deleted from it, so a decision drops one
//! only for what the user did, never for what the hub does not know.

mod controller;
mod metrics;
mod peers;
mod reconcile;

use controller::run;
use flotilla_hub::rights;
/// Chooses clusters and divides replicas, on a standalone hub.
pub const SCHEDULER: flotilla_runtime::Descriptor = flotilla_runtime::Descriptor {
    on_by_default: false,
    flags: <flotilla_placement::PlacementFlags as clap::Args>::augment_args,
    rights: flotilla_runtime::Rights::to(&[
        rights::BINDINGS.allow(&["update", "patch"]),
        rights::UPDATE_BINDING_STATUS,
    ]),
    ..flotilla_runtime::Descriptor::new(
        "scheduler",
        "Chooses clusters and divides replicas, on a standalone hub",
        |cx| Box::pin(run(cx)),
    )
};
