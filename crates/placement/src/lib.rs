//! Chooses clusters for a binding and divides its replicas. Nothing here has a client, a clock or a lock.
//!
//! ```text
//! binding --trigger--> filter --> spread --> assign --> safeguards --> Decision --edit--> spec.clusters, then status
//!                      \_____ Karmada's placement ____/
//! ```
//!
//! A cluster that leaves `spec.clusters` has the workload deleted from it, so [`decide`] drops one only for what the user
//! did, never for what the hub does not know.

mod algorithm;
mod assign;
mod candidate;
mod capacity;
mod decision;
mod demand;
pub mod edit;
mod estimate;
mod filter;
#[cfg(test)]
mod fixtures;
mod fleet;
mod interest;
mod limit;
mod options;
mod packing;
mod refusal;
mod regions;
mod report;
mod request;
mod spread;
mod toleration;
mod trigger;
mod within_quota;

pub use decision::{Decision, decide};
pub use demand::{Amounts, PODS, PodSet, amount};
pub use estimate::{Estimate, Estimator, Limit};
pub use fleet::{Fleet, FleetCluster};
pub use interest::{Interest, Interests};
pub use options::{Options, PlacementFlags};
pub use packing::{Host, Packed, pack};
pub use refusal::{ExclusionReason, Failure};
pub use request::divides_by_room;
pub use toleration::eviction_time;
pub use trigger::{Trigger, applied_placement};
pub use within_quota::decide_within_quota;
