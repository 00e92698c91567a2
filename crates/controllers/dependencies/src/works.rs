//! The parents' Works. They are neither watched nor indexed until a parent drops a reference or a cluster.

use std::{
    collections::{HashMap, HashSet, hash_map::Entry},
    sync::{Arc, OnceLock},
};

use flotilla_api::{ObjectKey, keys, work::Work};
use flotilla_hub::{Cached, Change, Works};
use flotilla_informer::Subscription;
use flotilla_runtime::{Context, Priority, Queue, Source};
use parking_lot::Mutex;

use crate::references::Dependency;

/// By the key of a parent: the dependencies to reconcile when one of its Works changes.
type Waiting = HashMap<ObjectKey, HashSet<Dependency>>;

pub(crate) struct ParentWorks {
    cx: Context,
    queue: Queue<Dependency>,
    subscriptions: OnceLock<Vec<Subscription>>,
    waiting: Arc<Mutex<Waiting>>,
}

impl ParentWorks {
    pub(crate) fn new(cx: &Context, queue: &Queue<Dependency>) -> Self {
        Self { cx: cx.clone(), queue: queue.clone(), subscriptions: OnceLock::new(), waiting: Arc::default() }
    }

    /// The Works of `parent`, or of an earlier binding of its name.
    pub(crate) async fn of(&self, parent: &ObjectKey) -> Vec<Cached<Work>> {
        let works = Works::of(&self.cx);
        let (waiting, queue) = (self.waiting.clone(), self.queue.clone());
        self.subscriptions.get_or_init(|| works.on_event(move |change| work_changed(&waiting, change, &queue)));
        works.synced().await;
        works.of_binding(parent, None)
    }

    /// Like [`ParentWorks::of`], and their next change queues `dependency`.
    pub(crate) async fn follow(&self, parent: &ObjectKey, dependency: &Dependency) -> Vec<Cached<Work>> {
        self.waiting.lock().entry(parent.clone()).or_default().insert(dependency.clone());
        let mut works = self.of(parent).await;
        // Where a workload is left behind, the `binding` controller does the same to its dependencies in that namespace.
        works.retain(|work| work.label(keys::LEFT_BEHIND).is_none() || dependency.home != parent.namespace());
        // Other dependencies may still be waiting to hear that the last Work has gone.
        if works.is_empty()
            && let Entry::Occupied(mut waiting) = self.waiting.lock().entry(parent.clone())
        {
            waiting.get_mut().remove(dependency);
            if waiting.get().is_empty() {
                waiting.remove();
            }
        }
        works
    }
}

fn work_changed(waiting: &Mutex<Waiting>, change: &Change<Work>, queue: &Queue<Dependency>) {
    for parent in change.states().filter_map(Cached::binding) {
        let dependencies = waiting.lock().remove(&parent);
        dependencies.into_iter().flatten().for_each(|dependency| queue.add(dependency, Priority::Normal));
    }
}
