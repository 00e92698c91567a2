//! ResourceBindings, indexed both ways between parents and dependencies. ClusterResourceBindings take no part.

use flotilla_api::{Gvk, ObjectKey, binding::Binding, config::DependentObjectReference, keys};
use flotilla_hub::{BindingSummary, Bindings, Cached, Index};
use flotilla_informer::Object;

use crate::{plan, references::References};

pub(crate) struct Links {
    by_reference: Index<Binding>,
    by_parent: Index<Binding>,
}

impl Links {
    pub(crate) fn new(bindings: &Bindings) -> Self {
        let by_parent = bindings.index(|binding| parents_of(binding).iter().map(ObjectKey::to_string).collect());
        Self { by_reference: bindings.index(reference_terms), by_parent }
    }

    /// The parents that name this object, or select objects of its kind in its namespace.
    pub(crate) fn referring_to(&self, group: &str, kind: &str, key: &ObjectKey) -> Vec<Cached<Binding>> {
        let terms = [key.name(), ""].map(|name| term(group, kind, key.namespace(), name));
        terms.iter().flat_map(|term| self.by_reference.get(term)).collect()
    }

    /// The bindings whose `requiredBy` lists `parent`.
    pub(crate) fn attached_to(&self, parent: &ObjectKey) -> Vec<Cached<Binding>> {
        self.by_parent.get(&parent.to_string())
    }
}

pub(crate) fn references_of(binding: &Object) -> References {
    References::recorded(binding.annotation(keys::DEPENDENCIES).as_deref()).unwrap_or_default()
}

/// The parents that a binding lists. One that is being deleted holds up no parent, and lists none.
pub(crate) fn parents_of(binding: &Object) -> Vec<ObjectKey> {
    if binding.is_deleting() || binding.namespace().is_empty() {
        return Vec::new();
    }
    binding.spec::<BindingSummary>().unwrap_or_default().required_by.iter().map(plan::key_of).collect()
}

fn reference_terms(binding: &Object) -> Vec<String> {
    let references = if binding.namespace().is_empty() { References::default() } else { references_of(binding) };
    let term = |(gvk, it): (Gvk, &DependentObjectReference)| term(gvk.group(), gvk.kind(), &it.namespace, &it.name);
    references.kinds().zip(&references.0).map(term).collect()
}

fn term(group: &str, kind: &str, namespace: &str, name: &str) -> String {
    format!("{group}/{kind}/{namespace}/{name}")
}
