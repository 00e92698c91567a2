//! The parents' Works. They are neither watched nor indexed until a parent drops a reference or a cluster.

use std::{
    collections::{HashMap, HashSet, hash_map::Entry},
    sync::{Arc, OnceLock},
};

use flotilla_api::{ObjectKey, work::Work};
use flotilla_hub::{Cached, Change, Works};
use flotilla_informer::Subscription;
use flotilla_runtime::{Context, Source};
use parking_lot::Mutex;

use crate::dependency::Dependency;

type Handler = Arc<dyn Fn(&Change<Work>) + Send + Sync>;

pub(crate) struct ParentWorks {
    cx: Context,
    handler: OnceLock<Handler>,
    subscriptions: OnceLock<Option<Vec<Subscription>>>,
    /// By the key of a parent: the dependencies to reconcile when one of its Works changes.
    pub(crate) waiting: Mutex<HashMap<ObjectKey, HashSet<Dependency>>>,
}

impl ParentWorks {
    pub(crate) fn new(cx: &Context) -> Self {
        Self { cx: cx.clone(), handler: OnceLock::new(), subscriptions: OnceLock::new(), waiting: Mutex::default() }
    }

    /// The Works of `parent`, or of an earlier binding of its name.
    pub(crate) async fn of(&self, parent: &ObjectKey) -> Vec<Cached<Work>> {
        let works = Works::of(&self.cx);
        let subscribe = |handler: Handler| works.on_event(move |change| handler(change));
        self.subscriptions.get_or_init(|| self.handler.get().cloned().map(subscribe));
        works.synced().await;
        works.of_binding(parent, None)
    }

    /// Like [`ParentWorks::of`], and their next change queues `dependency`.
    pub(crate) async fn follow(&self, parent: &ObjectKey, dependency: &Dependency) -> Vec<Cached<Work>> {
        self.waiting.lock().entry(parent.clone()).or_default().insert(dependency.clone());
        let works = self.of(parent).await;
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

impl Source for ParentWorks {
    type Event = Change<Work>;

    fn on_event(&self, handler: impl Fn(&Change<Work>) + Clone + Send + Sync + 'static) -> Vec<Subscription> {
        self.handler.get_or_init(|| Arc::new(handler));
        Vec::new()
    }
}
