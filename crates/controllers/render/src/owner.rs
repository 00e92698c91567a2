//! The marks that tie a Work, and its manifest, to a binding.

use flotilla_api::{ObjectKey, ObjectMeta, keys};
use flotilla_informer::Object;
use flotilla_manifest::metadata::{ANNOTATIONS, LABELS};
use serde_json::Value;

/// The permanent id of the binding with this metadata; empty if it has none yet.
pub(crate) fn id(binding: &ObjectMeta) -> &str {
    binding.label(keys::binding_id(&binding.namespace)).unwrap_or("")
}

/// Ties a Work or manifest to `binding`.
pub(crate) fn mark(object: &mut Value, binding: &ObjectMeta) {
    LABELS.set(object, keys::binding_id(&binding.namespace), id(binding));
    if binding.namespace.is_empty() {
        ANNOTATIONS.set(object, keys::CLUSTER_BINDING_NAME, &binding.name);
    } else {
        ANNOTATIONS.set(object, keys::BINDING_NAMESPACE, &binding.namespace);
        ANNOTATIONS.set(object, keys::BINDING_NAME, &binding.name);
    }
}

/// Unties a Work from any binding.
pub(crate) fn unmark(work: &mut Value) {
    for label in [keys::BINDING_ID, keys::CLUSTER_BINDING_ID] {
        LABELS.remove(work, label);
    }
    unname(work);
}

/// Removes the way from a Work to its binding. The binding still finds the Work, by its id.
pub(crate) fn unname(work: &mut Value) {
    for annotation in [keys::BINDING_NAMESPACE, keys::BINDING_NAME, keys::CLUSTER_BINDING_NAME] {
        ANNOTATIONS.remove(work, annotation);
    }
}

/// The permanent id of the binding that made `work`.
pub(crate) fn id_on(work: &Object) -> Option<String> {
    work.label(keys::BINDING_ID).or_else(|| work.label(keys::CLUSTER_BINDING_ID)).filter(|id| !id.is_empty())
}

/// The binding that made `work`. A Work without a binding's id is somebody else's, whatever its annotations say.
pub(crate) fn key_on(work: &Object) -> Option<ObjectKey> {
    if work.label(keys::BINDING_ID).is_some() {
        let namespace = work.annotation(keys::BINDING_NAMESPACE)?;
        return Some(ObjectKey::new(&namespace, &work.annotation(keys::BINDING_NAME)?));
    }
    work.label(keys::CLUSTER_BINDING_ID)?;
    Some(ObjectKey::global(&work.annotation(keys::CLUSTER_BINDING_NAME)?))
}
