//! Dry runs: writes are not sent, but caches and reads behave as if they had been.
//!
//! The real controllers run unchanged on top of this, so a preview cannot disagree with the manager.

mod confinement;
mod effect;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Weak},
};

use flotilla_api::{Gvk, ObjectKey};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{Error, Handler, ListOptions, Object, Resource, State, Store, verb::Verb};

/// Pretended versions start above any real one, so that they count as newer.
const FIRST_VERSION: u64 = 1 << 62;

/// The writes that were held back behind a [`crate::Fence::dry_run`].
#[derive(Clone, Default)]
pub struct DryRun {
    pretended: Arc<Mutex<Pretended>>,
    overlays: Arc<Mutex<Vec<Weak<Overlay>>>>,
    confinement: Option<Arc<confinement::Confinement>>,
}

/// A member (`None` for the hub) and a kind.
pub(crate) type Place = (Option<String>, Gvk);

#[derive(Default)]
struct Pretended {
    objects: BTreeMap<Place, BTreeMap<ObjectKey, Difference>>,
    writes: u64,
    /// Each read that is under way holds a clone.
    reads: Arc<()>,
}

/// The net effect of all pretended writes on one object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// The member that holds the object; `None` for the hub.
    pub member: Option<String>,
    /// The object before; `None` if it would be created.
    pub before: Option<Arc<Object>>,
    /// The object afterwards; `None` if it would be deleted.
    pub after: Option<Arc<Object>>,
}

/// A kind that is watched but cannot be read. Controllers wait for it, so writes may be due that were not pretended.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct BlindSpot {
    /// The member; `None` for the hub.
    pub member: Option<String>,
    /// The kind.
    pub gvk: Gvk,
    /// Why it cannot be read.
    pub cause: String,
}

impl DryRun {
    /// What the controllers cannot see right now.
    pub fn blind_spots(&self) -> BTreeSet<BlindSpot> {
        self.overlays().iter().filter_map(|overlay| overlay.blind_spot()).collect()
    }

    /// What the writes since the last call would have changed.
    pub fn take_differences(&self) -> Vec<Difference> {
        let version = |object: &Option<Arc<Object>>| object.as_ref().map(|object| object.resource_version().to_owned());
        let mut state = self.pretended.lock();
        let all = state.objects.values_mut().flat_map(BTreeMap::values_mut);
        let changed = all.filter(|difference| version(&difference.before) != version(&difference.after));
        let take = |difference: &mut Difference| {
            let taken = difference.clone();
            difference.before = difference.after.clone();
            taken
        };
        changed.map(take).collect()
    }

    /// How many writes have been pretended.
    pub fn writes(&self) -> u64 {
        self.pretended.lock().writes
    }

    /// Whether no read or first list is under way, discovery and probes aside, and every change has been handled.
    pub fn is_idle(&self) -> bool {
        !self.overlays().iter().any(|overlay| overlay.is_busy()) && Arc::strong_count(&self.pretended.lock().reads) == 1
    }

