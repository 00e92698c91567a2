//! Finds the fields in a file that flotilla's own kinds do not have, as `kubectl apply` would.

use anyhow::{Result, ensure};
use flotilla_api::{Gvk, Kind, rollout::StagedRollout};
use flotilla_runtime::did_you_mean;
use serde::Deserialize;
use serde_json::Value;

/// Fails on the first document with a field that its CRD among `definitions` lacks, or a rollout with a value of the wrong
/// type. Documents of other kinds pass.
pub fn check(definitions: &[Value], documents: &[Value]) -> Result<()> {
    for document in documents {
        let Some(gvk) = Gvk::of(document) else { continue };
        let mut faults = schema_of(definitions, &gvk).map_or(Vec::new(), |schema| unknown_fields(schema, document, ""));
        // No controller reads a rollout in the dry run.
        if StagedRollout::GVKS.contains(&gvk) {
            faults.extend(StagedRollout::deserialize(document).err().map(|error| error.to_string()));
        }
        let name = document["metadata"]["name"].as_str().unwrap_or_default();
        ensure!(faults.is_empty(), "{} {name}: {}", gvk.kind(), faults.join("\n"));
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
    use flotilla_api::crds;
    use serde_json::json;

    use super::*;

    fn checked(kind: &str, spec: Value) -> Result<()> {
        let metadata = json!({"name": "p", "labels": {"any": "thing"}});
        check(
            &crds::manifests(),
            &[json!({"apiVersion": "policy.karmada.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})],
        )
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
    fn a_rollouts_fields_and_values_are_checked() {
        let rollout = json!({"apiVersion": "flotilla.io/v1alpha1", "kind": "StagedRollout",
            "spec": {"onFailure": "rollback", "stages": [{"aproval": true}]}});
        let error = check(&[crds::rollout(&StagedRollout::GVK)], &[rollout]).unwrap_err().to_string();
        assert!(error.contains("spec.stages[0].aproval") && error.contains("`Rollback`"), "{error}");
    }

    #[test]
    fn empty_and_free_form_values_pass() {
        let patch = json!({"path": "/a", "operator": "add", "value": {"any": [{"thing": 1}]}});
        let rule = json!({"targetCluster": {"exclude": []}, "overriders": {"plaintext": [patch]}});
        checked("OverridePolicy", json!({"overrideRules": [rule]})).unwrap();
        checked("Foreign", json!({"any": 1})).unwrap();
    }
}
