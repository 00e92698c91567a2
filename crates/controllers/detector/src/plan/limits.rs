//! Has interpreters, which report only requests, report a template's limits.

use serde_json::Value;

/// `template` with every limit in the place of its request, or `None` if that changes nothing. A container keeps a
/// request for which it has no limit.
pub(crate) fn as_requests(template: &Value) -> Option<Value> {
    let mut changed = template.clone();
    replace_requests(changed.get_mut("spec")?);
    (changed != *template).then_some(changed)
}

fn replace_requests(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(replace_requests),
        Value::Object(fields) => {
            let is_pod = fields.contains_key("containers");
            if let Some(Value::Object(resources)) = fields.get_mut("resources") {
                // A request of the whole pod would hide the limits of its containers.
                if is_pod {
                    resources.remove("requests");
                }
                if let Some(Value::Object(limits)) = resources.get("limits").cloned() {
                    let mut requests =
                        resources.get("requests").and_then(Value::as_object).cloned().unwrap_or_default();
                    requests.extend(limits);
                    resources.insert("requests".into(), requests.into());
                }
            }
            fields.values_mut().for_each(replace_requests);
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use flotilla_api::pod::PodSpec;
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn the_requests_of_the_result_are_the_pods_limits() {
        let limited = json!({"resources": {"requests": {"cpu": "1", "memory": "1Gi"}, "limits": {"cpu": "2"}}});
        let unlimited = json!({"resources": {"requests": {"cpu": "1"}}});
        let large = json!({"resources": {"requests": {"cpu": "1"}, "limits": {"cpu": "5"}}});
        for (spec, cpu) in [
            (json!({"containers": [limited, unlimited]}), "3"),
            (json!({"containers": [limited], "initContainers": [large]}), "5"),
            (json!({"containers": [limited], "resources": unlimited["resources"]}), "2"),
            (json!({"containers": [limited], "resources": large["resources"]}), "5"),
        ] {
            let pod: PodSpec = from_value(as_requests(&json!({"spec": spec})).unwrap()["spec"].take()).unwrap();
            assert_eq!(json!(pod.template_requests()), json!({"cpu": cpu, "memory": "1Gi"}), "{spec}");
        }
        assert_eq!(as_requests(&json!({"spec": {"containers": [unlimited]}})), None);
    }
}
