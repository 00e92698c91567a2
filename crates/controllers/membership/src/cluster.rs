//! The life of a Cluster: finalizer, defaults, taints, execution namespace and unjoining.

pub(crate) mod heartbeats;
mod silence;
mod unjoin;
mod upkeep;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use flotilla_api::{Condition, ObjectKey, Taint, Time, cluster::Cluster, conditions, keys, names, work::Work};
use flotilla_informer::{Change, Client, ListOptions, Lookup, Object, Store};
use flotilla_runtime::{Context, Outcome, Priority};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use self::unjoin::{Remains, Step};
use crate::{Error, NAMESPACE, bindings::Bindings};

/// Works and bindings leave a deleted Cluster in bulk, and each look at them is a scan.
const UNJOIN_DEBOUNCE: Duration = Duration::from_secs(1);

pub(crate) async fn run(cx: Context) {
    let queue = cx.queue("cluster-controller", cx.settings.concurrent_cluster_syncs).build();
    let controller = Arc::new(Controller {
        clusters: cx.hub.watch(&Cluster::GVK, ListOptions::all()),
        namespaces: cx.hub.watch(&NAMESPACE, ListOptions::all()),
        works: cx.hub.watch(&Work::GVK, ListOptions::all()),
        bindings: Bindings::watch(&cx.hub),
        leaving: Arc::default(),
        cx,
    });

    let changes = queue.clone();
    let _clusters =
        controller.clusters.subscribe(move |change| changes.add(change.key().clone(), Priority::of(change)));
    let changes = queue.clone();
    let _namespaces = controller.namespaces.subscribe(move |change| {
        if let Some(cluster) = names::cluster_of(change.key().name()) {
            changes.add(ObjectKey::global(cluster), Priority::of(change));
        }
    });
    let (changes, leaving) = (queue.clone(), Arc::clone(&controller.leaving));
    let wake_leaving = move |_: &Change| {
        leaving.lock().iter().for_each(|key| changes.add_after(key.clone(), Priority::Normal, UNJOIN_DEBOUNCE));
    };
    let _remains = (controller.works.subscribe(wake_leaving.clone()), controller.bindings.subscribe(wake_leaving));

    queue.run(|key| Arc::clone(&controller).reconcile(key)).await;
}

struct Controller {
    cx: Context,
    clusters: Store,
    namespaces: Store,
    works: Store,
    bindings: Bindings,
    /// The Clusters that are being unjoined.
    leaving: Arc<Mutex<BTreeSet<ObjectKey>>>,
}

impl Controller {
    async fn reconcile(self: Arc<Self>, key: ObjectKey) -> Result<Outcome, Error> {
        let object = self.clusters.get(&key).found();
        if let Some(object) =
            object.as_ref().filter(|object| object.is_deleting() && object.has_finalizer(keys::CLUSTER_FINALIZER))
        {
            self.leaving.lock().insert(key);
            return self.unjoin(object).await;
        }
        self.leaving.lock().remove(&key);
        let Some(object) = object.filter(|object| !object.is_deleting()) else { return Ok(Outcome::Done) };
        // The finalizer comes first, so that no execution namespace can outlive its Cluster.
        self.keep_up(&object).await?;
        self.ensure_execution_namespace(&object).await
    }

    /// Sets finalizer, defaults and taints in one write.
    async fn keep_up(&self, object: &Object) -> Result<(), Error> {
        let cluster = object.memo::<Cluster>()?;
        let wanted = upkeep::wanted_spec(&cluster, self.cx.standalone, Time::now());
        let has_joined = upkeep::has_joined(&cluster);
        if has_joined && wanted == cluster.spec {
            return Ok(());
        }
        let mut finalizers = cluster.metadata.finalizers.clone();
        finalizers.extend((!has_joined).then(|| keys::CLUSTER_FINALIZER.to_owned()));
        let spec = changed_fields(&json!(cluster.spec), &json!(wanted));
        let patch = json!({"metadata": {"finalizers": finalizers}, "spec": spec});
        let written = self.cx.hub.merge_patch(object, patch).await;
        match &written {
            Ok(_) if has_joined && wanted.taints != cluster.spec.taints => {
                self.cx.events.normal(object, "TaintClusterSucceed", describe(&wanted.taints));
            }
            Err(error) if !error.is_conflict() => {
                self.cx.events.warning(object, "TaintClusterFailed", error.to_string())
            }
            _ => {}
        }
        Ok(written.map(drop)?)
    }

