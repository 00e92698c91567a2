//! Which part of a template is staged, and which kinds are staged differently.

use flotilla_api::{Gvk, job, rollout::STAGED};
use flotilla_interpreter::{Error, Interpreter, Operation};
use flotilla_manifest::{Dialect, drop_last_applied, metadata::ANNOTATIONS, prune};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

const MAPS: [&str; 2] = ["/metadata/labels", "/metadata/annotations"];
/// The types of Secret whose values expire.
const CREDENTIALS: [&str; 5] = [
    "kubernetes.io/tls",
    "kubernetes.io/dockercfg",
    "kubernetes.io/dockerconfigjson",
    "kubernetes.io/service-account-token",
    "bootstrap.kubernetes.io/token",
];

/// A hash of what is staged of `template`. The hash is stored, so its inputs must never change.
pub async fn content_hash(interpreter: &Interpreter, template: &Value) -> Result<u64, Error> {
    let mut content = template.clone();
    if Gvk::of(template).is_some_and(|gvk| counts_replicas(interpreter, &gvk)) {
        interpreter.revise_replicas(&mut content, 1).await?;
    }
    Ok(xxh3_64(without_ours(content).to_string().as_bytes()))
}

/// Whether the kind's replica count can be read and set, so that it need not be staged.
pub fn counts_replicas(interpreter: &Interpreter, gvk: &Gvk) -> bool {
    [Operation::InterpretReplica, Operation::ReviseReplica].iter().all(|it| interpreter.has_hook(gvk, *it))
}

/// `template` without what the hub, the control plane and `kubectl apply` keep in it.
pub fn without_ours(mut template: Value) -> Value {
    prune(&mut template, Dialect::Flotilla);
    drop_last_applied(&mut template, None);
    for pointer in MAPS {
        if let Some(Value::Object(map)) = template.pointer_mut(pointer) {
            map.retain(|key, _| !is_ours(key));
        }
    }
    if let Some(Value::Object(metadata)) = template.get_mut("metadata") {
        metadata.retain(|_, value| value.as_object().is_none_or(|map| !map.is_empty()));
    }
    template
}

/// `stored` with the control plane's labels and annotations as they are on `live`, since those are not staged.
pub fn with_live_metadata(mut stored: Value, live: &Value) -> Value {
    for (pointer, name) in MAPS.into_iter().zip(["labels", "annotations"]) {
        let entries = |object: &Value, ours: bool| {
            let all = object.pointer(pointer).and_then(Value::as_object).cloned().unwrap_or_default();
            all.into_iter().filter(move |(key, _)| is_ours(key) == ours)
        };
        let merged = entries(&stored, false).chain(entries(live, true)).collect();
        if let Some(Value::Object(metadata)) = stored.get_mut("metadata") {
            metadata.insert(name.into(), merged);
        }
    }
    stored
}

/// Whether the edits of `template` reach all clusters at once and are never taken back.
pub fn goes_at_once(template: &Value) -> bool {
    let is_credential = || CREDENTIALS.iter().any(|type_| template["type"] == *type_);
    Gvk::of(template).is_some_and(|gvk| gvk.is_secret())
        && ANNOTATIONS.get(template, STAGED).map_or_else(is_credential, |staged| staged == "false")
}

/// Whether taking a change of this kind back could destroy data, or run a job again.
pub fn is_forward_only(gvk: &Gvk) -> bool {
    gvk.holds_data() || job::is_job(gvk) || is_container(gvk)
}

/// Whether other objects may need one of this kind to be there before them.
pub fn goes_first(gvk: &Gvk) -> bool {
    matches!(
        (gvk.group(), gvk.kind()),
        ("", "ConfigMap" | "Secret" | "ServiceAccount") | ("rbac.authorization.k8s.io", _)
    ) || gvk.holds_data()
        || is_container(gvk)
}

fn is_container(gvk: &Gvk) -> bool {
    matches!((gvk.group(), gvk.kind()), ("", "Namespace") | ("apiextensions.k8s.io", "CustomResourceDefinition"))
}

fn is_ours(key: &str) -> bool {
    let is_within =
        |prefix: &str, domain| prefix.strip_suffix(domain).is_some_and(|it| it.is_empty() || it.ends_with('.'));
    key.split_once('/').is_some_and(|(prefix, _)| is_within(prefix, "karmada.io") || is_within(prefix, "flotilla.io"))
}

#[cfg(test)]
mod tests {
    use flotilla_api::keys;
    use flotilla_interpreter::Options;
    use serde_json::json;

    use super::*;

    fn deployment() -> Value {
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "generation": 1},
            "spec": {"replicas": 2, "template": {"spec": {"containers": [{"name": "app", "image": "app:1"}]}}}})
    }

    async fn hash(edit: impl FnOnce(&mut Value)) -> u64 {
        let mut template = deployment();
        edit(&mut template);
        content_hash(&Interpreter::new(Options::default()), &template).await.unwrap()
    }

    #[tokio::test]
    async fn the_hash_sees_content_alone_and_is_the_same_in_every_release() {
        let annotate = |key: &'static str| move |it: &mut Value| ANNOTATIONS.set(it, key, "x");
        let stored = hash(|_| ()).await;
        assert_eq!(format!("{stored:016x}"), "9da520867f5f2e12");
        assert_eq!(hash(|it| it["spec"]["replicas"] = json!(9)).await, stored);
        assert_eq!(hash(|it| it["metadata"]["generation"] = json!(9)).await, stored);
        assert_eq!(hash(|it| it["status"] = json!({"replicas": 1})).await, stored);
        for key in [keys::POLICY_NAME, STAGED, "kubectl.kubernetes.io/last-applied-configuration"] {
            assert_eq!(hash(annotate(key)).await, stored, "{key}");
        }
        assert_ne!(hash(annotate("notkarmada.io/team")).await, stored);
        assert_ne!(hash(|it| it["spec"]["paused"] = json!(true)).await, stored);
    }

    #[test]
    fn a_stored_template_gets_the_present_claim_and_keeps_its_own_labels() {
        let stored = json!({"metadata": {"labels": {"app": "old", keys::POLICY_ID: "a"}}});
        let live = json!({"metadata": {"labels": {"app": "new", keys::CLUSTER_POLICY_ID: "b"}}});
        let labels = json!({"app": "old", keys::CLUSTER_POLICY_ID: "b"});
        assert_eq!(with_live_metadata(stored, &live)["metadata"]["labels"], labels);
    }

    #[test]
    fn credentials_go_at_once_unless_an_annotation_says_otherwise() {
        let at_once = |kind, type_, staged: Option<&str>| {
            let metadata = json!({"annotations": {STAGED: staged}});
            goes_at_once(&json!({"apiVersion": "v1", "kind": kind, "type": type_, "metadata": metadata}))
        };
        assert!(at_once("Secret", "kubernetes.io/tls", None) && at_once("Secret", "Opaque", Some("false")));
        assert!(!at_once("Secret", "kubernetes.io/tls", Some("true")) && !at_once("Secret", "Opaque", None));
        assert!(!at_once("ConfigMap", "", Some("false")), "an edit must not be able to exempt itself");
    }
}
