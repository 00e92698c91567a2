//! What every controller runs on: the work queue, Events, settings, leader election, logs and the HTTP endpoints.
//!
//! A controller subscribes to stores, turns their changes into keys of a [`Queue`], and reconciles one key at a time
//! from current state. The queue owns retries, metrics and the one log line for a failure.

mod context;
mod election;
mod endpoints;
mod events;
mod logs;
mod printable;
mod queue;
mod settings;
mod suggestion;
pub mod wish;

pub use context::{Context, StartError};
pub use election::{Election, Leadership, LostLeadership, Presence, is_any_manager_running};
pub use endpoints::{BindAddress, Endpoints};
pub use events::Events;
pub use flotilla_informer::metrics;
pub use logs::{LogFormat, init_logs};
pub use printable::{printable, printable_json};
pub use queue::{Outcome, Priority, Queue, QueueBuilder};
pub use settings::{DeletionRate, Gate, Settings, flag};
pub use suggestion::did_you_mean;
