//! The fields in which two objects differ.

use serde::Serialize;
use serde_json::Value;

/// One field that was added, removed or given another value.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FieldChange {
    /// Such as `spec.containers[0].image` or `metadata.labels["a.b/c"]`.
    pub path: String,
    /// `None` if the field was added.
    pub before: Option<Value>,
    /// `None` if the field was removed.
    pub after: Option<Value>,
}

impl FieldChange {
    /// Whether the field is `top` or lies within it.
    pub fn is_within(&self, top: &str) -> bool {
        self.path.strip_prefix(top).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    }
}

/// The smallest fields that differ, apart from the counters that every write moves.
pub fn between(before: &Value, after: &Value) -> Vec<FieldChange> {
    let mut changes = Vec::new();
    collect(String::new(), Some(before), Some(after), &mut changes);
    changes.retain(|change| !matches!(change.path.as_str(), "metadata.resourceVersion" | "metadata.generation"));
    changes
}

fn collect(path: String, before: Option<&Value>, after: Option<&Value>, changes: &mut Vec<FieldChange>) {
    match (before, after) {
        _ if before == after => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
                collect(child(&path, name), old.get(name), new.get(name), changes);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            for index in 0..old.len().max(new.len()) {
                collect(format!("{path}[{index}]"), old.get(index), new.get(index), changes);
            }
        }
        _ => changes.push(FieldChange { path, before: before.cloned(), after: after.cloned() }),
    }
}

fn child(path: &str, name: &str) -> String {
    match name {
        _ if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric()) => format!("{path}[{name:?}]"),
        _ if path.is_empty() => name.to_owned(),
        _ => format!("{path}.{name}"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_the_smallest_fields_that_differ() {
        let before = json!({"metadata": {"generation": 1, "labels": {"a.b/c": "1"}}, "spec": {"list": [{"n": 1}]}});
        let after = json!({"metadata": {"generation": 2, "labels": {}}, "spec": {"list": [{"n": 2}, 3]}, "specs": 0});
        let changes = between(&before, &after);
        let paths: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
        assert_eq!(paths, [r#"metadata.labels["a.b/c"]"#, "spec.list[0].n", "spec.list[1]", "specs"]);
        assert_eq!(changes.iter().filter(|change| change.is_within("spec")).count(), 2);
    }
}
