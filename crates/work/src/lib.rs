//! What a Work asks for and what its status says, however it reaches the member.
//!
//! Delivery and the edge source both build on this, so that nothing on the hub can tell them apart.

pub mod conditions;
mod deletion;
pub mod failed_condition;
mod flags;
mod guard;
mod hub_only;
mod interpreted;
mod lifecycle;
pub mod orphans;
mod outline;
mod publish;
mod review;
mod successors;
mod template;
mod uninstall;
mod view;

pub use deletion::{Displacement, Reason};
pub use flags::{DeletionRate, WorkFlags};
pub use guard::{Guard, Hold};
pub use hub_only::{is_hub_only, keep_on_hub};
pub use interpreted::InterpretedStatus;
pub use lifecycle::{admit, does_policy_preserve, remove_finalizer};
pub use outline::{Head, Outline};
pub use publish::publish;
pub use review::Review;
pub use successors::AwaitedSuccessors;
pub use template::{read_template, template_of};
pub use uninstall::{is_being_uninstalled, is_crd_terminating};
pub use view::{Manifest, WorkView, identified, unknown_status};
