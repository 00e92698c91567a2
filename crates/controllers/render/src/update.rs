//! Stores an edited Work, also one whose manifest is nested too deeply to be read whole.

use std::sync::Arc;

use flotilla_api::nesting;
use flotilla_informer::{Client, Error, Object};
use serde_json::Value;

/// Writes `edited`, which was made from [`Object::decode`] of `stored`.
pub(crate) async fn update(hub: &Client, stored: &Object, edited: &Value) -> Result<Arc<Object>, Error> {
    let manifests = edited.pointer("/spec/workload/manifests").and_then(Value::as_array);
    if manifests.into_iter().flatten().all(|manifest| nesting::check(manifest).is_ok()) {
        return hub.replace(edited).await;
    }
    // No such manifest is ever rendered, so it is the stored one, perhaps cut short. It must not be written back.
    hub.patch_to(stored, edited).await
}
