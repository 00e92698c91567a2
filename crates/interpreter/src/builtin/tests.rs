mod jobs;
mod rollouts;

use serde_json::json;

use super::*;
use crate::fixtures::{item, object};

fn rules(object: &Value) -> &'static dyn Rules {
    rules_for(&Gvk::of(object).unwrap())
}

/// Stores the aggregated status in `template`, having checked that aggregating again would write nothing.
fn aggregate(template: &mut Value, items: &[AggregatedStatusItem]) -> Value {
    let status = rules(template).aggregate_status(template, items).unwrap();
    template["status"] = status.clone();
    assert_eq!(rules(template).aggregate_status(template, items).as_ref(), Ok(&status), "not stable");
    status
}

fn members(statuses: &[Value]) -> Vec<AggregatedStatusItem> {
    statuses.iter().zip(["a", "b", "c"]).map(|(status, cluster)| item(cluster, "Healthy", status.clone())).collect()
}

#[test]
fn replicas_are_counted_and_revised() {
    for (api_version, kind, spec, count, revised) in [
        ("apps/v1", "Deployment", json!({"replicas": 3}), 3, json!({"replicas": 9})),
        ("apps/v1", "StatefulSet", json!({"replicas": 0}), 0, json!({"replicas": 9})),
        ("apps/v1", "ReplicaSet", json!({}), 0, json!({})),
        ("batch/v1", "Job", json!({"parallelism": 4}), 4, json!({"parallelism": 9})),
        (
            "batch/v1",
            "Job",
            json!({"parallelism": 4, "completions": 2}),
            2,
            json!({"parallelism": 9, "completions": 2}),
        ),
    ] {
        let mut workload = object(api_version, kind, json!({"spec": spec}));
        assert_eq!(rules(&workload).replicas(&workload, false), Ok(Replicas { count, requirements: None }));
        rules(&workload).revise_replicas(&mut workload, 9).unwrap();
        assert_eq!(workload["spec"], revised);
    }
    let quoted = object("apps/v1", "Deployment", json!({"spec": {"replicas": "3"}}));
    assert!(rules(&quoted).replicas(&quoted, false).unwrap_err().0.starts_with("spec.replicas"));
}

#[test]
fn dependencies_are_found_wherever_a_pod_names_them() {
    let spec = json!({
        "serviceAccountName": "sa",
        "imagePullSecrets": [{"name": "pull"}, {}],
        "initContainers": [{"envFrom": [{"configMapRef": {"name": "init"}}, {"secretRef": {"name": "pull"}}]}],
        "containers": [{"env": [{"valueFrom": {"secretKeyRef": {"name": "key"}}}, {"value": "x"}]}],
        "volumes": [
            {"configMap": {"name": "files"}}, {"secret": {"secretName": "tls"}},
            {"csi": {"nodePublishSecretRef": {"name": "csi"}}},
            {"projected": {"sources": [{"configMap": {"name": "both"}}, {"secret": {"name": "both"}}]}},
            {"persistentVolumeClaim": {"claimName": "shared"}}, {"persistentVolumeClaim": {"claimName": "data"}},
        ],
    });
    let of_pod = "ConfigMap/both ConfigMap/files ConfigMap/init Secret/both Secret/csi Secret/key Secret/pull \
                  Secret/tls ServiceAccount/sa PersistentVolumeClaim/data PersistentVolumeClaim/shared";
    let set = json!({"template": {"spec": spec}, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]});
    for (api_version, kind, spec, expected) in [
        ("v1", "Pod", spec.clone(), of_pod),
        ("v1", "Pod", json!({"serviceAccountName": "default"}), ""),
        ("apps/v1", "DaemonSet", set.clone(), of_pod),
        ("batch/v1", "CronJob", json!({"jobTemplate": {"spec": set}}), of_pod),
        ("apps/v1", "StatefulSet", set, &of_pod.replace(" PersistentVolumeClaim/data", "")),
        ("networking.k8s.io/v1", "Ingress", json!({"tls": [{"secretName": "tls"}, {"hosts": []}]}), "Secret/tls"),
        ("multicluster.x-k8s.io/v1alpha1", "ServiceImport", json!({}), "Service/derived-one EndpointSlice/"),
    ] {
        let parent = object(api_version, kind, json!({"spec": spec}));
        let references = rules(&parent).dependencies(&parent).unwrap();
        let names: Vec<_> = references.iter().map(|found| format!("{}/{}", found.kind, found.name)).collect();
        assert_eq!(names.join(" "), expected, "{kind}");
        assert!(references.iter().all(|found| found.namespace == "ns"));
    }
}

