//! What a derived Service looks like, and whose an existing one is.

use flotilla_api::{
    ObjectMeta, OwnerReference,
    services::{DERIVED_FROM, ImportPort, ImportType, SERVICE, ServiceImport},
};
use serde_json::{Value, from_value, json};

use crate::works;

pub(super) fn new_service(import: &ServiceImport) -> Value {
    let key = works::derived(&import.metadata.key());
    let mut spec = json!({"type": "ClusterIP", "ports": ports(&import.spec.ports)});
    if import.spec.type_ == ImportType::Headless {
        spec["clusterIP"] = "None".into();
    }
    let metadata = json!({
        "namespace": key.namespace(), "name": key.name(),
        "annotations": {DERIVED_FROM: import.metadata.name}, "ownerReferences": [owner(import)],
    });
    json!({"apiVersion": SERVICE.api_version(), "kind": SERVICE.kind(), "metadata": metadata, "spec": spec})
}

/// Whether the Service says that it is derived from `import`, or from an earlier one of that name.
pub(super) fn is_derived_from(service: &ObjectMeta, import: &ServiceImport) -> bool {
    let name = &import.metadata.name;
    service.annotation(DERIVED_FROM) == Some(name)
        || service.owner_references.iter().any(|owner| is_import(owner) && owner.name == *name)
}

/// Karmada leaves no label on a derived Service, but it is the field manager of the spec.
pub(super) fn is_karmadas(managed_fields: &[Value]) -> bool {
    let owns_spec = |entry: &&Value| entry["fieldsV1"].get("f:spec").is_some();
    managed_fields.iter().filter(owns_spec).any(|entry| entry["manager"] == "karmada-controller-manager")
}

/// What the derived Service should become. `None` if it has to be made again, as its address cannot change.
pub(super) fn updated(mut service: Value, metadata: &ObjectMeta, import: &ServiceImport) -> Option<Value> {
    if (service["spec"]["clusterIP"] == "None") != (import.spec.type_ == ImportType::Headless) {
        return None;
    }
    let stored: Vec<ImportPort> = from_value(service["spec"]["ports"].clone()).unwrap_or_default();
    if ports(&stored) != ports(&import.spec.ports) {
        service["spec"]["ports"] = json!(ports(&import.spec.ports));
    }
    if metadata.owner_references.iter().all(|owner| owner.uid != import.metadata.uid) {
        let others = metadata.owner_references.iter().filter(|owner| !is_import(owner)).cloned();
        service["metadata"]["ownerReferences"] = json!(Vec::from_iter(others.chain([owner(import)])));
    }
    Some(service)
}

fn ports(ports: &[ImportPort]) -> Vec<ImportPort> {
    let protocol = |port: &ImportPort| if port.protocol.is_empty() { "TCP".into() } else { port.protocol.clone() };
    ports.iter().map(|port| ImportPort { protocol: protocol(port), ..port.clone() }).collect()
}

fn owner(import: &ServiceImport) -> OwnerReference {
    let owner = OwnerReference::controller(&ServiceImport::GVK, &import.metadata.name, &import.metadata.uid);
    OwnerReference { block_owner_deletion: None, ..owner }
}

fn is_import(owner: &OwnerReference) -> bool {
    owner.kind == ServiceImport::GVK.kind()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn import(name: &str, type_: &str, port: i32) -> ServiceImport {
        let spec = json!({"type": type_, "ports": [{"port": port}]});
        from_value(json!({"metadata": {"namespace": "n", "name": name, "uid": "u"}, "spec": spec})).unwrap()
    }

    #[test]
    fn defaults_and_labels_are_no_change_but_ports_and_the_type_are() {
        let mut service = new_service(&import("web", "ClusterSetIP", 80));
        service["spec"]["ports"][0]["targetPort"] = 80.into();
        service["metadata"]["labels"] = json!({"users": "own"});
        let metadata = from_value(service["metadata"].clone()).unwrap();
        let after = |type_, port| updated(service.clone(), &metadata, &import("web", type_, port));
        assert_eq!(after("ClusterSetIP", 80), Some(service.clone()));
        assert_eq!(after("ClusterSetIP", 81).unwrap()["spec"]["ports"], json!([{"port": 81, "protocol": "TCP"}]));
        assert_eq!(after("Headless", 80), None);
    }

    #[test]
    fn long_names_stay_valid_and_apart() {
        let name = |length| new_service(&import(&"a".repeat(length), "Headless", 80))["metadata"]["name"].clone();
        assert_eq!(name(55), format!("derived-{}", "a".repeat(55)));
        assert!(name(56).as_str().unwrap().len() == 63 && name(56) != name(57));
    }

    #[test]
    fn a_service_that_karmada_only_claimed_is_its_users() {
        let written = |field: &str| [json!({"manager": "karmada-controller-manager", "fieldsV1": {field: {}}})];
        assert!(is_karmadas(&written("f:spec")) && !is_karmadas(&written("f:metadata")));
    }
}
