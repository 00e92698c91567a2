//! Execution's decisions: what to ask of the member, and which record follows from its answers.

#[cfg(test)]
mod tests;

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    time::{Duration, Instant},
};

use flotilla_api::{cluster::Cluster, keys};
use flotilla_apply::{Action, Applied, Attempt, Cause, History, Known, Run, Target, Trust, Verb};
use flotilla_informer::Lookup;
use flotilla_runtime::Backoff;
use flotilla_work::{Reason, WorkView};

use crate::{
    record::{AppliedStatus, ApplyResult, BlockedReason, Matched, ObjectRecord, Phase, WorkRecord},
    retry::{FAST, Retries, SLOW},
};

/// How long a namespace may take to reach the member before its absence is reported.
const NAMESPACE_GRACE: Duration = Duration::from_secs(5);
const LONGEST_REPAIR_PAUSE: Duration = Duration::from_secs(60);

/// The next record, and how soon the Work is reconciled again if nothing wakes it before.
pub(super) type Next = (WorkRecord, Option<Duration>);

/// What came of one pass over a live Work.
pub(super) enum Pass {
    /// There is no connection to the member, for this reason.
    Unreachable(String),
    /// The steps in the order taken, each with its manifest's position, and the removal of dropped objects if one was due.
    Made(Vec<(usize, Step)>, Option<Removed>),
}

/// What came of one manifest.
pub(super) enum Step {
    /// It must not be sent, for this reason.
    Refused(String),
    /// `is_watched` tells whether the object's later changes are reported.
    Tried { attempt: Attempt<Applied>, is_watched: bool },
}

/// What a removal left on the member.
pub(super) struct Removed {
    pub dropped: Vec<Target>,
    pub blocked: Option<BlockedReason>,
}

/// How far a Work that is being deleted has got.
pub(super) enum Cleanup {
    /// The Work may go, unless something is blocked.
    Removed(Removed),
    /// The Work may go, as no harm comes of leaving its objects. This process comes back to them.
    Deferred(Option<Backoff>),
}

/// The sum of a pass's steps.
#[derive(Default)]
pub(super) struct Tally {
    applied: usize,
    pub failures: Vec<String>,
    /// How many of the failures are for want of a namespace.
    without_namespace: usize,
    /// How many of the failures say only that a delivered object could not be checked.
    unchecked: usize,
    /// The fastest backoff that any step asks for.
    backoff: Option<Backoff>,
    /// The shortest pause between repairs.
    pause: Option<Duration>,
}

/// What a settled Work rests on, besides its generation and the member's objects.
pub(super) fn basis(work: &WorkView, interpreter_epoch: u64) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one((&work.id, interpreter_epoch))
}

/// Whether nothing has changed since a pass left nothing to do. `cached` reads the member's caches.
pub(super) fn is_settled(record: &WorkRecord, basis: u64, cached: impl Fn(&Target) -> Lookup) -> bool {
    let is_untouched = |object: &ObjectRecord| {
        cached(&object.target).found().is_some_and(|cached| cached.resource_version() == object.resource_version())
    };
    matches!(record.phase, Phase::Settled(on) if on == basis) && record.objects.iter().all(is_untouched)
}

/// How much of what the member's cache says about `object` can be relied on.
pub(super) fn known(object: &ObjectRecord, cached: Lookup) -> Known {
    match cached {
        Lookup::Found(cached) if !cached.is_older_than(object.resource_version()) => Known::Present(cached),
        Lookup::Absent if object.run.is_finished() || (!object.may_exist && object.matched.is_none()) => Known::Absent,
        _ => Known::Nothing,
    }
}

/// The record while nothing is applied. Whatever wakes the Work next starts with a full check.
pub(super) fn paused(record: WorkRecord) -> WorkRecord {
    let result = Some(record.applied.result).filter(|result| *result != ApplyResult::Imminent).unwrap_or_default();
    let phase = if matches!(record.phase, Phase::Settled(_)) { Phase::Active } else { record.phase };
    WorkRecord { applied: AppliedStatus { result, ..record.applied }, phase, ..record }
}

