//! Dry runs: writes are not sent, but caches and reads behave as if they had been.
//!
//! The real controllers run unchanged on top of this, so a preview cannot disagree with the manager.

mod effect;

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{Gvk, ObjectKey};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{Error, Object, Resource, Scope, Server, Sink, State, writes::Verb};

/// Pretended versions start above any real one, so that they count as newer.
const FIRST_VERSION: u64 = 1 << 62;

/// The writes that were held back behind a [`crate::Fence::rehearsing`].
#[derive(Clone, Default)]
pub struct Rehearsal(Arc<Mutex<Stage>>);

#[derive(Default)]
struct Stage {
    /// By member (`None` for the hub) and kind.
    objects: BTreeMap<(Option<String>, Gvk), BTreeMap<ObjectKey, Difference>>,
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

impl Rehearsal {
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
        (verb, resource, key): (Verb, &Resource, &ObjectKey),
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
        Arc::new(Screen { rehearsal: self.clone(), place: place(server, gvk), scope: scope.clone(), sink })
    }
}

fn place(server: &Server, gvk: &Gvk) -> (Option<String>, Gvk) {
    (server.member_name(), gvk.clone())
}

fn within<'a>(scope: &Scope, pretended: &'a BTreeMap<ObjectKey, Difference>) -> impl Iterator<Item = &'a Arc<Object>> {
    pretended.values().filter_map(|difference| difference.after.as_ref()).filter(|object| scope.surely_holds(object))
}

struct Screen {
    rehearsal: Rehearsal,
    place: (Option<String>, Gvk),
    scope: Scope,
    sink: Arc<dyn Sink>,
}

impl Screen {
    fn unless_pretended(&self, json: &str, pass: impl FnOnce()) {
        let stage = self.rehearsal.0.lock();
        let is_pretended = |pretended: &BTreeMap<ObjectKey, Difference>| {
            Object::parse(&Arc::new(self.place.1.clone()), json).is_ok_and(|real| pretended.contains_key(real.key()))
        };
        if !stage.objects.get(&self.place).is_some_and(is_pretended) {
            pass();
        }
    }
}

impl Sink for Screen {
    fn list_started(&self) {
        self.sink.list_started();
    }

    fn applied(&self, json: &str) {
        self.unless_pretended(json, || self.sink.applied(json));
    }

    fn list_finished(&self) {
        let stage = self.rehearsal.0.lock();
        for object in stage.objects.get(&self.place).into_iter().flat_map(|pretended| within(&self.scope, pretended)) {
            self.sink.applied(object.json());
        }
        self.sink.list_finished();
    }

    fn deleted(&self, json: &str) {
        self.unless_pretended(json, || self.sink.deleted(json));
    }

    fn state_changed(&self, state: State) {
        self.sink.state_changed(state);
    }
}
