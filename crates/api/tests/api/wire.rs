use flotilla_api::{
    binding::{Binding, BindingSpec},
    policy::{Overriders, Placement},
    work::WorkSpec,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::typed;

fn rewritten<T: Serialize + DeserializeOwned>(text: &str) -> String {
    serde_json::to_string(&typed::<T>(text.parse().unwrap())).unwrap()
}

/// Annotations hold these as text, so the order of fields shows.
#[test]
fn fields_are_written_in_gos_order() {
    let overriders = concat!(
        r#"{"plaintext":[{"path":"/a","operator":"remove","value":null}],"#,
        r#""imageOverrider":[{"predicate":{"path":"/b"},"component":"Tag","operator":"add","value":"c"}],"#,
        r#""argsOverrider":[{"containerName":"app","operator":"add"}],"#,
        r#""labelsOverrider":[{"operator":"add","value":{"a":"b"}}],"#,
        r#""fieldOverrider":[{"fieldPath":"/c","yaml":[{"subPath":"/d","operator":"replace","value":0}]}]}"#,
    );
    assert_eq!(rewritten::<Overriders>(overriders), overriders);
    let placement = concat!(
        r#"{"clusterAffinities":[{"affinityName":"a","labelSelector":{},"exclude":["b"],"#,
        r#""overflowAffinities":[{"affinityName":"c","clusterNames":["d"]}]}],"#,
        r#""clusterTolerations":[{"key":"e","operator":"Exists","effect":"NoExecute","tolerationSeconds":0}],"#,
        r#""spreadConstraints":[{"spreadByField":"cluster","maxGroups":2,"minGroups":1}],"#,
        r#""replicaScheduling":{"replicaSchedulingType":"Divided","replicaDivisionPreference":"Weighted"}}"#,
    );
    assert_eq!(rewritten::<Placement>(placement), placement);
}

#[test]
fn zero_values_go_and_explicit_falsehoods_stay() {
    let spec = r#"{"workload":{"manifests":[]},"suspendDispatching":false}"#;
    assert_eq!(rewritten::<WorkSpec>(spec), r#"{"workload":{},"suspendDispatching":false}"#);
}

#[test]
fn nulls_and_unknown_fields_are_tolerated() {
    let binding = json!({
        "metadata": {"creationTimestamp": null, "labels": null},
        "spec": {"resource": null, "replicas": null, "clusters": null, "fromTheFuture": 1},
        "status": null,
    });
    assert_eq!(typed::<Binding>(binding), Binding::default());
}

#[test]
fn a_binding_expects_works_where_it_is_needed_or_still_leaving() {
    let spec: BindingSpec = typed(json!({
        "clusters": [{"name": "chosen"}],
        "requiredBy": [{"clusters": [{"name": "chosen"}, {"name": "needed"}]}],
        "gracefulEvictionTasks": [
            {"fromCluster": "leaving"},
            {"fromCluster": "purged", "purgeMode": "Directly"},
            {"fromCluster": "purged-too", "purgeMode": "Immediately"},
        ],
        "suspension": {"dispatchingOnClusters": {"clusterNames": ["needed"]}, "scheduling": true},
    }));
    assert_eq!(Vec::from_iter(spec.expected_clusters()), ["chosen", "leaving", "needed"]);
    assert_eq!(["chosen", "needed"].map(|cluster| spec.suspends_dispatching(cluster)), [false, true]);
    assert!(spec.suspends_scheduling());
}

#[test]
fn a_workload_has_replicas_requirements_or_components() {
    let specs = [json!({}), json!({"replicas": 1}), json!({"replicaRequirements": {}}), json!({"components": [{}]})];
    assert_eq!(specs.map(|spec| typed::<BindingSpec>(spec).is_workload()), [false, true, true, true]);
}
