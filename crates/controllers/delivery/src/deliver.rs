//! Applies the manifests of a live Work on a ready member.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use flotilla_apply::{Action, Applied, Cause, History, Known, Request, Run, Trust, Verb};
use flotilla_informer::{Client, Lookup};
use flotilla_work::{Manifest, Reason, WorkView};

use crate::{
    execute::Again,
    metrics,
    record::{Placed, Record, Verdict},
    retry::{Pace, Setback},
    state::{Delivery, Member},
    take_off::Removal,
    waiting::Awaited,
    wake,
};

/// How long a namespace may take to reach the member before its absence is reported.
const NAMESPACE_GRACE: Duration = Duration::from_secs(5);

pub(crate) async fn deliver(delivery: &Delivery, work: &mut WorkView, member: &Member, record: &mut Record) -> Again {
    let basis = basis(delivery, work);
    if record.settled_on == Some(basis) && record.placed.iter().all(Placed::is_untouched) {
        return None;
    }
    record.settled_on = None;
    let began = Instant::now();
    work.seal();
    let mut pass = Pass::new(delivery, work, member);
    match delivery.cx.members.get(member.name()).await {
        Ok(server) => {
            pass.apply_all(&server, record).await;
            pass.remove_dropped(&server, record).await;
        }
        Err(error) => {
            pass.failures.push(error.to_string());
            pass.unchecked += usize::from(record.placed.iter().all(|placed| placed.is_delivered));
            pass.retry(Pace::BRISK);
        }
    }
    metrics::count_sync(pass.failures.is_empty(), began.elapsed());

    if let Some(verdict) = pass.verdict(record.setback).filter(|verdict| *verdict != record.verdict) {
        if let Verdict::Failed(message) = &verdict {
            tracing::warn!(work = %work.key(), error = message, "cannot apply");
        }
        record.is_inherited &= verdict == Verdict::Applied;
        record.verdict = verdict;
    }
    let Some(pace) = pass.pace else {
        record.setback = Setback::default();
        record.settled_on = (pass.failures.is_empty() && record.dropped.is_empty()).then_some(basis);
        return pass.pause;
    };
    pass.pause.into_iter().chain([record.setback.count(pace)]).min()
}

/// What a settled Work rests on, besides its generation and the member's objects.
fn basis(delivery: &Delivery, work: &WorkView) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&work.id, delivery.interpreter_epoch.load(Ordering::Relaxed)).hash(&mut hasher);
    hasher.finish()
}

/// One go at all manifests.
struct Pass<'a> {
    delivery: &'a Delivery,
    work: &'a WorkView,
    member: &'a Member,
    applied: usize,
    failures: Vec<String>,
    /// How many of the failures are for want of a namespace.
    homeless: usize,
    /// How many of the failures say only that a delivered object could not be looked at.
    unchecked: usize,
    /// The briskest pace that any obstacle asks for.
    pace: Option<Pace>,
    /// The end of the shortest pause between repairs.
    pause: Again,
}

impl<'a> Pass<'a> {
    fn new(delivery: &'a Delivery, work: &'a WorkView, member: &'a Member) -> Self {
        let failures = work.faults.clone();
        Self { delivery, work, member, applied: 0, failures, homeless: 0, unchecked: 0, pace: None, pause: None }
    }

    /// Namespaces and CRDs go first, wherever the Work lists them.
    async fn apply_all(&mut self, server: &Client, record: &mut Record) {
        let mut entries: Vec<_> = self.work.manifests.iter().zip(&mut record.placed).collect();
        entries.sort_by_key(|(manifest, _)| !manifest.target.is_container());
        for (manifest, placed) in entries {
            if let Some(refusal) = manifest.refusal() {
                self.failures.push(refusal);
                continue;
            }
            let was_delivered = placed.is_delivered;
            let result = self.apply(server, manifest, placed).await;
            let is_gone = result.as_ref().is_err_and(|error| matches!(error.cause(), Cause::Gone | Cause::Terminating));
            if is_gone && placed.run.is_finished() {
                self.applied += 1;
                placed.is_delivered = true;
                continue;
            }
            metrics::count_put(self.member.name(), &manifest.target, &result, was_delivered);
            let created = match &result {
                Ok(Applied { action: Action::Kept, .. }) => None,
                Ok(applied) => Some(applied.action == Action::Created),
                Err(error) => (error.verb() == Verb::Create).then_some(true),
            };
            if let Some(created) = created {
                record.is_recreation = created && was_delivered;
                record.is_inherited = false;
            }
            match result {
                Ok(applied) => self.succeeded(placed, applied),
                Err(error) => {
                    if let Some(awaited) = self.failed(placed, &error) {
                        self.delivery.waiting.begin(self.work.key(), awaited, &mut record.awaits);
                    }
                }
            }
        }
    }

