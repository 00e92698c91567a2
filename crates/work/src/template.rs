//! The template that a Work was rendered from.

use std::sync::Arc;

use flotilla_api::{binding::ObjectReference, keys};
use flotilla_informer::{Client, Error, Object};

use crate::WorkView;

/// The template of a rendered Work, with the UID that it had then.
pub fn template_of(work: &WorkView) -> Option<ObjectReference> {
    let recorded = work.object.annotation(keys::WORK_TEMPLATE).and_then(|text| serde_json::from_str(&text).ok());
    recorded.or_else(|| {
        let manifest = work.manifests.first()?;
        let (gvk, key) = (&manifest.target.gvk, &manifest.target.key);
        Some(ObjectReference {
            api_version: gvk.api_version().into(),
            kind: gvk.kind().into(),
            namespace: key.namespace().into(),
            name: key.name().into(),
            uid: manifest.template_uid()?.into(),
            ..ObjectReference::default()
        })
    })
}

/// Reads the object of the template's name from the hub itself, in any version that is served. It may have another UID.
/// One that is being deleted counts as gone.
pub async fn read_template(hub: &Client, template: &ObjectReference) -> Result<Option<Arc<Object>>, Error> {
    let (gvk, key) = (template.gvk(), template.key());
    let found = match hub.get(&gvk, &key).await {
        Err(Error::NotServed(_)) => {
            let served = hub.discovery().preferred_resources();
            match served.iter().find(|other| (other.gvk.group(), other.gvk.kind()) == (gvk.group(), gvk.kind())) {
                Some(other) => hub.get(&other.gvk, &key).await?,
                None => None,
            }
        }
        // No object can have that name.
        Err(Error::BadRequest(_)) => None,
        found => found?,
    };
    Ok(found.filter(|found| !found.is_deleting()))
}
