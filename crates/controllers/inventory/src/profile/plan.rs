//! The ClusterProfile of a Cluster. Labels, conditions, properties and providers that others add to it stay.

use base64::{Engine, engine::general_purpose::STANDARD};
use flotilla_api::{
    Condition, ConditionStatus, OwnerReference, Time,
    cluster::{Cluster, READY},
    conditions,
};
use flotilla_manifest::metadata::LABELS;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::{Value, json};

use super::PROFILE;
use crate::labels;

pub(super) const MANAGER: &str = "flotilla";
pub(super) const MANAGER_LABEL: &str = "x-k8s.io/cluster-manager";
const HEALTHY: &str = "ControlPlaneHealthy";
const EXEC_EXTENSION: &str = "client.authentication.k8s.io/exec";
const LONGEST_PROPERTY: usize = 1024;

/// Whether `profile` is flotilla's to write. That field cannot be changed.
pub(super) fn is_ours(profile: &Value) -> bool {
    profile["spec"]["clusterManager"]["name"] == MANAGER
}

/// All of a Cluster's status that its profile depends on: the version, and the status and reason of `Ready`.
pub(super) fn reported(cluster: &Cluster) -> (String, ConditionStatus, String) {
    let ready = conditions::find(&cluster.status.conditions, READY);
    let (status, reason) =
        ready.map_or((ConditionStatus::Unknown, "NotReported"), |it| (it.status, it.reason.as_str()));
    (cluster.status.kubernetes_version.clone(), status, reason.to_owned())
}

/// The profile as it should be, apart from its status.
pub(super) fn profile(cluster: &Cluster, namespace: &str, stored: Option<&Value>) -> Value {
    let (name, uid) = (&cluster.metadata.name, &cluster.metadata.uid);
    let mut profile = stored.cloned().unwrap_or_else(|| {
        json!({
            "apiVersion": PROFILE.api_version(), "kind": PROFILE.kind(),
            "metadata": {"namespace": namespace, "name": name},
            "spec": {"displayName": name, "clusterManager": {"name": MANAGER}},
        })
    });
    labels::copy(&cluster.metadata.labels, &mut profile);
    LABELS.set(&mut profile, MANAGER_LABEL, MANAGER);
    let owner = json!(OwnerReference::controller(&Cluster::GVK, name, uid));
    set_entry(&mut profile["metadata"], "ownerReferences", ("kind", Cluster::GVK.kind()), Some(owner));
    profile
}

/// The status as it should be. `secret` is the member's.
pub(super) fn status(cluster: &Cluster, stored: &Value, providers: &[String], secret: &Value, now: Time) -> Value {
    let mut status = if stored.is_object() { stored.clone() } else { json!({}) };
    let ((version, health, reason), spec) = (reported(cluster), &cluster.spec);
    if !version.is_empty() {
        status["version"]["kubernetes"] = version.into();
    }

    let entries = status["conditions"].as_array().into_iter().flatten();
    let mut healthy = Vec::from_iter(entries.filter_map(|it| serde_json::from_value::<Condition>(it.clone()).ok()));
    // The message of `Ready` may quote addresses and errors that readers of profiles have no right to.
    let message = format!("The condition Ready of Cluster {} is {}.", cluster.metadata.name, health.as_str());
    conditions::set(&mut healthy, Condition::new(HEALTHY, health, &reason, message), now);
    set_entry(&mut status, "conditions", ("type", HEALTHY), conditions::find(&healthy, HEALTHY).map(|it| json!(it)));

    for (name, value) in [
        ("cluster.clusterset.k8s.io", &spec.id),
        ("flotilla.io/provider", &spec.provider),
        ("flotilla.io/region", &spec.region),
        ("flotilla.io/zones", &spec.all_zones().join(",")),
    ] {
        let property = (1..=LONGEST_PROPERTY).contains(&value.len()).then(|| json!({"name": name, "value": value}));
        set_entry(&mut status, "properties", ("name", name), property);
    }
    for name in providers {
        let stored = status["accessProviders"].as_array().into_iter().flatten().find(|it| it["name"] == *name);
        let extensions = stored.and_then(|provider| provider["cluster"].get("extensions")).cloned();
        let provider = access(cluster, secret, extensions).map(|access| json!({"name": name, "cluster": access}));
        set_entry(&mut status, "accessProviders", ("name", name), provider);
    }
    status
}

