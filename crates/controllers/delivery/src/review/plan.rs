//! Which Clusters and Works concern a review, and the Work that takes a missed deletion to an agent.

use flotilla_api::{cluster::Cluster, conditions, identity::IDENTIFIED, keys};
use flotilla_apply::Target;
use flotilla_hub::Cached;
use flotilla_work::{Reason, Review, WorkView, conditions::REMOVAL_PENDING};
use serde_json::{Value, json};

/// Whether flotilla's agent serves the Cluster.
pub(super) fn has_our_agent(cluster: &Cached<Cluster>) -> bool {
    cluster.shared().is_ok_and(|it| it.is_pull() && conditions::find(&it.status.conditions, IDENTIFIED).is_some())
}

/// Whether an agent has asked about `work`.
pub(super) fn is_asked_for(work: &WorkView) -> bool {
    let has_asked =
        conditions::is_true(&work.status.conditions, REMOVAL_PENDING) || Review::recorded(&work.object).is_some();
    has_asked && work.object.is_deleting() && work.object.has_finalizer(keys::WORK_FINALIZER)
}

/// The objects that the agent would delete, and so those that the guard and the brake are asked about.
pub(super) fn to_delete<'a>(work: &'a WorkView, review: &Review, cluster: &Cluster) -> Vec<&'a Target> {
    let is_preserved = |target: &Target| {
        work.preserves || review.preserve || (target.is_namespace() && cluster.metadata.is_deleting())
    };
    let targets = work.manifests.iter().map(|manifest| &manifest.target);
    targets.filter(|target| !review.reason.keeps(target) && !is_preserved(target)).collect()
}

/// Whether anything is left to do on the member for a Work that is gone for `reason`.
pub(super) fn has_leftovers(work: &WorkView, reason: &Reason) -> bool {
    work.manifests.iter().any(|manifest| !reason.keeps(&manifest.target))
}

/// The Work `gone` once more, to be deleted at once. It is suspended, so nothing of it is applied.
pub(super) fn revived(mut gone: Value) -> Value {
    let kept = ["namespace", "name", "labels", "annotations", "ownerReferences"];
    if let Some(metadata) = gone["metadata"].as_object_mut() {
        metadata.retain(|field, _| kept.contains(&field.as_str()));
    }
    gone["metadata"]["finalizers"] = json!([keys::WORK_FINALIZER]);
    gone["spec"]["suspendDispatching"] = true.into();
    gone["status"] = json!({});
    gone
}

#[cfg(test)]
mod tests {
    use flotilla_informer::Object;

    use super::*;

    fn work(kinds: &[&str]) -> Value {
        let manifest = |kind| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "x"}});
        let metadata = json!({"namespace": "karmada-es-a", "name": "w", "uid": "u", "labels": {keys::WORK_ID: "id"},
            "deletionTimestamp": "2026-01-01T00:00:00Z", "finalizers": [keys::WORK_FINALIZER]});
        json!({"apiVersion": "v1", "kind": "Work", "metadata": metadata,
            "spec": {"workload": {"manifests": Vec::from_iter(kinds.iter().map(manifest))}}})
    }

    fn view(work: &Value) -> WorkView {
        WorkView::outline(&Object::from_value(work).unwrap()).unwrap()
    }

    #[test]
    fn only_what_the_agent_would_delete_is_put_to_the_guard() {
        let work = view(&work(&["PersistentVolumeClaim", "Namespace", "Secret"]));
        let (joined, mut leaving) = (Cluster::default(), Cluster::default());
        leaving.metadata.deletion_timestamp = Some(flotilla_api::Time::from_unix(1));
        for (review, cluster, count) in [
            (Reason::Deleted.into(), &joined, 3),
            (Reason::Requested.into(), &joined, 2),
            (Reason::Requested.into(), &leaving, 1),
            (Review { preserve: true, ..Reason::Deleted.into() }, &leaving, 0),
            (Reason::Successor.into(), &joined, 0),
        ] {
            assert_eq!(to_delete(&work, &review, cluster).len(), count, "{review:?}");
        }
    }

    #[test]
    fn a_work_of_karmadas_agent_is_not_reviewed() {
        let mut work = work(&["Secret"]);
        assert!(!is_asked_for(&view(&work)));
        work["status"] = json!({"conditions": [flotilla_api::Condition::new(REMOVAL_PENDING, true, "R", "")]});
        assert!(is_asked_for(&view(&work)));
    }

    #[test]
    fn a_revived_work_owns_the_same_objects_and_applies_none() {
        let revived = view(&revived(work(&["Secret"])));
        assert!(revived.is_suspended && revived.is_admitted() && !revived.object.is_deleting());
        assert_eq!((revived.id.as_str(), revived.object.uid()), ("id", ""));
    }
}
