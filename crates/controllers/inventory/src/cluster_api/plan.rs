//! What a source says, and what its Cluster on the hub records of it.

use flotilla_api::{Condition, ObjectKey};
use flotilla_informer::Object;
use flotilla_manifest::metadata::ANNOTATIONS;
use serde_json::Value;

use crate::labels;

/// Annotation: the namespace and name of a Cluster's source. A Cluster without it is never touched.
pub const SOURCE: &str = "flotilla.io/cluster-api-source";
/// Annotation: the UID of the source that is known to be the Cluster's member. A namesake may be another cluster.
pub(super) const SOURCE_UID: &str = "flotilla.io/cluster-api-source-uid";
/// Annotation: the UID of the management cluster's `kube-system`, while the source is there and not paused.
pub(super) const MANAGEMENT_CLUSTER: &str = "flotilla.io/management-cluster";
/// The condition that says whether a Cluster follows its source.
pub const FOLLOWS_CLUSTER_API: &str = "FollowsClusterAPI";
/// Its reason when the source is gone and the Cluster stays.
pub const SOURCE_MISSING: &str = "SourceMissing";
/// Label: `true` on a source that is not to be joined.
const SKIP_JOIN: &str = "flotilla.io/skip-join";
/// Labels in these domains say which controller or tool manages an object, or how.
const UNCOPIED_DOMAINS: [&str; 5] =
    ["flotilla.io", "karmada.io", "app.kubernetes.io", "applyset.kubernetes.io", "toolkit.fluxcd.io"];

/// The source that `cluster` was joined for.
pub(super) fn source_of(cluster: &Object) -> Option<ObjectKey> {
    let source = cluster.annotation(SOURCE)?;
    let (namespace, name) = source.split_once('/')?;
    (!namespace.is_empty() && name == cluster.name()).then(|| ObjectKey::new(namespace, name))
}

/// Whether the source's control plane has started, in the words of either version.
pub(super) fn is_up(source: &Object) -> bool {
    let status: Value = source.status().unwrap_or_default();
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    status["initialization"]["controlPlaneInitialized"] == true
        || status["controlPlaneReady"] == true
        || conditions.any(|it| it["type"] == "ControlPlaneInitialized" && it["status"] == "True")
}

/// Whether Cluster API leaves the cluster alone, even if the source is deleted. That is how `clusterctl move` works.
pub(super) fn is_paused(source: &Object) -> bool {
    let annotations = ["cluster.x-k8s.io/paused", "clusterctl.cluster.x-k8s.io/delete-for-move"];
    source.spec::<Value>().is_ok_and(|spec| spec["paused"] == true)
        || annotations.iter().any(|key| source.annotation(key).is_some())
}

pub(super) fn is_to_be_joined(source: &Object) -> bool {
    is_up(source) && !source.is_deleting() && !is_paused(source) && source.label(SKIP_JOIN).as_deref() != Some("true")
}

/// Gives `cluster` the labels of `source`, and the records that tie it to that.
pub(super) fn follow(source: &Object, management_uid: Option<&str>, cluster: &mut Value) {
    let mut copied = source.labels();
    copied.retain(|key, _| {
        let domain = format!(".{}", key.split_once('/').map_or("", |(domain, _)| domain));
        !UNCOPIED_DOMAINS.iter().any(|uncopied| domain.ends_with(&format!(".{uncopied}")))
    });
    labels::copy(&copied, cluster);
    ANNOTATIONS.set(cluster, SOURCE, format!("{}/{}", source.namespace(), source.name()));
    ANNOTATIONS.set(cluster, SOURCE_UID, source.uid());
    match management_uid.filter(|_| !is_paused(source)) {
        Some(uid) => ANNOTATIONS.set(cluster, MANAGEMENT_CLUSTER, uid),
        None => ANNOTATIONS.remove(cluster, MANAGEMENT_CLUSTER),
    }
}

/// The condition of a Cluster whose source exists.
pub(super) fn following(source: &Object) -> Condition {
    let (reason, message) = match is_paused(source) {
        true => ("Paused", "is paused in Cluster API, so deleting it there unjoins nothing"),
        false => ("Following", "of Cluster API gives it labels, and deleting that unjoins it"),
    };
    Condition::new(FOLLOWS_CLUSTER_API, !is_paused(source), reason, format!("{source} {message}"))
}

