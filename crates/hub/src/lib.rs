//! The control plane's own kinds as types: stores, writes, and the indexes and flags that several controllers share.
//!
//! Objects stay compact text in the informer's cache. A [`Cached`] object is decoded when it is read, and a write sends
//! only what the edit changed, so fields that flotilla does not know survive. Users' templates stay raw.

mod bindings;
mod cached;
mod cluster_limits;
mod edit;
mod events;
mod first_delivery;
pub mod flags;
mod interpreter;
pub mod preserve;
mod quotas;
pub mod rights;
mod store;
pub mod warm;
mod work_builder;
mod works;

pub use bindings::{BindingSummary, Bindings, template_term};
pub use cached::{Cached, Change};
pub use cluster_limits::ClusterLimits;
pub use events::event_subjects;
pub use first_delivery::FirstDeliveries;
pub use interpreter::{InterpreterChange, SharedInterpreter};
pub use quotas::{Admission, Quotas};
pub use store::{Index, IndexedStore, Store};
pub use work_builder::WorkBuilder;
pub use works::Works;
