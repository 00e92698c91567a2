//! The last steps before a manifest goes into a Work.

use std::collections::BTreeSet;

use flotilla_api::keys;
use serde_json::Value;

use crate::{
    Dialect,
    metadata::{self, ANNOTATIONS, LABELS, MetadataMap},
    prune,
};

/// The Work that a manifest goes into.
#[derive(Clone, Copy, Debug)]
pub struct WorkIdentity<'a> {
    /// Its execution namespace.
    pub namespace: &'a str,
    /// Its name.
    pub name: &'a str,
    /// The value of its permanent id label.
    pub permanent_id: &'a str,
}

/// Marks an overridden template as managed, points it to its Work, prunes it and calls [`stamp`].
///
/// Karmada's admission webhook finds nothing to change in the result, unless it takes the kind for a built-in one.
pub fn seal(manifest: &mut Value, work: &WorkIdentity<'_>, dialect: Dialect) {
    let template_uid = metadata::text(manifest, "uid").unwrap_or("").to_owned();
    LABELS.set(manifest, keys::MANAGED, "true");
    ANNOTATIONS.set(manifest, keys::TEMPLATE_UID, template_uid);
    ANNOTATIONS.set(manifest, keys::WORK_NAMESPACE, work.namespace);
    ANNOTATIONS.set(manifest, keys::WORK_NAME, work.name);
    prune(manifest, dialect);
    stamp(manifest, work.permanent_id);
}

/// Adds the Work's permanent id, unless it is empty, and records which labels and annotations the manifest sets.
pub fn stamp(manifest: &mut Value, work_id: &str) {
    if !work_id.is_empty() {
        LABELS.set(manifest, keys::WORK_ID, work_id);
    }
    let annotations = joined_keys(manifest, ANNOTATIONS, &[keys::MANAGED_ANNOTATIONS, keys::MANAGED_LABELS]);
    let labels = joined_keys(manifest, LABELS, &[]);
    ANNOTATIONS.set(manifest, keys::MANAGED_ANNOTATIONS, annotations);
    ANNOTATIONS.set(manifest, keys::MANAGED_LABELS, labels);
}

fn joined_keys(manifest: &Value, map: MetadataMap, more: &[&str]) -> String {
    let present = map.of(manifest).into_iter().flat_map(|map| map.keys().map(String::as_str));
    let sorted: BTreeSet<&str> = present.chain(more.iter().copied()).collect();
    Vec::from_iter(sorted).join(",")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_sealed_manifest_lists_its_keys_and_survives_admission_unchanged() {
        let mut manifest = json!({"apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"name": "c", "uid": "u", "labels": {"z": "1"}}});
        seal(&mut manifest, &WorkIdentity { namespace: "ns", name: "w", permanent_id: "id" }, Dialect::Flotilla);
        let annotations = [
            keys::MANAGED_ANNOTATIONS,
            keys::MANAGED_LABELS,
            keys::TEMPLATE_UID,
            keys::WORK_NAME,
            keys::WORK_NAMESPACE,
        ];
        let wanted = json!({"name": "c", "labels": {"z": "1", keys::MANAGED: "true", keys::WORK_ID: "id"}, "annotations": {
            keys::TEMPLATE_UID: "u", keys::WORK_NAME: "w", keys::WORK_NAMESPACE: "ns",
            keys::MANAGED_LABELS: "karmada.io/managed,work.karmada.io/permanent-id,z",
            keys::MANAGED_ANNOTATIONS: annotations.join(",")}});
        assert_eq!(manifest["metadata"], wanted);

        let mut admitted = manifest.clone();
        prune(&mut admitted, Dialect::Karmada);
        stamp(&mut admitted, "id");
        assert_eq!(admitted, manifest);
    }
}
