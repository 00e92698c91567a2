//! Ends the eviction tasks of bindings.

mod plan;

use std::sync::Arc;

use flotilla_api::{
    ObjectKey, Time,
    binding::{Binding, GracefulEvictionTask, TargetCluster},
    cluster::Cluster,
};
use flotilla_informer::{ListOptions, Object, Store};
use flotilla_runtime::{Context, Outcome, Priority};
use serde_json::Value;

use self::plan::{Fate, Judge};
use super::{EVICTED, HELD_PAUSE, NOT_EVICTED, readable_clusters};
use crate::{Error, bindings::Bindings, time_until};

pub(crate) async fn run(cx: Context) {
    let queue =
        cx.queue("resource-binding-graceful-eviction-controller", cx.settings.concurrent_resourcebinding_syncs).build();
    let (bindings, clusters) = (Bindings::watch(&cx.hub), cx.hub.watch(&Cluster::GVK, ListOptions::all()));
    let changes = queue.clone();
    let _subscriptions = bindings.subscribe(move |change| {
        // Few bindings have tasks, and looking at the text spares the others from being decoded.
        if change.new().is_some_and(|binding| binding.spec_json().contains("\"gracefulEvictionTasks\"")) {
            changes.add(change.key().clone(), Priority::of(change));
        }
    });
    clusters.synced().await;
    let controller = Arc::new(Controller { cx, bindings, clusters });
    queue.run(|key| Arc::clone(&controller).reconcile(key)).await;
}

struct Controller {
    cx: Context,
    bindings: Bindings,
    clusters: Store,
}

impl Controller {
    async fn reconcile(self: Arc<Self>, key: ObjectKey) -> Result<Outcome, Error> {
        let Some(object) = self.bindings.get(&key).found().filter(|binding| !binding.is_deleting()) else {
            return Ok(Outcome::Done);
        };
        let (binding, clusters, now) = (object.decode::<Binding>()?, readable_clusters(&self.clusters), Time::now());
        let judge = Judge {
            binding: &binding,
            clusters: &clusters,
            default_grace: self.cx.settings.graceful_eviction_timeout,
            now,
        };
        let fates: Vec<_> = binding.spec.graceful_eviction_tasks.iter().map(|task| (task, judge.fate(task))).collect();

        if fates.iter().any(|(_, fate)| matches!(fate, Fate::Start | Fate::End | Fate::TakeBack)) {
            self.cx.hub.merge_patch(&object, patch(&binding, &fates, now)).await?;
        }
        fates.iter().for_each(|(task, fate)| self.report(&object, &task.from_cluster, *fate));
        let next_look = fates.iter().filter_map(|(_, fate)| match fate {
            Fate::Wait(deadline) => Some(time_until(*deadline, now).min(HELD_PAUSE)),
            Fate::Hold => Some(HELD_PAUSE),
            _ => None,
        });
        Ok(next_look.min().map_or(Outcome::Done, Outcome::After))
    }

    fn report(&self, binding: &Object, cluster: &str, fate: Fate) {
        let events = &self.cx.events;
        match fate {
            Fate::End => events.normal(binding, EVICTED, format!("the eviction from cluster {cluster} is complete")),
            Fate::Hold => {
                let message = format!(
                    "the eviction from cluster {cluster} is overdue, and goes on: no other cluster has taken over"
                );
                events.warning(binding, NOT_EVICTED, message);
            }
            Fate::TakeBack => {
                let message =
                    format!("back on cluster {cluster}: its taint is gone, and no other cluster has taken over");
                events.normal(binding, "EvictionTakenBack", message);
            }
            Fate::Start | Fate::Suppressed | Fate::Wait(_) => {}
        }
    }
}

fn patch(binding: &Binding, fates: &[(&GracefulEvictionTask, Fate)], now: Time) -> Value {
    let (mut tasks, mut clusters) = (Vec::new(), binding.spec.clusters.clone());
    for &(task, fate) in fates {
        match fate {
            Fate::TakeBack if clusters.iter().all(|target| target.name != task.from_cluster) => {
                clusters.push(TargetCluster { name: task.from_cluster.clone(), replicas: task.replicas.unwrap_or(0) });
            }
            Fate::End | Fate::TakeBack => {}
            _ => tasks.push(GracefulEvictionTask {
                creation_timestamp: task.creation_timestamp.or(Some(now)),
                ..task.clone()
            }),
        }
    }
    super::spec_patch(&clusters, &tasks)
}
