//! Works over CloudEvents and MQTT, in Open Cluster Management's work protocol, for members that the hub cannot reach.
//!
//! ```text
//! source --Spec, Delete, StatusResync, ReportRequest--> broker --> agent
//! source <--Status, SpecResync, Heartbeat-------------- broker <-- agent
//! ```
//!
//! The broker keeps nothing for a peer that is away, so each end asks for a resync whenever its [`Link`] tells of a
//! gap. Either end may be OCM's.

pub mod annotations;
pub mod bundle;
mod config;
mod error;
mod event;
pub mod heartbeat;
mod link;
mod metrics;
mod sequence;
pub mod status;

pub use config::{Config, ConfigError};
pub use error::PublishError;
pub use event::{Action, Body, Event, HeldHash, HeldVersion, WorkRef};
pub use link::{Inbox, Incoming, Link, Role};
pub use metrics::Dropped;
pub use sequence::SequenceId;

/// Reads `null` as the zero value, which is how Go writes an empty list.
fn null_as_zero<'de, D, T>(from: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: serde::Deserialize<'de> + Default,
{
    <Option<T> as serde::Deserialize>::deserialize(from).map(Option::unwrap_or_default)
}
