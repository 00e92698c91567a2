//! What `status`, `explain`, `rollout`, `check-hand-back` and `release-deletions` show, as data. Nothing here prints.
//!
//! The reports serialise to the JSON that the commands print, so the names of their fields are a public format.

mod access;
pub mod adoption;
mod all_kinds;
mod autoscaling;
mod cluster_limits;
mod cluster_names;
mod content;
mod diagnosis;
pub mod explain;
pub mod hand_back;
pub mod held_deletions;
mod helm_releases;
mod hub_extensions;
mod hub_webhooks;
mod leader;
mod left_behind;
mod lists;
pub mod members;
pub mod moves;
mod namespaces;
mod not_seen;
mod overruled;
pub mod preview;
mod problem;
mod quotas;
mod reader;
mod reported;
pub mod rollout;
mod services;
mod state;
pub mod status;

pub use not_seen::{NotSeen, Unread, is_forbidden};
pub use problem::Problem;
pub use reader::HubReader;
pub use state::WorkloadState;
