//! When a reconcile tells the user that something is wrong, and with which reason.

use std::time::Duration;

use flotilla_api::Time;

/// The reason of the Event for a failure that has no reason of its own.
pub(super) const APPLY_FAILED: &str = "ApplyPolicyFailed";
/// How long a wait lasts before it is worth an Event, and how often it is then checked.
pub(super) const WARN_AFTER: Duration = Duration::from_secs(10);

/// Whether `since` lies further back than [`WARN_AFTER`].
pub(super) fn is_overlong(since: Option<Time>) -> bool {
    since.is_some_and(|since| since.plus_seconds(WARN_AFTER.as_secs().cast_signed()) <= Time::now())
}
