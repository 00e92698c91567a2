//! The commands other than `manager`.

pub(crate) mod descriptors;
pub(crate) mod explain;
mod files;
pub(crate) mod hand_back;
mod hub;
pub(crate) mod interpret;
pub(crate) mod join;
mod output;
pub(crate) mod release_deletions;
pub(crate) mod status;
pub(crate) mod unjoin;