#[test]
fn members_keep_what_they_filled_in() {
    let spec = |spec: Value| json!({"spec": spec});
    let job =
        spec(json!({"selector": {"matchLabels": {"uid": "1"}}, "template": {"metadata": {"labels": {"uid": "1"}}}}));
    let token = |data| json!({"type": "kubernetes.io/service-account-token", "data": data});
    let pod = |image, mounts| {
        spec(json!({"nodeName": "n", "containers": [{"name": "c", "image": image, "volumeMounts": mounts}]}))
    };
    let service = spec(json!({"clusterIP": "10.0.0.1", "healthCheckNodePort": 30000, "ipFamilies": ["IPv6"]}));
    let ports = |ports: &[(&str, u16, u16)]| {
        let port = |(name, port, node): &(&str, u16, u16)| json!({"name": name, "port": port, "nodePort": node});
        spec(json!({"type": "NodePort", "ports": Value::from_iter(ports.iter().map(port))}))
    };
    for (api_version, kind, desired, observed, expected) in [
        ("batch/v1", "Job", spec(json!({})), job.clone(), job),
        ("v1", "Service", spec(json!({})), service.clone(), service),
        ("v1", "Service", spec(json!({})), spec(json!({"clusterIP": ""})), spec(json!({}))),
        ("v1", "Secret", token(Value::Null), token(json!({"t": "eA=="})), token(json!({"t": "eA=="}))),
        ("v1", "Secret", json!({"data": {"t": "1"}}), json!({"data": {"t": "2"}}), json!({"data": {"t": "1"}})),
        ("v1", "PersistentVolumeClaim", json!({}), spec(json!({"volumeName": "v"})), spec(json!({"volumeName": "v"}))),
        ("v1", "PersistentVolume", json!({}), spec(json!({"claimRef": {"a": 1}})), spec(json!({"claimRef": {"a": 1}}))),
        ("v1", "Pod", spec(json!({"containers": [{"name": "c", "image": "new"}]})), pod("old", [1]), pod("new", [1])),
        (
            "v1",
            "Service",
            ports(&[("a", 1, 0), ("renamed", 2, 0), ("c", 3, 0), ("pinned", 4, 33), ("new", 9, 0)]),
            ports(&[("a", 9, 31), ("b", 2, 32), ("c", 3, 33), ("pinned", 4, 34)]),
            ports(&[("a", 1, 31), ("renamed", 2, 32), ("c", 3, 0), ("pinned", 4, 33), ("new", 9, 0)]),
        ),
    ] {
        let [mut desired, observed, expected] =
            [desired, observed, expected].map(|rest| object(api_version, kind, rest));
        rules(&desired).retain(&mut desired, &observed).unwrap();
        assert_eq!(desired, expected);
    }
}