    fn overlays(&self) -> Vec<Arc<Overlay>> {
        self.overlays.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Counts as a read that is under way until the result is dropped.
    pub(crate) fn reading(&self) -> Arc<()> {
        self.pretended.lock().reads.clone()
    }

    /// The pretended state of an object, if it has one.
    pub(crate) fn get(&self, place: &Place, key: &ObjectKey) -> Option<Option<Arc<Object>>> {
        Some(self.pretended.lock().objects.get(place)?.get(key)?.after.clone())
    }

    /// Lays the pretended objects over a real list.
    pub(crate) fn overlay_list(&self, place: &Place, options: &ListOptions, listed: &mut Vec<Arc<Object>>) {
        if let Some(pretended) = self.pretended.lock().objects.get(place) {
            listed.retain(|object| !pretended.contains_key(object.key()));
            listed.extend(within(options, pretended).cloned());
        }
    }

    /// Does to `stores`, and to watches of metadata, what the write would do to the `real` object. Returns the object
    /// as the server would.
    pub(crate) fn write(
        &self,
        place: Place,
        (verb, resource, key): (Verb<'_>, &Resource, &ObjectKey),
        body: &Value,
        real: Option<Arc<Object>>,
        stores: Vec<(ListOptions, Store)>,
    ) -> Result<Arc<Object>, Error> {
        let mut state = self.pretended.lock();
        state.writes += 1;
        let version = FIRST_VERSION + state.writes;
        let member = place.0.clone();
        let objects = state.objects.entry(place.clone()).or_default();
        let unchanged = || Difference { member, before: real.clone(), after: real };
        let mut difference = objects.get(key).cloned().unwrap_or_else(unchanged);
        let (stored, remains) = effect::of((verb, resource, key), difference.after.as_ref(), body, version)?;
        difference.after = remains.then(|| stored.clone());
        objects.insert(key.clone(), difference);
        let overlays = self.overlays();
        let of_metadata = overlays.iter().filter(|it| it.place == place && it.options.is_metadata_only());
        let handlers = stores.iter().map(|(options, store)| (options, store.handler()));
        for (options, handler) in handlers.chain(of_metadata.map(|it| (&it.options, &*it.handler))) {
            match remains && options.surely_holds(&stored) {
                true => handler.applied(stored.json()),
                false => handler.deleted(stored.json()),
            }
        }
        Ok(stored)
    }

    /// Wraps `handler` so that it sees pretended objects in place of their real states.
    pub(crate) fn overlay(&self, place: Place, options: &ListOptions, handler: Arc<dyn Handler>) -> Arc<dyn Handler> {
        let (pretended, options, state) = (self.pretended.clone(), options.clone(), Mutex::new(State::Syncing));
        let overlay = Arc::new(Overlay { pretended, place, options, handler, state });
        self.overlays.lock().push(Arc::downgrade(&overlay));
        overlay
    }
}

/// The objects of `pretended` that exist and match `options`.
fn within<'a>(
    options: &ListOptions,
    pretended: &'a BTreeMap<ObjectKey, Difference>,
) -> impl Iterator<Item = &'a Arc<Object>> {
    pretended.values().filter_map(|difference| difference.after.as_ref()).filter(|object| options.surely_holds(object))
}

/// Stands between a watch and its handler: pretended objects hide their real states.
struct Overlay {
    pretended: Arc<Mutex<Pretended>>,
    place: Place,
    options: ListOptions,
    handler: Arc<dyn Handler>,
    state: Mutex<State>,
}

impl Overlay {
    /// `None` if the handler knows what the server holds.
    fn blind_spot(&self) -> Option<BlindSpot> {
        let cause = match &*self.state.lock() {
            State::Synced | State::NotServed => return None,
            State::Syncing => "no answer yet".to_owned(),
            State::Failing(error) => error.to_string(),
        };
        let (member, gvk) = self.place.clone();
        Some(BlindSpot { member, gvk, cause })
    }

    fn unless_pretended(&self, json: &str, pass: impl FnOnce()) {
        let state = self.pretended.lock();
        let is_pretended = |pretended: &BTreeMap<ObjectKey, Difference>| {
            Object::parse(&Arc::new(self.place.1.clone()), json).is_ok_and(|real| pretended.contains_key(real.key()))
        };
        if !state.objects.get(&self.place).is_some_and(is_pretended) {
            pass();
        }
    }
}

impl Handler for Overlay {
    fn list_started(&self) {
        self.handler.list_started();
    }

    fn applied(&self, json: &str) {
        self.unless_pretended(json, || self.handler.applied(json));
    }

    fn list_finished(&self) {
        let state = self.pretended.lock();
        if let Some(pretended) = state.objects.get(&self.place) {
            within(&self.options, pretended).for_each(|object| self.handler.applied(object.json()));
        }
        self.handler.list_finished();
    }

    fn deleted(&self, json: &str) {
        self.unless_pretended(json, || self.handler.deleted(json));
    }

    fn state_changed(&self, state: State) {
        *self.state.lock() = state.clone();
        self.handler.state_changed(state);
    }

    fn is_busy(&self) -> bool {
        matches!(*self.state.lock(), State::Syncing) || self.handler.is_busy()
    }
}
