//! Finds out a cluster's health, API enablements and capacity, for the manager and for the edge agent.
//!
//! ```text
//! /readyz, each round ---------------------\
//! discovery and /version, after a success --+--> Findings --plan--> Cluster.status
//! nodes and pods, as running sums ---------/
//! ```

mod capacity;
mod enablements;
mod plan;
mod readiness;
mod self_check;

pub use capacity::{Capacity, CapacityWatcher, NodeRoom, Unlisted, UnschedulablePod};
pub use enablements::Discovered;
pub use plan::{Findings, plan};
pub use readiness::{PROBE_DEADLINE, Probe, Streak, Thresholds};
pub use self_check::SelfCheck;
