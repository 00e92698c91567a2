//! The cached ResourceBindings, indexed both ways between parents and dependencies.

use std::sync::Arc;

use flotilla_api::{
    Gvk, ObjectKey,
    binding::{Binding, BindingSnapshot},
    keys,
};
use flotilla_informer::{Client, Index, ListOptions, Object, Store};
use serde::Deserialize;

use crate::{plan, references::References};

#[derive(Clone)]
pub(crate) struct Bindings {
    pub(crate) store: Store,
    by_reference: Index,
    by_parent: Index,
}

impl Bindings {
    pub(crate) fn watch(hub: &Client) -> Self {
        let store = hub.watch(&Binding::GVK, ListOptions::all());
        let by_parent = store.index_content(|binding| parents_of(binding).iter().map(ObjectKey::to_string).collect());
        Self { by_reference: store.index_content(reference_terms), by_parent, store }
    }

    /// The parents that name this object, or select objects of its kind in its namespace.
    pub(crate) fn referring_to(&self, group: &str, kind: &str, key: &ObjectKey) -> Vec<Arc<Object>> {
        [key.name(), ""]
            .iter()
            .flat_map(|name| self.by_reference.get(&term(group, kind, key.namespace(), name)))
            .collect()
    }

    /// The bindings whose `requiredBy` lists `parent`.
    pub(crate) fn attached_to(&self, parent: &ObjectKey) -> Vec<Arc<Object>> {
        self.by_parent.get(&parent.to_string())
    }
}

pub(crate) fn references_of(binding: &Object) -> References {
    References::recorded(binding.annotation(keys::DEPENDENCIES).as_deref()).unwrap_or_default()
}

/// The parents that a binding lists. One that is being deleted holds up no parent, and lists none.
pub(crate) fn parents_of(binding: &Object) -> Vec<ObjectKey> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Spec {
        required_by: Vec<BindingSnapshot>,
    }
    if binding.is_deleting() || !binding.spec_json().contains("requiredBy") {
        return Vec::new();
    }
    binding.spec::<Spec>().unwrap_or_default().required_by.iter().map(plan::key_of).collect()
}

fn reference_terms(binding: &Object) -> Vec<String> {
    let references = references_of(binding);
    let term = |(gvk, reference): (Gvk, &flotilla_api::config::DependentObjectReference)| {
        term(gvk.group(), gvk.kind(), &reference.namespace, &reference.name)
    };
    references.kinds().zip(&references.0).map(term).collect()
}

fn term(group: &str, kind: &str, namespace: &str, name: &str) -> String {
    format!("{group}/{kind}/{namespace}/{name}")
}
