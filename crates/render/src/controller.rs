//! The steps that one binding goes through.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{
    ObjectKey,
    binding::{Binding, BindingSpec},
    keys, names,
};
use flotilla_informer::{DecodeError, Kinds, Lookup, Object, Scope};
use flotilla_interpreter::Interpreter;
use flotilla_runtime::{Context, Outcome, Priority, Queue, StartError};
use parking_lot::Mutex;
use serde_json::json;

use crate::{
    caches::{self, Caches},
    gate, metrics, owner, triggers,
};

/// How long new manifests wait for the scheduler's new shares before they go out with the old ones.
const PATIENCE_WITH_SCHEDULER: Duration = Duration::from_secs(3);
const FIRST_RETRY: Duration = Duration::from_millis(20);
const LONGEST_RETRY: Duration = Duration::from_secs(120);

/// Trouble that is not the user's, and that the next attempt may not have.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Hub(#[from] flotilla_informer::Error),
    #[error(transparent)]
    Unreadable(#[from] DecodeError),
}

pub(crate) struct Controller {
    pub(crate) cx: Context,
    pub(crate) interpreter: Arc<Interpreter>,
    pub(crate) caches: Caches,
    pub(crate) templates: Kinds,
    pub(crate) queue: Queue<ObjectKey>,
    pub(crate) awaited: Arc<AwaitedTemplates>,
    /// Bindings whose object an override renames or moves, or has done so. No index tells which policies select it,
    /// and the Work of its earlier name waits for the status of the new one.
    pub(crate) renamed: Mutex<HashSet<ObjectKey>>,
    /// By binding: when one of its Works appeared that had no status and was not rendered for it, as in a restore.
    pub(crate) restored: Mutex<HashMap<ObjectKey, Instant>>,
    /// Since when each binding has waited for the scheduler.
    awaiting_shares: Mutex<HashMap<ObjectKey, Instant>>,
}

/// Pairs of a template and a binding that cannot be rendered until the cached template changes.
#[derive(Default)]
pub(crate) struct AwaitedTemplates(Mutex<BTreeSet<(ObjectKey, ObjectKey)>>);

impl AwaitedTemplates {
    pub(crate) fn insert(&self, template: ObjectKey, binding: ObjectKey) {
        self.0.lock().insert((template, binding));
    }

    pub(crate) fn remove(&self, template: ObjectKey, binding: ObjectKey) {
        self.0.lock().remove(&(template, binding));
    }

    fn bindings_of(&self, template: &ObjectKey) -> Vec<ObjectKey> {
        let pairs = self.0.lock();
        let from_first = pairs.range((template.clone(), ObjectKey::global(""))..);
        from_first.take_while(|(awaited, _)| awaited == template).map(|(_, binding)| binding.clone()).collect()
    }
}

/// Runs the `binding` controller until it is dropped.
pub async fn run(cx: Context, interpreter: Arc<Interpreter>) -> Result<(), StartError> {
    metrics::register();
    let controller = Arc::new(Controller::new(cx, interpreter));
    let subscriptions = triggers::subscribe(&controller);
    let reconciling = async {
        for subscription in &subscriptions {
            subscription.synced().await;
        }
        controller.queue.run(|key| controller.clone().reconcile(key)).await;
    };
    tokio::join!(reconciling, triggers::follow_interpreters(&controller));
    Ok(())
}

impl Controller {
    fn new(cx: Context, interpreter: Arc<Interpreter>) -> Self {
        let caches = Caches::watch(&cx.hub);
        let bindings = caches.bindings.clone();
        let kind_of = move |key: &ObjectKey| Some(caches::resource(&*bindings.get(key).found()?)?.gvk());
        let queue = cx.queue("binding-controller", cx.settings.concurrent_resourcebinding_syncs);
        let queue = queue.lanes(kind_of).backoff(FIRST_RETRY, LONGEST_RETRY).build();

        let awaited = Arc::new(AwaitedTemplates::default());
        let (waiting, woken) = (awaited.clone(), queue.clone());
        let templates = Kinds::new(&cx.hub, Scope::all(), move |change| {
            waiting.bindings_of(change.key()).into_iter().for_each(|key| woken.add(key, Priority::of(change)));
        });
        let (renamed, restored, awaiting_shares) = Default::default();
        Self { cx, interpreter, caches, templates, queue, awaited, renamed, restored, awaiting_shares }
    }