/// The proxy is left out: it is the manager's way to the member, and its URL may hold a password.
fn access(cluster: &Cluster, secret: &Value, extensions: Option<Value>) -> Option<Value> {
    let read = |key: &str| STANDARD.decode(secret["data"][key].as_str().unwrap_or_default()).unwrap_or_default();
    let endpoint =
        Some(&cluster.spec.api_endpoint).filter(|endpoint| !endpoint.is_empty() && !endpoint.contains('@'))?;
    let scheme = if endpoint.contains("://") { "" } else { "https://" };
    // The inventory API's own credential plugins learn from this which cluster they are run for.
    let for_plugins = json!([{"name": EXEC_EXTENSION, "extension": {"clusterName": cluster.metadata.name}}]);
    let mut access = json!({"server": format!("{scheme}{endpoint}"), "extensions": extensions.unwrap_or(for_plugins)});
    if let Some(name) = String::from_utf8(read("tlsServerName")).ok().filter(|name| !name.is_empty()) {
        access["tls-server-name"] = name.into();
    }
    // Only certificates are passed on, should the bundle hold a key too.
    let pem = flotilla_join::certificates_pem(CertificateDer::pem_slice_iter(&read("caBundle")).flatten());
    if !pem.is_empty() {
        access["certificate-authority-data"] = STANDARD.encode(pem).into();
    }
    Some(access)
}

/// Puts `entry` in the place of the entry of a list whose `key` has that value, or removes that entry.
fn set_entry(parent: &mut Value, list: &str, (key, value): (&str, &str), entry: Option<Value>) {
    let mut entries = parent[list].as_array().cloned().unwrap_or_default();
    match (entries.iter().position(|it| it[key] == value), entry) {
        (None, None) => return,
        (None, Some(entry)) => entries.push(entry),
        (Some(at), entry) => drop(entries.splice(at..=at, entry)),
    }
    parent[list] = entries.into();
}

#[cfg(test)]
mod tests {
    use serde_json::from_value;

    use super::*;

    fn cluster(ready: bool) -> Cluster {
        let spec = json!({"id": "east-1", "syncMode": "Push", "apiEndpoint": "east.example:6443", "region": "eu",
            "proxyURL": "http://user:hunter2@proxy.example"});
        let metadata = json!({"name": "east", "uid": "u", "labels": {"env": "prod"}});
        let mut cluster: Cluster = from_value(json!({"metadata": metadata, "spec": spec})).unwrap();
        cluster.status.conditions.push(Condition::new(READY, ready, "Probed", "hunter2"));
        cluster
    }

    #[test]
    fn a_profile_is_written_once_and_keeps_what_others_add() {
        let first = profile(&cluster(true), "n", None);
        assert!(is_ours(&first));
        assert_eq!(first["metadata"]["labels"], json!({"env": "prod", MANAGER_LABEL: MANAGER}));
        assert_eq!(profile(&cluster(true), "n", Some(&first)), first);

        let theirs = json!({"name": "gpus", "value": "8"});
        let stored = json!({"properties": [theirs, {"name": "flotilla.io/zones", "value": "a"}]});
        let first = status(&cluster(true), &stored, &[], &Value::Null, Time::from_unix(1));
        let names = Vec::from_iter(first["properties"].as_array().unwrap().iter().map(|it| it["name"].clone()));
        assert_eq!(names, ["gpus", "cluster.clusterset.k8s.io", "flotilla.io/region"]);
        assert_eq!(status(&cluster(true), &first, &[], &Value::Null, Time::from_unix(2)), first);
        assert_eq!(
            status(&cluster(false), &first, &[], &Value::Null, Time::from_unix(2))["conditions"][0]["status"],
            "False"
        );
    }

    #[test]
    fn no_credential_is_published() {
        let block = |name: &str, data: &str| format!("-----BEGIN {name}-----\n{data}\n-----END {name}-----\n");
        let bundle = block("PRIVATE KEY", "a2V5") + &block("CERTIFICATE", "Y2E=");
        let secret = json!({"data": {"caBundle": STANDARD.encode(bundle), "token": STANDARD.encode("hunter2")}});
        let status = status(&cluster(true), &Value::Null, &["p".into()], &secret, Time::from_unix(1));
        let authority = STANDARD.encode(block("CERTIFICATE", "Y2E="));
        let access = json!({"server": "https://east.example:6443", "certificate-authority-data": authority,
            "extensions": [{"name": EXEC_EXTENSION, "extension": {"clusterName": "east"}}]});
        assert_eq!(status["accessProviders"], json!([{"name": "p", "cluster": access}]));
        assert!(!status.to_string().contains("hunter2"));
    }
}
