//! The reporting queue: writes outcome, status and health into a Work's status, in one write.

use std::sync::Arc;

use flotilla_api::{
    ObjectKey, Time, conditions,
    work::{APPLIED, DISPATCHING, Health, WorkStatus},
};
use flotilla_informer::Object;
use flotilla_runtime::Outcome;
use serde_json::{Value, json};

use crate::{
    observe::Look,
    record::{Record, Verdict},
    retry::{Pace, Setback},
    state::{Delivery, Destination, Error, Member},
    status::{self, Sight},
    view::{Manifest, WorkView},
    watches::Watch,
};

/// What reporting keeps of one Work.
#[derive(Default)]
pub(crate) struct Reported {
    /// The `resourceVersion` that our last write gave it, by which that write's echo is known.
    pub(crate) version: String,
    watches: Vec<Arc<Watch>>,
    setback: Setback,
}

pub(crate) async fn reconcile(delivery: Arc<Delivery>, key: ObjectKey) -> Result<Outcome, Error> {
    // Read first, so that the Work and the member's objects are at least as new as what it tells of.
    let record = delivery.records.lock().get(&key).cloned();
    let (Some(work), Destination::Push(member)) = (delivery.work(&key).await?, delivery.destination_of(&key).await?)
    else {
        delivery.reported.lock().remove(&key);
        return Ok(Outcome::Done);
    };
    if delivery.halves.execution && !record.as_ref().is_some_and(|record| is_reportable(record, &work)) {
        return Ok(Outcome::Done);
    }
    let (work, record) = (WorkView::read(&work)?, record.as_deref());
    let (sight, outcome) = sight(&delivery, &work, &member, record).await;
    let Some(mut status) = status::plan(&work, record, sight, Time::now()) else {
        return Ok(outcome);
    };
    let mut written = write(&delivery, &work, &status).await;
    if matches!(&written, Err(Error::Hub(_, refusal)) if is_too_large(refusal)) {
        // Saying nothing would leave the last status that fitted to pass for the present one.
        let message = "The status on the member is too large to fit into the Work, so it is reported as unknown.";
        delivery.cx.events.warning(&work.object, "ReflectStatusFailed", message);
        for entry in status.manifest_statuses.iter_mut().filter(|entry| entry.status.is_some()) {
            (entry.status, entry.health) = (None, Some(Health::Unknown));
        }
        written = if status == work.status { Ok(()) } else { write(&delivery, &work, &status).await };
    }
    written?;
    announce_transitions(&delivery, &work, &member, &status);
    Ok(outcome)
}

async fn write(delivery: &Delivery, work: &WorkView, status: &WorkStatus) -> Result<(), Error> {
    match delivery.cx.hub.replace_status(&with_status(work.object.to_value()?, status)).await {
        Ok(stored) => {
            delivery.reported.lock().entry(work.key().clone()).or_default().version = stored.resource_version().into();
            Ok(())
        }
        Err(error) if error.is_not_found() => Ok(()),
        Err(error) => Err(Error::Hub("write the Work's status", error)),
    }
}

/// Only the API server's own limit has a status code. The lower ones of etcd come as internal errors.
fn is_too_large(refusal: &flotilla_informer::Error) -> bool {
    let message = refusal.to_string();
    refusal.code() == Some(413) || ["request is too large", "larger than max"].iter().any(|it| message.contains(it))
}

/// Fields of the status that we do not know stay.
fn with_status(mut work: Value, status: &WorkStatus) -> Value {
    let stored = work.as_object_mut().map(|work| work.entry("status").or_insert_with(|| json!({})));
    if let Some(fields) = stored.and_then(Value::as_object_mut) {
        fields.insert("conditions".into(), json!(status.conditions));
        fields.insert("manifestStatuses".into(), json!(status.manifest_statuses));
    }
    work
}

/// Whether execution has something to say about this state of the Work. If not, it will.
fn is_reportable(record: &Record, work: &Object) -> bool {
    let is_current = record.uid == work.uid() && record.generation == work.generation();
    is_current && record.verdict != Verdict::Imminent && !record.is_finalized
}

async fn sight(delivery: &Delivery, work: &WorkView, member: &Member, record: Option<&Record>) -> (Sight, Outcome) {
    // When another process executes, its first word comes first, or the two writes would conflict.
    let is_begun = record.is_some() || conditions::find(&work.status.conditions, APPLIED).is_some();
    if !delivery.halves.work_status || !is_begun {
        return (Sight::NotOurs, Outcome::Done);
    }
    if work.object.is_deleting() || !member.cluster.is_ready() {
        return (Sight::Blind, Outcome::Done);
    }
    let Ok(server) = delivery.cx.members.get(member.name()).await else {
        return (Sight::Blind, Outcome::Retry);
    };
    let look = Look::take(delivery, work, &server, record).await;
    let mut reported = delivery.reported.lock();
    let reported = reported.entry(work.key().clone()).or_default();
    reported.watches = look.watches;
    if !look.must_repeat {
        reported.setback = Setback::default();
        return (Sight::Seen(look.observation), Outcome::Done);
    }
    let sight = if look.is_blind { Sight::Blind } else { Sight::Seen(look.observation) };
    (sight, Outcome::After(reported.setback.count(Pace::PATIENT)))
}

/// Emits Events for failures, recoveries and suspension.
fn announce_transitions(delivery: &Delivery, work: &WorkView, member: &Member, status: &WorkStatus) {
    let events = &delivery.cx.events;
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
    let message = format!("Cluster {}: {}", member.name(), after.message);
    let templates = work.manifests.iter().filter_map(template_of);
    for object in templates.chain([work.object.clone()]) {
        match after.is_true() {
            true => events.normal(&object, "SyncSucceed", &message),
            false => events.warning(&object, "SyncFailed", &message),
        }
    }
}

/// As much of a manifest's template as an Event needs.
fn template_of(manifest: &Manifest) -> Option<Arc<Object>> {
    let (gvk, key) = (&manifest.target.gvk, &manifest.target.key);
    let metadata = json!({"namespace": key.namespace(), "name": key.name(), "uid": manifest.template_uid()?});
    Object::from_value(&json!({"apiVersion": gvk.api_version(), "kind": gvk.kind(), "metadata": metadata})).ok()
}