/// The condition of a Cluster that stays without its source.
pub(super) fn missing(source: &ObjectKey) -> Condition {
    let message = format!("Cluster {source} is gone from Cluster API, but was not seen to be destroyed, so it stays");
    Condition::new(FOLLOWS_CLUSTER_API, false, SOURCE_MISSING, message)
}

/// The condition of a Cluster whose source's name belongs to what may be another cluster.
pub(super) fn namesake(source: &Object, doubt: &str) -> Condition {
    let message = format!("{source} of Cluster API is not followed, as it may not be this member: {doubt}");
    Condition::new(FOLLOWS_CLUSTER_API, false, SOURCE_MISSING, message)
}

/// What is known of a source that the management cluster no longer has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Evidence {
    /// The watch has reported its deletion, and it was not paused.
    pub(super) is_seen: bool,
    /// This very management cluster had it when it was last read, and it was not paused.
    pub(super) was_managed_here: bool,
    pub(super) member_answers: bool,
    pub(super) is_ready: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Removal {
    Unjoin,
    /// The member does not answer, but not yet for long enough.
    Wait,
    Keep,
}

/// Cluster API lets a source go only after its machines, so a member that answers was moved or restored, not deleted.
pub(super) fn removal(evidence: Evidence) -> Removal {
    match evidence {
        Evidence { is_seen: true, .. } => Removal::Unjoin,
        Evidence { was_managed_here: false, .. } | Evidence { member_answers: true, .. } => Removal::Keep,
        Evidence { is_ready: true, .. } => Removal::Wait,
        _ => Removal::Unjoin,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;

    fn source(mut fields: Value) -> Arc<Object> {
        (fields["apiVersion"], fields["kind"]) = ("cluster.x-k8s.io/v1beta2".into(), "Cluster".into());
        (fields["metadata"]["namespace"], fields["metadata"]["name"]) = ("fleet".into(), "east".into());
        Object::from_value(&fields).unwrap()
    }

    #[test]
    fn a_source_is_joined_when_its_control_plane_is_up() {
        let up = json!({"initialization": {"controlPlaneInitialized": true}});
        for (fields, expected) in [
            (json!({"status": {"phase": "Provisioned"}}), false),
            (json!({"status": up}), true),
            (json!({"status": {"controlPlaneReady": true}}), true),
            (json!({"status": {"conditions": [{"type": "ControlPlaneInitialized", "status": "True"}]}}), true),
            (json!({"status": up, "spec": {"paused": true}}), false),
            (json!({"status": up, "metadata": {"labels": {SKIP_JOIN: "true"}}}), false),
            (json!({"status": up, "metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}), false),
        ] {
            assert_eq!(is_to_be_joined(&source(fields.clone())), expected, "{fields}");
        }
    }

    #[test]
    fn labels_that_steer_controllers_are_not_copied() {
        let labels = json!({"env": "prod", "notkarmada.io/a": "b", "flotilla.io/edge": "true",
            "resourcetemplate.karmada.io/deletion-protected": "Always", "app.kubernetes.io/instance": "fleet"});
        let mut cluster = json!({"metadata": {}});
        follow(&source(json!({"metadata": {"labels": labels}})), Some("uid"), &mut cluster);
        assert_eq!(cluster["metadata"]["labels"], json!({"env": "prod", "notkarmada.io/a": "b"}));
        assert_eq!(ANNOTATIONS.get(&cluster, MANAGEMENT_CLUSTER), Some("uid"));
        follow(&source(json!({"spec": {"paused": true}})), Some("uid"), &mut cluster);
        assert_eq!(ANNOTATIONS.get(&cluster, MANAGEMENT_CLUSTER), None);
    }

    #[test]
    fn a_deletion_that_was_not_seen_needs_a_member_that_is_down() {
        let down = Evidence { is_seen: false, was_managed_here: true, member_answers: false, is_ready: false };
        for (evidence, expected) in [
            (down, Removal::Unjoin),
            (Evidence { is_ready: true, ..down }, Removal::Wait),
            (Evidence { member_answers: true, ..down }, Removal::Keep),
            (Evidence { was_managed_here: false, ..down }, Removal::Keep),
            (Evidence { is_seen: true, member_answers: true, is_ready: true, ..down }, Removal::Unjoin),
        ] {
            assert_eq!(removal(evidence), expected, "{evidence:?}");
        }
    }
}
