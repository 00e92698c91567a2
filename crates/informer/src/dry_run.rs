//! Dry runs: writes are not sent, but caches and reads behave as if they had been.
//!
//! The real controllers run unchanged on top of this, so a preview cannot disagree with the manager.

mod effect;
mod overlay;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Weak},
};

use flotilla_api::{Gvk, ObjectKey};
use parking_lot::Mutex;
use serde_json::Value;

use self::overlay::Overlay;
use crate::{Client, Error, Handler, ListOptions, Object, Resource, writes::Verb};

/// Pretended versions start above any real one, so that they count as newer.
const FIRST_VERSION: u64 = 1 << 62;

/// The writes that were held back behind a [`crate::Fence::dry_run`].
#[derive(Clone, Default)]
pub struct DryRun(Arc<Mutex<Pretended>>);

/// A member (`None` for the hub) and a kind.
type Place = (Option<String>, Gvk);

#[derive(Default)]
struct Pretended {
    objects: BTreeMap<Place, BTreeMap<ObjectKey, Difference>>,
    overlays: Vec<Weak<Overlay>>,
    writes: u64,
    reads_under_way: usize,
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
        let overlays: Vec<_> = self.0.lock().overlays.iter().filter_map(Weak::upgrade).collect();
        overlays.iter().filter_map(|overlay| overlay.blind_spot()).collect()
    }

    /// What the writes since the last call would have changed.
    pub fn take_differences(&self) -> Vec<Difference> {
        let version = |object: &Option<Arc<Object>>| object.as_ref().map(|object| object.resource_version().to_owned());
        let mut state = self.0.lock();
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
        self.0.lock().writes
    }

    /// Whether no read or first list is under way, discovery and probes aside, and every change has been handled.
    pub fn is_idle(&self) -> bool {
        let overlays: Vec<_> = self.0.lock().overlays.iter().filter_map(Weak::upgrade).collect();
        !overlays.iter().any(|overlay| overlay.is_busy()) && self.0.lock().reads_under_way == 0
    }

    /// Counts `read` as activity while it runs.
    pub(crate) async fn reading<T, E>(&self, read: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        struct UnderWay<'a>(&'a DryRun);
        impl Drop for UnderWay<'_> {
            fn drop(&mut self) {
                self.0.0.lock().reads_under_way -= 1;
            }
        }
        self.0.lock().reads_under_way += 1;
        let _under_way = UnderWay(self);
        read.await
    }

    /// The pretended state of an object, if it has one.
    pub(crate) fn get(&self, server: &Client, gvk: &Gvk, key: &ObjectKey) -> Option<Option<Arc<Object>>> {
        Some(self.0.lock().objects.get(&place(server, gvk))?.get(key)?.after.clone())
    }

    /// Lays the pretended objects over a real list.
    pub(crate) fn amend(&self, server: &Client, gvk: &Gvk, scope: &ListOptions, listed: &mut Vec<Arc<Object>>) {
        if let Some(pretended) = self.0.lock().objects.get(&place(server, gvk)) {
            listed.retain(|object| !pretended.contains_key(object.key()));
            listed.extend(within(scope, pretended).cloned());
        }
    }

    /// Does to our view what the write would do to the server. Returns the object as the server would.
    pub(crate) async fn write(
        &self,
        server: &Client,
        (verb, resource, key): (Verb<'_>, &Resource, &ObjectKey),
        body: &Value,
    ) -> Result<Arc<Object>, Error> {
        let (gvk, stores) = (&*resource.gvk, server.stores_of(&resource.gvk));
        let real = match stores.iter().find_map(|(_, store)| store.get(key).found()) {
            Some(cached) => Some(cached),
            None if gvk.kind() == "Event" => None,
            None => server.get(gvk, key).await?,
        };
        let mut state = self.0.lock();
        state.writes += 1;
        let version = FIRST_VERSION + state.writes;
        let objects = state.objects.entry(place(server, gvk)).or_default();
        let unchanged = || Difference { member: server.member_name(), before: real.clone(), after: real };
        let mut difference = objects.get(key).cloned().unwrap_or_else(unchanged);
        let (stored, remains) = effect::of((verb, resource, key), difference.after.as_ref(), body, version)?;
        difference.after = remains.then(|| stored.clone());
        objects.insert(key.clone(), difference);
        for (scope, store) in stores {
            match remains && scope.surely_holds(&stored) {
                true => store.handler().applied(stored.json()),
                false => store.handler().deleted(stored.json()),
            }
        }
        Ok(stored)
    }

    /// Wraps `handler` so that it sees pretended objects in place of their real states.
    pub(crate) fn overlay(
        &self,
        server: &Client,
        gvk: &Gvk,
        scope: &ListOptions,
        handler: Arc<dyn Handler>,
    ) -> Arc<dyn Handler> {
        let overlay = Arc::new(Overlay::new(self, place(server, gvk), scope, handler));
        self.0.lock().overlays.push(Arc::downgrade(&overlay));
        overlay
    }
}

fn place(server: &Client, gvk: &Gvk) -> Place {
    (server.member_name(), gvk.clone())
}

fn within<'a>(
    scope: &ListOptions,
    pretended: &'a BTreeMap<ObjectKey, Difference>,
) -> impl Iterator<Item = &'a Arc<Object>> {
    pretended.values().filter_map(|difference| difference.after.as_ref()).filter(|object| scope.surely_holds(object))
}
