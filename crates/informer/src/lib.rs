//! Connections, discovery and one shared cache per cluster and kind.
//!
//! ```text
//! Members --name--> Client --watch(kind)--> Store --subscribe--> Change {old, new}
//!                     |  \--watch_with(kind)--> your Handler             (never blocks the watch)
//!                     \--create, replace, patch --> the reply enters the Store at once
//! ```
//!
//! A [`Client`] is one API server, the hub or a member. Kinds are named by [`flotilla_api::Gvk`] and resolved through
//! its [`Discovery`], so a kind may be watched before its CRD exists. Cached [`Object`]s are immutable.

mod amend;
mod answer;
mod backoff;
mod cache;
mod change;
mod client;
mod connection;
mod contexts;
mod credentials;
mod dial;
mod discovery;
mod discovery_cache;
mod dry_run;
mod error;
mod event;
mod fairness;
mod fence;
mod hand_over;
mod handler;
mod kinds;
mod limiter;
mod list_options;
mod members;
mod merge_patch;
pub mod metrics;
mod object;
mod outage;
mod page;
mod proxy;
mod pull;
mod reconcile;
mod replay;
mod reply;
mod scale;
mod selected;
mod store;
mod subscription;
mod transport;
mod verb;
mod watcher;
mod writes;

pub use backoff::Backoff;
pub use change::Change;
pub use client::Client;
pub use contexts::context_config;
pub use discovery::{Discovery, Resource};
pub use dry_run::{BlindSpot, Difference, DryRun};
pub use error::{ConnectError, DecodeError, Error, hide_plugin_stderr};
pub use event::last_seen;
pub use fence::Fence;
pub use hand_over::HandOver;
pub use handler::{Handler, State, Watcher};
pub use kinds::{KindWatch, Kinds};
pub use limiter::RateLimit;
pub use list_options::ListOptions;
pub use members::Members;
pub use object::Object;
pub use reconcile::{Urgency, reconciling};
pub use replay::{give_way_to_replays, is_replaying};
pub use reply::Reply;
pub use selected::{Column, LogOptions, Selected, Table, TableRow};
pub use store::{Index, Lookup, NotSynced, Store};
pub use subscription::Subscription;
pub use transport::Endpoint;
