//! Applies manifests on a member and removes their objects: order, ownership, retention and drift.
//!
//! ```text
//! manifest + live object --merge, retain--> desired --diff--> differences
//! each difference + Receipt + managedFields --decision--> leave it, or write our side
//! reply to the write --survey--> the next Receipt
//! ```
//!
//! Nothing here remembers anything, retries on a timer or knows where manifests come from. The
//! caller keeps each [`Receipt`] and decides when to come back. No [`Error`] quotes a Secret.

mod admission;
mod contents;
mod decision;
mod diff;
mod digest;
mod error;
mod list;
mod managers;
mod meaning;
mod merge;
mod owner;
mod parts;
mod pass;
mod put;
mod receipt;
mod remove;
mod repairs;
mod run;
mod server_side;
mod survey;
mod target;

pub use contents::{Disposal, disposal};
pub use decision::{DRIFT_REPAIR, FIELDS_KEPT, KeptField};
pub use error::{Cause, Error, Verb};
pub use list::listed;
pub use owner::{Owner, UNMANAGED, work_of};
pub use pass::{Attempt, Blocked, apply_all, remove_all};
pub use put::{Action, Applied, Known, Request, planned_update, put};
pub use receipt::{History, Receipt, Trust};
pub use remove::{delete, find, release};
pub use repairs::Repairs;
pub use run::{Run, RunEnd};
pub use server_side::{FieldManager, create, patch_metadata, put_server_side, read};
pub use target::Target;
