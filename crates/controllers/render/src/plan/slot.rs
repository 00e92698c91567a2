//! Which Work in a cluster is the one for an object.
//!
//! Karmada's names leave out the API group and letter case, so the usual name may belong to another object.

use flotilla_api::{ObjectKey, ObjectMeta, names, work::Work};
use flotilla_hub::Cached;

use super::{
    error::RenderError,
    held::{self, ManifestId},
    owner,
};

pub(crate) enum WorkSlot {
    /// No Work has this name yet.
    Free(ObjectKey),
    /// The binding's own Work, whatever has been done to its manifest.
    Own(Cached<Work>),
    /// A Work that holds the same object but was made for somebody else.
    Foreign(Cached<Work>),
}

pub(crate) fn find(
    binding: &ObjectMeta,
    object: &ManifestId,
    cluster: &str,
    stored: impl Fn(&ObjectKey) -> Option<Cached<Work>>,
) -> Result<WorkSlot, RenderError> {
    let namespace = names::execution_namespace(cluster);
    let usual = names::work_of_binding(&binding.name, &object.gvk, &object.key);
    let keys =
        [&usual, &names::alternative_work(&object.gvk, &object.key)].map(|name| ObjectKey::new(&namespace, name));
    let works = keys.each_ref().map(stored);

    if let Some(work) = works.iter().flatten().find(|work| owner::owns(binding, work)) {
        return Ok(WorkSlot::Own(work.clone()));
    }
    if let Some(work) = works.iter().flatten().find(|work| held::held_by(work).as_ref() == Some(object)) {
        return Ok(WorkSlot::Foreign(work.clone()));
    }
    let free = keys.into_iter().zip(works).find(|(_, work)| work.is_none());
    free.map(|(key, _)| WorkSlot::Free(key)).ok_or(RenderError::NameTaken(usual))
}