#[test]
fn health_follows_each_kind() {
    let ready = |status| json!({"phase": "Running", "conditions": [{"type": "Ready", "status": status}]});
    let address = json!({"loadBalancer": {"ingress": [{"hostname": "lb"}]}});
    let daemons =
        |available| json!({"desiredNumberScheduled": 2, "updatedNumberScheduled": 2, "numberAvailable": available});
    let rolled = |updated, available| json!({"updatedReplicas": updated, "availableReplicas": available});
    let available = |status| json!({"conditions": [{"type": "Available", "status": status}]});
    for (api_version, kind, healthy, unhealthy) in [
        ("apiregistration.k8s.io/v1", "APIService", available("True"), available("False")),
        ("apps/v1", "Deployment", rolled(2, 2), rolled(1, 2)),
        ("apps/v1", "StatefulSet", rolled(2, 2), rolled(2, 1)),
        ("apps/v1", "ReplicaSet", rolled(0, 2), json!({"availableReplicas": 2, "observedGeneration": 1})),
        ("apps/v1", "DaemonSet", daemons(2), daemons(1)),
        ("v1", "Pod", ready("True"), ready("False")),
        ("v1", "Pod", json!({"phase": "Succeeded"}), json!({"phase": "Failed"})),
        ("v1", "Service", address.clone(), json!({"loadBalancer": {"ingress": [{}]}})),
        ("networking.k8s.io/v1", "Ingress", address, json!({})),
        ("v1", "PersistentVolumeClaim", json!({"phase": "Bound"}), json!({"phase": "Pending"})),
        ("policy/v1", "PodDisruptionBudget", json!({"currentHealthy": 1}), json!({"desiredHealthy": 1})),
    ] {
        let member = |status| {
            object(api_version, kind, json!({"spec": {"replicas": 2, "type": "LoadBalancer"}, "status": status}))
        };
        let health = [member(healthy), member(unhealthy)].map(|member| rules(&member).health(&member));
        assert_eq!(health, [Ok(true), Ok(false)], "{kind}");
    }
}

#[test]
fn reflected_status_has_karmadas_fields() {
    let metadata = json!({"generation": 7, "annotations": {flotilla_api::keys::TEMPLATE_GENERATION: "3"}});
    let status = json!({"observedGeneration": 7, "readyReplicas": 0, "collisionCount": 1, "failed": 1, "ready": 1,
                        "conditions": [{"type": "Available", "status": "True"}]});
    let with_generations = |mut counters: Value| {
        json_patch::merge(
            &mut counters,
            &json!({"generation": 7, "observedGeneration": 7, "resourceTemplateGeneration": 3}),
        );
        Some(counters)
    };
    let daemons =
        json!({"currentNumberScheduled": 0, "desiredNumberScheduled": 0, "numberMisscheduled": 0, "numberReady": 0});
    let budget = json!({"currentHealthy": 0, "desiredHealthy": 0, "disruptionsAllowed": 0, "expectedPods": 0});
    for (api_version, kind, expected) in [
        ("apps/v1", "Deployment", with_generations(json!({}))),
        ("apps/v1", "StatefulSet", with_generations(json!({"replicas": 0, "availableReplicas": 0}))),
        ("apps/v1", "ReplicaSet", with_generations(json!({"replicas": 0}))),
        ("apps/v1", "DaemonSet", with_generations(daemons)),
        ("batch/v1", "Job", Some(json!({"failed": 1, "conditions": status["conditions"]}))),
        ("policy/v1", "PodDisruptionBudget", Some(budget)),
        ("autoscaling/v2", "HorizontalPodAutoscaler", Some(json!({"desiredReplicas": 0, "currentMetrics": null}))),
        ("v1", "Service", None),
        ("v1", "Pod", Some(status.clone())),
    ] {
        let member = object(api_version, kind, json!({"metadata": metadata, "status": status}));
        assert_eq!(rules(&member).reflect_status(&member), Ok(expected), "{kind}");
        assert_eq!(rules(&member).reflect_status(&object(api_version, kind, json!({}))), Ok(None), "{kind}");
    }
}

#[test]
fn addresses_are_merged_and_sorted() {
    let (http, https) = (json!({"port": 80, "protocol": "TCP"}), json!({"port": 443, "protocol": "TCP"}));
    let balancer = |entries| json!({"loadBalancer": {"ingress": entries}});
    let items = members(&[
        balancer(json!([{"ip": "10.0.0.2", "ports": [https]}, {"hostname": "z"}])),
        balancer(json!([{"ip": "10.0.0.2", "ipMode": "VIP", "ports": [https, http]}, {"hostname": "b"}])),
    ]);
    let mut service = object("v1", "Service", json!({"spec": {"type": "LoadBalancer"}}));
    let united =
        json!([{"hostname": "b"}, {"hostname": "z"}, {"ip": "10.0.0.2", "ipMode": "VIP", "ports": [http, https]}]);
    assert_eq!(aggregate(&mut service, &items), balancer(united));
    assert_eq!(aggregate(&mut service, &[]), json!({"loadBalancer": {}}));
    assert_eq!(aggregate(&mut object("v1", "Service", json!({})), &items), Value::Null);
}

