//! ResourceBindings and ClusterResourceBindings as one collection.

use std::sync::Arc;

use flotilla_api::{
    ObjectKey,
    binding::{Binding, TargetCluster},
};
use flotilla_informer::{Change, Client, ListOptions, Lookup, Object, Store, Subscription};
use serde::Deserialize;

/// The caches of both kinds. The empty namespace of a key picks the cluster-scoped one.
#[derive(Clone)]
pub(crate) struct Bindings([Store; 2]);

impl Bindings {
    pub(crate) fn watch(hub: &Client) -> Self {
        Self([Binding::GVK, Binding::CLUSTER_GVK].map(|gvk| hub.watch(&gvk, ListOptions::all())))
    }

    pub(crate) fn get(&self, key: &ObjectKey) -> Lookup {
        let [namespaced, global] = &self.0;
        if key.namespace().is_empty() { global.get(key) } else { namespaced.get(key) }
    }

    pub(crate) fn subscribe(&self, handler: impl FnMut(&Change) + Clone + Send + 'static) -> [Subscription; 2] {
        self.0.each_ref().map(|store| store.subscribe(handler.clone()))
    }

    pub(crate) fn have_synced(&self) -> bool {
        self.0.iter().all(Store::has_synced)
    }

    /// The bindings that have `cluster` among their targets. This scans: it serves unjoining and eviction, which are
    /// too rare to be worth an index that every binding would pay for.
    pub(crate) fn scheduled_to<'a>(&'a self, cluster: &'a str) -> impl Iterator<Item = Arc<Object>> + 'a {
        self.all().filter(move |binding| targets(binding).iter().any(|target| target.name == cluster))
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Arc<Object>> {
        self.0.iter().flat_map(Store::list)
    }
}

/// The binding's `spec.clusters`.
pub(crate) fn targets(binding: &Object) -> Vec<TargetCluster> {
    #[derive(Deserialize)]
    struct Spec {
        clusters: Vec<TargetCluster>,
    }
    binding.spec().map(|spec: Spec| spec.clusters).unwrap_or_default()
}
