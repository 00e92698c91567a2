//! The things that workloads need, and the references to them.

use flotilla_api::{Gvk, ObjectKey, StringMap, binding::Binding, config::DependentObjectReference, keys};
use flotilla_informer::Object;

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
    fn is_in_reach_of(&self, reference: &DependentObjectReference) -> bool {
        let gvk = Gvk::new(&reference.api_version, &reference.kind);
        (gvk.group(), gvk.kind(), reference.namespace.as_str()) == (&self.group, &self.kind, self.key.namespace())
            && (reference.name.is_empty() || reference.name == self.key.name())
    }
}

/// What a parent refers to, as its binding's annotation records it.
#[derive(Clone, Debug, Default)]
pub(crate) struct References(pub(crate) Vec<DependentObjectReference>);

impl References {
    pub(crate) fn of(binding: &Object) -> Self {
        Self::recorded(binding.annotation(keys::DEPENDENCIES).as_deref()).unwrap_or_default()
    }

    /// `None` if there is no annotation or it cannot be read, which is not the same as an empty list.
    pub(crate) fn recorded(annotation: Option<&str>) -> Option<Self> {
        serde_json::from_str::<Option<_>>(annotation?).ok().map(|list| Self(list.unwrap_or_default()))
    }

    /// The annotation's value. Karmada writes an empty list as `null`.
    pub(crate) fn annotation(&self) -> String {
        let list = Some(&self.0).filter(|list| !list.is_empty());
        serde_json::to_string(&list).unwrap_or_default()
    }

    /// Karmada records references in random order.
    pub(crate) fn same_set(&self, other: &Self) -> bool {
        self.0.iter().all(|it| other.0.contains(it)) && other.0.iter().all(|it| self.0.contains(it))
    }

    /// Adds those of `other` that are missing.
    pub(crate) fn merge(&mut self, other: Self) {
        for reference in other.0 {
            if !self.0.contains(&reference) {
                self.0.push(reference);
            }
        }
    }

    pub(crate) fn kinds(&self) -> impl Iterator<Item = Gvk> {
        self.0.iter().map(|reference| Gvk::new(&reference.api_version, &reference.kind))
    }

    /// Whether `dependency` is referred to; `None` if that depends on its `labels` and those are not known.
    pub(crate) fn include(&self, dependency: &Dependency, labels: Option<&StringMap>) -> Option<bool> {
        let mut included = Some(false);
        for reference in self.0.iter().filter(|reference| dependency.is_in_reach_of(reference)) {
            match (&reference.label_selector, labels) {
                _ if !reference.name.is_empty() => return Some(true),
                (Some(selector), Some(labels)) if selector.matches_map(labels) => return Some(true),
                (Some(_), None) => included = None,
                _ => {}
            }
        }
        included
    }

    /// The kind, with its version, under which `dependency` is referred to.
    pub(crate) fn kind_of(&self, dependency: &Dependency) -> Option<Gvk> {
        self.kinds().zip(&self.0).find(|(_, reference)| dependency.is_in_reach_of(reference)).map(|(gvk, _)| gvk)
    }

    /// Gives each reference the namespace that its kind's scope calls for; `is_namespaced` may not know a kind.
    pub(crate) fn scoped(mut self, parent_namespace: &str, is_namespaced: impl Fn(&Gvk) -> Option<bool>) -> Self {
        for reference in &mut self.0 {
            match is_namespaced(&Gvk::new(&reference.api_version, &reference.kind)) {
                Some(true) if reference.namespace.is_empty() => reference.namespace = parent_namespace.into(),
                Some(false) => reference.namespace.clear(),
                _ => {}
            }
        }
        self
    }
}
