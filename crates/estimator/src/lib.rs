//! Counts the room for a workload on a member's nodes and within its quotas, for all who schedule or try to.
//!
//! ```text
//! nodes and pods, from the watches behind the Cluster's summary --nodes--------+
//! the member's ResourceQuotas -----------------------------------quotas--------+--> Estimate, for flotilla_placement
//! bindings whose new replicas have no pods yet ------------------reservations--+
//! ```
//!
//! `clusterStatus` starts the watches, so only Push members of its own process are estimated. A member that cannot be
//! estimated changes nothing for the others: its Cluster's status alone gives its room.

mod member;
mod members;
mod nodes;
mod quotas;
mod reservations;

pub use member::MemberWatches;
pub use members::{EstimatorFlags, MemberEstimator};
pub use nodes::by_nodes;