#[test]
fn the_worst_phase_wins_and_silence_is_pending() {
    for (kind, phases, expected) in [
        ("PersistentVolumeClaim", &["Bound", "Bound"][..], "Bound"),
        ("PersistentVolumeClaim", &["Bound", ""], "Pending"),
        ("PersistentVolumeClaim", &[], "Pending"),
        ("PersistentVolumeClaim", &["Lost", "Pending"], "Lost"),
        ("PersistentVolume", &["Released", "Bound", "Available"], "Available"),
        ("Pod", &["Succeeded", "Running"], "Running"),
        ("Pod", &["Succeeded", ""], "Pending"),
        ("Pod", &["", "Failed"], "Failed"),
    ] {
        let status = |phase: &&str| if phase.is_empty() { Value::Null } else { json!({"phase": phase}) };
        let items = members(&phases.iter().map(status).collect::<Vec<_>>());
        assert_eq!(aggregate(&mut object("v1", kind, json!({})), &items), json!({"phase": expected}), "{phases:?}");
    }
}

#[test]
fn a_running_container_never_shares_a_name_with_a_terminated_one() {
    let in_state =
        |state: &str| json!({"phase": "Running", "containerStatuses": [{"name": "app", "state": {state: {}}}]});
    let mut pod = object("v1", "Pod", json!({"spec": {"restartPolicy": "Never"}}));
    let mut names = |states: [&str; 2]| {
        let status = aggregate(&mut pod, &members(&states.map(in_state)));
        [0, 1].map(|position| status["containerStatuses"][position]["name"].clone())
    };
    assert_eq!(names(["running", "running"]), ["", ""]);
    assert_eq!(names(["terminated", "running"]), ["", "b/app"]);
    assert_eq!(names(["terminated", "terminated"]), ["", ""]);
}

#[test]
fn a_pod_is_ready_while_it_is_in_every_cluster() {
    let ready = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    let mut pod = object("v1", "Pod", json!({"status": {"qosClass": "BestEffort"}}));
    let mut readiness = |other: &Value| {
        aggregate(&mut pod, &members(&[ready.clone(), other.clone()]))["conditions"][0]["status"].clone()
    };
    assert_eq!(
        [readiness(&Value::Null), readiness(&ready), readiness(&Value::Null)],
        [Value::Null, json!("True"), json!("False")]
    );
    assert_eq!(pod["status"]["qosClass"], "BestEffort");
}

#[test]
fn counters_add_up_without_overflow() {
    let budget = json!({"currentHealthy": 2, "expectedPods": i32::MAX, "disruptedPods": {"p": "2026-01-01T00:00:00Z"}});
    let status =
        aggregate(&mut object("policy/v1", "PodDisruptionBudget", json!({})), &members(&[budget.clone(), budget]));
    let disrupted = json!({"a/p": "2026-01-01T00:00:00Z", "b/p": "2026-01-01T00:00:00Z"});
    assert_eq!(
        status,
        json!({"currentHealthy": 4, "desiredHealthy": 0, "disruptionsAllowed": 0, "expectedPods": i32::MAX, "disruptedPods": disrupted})
    );

    let mut autoscaler = object("autoscaling/v2", "HorizontalPodAutoscaler", json!({}));
    let status = aggregate(&mut autoscaler, &members(&[json!({"desiredReplicas": 1}), json!({"desiredReplicas": 2})]));
    assert_eq!(status, json!({"desiredReplicas": 3, "currentMetrics": null}));
    let garbled = rules(&autoscaler).aggregate_status(&autoscaler, &members(&[json!({"desiredReplicas": "1"})]));
    assert!(garbled.unwrap_err().0.starts_with("desiredReplicas of cluster a"));
}
