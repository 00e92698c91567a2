//! Loses objects of the hub as a disaster would, and gives them back as a backup tool would.

use anyhow::Result;
use serde_json::{Value, json};

use crate::{
    Kind, World,
    kinds::{BINDING, NAMESPACE, POLICY},
};

const RESTORED_METADATA: [&str; 5] = ["name", "namespace", "labels", "annotations", "finalizers"];

impl World {
    /// Takes the namespace's objects of `kinds` off the hub, with its policies, bindings and Works. The manager must be
    /// down. Returns them ready to be created again: without status and UIDs, but with the `kept` metadata.
    pub fn lose(&self, namespace: &str, kinds: &[Kind], kept: &[&str]) -> Result<Vec<Value>> {
        let (mut backup, mut works) = (Vec::new(), self.works_of(NAMESPACE, "", namespace)?);
        for &kind in kinds {
            for name in self.hub.list(kind, namespace)?.iter().map(|template| text(template, "name")) {
                works.extend(self.works_of(kind, namespace, &name)?);
                backup.push(self.hub.get(kind, namespace, &name)?);
            }
        }
        backup.extend([self.hub.list(POLICY, namespace)?, self.hub.list(BINDING, namespace)?, works].concat());
        for object in backup.iter_mut().rev() {
            let (kind, namespace, name) = (Kind::of(object)?, text(object, "namespace"), text(object, "name"));
            self.hub.remove(kind, &namespace, &name)?;
            object["status"].take();
            if let Some(metadata) = object["metadata"].as_object_mut() {
                metadata.retain(|field, _| RESTORED_METADATA.iter().chain(kept).any(|name| name == field));
            }
            // The Namespace itself stays here, but would have come back with a new UID.
            if object["metadata"]["ownerReferences"][0]["kind"] == NAMESPACE.name {
                object["metadata"]["ownerReferences"][0]["uid"] = json!("00000000-0000-0000-0000-000000000000");
            }
        }
        Ok(backup)
    }
}

fn text(object: &Value, field: &str) -> String {
    object["metadata"][field].as_str().unwrap_or_default().to_owned()
}
