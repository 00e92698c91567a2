//! The commands other than `manager`.

mod cluster_names;
pub(crate) mod completion;
pub(crate) mod controllers;
pub(crate) mod crds;
mod diagnosis;
pub(crate) mod explain;
mod files;
pub(crate) mod hand_back;
mod hub;
pub(crate) mod interpret;
pub(crate) mod join;
mod leader;
mod namespaces;
mod output;
pub(crate) mod release_deletions;
mod remaining;
pub(crate) mod status;
pub(crate) mod unjoin;