/// The record that follows from `pass`, whose sum is `tally`.
pub(super) fn after_pass(
    work: &WorkView,
    mut record: WorkRecord,
    pass: Pass,
    tally: &Tally,
    basis: u64,
    now: Instant,
) -> Next {
    let mut backoff = tally.backoff;
    if let Pass::Made(steps, removed) = pass {
        for (position, step) in steps {
            let (Step::Tried { attempt, .. }, Some(object)) = (step, record.objects.get_mut(position)) else {
                continue;
            };
            if let Some(is_creation) = write_of(&attempt) {
                record.applied.is_recreation = is_creation && object.is_delivered;
                record.applied.is_inherited = false;
            }
            *object = after_attempt(object.clone(), attempt, now);
        }
        record.blocked = None;
        if let Some(Removed { dropped, blocked }) = removed {
            backoff = least(backoff, blocked.as_ref().and_then(backoff_for));
            (record.dropped, record.blocked, record.applied.is_inherited) = (dropped, blocked, false);
        }
    }
    if let Some(result) = tally.result(work, record.retries.age(now)).filter(|it| *it != record.applied.result) {
        record.applied.is_inherited &= result == ApplyResult::Applied;
        record.applied.result = result;
    }
    let is_settled = backoff.is_none() && tally.failures.is_empty() && record.dropped.is_empty();
    let phase = if is_settled { Phase::Settled(basis) } else { Phase::Active };
    let retries = if backoff.is_some() { record.retries } else { Retries::default() };
    let (record, retry) = retrying(WorkRecord { phase, retries, ..record }, backoff, now);
    (record, least(tally.pause, retry))
}

/// `Some` if the attempt wrote, or failed to create. It holds whether that was a creation.
fn write_of(attempt: &Attempt<Applied>) -> Option<bool> {
    match attempt {
        Attempt::Applied(applied) => (applied.action != Action::Kept).then_some(applied.action == Action::Created),
        Attempt::Failed(error) => (error.verb() == Verb::Create).then_some(true),
        _ => None,
    }
}

fn after_attempt(known: ObjectRecord, attempt: Attempt<Applied>, now: Instant) -> ObjectRecord {
    match attempt {
        Attempt::Applied(Applied { object, receipt, action, kept, .. }) => {
            let was_written = action != Action::Kept;
            let written_generation = if was_written { object.generation() } else { known.written_generation() };
            let is_repair = was_written && known.is_delivered;
            ObjectRecord {
                history: History { receipt: Some(receipt), trust: Trust::None },
                is_delivered: true,
                matched: Some(Matched { resource_version: object.resource_version().into(), written_generation, kept }),
                run: Run::of(&object),
                repairs: if is_repair { known.repairs.and_one(now, LONGEST_REPAIR_PAUSE) } else { known.repairs },
                ..known
            }
        }
        Attempt::Finished => ObjectRecord { is_delivered: true, ..known },
        Attempt::Missing(_) => ObjectRecord { run: known.run.missing(now), ..known },
        Attempt::Failed(error) if matches!(error.cause(), Cause::Foreign(_) | Cause::Terminating) => {
            ObjectRecord { may_exist: true, ..known }
        }
        Attempt::Unread(_) | Attempt::Failed(_) => known,
    }
}

impl Tally {
    /// Sums `pass`, which started from `record`.
    pub(super) fn of(work: &WorkView, record: &WorkRecord, pass: &Pass, now: Instant) -> Self {
        let mut tally = Self { failures: work.faults.clone(), ..Self::default() };
        match pass {
            Pass::Unreachable(error) => {
                tally.unchecked = usize::from(record.objects.iter().all(|object| object.is_delivered));
                tally.fail(error, Some(FAST));
            }
            Pass::Made(steps, _) => steps.iter().for_each(|(at, step)| tally.add(step, &record.objects[*at], now)),
        }
        tally
    }

    fn add(&mut self, step: &Step, object: &ObjectRecord, now: Instant) {
        let (attempt, is_watched) = match step {
            Step::Refused(refusal) => return self.fail(refusal, None),
            Step::Tried { attempt, is_watched } => (attempt, *is_watched),
        };
        match attempt {
            Attempt::Applied(Applied { incomplete: Some(error), .. }) => self.fail(error, Some(SLOW)),
            Attempt::Applied(_) => {
                self.applied += 1;
                self.backoff = least(self.backoff, (!is_watched).then_some(SLOW));
            }
            Attempt::Finished => self.applied += 1,
            Attempt::Missing(error) | Attempt::Unread(error) => {
                self.unchecked += usize::from(object.is_delivered || matches!(attempt, Attempt::Missing(_)));
                self.fail(error, Some(FAST));
            }
            Attempt::Failed(error) => match error.cause() {
                Cause::Withheld => {
                    self.pause = least(self.pause, Some(object.repairs.pause(now).unwrap_or_default()));
                    self.fail(error, None);
                }
                Cause::Foreign(_) | Cause::Terminating | Cause::Refused(_) => self.fail(error, Some(SLOW)),
                cause => {
                    self.without_namespace += usize::from(matches!(cause, Cause::NoNamespace));
                    self.fail(error, Some(FAST));
                }
            },
        }
    }

