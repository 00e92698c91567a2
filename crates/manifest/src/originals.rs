//! Keeps values that an override has replaced out of the manifest.

use flotilla_api::keys;
use serde_json::Value;

use crate::{Dialect, metadata::ANNOTATIONS, stamp};

/// Annotations in which kubectl, kapp, Rancher's tools, and operators built on Banzai Cloud's library or on Kopf keep
/// a copy of the whole object.
const LAST_APPLIED: [&str; 6] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "kapp.k14s.io/original",
    "kapp.k14s.io/original-diff",
    "objectset.rio.cattle.io/applied",
    "banzaicloud.com/last-applied",
    "kopf.zalando.org/last-handled-configuration",
];
/// Kubernetes' limit on the keys and values of an object's annotations.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

/// Drops the last-applied annotations, unless the Work already holds this very manifest as `stored`.
///
/// Karmada and earlier releases delivered these annotations, and dropping only them is not worth a write to every member. A stored
/// manifest whose annotations are too large for any member loses them all the same.
pub fn drop_last_applied(manifest: &mut Value, stored: Option<&Value>) {
    if stored == Some(manifest) && annotation_bytes(manifest) <= MAX_ANNOTATION_BYTES {
        return;
    }
    let mut is_changed = false;
    for key in LAST_APPLIED {
        is_changed |= ANNOTATIONS.get(manifest, key).is_some();
        ANNOTATIONS.remove(manifest, key);
    }
    if is_changed && ANNOTATIONS.get(manifest, keys::MANAGED_ANNOTATIONS).is_some() {
        stamp(manifest, "");
    }
}

/// If the overridden `manifest` is a Secret, drops its last-applied annotations and each entry of `data` that
/// `stringData` replaces.
pub fn drop_replaced_secret_values(manifest: &mut Value) {
    if Dialect::Flotilla.built_in_kind(manifest) != Some("Secret") {
        return;
    }
    drop_last_applied(manifest, None);
    let replacements = manifest.get("stringData").and_then(Value::as_object);
    let replaced: Vec<_> = replacements.into_iter().flat_map(|values| values.keys().cloned()).collect();
    if let Some(Value::Object(data)) = manifest.get_mut("data") {
        data.retain(|key, _| !replaced.contains(key));
    }
}

fn annotation_bytes(manifest: &Value) -> usize {
    let annotations = ANNOTATIONS.of(manifest).into_iter().flatten();
    annotations.map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn stamped(kind: &str, annotations: Value) -> Value {
        let mut manifest = json!({"apiVersion": "v1", "kind": kind, "metadata": {"annotations": annotations}});
        stamp(&mut manifest, "id");
        manifest
    }

    #[test]
    fn a_last_applied_annotation_stays_only_in_an_unchanged_manifest_that_a_member_accepts() {
        let clean = stamped("ConfigMap", json!({"team": "a"}));
        for key in LAST_APPLIED {
            let [small, large] =
                [2, MAX_ANNOTATION_BYTES].map(|size| stamped("ConfigMap", json!({"team": "a", key: "x".repeat(size)})));
            for (manifest, stored, wanted) in [
                (&small, None, &clean),
                (&small, Some(&clean), &clean),
                (&small, Some(&small), &small),
                (&large, Some(&large), &clean),
            ] {
                let mut manifest = manifest.clone();
                drop_last_applied(&mut manifest, stored);
                assert!(manifest == *wanted, "{key}");
            }
        }
    }

    #[test]
    fn a_secret_loses_the_data_that_its_string_data_replaces() {
        for (kind, wanted) in [("Secret", json!({"b": "Yg=="})), ("Other", json!({"a": "YQ==", "b": "Yg=="}))] {
            let mut manifest = stamped(kind, json!({}));
            (manifest["data"], manifest["stringData"]) = (json!({"a": "YQ==", "b": "Yg=="}), json!({"a": "new"}));
            drop_replaced_secret_values(&mut manifest);
            assert_eq!(manifest["data"], wanted);
        }
    }
}
