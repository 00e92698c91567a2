//! Delivery's series. Those without the `flotilla_` prefix have Karmada's names and labels.

use std::{sync::LazyLock, time::Duration};

use flotilla_apply::{Action, Applied, Target, Verb};
use flotilla_runtime::metrics::{counter, histogram};
use prometheus::{HistogramVec, IntCounterVec};

const MEMBER: &str = "member_cluster";

static SYNCS: LazyLock<HistogramVec> = LazyLock::new(|| {
    histogram("work_sync_workload_duration_seconds", "Time to apply one Work on its member.", &["result"], 12)
});
static CREATIONS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let labels = ["result", "apiversion", "kind", MEMBER, "recreate"];
    counter("create_resource_to_cluster", "Attempts to create an object on a member.", &labels)
});
static UPDATES: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let labels = ["result", "apiversion", "kind", MEMBER, "operationResult"];
    counter("update_resource_to_cluster", "Attempts to update an object on a member.", &labels)
});
static DELETIONS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let labels = ["result", "apiversion", "kind", MEMBER];
    counter("delete_resource_from_cluster", "Attempts to delete an object on a member.", &labels)
});
static PROPAGATION: LazyLock<HistogramVec> = LazyLock::new(|| {
    let help = "Time from a binding taking up a template's change to a member accepting it.";
    histogram("flotilla_propagation_duration_seconds", help, &[MEMBER], 20)
});

/// Exports the series whose labels are known from the start.
pub(crate) fn export() {
    for succeeded in [true, false] {
        SYNCS.with_label_values(&[result(succeeded)]);
    }
}

pub(crate) fn export_member(member: &str) {
    PROPAGATION.with_label_values(&[member]);
}

pub(crate) fn forget_member(member: &str) {
    // Removing fails only for a series that is not there.
    let _ = PROPAGATION.remove_label_values(&[member]);
}

pub(crate) fn count_sync(succeeded: bool, took: Duration) {
    SYNCS.with_label_values(&[result(succeeded)]).observe(took.as_secs_f64());
}

/// Counts the write that applying a manifest took or tried, if any.
pub(crate) fn count_put(member: &str, target: &Target, put: &Result<Applied, flotilla_apply::Error>, is_repair: bool) {
    let count_creation = |succeeded| {
        let recreate = if is_repair { "true" } else { "false" };
        let labels = [result(succeeded), target.gvk.api_version(), target.gvk.kind(), member, recreate];
        CREATIONS.with_label_values(&labels).inc();
    };
    match put.as_ref().map(|applied| applied.action).map_err(flotilla_apply::Error::verb) {
        Ok(Action::Created) => count_creation(true),
        Err(Verb::Create) => count_creation(false),
        Ok(Action::Updated) => count_update(member, target, Some(true)),
        Ok(Action::Unchanged) => count_update(member, target, Some(false)),
        Err(Verb::Update) => count_update(member, target, None),
        Ok(Action::Kept) | Err(_) => {}
    }
}

/// `changed` is whether the update changed the object, or `None` if it failed.
pub(crate) fn count_update(member: &str, target: &Target, changed: Option<bool>) {
    let operation = changed.map_or("none", |changed| if changed { "updated" } else { "unchanged" });
    let labels = [result(changed.is_some()), target.gvk.api_version(), target.gvk.kind(), member, operation];
    UPDATES.with_label_values(&labels).inc();
}

pub(crate) fn count_deletion(member: &str, target: &Target, succeeded: bool) {
    DELETIONS.with_label_values(&[result(succeeded), target.gvk.api_version(), target.gvk.kind(), member]).inc();
}

pub(crate) fn time_propagation(member: &str, took: Duration) {
    PROPAGATION.with_label_values(&[member]).observe(took.as_secs_f64());
}

fn result(succeeded: bool) -> &'static str {
    if succeeded { "success" } else { "error" }
}