    fn fail(&mut self, failure: &impl ToString, backoff: Option<Backoff>) {
        self.failures.push(failure.to_string());
        self.backoff = least(self.backoff, backoff);
    }

    /// `None` if the pass learnt nothing that would overturn the last result.
    fn result(&self, work: &WorkView, retried_for: Duration) -> Option<ApplyResult> {
        let Self { applied, failures, .. } = self;
        let (total, causes) = (work.manifests.len() + work.faults.len(), failures.join("; "));
        match failures.len() {
            0 => Some(ApplyResult::Applied),
            all if all == self.unchecked => None,
            all if all == self.without_namespace && retried_for < NAMESPACE_GRACE => Some(ApplyResult::Imminent),
            _ => Some(ApplyResult::Failed(format!("Failed to apply all manifests ({applied}/{total}): {causes}"))),
        }
    }
}

/// Whether the next tries end in a status write within a few seconds, so that a dry run has to wait for them.
pub(super) fn is_result_near(record: &WorkRecord, now: Instant) -> bool {
    record.applied.result == ApplyResult::Imminent && record.retries.age(now) < NAMESPACE_GRACE
}

/// Whether the objects of a Work that is being deleted are ours to remove. Whoever else took the finalizer off wants
/// the member left as it is.
pub(super) fn must_clean_up(work: &WorkView, record: &WorkRecord) -> bool {
    match record.phase {
        Phase::Departed(_) => true,
        Phase::Finalized => false,
        Phase::Active | Phase::Settled(_) => work.object.has_finalizer(keys::WORK_FINALIZER),
    }
}

/// How the cleanup ends without a request to the member. `None` if the objects are to be removed now.
pub(super) fn early_end(work: &WorkView, record: &WorkRecord, cluster: &Cluster, reason: &Reason) -> Option<Cleanup> {
    let mut targets = work.manifests.iter().map(|manifest| &manifest.target).chain(&record.dropped);
    if *reason == Reason::Successor {
        // No event tells of a Namespace's deletion, as one does of a binding's.
        Some(Cleanup::Deferred(work.binding().is_none().then_some(SLOW)))
    } else if !work.manifests.is_empty() && targets.all(|target| reason.keeps(target)) {
        Some(untouched(record, None))
    } else if cluster.is_ready() {
        None
    } else if cluster.was_unjoined_while_down() {
        Some(untouched(record, None))
    } else if work.preserves {
        Some(Cleanup::Deferred(None))
    } else {
        Some(untouched(record, Some(BlockedReason::MemberNotReady)))
    }
}

/// How far an agent gets without a review. The condition that it then reports is what asks the manager for one.
pub(super) fn awaiting_review(record: &WorkRecord, cluster: &Cluster) -> Cleanup {
    let blocked = if cluster.is_ready() { BlockedReason::Review } else { BlockedReason::MemberNotReady };
    untouched(record, (!cluster.was_unjoined_while_down()).then_some(blocked))
}

/// A cleanup that removed nothing.
pub(super) fn untouched(record: &WorkRecord, blocked: Option<BlockedReason>) -> Cleanup {
    Cleanup::Removed(Removed { dropped: record.dropped.clone(), blocked })
}

/// The record that follows from `cleanup`. It is finalized unless something is blocked.
pub(super) fn after_cleanup(work: &WorkView, record: WorkRecord, cleanup: Cleanup, now: Instant) -> Next {
    match cleanup {
        Cleanup::Deferred(backoff) => {
            retrying(WorkRecord { blocked: None, phase: Phase::Departed(work.object.clone()), ..record }, backoff, now)
        }
        Cleanup::Removed(Removed { dropped, blocked }) => {
            let backoff = blocked.as_ref().and_then(backoff_for);
            let phase = if blocked.is_some() { record.phase } else { Phase::Finalized };
            retrying(WorkRecord { dropped, blocked, phase, ..record }, backoff, now)
        }
    }
}

/// How to try again, unless an event tells when.
fn backoff_for(blocked: &BlockedReason) -> Option<Backoff> {
    match blocked {
        BlockedReason::MemberNotReady | BlockedReason::Held(_) => None,
        BlockedReason::Contents(_) | BlockedReason::Review => Some(SLOW),
        BlockedReason::Failure(_) => Some(FAST),
    }
}

fn retrying(record: WorkRecord, backoff: Option<Backoff>, now: Instant) -> Next {
    match backoff.map(|backoff| record.retries.and_one(backoff, now)) {
        Some((retries, delay)) => (WorkRecord { retries, ..record }, Some(delay)),
        None => (record, None),
    }
}

fn least<T: Ord>(left: Option<T>, right: Option<T>) -> Option<T> {
    left.into_iter().chain(right).min()
}
