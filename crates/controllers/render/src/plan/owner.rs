//! The labels and annotations that tie a Work, and its manifest, to a binding.

use flotilla_api::{ObjectMeta, keys, work::Work};
use flotilla_hub::Cached;
use flotilla_manifest::metadata::{ANNOTATIONS, LABELS};
use serde_json::Value;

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

/// Unties a Work from any binding.
pub(crate) fn clear(work: &mut Value) {
    for label in [keys::BINDING_ID, keys::CLUSTER_BINDING_ID] {
        LABELS.remove(work, label);
    }
    clear_name(work);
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
