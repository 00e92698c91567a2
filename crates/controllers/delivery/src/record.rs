//! What execution remembers of one Work, and how a new process recalls it from the Work's status.
//!
//! A record is a value. A reconcile reads it once, and stores its successor when it has acted.

#[cfg(test)]
pub(crate) mod tests;

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use flotilla_api::{ObjectMeta, OwnerReference, conditions::find, work};
use flotilla_apply::{History, KeptField, Owner, Repairs, Run, RunEnd, Target, Trust};
use flotilla_informer::Object;
use flotilla_work::{Hold, Manifest, WorkView, identified};

use crate::{conditions, retry::Retries};

/// Execution makes it, and the status queue reads it.
#[derive(Clone)]
pub(crate) struct WorkRecord {
    /// The state of the Work that everything here describes.
    pub version: WorkVersion,
    /// The permanent id that a hand-written Work had when this process first saw it.
    pub first_id: Option<String>,
    /// One for each manifest of the view, in order.
    pub objects: Vec<ObjectRecord>,
    /// Objects that the Work no longer lists, until they are off the member.
    pub dropped: Vec<Target>,
    pub applied: AppliedStatus,
    /// Why objects that should be off the member are not.
    pub blocked: Option<BlockedReason>,
    pub retries: Retries,
    pub phase: Phase,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct WorkVersion {
    pub uid: String,
    pub generation: i64,
    spec_hash: u64,
}

#[derive(Clone)]
pub(crate) enum Phase {
    /// The next reconcile checks every object.
    Active,
    /// Nothing is left to do. Holds a digest of what that rests on, besides the member's objects.
    Settled(u64),
    /// Our finalizer is off. The cache may show it for a moment longer.
    Finalized,
    /// Our finalizer is off, but the objects have yet to be dealt with. Holds the Work's last state.
    Departed(Arc<Object>),
}

/// What the Work's `Applied` condition is to say.
#[derive(Clone, Default)]
pub(crate) struct AppliedStatus {
    pub result: ApplyResult,
    /// Whether the last write of this generation made a vanished object again.
    pub is_recreation: bool,
    /// Whether nothing has happened since Karmada delivered the Work, so that its conditions still hold.
    pub is_inherited: bool,
}

/// How applying went.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum ApplyResult {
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
pub(crate) enum BlockedReason {
    MemberNotReady,
    /// An agent waits for the manager to review the deletion.
    Review,
    Held(Hold),
    /// A Namespace or CRD still holds objects that are on their way out.
    Contents(String),
    Failure(String),
}

/// One manifest's object.
#[derive(Clone)]
pub(crate) struct ObjectRecord {
    pub target: Target,
    pub history: History,
    /// Whether this generation of the manifest has reached the member, which makes a further write a repair.
    pub is_delivered: bool,
    /// Whether the member may well have the object although its cache of managed objects does not.
    pub may_exist: bool,
    pub matched: Option<Matched>,
    pub run: Run,
    /// The [`conditions::run_id`] that `run` is about.
    pub run_id: Option<Box<str>>,
    pub repairs: Repairs,
}

/// The object as this process last found it to match a manifest.
#[derive(Clone, Default)]
pub(crate) struct Matched {
    pub resource_version: String,
    /// The `generation` that our last write gave the object, or 0.
    pub written_generation: i64,
    /// The fields that stay for other writers.
    pub kept: Vec<KeptField>,
}

impl WorkRecord {
    /// The record with which a reconcile of `work` starts, given the `earlier` one and the runs that have ended since.
    pub(crate) fn of(work: &WorkView, earlier: Option<&Self>, ends: &[RunEnd]) -> Self {
        let version = WorkVersion::of(&work.object);
        let mut record = match earlier {
            Some(earlier) if earlier.version == version => earlier.clone(),
            Some(earlier) if earlier.version.uid == version.uid && earlier.version.generation < version.generation => {
                earlier.advanced(work)
            }
            // The Work was made again, or the hub was restored. Nobody dropped the objects that it no longer lists.
            Some(earlier) => Self::recall(work).succeeding(earlier),
            None => Self::recall(work),
        };
        if is_hand_written(work) {
            record.first_id.get_or_insert_with(|| work.id.clone());
        }
        let id = record.id(work);
        for (manifest, object) in work.manifests.iter().zip(&mut record.objects) {
            let owner = Owner { id: &id, ..work.owner(Some(manifest)) };
            if let Some(end) = ends.iter().rfind(|end| end.is_of(&manifest.target, owner)) {
                object.run = end.run.clone();
            }
        }
        record
    }

    /// The id by which alone the Work's objects are known. A hand-written Work is held to the one that it first had,
    /// because Karmada's webhook makes up a new id whenever the author replaces the Work without the label.
    pub(crate) fn id(&self, work: &WorkView) -> String {
        self.first_id.as_ref().filter(|_| is_hand_written(work)).unwrap_or(&work.id).clone()
    }

