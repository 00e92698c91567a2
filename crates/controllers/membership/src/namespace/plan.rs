//! The Work that puts one namespace on one member.

use flotilla_api::{Gvk, ObjectKey, ObjectMeta, OwnerReference, cluster::Cluster, keys, names, policy::OverridePolicy};
use flotilla_hub::WorkBuilder;
use flotilla_manifest::{
    Dialect, OverrideError, apply_overrides,
    metadata::{self, ANNOTATIONS},
};
use serde::Deserialize;
use serde_json::{Value, json};

/// Annotation: `true` on a Work that is suspended because its namespace's limit excludes the cluster.
const OUTSIDE_LIMIT: &str = "flotilla.io/outside-limit";

/// The key of the Work that carries `namespace` to `cluster`.
pub fn work_key(namespace: &str, cluster: &str) -> ObjectKey {
    ObjectKey::new(&names::execution_namespace(cluster), &names::work(&Gvk::NAMESPACE, &ObjectKey::global(namespace)))
}

/// Whether the namespace goes to members, unless a flag says otherwise.
pub fn is_synced(namespace: &ObjectMeta) -> bool {
    let opted_out = namespace.label(keys::SKIP_AUTO_PROPAGATION).is_some_and(|skip| skip.eq_ignore_ascii_case("true"));
    !(opted_out
        || namespace.is_deleting()
        || namespace.name == "default"
        || names::is_reserved_namespace(&namespace.name))
}

/// Whether a stored Work may be written for the namespace with this UID.
///
/// It may not if it belongs to an earlier namespace of the same name: that one was deleted, and its copies go too.
pub(super) fn may_write(work: &ObjectMeta, namespace_uid: &str) -> bool {
    !work.is_deleting() && work.controller().is_none_or(|owner| owner.uid == namespace_uid)
}

/// The Work to write, or `None` if `stored` is right. A Work without a permanent id gets `new_id`.
///
/// While a policy delivers the namespace too, its binding decides the content. The Work then only gets its owner, which
/// keeps it from being deleted when the policy drops the cluster.
pub(super) fn plan<'a>(
    namespace: &Value,
    cluster: &Cluster,
    policies: impl IntoIterator<Item = &'a OverridePolicy>,
    stored: Option<&Value>,
    new_id: &str,
) -> Result<Option<Value>, OverrideError> {
    let [name, uid] = ["name", "uid"].map(|field| metadata::text(namespace, field).unwrap_or_default());
    let create = || WorkBuilder::create(&work_key(name, &cluster.metadata.name));
    let mut work = stored.cloned().map_or_else(create, WorkBuilder::update);
    work.ensure_finalizer();
    if ANNOTATIONS.get(&work.wanted, OUTSIDE_LIMIT).is_some() {
        ANNOTATIONS.remove(&mut work.wanted, OUTSIDE_LIMIT);
        work.set_spec(&["suspendDispatching"], false);
    }
    let mut meta = ObjectMeta::deserialize(&work.wanted["metadata"]).unwrap_or_default();
    if meta.controller().is_none() {
        meta.owner_references.push(OwnerReference::controller(&Gvk::NAMESPACE, name, uid));
        work.wanted["metadata"]["ownerReferences"] = json!(meta.owner_references);
    }
    if meta.label(keys::CLUSTER_BINDING_ID).is_none() {
        let mut manifest = namespace.clone();
        let applied = apply_overrides(&mut manifest, cluster, policies, Dialect::Flotilla)?;
        // Delivery fills in an id that is there but empty.
        work.ensure_id(|| meta.label(keys::WORK_ID).unwrap_or(new_id).into());
        work.set_manifest(manifest, Dialect::Flotilla, false);
        work.record_overrides(keys::APPLIED_CLUSTER_OVERRIDES, &applied);
    }
    Ok(work.finish())
}

/// The Work to write for a cluster outside the limit, or `None` if `stored` is right. Deleting the namespace there
/// would delete all in it, so it is only no longer updated, nor created again.
pub(super) fn suspend(stored: &Value) -> Option<Value> {
    let meta = ObjectMeta::deserialize(&stored["metadata"]).unwrap_or_default();
    if meta.label(keys::CLUSTER_BINDING_ID).is_some() {
        return None;
    }
    let mut work = WorkBuilder::update(stored.clone());
    ANNOTATIONS.set(&mut work.wanted, OUTSIDE_LIMIT, "true");
    work.set_spec(&["suspendDispatching"], true);
    work.finish()
}

#[cfg(test)]
mod tests {
    use serde_json::from_value;

    use super::*;

