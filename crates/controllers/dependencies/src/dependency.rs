//! The identity of something that workloads need.

use flotilla_api::{Gvk, ObjectKey, binding::Binding, config::DependentObjectReference};

/// An object that a workload needs, in any version of its API, and where its binding lives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Dependency {
    pub(crate) group: String,
    pub(crate) kind: String,
    pub(crate) key: ObjectKey,
    /// The object's own namespace, or the parent's if it has none. The garbage collector would delete a binding in
    /// another namespace than its owner's.
    pub(crate) home: String,
}

impl Dependency {
    pub(crate) fn new(gvk: &Gvk, key: ObjectKey, parent_namespace: &str) -> Self {
        let home = if key.namespace().is_empty() { parent_namespace } else { key.namespace() }.to_owned();
        Self { group: gvk.group().into(), kind: gvk.kind().into(), key, home }
    }

    /// The template of `binding`, seen as a dependency.
    pub(crate) fn bound_by(binding: &Binding) -> Self {
        Self::new(&binding.spec.resource.gvk(), binding.spec.resource.key(), &binding.metadata.namespace)
    }

    /// Whether a parent in `namespace` shares this binding.
    pub(crate) fn serves(&self, namespace: &str) -> bool {
        !self.key.namespace().is_empty() || self.home == namespace
    }

    /// Whether `reference` names this object, or would select it if its labels fit.
    pub(crate) fn is_in_reach_of(&self, reference: &DependentObjectReference) -> bool {
        let gvk = Gvk::new(&reference.api_version, &reference.kind);
        (gvk.group(), gvk.kind(), reference.namespace.as_str()) == (&self.group, &self.kind, self.key.namespace())
            && (reference.name.is_empty() || reference.name == self.key.name())
    }
}
