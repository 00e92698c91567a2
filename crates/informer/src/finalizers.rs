//! Adds and removes finalizers.

use std::sync::Arc;

use serde_json::json;

use crate::{Client, Error, Object};

impl Client {
    /// Adds `finalizer` unless `object` has it, and returns the object as it then is.
    pub async fn add_finalizer(&self, object: &Arc<Object>, finalizer: &str) -> Result<Arc<Object>, Error> {
        if object.has_finalizer(finalizer) {
            return Ok(object.clone());
        }
        let finalizers = [object.finalizers(), vec![finalizer.to_owned()]].concat();
        self.merge_patch(object, json!({"metadata": {"finalizers": finalizers}})).await
    }

    /// Removes those of `finalizers` that `object` has. An object that is gone is no error.
    pub async fn remove_finalizers(&self, object: &Object, finalizers: &[&str]) -> Result<(), Error> {
        let (removed, kept): (Vec<_>, Vec<_>) =
            object.finalizers().into_iter().partition(|held| finalizers.contains(&held.as_str()));
        if removed.is_empty() {
            return Ok(());
        }
        match self.merge_patch(object, json!({"metadata": {"finalizers": kept}})).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }
}
