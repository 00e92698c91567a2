//! The part of a member's object that belongs into a template.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::content;

/// Field managers that are part of every cluster.
const KUBERNETES: [&str; 3] = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];

/// `copy` without what its cluster records or allocates, and without the labels, annotations and CA bundles that
/// controllers have added. Delivery leaves all of these alone, whereas a template would keep setting them back.
pub(super) fn content(copy: &Value) -> Value {
    let mut object = content::portable(copy);
    let most = managers(copy).map(|(_, fields)| body_size(fields)).max();
    let (authors, controllers): (Vec<_>, Vec<_>) =
        managers(copy).partition(|(name, fields)| is_person(name) || Some(body_size(fields)) == most);
    for map in ["labels", "annotations"] {
        let Some(entries) = object.pointer_mut(&format!("/metadata/{map}")).and_then(Value::as_object_mut) else {
            continue;
        };
        entries.retain(|key, _| {
            let holds = |(_, fields): &(&str, &Value)| {
                fields["f:metadata"][format!("f:{map}")].get(format!("f:{key}")).is_some()
            };
            authors.iter().any(holds) || !controllers.iter().any(holds)
        });
    }
    let injects = |(_, fields): &(&str, &Value)| fields.to_string().contains(r#""f:caBundle""#);
    if controllers.iter().any(injects) {
        drop_ca_bundles(&mut object);
    }
    object
}

/// The tools, other than kubectl, that have written more of `copy` than its metadata and status.
pub(super) fn writers(copy: &Value) -> BTreeSet<&str> {
    let is_tool =
        |(name, fields): &(&str, &Value)| body_size(fields) > 0 && !is_person(name) && !KUBERNETES.contains(name);
    managers(copy).filter(is_tool).map(|(name, _)| name).collect()
}

fn managers(copy: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let entries = copy["metadata"]["managedFields"].as_array().into_iter().flatten();
    entries.map(|entry| (entry["manager"].as_str().unwrap_or("unknown"), &entry["fieldsV1"]))
}

fn is_person(manager: &str) -> bool {
    manager == "kubectl" || manager.starts_with("kubectl-")
}

fn body_size(fields: &Value) -> usize {
    let body = fields.as_object().into_iter().flatten().filter(|(key, _)| *key != "f:metadata" && *key != "f:status");
    body.map(|(_, fields)| fields.to_string().len()).sum()
}

fn drop_ca_bundles(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            // In a CRD's schema, a property of this name is a map.
            fields.retain(|name, value| name != "caBundle" || !value.is_string());
            fields.values_mut().for_each(drop_ca_bundles);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_ca_bundles),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_a_controller_added_stays_out_of_the_template() {
        let manager = |name: &str, annotation: &str, webhook: Value| json!({"manager": name, "fieldsV1": {"f:metadata": {"f:annotations": {annotation: {}}}, "f:webhooks": webhook}});
        let managers = [
            manager("helm", "f:chart", json!({"f:name": {}, "f:rules": {}, "f:sideEffects": {}})),
            manager("injector", "f:injected", json!({"f:caBundle": {}})),
            manager("kubectl-annotate", "f:owner", json!({})),
        ];
        let annotations = json!({"chart": "1", "injected": "1", "owner": "1", "unheld": "1"});
        let copy = json!({"metadata": {"annotations": annotations, "managedFields": managers},
            "webhooks": [{"name": "a", "clientConfig": {"caBundle": "x"}}]});
        let template = content(&copy);
        assert_eq!(template["metadata"]["annotations"], json!({"chart": "1", "owner": "1", "unheld": "1"}));
        assert_eq!(template["webhooks"], json!([{"name": "a", "clientConfig": {}}]));
        assert_eq!(Vec::from_iter(writers(&copy)), ["helm", "injector"]);
    }
}
