//! The object that a stored Work holds.

use flotilla_api::{
    Gvk, ObjectKey, ObjectMeta,
    binding::{Binding, ObjectReference},
    keys,
    work::WorkSpec,
};
use flotilla_apply::Target;
use flotilla_hub::{Cached, WorkBuilder};
use flotilla_informer::Object;
use flotilla_manifest::{Bounds, metadata};
use serde::Deserialize;
use serde_json::Value;

/// The object that `manifest` names. Unlike [`Target::of`], it takes a part that is missing for an empty one.
pub(crate) fn target_of(manifest: &Value) -> Target {
    Target { gvk: Gvk::of(manifest).unwrap_or(Gvk::fixed("", "")), key: metadata::key(manifest) }
}

/// Whether `object` is `template` itself, in any version of its API.
pub(crate) fn is_template(object: &Target, template: &ObjectReference) -> bool {
    object.is_same_object(&Target { gvk: template.gvk(), key: template.key() })
}

/// What a binding's Work holds.
pub(crate) fn held_by(work: &Object) -> Option<Target> {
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
    Some(Target { gvk: Gvk::new(head.api_version, head.kind), key: head.metadata.key() })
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

/// The object that `work` holds, if its records show that an OverridePolicy changed the object's group, kind or namespace.
pub(crate) fn object_out_of_bounds(
    work: &Object,
    key: &ObjectKey,
    binding: Option<&Cached<Binding>>,
) -> Option<Target> {
    work.annotation(keys::APPLIED_OVERRIDES)?;
    let held = held_by(work)?;
    let template = match binding.and_then(Cached::template) {
        Some(template) => Bounds::new(&template.gvk(), &template.namespace),
        // A binding's name tells its template's kind, but not its group.
        None if key.name().contains(&format!("-{}", held.gvk.kind().to_lowercase())) => {
            Bounds::new(&held.gvk, key.namespace())
        }
        None => Bounds::new(&Gvk::new(held.gvk.api_version(), ""), key.namespace()),
    };
    let cluster_record = work.annotation(keys::APPLIED_CLUSTER_OVERRIDES);
    (!Bounds::new(&held.gvk, held.key.namespace()).follow_from(&template, cluster_record.as_deref())).then_some(held)
}
