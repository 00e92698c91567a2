//! What the hub's API server allocated to a Service. Each member allocates its own.

use serde_json::{Map, Value};

const FIELDS: [&str; 3] = ["healthCheckNodePort", "ipFamilies", "ipFamilyPolicy"];
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The values in a template that nobody wrote.
#[derive(Clone, Debug, Default)]
pub(crate) struct Allocated {
    fields: Map<String, Value>,
    node_ports: Vec<Value>,
}

impl Allocated {
    /// An API server lists no allocation in `managed_fields`. If it lists nothing, every value counts as written.
    pub(crate) fn of(service: &Value, managed_fields: &[Value]) -> Self {
        if managed_fields.is_empty() {
            return Self::default();
        }
        // To pin an allocated value with `kubectl apply` changes nothing but this annotation.
        let applied = service["metadata"]["annotations"][LAST_APPLIED].as_str();
        let applied: Value = applied.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let managed = || managed_fields.iter().map(|entry| &entry["fieldsV1"]["f:spec"]);
        let (spec, applied) = (&service["spec"], &applied["spec"]);

        let is_written = |field: &&str| {
            managed().any(|managed| managed.get(format!("f:{field}")).is_some()) || applied[field] == spec[field]
        };
        let has_written_node_port = |port: &&Value| {
            let key = format!(r#"k:{{"port":{},"protocol":{}}}"#, port["port"], port["protocol"]);
            managed().any(|managed| managed["f:ports"][&key].get("f:nodePort").is_some())
                || ports(applied).any(|applied| applied["nodePort"] == port["nodePort"])
        };
        let fields = FIELDS.into_iter().filter(|field| !is_written(field));
        let node_ports = ports(spec).filter(|port| !has_written_node_port(port));
        Self {
            fields: fields.filter_map(|field| Some((field.to_owned(), spec.get(field)?.clone()))).collect(),
            node_ports: node_ports.filter_map(|port| port.get("nodePort").cloned()).collect(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.node_ports.is_empty()
    }

    /// Takes the values out of a manifest. One that an override has changed stays.
    pub(crate) fn remove_from(&self, manifest: &mut Value) {
        let Some(spec) = manifest.get_mut("spec").and_then(Value::as_object_mut) else { return };
        spec.retain(|field, value| self.fields.get(field) != Some(value));
        let ports = spec.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten();
        for port in ports.filter_map(Value::as_object_mut) {
            port.retain(|field, value| field != "nodePort" || !self.node_ports.contains(value));
        }
    }
}

fn ports(spec: &Value) -> impl Iterator<Item = &Value> {
    spec["ports"].as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn service(node_ports: [Option<u16>; 3], more: Value) -> Value {
        let port = |(port, node_port): (u16, Option<u16>)| match node_port {
            Some(node_port) => json!({"port": port, "protocol": "TCP", "nodePort": node_port}),
            None => json!({"port": port, "protocol": "TCP"}),
        };
        let mut spec = more;
        spec["ports"] = (80..).zip(node_ports).map(port).collect();
        json!({"metadata": {"annotations": {LAST_APPLIED: r#"{"spec":{"ports":[{"nodePort":3}]}}"#}}, "spec": spec})
    }

    #[test]
    fn only_what_nobody_wrote_is_left_out() {
        let all = json!({"ipFamilies": ["IPv4"], "ipFamilyPolicy": "PreferDualStack", "healthCheckNodePort": 9});
        let template = service([Some(1), Some(2), Some(3)], all.clone());
        let ports = json!({r#"k:{"port":81,"protocol":"TCP"}"#: {"f:nodePort": {}}});
        let managed = [json!({"fieldsV1": {"f:spec": {"f:ipFamilyPolicy": {}, "f:ports": ports}}})];
        let sent = |mut manifest: Value, managed: &[Value]| {
            Allocated::of(&template, managed).remove_from(&mut manifest);
            manifest
        };
        let policy = json!({"ipFamilyPolicy": "PreferDualStack"});
        assert_eq!(sent(template.clone(), &managed), service([None, Some(2), Some(3)], policy.clone()));
        assert_eq!(sent(service([Some(7), None, None], all), &managed), service([Some(7), None, None], policy));
        assert_eq!(sent(template.clone(), &[]), template);
    }
}
