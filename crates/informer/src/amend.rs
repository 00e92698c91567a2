//! Writes defaults into a user's object without taking its fields over.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{Client, Error, Object, Reply, client::read_object, connection::Call, writes::FIELD_MANAGER};

impl Client {
    /// Like [`Client::patch_to`], but the fields of `spec` stay with the managers that had them.
    ///
    /// A plain write takes over each list that it changes, so that the author's next server-side apply conflicts. This
    /// costs a read and, only for an object that was applied that way, another read and write.
    pub async fn amend(&self, current: &Object, wanted: &Value) -> Result<Arc<Object>, Error> {
        let (stored, before) = self.with_field_managers(current).await?;
        // A patch holds whole lists, which must not come from a copy that a watch has pruned.
        if stored.resource_version() == current.resource_version() && !stored.same_content(current) {
            return Err(Error::BadRequest(format!("the cached copy of {current} predates its CRD's upgrade")));
        }
        let written = self.patch_to(current, wanted).await?;
        if !before.iter().any(|entry| says(entry, "operation", "Apply")) {
            return Ok(written);
        }
        let managers = with_spec_given_back(before, self.with_field_managers(current).await?.1);
        self.merge_patch(&written, json!({"metadata": {"managedFields": managers}})).await
    }

    /// The stored state of `object` and its `managedFields`, which no [`Object`] holds.
    async fn with_field_managers(&self, object: &Object) -> Result<(Arc<Object>, Vec<Value>), Error> {
        let (resource, key) = (self.resource(object.gvk()).await?, object.key());
        let response = self.send(&Call::get(resource.object_path(key)?, self.lane(&resource)), key).await?;
        let reply = Reply::new(read_object(&resource, response.body())?, response);
        Ok((reply.object.clone(), reply.managed_fields()))
    }
}

/// The others' entries from `before` our write, and ours from `after` it without `spec`.
///
/// Our labels must keep a manager: an apply that drops the author's last label would take unmanaged ones with it.
fn with_spec_given_back(before: Vec<Value>, after: Vec<Value>) -> Vec<Value> {
    let is_ours = |entry: &Value| says(entry, "manager", FIELD_MANAGER);
    let without_spec = |mut entry: Value| {
        let fields = entry.get_mut("fieldsV1")?.as_object_mut()?;
        fields.remove("f:spec");
        (!fields.is_empty()).then_some(entry)
    };
    let ours = after.into_iter().filter(is_ours).filter_map(without_spec);
    before.into_iter().filter(|entry| !is_ours(entry)).chain(ours).collect()
}

fn says(entry: &Value, field: &str, text: &str) -> bool {
    entry.get(field).and_then(Value::as_str) == Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_author_gets_the_spec_back_and_we_keep_our_metadata() {
        let entry = |manager: &str, fields: Value| json!({"manager": manager, "fieldsV1": fields});
        let (list, label) = (json!({"f:list": {}}), json!({"f:labels": {"f:id": {}}}));
        let author = entry("helm", json!({"f:spec": list}));
        let our_labels = entry(FIELD_MANAGER, json!({"f:metadata": label}));
        let taken = |ours| vec![entry("helm", json!({"f:spec": {}})), entry(FIELD_MANAGER, ours)];

        let after = taken(json!({"f:metadata": label, "f:spec": list}));
        assert_eq!(with_spec_given_back(vec![author.clone(), our_labels.clone()], after), [author.clone(), our_labels]);
        assert_eq!(with_spec_given_back(vec![author.clone()], taken(json!({"f:spec": list}))), [author]);
    }
}
