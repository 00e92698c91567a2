//! The object that a stored Work holds.

use flotilla_api::{Gvk, ObjectKey, ObjectMeta, binding::BindingSpec, work::WorkSpec};
use flotilla_hub::WorkBuilder;
use flotilla_informer::Object;
use flotilla_manifest::metadata;
use serde::Deserialize;
use serde_json::Value;

/// An object's group, kind, namespace and name: what it is in any version of its API.
#[derive(Clone, Debug)]
pub(crate) struct ManifestId {
    pub(crate) gvk: Gvk,
    pub(crate) key: ObjectKey,
}

impl ManifestId {
    pub(crate) fn of(object: &Value) -> Self {
        Self { gvk: Gvk::of(object).unwrap_or(Gvk::fixed("", "")), key: metadata::key(object) }
    }

    pub(crate) fn of_template(spec: &BindingSpec) -> Self {
        Self { gvk: spec.resource.gvk(), key: spec.resource.key() }
    }

    pub(crate) fn is_secret(&self) -> bool {
        (self.gvk.group(), self.gvk.kind()) == ("", "Secret")
    }
}

impl PartialEq for ManifestId {
    fn eq(&self, other: &Self) -> bool {
        (self.gvk.group(), self.gvk.kind(), &self.key) == (other.gvk.group(), other.gvk.kind(), &other.key)
    }
}

/// What a binding's Work holds.
pub(crate) fn held_by(work: &Object) -> Option<ManifestId> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Head {
        api_version: String,
        kind: String,
        metadata: ObjectMeta,
    }
    #[derive(Deserialize)]
    struct Workload {
        manifests: Vec<Head>,
    }
    #[derive(Deserialize)]
    struct Spec {
        workload: Workload,
    }
    let head = work.spec::<Spec>().ok()?.workload.manifests.into_iter().next()?;
    Some(ManifestId { gvk: Gvk::new(head.api_version, head.kind), key: head.metadata.key() })
}

/// Whether a binding's Work holds a claim or volume.
pub(crate) fn holds_data(work: &Object) -> bool {
    held_by(work).is_some_and(|held| held.gvk.holds_data())
}

/// The first manifest of a Work, which is the only one of a binding's.
pub(crate) fn manifest_of(work: &Value) -> Option<&Value> {
    work.pointer(WorkBuilder::MANIFEST)
}

pub(crate) fn preserves(work: &Object) -> bool {
    work.spec::<WorkSpec>().is_ok_and(|spec| spec.preserve_resources_on_deletion == Some(true))
}

/// Whether the Work also serves to keep a namespace on every member.
pub(crate) fn is_namespace_sync(work: &Object) -> bool {
    work.metadata::<ObjectMeta>()
        .is_ok_and(|metadata| metadata.controller().is_some_and(|owner| owner.kind == "Namespace"))
}
