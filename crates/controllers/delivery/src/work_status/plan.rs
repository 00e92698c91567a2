//! Turns what execution did and what the member shows into a Work's status.

#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use flotilla_api::{
    Condition, Time, conditions,
    work::{APPLIED, CONTESTED, DIAGNOSED, DISPATCHING, Health, ManifestStatus, WorkStatus, contested},
};
use flotilla_apply::listed;
use flotilla_informer::Object;
use flotilla_work::{
    WorkView,
    conditions::{
        APPLIED_MESSAGE, APPLIED_REASONS, FIELDS_KEPT, OBSERVED, REMOVAL_PENDING, WAITING_FOR_REVIEW, dispatching,
        fields_kept, observed,
    },
};

use crate::{
    conditions::{ADJUSTED, FINISHED, RECREATION_REASONS, adjusted, finished, receipts},
    record::{ApplyResult, BlockedReason, ObjectRecord, WorkRecord},
};

/// What the member shows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Observation {
    pub(crate) manifests: Vec<ManifestStatus>,
    /// Whether the member's controllers have caught up, if any object tells only in that way.
    pub(crate) is_caught_up: Option<bool>,
}

/// What there is to say about the member's objects.
pub(crate) enum Observed {
    /// Status is someone else's to collect.
    NotOurs,
    /// The member cannot be asked.
    Unknown,
    Known(Observation),
}

/// Whether execution has something to say about this state of the Work. If not, it will.
pub(crate) fn is_reportable(record: &WorkRecord, work: &Object) -> bool {
    let is_current = record.version.uid == work.uid() && record.version.generation == work.generation();
    is_current && record.applied.result != ApplyResult::Imminent && !record.is_finalized()
}

/// The status to write, or `None` if the stored one is right. `record` is absent when execution is someone else's.
pub(crate) fn plan(work: &WorkView, record: Option<&WorkRecord>, member: Observed, now: Time) -> Option<WorkStatus> {
    let mut status = work.status.clone();
    let generation = work.object.generation();
    let mut put = |type_: &str, condition: Option<Condition>| match condition {
        Some(condition) => conditions::set(&mut status.conditions, condition.observing(generation), now),
        None => conditions::remove(&mut status.conditions, type_),
    };
    if let Some(record) = record {
        put(REMOVAL_PENDING, record.blocked.as_ref().and_then(removal_pending));
        if !work.object.is_deleting() {
            let runs = record.objects.iter().filter_map(|object| Some((object.run_id.as_deref()?, &object.run)));
            put(FINISHED, finished(&Vec::from_iter(runs)));
            put(DISPATCHING, Some(dispatching(work.is_suspended)));
        }
        // Success beside the status of an older object would pass for a finished rollout.
        let may_succeed = !matches!(member, Observed::Unknown);
        if let Some(applied) = applied(record).filter(|applied| may_succeed || !applied.is_true()) {
            put(APPLIED, Some(applied));
            let receipts = record.objects.iter().map(|object| object.history.receipt.as_ref());
            put(ADJUSTED, adjusted(&Vec::from_iter(receipts)));
            if record.objects.iter().any(|object| object.matched.is_some()) {
                let list = |it: &ObjectRecord| Some((it.target.to_string(), listed(&it.matched.as_ref()?.kept)));
                put(FIELDS_KEPT, fields_kept(record.objects.len(), record.objects.iter().filter_map(list)));
            }
        }
    }
    if let Observed::Known(observation) = member {
        put(OBSERVED, observation.is_caught_up.map(observed));
        status.manifest_statuses = observation.manifests;
    }
    let is_karmadas = match record {
        Some(record) => record.applied.is_inherited,
        None => conditions::find(&work.status.conditions, APPLIED).is_some_and(|it| it.observed_generation == 0),
    };
    let can_wait = record.is_none_or(|record| can_receipts_wait(record, &work.status));
    let adds_only_detail = || {
        if is_karmadas { only_adds_detail(&work.status, &status) } else { only_receipts_differ(&work.status, &status) }
    };
    let is_right = status == work.status || (can_wait && adds_only_detail());
    let is_unhealthy = status.manifest_statuses.iter().any(|entry| entry.health == Some(Health::Unhealthy));
    status.conditions.retain(|it| it.type_ != DIAGNOSED || (is_unhealthy && it.observed_generation == generation));
    (!is_right).then_some(status)
}

/// How much longer any of the Work's objects counts as contested.
pub(crate) fn contested_for(record: &WorkRecord, now: Instant) -> Option<Duration> {
    record.objects.iter().filter_map(|object| object.repairs.contested_for(now)).max()
}

/// `planned` with the condition `Contested` or without it. `None` means that `stored` is right.
pub(crate) fn with_contest(
    stored: &WorkStatus,
    planned: Option<WorkStatus>,
    is_contested: bool,
    now: Time,
) -> Option<WorkStatus> {
    if conditions::is_true(&stored.conditions, CONTESTED) == is_contested {
        return planned;
    }
    let mut status = planned.unwrap_or_else(|| stored.clone());
    match is_contested {
        true => conditions::set(&mut status.conditions, contested(), now),
        false => conditions::remove(&mut status.conditions, CONTESTED),
    };
    Some(status)
}

fn applied(record: &WorkRecord) -> Option<Condition> {
    let (success, failure) = if record.applied.is_recreation { RECREATION_REASONS.into() } else { APPLIED_REASONS };
    match &record.applied.result {
        ApplyResult::NotTried | ApplyResult::Imminent => None,
        ApplyResult::Applied => Some(Condition::new(APPLIED, true, success, APPLIED_MESSAGE)),
        ApplyResult::Failed(message) => Some(Condition::new(APPLIED, false, failure, message)),
    }
}

fn removal_pending(blocked: &BlockedReason) -> Option<Condition> {
    let (reason, message) = match blocked {
        BlockedReason::MemberNotReady => ("ClusterNotReady", "Waiting for the cluster to be ready.".to_owned()),
        BlockedReason::Review => (WAITING_FOR_REVIEW, "Waiting for the manager to review the deletion.".to_owned()),
        BlockedReason::Held(hold) => return hold.condition(),
        BlockedReason::Contents(message) => ("ContentsRemain", message.clone()),
        BlockedReason::Failure(message) => ("RemovalFailed", message.clone()),
    };
    Some(Condition::new(REMOVAL_PENDING, true, reason, message))
}

/// Whether [`ADJUSTED`] and [`FIELDS_KEPT`] can wait for the next write, so that a take-over or an upgrade costs none.
/// They can as long as a new process would work out the same: it reads no itemized receipt, and no field is kept.
fn can_receipts_wait(record: &WorkRecord, status: &WorkStatus) -> bool {
    let mut kept = record.objects.iter().flat_map(|object| &object.matched).flat_map(|matched| &matched.kept);
    kept.next().is_none() && !receipts(status, None).flatten().any(|receipt| receipt.is_itemized())
}

fn only_receipts_differ(stored: &WorkStatus, wanted: &WorkStatus) -> bool {
    let rest = |status: &WorkStatus| {
        let mut rest = status.clone();
        rest.conditions.retain(|condition| ![ADJUSTED, FIELDS_KEPT].contains(&condition.type_.as_str()));
        rest
    };
    rest(stored) == rest(wanted)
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
