//! Reads the fields that feedback rules ask for.

use flotilla_api::{Gvk, json_path::JsonPath};
use flotilla_edge::{
    bundle::{FeedbackRule, NamedPath},
    status::{FeedbackValue, FieldValue},
};
use serde_json::{Value, json};

/// What the rules found. A path that fails takes no other value with it.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct FeedbackValues {
    pub values: Vec<FeedbackValue>,
    pub faults: Vec<String>,
}

/// The most text that the values of one work may come to, so that its status always fits a message.
pub(crate) const BUDGET: usize = 768 * 1024;

/// Reads `object`, taking what its values need from `budget`.
pub(crate) fn read(
    rules: &[FeedbackRule],
    gvk: &Gvk,
    object: &Value,
    raw_limit: usize,
    budget: &mut usize,
) -> FeedbackValues {
    let mut feedback = FeedbackValues::default();
    for rule in rules {
        let paths = if rule.type_ == "JSONPaths" { Some(rule.json_paths.clone()) } else { well_known(gvk) };
        if paths.is_none() {
            feedback.faults.push(format!("{} has no well-known status", gvk.kind()));
        }
        for path in paths.into_iter().flatten() {
            match value(&path, gvk, object, raw_limit).and_then(|value| spend(budget, value)) {
                Ok(Some(field_value)) => feedback.values.push(FeedbackValue { name: path.name, field_value }),
                Ok(None) => {}
                Err(fault) => feedback.faults.push(format!("{:?}: {fault}", path.name)),
            }
        }
    }
    feedback
}

fn spend(budget: &mut usize, value: Option<FieldValue>) -> Result<Option<FieldValue>, String> {
    *budget =
        budget.checked_sub(json!(value).to_string().len()).ok_or("the work's feedback is too large as a whole")?;
    Ok(value)
}

fn value(path: &NamedPath, gvk: &Gvk, object: &Value, raw_limit: usize) -> Result<Option<FieldValue>, String> {
    if !path.version.is_empty() && path.version != gvk.version() {
        return Err(format!("it is for version {:?}, and the object has {}", path.version, gvk.version()));
    }
    let parsed = JsonPath::parse(&path.path).ok_or_else(|| format!("{:?} is no supported JSONPath", path.path))?;
    let found = parsed.find(object).ok_or("it matches too much")?;
    let json_raw = match found.as_slice() {
        [] | [Value::Null] => return Ok(None),
        [Value::String(string)] => return Ok(Some(FieldValue::String { string: string.clone() })),
        [Value::Bool(boolean)] => return Ok(Some(FieldValue::Boolean { boolean: *boolean })),
        [one] => match one.as_i64() {
            Some(integer) => return Ok(Some(FieldValue::Integer { integer })),
            None => one.to_string(),
        },
        several => json!(several).to_string(),
    };
    if json_raw.len() > raw_limit {
        return Err(format!("its JSON has {} bytes, and the limit is {raw_limit}", json_raw.len()));
    }
    Ok(Some(FieldValue::JsonRaw { json_raw }))
}

fn well_known(gvk: &Gvk) -> Option<Vec<NamedPath>> {
    let fields: &[(&str, &str)] = match (gvk.group(), gvk.kind()) {
        ("apps", "Deployment") => {
            &[("ReadyReplicas", "readyReplicas"), ("Replicas", "replicas"), ("AvailableReplicas", "availableReplicas")]
        }
        ("apps", "DaemonSet") => &[
            ("NumberReady", "numberReady"),
            ("DesiredNumberScheduled", "desiredNumberScheduled"),
            ("NumberAvailable", "numberAvailable"),
        ],
        ("batch", "Job") => {
            &[("JobComplete", "conditions[?(@.type=='Complete')].status"), ("JobSucceeded", "succeeded")]
        }
        ("", "Pod") => &[("PodReady", "conditions[?(@.type=='Ready')].status"), ("PodPhase", "phase")],
        _ => return None,
    };
    let path = |(name, field): &(&str, &str)| NamedPath {
        name: (*name).into(),
        path: format!(".status.{field}"),
        ..NamedPath::default()
    };
    Some(fields.iter().map(path).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_typed_and_a_fault_spares_the_others() {
        let paths = [".n", ".missing", ".null", ".half", ".list[*]", ".status", "broken"];
        let mut paths = paths.map(|path| json!({"name": path, "path": path})).to_vec();
        paths.push(json!({"name": "old", "path": ".n", "version": "v0"}));
        let rules = json!([{"type": "JSONPaths", "jsonPaths": paths}, {"type": "WellKnownStatus"}]);
        let rules: Vec<FeedbackRule> = serde_json::from_value(rules).unwrap();
        let status = json!({"conditions": [{"type": "Complete", "status": "True"}]});
        let job = json!({"n": 4, "null": null, "half": 0.5, "list": [1, 2], "status": status});
        let feedback = read(&rules, &Gvk::new("batch/v1", "Job"), &job, 10, &mut { BUDGET });
        let expected = json!([
            {"name": ".n", "fieldValue": {"type": "Integer", "integer": 4}},
            {"name": ".half", "fieldValue": {"type": "JsonRaw", "jsonRaw": "0.5"}},
            {"name": ".list[*]", "fieldValue": {"type": "JsonRaw", "jsonRaw": "[1,2]"}},
            {"name": "JobComplete", "fieldValue": {"type": "String", "string": "True"}},
        ]);
        assert_eq!((json!(feedback.values), feedback.faults.len()), (expected, 3));
        assert!(read(&rules, &Gvk::new("batch/v1", "Job"), &job, 10, &mut 0).values.is_empty());
    }
}
