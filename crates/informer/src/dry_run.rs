//! Dry runs: writes are not sent, but caches and reads behave as if they had been.
//!
//! The real controllers run unchanged on top of this, so a preview cannot disagree with the manager.

mod effect;
mod overlay;
mod pretended;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Weak},
};

use flotilla_api::ObjectKey;
use parking_lot::Mutex;
use serde_json::Value;

pub(crate) use self::pretended::Place;
pub use self::{overlay::BlindSpot, pretended::Difference};
use self::{
    overlay::Overlay,
    pretended::{Pretended, within},
};
use crate::{Error, Handler, ListOptions, Object, Resource, Store, verb::Verb};

/// Pretended versions start above any real one, so that they count as newer.
const FIRST_VERSION: u64 = 1 << 62;

/// The writes that were held back behind a [`crate::Fence::dry_run`].
#[derive(Clone, Default)]
pub struct DryRun {
    pretended: Arc<Mutex<Pretended>>,
    overlays: Arc<Mutex<Vec<Weak<Overlay>>>>,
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
        !self.overlays().iter().any(|overlay| overlay.is_busy()) && self.pretended.lock().reads_under_way == 0
    }

    fn overlays(&self) -> Vec<Arc<Overlay>> {
        self.overlays.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Counts `read` as activity while it runs.
    pub(crate) async fn reading<T, E>(&self, read: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        struct UnderWay<'a>(&'a DryRun);
        impl Drop for UnderWay<'_> {
            fn drop(&mut self) {
                self.0.pretended.lock().reads_under_way -= 1;
            }
        }
        self.pretended.lock().reads_under_way += 1;
        let _under_way = UnderWay(self);
        read.await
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

    /// Does to `stores` what the write would do to the `real` object. Returns the object as the server would.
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
        let objects = state.objects.entry(place).or_default();
        let unchanged = || Difference { member, before: real.clone(), after: real };
        let mut difference = objects.get(key).cloned().unwrap_or_else(unchanged);
        let (stored, remains) = effect::of((verb, resource, key), difference.after.as_ref(), body, version)?;
        difference.after = remains.then(|| stored.clone());
        objects.insert(key.clone(), difference);
        for (options, store) in stores {
            match remains && options.surely_holds(&stored) {
                true => store.handler().applied(stored.json()),
                false => store.handler().deleted(stored.json()),
            }
        }
        Ok(stored)
    }

    /// Wraps `handler` so that it sees pretended objects in place of their real states.
    pub(crate) fn overlay(&self, place: Place, options: &ListOptions, handler: Arc<dyn Handler>) -> Arc<dyn Handler> {
        let overlay = Arc::new(Overlay::new(self.pretended.clone(), place, options, handler));
        self.overlays.lock().push(Arc::downgrade(&overlay));
        overlay
    }
}
