//! What `status`, `explain`, `check-hand-back` and `release-deletions` show, as data. Nothing here prints.
//!
//! The reports serialise to the JSON that the commands print, so the names of their fields are a public format.

mod cluster_names;
mod diagnosis;
pub mod explain;
pub mod field_changes;
pub mod hand_back;
pub mod held_deletions;
mod leader;
mod left_behind;
mod namespaces;
pub mod preview;
mod problem;
mod reader;
mod state;
pub mod status;

pub use problem::Problem;
pub use reader::HubReader;
pub use state::WorkloadState;
