//! Turns what an agent reports into a Work's status.

use flotilla_api::{
    Condition, ObjectKey, Time, conditions,
    work::{APPLIED, CONTESTED, DISPATCHING, ManifestStatus, WorkStatus, contested},
};
use flotilla_edge::status::{ResourceStatus, Status};
use flotilla_work::{
    Reading, WorkView,
    conditions::{APPLIED_MESSAGE, APPLIED_REASONS, FIELDS_KEPT, OBSERVED, dispatching, fields_kept, observed},
    unknown_status,
};

/// What there is to say about a Work.
pub(super) enum News<'a> {
    Nothing,
    Unsendable(&'a str),
    /// A report, and what it shows of each manifest's object.
    Report(&'a Status, Vec<Seen>),
}

/// An interpreted [`Sighting`](super::feedback::Sighting).
pub(super) enum Seen {
    NotYet,
    Nothing,
    Object { reading: Reading, generation_to_observe: i64, is_current: bool },
}

/// The status to write, or `None` if the stored one is right or the rest of the news is about to follow.
pub(super) fn plan(work: &WorkView, news: News<'_>, now: Time) -> Option<WorkStatus> {
    let (mut status, generation) = (work.status.clone(), work.object.generation());
    match news {
        News::Nothing => {}
        News::Unsendable(fault) => {
            let failed = failure(format!("Cannot send the Work to the edge agent: {fault}"));
            conditions::set(&mut status.conditions, failed.observing(generation), now);
        }
        News::Report(_, seen) if work.is_suspended => show(work, &mut status, seen, now),
        News::Report(report, seen) => {
            if let Some(applied) = applied(report, &seen, generation) {
                show(work, &mut status, seen, now);
                match kept(report) {
                    Some(kept) => conditions::set(&mut status.conditions, kept.observing(generation), now),
                    None => conditions::remove(&mut status.conditions, FIELDS_KEPT),
                };
                conditions::set(&mut status.conditions, applied.observing(generation), now);
                match conditions::is_true(&report.conditions, CONTESTED) {
                    true => conditions::set(&mut status.conditions, contested(), now),
                    false => conditions::remove(&mut status.conditions, CONTESTED),
                };
            }
        }
    }
    let was_suspended = conditions::find(&status.conditions, DISPATCHING).is_some_and(|it| !it.is_true());
    if status != work.status || was_suspended || work.is_suspended {
        conditions::set(&mut status.conditions, dispatching(work.is_suspended).observing(generation), now);
    }
    (status != work.status).then_some(status)
}

/// The agent's verdict on this generation. Success beside the status of an older object would pass for a finished
/// rollout, so it waits for the feedback to catch up.
fn applied(report: &Status, seen: &[Seen], generation: i64) -> Option<Condition> {
    let verdict = conditions::find(&report.conditions, APPLIED).filter(|it| it.observed_generation == generation)?;
    if !verdict.is_true() {
        return Some(failure(describe_failure(report, verdict)));
    }
    let lags = seen.iter().any(|seen| matches!(seen, Seen::Object { is_current: false, .. }));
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

pub(super) fn describe_failure(report: &Status, verdict: &Condition) -> String {
    let verdicts = report.resource_status.iter().filter_map(|entry| conditions::find(&entry.conditions, APPLIED));
    let (applied, failed): (Vec<_>, Vec<_>) = verdicts.partition(|verdict| verdict.is_true());
    if failed.is_empty() {
        return verdict.message.clone();
    }
    let causes: Vec<_> = failed.iter().map(|verdict| verdict.message.as_str()).collect();
    format!("Failed to apply all manifests ({}/{}): {}", applied.len(), report.resource_status.len(), causes.join("; "))
}

fn show(work: &WorkView, status: &mut WorkStatus, seen: Vec<Seen>, now: Time) {
    let generation = work.object.generation();
    let was_shown =
        conditions::find(&status.conditions, APPLIED).is_some_and(|it| it.observed_generation == generation);
    // An agent that has restarted says `Applied` before it has looked at the objects again.
    if (was_shown || work.is_suspended) && seen.iter().all(|seen| matches!(seen, Seen::NotYet)) {
        return;
    }
    let mut is_caught_up = None;
    let entry = |(manifest, seen): (&flotilla_work::Manifest, Seen)| {
        let unknown = unknown_status(manifest.ordinal, &manifest.target);
        let Seen::Object { reading, generation_to_observe, .. } = seen else { return unknown };
        if let Some(observed) = reading.observed_generation {
            is_caught_up = Some(observed >= generation_to_observe && is_caught_up != Some(false));
        }
        ManifestStatus { status: reading.status, health: Some(reading.health), ..unknown }
    };
    status.manifest_statuses = work.manifests.iter().zip(seen).map(entry).collect();
    match is_caught_up {
        Some(is_caught_up) => {
            conditions::set(&mut status.conditions, observed(is_caught_up).observing(generation), now)
        }
        None => conditions::remove(&mut status.conditions, OBSERVED),
    };
}
