//! Writes the objects that `join` needs on the hub and on the member.

use anyhow::{Context, Result};
use flotilla_api::{Gvk, ObjectKey};
use flotilla_informer::Client;
use serde_json::{Value, json};

pub(super) const NAMESPACE: Gvk = Gvk::fixed("v1", "Namespace");
pub(super) const SECRET: Gvk = Gvk::fixed("v1", "Secret");

/// The label on what `join` made, and so `unjoin` may remove.
pub(super) const MADE_BY: &str = "app.kubernetes.io/managed-by";

/// Creates the object, or merges `fields` into it if that changes anything. Returns its UID.
pub(super) async fn ensure_object(client: &Client, gvk: &Gvk, key: &ObjectKey, fields: Value) -> Result<String> {
    let failed = || format!("cannot write {} {key} on {}", gvk.kind(), client.name());
    let current = client.get(gvk, key).await.with_context(failed)?;
    let metadata = json!({"name": key.name(), "namespace": key.namespace(), "labels": {MADE_BY: "flotilla"}});
    let new = || Ok(json!({"apiVersion": gvk.api_version(), "kind": gvk.kind(), "metadata": metadata}));
    let before = current.as_ref().map_or_else(new, |current| current.to_value())?;
    let mut wanted = before.clone();
    json_patch::merge(&mut wanted, &fields);
    let stored = match current {
        Some(current) if wanted == before => current,
        Some(current) => client.merge_patch_unguarded(gvk, current.key(), &fields).await.with_context(failed)?,
        None => client.create(&wanted).await.with_context(failed)?,
    };
    Ok(stored.uid().to_owned())
}
