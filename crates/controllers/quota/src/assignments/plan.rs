//! The Works that a quota's static assignments need.

use std::collections::BTreeMap;

use flotilla_api::{Gvk, ObjectKey, ResourceList, names, quota::QuotaSpec};
use flotilla_hub::WorkBuilder;
use flotilla_manifest::{Dialect, metadata::LABELS};
use serde_json::{Value, json};

use crate::works::{NAME_LABEL, NAMESPACE_LABEL};

const RESOURCE_QUOTA: Gvk = Gvk::fixed("v1", "ResourceQuota");

/// The limits by cluster. The first entry for a cluster counts.
pub(super) fn assignments(spec: &QuotaSpec) -> BTreeMap<&str, &ResourceList> {
    spec.static_assignments.iter().rev().map(|it| (it.cluster_name.as_str(), &it.hard)).collect()
}

pub(super) fn work_key(quota: &ObjectKey, cluster: &str) -> ObjectKey {
    ObjectKey::new(&names::execution_namespace(cluster), &names::work(&RESOURCE_QUOTA, quota))
}

/// The Work to write, or `None` if `stored` is right. A Work without a permanent id gets `new_id`.
pub(super) fn work(
    quota: &ObjectKey,
    cluster: &str,
    hard: &ResourceList,
    stored: Option<Value>,
    new_id: impl FnOnce() -> String,
) -> Option<Value> {
    let manifest = json!({
        "apiVersion": RESOURCE_QUOTA.api_version(), "kind": RESOURCE_QUOTA.kind(),
        "metadata": {"namespace": quota.namespace(), "name": quota.name()},
        "spec": if hard.is_empty() { json!({}) } else { json!({"hard": hard}) },
    });
    // Karmada's manifest may differ in its annotations, which is no reason to write.
    let is_right = |stored: &Value| {
        ["/kind", "/metadata/namespace", "/metadata/name", "/spec"]
            .iter()
            .all(|at| stored.pointer(at) == manifest.pointer(at))
    };
    let keeps_manifest = stored.as_ref().and_then(|work| work.pointer(WorkBuilder::MANIFEST)).is_some_and(is_right);
    let mut work = stored.map_or_else(|| WorkBuilder::create(&work_key(quota, cluster)), WorkBuilder::update);
    work.ensure_finalizer();
    LABELS.set(&mut work.wanted, NAMESPACE_LABEL, quota.namespace());
    LABELS.set(&mut work.wanted, NAME_LABEL, quota.name());
    if !keeps_manifest {
        work.ensure_id(new_id);
        work.set_manifest(manifest, Dialect::Flotilla, false);
    }
    work.finish()
}

#[cfg(test)]
mod tests {
    use serde_json::from_value;

    use super::*;

    #[test]
    fn the_first_entry_for_a_cluster_counts() {
        let entry = |cluster, cpu| json!({"clusterName": cluster, "hard": {"cpu": cpu}});
        let spec = from_value(json!({"staticAssignments": [entry("a", 1), entry("b", 2), entry("a", 3)]})).unwrap();
        assert_eq!(json!(assignments(&spec)), json!({"a": {"cpu": "1"}, "b": {"cpu": "2"}}));
    }

    #[test]
    fn a_work_is_written_only_when_its_limits_change() {
        let plan = |cpu: &str, stored| {
            work(&ObjectKey::new("n", "q"), "a", &from_value(json!({"cpu": cpu})).unwrap(), stored, || "id".into())
        };
        let mut stored = plan("1", None).unwrap();
        assert_eq!(stored["metadata"]["namespace"], "karmada-es-a");
        stored["spec"]["workload"]["manifests"][0]["metadata"]["annotations"] = json!({});
        assert_eq!(plan("1000m", Some(stored.clone())), None);
        let raised = plan("2", Some(stored)).unwrap();
        assert_eq!(raised.pointer(WorkBuilder::MANIFEST).unwrap()["spec"], json!({"hard": {"cpu": "2"}}));
    }
}
