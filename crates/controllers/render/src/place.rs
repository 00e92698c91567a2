//! Which Work in a cluster is the one for an object. No client and no cache.
//!
//! Karmada's names leave out the API group and letter case, so the usual name may belong to another object.

use std::sync::Arc;

use flotilla_api::{ObjectKey, ObjectMeta, names};
use flotilla_informer::Object;

use crate::{RenderError, manifests::Identity, owner, works};

pub(crate) enum Place {
    /// No Work has this name yet.
    Free(ObjectKey),
    /// The binding's own Work, whatever has been done to its manifest.
    Own(Arc<Object>),
    /// A Work that holds the same object but was made for somebody else.
    Foreign(Arc<Object>),
}

pub(crate) fn find(
    binding: &ObjectMeta,
    object: &Identity,
    cluster: &str,
    stored: impl Fn(&ObjectKey) -> Option<Arc<Object>>,
) -> Result<Place, RenderError> {
    let namespace = names::execution_namespace(cluster);
    let usual = names::work_of_binding(&binding.name, &object.gvk, &object.key);
    let keys =
        [&usual, &names::alternative_work(&object.gvk, &object.key)].map(|name| ObjectKey::new(&namespace, name));
    let works = keys.each_ref().map(stored);

    let is_own = |work: &&Arc<Object>| owner::id_on(work).as_deref() == Some(owner::id(binding));
    if let Some(work) = works.iter().flatten().find(is_own) {
        return Ok(Place::Own(work.clone()));
    }
    if let Some(work) = works.iter().flatten().find(|work| works::held_by(work).as_ref() == Some(object)) {
        return Ok(Place::Foreign(work.clone()));
    }
    let free = keys.into_iter().zip(works).find(|(_, work)| work.is_none());
    free.map(|(key, _)| Place::Free(key)).ok_or(RenderError::NameTaken(usual))
}
