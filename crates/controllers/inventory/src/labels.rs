//! Keeps the labels of one object on another, beside those that others set there.

use flotilla_api::StringMap;
use flotilla_manifest::metadata::{ANNOTATIONS, LABELS};
use serde_json::Value;

/// Annotation: the keys of the labels that were copied, joined by commas.
const COPIED: &str = "flotilla.io/copied-labels";

/// Sets `labels` on `object`, and removes those that an earlier call set and `labels` lacks.
pub(crate) fn copy(labels: &StringMap, object: &mut Value) {
    let earlier = ANNOTATIONS.get(object, COPIED).unwrap_or_default().to_owned();
    for key in earlier.split(',').filter(|key| !key.is_empty() && !labels.contains_key(*key)) {
        LABELS.remove(object, key);
    }
    for (key, value) in labels {
        LABELS.set(object, key, value.as_str());
    }
    ANNOTATIONS.set(object, COPIED, Vec::from_iter(labels.keys().map(String::as_str)).join(","));
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_copied_labels_are_removed() {
        let mut object = json!({"metadata": {"labels": {"own": "1"}}});
        copy(&from_value(json!({"env": "test", "tier": "1"})).unwrap(), &mut object);
        copy(&from_value(json!({"env": "prod"})).unwrap(), &mut object);
        assert_eq!(object["metadata"]["labels"], json!({"own": "1", "env": "prod"}));
    }
}
