//! Chooses clusters for bindings and divides their replicas.
//!
//! ```text
//! binding --trigger--> filter --> spread --> assign --> safeguards --> Decision --> spec.clusters, then status
//!                      \_____ Karmada's placement ____/
//! ```
//!
//! [`decide`] is pure. A cluster that leaves `spec.clusters` has the workload deleted from it, so a decision drops one
//! only for what the user did, never for what the hub does not know.

mod algorithm;
mod assign;
mod candidate;
mod capacity;
mod controller;
mod decision;
mod filter;
#[cfg(test)]
mod fixtures;
mod fleet;
mod interest;
mod metrics;
mod peers;
mod plan;
mod reconcile;
mod refusal;
mod regions;
mod report;
mod request;
mod spread;
mod trigger;

pub use controller::run;
pub use decision::{Decision, decide};
pub use fleet::Fleet;
pub use refusal::{Failure, Refusal};
pub use request::Options;

use flotilla_hub::rights;
/// Chooses clusters and divides replicas, on a standalone hub.
pub const SCHEDULER: flotilla_runtime::Descriptor = flotilla_runtime::Descriptor {
    on_by_default: false,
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
