//! Moves workloads off tainted members, and never loses one on the way.
//!
//! ```text
//! NoExecute taint --taints--> task in the binding --scheduler--> new clusters --graceful--> task ends, old copy goes
//! ```

mod eviction;
#[cfg(test)]
mod fixtures;
mod graceful;
mod taints;

pub use graceful::GRACEFUL_EVICTION;
pub use taints::TAINT_EVICTION;
