//! Reads the status and health of a Work's objects from the member.

use std::sync::Arc;

use flotilla_apply::Run;
use flotilla_informer::{Client, Error, Lookup, Object};
use flotilla_work::{InterpretedStatus, Manifest, WorkView, identified, unknown_status};

use crate::{
    record::{Placed, Record},
    state::Delivery,
    status::Observation,
    watches::Watch,
};

/// One look at a Work's objects.
pub(crate) struct Look<'a> {
    delivery: &'a Delivery,
    work: &'a WorkView,
    server: &'a Client,
    pub(crate) observation: Observation,
    /// The caches that were read, which must stay alive for their changes to be heard of.
    pub(crate) watches: Vec<Arc<Watch>>,
    /// Whether something could not be told, or could change unnoticed.
    pub(crate) must_repeat: bool,
    /// Whether the member as a whole gave no answer, which is the Cluster's status to tell.
    pub(crate) is_blind: bool,
}

impl<'a> Look<'a> {
    pub(crate) async fn take(
        delivery: &'a Delivery,
        work: &'a WorkView,
        server: &'a Client,
        record: Option<&Record>,
    ) -> Self {
        let watches = Vec::with_capacity(work.manifests.len());
        let mut look = Self {
            delivery,
            work,
            server,
            observation: Observation::default(),
            watches,
            must_repeat: false,
            is_blind: false,
        };
        for (position, manifest) in work.manifests.iter().enumerate() {
            look.add(manifest, record.and_then(|record| record.placed.get(position))).await;
        }
        // Dropped objects stay listed while they exist: that is how a new process learns of them.
        let dropped = record.into_iter().flat_map(|record| &record.dropped);
        for (ordinal, target) in (work.manifests.len() + work.faults.len()..).zip(dropped) {
            look.observation.manifests.push(unknown_status(ordinal, target));
        }
        look
    }

    async fn add(&mut self, manifest: &Manifest, placed: Option<&Placed>) {
        let mut entry = unknown_status(manifest.ordinal, &manifest.target);
        let object = self.read(manifest, placed).await.filter(|object| self.work.owner(Some(manifest)).owns(object));
        let object = match (object, placed.map(|placed| &placed.run)) {
            (None, Some(Run::Finished(Some(last)))) => Some(last.clone()),
            (None, Some(Run::Finished(None))) => {
                let mut stored = self.work.status.manifest_statuses.iter();
                if let Some(last) = stored.find(|it| identified(&it.identifier).is_same_object(&manifest.target)) {
                    (entry.status, entry.health) = (last.status.clone(), last.health);
                }
                None
            }
            (object, _) => object,
        };
        if let Some((object, value)) = object.and_then(|object| object.to_value().ok().map(|value| (object, value))) {
            let reading = InterpretedStatus::of(&self.delivery.cx, &self.delivery.interpreter, self.work, &value).await;
            self.must_repeat |= reading.has_failed;
            (entry.status, entry.health) = (reading.status, Some(reading.health));
            if let Some(observed) = reading.observed_generation {
                let is_caught_up = observed >= self.generation_to_observe(&object, placed);
                self.observation.is_caught_up = Some(is_caught_up && self.observation.is_caught_up != Some(false));
            }
        }
        self.observation.manifests.push(entry);
    }

    /// The member's object, in a state no older than the one that was last applied.
    async fn read(&mut self, Manifest { target, .. }: &Manifest, placed: Option<&Placed>) -> Option<Arc<Object>> {
        let watch = self.delivery.watches.of(self.server, &target.gvk);
        let cached = watch.lookup(&target.key).await;
        self.must_repeat |= !watch.is_current();
        self.watches.push(watch);
        let applied_version = placed.map_or("", |placed| &placed.version);
        match cached {
            Lookup::Found(object) if !object.is_older_than(applied_version) => Some(object),
            Lookup::Absent if applied_version.is_empty() => None,
            _ => self.server.get(&target.gvk, &target.key).await.inspect_err(|error| self.failed(error)).ok().flatten(),
        }
    }

    fn failed(&mut self, error: &Error) {
        self.must_repeat = true;
        self.is_blind |= match error {
            Error::Unreachable(_) | Error::Timeout(_) => true,
            Error::Undiscovered { .. } => self.server.discovery().failure().is_some(),
            _ => false,
        };
    }

    /// Without a status subresource every status write raises the generation, so our own last write is what must have
    /// been seen. Where that is not known, as after a restart, only the write that reports a generation is allowed for.
    fn generation_to_observe(&self, object: &Object, placed: Option<&Placed>) -> i64 {
        let is_inline = self.server.discovery().resource(object.gvk()).is_ok_and(|resource| !resource.serves_status);
        let written = placed.map_or(0, |placed| placed.written_generation).min(object.generation());
        match written {
            _ if !is_inline => object.generation(),
            0 => object.generation().saturating_sub(1),
            written => written,
        }
    }
}
