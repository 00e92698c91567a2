//! Notices the first object of a kind that a selector for all kinds picks.
//!
//! Until then the kind has no cache. Only its objects' metadata is watched, and none of it is kept.

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use flotilla_api::{
    Gvk, ObjectMeta,
    policy::{kind_stays_on_hub, stays_on_hub},
};
use flotilla_informer::{Handler, ListOptions, State, Watcher};
use flotilla_runtime::{Context, Controller, Outcome, Priority, Queue, Result};
use parking_lot::Mutex;
use serde::Deserialize;

use crate::{
    plan::{
        choice::{Hub, is_selected_across_kinds},
        policy::Policy,
        template::Template,
    },
    state::Detector,
};

/// Bounds how long the objects of a new CRD go unnoticed. An unchanged hub answers "not modified".
const DISCOVERY_PERIOD: Duration = Duration::from_secs(5);

/// The kinds whose metadata is watched.
pub(crate) struct UnselectedKinds {
    /// Its one key stands for all kinds.
    queue: Queue<()>,
    watches: Mutex<HashMap<Gvk, (Arc<MetadataHandler>, Watcher)>>,
}

struct MetadataHandler {
    state: Weak<Detector>,
    gvk: Gvk,
    /// Where it has seen objects that some policy could select. Cluster-scoped ones count under the empty name.
    namespaces: Mutex<HashSet<String>>,
    has_selected: AtomicBool,
}

impl UnselectedKinds {
    pub(crate) fn new(cx: &Context) -> Self {
        Self { queue: cx.queue("unselected kinds", 1).build(), watches: Mutex::default() }
    }

    /// Has the kinds listed again that may hold objects for `policy`, whose new selection is in the index already.
    pub(crate) fn selection_changed(&self, policy: &Policy) {
        for reach in policy.reaches_across_kinds() {
            self.watches.lock().retain(|_, (handler, _)| {
                let seen = handler.namespaces.lock();
                if reach.is_empty() { seen.is_empty() } else { !seen.contains(reach) }
            });
            self.queue.add((), Priority::Normal);
        }
    }

    /// Follows caches that have stopped and policies that have gone.
    pub(crate) fn review(&self, state: &Detector) {
        if state.index.read().spans_kinds() || !self.watches.lock().is_empty() {
            self.queue.add((), Priority::Background);
        }
    }
}

pub(crate) async fn run(state: &Arc<Detector>) {
    let follow_discovery = async {
        loop {
            tokio::time::sleep(DISCOVERY_PERIOD).await;
            if state.index.read().spans_kinds() {
                state.cx.hub.discover(DISCOVERY_PERIOD / 2).await;
                state.unselected.review(state);
            }
        }
    };
    let controller = Controller::new(state, &state.unselected.queue).reads(&state.policies);
    tokio::join!(follow_discovery, controller.run(reconcile));
}

async fn reconcile(state: Arc<Detector>, (): ()) -> Result<Outcome> {
    let (spans_kinds, is_global) = {
        let index = state.index.read();
        (index.spans_kinds(), index.spans_cluster_scoped_kinds())
    };
    let mut resources = state.cx.hub.discovery().preferred_resources();
    resources.retain(|it| spans_kinds && (it.namespaced || is_global) && !kind_stays_on_hub(&it.gvk));
    resources.retain(|it| state.propagates(&it.gvk) && !state.is_cached(&it.gvk));

    let mut watches = state.unselected.watches.lock();
    let mut former = std::mem::take(&mut *watches);
    for gvk in resources.iter().map(|resource| Gvk::clone(&resource.gvk)) {
        let (handler, watcher) = former.remove(&gvk).unwrap_or_else(|| watch(&state, &gvk));
        if handler.has_selected.load(Ordering::SeqCst) {
            state.kinds.acquire(&gvk, 0);
        } else {
            watches.insert(gvk, (handler, watcher));
        }
    }
    Ok(Outcome::Done)
}

fn watch(state: &Arc<Detector>, gvk: &Gvk) -> (Arc<MetadataHandler>, Watcher) {
    let handler = Arc::new(MetadataHandler {
        state: Arc::downgrade(state),
        gvk: gvk.clone(),
        namespaces: Mutex::default(),
        has_selected: AtomicBool::new(false),
    });
    (handler.clone(), state.cx.hub.watch_with(gvk, ListOptions::all().metadata_only(), handler))
}

impl Handler for MetadataHandler {
    fn applied(&self, json: &str) {
        #[derive(Deserialize)]
        struct Head {
            metadata: ObjectMeta,
        }
        let (Some(state), Ok(Head { metadata })) = (self.state.upgrade(), serde_json::from_str(json)) else { return };
        if stays_on_hub(&self.gvk, &metadata).is_some() {
            return;
        }
        // Before the index is read, so that a policy which enters it afterwards finds the namespace here.
        self.namespaces.lock().insert(metadata.namespace.clone());
        if is_selected_across_kinds(&Template::new(&self.gvk, metadata), &state.index.read(), &*state) {
            self.has_selected.store(true, Ordering::SeqCst);
            state.unselected.queue.add((), Priority::Normal);
        }
    }

    fn list_started(&self) {
        self.namespaces.lock().clear();
    }

    fn list_finished(&self) {}

    fn deleted(&self, _: &str) {}

    fn state_changed(&self, _: State) {}
}
