//! Finds the fields in a file that flotilla's own kinds do not have, as `kubectl apply` would.

use anyhow::{Result, bail};
use flotilla_api::{Gvk, crds};
use flotilla_runtime::did_you_mean;
use serde_json::Value;

/// Fails on the first document with an unknown field. Documents of other kinds pass.
pub fn check(documents: &[Value]) -> Result<()> {
    let definitions = crds::manifests();
    for document in documents {
        let Some(gvk) = Gvk::of(document) else { continue };
        let unknown = schema_of(&definitions, &gvk).map(|schema| unknown_fields(schema, document, ""));
        if let Some(unknown) = unknown.filter(|unknown| !unknown.is_empty()) {
            let name = document["metadata"]["name"].as_str().unwrap_or_default();
            bail!("{} {name}: {}", gvk.kind(), unknown.join("\n"));
        }
    }
    Ok(())
}

fn schema_of<'a>(definitions: &'a [Value], gvk: &Gvk) -> Option<&'a Value> {
    let mut specs = definitions.iter().map(|definition| &definition["spec"]);
    let spec = specs.find(|spec| spec["group"] == gvk.group() && spec["names"]["kind"] == gvk.kind())?;
    let version = spec["versions"].as_array()?.iter().find(|version| version["name"] == gvk.version())?;
    version.pointer("/schema/openAPIV3Schema")
}

/// Goes no deeper than the schema does, so free-form values and `metadata` may hold anything.
fn unknown_fields(schema: &Value, value: &Value, path: &str) -> Vec<String> {
    let mut unknown = Vec::new();
    if let (Some(schema), Some(items)) = (schema.get("items"), value.as_array()) {
        for (index, item) in items.iter().enumerate() {
            unknown.extend(unknown_fields(schema, item, &format!("{path}[{index}]")));
        }
    }
    if let (Some(known), Some(fields)) = (schema["properties"].as_object(), value.as_object()) {
        for (name, field) in fields {
            let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
            match known.get(name) {
                Some(schema) => unknown.extend(unknown_fields(schema, field, &path)),
                None if schema["x-kubernetes-preserve-unknown-fields"] == true => {}
                None => {
                    let suggestion = did_you_mean(name, known.keys().map(String::as_str));
                    unknown.push(format!("unknown field {path}{suggestion}"));
                }
            }
        }
    }
    unknown
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn checked(kind: &str, spec: Value) -> Result<()> {
        let metadata = json!({"name": "p", "labels": {"any": "thing"}});
        check(&[json!({"apiVersion": "policy.karmada.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})])
    }

    #[test]
    fn misspelt_fields_are_named() {
        let spec = json!({"resourceSelectors": [{"nmae": "a"}], "placement": {"clusterAfinity": {}}});
        let error = checked("PropagationPolicy", spec).unwrap_err().to_string();
        for part in ["spec.resourceSelectors[0].nmae", "spec.placement.clusterAfinity", "clusterAffinity"] {
            assert!(error.contains(part), "{error}");
        }
    }

    #[test]
    fn empty_and_free_form_values_pass() {
        let patch = json!({"path": "/a", "operator": "add", "value": {"any": [{"thing": 1}]}});
        let rule = json!({"targetCluster": {"exclude": []}, "overriders": {"plaintext": [patch]}});
        checked("OverridePolicy", json!({"overrideRules": [rule]})).unwrap();
        checked("Foreign", json!({"any": 1})).unwrap();
    }
}
