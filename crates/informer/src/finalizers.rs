//! Removes finalizers.

use serde_json::json;

use crate::{Client, Error, Object};

impl Client {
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
