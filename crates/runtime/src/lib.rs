//! What every controller runs on: the controller builder, its queue, Events, settings, leader election, logs and the
//! HTTP endpoints. This crate knows no controller.
//!
//! ```text
//! Source --handler--> Queue --key--> reconcile --> Outcome, or an Error that is logged and recorded once
//! ```
//!
//! A [`Descriptor`] tells the manager about a controller, and its `start` builds one or more [`Controller`]s.

mod activity;
mod context;
mod controller;
mod counted;
mod descriptor;
mod election;
mod endpoints;
mod events;
mod logs;
mod outcome;
mod per_key;
mod printable;
mod priority;
mod queue;
mod quiet;
mod settings;
mod source;
mod suggestion;

pub use activity::Busy;
pub use context::Context;
pub use controller::{Controller, Enqueue, WatchFn};
pub use counted::Counted;
pub use descriptor::{Descriptor, Resources, Rights, Rule, WarmCache};
pub use election::{
    Election, Leadership, LostLeadership,
    presence::{Presence, is_any_manager_running},
};
pub use endpoints::{BindAddress, Endpoints};
pub use events::Events;
pub use flotilla_informer::{Backoff, metrics};
pub use logs::{LogFormat, init_logs};
pub use outcome::{Error, Outcome, Result, ResultExt, StartError};
pub use per_key::PerKey;
pub use printable::{printable, printable_json};
pub use priority::Priority;
pub use queue::{Key, Queue, QueueBuilder};
pub use quiet::{QuietPeriod, QuietTimer};
pub use settings::{Gate, Settings, flag};
pub use source::{Event, Every, Source};
pub use suggestion::did_you_mean;
