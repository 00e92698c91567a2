//! What execution remembers of one Work, and how a new process recalls it from the Work's status.

#[cfg(test)]
pub(crate) mod tests;

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use flotilla_api::{ObjectMeta, OwnerReference, conditions, work};
use flotilla_apply::{History, KeptField, Run, Target, Trust};
use flotilla_informer::Object;
use flotilla_work::{Hold, Manifest, WorkView, identified};

use crate::{
    contest::Contest,
    finished::{self, End},
    receipts,
    retry::{Pace, Setback},
    status,
    waiting::Awaited,
    watches::Watch,
};

/// Execution writes it, one reconcile at a time. Reporting reads it.
#[derive(Clone, Default)]
pub(crate) struct Record {
    pub(crate) uid: String,
    /// The permanent id that a hand-written Work had when this process first saw it.
    pub(crate) first_id: Option<String>,
    /// The generation of the Work that everything here describes.
    pub(crate) generation: i64,
    /// A hash of the Work's spec at that generation.
    pub(crate) spec_hash: u64,
    pub(crate) verdict: Verdict,
    /// Whether the last write of this generation made a vanished object again.
    pub(crate) is_recreation: bool,
    /// Whether nothing has happened since Karmada delivered the Work, so that its conditions still hold.
    pub(crate) is_inherited: bool,
    /// One for each manifest of the view, in order.
    pub(crate) placed: Vec<Placed>,
    /// Objects that the Work no longer lists, until they are off the member.
    pub(crate) dropped: Vec<Target>,
    /// Why objects that should be off the member are not.
    pub(crate) hindrance: Option<Hindrance>,
    pub(crate) setback: Setback,
    pub(crate) awaits: Vec<Awaited>,
    /// Ends of runs that have yet to be applied to `placed`.
    pub(crate) ends: Vec<End>,
    /// Set while nothing is left to do: a digest of what, besides the member's objects, that rests on.
    pub(crate) settled_on: Option<u64>,
    /// Whether our finalizer is off. The cache may show it for a moment longer.
    pub(crate) is_finalized: bool,
    /// The last state of a Work that was let go before its objects were dealt with.
    pub(crate) departed: Option<Arc<Object>>,
}

/// How applying went.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// It was not tried: the Work is suspended or terminating, or its member is not ready.
    #[default]
    NotTried,
    /// It is about to succeed, most likely, so there is nothing to report yet.
    Imminent,
    Applied,
    Failed(String),
}

/// What keeps objects on a member.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Hindrance {
    MemberNotReady,
    Held(Hold),
    /// A Namespace or CRD still holds objects that are on their way out.
    Contents(String),
    Failure(String),
}

/// One manifest's object.
#[derive(Clone)]
pub(crate) struct Placed {
    pub(crate) target: Target,
    pub(crate) history: History,
    /// The fields that stay for other writers, once this process has looked at the object.
    pub(crate) kept: Option<Vec<KeptField>>,
    /// Whether this generation of the manifest has reached the member, which makes a further write a repair.
    pub(crate) is_delivered: bool,
    /// Whether the member may well have the object although its cache of managed objects does not.
    pub(crate) may_exist: bool,
    /// The `resourceVersion` at which the object last matched the manifest.
    pub(crate) version: String,
    /// The `generation` that our last write gave the object.
    pub(crate) written_generation: i64,
    pub(crate) run: Run,
    /// The [`finished::run_id`] that `run` is about.
    pub(crate) run_id: Option<Box<str>>,
    pub(crate) contest: Contest,
    pub(crate) watch: Option<Arc<Watch>>,
}

impl Record {
    /// What the status of a Work that this process has not handled yet tells of its past.
    pub(crate) fn recall(work: &WorkView) -> Self {
        let generation = work.object.generation();
        let condition = |type_| conditions::find(&work.status.conditions, type_);
        let applied = condition(work::APPLIED);
        let is_karmadas = applied.is_some_and(|applied| applied.observed_generation == 0);
        // Karmada leaves our `Dispatching` alone, so that tells whether we have dealt with what we rendered.
        let was_dispatched = condition(work::DISPATCHING).is_some_and(|it| it.observed_generation == generation);
        let is_inherited = is_karmadas && (was_dispatched || !work.is_rendered_here());
        let current = applied.filter(|applied| is_inherited || applied.observed_generation == generation);
        let is_delivered = current.is_some_and(|applied| applied.is_true());
        // A Work that never changed has no older manifest from which a field could be left, unless it has a predecessor.
        let trust = match (is_delivered, generation) {
            (true, 1) => Trust::Certain,
            (true, _) => Trust::Likely,
            (false, 1) if applied.is_none() => Trust::Likely,
            (false, _) => Trust::None,
        };

        // After a hand-back, Karmada delivers new manifests and leaves our receipts as they are.
        let mut stored = receipts::stored(&work.status, (is_inherited && is_delivered).then_some(generation));
        let placed = work.manifests.iter().map(|manifest| Placed {
            history: History { receipt: stored.next().flatten(), trust },
            is_delivered,
            may_exist: applied.is_some(),
            run: finished::recall(work, manifest, is_delivered),
            ..Placed::new(work, manifest)
        });
        let mut record = Self {
            uid: work.object.uid().to_owned(),
            generation,
            spec_hash: spec_hash(&work.object),
            is_recreation: current.is_some_and(status::tells_of_recreation),
            is_inherited,
            placed: placed.collect(),
            dropped: work.status.manifest_statuses.iter().map(|entry| identified(&entry.identifier)).collect(),
            ..Self::default()
        };
        record.forget_listed_drops();
        record
    }

