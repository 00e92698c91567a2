//! Dry runs: writes are not sent, but caches and reads behave as if they had been.
//!
//! The real controllers run unchanged on top of this, so a preview cannot disagree with the manager.

mod effect;
mod screen;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use flotilla_api::{Gvk, ObjectKey};
use parking_lot::Mutex;
use serde_json::Value;

use self::screen::Screen;
use crate::{Error, Object, Resource, Scope, Server, Sink, writes::Verb};

/// Pretended versions start above any real one, so that they count as newer.
const FIRST_VERSION: u64 = 1 << 62;

/// The writes that were held back behind a [`crate::Fence::rehearsing`].
#[derive(Clone, Default)]
pub struct Rehearsal(Arc<Mutex<Stage>>);

/// A member (`None` for the hub) and a kind.
type Place = (Option<String>, Gvk);

#[derive(Default)]
struct Stage {
    objects: BTreeMap<Place, BTreeMap<ObjectKey, Difference>>,
    screens: Vec<Weak<Screen>>,
    writes: u64,
    reads_under_way: usize,
    last_activity: Option<Instant>,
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

impl Rehearsal {
    /// What the controllers cannot see right now.
    pub fn blind_spots(&self) -> BTreeSet<BlindSpot> {
        let screens: Vec<_> = self.0.lock().screens.iter().filter_map(Weak::upgrade).collect();
        screens.iter().filter_map(|screen| screen.blind_spot()).collect()
    }

    /// What the writes since the last call would have changed.
    pub fn take_differences(&self) -> Vec<Difference> {
        let version = |object: &Option<Arc<Object>>| object.as_ref().map(|object| object.resource_version().to_owned());
        let mut stage = self.0.lock();
        let all = stage.objects.values_mut().flat_map(BTreeMap::values_mut);
        let changed = all.filter(|difference| version(&difference.before) != version(&difference.after));
        let take = |difference: &mut Difference| {
            let taken = difference.clone();
            difference.before = difference.after.clone();
            taken
        };
        changed.map(take).collect()
    }

    /// How long nothing has been read or pretended, discovery and probes aside.
    pub fn quiet_for(&self) -> Duration {
        let stage = self.0.lock();
        let last = stage.last_activity.filter(|_| stage.reads_under_way == 0);
        last.map_or(Duration::ZERO, |last| last.elapsed())
    }

    /// Counts `read` as activity while it runs.
    pub(crate) async fn reading<T, E>(&self, read: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        struct UnderWay<'a>(&'a Rehearsal);
        impl Drop for UnderWay<'_> {
            fn drop(&mut self) {
                self.0.0.lock().reads_under_way -= 1;
            }
        }
        self.0.lock().reads_under_way += 1;
        let _under_way = UnderWay(self);
        read.await.inspect(|_| self.0.lock().last_activity = Some(Instant::now()))
    }

    /// The pretended state of an object, if it has one.
    pub(crate) fn get(&self, server: &Server, gvk: &Gvk, key: &ObjectKey) -> Option<Option<Arc<Object>>> {
        Some(self.0.lock().objects.get(&place(server, gvk))?.get(key)?.after.clone())
    }

    /// Lays the pretended objects over a real list.
    pub(crate) fn amend(&self, server: &Server, gvk: &Gvk, scope: &Scope, listed: &mut Vec<Arc<Object>>) {
        if let Some(pretended) = self.0.lock().objects.get(&place(server, gvk)) {
            listed.retain(|object| !pretended.contains_key(object.key()));
            listed.extend(within(scope, pretended).cloned());
        }
    }

    /// Does to our view what the write would do to the server. Returns the object as the server would.
    pub(crate) async fn write(
        &self,
        server: &Server,
        (verb, resource, key): (Verb<'_>, &Resource, &ObjectKey),
        body: &Value,
    ) -> Result<Arc<Object>, Error> {
        let (gvk, stores) = (&*resource.gvk, server.stores_of(&resource.gvk));
        let real = match stores.iter().find_map(|(_, store)| store.get(key).found()) {
            Some(cached) => Some(cached),
            None if gvk.kind() == "Event" => None,
            None => server.get(gvk, key).await?,
        };
        let mut stage = self.0.lock();
        stage.writes += 1;
        stage.last_activity = Some(Instant::now());
        let version = FIRST_VERSION + stage.writes;
        let objects = stage.objects.entry(place(server, gvk)).or_default();
        let unchanged = || Difference { member: server.member_name(), before: real.clone(), after: real };
        let mut difference = objects.get(key).cloned().unwrap_or_else(unchanged);
        let (stored, remains) = effect::of((verb, resource, key), difference.after.as_ref(), body, version)?;
        difference.after = remains.then(|| stored.clone());
        objects.insert(key.clone(), difference);
        for (scope, store) in stores {
            match remains && scope.surely_holds(&stored) {
                true => store.sink().applied(stored.json()),
                false => store.sink().deleted(stored.json()),
            }
        }
        Ok(stored)
    }

    /// Wraps `sink` so that it sees pretended objects in place of their real states.
    pub(crate) fn screen(&self, server: &Server, gvk: &Gvk, scope: &Scope, sink: Arc<dyn Sink>) -> Arc<dyn Sink> {
        let screen = Arc::new(Screen::new(self, place(server, gvk), scope, sink));
        self.0.lock().screens.push(Arc::downgrade(&screen));
        screen
    }
}

fn place(server: &Server, gvk: &Gvk) -> Place {
    (server.member_name(), gvk.clone())
}

fn within<'a>(scope: &Scope, pretended: &'a BTreeMap<ObjectKey, Difference>) -> impl Iterator<Item = &'a Arc<Object>> {
    pretended.values().filter_map(|difference| difference.after.as_ref()).filter(|object| scope.surely_holds(object))
}
