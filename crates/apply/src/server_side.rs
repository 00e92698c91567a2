//! Writes that leave the rest of an object to others: creating, a server-side apply, and a patch of metadata.

use std::sync::Arc;

use flotilla_informer::{Client, Object};
use serde_json::{Value, json};

use crate::{Action, Applied, Cause, Error, Receipt, Target, Verb, digest::Digest};

/// Who applies.
#[derive(Clone, Copy, Debug)]
pub struct FieldManager<'a> {
    /// The name under which the member notes our fields.
    pub name: &'a str,
    /// Whether fields are taken from other managers. If not, a conflict is an error.
    pub force: bool,
}

/// Reads an object from the member itself, whoever owns it.
pub async fn read(member: &Client, target: &Target) -> Result<Option<Arc<Object>>, Error> {
    member.get(&target.gvk, &target.key).await.map_err(|error| Error::from_request(Verb::Read, target, &error))
}

/// Creates the object, and fails if it exists.
pub async fn create(member: &Client, target: &Target, manifest: &Value) -> Result<Arc<Object>, Error> {
    member.create(manifest).await.map_err(|error| Error::from_request(Verb::Create, target, &error))
}

/// Applies `manifest` on the server's side, unless `last` shows that this would change nothing.
///
/// `last` is the member's object, with the receipt of the last apply.
pub async fn put_server_side(
    member: &Client,
    (target, manifest): (&Target, &Value),
    manager: FieldManager<'_>,
    last: Option<(&Arc<Object>, Receipt)>,
) -> Result<Applied, Error> {
    let receipt_of = |object: &Object| match object.to_value() {
        Ok(live) => Ok(Receipt::from(Digest::between(manifest, &live))),
        Err(error) => Err(Error::new(Verb::Read, target, Cause::Failed(error.to_string()))),
    };
    if let Some((live, receipt)) = &last
        && receipt_of(live)? == *receipt
    {
        return Ok(Applied::new(Arc::clone(live), receipt.clone(), Action::Kept));
    }
    let object = member.apply(manifest, manager.name, manager.force).await.map_err(|error| match &error {
        // The message names managers and fields, and no value.
        flotilla_informer::Error::Api { code: 409, message, .. } => {
            let conflict = message.chars().take(800).map(|c| if c.is_control() { ' ' } else { c });
            Error::new(Verb::Apply, target, Cause::Refused(conflict.collect()))
        }
        _ => Error::from_request(Verb::Apply, target, &error),
    })?;
    let is_same = last.is_some_and(|(live, _)| live.resource_version() == object.resource_version());
    let action = if is_same { Action::Unchanged } else { Action::Updated };
    let receipt = receipt_of(&object)?;
    Ok(Applied::new(object, receipt, action))
}

/// Merges `metadata` into the object's, and changes nothing else.
pub async fn patch_metadata(member: &Client, object: &Object, metadata: &Value) -> Result<Arc<Object>, Error> {
    let patched = member.merge_patch(object, json!({"metadata": metadata})).await;
    patched.map_err(|error| Error::from_request(Verb::Update, &object.into(), &error))
}
