//! Connections, discovery and one shared cache per cluster and kind.
//!
//! ```text
//! Members --name--> Server --watch(kind)--> Store --subscribe--> Change {old, new}
//!                     |  \--mirror(kind)--> your Sink             (never blocks the watch)
//!                     \--create, replace, patch --> the reply enters the Store at once
//! ```
//!
//! A [`Server`] is one API server, the hub or a member. Kinds are named by [`flotilla_api::Gvk`] and resolved through
//! its [`Catalog`], so a kind may be watched before its CRD exists. Cached [`Object`]s are immutable.

mod amend;
mod answer;
mod cache;
mod catalog;
mod change;
mod connection;
mod credentials;
mod dial;
mod discovery;
mod error;
mod feed;
mod fence;
mod kinds;
mod limiter;
mod members;
mod merge_patch;
pub mod metrics;
mod object;
mod outage;
mod page;
mod proxy;
mod rehearsal;
mod renewal;
mod reply;
mod scope;
mod server;
mod store;
mod subscription;
mod token;
mod transport;
mod urgency;
mod writes;

pub use catalog::{Catalog, Resource};
pub use change::Change;
pub use error::{DecodeError, Error};
pub use feed::{Mirror, Sink, State};
pub use fence::Fence;
pub use kinds::Kinds;
pub use limiter::RateLimit;
pub use members::{ConnectError, Members};
pub use object::Object;
pub use outage::reconciling;
pub use rehearsal::{BlindSpot, Difference, Rehearsal};
pub use reply::Reply;
pub use scope::Scope;
pub use server::Server;
pub use store::{Index, Lookup, Store};
pub use subscription::Subscription;
pub use transport::Endpoint;
pub use urgency::urgently;