    /// One that is terminating is made again when its deletion arrives on the watch.
    async fn ensure_execution_namespace(&self, cluster: &Object) -> Result<Outcome, Error> {
        let name = names::execution_namespace(cluster.name());
        match self.namespaces.lookup(&ObjectKey::global(&name)).await {
            Lookup::Found(_) => return Ok(Outcome::Done),
            Lookup::Unknown => return Ok(Outcome::Retry),
            Lookup::Absent => {}
        }
        let metadata = json!({"name": name, "labels": {keys::SYSTEM: "true"}});
        match self.cx.hub.create(&json!({"apiVersion": "v1", "kind": NAMESPACE.kind(), "metadata": metadata})).await {
            Ok(_) => self.cx.events.normal(cluster, "CreateExecutionSpaceSucceed", format!("created namespace {name}")),
            Err(error) if error.is_already_exists() => {}
            Err(error) => {
                self.cx.events.warning(cluster, "CreateExecutionSpaceFailed", error.to_string());
                return Err(error.into());
            }
        }
        Ok(Outcome::Done)
    }

    async fn unjoin(&self, object: &Object) -> Result<Outcome, Error> {
        let Some(remains) = self.remains(object.name()).await? else { return Ok(Outcome::Retry) };
        let (hub, cluster) = (&self.cx.hub, object.memo::<Cluster>()?);
        match unjoin::next_step(&cluster, remains, Time::now()) {
            Step::Dismantle { preserve, execution_namespace } => {
                let dismantled = self.dismantle(&preserve, &execution_namespace).await;
                if let Some(error) = dismantled.as_ref().err().filter(|error| !error.is_conflict()) {
                    self.cx.events.warning(object, "RemoveExecutionSpaceFailed", error.to_string());
                }
                dismantled?;
            }
            Step::Abandon(works) => {
                self.cx.events.warning(
                    object,
                    "WorkloadsAbandoned",
                    "unjoining without waiting for the member to clean up",
                );
                for work in works {
                    drop_finalizer(hub, &work, keys::WORK_FINALIZER).await?;
                }
            }
            Step::Wait(condition, limit) => {
                publish(hub, object, condition).await?;
                return Ok(limit.map_or(Outcome::Done, Outcome::After));
            }
            Step::Release => {
                drop_finalizer(hub, object, keys::CLUSTER_FINALIZER).await?;
                self.cx.events.normal(object, "RemoveExecutionSpaceSucceed", "the cluster is unjoined");
            }
        }
        Ok(Outcome::Done)
    }

    async fn dismantle(&self, preserve: &[Arc<Object>], namespace: &Object) -> Result<(), flotilla_informer::Error> {
        for work in preserve {
            self.cx.hub.merge_patch(work, json!({"spec": {"preserveResourcesOnDeletion": true}})).await?;
        }
        self.cx.hub.delete(namespace).await
    }

    /// `None` while the caches cannot tell.
    async fn remains(&self, cluster: &str) -> Result<Option<Remains>, Error> {
        if !(self.works.has_synced() && self.bindings.have_synced()) {
            return Ok(None);
        }
        let key = ObjectKey::global(&names::execution_namespace(cluster));
        let execution_namespace = match self.namespaces.get(&key).found() {
            None => self.cx.hub.get(&NAMESPACE, &key).await?,
            cached => cached,
        };
        let works = match &execution_namespace {
            // A Work that the cache has missed would take its namespace on the member with it.
            Some(live) if !live.is_deleting() => {
                self.cx.hub.list(&Work::GVK, &ListOptions::all().in_namespace(key.name())).await?
            }
            _ => self.works.in_namespace(key.name()),
        };
        let binding = match execution_namespace {
            Some(_) => None,
            None => self.bindings.scheduled_to(cluster).find(|binding| !binding.is_deleting()),
        };
        Ok(Some(Remains { execution_namespace, works, binding }))
    }
}

/// Sets one condition of a Cluster, unless it is so already.
async fn publish(hub: &Client, cluster: &Object, condition: Condition) -> Result<(), Error> {
    let mut all = cluster.memo::<Cluster>()?.status.conditions.clone();
    if conditions::set(&mut all, condition, Time::now()) {
        hub.merge_patch_status(cluster, json!({"status": {"conditions": all}})).await?;
    }
    Ok(())
}

async fn drop_finalizer(hub: &Client, object: &Object, finalizer: &str) -> Result<(), Error> {
    let others: Vec<_> = object.finalizers().into_iter().filter(|held| held != finalizer).collect();
    match hub.merge_patch(object, json!({"metadata": {"finalizers": others}})).await {
        Err(error) if !error.is_not_found() => Err(error.into()),
        _ => Ok(()),
    }
}

/// The merge patch from `old` to `new`, for objects whose nested objects do not change.
fn changed_fields(old: &Value, new: &Value) -> Map<String, Value> {
    let names = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    let changed = names.filter(|&name| old.get(name) != new.get(name));
    changed.map(|name| (name.clone(), new.get(name).cloned().unwrap_or_default())).collect()
}

fn describe(taints: &[Taint]) -> String {
    let each: Vec<_> = taints.iter().map(|taint| format!("{}:{}", taint.key, taint.effect)).collect();
    format!("the taints are now [{}]", each.join(", "))
}
