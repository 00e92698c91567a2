//! `clusterAPI`: joins the clusters that Cluster API makes, and unjoins those that it deletes.
//!
//! `clusterProfile`: publishes each Cluster in SIG Multicluster's inventory API.

mod cluster_api;
mod labels;
mod profile;

pub use cluster_api::{
    CLUSTER_API, JOIN_FAILED, NAME_TAKEN, SYNC_FAILED,
    plan::{FOLLOWS_CLUSTER_API, SOURCE, SOURCE_MISSING},
};
pub use profile::{CLUSTER_PROFILE, PROFILE, PUBLISH_FAILED, profiles};
