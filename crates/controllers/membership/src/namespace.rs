//! Keeps a Work for each namespace of the hub in each member's execution namespace.
//!
//! Nothing is deleted here. The Works are owned by their Namespace, so the hub's garbage collector removes them.

pub(crate) mod plan;

use std::sync::Arc;

use flotilla_api::{ObjectKey, ObjectMeta, cluster::Cluster, names, policy::OverridePolicy, work::Work};
use flotilla_informer::{Change, ListOptions, Lookup, Object, Store};
use flotilla_runtime::{Context, Outcome, Priority, Queue};

use crate::{Error, NAMESPACE};

/// One namespace on one member.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct NamespaceCopy {
    namespace: ObjectKey,
    cluster: ObjectKey,
}

pub(crate) async fn run(cx: Context) {
    let queue = cx.queue("namespace-sync-controller", cx.settings.concurrent_namespace_syncs);
    let controller = Arc::new(Controller {
        queue: queue.lanes(|copy: &NamespaceCopy| copy.cluster.clone()).build(),
        namespaces: cx.hub.watch(&NAMESPACE, ListOptions::all()),
        clusters: cx.hub.watch(&Cluster::GVK, ListOptions::all()),
        policies: cx.hub.watch(&OverridePolicy::CLUSTER_GVK, ListOptions::all()),
        works: cx.hub.watch(&Work::GVK, ListOptions::all()),
        cx,
    });
    let follow = |store: &Store, handler: fn(&Controller, &Change)| {
        let controller = Arc::clone(&controller);
        store.subscribe(move |change| handler(&controller, change))
    };
    let _subscriptions = [
        follow(&controller.namespaces, Controller::namespace_changed),
        follow(&controller.clusters, Controller::cluster_changed),
        follow(&controller.policies, Controller::policy_changed),
        follow(&controller.works, Controller::work_changed),
    ];
    // Rendering without all policies would undo their overrides.
    tokio::join!(controller.policies.synced(), controller.works.synced());
    controller.queue.run(|copy| Arc::clone(&controller).reconcile(copy)).await;
}

struct Controller {
    cx: Context,
    queue: Queue<NamespaceCopy>,
    namespaces: Store,
    clusters: Store,
    policies: Store,
    works: Store,
}

impl Controller {
    fn namespace_changed(&self, change: &Change) {
        if let Some(cluster) = names::cluster_of(change.key().name()) {
            self.enqueue(&self.namespaces.list(), &[ObjectKey::global(cluster)], Priority::Background);
        } else if change.spec_changed() {
            // Workloads cannot be delivered before their namespace is.
            let priority = if change.is_initial() { Priority::Background } else { Priority::Urgent };
            self.enqueue(std::slice::from_ref(change.last()), &self.cluster_keys(), priority);
        }
    }

    /// Overrides choose clusters by their labels and spec.
    fn cluster_changed(&self, change: &Change) {
        if change.spec_changed() {
            self.enqueue(&self.namespaces.list(), std::slice::from_ref(change.key()), Priority::Background);
        }
    }

    fn policy_changed(&self, change: &Change) {
        let may_select_namespaces = |policy: &Arc<Object>| {
            policy.memo().is_ok_and(|policy: Arc<OverridePolicy>| {
                let selectors = &policy.spec.resource_selectors;
                selectors.is_empty() || selectors.iter().any(|selector| selector.kind == NAMESPACE.kind())
            })
        };
        if !change.is_initial() && change.old().into_iter().chain(change.new()).any(may_select_namespaces) {
            self.enqueue(&self.namespaces.list(), &self.cluster_keys(), Priority::Background);
        }
    }

    fn work_changed(&self, change: &Change) {
        let Some(cluster) = names::cluster_of(change.key().namespace()) else { return };
        // The name of a namespace's Work is the namespace's, a hyphen and a hash.
        let Some((namespace, _)) = change.key().name().rsplit_once('-') else { return };
        if !change.is_initial()
            && let Some(namespace) = self.namespaces.get(&ObjectKey::global(namespace)).found()
            && change.spec_changed()
        {
            self.enqueue(&[namespace], &[ObjectKey::global(cluster)], Priority::Normal);
        }
    }

    fn cluster_keys(&self) -> Vec<ObjectKey> {
        self.clusters.list().iter().map(|cluster| cluster.key().clone()).collect()
    }

    fn enqueue(&self, namespaces: &[Arc<Object>], clusters: &[ObjectKey], priority: Priority) {
        for namespace in namespaces.iter().filter(|namespace| !self.cx.settings.skips_namespace(namespace.name())) {
            for cluster in clusters {
                self.queue
                    .add(NamespaceCopy { namespace: namespace.key().clone(), cluster: cluster.clone() }, priority);
            }
        }
    }

    async fn reconcile(self: Arc<Self>, copy: NamespaceCopy) -> Result<Outcome, Error> {
        let key = plan::work_key(copy.namespace.name(), copy.cluster.name());
        let living = |store: &Store, key: &ObjectKey| store.get(key).found().filter(|object| !object.is_deleting());
        let (Some(namespace), Some(cluster), Some(_execution_namespace)) = (
            living(&self.namespaces, &copy.namespace),
            living(&self.clusters, &copy.cluster),
            living(&self.namespaces, &ObjectKey::global(key.namespace())),
        ) else {
            return Ok(Outcome::Done);
        };
        if !plan::is_synced(&namespace.metadata()?) {
            return Ok(Outcome::Done);
        }
        let stored = match self.works.get(&key) {
            Lookup::Found(work) if plan::may_write(&work.metadata::<ObjectMeta>()?, namespace.uid()) => {
                Some(work.to_value()?)
            }
            Lookup::Found(_) => return Ok(Outcome::Done),
            Lookup::Absent => None,
            Lookup::Unknown => return Ok(Outcome::Retry),
        };

        let policies =
            self.policies.list().iter().map(|policy| policy.memo()).collect::<Result<Vec<Arc<OverridePolicy>>, _>>()?;
        let (template, cluster) = (namespace.to_value()?, cluster.memo::<Cluster>()?);
        let planned = plan::plan(
            &template,
            &cluster,
            policies.iter().map(Arc::as_ref),
            stored.as_ref(),
            &names::new_permanent_id(),
        );
        let written = match planned {
            Ok(None) => return Ok(Outcome::Done),
            Ok(Some(work)) if stored.is_some() => self.cx.hub.replace(&work).await,
            Ok(Some(work)) => self.cx.hub.create(&work).await,
            Err(error) => {
                self.cx.events.warning(
                    &namespace,
                    "ApplyOverridePolicyFailed",
                    format!("cluster {}: {error}", copy.cluster),
                );
                return Ok(Outcome::Done);
            }
        };
        if let Some(error) = written.as_ref().err().filter(|error| error.code() != Some(409)) {
            self.cx.events.warning(&namespace, "SyncWorkFailed", format!("cluster {}: {error}", copy.cluster));
        }
        Ok(written.map(|_| Outcome::Done)?)
    }
}

use flotilla_hub::rights;
/// Puts the hub's namespaces on every member.
pub const NAMESPACE_SYNC: flotilla_runtime::Descriptor = flotilla_runtime::Descriptor {
    rights: flotilla_runtime::Rights::to(&[rights::WORKS.allow(&["create", "update"])]),
    ..flotilla_runtime::Descriptor::new("namespace", "Puts the hub's namespaces on every member", |cx| {
        Box::pin(async move {
            run(cx).await;
            Ok(())
        })
    })
};
