//! Writes a Work's status, and announces what changed.

use std::sync::Arc;

use flotilla_api::{
    Condition, conditions,
    work::{APPLIED, DISPATCHING, Health, Work, WorkStatus},
};
use flotilla_hub::Cached;
use flotilla_informer::Object;
use flotilla_runtime::{Context, Error, Events, Result, ResultExt};
use serde_json::json;

use crate::{Manifest, WorkView};

/// Stores `status` in the Work for `member`. Returns the Work as stored, unless it needed no write.
pub async fn publish(
    cx: &Context,
    work: &WorkView,
    member: &str,
    mut status: WorkStatus,
) -> Result<Option<Arc<Object>>> {
    let mut written = write(cx, work, &status).await;
    if written.as_ref().is_err_and(is_too_large) {
        // Saying nothing would leave the last status that fitted to pass for the present one.
        let message = "The status on the member is too large to fit into the Work, so it is reported as unknown.";
        cx.events.warning(&work.object, "ReflectStatusFailed", message);
        for entry in status.manifest_statuses.iter_mut().filter(|entry| entry.status.is_some()) {
            (entry.status, entry.health) = (None, Some(Health::Unknown));
        }
        written = write(cx, work, &status).await;
    }
    if let (Ok(Some(_)), Some(events)) = (&written, cx.events.routine()) {
        announce_routine(&events, work, member, &status);
    }
    written.inspect(|_| announce_transitions(&cx.events, work, member, &status))
}

async fn write(cx: &Context, work: &WorkView, status: &WorkStatus) -> Result<Option<Arc<Object>>> {
    let cached = Cached::<Work>::from(work.object.clone());
    let written = cached.update_status(&cx.hub, |stored| stored.clone_from(status)).await;
    Ok(written.context("cannot write the Work's status")?.as_deref().cloned())
}

/// Only the API server's own limit has a status code. The lower ones of etcd come as internal errors.
fn is_too_large(refusal: &Error) -> bool {
    let message = refusal.to_string();
    refusal.code() == Some(413) || ["request is too large", "larger than max"].iter().any(|it| message.contains(it))
}

/// Emits Events for failures, recoveries and suspension.
fn announce_transitions(events: &Events, work: &WorkView, member: &str, status: &WorkStatus) {
    let before_and_after = |type_| [&work.status, status].map(|status| conditions::find(&status.conditions, type_));
    if let [before, Some(after)] = before_and_after(DISPATCHING)
        && before.is_none_or(|before| before.is_true()) != after.is_true()
    {
        events.normal(&work.object, "WorkDispatching", &after.message);
    }
    let [before, Some(after)] = before_and_after(APPLIED) else { return };
    if before.map_or(after.is_true(), |before| before.message == after.message) {
        return;
    }
    announce_applied(events, work, member, after);
}

/// Emits Events for the first successes, which are no transitions, and for each new report.
fn announce_routine(events: &Events, work: &WorkView, member: &str, status: &WorkStatus) {
    let first = |type_| {
        let is_first = conditions::find(&work.status.conditions, type_).is_none();
        conditions::find(&status.conditions, type_).filter(|condition| is_first && condition.is_true())
    };
    if let Some(dispatching) = first(DISPATCHING) {
        events.normal(&work.object, "WorkDispatching", &dispatching.message);
    }
    if let Some(applied) = first(APPLIED) {
        announce_applied(events, work, member, applied);
    }
    for entry in status.manifest_statuses.iter().filter(|entry| !work.status.manifest_statuses.contains(entry)) {
        let object = format!("{} {}", entry.identifier.kind, entry.identifier.name);
        if entry.status.is_some() {
            events.normal(&work.object, "ReflectStatusSucceed", format!("the status of {object} is stored"));
        }
        if let Some(health) = entry.health.filter(|health| *health != Health::Unknown) {
            events.normal(&work.object, "InterpretHealthSucceed", format!("{object} is {health:?}"));
        }
    }
}

fn announce_applied(events: &Events, work: &WorkView, member: &str, applied: &Condition) {
    let message = format!("Cluster {member}: {}", applied.message);
    let templates = work.manifests.iter().filter_map(event_subject);
    for object in templates.chain([work.object.clone()]) {
        match applied.is_true() {
            true => events.normal(&object, "SyncSucceed", &message),
            false => events.warning(&object, "SyncFailed", &message),
        }
    }
}

/// As much of a manifest's template as an Event needs.
fn event_subject(manifest: &Manifest) -> Option<Arc<Object>> {
    let (gvk, key) = (&manifest.target.gvk, &manifest.target.key);
    let metadata = json!({"namespace": key.namespace(), "name": key.name(), "uid": manifest.template_uid()?});
    Object::from_value(&json!({"apiVersion": gvk.api_version(), "kind": gvk.kind(), "metadata": metadata})).ok()
}
