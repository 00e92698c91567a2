//! Removes the fields of an object that are specific to the API server that stores it.

use serde_json::Value;

use crate::{
    Dialect,
    metadata::{self, ANNOTATIONS},
};

const SERVER_METADATA: [&str; 10] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];
const JOB_UID_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];
const JOB_NAME_LABELS: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

/// Drops status, server-side metadata and, for built-in kinds, the fields that each cluster fills in for itself.
pub fn prune(object: &mut Value, dialect: Dialect) {
    drop_fields(object, "", &["status"]);
    drop_fields(object, "/metadata", &SERVER_METADATA);
    match dialect.built_in_kind(object) {
        Some("Deployment") => {
            ANNOTATIONS.remove(object, "deployment.kubernetes.io/revision");
            ANNOTATIONS.remove(object, "deployment.kubernetes.io/revision-history");
        }
        Some("Job") => prune_job(object),
        Some("Service") if text_at(object, "/spec/clusterIP").is_some_and(|address| address != "None") => {
            drop_fields(object, "/spec", &["clusterIP", "clusterIPs"]);
        }
        Some("ServiceAccount") => prune_token_references(object),
        Some("Secret") if text_at(object, "/type") == Some("kubernetes.io/service-account-token") => {
            ANNOTATIONS.remove(object, "kubernetes.io/service-account.uid");
            if let Some(fields) = object.as_object_mut() {
                fields.insert("data".into(), Value::Null);
            }
        }
        Some("PersistentVolumeClaim")
            if ANNOTATIONS.get(object, SELECTED_NODE).is_some_and(|node| !node.is_empty()) =>
        {
            ANNOTATIONS.remove(object, SELECTED_NODE);
        }
        _ => {}
    }
}

/// A member that expired its finished Job would be sent the Job again, so the time to live stays on the hub.
fn prune_job(job: &mut Value) {
    drop_fields(job, "/spec", &["ttlSecondsAfterFinished"]);
    if job.pointer("/spec/manualSelector") != Some(&Value::Bool(true)) {
        drop_fields(job, "/spec/selector/matchLabels", &JOB_UID_LABELS);
        drop_fields(job, "/spec/template/metadata/labels", &JOB_UID_LABELS);
        drop_fields(job, "/spec/template/metadata/labels", &JOB_NAME_LABELS);
    }
}

fn prune_token_references(account: &mut Value) {
    let prefix = format!("{}-token-", metadata::text(account, "name").unwrap_or(""));
    if let Some(Value::Array(secrets)) = account.get_mut("secrets") {
        secrets.retain(|secret| !text_at(secret, "/name").is_some_and(|name| name.starts_with(&prefix)));
    }
}

fn text_at<'a>(object: &'a Value, pointer: &str) -> Option<&'a str> {
    object.pointer(pointer)?.as_str()
}

fn drop_fields(object: &mut Value, parent: &str, fields: &[&str]) {
    if let Some(Value::Object(parent)) = object.pointer_mut(parent) {
        for field in fields {
            parent.remove(*field);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pruned(api_version: &str, kind: &str, mut body: Value, dialect: Dialect) -> Value {
        body["apiVersion"] = api_version.into();
        body["kind"] = kind.into();
        prune(&mut body, dialect);
        drop_fields(&mut body, "", &["apiVersion", "kind"]);
        body
    }

    #[test]
    fn each_kind_loses_what_its_cluster_fills_in() {
        let annotated = |key: &str| json!({"metadata": {"annotations": {key: "1"}}});
        let bare = json!({"metadata": {"annotations": {}}});
        let job = |manual: bool, labels: Value| {
            json!({"spec": {"manualSelector": manual, "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}}}})
        };
        let token = "kubernetes.io/service-account-token";
        let cases = [
            (
                "x.io/v1",
                "Any",
                json!({"status": 1, "metadata": {"uid": "u", "name": "n"}}),
                json!({"metadata": {"name": "n"}}),
            ),
            ("apps/v1", "Deployment", annotated("deployment.kubernetes.io/revision"), bare.clone()),
            ("v1", "PersistentVolumeClaim", annotated(SELECTED_NODE), bare),
            ("batch/v1", "Job", job(false, json!({"controller-uid": "u"})), job(false, json!({}))),
            ("batch/v1", "Job", job(true, json!({"controller-uid": "u"})), job(true, json!({"controller-uid": "u"}))),
            ("v1", "Service", json!({"spec": {"clusterIP": "10.0.0.1", "clusterIPs": []}}), json!({"spec": {}})),
            ("v1", "Service", json!({"spec": {"clusterIP": "None"}}), json!({"spec": {"clusterIP": "None"}})),
            ("v1", "Secret", json!({"type": token, "data": {"token": "dA=="}}), json!({"type": token, "data": null})),
            (
                "v1",
                "ServiceAccount",
                json!({"metadata": {"name": "a"}, "secrets": [{"name": "a-token-1"}, {"name": "a-token-2"}, {}]}),
                json!({"metadata": {"name": "a"}, "secrets": [{}]}),
            ),
        ];
        for (api_version, kind, body, wanted) in cases {
            assert_eq!(pruned(api_version, kind, body, Dialect::Flotilla), wanted, "{kind}");
        }
    }

    #[test]
    fn a_namesake_in_another_group_is_pruned_only_by_karmada() {
        let body = json!({"spec": {"ttlSecondsAfterFinished": 5}});
        assert_eq!(pruned("batch.example.io/v1", "Job", body.clone(), Dialect::Flotilla), body);
        assert_eq!(pruned("batch.example.io/v1", "Job", body, Dialect::Karmada), json!({"spec": {}}));
    }
}
