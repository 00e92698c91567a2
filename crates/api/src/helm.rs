//! How to tell which Helm release an object belongs to.

use crate::{Gvk, ObjectMeta};

/// Annotation that Helm puts on each object of a release, but not on hooks or the files of a chart's `crds` folder.
pub const RELEASE_NAME: &str = "meta.helm.sh/release-name";
/// Annotation beside [`RELEASE_NAME`].
pub const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
/// Label that Helm sets to `Helm` wherever it sets [`RELEASE_NAME`].
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

const HOOK: &str = "helm.sh/hook";
/// The labels in which charts name their release by convention.
const RELEASE_LABELS: [&str; 2] = ["app.kubernetes.io/instance", "release"];

/// One Helm release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release<'a> {
    /// The namespace that it is installed into. Its objects may be elsewhere.
    pub namespace: &'a str,
    /// Its name.
    pub name: &'a str,
}

impl<'a> Release<'a> {
    /// The release that Helm has annotated an object with.
    pub fn of(object: &'a ObjectMeta) -> Option<Self> {
        Some(Self { namespace: object.annotation(RELEASE_NAMESPACE)?, name: object.annotation(RELEASE_NAME)? })
    }

    /// Whether an object is part of the release, or one of its hooks.
    pub fn includes(&self, object: &ObjectMeta) -> bool {
        let is_near = match object.annotation(RELEASE_NAME) {
            Some(_) => object.annotation(RELEASE_NAMESPACE) == Some(self.namespace),
            None => ["", self.namespace].contains(&object.namespace.as_str()),
        };
        is_near && release_names(object).contains(&self.name)
    }
}

/// The names of the releases that an object may belong to.
///
/// Helm marks no hook with its release. Charts do so by a label, or else begin the hook's name with the release's.
pub fn release_names(object: &ObjectMeta) -> Vec<&str> {
    if let Some(name) = object.annotation(RELEASE_NAME) {
        return vec![name];
    }
    if object.annotation(HOOK).is_none() {
        return Vec::new();
    }
    if let Some(name) = RELEASE_LABELS.iter().find_map(|key| object.label(key)) {
        return vec![name];
    }
    let name = object.name.as_str();
    name.match_indices('-').map(|(end, _)| &name[..end]).chain([name]).collect()
}

/// Whether Helm stores a revision of a release in the object.
pub fn is_release_record(gvk: &Gvk, name: &str) -> bool {
    gvk.group().is_empty() && matches!(gvk.kind(), "Secret" | "ConfigMap") && name.starts_with("sh.helm.release.v1.")
}
