//! Turns what an agent reports into a Work's status.

use flotilla_api::{
    Condition, ObjectKey, Time, conditions,
    work::{APPLIED, CONTESTED, DISPATCHING, ManifestStatus, WorkStatus, contested},
};
use flotilla_edge::status::{ResourceStatus, Status};
use flotilla_work::{
    InterpretedStatus, WorkView,
    conditions::{APPLIED_MESSAGE, APPLIED_REASONS, FIELDS_KEPT, OBSERVED, dispatching, fields_kept, observed},
    unknown_status,
};

/// What there is to say about a Work.
pub(super) enum Update<'a> {
    Nothing,
    Unsendable(&'a str),
    /// A report, and what it shows of each manifest's object.
    Report(&'a Status, Vec<ObservedObject>),
}

/// An interpreted [`ReportedObject`](super::feedback::ReportedObject).
pub(super) enum ObservedObject {
    NotYet,
    Nothing,
    Object { interpreted: InterpretedStatus, generation_to_observe: i64, is_current: bool },
}

/// The status to write, or `None` if the stored one is right or the rest of the report is about to follow.
pub(super) fn plan(work: &WorkView, update: Update<'_>, now: Time) -> Option<WorkStatus> {
    let (mut status, generation) = (work.status.clone(), work.object.generation());
    match update {
        Update::Nothing => {}
        Update::Unsendable(fault) => {
            let failed = failure(format!("Cannot send the Work to the edge agent: {fault}"));
            conditions::set(&mut status.conditions, failed.observing(generation), now);
        }
        Update::Report(_, objects) if work.is_suspended => show(work, &mut status, objects, now),
        Update::Report(report, objects) => {
            if let Some(applied) = applied(report, &objects, generation) {
                show(work, &mut status, objects, now);
                put(&mut status, FIELDS_KEPT, kept(report).map(|kept| kept.observing(generation)), now);
                conditions::set(&mut status.conditions, applied.observing(generation), now);
                put(&mut status, CONTESTED, conditions::is_true(&report.conditions, CONTESTED).then(contested), now);
            }
        }
    }
    let was_suspended = conditions::find(&status.conditions, DISPATCHING).is_some_and(|it| !it.is_true());
    if status != work.status || was_suspended || work.is_suspended {
        conditions::set(&mut status.conditions, dispatching(work.is_suspended).observing(generation), now);
    }
    (status != work.status).then_some(status)
}

/// The agent's answer on this generation. Success beside the status of an older object would pass for a finished
/// rollout, so it waits for the feedback to catch up.
fn applied(report: &Status, objects: &[ObservedObject], generation: i64) -> Option<Condition> {
    let answer = conditions::find(&report.conditions, APPLIED).filter(|it| it.observed_generation == generation)?;
    if !answer.is_true() {
        return Some(failure(describe_failure(report, answer)));
    }
    let lags = objects.iter().any(|object| matches!(object, ObservedObject::Object { is_current: false, .. }));
    (!lags).then(|| Condition::new(APPLIED, true, APPLIED_REASONS.0, APPLIED_MESSAGE))
}

fn kept(report: &Status) -> Option<Condition> {
    let list = |ResourceStatus { resource_meta: meta, conditions, .. }: &ResourceStatus| {
        let object = format!("{} {}", meta.kind, ObjectKey::new(&meta.namespace, &meta.name));
        Some((object, conditions::find(conditions, FIELDS_KEPT)?.message.clone()))
    };
    fields_kept(report.resource_status.len(), report.resource_status.iter().filter_map(list))
}

fn failure(message: String) -> Condition {
    Condition::new(APPLIED, false, APPLIED_REASONS.1, message)
}

pub(super) fn describe_failure(report: &Status, answer: &Condition) -> String {
    let answers = report.resource_status.iter().filter_map(|entry| conditions::find(&entry.conditions, APPLIED));
    let (applied, failed): (Vec<_>, Vec<_>) = answers.partition(|answer| answer.is_true());
    if failed.is_empty() {
        return answer.message.clone();
    }
    let causes: Vec<_> = failed.iter().map(|answer| answer.message.as_str()).collect();
    format!("Failed to apply all manifests ({}/{}): {}", applied.len(), report.resource_status.len(), causes.join("; "))
}

fn show(work: &WorkView, status: &mut WorkStatus, objects: Vec<ObservedObject>, now: Time) {
    let generation = work.object.generation();
    let was_shown =
        conditions::find(&status.conditions, APPLIED).is_some_and(|it| it.observed_generation == generation);
    // An agent that has restarted says `Applied` before it has looked at the objects again.
    if (was_shown || work.is_suspended) && objects.iter().all(|object| matches!(object, ObservedObject::NotYet)) {
        return;
    }
    let mut is_caught_up = None;
    let entry = |(manifest, object): (&flotilla_work::Manifest, ObservedObject)| {
        let unknown = unknown_status(manifest.ordinal, &manifest.target);
        let ObservedObject::Object { interpreted, generation_to_observe, .. } = object else { return unknown };
        if let Some(observed) = interpreted.observed_generation {
            is_caught_up = Some(observed >= generation_to_observe && is_caught_up != Some(false));
        }
        ManifestStatus { status: interpreted.status, health: Some(interpreted.health), ..unknown }
    };
    status.manifest_statuses = work.manifests.iter().zip(objects).map(entry).collect();
    put(status, OBSERVED, is_caught_up.map(|is_caught_up| observed(is_caught_up).observing(generation)), now);
}

/// Sets the condition of this type, or with `None` removes it. Returns whether that is a change.
pub(super) fn put(status: &mut WorkStatus, type_: &str, condition: Option<Condition>, now: Time) -> bool {
    match condition {
        Some(condition) => conditions::set(&mut status.conditions, condition, now),
        None => conditions::remove(&mut status.conditions, type_),
    }
}
