//! Which Works are a binding's, and the labels and annotations that tie them and their manifests to it.

use flotilla_api::{ObjectKey, ObjectMeta, keys, names, work::Work};
use flotilla_apply::Target;
use flotilla_hub::Cached;
use flotilla_manifest::metadata::{ANNOTATIONS, LABELS};
use serde_json::Value;

use super::{error::RenderError, held::held_by};

/// The permanent id of the binding with this metadata; empty if it has none yet.
fn id(binding: &ObjectMeta) -> &str {
    binding.label(keys::binding_id(&binding.namespace)).unwrap_or("")
}

/// Ties a Work or manifest to `binding`.
pub(crate) fn set(object: &mut Value, binding: &ObjectMeta) {
    LABELS.set(object, keys::binding_id(&binding.namespace), id(binding));
    if binding.namespace.is_empty() {
        ANNOTATIONS.set(object, keys::CLUSTER_BINDING_NAME, &binding.name);
    } else {
        ANNOTATIONS.set(object, keys::BINDING_NAMESPACE, &binding.namespace);
        ANNOTATIONS.set(object, keys::BINDING_NAME, &binding.name);
    }
}

/// Removes the binding's name from a Work. The binding still finds the Work, by its id.
pub(crate) fn clear_name(work: &mut Value) {
    for annotation in [keys::BINDING_NAMESPACE, keys::BINDING_NAME, keys::CLUSTER_BINDING_NAME] {
        ANNOTATIONS.remove(work, annotation);
    }
}

/// Whether `work` carries the permanent id of `binding`.
pub(crate) fn owns(binding: &ObjectMeta, work: &Cached<Work>) -> bool {
    work.binding_id().as_deref() == Some(id(binding))
}

pub(crate) enum WorkSlot {
    /// No Work has this name yet.
    Free(ObjectKey),
    /// The binding's own Work, whatever has been done to its manifest.
    Own(Cached<Work>),
    /// A Work that holds the same object but was made for somebody else.
    Foreign(Cached<Work>),
}

/// Which Work in `cluster` is the one for `object`. Karmada's names leave out the API group and letter case, so the
/// usual name may belong to another object.
pub(crate) fn find_slot(
    binding: &ObjectMeta,
    object: &Target,
    cluster: &str,
    stored: impl Fn(&ObjectKey) -> Option<Cached<Work>>,
) -> Result<WorkSlot, RenderError> {
    let namespace = names::execution_namespace(cluster);
    let usual = names::work_of_binding(&binding.name, &object.gvk, &object.key);
    let keys =
        [&usual, &names::alternative_work(&object.gvk, &object.key)].map(|name| ObjectKey::new(&namespace, name));
    let works = keys.each_ref().map(stored);

    if let Some(work) = works.iter().flatten().find(|work| owns(binding, work)) {
        return Ok(WorkSlot::Own(work.clone()));
    }
    if let Some(work) = works.iter().flatten().find(|work| held_by(work).is_some_and(|it| it.is_same_object(object))) {
        return Ok(WorkSlot::Foreign(work.clone()));
    }
    let free = keys.into_iter().zip(works).find(|(_, work)| work.is_none());
    free.map(|(key, _)| WorkSlot::Free(key)).ok_or(RenderError::NameTaken(usual))
}
