//! The limits that Namespaces set on the clusters of their objects.

use flotilla_api::{ClusterLimit, Gvk, ObjectKey, binding::Binding, keys};
use flotilla_informer::{Change, Client, ListOptions, NotSynced, Object, Store};

use crate::{Bindings, Cached};

/// Reads limits from the shared cache of Namespaces.
#[derive(Clone)]
pub struct ClusterLimits {
    /// Every Namespace.
    pub store: Store,
    is_dry_run: bool,
}

impl ClusterLimits {
    /// Starts the watch, unless another controller has.
    pub fn watch(hub: &Client) -> Self {
        Self { store: hub.watch(&Gvk::NAMESPACE, ListOptions::all()), is_dry_run: hub.is_dry_run() }
    }

    /// The limit that a Namespace sets.
    pub fn set_by(namespace: &Object) -> Option<ClusterLimit> {
        namespace.annotation(keys::CLUSTER_SELECTOR).map(|text| ClusterLimit::new(namespace.name(), &text))
    }

    /// The limit of `namespace`, which holds an object. If the cache lacks it, the cache is behind.
    pub fn of(&self, namespace: &str) -> Result<Option<ClusterLimit>, NotSynced> {
        if namespace.is_empty() {
            return Ok(None);
        }
        match self.store.get(&ObjectKey::global(namespace)).known()? {
            Some(namespace) => Ok(Self::set_by(&namespace)),
            // A preview may have objects in a namespace that is yet to be created.
            None if self.is_dry_run => Ok(None),
            None => Err(NotSynced),
        }
    }

    /// The limit that holds for `binding`.
    pub fn of_binding(&self, binding: &Binding) -> Result<Option<ClusterLimit>, NotSynced> {
        let namespace = ClusterLimit::namespace_of_binding(binding);
        if binding.metadata.namespace.is_empty() && binding.spec.resource.gvk() == Gvk::NAMESPACE {
            // A binding outlives its template.
            return Ok(self.store.get(&ObjectKey::global(&namespace)).known()?.and_then(|it| Self::set_by(&it)));
        }
        self.of(&namespace)
    }

    /// The bindings in `namespace`, and that of the Namespace itself.
    pub fn bindings_of(bindings: &Bindings, namespace: &Object) -> Vec<Cached<Binding>> {
        [bindings.in_namespace(namespace.name()), bindings.of_template(&Gvk::NAMESPACE, namespace.key())].concat()
    }

    /// Whether a change of a Namespace sets, alters or lifts its limit.
    pub fn is_changed_by(change: &Change) -> bool {
        let [old, new] = [change.old(), change.new()].map(|it| it.and_then(|it| it.annotation(keys::CLUSTER_SELECTOR)));
        !change.is_initial() && old != new
    }
}
