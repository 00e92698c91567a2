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

mod capacity;
mod controller;
mod enablements;
mod metrics;
mod monitor;
mod plan;
mod readiness;
mod self_check;

pub use controller::run;
pub use self_check::SelfCheck;
