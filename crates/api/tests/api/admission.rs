use flotilla_api::{Time, admission, cluster::ClusterSpec, policy::PropagationSpec};
use serde_json::json;

use crate::typed;

#[test]
fn a_propagation_policy_gets_karmadas_defaults_once() {
    let import = json!({"apiVersion": "multicluster.x-k8s.io/v1alpha1", "kind": "ServiceImport"});
    let mut spec: PropagationSpec = typed(json!({
        "resourceSelectors": [import],
        "placement": {"spreadConstraints": [{}, {"spreadByLabel": "rack", "minGroups": 2}], "replicaScheduling": {}},
        "failover": {"application": {}},
    }));
    let expected = json!({
        "resourceSelectors": [{"apiVersion": import["apiVersion"], "kind": import["kind"], "namespace": "shop"}],
        "propagateDeps": true,
        "placement": {
            "spreadConstraints": [
                {"spreadByField": "cluster", "minGroups": 1},
                {"spreadByLabel": "rack", "minGroups": 2},
            ],
            "replicaScheduling": {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"},
        },
        "failover": {"application": {
            "decisionConditions": {"tolerationSeconds": 300}, "purgeMode": "Gracefully", "gracePeriodSeconds": 600,
        }},
        "priority": 0, "preemption": "Never", "schedulerName": "default-scheduler", "conflictResolution": "Abort",
    });
    for _ in 0..2 {
        admission::default_propagation_policy(&mut spec, "shop");
        assert_eq!(json!(spec), expected);
    }
}

#[test]
fn defaults_stay_out_where_they_do_not_apply() {
    let placement = json!({"replicaScheduling": {"replicaSchedulingType": "Duplicated"}});
    let failover = json!({"application": {"decisionConditions": {"tolerationSeconds": 0}, "purgeMode": "Never"}});
    let mut spec: PropagationSpec = typed(json!({"placement": placement, "failover": failover}));
    admission::default_propagation_policy(&mut spec, "");
    assert_eq!((json!(spec.placement), json!(spec.failover), spec.propagate_deps), (placement, failover, false));
}

#[test]
fn a_cluster_is_normalised() {
    let model = |grade, min, max| json!({"grade": grade, "ranges": [{"name": "cpu", "min": min, "max": max}]});
    let mut spec: ClusterSpec = typed(json!({
        "zone": "a",
        "taints": [{"key": "a", "effect": "NoSchedule"}, {"key": "b", "effect": "NoExecute"}],
        "resourceModels": [model(1, "2", "4"), model(0, "1", "2")],
    }));
    let expected = json!({
        "syncMode": "Push",
        "zones": ["a"],
        "taints": [
            {"key": "a", "effect": "NoSchedule"},
            {"key": "b", "effect": "NoExecute", "timeAdded": "1970-01-01T00:00:01Z"},
        ],
        "resourceModels": [model(0, "0", "2"), model(1, "2", "9223372036854775807")],
    });
    for second in [1, 2] {
        admission::default_cluster(&mut spec, Time::from_unix(second));
        assert_eq!(json!(spec), expected);
    }
}

#[test]
fn the_default_grades_cover_every_amount() {
    let models = admission::default_resource_models();
    let memory: Vec<_> = models.iter().map(|model| model.ranges[1].max.to_string()).collect();
    assert_eq!(memory, ["4Gi", "16Gi", "32Gi", "64Gi", "128Gi", "256Gi", "512Gi", "1Ti", "9223372036854775807"]);
    let cores: Vec<_> = models.iter().map(|model| model.ranges[0].min.value()).collect();
    assert_eq!(cores, [0, 1, 2, 4, 8, 16, 32, 64, 128]);
}

#[test]
fn parts_that_can_never_take_effect_are_named() {
    let invalid = json!({"matchExpressions": [{"key": "region", "operator": "In"}]});
    let spec = typed(json!({
        "resourceSelectors": [{"name": "a", "labelSelector": invalid}, {"labelSelector": invalid}, {"namespace": "b"}],
        "placement": {
            "clusterAffinities": [{"labelSelector": {}, "overflowAffinities": [{"fieldSelector": invalid}]}],
            "clusterTolerations": [{}, {"operator": "exists"}],
        },
    }));
    let found: Vec<_> = admission::check_propagation_policy(&spec, "a").into_iter().map(|fault| fault.field).collect();
    let expected = [
        "spec.resourceSelectors[1].labelSelector",
        "spec.resourceSelectors[2].namespace",
        "spec.placement.clusterAffinities[0].overflowAffinities[0].fieldSelector",
        "spec.placement.clusterTolerations[1].operator",
    ];
    assert_eq!(found, expected);

    let spec = typed(json!({
        "overrideRules": [{"targetCluster": {"labelSelector": invalid}}],
        "overriders": {"fieldOverrider": [{}]},
    }));
    let found: Vec<_> = admission::check_override_policy(&spec, "").iter().map(ToString::to_string).collect();
    let expected = [
        "spec.overrideRules[0].targetCluster.labelSelector: matches nothing: operator In needs at least one value",
        "spec.overriders: has no effect beside overrideRules",
    ];
    assert_eq!(found, expected);
}
