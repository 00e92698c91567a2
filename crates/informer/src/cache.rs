//! The objects of one kind, as lists, watch events and our own writes make them known. No I/O and no locks.

#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock, Weak},
};

use flotilla_api::ObjectKey;

use crate::{Change, Object, replay::Snapshot};

pub(crate) type IndexFn = Box<dyn Fn(&Object) -> Vec<String> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Cache {
    entries: BTreeMap<ObjectKey, Entry>,
    indexes: BTreeMap<u64, Indexed>,
    next_index: u64,
    /// Raised when a list starts and when it ends.
    epoch: u64,
    listing: bool,
    listed_once: bool,
    /// Whether the list under way has yielded an object, so that its revision is in the past.
    has_page: bool,
    /// The newest revision that the watch has delivered since the last list.
    watched: u64,
    bytes: usize,
    /// The present objects, for as long as a replay holds them.
    snapshot: Weak<Snapshot>,
}

struct Entry {
    object: Arc<Object>,
    /// When it was last stored. At the end of a list, an entry from before that list has vanished.
    epoch: u64,
    /// It is the reply to one of our requests, and the watch has yet to get that far.
    ahead: bool,
}

struct Indexed {
    values_of: IndexFn,
    reads_status: bool,
    /// Filled when the index is first read. Many never are, and a take-over does not wait for them.
    keys: OnceLock<BTreeSet<(Box<str>, ObjectKey)>>,
}

impl Indexed {
    fn update(&mut self, key: &ObjectKey, old: Option<&Object>, new: Option<&Object>) {
        let Some(keys) = self.keys.get_mut() else { return };
        let [old, new] = [old, new].map(|object| object.map(&self.values_of).unwrap_or_default());
        if old == new {
            return;
        }
        for value in old {
            keys.remove(&(value.into(), key.clone()));
        }
        keys.extend(new.into_iter().map(|value| (value.into(), key.clone())));
    }

    fn keys(&self, cache: &Cache) -> &BTreeSet<(Box<str>, ObjectKey)> {
        let entries = |object: &Arc<Object>| {
            let key = object.key().clone();
            (self.values_of)(object).into_iter().map(move |value| (value.into(), key.clone()))
        };
        self.keys.get_or_init(|| cache.objects().flat_map(entries).collect())
    }
}

impl Cache {
    pub(crate) fn get(&self, key: &ObjectKey) -> Option<&Arc<Object>> {
        self.entries.get(key).map(|entry| &entry.object)
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.entries.values().map(|entry| &entry.object)
    }

    pub(crate) fn in_namespace(&self, namespace: &str) -> impl Iterator<Item = &Arc<Object>> {
        let from_first = self.entries.range(ObjectKey::new(namespace, "")..);
        from_first.take_while(move |(key, _)| key.namespace() == namespace).map(|(_, entry)| &entry.object)
    }

    /// Subscribers that come between the same two changes share it.
    pub(crate) fn snapshot(&mut self) -> Arc<Snapshot> {
        let snapshot = self.snapshot.upgrade().unwrap_or_else(|| Arc::new(Snapshot::of(self.objects())));
        self.snapshot = Arc::downgrade(&snapshot);
        snapshot
    }

    /// The number of objects and the bytes of their JSON.
    pub(crate) fn size(&self) -> (usize, usize) {
        (self.entries.len(), self.bytes)
    }

    pub(crate) fn watched(&self) -> u64 {
        self.watched
    }

    pub(crate) fn listed_once(&self) -> bool {
        self.listed_once
    }

    pub(crate) fn add_index(&mut self, values_of: IndexFn, reads_status: bool) -> u64 {
        self.next_index += 1;
        self.indexes.insert(self.next_index, Indexed { values_of, reads_status, keys: OnceLock::new() });
        self.next_index
    }

    pub(crate) fn remove_index(&mut self, id: u64) {
        self.indexes.remove(&id);
    }

    pub(crate) fn indexed(&self, id: u64, value: &str) -> impl Iterator<Item = &Arc<Object>> {
        let from_first =
            self.indexes.get(&id).map(|index| index.keys(self).range((value.into(), ObjectKey::global(""))..));
        let found = from_first.into_iter().flatten().take_while(move |(found, _)| **found == *value);
        found.filter_map(|(_, key)| self.get(key))
    }

    /// A list replaces objects one by one, so no second copy of the cache is ever held.
    pub(crate) fn start_list(&mut self) {
        self.epoch += 1;
        (self.listing, self.has_page) = (true, false);
        self.watched = 0;
        // The list is read after those writes. It has the last word, also on a server that was restored from a backup.
        self.entries.values_mut().for_each(|entry| entry.ahead = false);
    }