    /// What the status of a Work that this process has not handled yet tells of its past.
    pub(crate) fn recall(work: &WorkView) -> Self {
        let generation = work.object.generation();
        let condition = |type_| find(&work.status.conditions, type_);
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
        let mut stored = conditions::receipts(&work.status, (is_inherited && is_delivered).then_some(generation));
        let objects = work.manifests.iter().map(|manifest| ObjectRecord {
            history: History { receipt: stored.next().flatten(), trust },
            is_delivered,
            may_exist: applied.is_some(),
            run: conditions::stored_run(work, manifest, is_delivered),
            ..ObjectRecord::new(work, manifest)
        });
        let listed = work.status.manifest_statuses.iter().map(|entry| identified(&entry.identifier));
        let is_recreation = current.is_some_and(|it| conditions::RECREATION_REASONS.contains(&it.reason.as_str()));
        let applied = AppliedStatus { result: ApplyResult::NotTried, is_recreation, is_inherited };
        Self { applied, ..Self::new(work, objects.collect(), listed) }
    }

    /// Those of the `earlier` objects that are not among `objects` are the dropped ones.
    fn new(work: &WorkView, objects: Vec<ObjectRecord>, earlier: impl Iterator<Item = Target>) -> Self {
        Self {
            version: WorkVersion::of(&work.object),
            first_id: None,
            dropped: earlier.filter(|target| !objects.iter().any(|it| it.target.is_same_object(target))).collect(),
            objects,
            applied: AppliedStatus::default(),
            blocked: None,
            retries: Retries::default(),
            phase: Phase::Active,
        }
    }

    /// The record for a later generation of the Work.
    fn advanced(&self, work: &WorkView) -> Self {
        let objects = work.manifests.iter().map(|manifest| {
            let new = ObjectRecord::new(work, manifest).continuing_run(self);
            let Some(earlier) = self.object(&manifest.target) else { return new };
            ObjectRecord {
                history: earlier.outdated_history(),
                may_exist: earlier.may_exist,
                matched: earlier.matched.clone(),
                ..new
            }
        });
        let earlier = self.dropped.iter().chain(self.objects.iter().map(|object| &object.target)).cloned();
        let phase = if self.is_finalized() { Phase::Finalized } else { Phase::Active };
        Self { first_id: self.first_id.clone(), phase, ..Self::new(work, objects.collect(), earlier) }
    }

    /// With the runs of an earlier Work of the same name, and its receipts if its objects may still be there.
    fn succeeding(self, predecessor: &Self) -> Self {
        let objects = self.objects.into_iter().map(|object| {
            let earlier = predecessor.object(&object.target).filter(|_| predecessor.departed().is_some());
            let history = earlier.map_or(object.history, ObjectRecord::outdated_history);
            ObjectRecord { history, ..object }.continuing_run(predecessor)
        });
        Self { objects: objects.collect(), ..self }
    }

    /// Whether `work` has dropped objects, and means it.
    ///
    /// An entry that names nothing may be a typing error for one of them. And a Work that a controller
    /// writes gets back what somebody else took out of it.
    pub(crate) fn has_drops_to_remove(&self, work: &WorkView) -> bool {
        let awaits_rendering = || work.binding().is_some() && !work.is_rendered_here();
        let awaits_namespace_sync = || self.dropped.iter().any(|target| is_synced_namespace(target, work));
        !self.dropped.is_empty() && work.faults.is_empty() && !awaits_rendering() && !awaits_namespace_sync()
    }

    pub(crate) fn is_finalized(&self) -> bool {
        matches!(self.phase, Phase::Finalized | Phase::Departed(_))
    }

    pub(crate) fn departed(&self) -> Option<&Arc<Object>> {
        if let Phase::Departed(work) = &self.phase { Some(work) } else { None }
    }

    pub(crate) fn object(&self, target: &Target) -> Option<&ObjectRecord> {
        self.objects.iter().find(|object| object.target == *target)
    }
}

impl WorkVersion {
    fn of(work: &Object) -> Self {
        let spec_hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(work.spec_json());
        Self { uid: work.uid().to_owned(), generation: work.generation(), spec_hash }
    }
}

impl ObjectRecord {
    /// The `resourceVersion` at which the object last matched a manifest, or an empty one.
    pub(crate) fn resource_version(&self) -> &str {
        self.matched.as_ref().map_or("", |matched| &matched.resource_version)
    }

    pub(crate) fn written_generation(&self) -> i64 {
        self.matched.as_ref().map_or(0, |matched| matched.written_generation)
    }

    fn new(work: &WorkView, manifest: &Manifest) -> Self {
        Self {
            target: manifest.target.clone(),
            history: History::default(),
            is_delivered: false,
            may_exist: false,
            matched: None,
            run: Run::Due,
            run_id: conditions::run_id(work, manifest),
            repairs: Repairs::default(),
        }
    }

    /// With the run that `earlier` has for the same template, if any.
    fn continuing_run(self, earlier: &WorkRecord) -> Self {
        let same = earlier.objects.iter().find(|earlier| self.run_id.is_some() && earlier.run_id == self.run_id);
        Self { run: same.map_or(self.run, |same| same.run.clone()), ..self }
    }

    /// The history for another manifest of the object.
    fn outdated_history(&self) -> History {
        History { receipt: self.history.receipt.clone(), trust: Trust::None }
    }
}

fn is_hand_written(work: &WorkView) -> bool {
    work.manifests.iter().any(|manifest| manifest.template_uid().is_none()) && work.binding().is_none()
}

/// Whether `target` is the Namespace that namespace sync made `work` for.
fn is_synced_namespace(target: &Target, work: &WorkView) -> bool {
    let is_target = |owner: &OwnerReference| owner.kind == target.gvk.kind() && owner.name == target.key.name();
    target.is_namespace() && work.object.metadata::<ObjectMeta>().is_ok_and(|it| it.controller().is_some_and(is_target))
}
