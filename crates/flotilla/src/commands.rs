//! The commands other than `manager`.

pub(crate) mod adopt;
pub(crate) mod cordon;
pub(crate) mod descriptors;
pub(crate) mod diff;
pub(crate) mod drain;
pub(crate) mod explain;
mod files;
pub(crate) mod get;
pub(crate) mod hand_back;
mod hub;
pub(crate) mod interpret;
pub(crate) mod join;
pub(crate) mod logs;
mod members;
mod moves;
mod output;
pub(crate) mod own_hub;
mod preview;
pub(crate) mod rebalance;
pub(crate) mod release_deletions;
pub(crate) mod rollout;
pub(crate) mod status;
pub(crate) mod ui;
pub(crate) mod unjoin;