    /// Returns the deletions that happened while nobody watched.
    pub(crate) fn finish_list(&mut self) -> Vec<Change> {
        let vanished = self.entries.values().filter(|entry| entry.epoch != self.epoch);
        let vanished: Vec<_> = vanished.map(|entry| entry.object.clone()).collect();
        let changes = vanished.into_iter().filter_map(|object| self.remove(object)).collect();
        self.epoch += 1;
        self.listing = false;
        self.listed_once = true;
        changes
    }

    /// Takes an object from a list or a watch event.
    pub(crate) fn observe(&mut self, object: Arc<Object>) -> Option<Change> {
        self.has_page = true;
        if self.note_event(&object) {
            return None;
        }
        if let Some(entry) = self.entries.get_mut(object.key())
            && (entry.object.resource_version(), entry.object.uid()) == (object.resource_version(), object.uid())
            && (!self.listing || is_same_state(&entry.object, &object))
        {
            (entry.epoch, entry.ahead) = (self.epoch, false);
            return None;
        }
        Some(self.insert(object, false, !self.listed_once))
    }

    /// Takes the last state of an object from a watch event.
    pub(crate) fn observe_deletion(&mut self, last: Arc<Object>) -> Option<Change> {
        if self.note_event(&last) { None } else { self.remove(last) }
    }

    /// To be read before a request is sent, and passed to [`Cache::written`]. `None` if no reply can be taken now.
    ///
    /// A first list takes replies once its revision is fixed, because its watch then tells of every later change.
    pub(crate) fn epoch(&self) -> Option<u64> {
        let takes_replies = if self.listed_once { !self.listing } else { self.has_page };
        takes_replies.then_some(self.epoch)
    }

    /// Takes the reply to a request, unless the watch or a list may already have told us something newer.
    pub(crate) fn written(&mut self, object: Arc<Object>, epoch: Option<u64>) -> Option<Change> {
        let revision = object.revision()?;
        let cached = self.get(object.key());
        let is_newer = revision > self.watched.max(cached.and_then(|cached| cached.revision()).unwrap_or(0));
        let is_fuller =
            cached.is_some_and(|cached| cached.revision() == Some(revision) && !is_same_state(cached, &object));
        let no_list_between = epoch == Some(self.epoch);
        // The reply stands in for an event, so it is never initial.
        (no_list_between && (is_newer || is_fuller)).then(|| self.insert(object, is_newer, false))
    }

    /// Notes how far the watch has come, and tells whether one of our writes has overtaken this event.
    fn note_event(&mut self, object: &Object) -> bool {
        if !self.listing {
            self.watched = self.watched.max(object.revision().unwrap_or(0));
        }
        let overtaken = |entry: &Entry| entry.ahead && object.is_older_than(entry.object.resource_version());
        self.entries.get(object.key()).is_some_and(overtaken)
    }

    fn insert(&mut self, object: Arc<Object>, ahead: bool, initial: bool) -> Change {
        let entry = Entry { object: object.clone(), epoch: self.epoch, ahead };
        let old = self.entries.insert(object.key().clone(), entry).map(|entry| entry.object);
        self.account(object.key(), old.as_deref(), Some(&object));
        Change::written(old, object, initial)
    }

    fn remove(&mut self, last: Arc<Object>) -> Option<Change> {
        let old = self.entries.remove(last.key())?.object;
        self.account(last.key(), Some(&old), None);
        Some(Change::deleted(old, last))
    }

    fn account(&mut self, key: &ObjectKey, old: Option<&Object>, new: Option<&Object>) {
        let [old_bytes, new_bytes] = [old, new].map(|object| object.map_or(0, |object| object.json().len()));
        self.bytes = self.bytes + new_bytes - old_bytes;
        self.snapshot = Weak::new();
        let is_status_change = old.zip(new).is_some_and(|(old, new)| old.content_text() == new.content_text());
        for index in self.indexes.values_mut().filter(|index| index.reads_status || !is_status_change) {
            index.update(key, old, new);
        }
    }
}

/// One `resourceVersion` can stand for two states: a watch prunes by the old schema for a moment after a CRD's upgrade,
/// and a restored server uses versions again.
fn is_same_state(cached: &Object, fresh: &Object) -> bool {
    cached.same_content(fresh) && cached.status_json() == fresh.status_json()
}
