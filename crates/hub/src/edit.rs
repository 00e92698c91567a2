//! Writes an edit of a typed object. Fields that the type does not know survive, and no change means no write.
//!
//! Each write conflicts unless the hub still has the cached state.

use flotilla_api::{Kind, WithStatus};
use flotilla_informer::Client;
use flotilla_runtime::Result;
use serde_json::{Map, Value, to_value};

use crate::Cached;

impl<K: Kind> Cached<K> {
    /// Patches what `edit` changes, apart from the status. Returns the new state if that took a write.
    pub async fn patch(&self, hub: &Client, edit: impl FnOnce(&mut K)) -> Result<Option<Self>> {
        let Some(wanted) = edited(self.read()?, || Ok(self.to_value()?), edit)? else { return Ok(None) };
        Ok(Some(hub.patch_to(self, &wanted).await?.into()))
    }

    /// Like [`Cached::patch`], for defaults in the spec of a user's object. See [`Client::amend`].
    pub async fn amend(&self, hub: &Client, edit: impl FnOnce(&mut K)) -> Result<Option<Self>> {
        let Some(wanted) = edited(self.read()?, || Ok(self.to_value()?), edit)? else { return Ok(None) };
        Ok(Some(hub.amend(self, &wanted).await?.into()))
    }
}

impl<K: WithStatus> Cached<K> {
    /// Updates the status as `edit` changes it. Returns the new state if that took a write.
    pub async fn update_status(&self, hub: &Client, edit: impl FnOnce(&mut K::Status)) -> Result<Option<Self>> {
        let Some(wanted) = edited(self.status()?, || Ok(self.status()?), edit)? else { return Ok(None) };
        Ok(Some(hub.put_status(self, &wanted).await?.into()))
    }
}

/// `stored` with the changes that `edit` makes to its typed form, unless it makes none.
fn edited<T: serde::Serialize>(
    mut typed: T,
    stored: impl FnOnce() -> Result<Value>,
    edit: impl FnOnce(&mut T),
) -> Result<Option<Value>> {
    let before = to_value(&typed)?;
    edit(&mut typed);
    let after = to_value(&typed)?;
    Ok(if before == after { None } else { Some(merge(&stored()?, &before, after)) })
}

/// Takes from `stored` what is the same in `before` and `after`, and from `after` what is not.
fn merge(stored: &Value, before: &Value, after: Value) -> Value {
    match (stored, before, after) {
        (_, _, after) if *before == after && !stored.is_null() => stored.clone(),
        (Value::Object(stored), Value::Object(before), Value::Object(after)) => {
            let unknown = stored.iter().filter(|(name, _)| !before.contains_key(*name) && !after.contains_key(*name));
            let mut merged: Map<_, _> = unknown.map(|(name, value)| (name.clone(), value.clone())).collect();
            for (name, after) in after {
                let [stored, before] = [stored, before].map(|map| map.get(&name).unwrap_or(&Value::Null));
                // Some types always write an empty object, where the user wrote nothing.
                if !(stored.is_null() && *before == after && after.as_object().is_some_and(Map::is_empty)) {
                    merged.insert(name, merge(stored, before, after));
                }
            }
            merged.into()
        }
        (Value::Array(stored), Value::Array(before), Value::Array(after)) => {
            let has_same_length = before.len() == after.len();
            let merged = after.into_iter().enumerate().map(|(position, after)| {
                // The search starts at the entry's own position, so that a long list costs little.
                let pairs = || stored.iter().zip(before).skip(position).chain(stored.iter().zip(before).take(position));
                let name = |entry| identity(entry).map(|(name, _)| name);
                let edited_in_place = || pairs().next().filter(|(_, it)| has_same_length && name(it) == name(&after));
                let is_same_entry = |before: &Value| identity(before).is_some() && identity(before) == identity(&after);
                match pairs()
                    .find(|(_, before)| **before == after)
                    .or_else(|| pairs().find(|(_, it)| is_same_entry(it)))
                    .or_else(edited_in_place)
                {
                    Some((stored, before)) => merge(stored, before, after),
                    None => after,
                }
            });
            merged.collect()
        }
        (_, _, after) => after,
    }
}

/// What tells an entry of a list from the others.
fn identity(entry: &Value) -> Option<(&Value, Option<&Value>)> {
    let name = ["name", "type", "clusterName", "fromCluster"].into_iter().find_map(|field| entry.get(field))?;
    Some((name, entry.get("namespace")))
}

#[cfg(test)]
mod tests {
    use flotilla_api::binding::{BindingSpec, TargetCluster};
    use serde_json::{from_value, json};

    use super::*;

    fn after(edit: impl FnOnce(&mut BindingSpec)) -> Option<Value> {
        let stored = json!({"new": 1, "replicas": 2, "resource": {"apiVersion": "v1", "kind": "Pod", "name": "p", "new": 2},
            "clusters": [{"name": "a", "new": 3}, {"name": "b", "replicas": 1, "new": 4}, {"name": "c", "new": 5}]});
        edited(from_value(stored.clone()).unwrap(), || Ok(stored), edit).unwrap()
    }

    #[test]
    fn an_edit_that_changes_nothing_needs_no_write() {
        assert_eq!(after(|spec| spec.replicas = 2), None);
    }

    #[test]
    fn an_entry_that_is_edited_in_place_keeps_its_unknown_fields_and_nothing_else_is_added() {
        let stored = json!({"gone": 1, "list": [{"a": 1, "new": 2}, {"name": "n", "new": 3}], "grows": [1]});
        let before = json!({"gone": 1, "list": [{"a": 1}, {"name": "n"}], "grows": [1], "zero": {}});
        let after = json!({"list": [{"a": 2}, {"name": "n", "namespace": "s"}], "grows": [1, 2], "zero": {}});
        let list = json!([{"a": 2, "new": 2}, {"name": "n", "namespace": "s", "new": 3}]);
        assert_eq!(merge(&stored, &before, after), json!({"list": list, "grows": [1, 2]}));
    }

    #[test]
    fn unknown_fields_survive_in_maps_and_in_the_entries_that_stay() {
        let wanted = after(|spec| {
            (spec.replicas, spec.resource.uid) = (0, "u".into());
            spec.clusters[0] = TargetCluster::new("d", 0);
            spec.clusters[1].replicas = 7;
            spec.clusters.reverse();
        });
        let resource = json!({"apiVersion": "v1", "kind": "Pod", "name": "p", "new": 2, "uid": "u"});
        let clusters = json!([{"name": "c", "new": 5}, {"name": "b", "replicas": 7, "new": 4}, {"name": "d"}]);
        assert_eq!(wanted, Some(json!({"new": 1, "resource": resource, "clusters": clusters})));
    }
}
