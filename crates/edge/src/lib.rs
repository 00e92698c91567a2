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
use serde::{Deserialize, Deserializer};

/// Reads `null` as the zero value, which is how Go writes an empty list.
fn null_as_zero<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

/// `value` as compact JSON, with a `\u` escape for each character that `needs_escape`.
fn escaped(value: &serde_json::Value, needs_escape: fn(char) -> bool) -> String {
    let mut text = String::new();
    for character in value.to_string().chars() {
        if needs_escape(character) {
            text.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            text.push(character);
        }
    }
    text
}