    async fn reconcile(self: Arc<Self>, key: ObjectKey) -> Result<Outcome, Error> {
        let stored = match self.caches.bindings.get(&key) {
            Lookup::Found(stored) => stored,
            Lookup::Unknown => return Ok(Outcome::Retry),
            Lookup::Absent => {
                self.renamed.lock().remove(&key);
                self.awaiting_shares.lock().remove(&key);
                self.works_within_bounds(&key, None, "").await?;
                return self.clean_up_after(&key).await;
            }
        };
        let unreadable =
            |error: &DecodeError| self.cx.events.warning(&stored, crate::report::SYNC_FAILED, error.to_string());
        let binding: Binding = stored.decode().inspect_err(unreadable)?;
        let works = self.works_within_bounds(&key, Some(&stored), owner::id(&binding.metadata)).await?;
        if stored.is_deleting() {
            return self.finalize(&stored, &binding, &works).await;
        }
        if owner::id(&binding.metadata).is_empty() {
            let labels = json!({keys::binding_id(key.namespace()): names::new_permanent_id()});
            self.cx.hub.merge_patch(&stored, json!({"metadata": {"labels": labels}})).await?;
            return Ok(Outcome::Done);
        }
        if self.adopt_restored(&stored, &binding, &works).await? {
            return Ok(Outcome::Done);
        }
        self.converge(&stored, binding, works).await
    }

    /// New Works are written before old ones go, unless an eviction asks for the opposite.
    async fn converge(&self, stored: &Object, mut binding: Binding, works: Vec<Arc<Object>>) -> Result<Outcome, Error> {
        let is_evicted = |work: &Object| work.annotation(keys::DELETION_REASON).is_some();
        let staying = works.iter().filter(|work| !work.is_deleting() && !is_evicted(work) && !self.is_unjoining(work));
        binding.spec.keep_clusters_at_zero(staying.filter_map(|work| cluster_of(work)));
        let (binding, holds_data) = (&binding, binding.spec.resource.gvk().holds_data());

        let expected = binding.spec.expected_clusters();
        let (kept, mut leaving): (Vec<_>, Vec<_>) = works.into_iter().partition(|work| {
            cluster_of(work).is_none_or(|cluster| expected.contains(cluster))
                && !(holds_data && self.is_unjoining(work))
        });
        let purged = binding.spec.graceful_eviction_tasks.iter().filter(|task| task.purges_directly());
        let purged: Vec<_> = purged.map(|task| Some(task.from_cluster.as_str())).collect();
        let is_purged = |work: &Arc<Object>| !holds_data && purged.contains(&cluster_of(work));
        self.note_evictions(binding, &kept).await?;

        let mut outcome = Ok(Outcome::Done);
        if !leaving.iter().any(is_purged) {
            let patience = self.patience_with_scheduler(binding);
            let synced = self.sync(stored, binding, &kept, &leaving, patience.is_some()).await;
            leaving.extend(synced.superseded);
            outcome = match (synced.outcome, patience) {
                (Ok(Outcome::Done), Some(patience)) => Ok(Outcome::After(patience)),
                (outcome, _) => outcome,
            };
        }
        // The scheduler's failure, which makes an empty list of clusters a decision, does not wake the binding.
        let is_decided = |work: &Arc<Object>| binding.is_placed() || is_purged(work) || is_evicted(work);
        let (leaving, undecided): (Vec<_>, Vec<_>) = leaving.into_iter().partition(is_decided);
        let is_current = self.retire_unwanted(binding, &leaving).await?;
        if holds_data {
            self.list_left_behind(&binding.metadata.key()).await?;
        }
        let is_done = is_current && undecided.iter().all(|work| work.is_deleting());
        outcome.map(|outcome| if is_done { outcome } else { Outcome::Retry })
    }

    /// Whether the Cluster of `work` is being deleted, or is gone.
    pub(crate) fn is_unjoining(&self, work: &Object) -> bool {
        let cluster = cluster_of(work).and_then(|name| self.caches.clusters.get(&ObjectKey::global(name)).found());
        cluster.is_none_or(|cluster| cluster.is_deleting())
    }

    /// Whether the binding of that name is alive and must have a Work in `cluster`.
    pub(crate) fn still_wants(&self, binding: &ObjectKey, cluster: &str) -> bool {
        let alive = self.caches.bindings.get(binding).found().filter(|binding| !binding.is_deleting());
        let spec = alive.and_then(|binding| binding.spec::<BindingSpec>().ok());
        spec.is_some_and(|spec| spec.expected_clusters().contains(cluster))
    }

    /// How much longer new manifests wait, so that an edit and the shares that follow from it make one write.
    fn patience_with_scheduler(&self, binding: &Binding) -> Option<Duration> {
        let mut awaiting = self.awaiting_shares.lock();
        if !gate::awaits_shares(binding) {
            awaiting.remove(&binding.metadata.key());
            return None;
        }
        let since = awaiting.entry(binding.metadata.key()).or_insert_with(Instant::now);
        PATIENCE_WITH_SCHEDULER.checked_sub(since.elapsed())
    }
}

/// The cluster that a Work is for.
pub(crate) fn cluster_of(work: &Object) -> Option<&str> {
    names::cluster_of(work.namespace())
}