    async fn apply(
        &mut self,
        server: &Client,
        manifest: &Manifest,
        placed: &mut Placed,
    ) -> Result<Applied, flotilla_apply::Error> {
        let target = &manifest.target;
        let watch = placed.watch.get_or_insert_with(|| self.delivery.watches.of(server, &target.gvk)).clone();
        let known = match watch.lookup(&target.key).await {
            Lookup::Found(object) if !object.is_older_than(&placed.version) => Known::Present(object),
            Lookup::Absent if placed.run.is_finished() => Known::Absent,
            Lookup::Absent if !placed.may_exist && placed.version.is_empty() => Known::Absent,
            _ => Known::Nothing,
        };
        let request = Request {
            manifest: &manifest.value,
            target,
            owner: self.work.owner(Some(manifest)),
            adopts: self.work.adopts(manifest),
            may_write: placed.contest.pause(Instant::now()).is_none(),
            may_create: placed.run.may_create(),
            history: &placed.history,
            is_strict: self.delivery.cx.settings.drift_repair == "strict",
        };
        let result = flotilla_apply::put(server, &self.delivery.interpreter, request, known).await;
        if result.is_ok() && !watch.is_current() {
            self.retry(Pace::PATIENT);
        }
        result
    }

    fn succeeded(&mut self, placed: &mut Placed, Applied { object, receipt, action, kept, incomplete }: Applied) {
        match incomplete {
            None => self.applied += 1,
            Some(error) => {
                self.failures.push(error.to_string());
                self.retry(Pace::PATIENT);
            }
        }
        if action != Action::Kept {
            placed.written_generation = object.generation();
            if placed.is_delivered {
                placed.contest.record_repair(Instant::now());
            } else if let Some(binding) = self.work.binding() {
                self.delivery.latency.note_arrival(&binding, self.member.name());
            }
        }
        if action == Action::Created && placed.target.is_namespace() {
            wake::announce(self.delivery, &self.namespace(object.name()));
        }
        placed.history = History { receipt: Some(receipt), trust: Trust::None };
        placed.kept = Some(kept);
        placed.version = object.resource_version().to_owned();
        placed.is_delivered = true;
        placed.run = Run::of(&object);
    }

    /// Returns the event that would make another try worthwhile at once.
    fn failed(&mut self, placed: &mut Placed, error: &flotilla_apply::Error) -> Option<Awaited> {
        self.failures.push(error.to_string());
        match error.cause() {
            Cause::NoNamespace => {
                self.homeless += 1;
                self.retry(Pace::BRISK);
                return Some(self.namespace(placed.target.key.namespace()));
            }
            Cause::NotServed(_) => {
                self.retry(Pace::BRISK);
                return Some(Awaited::Kinds(self.member.name().to_owned()));
            }
            Cause::Gone => {
                placed.run.note_missing();
                self.unchecked += 1;
                self.retry(Pace::BRISK);
            }
            Cause::Withheld => {
                let pause = placed.contest.pause(Instant::now()).unwrap_or_default();
                self.pause = self.pause.into_iter().chain([pause]).min();
            }
            Cause::Foreign(_) | Cause::Terminating => {
                placed.may_exist = true;
                self.retry(Pace::PATIENT);
            }
            Cause::Refused(_) => self.retry(Pace::PATIENT),
            _ => {
                self.unchecked += usize::from(placed.is_delivered && error.verb() == Verb::Read);
                self.retry(Pace::BRISK);
            }
        }
        None
    }

    async fn remove_dropped(&mut self, server: &Client, record: &mut Record) {
        if !record.has_drops_to_remove(self.work) {
            record.hindrance = None;
            return;
        }
        record.is_inherited = false;
        let (delivery, work, member) = (self.delivery, self.work, self.member);
        let reason = if work.binding().is_some() { &Reason::Requested } else { &Reason::Deleted };
        let removal = Removal { delivery, work, member, server, reason, waited: record.setback.age() };
        record.hindrance = removal.take_off(&[], &mut record.dropped).await.err();
        if let Some(pace) = record.hindrance.as_ref().and_then(|hindrance| hindrance.pace()) {
            self.retry(pace);
        }
    }

    /// `None` if the pass learnt nothing that would overturn the last verdict.
    fn verdict(&self, setback: Setback) -> Option<Verdict> {
        let Self { applied, failures, .. } = self;
        let total = self.work.manifests.len() + self.work.faults.len();
        match failures.len() {
            0 => Some(Verdict::Applied),
            all if all == self.unchecked => None,
            all if all == self.homeless && setback.age() < NAMESPACE_GRACE => Some(Verdict::Imminent),
            _ => Some(Verdict::Failed(format!(
                "Failed to apply all manifests ({applied}/{total}): {}",
                failures.join("; ")
            ))),
        }
    }

    fn retry(&mut self, pace: Pace) {
        self.pace = self.pace.into_iter().chain([pace]).min();
    }

    fn namespace(&self, name: &str) -> Awaited {
        Awaited::Namespace { member: self.member.name().to_owned(), name: name.to_owned() }
    }
}
