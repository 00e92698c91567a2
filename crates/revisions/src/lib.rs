//! The revisions of staged rollouts: their content, their storage, and what a Work shows of them.
//!
//! ```text
//! templates + override policies --rollout--> Revision in a Secret --binding, by the cluster's pin--> Work with a Stamp
//! ```
//!
//! `rollout` cuts revisions and moves pins, and writes no Work. `binding` renders from the pins, and moves none.

mod content;
mod copies;
mod revision;
mod rollouts;
mod stamp;

pub use content::{
    content_hash, counts_replicas, goes_at_once, goes_first, is_forward_only, with_live_metadata, without_ours,
};
pub use copies::{Progress, TemplateCopy, copies};
pub use revision::{Entry, Revision, SECRET, TooLarge, secrets_of, template_id};
pub use rollouts::{Rollouts, covered_bindings, repinned, selects};
pub use stamp::{STAMP, Stamp};