    fn namespace() -> Value {
        json!({
            "apiVersion": "v1", "kind": "Namespace",
            "metadata": {"name": "demo", "uid": "u1", "resourceVersion": "7", "labels": {"team": "a"}},
            "spec": {"finalizers": ["kubernetes"]},
            "status": {"phase": "Active"},
        })
    }

    fn member() -> Cluster {
        from_value(json!({"metadata": {"name": "member1"}})).unwrap()
    }

    #[test]
    fn a_new_work_is_complete_and_needs_no_second_write() {
        let work = plan(&namespace(), &member(), [], None, "id").unwrap().unwrap();
        let wanted = json!({
            "namespace": "karmada-es-member1", "name": "demo-6654f4c4f6",
            "labels": {keys::WORK_ID: "id"},
            "finalizers": [keys::WORK_FINALIZER],
            "ownerReferences": [{
                "apiVersion": "v1", "kind": "Namespace", "name": "demo", "uid": "u1",
                "controller": true, "blockOwnerDeletion": true,
            }],
        });
        assert_eq!(work["metadata"], wanted);
        assert_eq!(Vec::from_iter(work["spec"].as_object().unwrap().keys()), ["workload"]);
        let manifest = &work["spec"]["workload"]["manifests"][0];
        assert_eq!(manifest["metadata"]["labels"], json!({"team": "a", keys::MANAGED: "true", keys::WORK_ID: "id"}));
        assert_eq!(manifest["metadata"]["annotations"].get(keys::CONFLICT_RESOLUTION), None);
        assert_eq!(plan(&namespace(), &member(), [], Some(&work), "other-id").unwrap(), None);
    }

    #[test]
    fn overrides_come_and_go_and_the_preserve_field_stays() {
        let rule = json!({"overriders": {"labelsOverrider": [{"operator": "replace", "value": {"team": "b"}}]}});
        let policy = from_value(json!({"metadata": {"name": "relabel"}, "spec": {"overrideRules": [rule]}})).unwrap();
        let team = |work: &Value| work["spec"]["workload"]["manifests"][0]["metadata"]["labels"]["team"].clone();

        let mut work = plan(&namespace(), &member(), [&policy], None, "id").unwrap().unwrap();
        assert_eq!(team(&work), "b");
        assert!(work["metadata"]["annotations"][keys::APPLIED_CLUSTER_OVERRIDES].as_str().unwrap().contains("relabel"));

        work["spec"]["preserveResourcesOnDeletion"] = json!(true);
        let work = plan(&namespace(), &member(), [], Some(&work), "id").unwrap().unwrap();
        assert_eq!((team(&work), &work["spec"]["preserveResourcesOnDeletion"]), (json!("a"), &json!(true)));
    }

    #[test]
    fn a_work_is_suspended_outside_the_limit_and_resumed_within() {
        let work = plan(&namespace(), &member(), [], None, "id").unwrap().unwrap();
        let suspended = suspend(&work).unwrap();
        assert_eq!((&suspended["spec"]["suspendDispatching"], suspend(&suspended)), (&json!(true), None));
        let resumed = plan(&namespace(), &member(), [], Some(&suspended), "id").unwrap().unwrap();
        assert_ne!(resumed["spec"]["suspendDispatching"], true);
    }

    #[test]
    fn some_namespaces_stay_on_the_hub() {
        let synced = |metadata: Value| is_synced(&from_value(metadata).unwrap());
        assert!(synced(json!({"name": "demo", "labels": {keys::SKIP_AUTO_PROPAGATION: "false"}})));
        assert!(!synced(json!({"name": "demo", "labels": {keys::SKIP_AUTO_PROPAGATION: "TRUE"}})));
        assert!(!synced(json!({"name": "demo", "deletionTimestamp": "2026-01-01T00:00:00Z"})));
        for name in ["default", "karmada-system", "karmada-cluster", "karmada-es-member1"] {
            assert!(!synced(json!({"name": name})), "{name}");
        }
    }

    #[test]
    fn the_work_of_an_earlier_namespace_is_left_alone() {
        let writable = |metadata: Value| may_write(&from_value(metadata).unwrap(), "u1");
        assert!(writable(json!({"ownerReferences": [{"uid": "u1", "controller": true}]})));
        assert!(!writable(json!({"ownerReferences": [{"uid": "u0", "controller": true}]})));
    }

    #[test]
    fn the_work_of_a_binding_gets_its_owner_and_keeps_its_content() {
        let stored = json!({"metadata": {"labels": {keys::CLUSTER_BINDING_ID: "id"}}, "spec": {"workload": {}}});
        let work = plan(&namespace(), &member(), [], Some(&stored), "id").unwrap().unwrap();
        assert_eq!((&work["metadata"]["ownerReferences"][0]["uid"], &work["spec"]), (&json!("u1"), &stored["spec"]));
    }
}
