//! How policies pick templates.

use crate::{Gvk, LabelSelector, ObjectKey, wire::wire_structs};

wire_structs! {
    /// Picks templates of one kind: by name, by labels, or all of them.
    pub struct ResourceSelector {
        /// The templates' group and version.
        required api_version: String,
        /// The templates' kind.
        required kind: String,
        /// Empty means the policy's own namespace or, in a cluster-scoped policy, any.
        optional namespace: String,
        /// Picks one template. The label selector is then ignored.
        optional name: String,
        /// Picks the templates with these labels.
        optional label_selector: Option<LabelSelector>,
    }
}

/// How specific the selector was that matched. Greater is more specific.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rank {
    /// It takes every object of the namespace.
    Namespace,
    /// It takes every object of the kind.
    Kind,
    /// It takes every object of the Helm release.
    Release,
    /// It matched the object's labels.
    Labels,
    /// It names the object.
    Name,
}

impl ResourceSelector {
    /// The kind selected.
    pub fn gvk(&self) -> Gvk {
        Gvk::new(&self.api_version, &self.kind)
    }

    /// How specifically an object is selected, if at all. `label` looks up the object's labels.
    pub fn rank<S: AsRef<str>>(&self, gvk: &Gvk, key: &ObjectKey, label: impl Fn(&str) -> Option<S>) -> Option<Rank> {
        let in_scope = self.kind == gvk.kind()
            && self.api_version == gvk.api_version()
            && (self.namespace.is_empty() || self.namespace == key.namespace());
        if !in_scope {
            return None;
        }
        if !self.name.is_empty() {
            return (self.name == key.name()).then_some(Rank::Name);
        }
        match &self.label_selector {
            Some(selector) => selector.matches(label).then_some(Rank::Labels),
            None => Some(Rank::Kind),
        }
    }
}

/// The rank of the most specific of `selectors` that matches an object. No selectors match nothing.
pub fn best_rank<S: AsRef<str>>(
    selectors: &[ResourceSelector],
    gvk: &Gvk,
    key: &ObjectKey,
    label: impl Fn(&str) -> Option<S>,
) -> Option<Rank> {
    selectors.iter().filter_map(|selector| selector.rank(gvk, key, &label)).max()
}
