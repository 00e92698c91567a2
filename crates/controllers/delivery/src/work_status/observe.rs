//! Reads the status and health of a Work's objects from the member.

use std::sync::Arc;

use flotilla_apply::{Run, Target};
use flotilla_informer::{Client, Error, Lookup, Object};
use flotilla_work::{InterpretedStatus, Manifest, WorkView, identified, unknown_status};

use super::plan::Observation;
use crate::{
    caches::MemberCache,
    inputs::Inputs,
    record::{ObjectRecord, WorkRecord},
};

/// What one read of a Work's objects gave.
#[derive(Default)]
pub(super) struct MemberRead {
    pub observation: Observation,
    pub caches: Vec<Arc<MemberCache>>,
    /// Whether something could not be told, or could change unnoticed.
    pub must_repeat: bool,
    /// Whether the member as a whole gave no answer, which is the Cluster's status to tell.
    pub is_unreachable: bool,
}

pub(super) struct Observer<'a> {
    pub inputs: &'a Inputs,
    pub work: &'a WorkView,
    pub client: &'a Client,
    pub read: MemberRead,
}

impl Observer<'_> {
    pub(super) async fn observe(mut self, record: Option<&WorkRecord>) -> MemberRead {
        let work = self.work;
        self.read.caches.reserve_exact(work.manifests.len());
        for (position, manifest) in work.manifests.iter().enumerate() {
            self.add(manifest, record.and_then(|record| record.objects.get(position))).await;
        }
        // Dropped objects stay listed while they exist: that is how a new process learns of them.
        let dropped = record.into_iter().flat_map(|record| &record.dropped);
        for (ordinal, target) in (work.manifests.len() + work.faults.len()..).zip(dropped) {
            self.read.observation.manifests.push(unknown_status(ordinal, target));
        }
        self.read
    }

    async fn add(&mut self, manifest: &Manifest, known: Option<&ObjectRecord>) {
        let (target, owner) = (&manifest.target, self.work.owner(Some(manifest)));
        let mut entry = unknown_status(manifest.ordinal, target);
        let object = self.object(target, known).await.filter(|object| owner.owns(object));
        let object = match (object, known.map(|known| &known.run)) {
            (None, Some(Run::Finished(Some(last)))) => Some(last.clone()),
            (None, Some(Run::Finished(None))) => {
                let mut stored = self.work.status.manifest_statuses.iter();
                if let Some(last) = stored.find(|it| identified(&it.identifier).is_same_object(target)) {
                    (entry.status, entry.health) = (last.status.clone(), last.health);
                }
                None
            }
            (object, _) => object,
        };
        if let Some((object, value)) = object.and_then(|object| object.to_value().ok().map(|value| (object, value))) {
            let interpreted = InterpretedStatus::of(&self.inputs.cx, &self.inputs.interpreter, self.work, &value).await;
            self.read.must_repeat |= interpreted.has_failed;
            (entry.status, entry.health) = (interpreted.status, Some(interpreted.health));
            if let Some(observed) = interpreted.observed_generation {
                let is_caught_up = observed >= self.generation_to_observe(&object, known);
                *self.read.observation.is_caught_up.get_or_insert(true) &= is_caught_up;
            }
        }
        self.read.observation.manifests.push(entry);
    }

    /// The member's object, in a state no older than the one that was last applied.
    async fn object(&mut self, target: &Target, known: Option<&ObjectRecord>) -> Option<Arc<Object>> {
        let cache = self.inputs.caches.of(self.client, &target.gvk);
        let cached = cache.lookup(&target.key).await;
        self.read.must_repeat |= !cache.is_current();
        self.read.caches.push(cache);
        let applied_version = known.map_or("", ObjectRecord::resource_version);
        match cached {
            Lookup::Found(object) if !object.is_older_than(applied_version) => Some(object),
            Lookup::Absent if applied_version.is_empty() => None,
            _ => self.client.get(&target.gvk, &target.key).await.inspect_err(|error| self.failed(error)).ok().flatten(),
        }
    }

    fn failed(&mut self, error: &Error) {
        self.read.must_repeat = true;
        self.read.is_unreachable |= match error {
            Error::Unreachable(_) | Error::Timeout(_) => true,
            Error::Undiscovered { .. } => self.client.discovery().failure().is_some(),
            _ => false,
        };
    }

    /// Without a status subresource every status write raises the generation, so our own last write is what must have
    /// been seen. Where that is not known, as after a restart, only the write that reports a generation is allowed for.
    fn generation_to_observe(&self, object: &Object, known: Option<&ObjectRecord>) -> i64 {
        let is_inline = self.client.discovery().resource(object.gvk()).is_ok_and(|resource| !resource.serves_status);
        let written = known.map_or(0, ObjectRecord::written_generation).min(object.generation());
        match written {
            _ if !is_inline => object.generation(),
            0 => object.generation().saturating_sub(1),
            written => written,
        }
    }
}
