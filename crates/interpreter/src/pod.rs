//! What a pod spec needs and refers to, for every kind that holds one.

use std::collections::BTreeSet;

use flotilla_api::{binding::ReplicaRequirements, config::DependentObjectReference, pod::PodSpec};
use serde::Deserialize;
use serde_json::Value;

use crate::json::{Invalid, at, list, text};

/// Where a volume names a Secret.
const VOLUME_SECRETS: [&[&str]; 10] = [
    &["azureFile", "secretName"],
    &["cephfs", "secretRef", "name"],
    &["cinder", "secretRef", "name"],
    &["csi", "nodePublishSecretRef", "name"],
    &["flexVolume", "secretRef", "name"],
    &["iscsi", "secretRef", "name"],
    &["rbd", "secretRef", "name"],
    &["scaleIO", "secretRef", "name"],
    &["secret", "secretName"],
    &["storageos", "secretRef", "name"],
];

/// What one pod made from `spec` needs; `None` if it asks for nothing.
pub(crate) fn requirements(spec: &Value, priority_class: bool) -> Result<Option<ReplicaRequirements>, Invalid> {
    let spec = Option::<PodSpec>::deserialize(spec).map_err(|error| Invalid(format!("pod spec: {error}")))?;
    let spec = spec.unwrap_or_default();
    let mut requirements = spec.replica_requirements();
    if let Some(requirements) = requirements.as_mut().filter(|_| priority_class) {
        requirements.priority_class_name = spec.priority_class_name;
    }
    Ok(requirements)
}

/// The ConfigMaps, Secrets, ServiceAccount and claims that `spec` names, in that order and each sorted by name.
pub(crate) fn dependencies(spec: &Value, namespace: &str) -> Vec<DependentObjectReference> {
    let volumes = list(&spec["volumes"]);
    let in_volumes = |path: &'static [&str]| volumes.iter().map(move |volume| at(volume, path));
    let projected = |source: &'static str| {
        in_volumes(&["projected", "sources"]).flat_map(list).map(move |projection| &projection[source]["name"])
    };

    let config_maps = in_environment(spec, "configMapRef", "configMapKeyRef")
        .chain(in_volumes(&["configMap", "name"]))
        .chain(projected("configMap"));
    let secrets = in_environment(spec, "secretRef", "secretKeyRef")
        .chain(VOLUME_SECRETS.into_iter().flat_map(in_volumes))
        .chain(projected("secret"))
        .chain(list(&spec["imagePullSecrets"]).iter().map(|secret| &secret["name"]));
    let account = Some(&spec["serviceAccountName"]).filter(|name| *name != "default");
    let claims = in_volumes(&["persistentVolumeClaim", "claimName"]);

    let mut found = references("ConfigMap", namespace, config_maps);
    found.extend(references("Secret", namespace, secrets));
    found.extend(references("ServiceAccount", namespace, account));
    found.extend(references("PersistentVolumeClaim", namespace, claims));
    found
}

fn in_environment<'a>(spec: &'a Value, whole: &'a str, one_key: &'a str) -> impl Iterator<Item = &'a Value> {
    let groups = ["initContainers", "containers", "ephemeralContainers"];
    groups.into_iter().flat_map(|group| list(&spec[group])).flat_map(move |container| {
        let imports = list(&container["envFrom"]).iter().map(move |source| &source[whole]["name"]);
        imports.chain(list(&container["env"]).iter().map(move |variable| &variable["valueFrom"][one_key]["name"]))
    })
}

/// One reference to a core `kind` for each distinct name that is not empty.
pub(crate) fn references<'a>(
    kind: &str,
    namespace: &str,
    names: impl IntoIterator<Item = &'a Value>,
) -> Vec<DependentObjectReference> {
    let names: BTreeSet<&str> = names.into_iter().map(text).filter(|name| !name.is_empty()).collect();
    let reference = |name: &str| DependentObjectReference {
        api_version: "v1".into(),
        kind: kind.into(),
        namespace: namespace.into(),
        name: name.into(),
        label_selector: None,
    };
    names.into_iter().map(reference).collect()
}
