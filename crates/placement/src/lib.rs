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
pub mod edit;
mod filter;
#[cfg(test)]
mod fixtures;
mod fleet;
mod interest;
mod options;
mod refusal;
mod regions;
mod report;
mod request;
mod spread;
mod toleration;
mod trigger;

pub use decision::{Decision, decide};
pub use fleet::{Fleet, FleetCluster};
pub use interest::{Interest, Interests};
pub use options::{Options, PlacementFlags};
pub use refusal::{ExclusionReason, Failure};
pub use toleration::eviction_time;
pub use trigger::{Trigger, applied_placement};
