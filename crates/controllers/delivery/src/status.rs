//! Turns what execution did and what the member shows into a Work's status.

#[cfg(test)]
mod tests;

use flotilla_api::{
    Condition, Time, conditions,
    work::{APPLIED, DISPATCHING, ManifestStatus, WorkStatus},
};
use flotilla_work::{
    WorkView,
    conditions::{APPLIED_MESSAGE, APPLIED_REASONS, FIELDS_KEPT, OBSERVED, REMOVAL_PENDING, dispatching, observed},
};

use crate::{
    finished::{self, FINISHED},
    receipts::{self, ADJUSTED},
    record::{Hindrance, Record, Verdict},
};

const RECREATED: &str = "ReCreateSuccessful";
const NOT_RECREATED: &str = "ReCreateFailed";

/// What the member shows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Observation {
    pub(crate) manifests: Vec<ManifestStatus>,
    /// Whether the member's controllers have caught up, if any object tells only in that way.
    pub(crate) is_caught_up: Option<bool>,
}

/// What there is to say about the member's objects.
pub(crate) enum Sight {
    /// Status is someone else's to collect.
    NotOurs,
    /// The member cannot be asked.
    Blind,
    Seen(Observation),
}

/// The status to write, or `None` if the stored one is right. `record` is absent when execution is someone else's.
pub(crate) fn plan(work: &WorkView, record: Option<&Record>, sight: Sight, now: Time) -> Option<WorkStatus> {
    let mut status = work.status.clone();
    let generation = work.object.generation();
    let mut put = |type_: &str, condition: Option<Condition>| match condition {
        Some(condition) => conditions::set(&mut status.conditions, condition.observing(generation), now),
        None => conditions::remove(&mut status.conditions, type_),
    };
    if let Some(record) = record {
        put(REMOVAL_PENDING, record.hindrance.as_ref().and_then(removal_pending));
        if !work.object.is_deleting() {
            put(FINISHED, finished::condition(record));
            put(DISPATCHING, Some(dispatching(work.is_suspended)));
        }
        // Success beside the status of an older object would pass for a finished rollout.
        let may_succeed = !matches!(sight, Sight::Blind);
        if let Some(applied) = applied(record).filter(|applied| may_succeed || !applied.is_true()) {
            put(APPLIED, Some(applied));
            put(ADJUSTED, receipts::adjusted(record));
            if record.placed.iter().any(|placed| placed.kept.is_some()) {
                put(FIELDS_KEPT, receipts::kept(record));
            }
        }
    }
    if let Sight::Seen(observation) = sight {
        put(OBSERVED, observation.is_caught_up.map(observed));
        status.manifest_statuses = observation.manifests;
    }
    let is_karmadas = match record {
        Some(record) => record.is_inherited,
        None => conditions::find(&work.status.conditions, APPLIED).is_some_and(|it| it.observed_generation == 0),
    };
    let can_wait = record.is_none_or(|record| receipts::can_wait(record, &work.status));
    let adds_only_detail = || {
        if is_karmadas {
            only_adds_detail(&work.status, &status)
        } else {
            receipts::is_all_that_differs(&work.status, &status)
        }
    };
    let is_right = status == work.status || (can_wait && adds_only_detail());
    (!is_right).then_some(status)
}

pub(crate) fn tells_of_recreation(applied: &Condition) -> bool {
    [RECREATED, NOT_RECREATED].contains(&applied.reason.as_str())
}

fn applied(record: &Record) -> Option<Condition> {
    let (success, failure) = if record.is_recreation { (RECREATED, NOT_RECREATED) } else { APPLIED_REASONS };
    match &record.verdict {
        Verdict::NotTried | Verdict::Imminent => None,
        Verdict::Applied => Some(Condition::new(APPLIED, true, success, APPLIED_MESSAGE)),
        Verdict::Failed(message) => Some(Condition::new(APPLIED, false, failure, message)),
    }
}

fn removal_pending(hindrance: &Hindrance) -> Option<Condition> {
    let (reason, message) = match hindrance {
        Hindrance::MemberNotReady => ("ClusterNotReady", "Waiting for the cluster to be ready.".to_owned()),
        Hindrance::Held(hold) => return hold.condition(),
        Hindrance::Contents(message) => ("ContentsRemain", message.clone()),
        Hindrance::Failure(message) => ("RemovalFailed", message.clone()),
    };
    Some(Condition::new(REMOVAL_PENDING, true, reason, message))
}

/// Whether `wanted` says what Karmada's `stored` says, and adds only what can wait for the next write.
fn only_adds_detail(stored: &WorkStatus, wanted: &WorkStatus) -> bool {
    let agree = |type_| match [stored, wanted].map(|status| conditions::find(&status.conditions, type_)) {
        [None, Some(_)] => type_ == OBSERVED,
        [Some(stored), Some(wanted)] => stored.status == wanted.status && stored.message == wanted.message,
        [stored, wanted] => stored == wanted,
    };
    let mut entries = stored.manifest_statuses.iter().zip(&wanted.manifest_statuses);
    [APPLIED, DISPATCHING, OBSERVED, REMOVAL_PENDING].into_iter().all(agree)
        && stored.manifest_statuses.len() == wanted.manifest_statuses.len()
        && entries.all(|(stored, wanted)| stored == wanted || *stored == without_observed_generation(wanted))
}

/// Karmada leaves this field out of a StatefulSet's status.
fn without_observed_generation(entry: &ManifestStatus) -> ManifestStatus {
    let mut entry = entry.clone();
    if let Some(status) = entry.status.as_mut().and_then(|status| status.as_object_mut()) {
        status.remove("observedGeneration");
    }
    entry
}
