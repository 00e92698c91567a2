//! Moves workloads off members that are tainted or where they fail, and never loses one on the way.
//!
//! ```text
//! Cluster conditions --taint_policy, not_ready--> NoExecute taint --taints--+
//!                                                                           +--> task in the binding
//!                                               unhealthy copy --application--+
//!
//! task in the binding --scheduler--> new clusters --graceful--> task ends, old copy goes
//!
//! pods that find no node --descheduler--> their replicas go to other clusters
//!
//! Cluster conditions --remedy--> Cluster.status.remedyActions
//! ```

mod application;
mod descheduler;
mod eviction;
#[cfg(test)]
mod fixtures;
mod graceful;
mod not_ready;
mod preserved_state;
mod remedy;
mod taint_policy;
mod taints;
mod trial;

pub use application::{APPLICATION_FAILOVER, FailoverPlan, plan_failover};
pub use descheduler::DESCHEDULER;
pub use graceful::GRACEFUL_EVICTION;
pub use not_ready::NOT_READY_FAILOVER;
pub use remedy::REMEDY;
pub use taint_policy::TAINT_POLICY;
pub use taints::{TAINT_EVICTION, plan_drain};
pub use trial::{HoldReason, MoveOutcome, Trial};