    /// Takes over the receipts of an earlier Work of the same name, whose objects may still be there.
    pub(crate) fn succeed(&mut self, predecessor: &Self) {
        continue_runs(&mut self.placed, &predecessor.placed);
        self.ends.clone_from(&predecessor.ends);
        for placed in self.placed.iter_mut().filter(|_| predecessor.departed.is_some()) {
            if let Some(earlier) = predecessor.placed.iter().find(|earlier| earlier.target == placed.target) {
                placed.history = History { receipt: earlier.history.receipt.clone(), trust: Trust::None };
            }
        }
    }

    /// Whether `work` is in the state that this record describes, or a later one. After a restore of the hub it is
    /// not, and the objects that it no longer lists were not dropped by anyone.
    pub(crate) fn is_continued_by(&self, work: &Object) -> bool {
        let is_same = work.generation() == self.generation && spec_hash(work) == self.spec_hash;
        self.uid == work.uid() && (is_same || work.generation() > self.generation)
    }

    /// Moves on to the Work's generation, if that is a new one.
    pub(crate) fn advance(&mut self, work: &WorkView) {
        if self.generation == work.object.generation() {
            return;
        }
        let Self { uid, first_id, placed: earlier, mut dropped, awaits, ends, is_finalized, .. } = std::mem::take(self);
        let carried_over = |manifest: &Manifest| match earlier.iter().find(|earlier| earlier.target == manifest.target)
        {
            Some(earlier) => Placed {
                history: History { receipt: earlier.history.receipt.clone(), trust: Trust::None },
                is_delivered: false,
                contest: Contest::default(),
                run: Run::Due,
                run_id: finished::run_id(work, manifest),
                ..earlier.clone()
            },
            None => Placed::new(work, manifest),
        };
        let mut placed: Vec<_> = work.manifests.iter().map(carried_over).collect();
        continue_runs(&mut placed, &earlier);
        dropped.extend(earlier.into_iter().map(|earlier| earlier.target));
        let generation = work.object.generation();
        *self = Self { uid, first_id, generation, placed, dropped, awaits, ends, is_finalized, ..Self::default() };
        self.forget_listed_drops();
        self.spec_hash = spec_hash(&work.object);
    }

    /// Notes that nothing is applied for now. Whatever wakes the Work next starts with a full check.
    pub(crate) fn stand_by(&mut self, hindrance: Option<Hindrance>) {
        if self.verdict == Verdict::Imminent {
            self.verdict = Verdict::NotTried;
        }
        (self.settled_on, self.hindrance) = (None, hindrance);
    }

    /// Whether `work` has dropped objects, and means it.
    ///
    /// An entry that names nothing may be a slip of the pen for one of them. And a Work that a controller
    /// writes gets back what somebody else took out of it.
    pub(crate) fn has_drops_to_remove(&self, work: &WorkView) -> bool {
        let awaits_rendering = || work.binding().is_some() && !work.is_rendered_here();
        let awaits_namespace_sync = || self.dropped.iter().any(|target| is_synced_namespace(target, work));
        !self.dropped.is_empty() && work.faults.is_empty() && !awaits_rendering() && !awaits_namespace_sync()
    }

    /// Holds a hand-written Work to the id that it first had, by which alone its objects are known.
    ///
    /// Karmada's webhook makes up a new id whenever the author replaces the Work without the label.
    pub(crate) fn pin_id(&mut self, work: &mut WorkView) {
        let is_hand_written = work.manifests.iter().any(|manifest| manifest.template_uid().is_none());
        if is_hand_written && work.binding().is_none() {
            work.id.clone_from(self.first_id.get_or_insert_with(|| work.id.clone()));
        }
    }

    fn forget_listed_drops(&mut self) {
        self.dropped.retain(|dropped| !self.placed.iter().any(|placed| placed.target.is_same_object(dropped)));
        self.dropped.shrink_to_fit();
    }
}

fn spec_hash(work: &Object) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(work.spec_json())
}

/// Carries over the runs of the templates that are still the same.
fn continue_runs(placed: &mut [Placed], earlier: &[Placed]) {
    for placed in placed.iter_mut().filter(|placed| placed.run_id.is_some()) {
        if let Some(earlier) = earlier.iter().find(|earlier| earlier.run_id == placed.run_id) {
            placed.run = earlier.run.clone();
        }
    }
}

/// Whether `target` is the Namespace that namespace sync made `work` for.
fn is_synced_namespace(target: &Target, work: &WorkView) -> bool {
    let is_target = |owner: &OwnerReference| owner.kind == target.gvk.kind() && owner.name == target.key.name();
    target.is_namespace() && work.object.metadata::<ObjectMeta>().is_ok_and(|it| it.controller().is_some_and(is_target))
}

impl Hindrance {
    /// How to try again, unless an event tells when.
    pub(crate) fn pace(&self) -> Option<Pace> {
        match self {
            Self::MemberNotReady | Self::Held(_) => None,
            Self::Contents(_) => Some(Pace::PATIENT),
            Self::Failure(_) => Some(Pace::BRISK),
        }
    }
}

impl Placed {
    /// Whether the member's object is known to be as it was when it last matched the manifest.
    pub(crate) fn is_untouched(&self) -> bool {
        let cached = self.watch.as_ref().and_then(|watch| watch.peek(&self.target.key).found());
        cached.is_some_and(|object| object.resource_version() == self.version)
    }

    fn new(work: &WorkView, manifest: &Manifest) -> Self {
        Self {
            target: manifest.target.clone(),
            run: Run::Due,
            run_id: finished::run_id(work, manifest),
            history: History::default(),
            kept: None,
            is_delivered: false,
            may_exist: false,
            version: String::new(),
            written_generation: 0,
            contest: Contest::default(),
            watch: None,
        }
    }
}
