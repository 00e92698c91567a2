//! The conditions of a Work.

use flotilla_api::{Condition, work::DISPATCHING};

/// Whether the member's own controller has seen the object's generation, where the reflected status does not tell.
pub const OBSERVED: &str = "Observed";
/// Present while objects that should be off the member are not.
pub const REMOVAL_PENDING: &str = "RemovalPending";
pub use flotilla_apply::FIELDS_KEPT;
/// The reasons of `Applied` when it is true, and when it is false.
pub const APPLIED_REASONS: (&str, &str) = ("AppliedSuccessful", "AppliedFailed");
/// The message of `Applied` when it is true.
pub const APPLIED_MESSAGE: &str = "Manifest has been successfully applied";

/// The `Dispatching` condition.
pub fn dispatching(is_suspended: bool) -> Condition {
    if is_suspended {
        Condition::new(DISPATCHING, false, "SuspendDispatching", "Work dispatching is in a suspended state.")
    } else {
        Condition::new(DISPATCHING, true, "Dispatching", "Work is being dispatched to member clusters.")
    }
}

/// The [`OBSERVED`] condition.
pub fn observed(is_caught_up: bool) -> Condition {
    if is_caught_up {
        Condition::new(OBSERVED, true, "Observed", "The member's controller has observed this generation.")
    } else {
        Condition::new(
            OBSERVED,
            false,
            "ControllerBehind",
            "The member's controller has yet to observe this generation.",
        )
    }
}

/// The [`FIELDS_KEPT`] condition of a Work with that many `manifests`, from each object's list of kept fields.
pub fn fields_kept(manifests: usize, lists: impl Iterator<Item = (String, String)>) -> Option<Condition> {
    let line = |(object, list)| if manifests > 1 { format!("{list} in {object}") } else { list };
    let lines: Vec<_> = lists.filter(|(_, list)| !list.is_empty()).map(line).collect();
    (!lines.is_empty()).then(|| Condition::new(FIELDS_KEPT, true, "OtherWriters", lines.join("; ")))
}
