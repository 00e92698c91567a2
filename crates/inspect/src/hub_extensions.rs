//! APIServices and conversion webhooks that the hub obeys although their pods run only on members.

use flotilla_api::{Gvk, ObjectMeta, keys};
use flotilla_informer::{ListOptions, Object};

use crate::{HubReader, NotSeen, Problem};

static KINDS: [Gvk; 2] = [
    Gvk::fixed("apiregistration.k8s.io/v1", "APIService"),
    Gvk::fixed("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
];
const REMEDY: &str = "uninstall its chart from the hub and install it on each member, as docs/helm.md says";

/// The problems of those that a policy sends.
pub(crate) async fn problems(hub: &HubReader, not_seen: &mut NotSeen) -> Vec<Problem> {
    let mut problems = Vec::new();
    for gvk in &KINDS {
        let listed = hub.list_raw(gvk, &ListOptions::all().having_label(keys::CLUSTER_POLICY_ID)).await;
        let objects = not_seen.unless_failed(listed, ("APIServices and CRDs", "their problems")).unwrap_or_default();
        problems.extend(objects.iter().filter_map(|object| problem_of(object)));
    }
    problems
}

/// The problem of `object`, if it is of such a kind and has one.
pub(crate) fn problem_of(object: &Object) -> Option<Problem> {
    KINDS.iter().find(|gvk| *gvk == object.gvk())?;
    object.metadata::<ObjectMeta>().ok()?.claiming_policy()?;
    let spec: serde_json::Value = object.spec().ok()?;
    let effect = if spec["service"].is_object() {
        "its API fails on the hub, and no namespace there can finish deleting"
    } else if spec["conversion"]["webhook"]["clientConfig"]["service"].is_object()
        && spec["versions"].as_array().is_some_and(|versions| versions.len() > 1)
    {
        "the hub cannot convert its objects, and fails every request for another version than the stored one"
    } else {
        return None;
    };
    Some(Problem::new(format!("{object} names a Service whose pods run only on members, so {effect}"), REMEDY))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_what_is_sent_and_calls_a_service_is_reported() {
        let what = |gvk: &Gvk, is_sent: bool, spec: Value| {
            let annotations = if is_sent { json!({keys::CLUSTER_POLICY_NAME: "all"}) } else { json!({}) };
            let labels = if is_sent { json!({keys::CLUSTER_POLICY_ID: "id"}) } else { json!({}) };
            let value = json!({"apiVersion": gvk.api_version(), "kind": gvk.kind(), "spec": spec,
                "metadata": {"name": "x", "labels": labels, "annotations": annotations}});
            problem_of(&Object::from_value(&value).unwrap()).map(|problem| problem.what)
        };
        let ([api_service, crd], service) = (&KINDS, json!({"service": {"namespace": "a", "name": "b"}}));
        let converted = |versions| json!({"conversion": {"webhook": {"clientConfig": service}}, "versions": versions});
        assert!(what(api_service, true, service.clone()).unwrap().contains("no namespace there can finish deleting"));
        assert!(what(crd, true, converted(json!([{}, {}]))).unwrap().contains("cannot convert"));
        assert_eq!(what(api_service, false, service.clone()), None);
        assert_eq!(what(api_service, true, json!({})), None);
        assert_eq!(what(crd, true, converted(json!([{}]))), None);
    }
}
