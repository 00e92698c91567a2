//! The rollouts of a hub, and the revisions that they use.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use flotilla_api::{
    Gvk, ObjectKey,
    binding::{Binding, ObjectReference},
    rollout::StagedRollout,
};
use flotilla_hub::{Bindings, Cached, Change, Store};
use flotilla_informer::{Client, DecodeError, Object, Subscription};
use flotilla_runtime::{Context, Result, ResultExt, Source};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{Revision, SECRET, template_id};

/// For each rollout, its revisions by the key of their Secret. A Secret is immutable, so none needs a watch.
type Loaded = Mutex<HashMap<ObjectKey, HashMap<ObjectKey, Arc<Revision>>>>;

/// The one cache of rollouts in a process. A hub without their CRDs has none.
#[derive(Clone)]
pub struct Rollouts {
    hub: Client,
    store: Option<Store<StagedRollout>>,
    loaded: Arc<Loaded>,
    _unloading: Arc<[Subscription]>,
}

impl Rollouts {
    /// Returns once the first attempt to list rollouts has ended.
    pub async fn of(cx: &Context) -> Self {
        let rollouts = cx.shared(|| Self::new(cx, Some(Store::watch(&cx.hub))));
        if let Some(store) = &rollouts.store {
            store.settled().await;
        }
        rollouts
    }

    /// Has the controllers of `cx` act as if there were no rollout. Call it before they start.
    pub fn disregard(cx: &Context) {
        cx.shared(|| Self::new(cx, None));
    }

    fn new(cx: &Context, store: Option<Store<StagedRollout>>) -> Self {
        let loaded = Arc::<Loaded>::default();
        let theirs = loaded.clone();
        let _unloading = store.on_event(move |change| unload(&theirs, change)).into();
        Self { hub: cx.hub.clone(), store, loaded, _unloading }
    }

    /// Whether the cache can say that no rollout covers a template.
    pub fn are_known(&self) -> bool {
        self.store.as_ref().is_none_or(Store::is_known)
    }

    /// The rollouts that may cover objects of `namespace`: the cluster-scoped ones, then the namespace's own.
    pub fn reaching(&self, namespace: &str) -> Result<Vec<Arc<StagedRollout>>, DecodeError> {
        let scopes = ["", namespace].into_iter().take(if namespace.is_empty() { 1 } else { 2 });
        let all = scopes.flat_map(|scope| self.store.iter().flat_map(move |store| store.in_namespace(scope)));
        all.map(|rollout| rollout.shared()).collect()
    }

    /// The rollout whose pins decide about a template. If two have listed it at the same moment, the first wins.
    pub fn covering(&self, gvk: &Gvk, key: &ObjectKey) -> Result<Option<Arc<StagedRollout>>, DecodeError> {
        Ok(self.reaching(key.namespace())?.into_iter().find(|rollout| rollout.covered(gvk, key).is_some()))
    }

    /// [`Rollouts::covering`] for the template of a binding.
    pub fn of_template(&self, template: &ObjectReference) -> Result<Option<Arc<StagedRollout>>, DecodeError> {
        self.covering(&template.gvk(), &template.key())
    }

    /// A covered template as the stable revision has it.
    pub async fn stable_template(&self, gvk: &Gvk, key: &ObjectKey) -> Result<Option<Value>> {
        let Some(rollout) = self.covering(gvk, key)? else { return Ok(None) };
        let stable = self.revision(&rollout, rollout.status.stable).await?;
        Ok(stable.and_then(|stable| Some(stable.get(&template_id(gvk, key))?.to_value())).filter(Value::is_object))
    }

    /// A revision of `rollout`; `None` if its Secret is missing or damaged.
    pub async fn revision(&self, rollout: &StagedRollout, number: i64) -> Result<Option<Arc<Revision>>> {
        let Some(record) = rollout.status.record(number) else { return Ok(None) };
        let owner = rollout.metadata.key();
        let key = Revision::secret_key(&owner, record);
        if let Some(revision) = self.loaded.lock().get(&owner).and_then(|loaded| loaded.get(&key)) {
            return Ok(Some(revision.clone()));
        }
        let secret = self.hub.get(&SECRET, &key).await.context(format!("cannot read revision {number}"))?;
        let revision = secret.and_then(|secret| Revision::from_secret(&secret.to_value().ok()?)).map(Arc::new);
        self.loaded.lock().entry(owner).or_default().extend(revision.clone().map(|revision| (key, revision)));
        Ok(revision)
    }
}

/// The bindings of the templates that a rollout covers or covered, if `change` bears on what their clusters get.
pub fn repinned(bindings: &Bindings, change: &Change<StagedRollout>) -> Vec<Cached<Binding>> {
    let pins = |rollout: &Cached<StagedRollout>| {
        let status = &rollout.shared().ok()?.status;
        let pins = Vec::from_iter(status.pins.iter().map(|pin| (pin.revision, pin.clusters.clone())));
        let ids = Vec::from_iter(status.revisions.iter().map(|record| record.id.clone()));
        let objects = Vec::from_iter(status.objects.iter().map(|object| (object.gvk(), object.key())));
        Some((status.stable, status.target, pins, ids, objects))
    };
    if change.differs(pins) { covered_bindings(bindings, change) } else { Vec::new() }
}

/// The bindings of the templates that a rollout covers, or covered before `change`.
pub fn covered_bindings(bindings: &Bindings, change: &Change<StagedRollout>) -> Vec<Cached<Binding>> {
    let rollouts = Vec::from_iter(change.states().filter_map(|rollout| rollout.shared().ok()));
    let objects = rollouts.iter().flat_map(|rollout| &rollout.status.objects);
    let objects = BTreeSet::from_iter(objects.map(|object| (object.gvk(), object.key())));
    objects.iter().flat_map(|(gvk, key)| bindings.of_template(gvk, key)).collect()
}

/// Drops the revisions that the changed rollout does not use.
fn unload(loaded: &Loaded, change: &Change<StagedRollout>) {
    let Some(Ok(rollout)) = change.new().map(Cached::shared) else {
        loaded.lock().remove(change.key());
        return;
    };
    let records = rollout.status.revisions_in_use().filter_map(|number| rollout.status.record(number));
    let in_use: Vec<_> = records.map(|record| Revision::secret_key(change.key(), record)).collect();
    if let Some(revisions) = loaded.lock().get_mut(change.key()) {
        revisions.retain(|key, _| in_use.contains(key));
    }
}

/// The CRDs may be missing, so watch it with `watches_without_waiting`.
impl Source for Rollouts {
    type Event = Change<StagedRollout>;

    fn on_event(&self, handler: impl Fn(&Self::Event) + Clone + Send + Sync + 'static) -> Vec<Subscription> {
        self.store.on_event(handler)
    }
}

/// Whether the spec of `rollout` selects `object`.
pub fn selects(rollout: &StagedRollout, object: &Object) -> bool {
    rollout.selects(object.gvk(), object.key(), |key| object.label(key), |key| object.annotation(key))
}
