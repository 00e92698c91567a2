//! Carries out the decisions, for one template or one policy at a time.

mod apply;
mod claims;
pub(crate) mod finalizers;
pub(crate) mod policy;
mod quota;
pub(crate) mod template;

use std::time::Duration;

use flotilla_api::Time;

/// The reason of the Event for a failure that has no reason of its own.
const APPLY_FAILED: &str = "ApplyPolicyFailed";
/// How long a wait lasts before it is worth an Event, and how often it is then checked.
const WARN_AFTER: Duration = Duration::from_secs(10);

/// Whether `since` lies further back than [`WARN_AFTER`].
fn is_overlong(since: Option<Time>) -> bool {
    since.is_some_and(|since| since.plus_seconds(WARN_AFTER.as_secs().cast_signed()) <= Time::now())
}
