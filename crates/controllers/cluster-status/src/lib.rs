//! Health, API enablements and capacity of members.
//!
//! ```text
//! /readyz, each round ---------------------\
//! discovery and /version, after a success --+--> Findings --plan--> Cluster.status
//! nodes and pods, as running sums ---------/
//! ```
//!
//! The three sources run side by side, in a task for each member, and the write uses whatever is known by then. So
//! nothing that hangs can delay `Ready`, neither this member's nor another's.

mod controller;
mod metrics;
mod monitor;

pub use controller::run;

use flotilla_hub::rights;
/// Reports each Push member's health, APIs and capacity.
pub const CLUSTER_STATUS: flotilla_runtime::Descriptor = flotilla_runtime::Descriptor {
    rights: flotilla_runtime::Rights::to(&[rights::UPDATE_CLUSTER_STATUS]).with_member_secrets(),
    ..flotilla_runtime::Descriptor::new("clusterStatus", "Reports each Push member's health, APIs and capacity", |cx| {
        Box::pin(run(cx))
    })
};
