//! The conditions of a Work, and those that delivery keeps on a Cluster.

use flotilla_api::{Condition, Time, cluster::Cluster, conditions, work::DISPATCHING};
use flotilla_hub::Cached;
use flotilla_informer::Client;
use flotilla_runtime::{Result, ResultExt};

/// Whether the member's own controller has seen the object's generation, where the reflected status does not tell.
pub const OBSERVED: &str = "Observed";
/// Present while objects that should be off the member are not.
pub const REMOVAL_PENDING: &str = "RemovalPending";
pub use flotilla_apply::FIELDS_KEPT;
/// The reason of [`REMOVAL_PENDING`] while the deletion waits for a release.
pub const DELETION_HELD: &str = "DeletionHeld";
/// The reason of [`REMOVAL_PENDING`] while an agent waits for the manager's review.
pub const WAITING_FOR_REVIEW: &str = "WaitingForReview";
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
    let (reason, message) = match is_caught_up {
        true => ("Observed", "The member's controller has observed this generation."),
        false => ("ControllerBehind", "The member's controller has yet to observe this generation."),
    };
    Condition::new(OBSERVED, is_caught_up, reason, message)
}

/// The [`FIELDS_KEPT`] condition of a Work with that many `manifests`, from each object's list of kept fields.
pub fn fields_kept(manifests: usize, lists: impl Iterator<Item = (String, String)>) -> Option<Condition> {
    let line = |(object, list)| if manifests > 1 { format!("{list} in {object}") } else { list };
    let lines: Vec<_> = lists.filter(|(_, list)| !list.is_empty()).map(line).collect();
    (!lines.is_empty()).then(|| Condition::new(FIELDS_KEPT, true, "OtherWriters", lines.join("; ")))
}

/// Sets `condition` on a Cluster, and tells whether that took a write. A false one only replaces one that is there.
pub(crate) async fn set_on_cluster(hub: &Client, cluster: &Cached<Cluster>, condition: &Condition) -> Result<bool> {
    let mut all = cluster.shared()?.status.conditions.clone();
    let is_worth_saying = condition.is_true() || conditions::find(&all, &condition.type_).is_some();
    if !is_worth_saying || !conditions::set(&mut all, condition.clone(), Time::now()) {
        return Ok(false);
    }
    let written = cluster.update_status(hub, |status| status.conditions = all).await;
    Ok(written.context("cannot write the Cluster's condition")?.is_some())
}
