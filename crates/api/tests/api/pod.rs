use flotilla_api::pod::PodSpec;
use serde_json::json;

use crate::typed;

#[test]
fn requests_cover_containers_init_containers_and_overhead() {
    let pod: PodSpec = typed(json!({
        "containers": [
            {"resources": {"requests": {"cpu": 0.25, "memory": "1073741824", "example.com/gpu": 0, "storage": "1"}}},
            {"resources": {"requests": {"cpu": "250m"}, "limits": {"cpu": 4, "memory": "1Gi", "hugepages-2Mi": "4Mi"}}},
        ],
        "initContainers": [
            {"resources": {"requests": {"cpu": 1, "memory": "1Mi"}}},
            {"resources": {"limits": {"cpu": 2}}},
        ],
        "overhead": {"cpu": "100u"},
    }));
    assert_eq!(json!(pod.requests()), json!({"cpu": "1001m", "memory": "1Gi"}));
    assert_eq!(json!(pod.template_requests()), json!({"cpu": "2001m", "memory": "2Gi", "hugepages-2Mi": "4Mi"}));
}

#[test]
fn a_request_of_zero_is_not_replaced_by_the_limit() {
    let pod: PodSpec = typed(json!({"containers": [{"resources": {"requests": {"cpu": 0}, "limits": {"cpu": 1}}}]}));
    assert_eq!(pod.replica_requirements(), None);
}

#[test]
fn the_node_claim_holds_only_hard_demands() {
    let terms = json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": "disk", "operator": "Exists"}]}]});
    let pod: PodSpec = typed(json!({"affinity": {"nodeAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": terms,
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1}],
    }}}));
    assert_eq!(json!(pod.replica_requirements()), json!({"nodeClaim": {"hardNodeAffinity": terms}}));
}

#[test]
fn a_sidecar_counts_beside_the_containers_and_the_init_containers_after_it() {
    let asking = |cpu: &str, policy: &str| json!({"restartPolicy": policy, "resources": {"requests": {"cpu": cpu}}});
    for (init, cpu) in [
        ([asking("1", "Always"), asking("1", "")], "3"),
        ([asking("1", "Always"), asking("5", "")], "6"),
        ([asking("5", ""), asking("1", "Always")], "5"),
    ] {
        let pod: PodSpec = typed(json!({"initContainers": init, "containers": [asking("2", "")]}));
        assert_eq!(json!(pod.requests()), json!({"cpu": cpu}));
    }
}

#[test]
fn the_pods_own_resources_replace_those_of_its_containers() {
    let containers = json!([{"resources": {"requests": {"cpu": "1", "example.com/gpu": "1"}}}]);
    for (resources, wanted) in [
        (json!({"requests": {"cpu": "4"}}), json!({"cpu": "5", "example.com/gpu": "1"})),
        (
            json!({"limits": {"cpu": "4", "memory": "1Gi"}}),
            json!({"cpu": "2", "memory": "1Gi", "example.com/gpu": "1"}),
        ),
    ] {
        let pod: PodSpec = typed(json!({"resources": resources, "containers": containers, "overhead": {"cpu": "1"}}));
        assert_eq!(json!(pod.template_requests()), wanted);
    }
}
