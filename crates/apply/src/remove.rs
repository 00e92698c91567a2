//! Deletes an object on a member, or releases it.

use std::{sync::Arc, time::Duration};

use flotilla_api::keys;
use flotilla_informer::{Client, Object, Resource};
use serde_json::{Map, Value, json};

use crate::{Error, Owner, Target, Verb};

/// How old a reading of discovery may be when it is the evidence that a kind is gone.
const RECENT: Duration = Duration::from_secs(1);

const OUR_LABELS: [&str; 6] = [
    keys::MANAGED,
    keys::WORK_ID,
    keys::BINDING_ID,
    keys::CLUSTER_BINDING_ID,
    keys::POLICY_ID,
    keys::CLUSTER_POLICY_ID,
];

const OUR_ANNOTATIONS: [&str; 14] = [
    keys::FORMER_POLICY_ID,
    keys::MANAGED_LABELS,
    keys::MANAGED_ANNOTATIONS,
    keys::TEMPLATE_UID,
    keys::TEMPLATE_GENERATION,
    keys::CONFLICT_RESOLUTION,
    keys::WORK_NAMESPACE,
    keys::WORK_NAME,
    keys::BINDING_NAMESPACE,
    keys::BINDING_NAME,
    keys::CLUSTER_BINDING_NAME,
    keys::POLICY_NAMESPACE,
    keys::POLICY_NAME,
    keys::CLUSTER_POLICY_NAME,
];

/// Reads the owner's object from the member itself.
///
/// `None` means that the member confirmed that there is nothing to remove: the object or its kind
/// does not exist, or the object is someone else's, or it is already being deleted.
pub async fn find(member: &Client, target: &Target, owner: Owner<'_>) -> Result<Option<Arc<Object>>, Error> {
    let failed = |error| Error::from_request(Verb::Read, target, &error);
    let Some(resource) = served_version(member, target).await.map_err(failed)? else {
        return Ok(None);
    };
    if resource.namespaced == target.key.namespace().is_empty() {
        return Ok(None);
    }
    match member.get(&resource.gvk, &target.key).await {
        Ok(object) => Ok(object.filter(|object| owner.owns(object) && !object.is_deleting())),
        // No object can have that name.
        Err(flotilla_informer::Error::BadRequest(_)) => Ok(None),
        Err(error) => Err(failed(error)),
    }
}

/// Deletes this very object, as [`find`] returned it, and its dependents in the background.
pub async fn delete(member: &Client, object: &Object) -> Result<(), Error> {
    member.delete(object).await.map_err(|error| Error::from_request(Verb::Delete, &object.into(), &error))
}

/// Removes the control plane's labels and annotations from the object, and changes nothing else.
pub async fn release(member: &Client, object: &Object) -> Result<(), Error> {
    let nulls = |keys: &[&str]| keys.iter().map(|key| ((*key).to_owned(), Value::Null)).collect::<Map<_, _>>();
    let patch = json!({"metadata": {"labels": nulls(&OUR_LABELS), "annotations": nulls(&OUR_ANNOTATIONS)}});
    let patched = member.merge_patch(object, patch).await;
    patched.map(drop).map_err(|error| Error::from_request(Verb::Release, &object.into(), &error))
}

/// The target's resource. An object outlives the API version that it was written in.
async fn served_version(member: &Client, target: &Target) -> Result<Option<Arc<Resource>>, flotilla_informer::Error> {
    match member.resource(&target.gvk).await {
        Err(flotilla_informer::Error::NotServed(_)) => {
            let resources = member.discover(RECENT).await.preferred_resources();
            Ok(resources.into_iter().find(|resource| target.is_kind(resource.gvk.group(), resource.gvk.kind())))
        }
        found => found.map(Some),
    }
}
