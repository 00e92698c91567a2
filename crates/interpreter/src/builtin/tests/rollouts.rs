use flotilla_api::{keys, work::Health};

use super::*;

const GENERATION: i64 = 2;

/// A workload that wants two replicas in each cluster, and whose last generation was observed.
fn template(kind: &str, partition: i64) -> Value {
    let spec =
        json!({"replicas": 2, "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": partition}}});
    object(
        "apps/v1",
        kind,
        json!({"metadata": {"generation": GENERATION}, "spec": spec, "status": {"observedGeneration": 1}}),
    )
}

/// What reaches the hub from a member that has the current template and has observed it, unless `status` says else.
fn report(template: &Value, cluster: &str, status: Value) -> AggregatedStatusItem {
    let mut member = template.clone();
    member["metadata"] = json!({"generation": 9, "annotations": {keys::TEMPLATE_GENERATION: GENERATION.to_string()}});
    member["status"] = json!({"observedGeneration": 9});
    json_patch::merge(&mut member["status"], &status);
    let health = if rules(&member).health(&member).unwrap() { "Healthy" } else { "Unhealthy" };
    item(cluster, health, rules(&member).reflect_status(&member).unwrap().unwrap())
}

fn pods(all: i64, updated: i64, ready: i64) -> Value {
    json!({"replicas": all, "updatedReplicas": updated, "readyReplicas": ready, "availableReplicas": ready,
           "desiredNumberScheduled": 2, "updatedNumberScheduled": updated, "numberAvailable": ready})
}

/// The result of `kubectl rollout status`.
fn rolled_out(template: &Value) -> bool {
    let count = |field: &str| template["status"][field].as_i64().unwrap_or(0);
    let partition = template["spec"]["updateStrategy"]["rollingUpdate"]["partition"].as_i64().unwrap();
    let (updated, desired) = (count("updatedReplicas"), count("desiredNumberScheduled"));
    count("observedGeneration") >= GENERATION
        && match template["kind"].as_str().unwrap() {
            "Deployment" => updated >= 2 && count("replicas") <= updated && count("availableReplicas") >= updated,
            "StatefulSet" => count("readyReplicas") >= 2 && updated >= 2 - partition,
            _ => count("updatedNumberScheduled") >= desired && count("numberAvailable") >= desired,
        }
}

fn condition(template: &Value, kind: &str) -> String {
    let found = conditions::find(&template["status"], kind);
    format!("{} {}", found["status"].as_str().unwrap_or("absent"), found["reason"].as_str().unwrap_or_default())
}

#[test]
fn a_rollout_waits_for_the_slower_member_whatever_came_before() {
    for kind in ["Deployment", "StatefulSet", "DaemonSet"] {
        let start = template(kind, 0);
        let mut unobserved = pods(2, 2, 2);
        unobserved["observedGeneration"] = json!(8);
        let mut outdated = report(&start, "b", pods(2, 2, 2));
        outdated.status.as_mut().unwrap()["resourceTemplateGeneration"] = json!(1);
        let unreachable = item("b", "Unknown", report(&start, "b", pods(2, 2, 2)).status.unwrap());
        let mut slow = vec![outdated, unreachable, item("b", "Unknown", Value::Null)];
        let underway = [unobserved, pods(0, 0, 0), pods(1, 1, 1), pods(2, 0, 2), pods(2, 1, 2), pods(2, 2, 1)];
        slow.extend(underway.map(|status| report(&start, "b", status)));

        for (earlier, later) in slow.iter().flat_map(|earlier| slow.iter().map(move |later| (earlier, later))) {
            let mut template = start.clone();
            for (fast, slow) in [(pods(2, 1, 1), earlier), (pods(2, 2, 2), later)] {
                aggregate(&mut template, &[report(&start, "a", fast), slow.clone()]);
                assert!(!rolled_out(&template), "{kind} with {earlier:?}, then {later:?}");
            }
            aggregate(&mut template, &["a", "b"].map(|cluster| report(&start, cluster, pods(2, 2, 2))));
            assert!(rolled_out(&template), "{kind}");
        }
    }
}

#[test]
fn honest_sums_do_not_hold_back_the_observed_generation() {
    let mut deployment = template("Deployment", 0);
    let items = [report(&deployment, "a", pods(2, 2, 2)), report(&deployment, "b", pods(3, 1, 2))];
    let status = aggregate(&mut deployment, &items);
    assert_eq!([&status["observedGeneration"], &status["replicas"], &status["updatedReplicas"]], [2, 5, 3]);
}

#[test]
fn an_unreachable_member_does_not_reopen_a_finished_rollout() {
    let mut deployment = template("Deployment", 0);
    let done = ["a", "b"].map(|cluster| report(&deployment, cluster, pods(2, 2, 2)));
    aggregate(&mut deployment, &done);
    let status = aggregate(&mut deployment, &[done[0].clone(), item("b", "Unknown", Value::Null)]);
    assert_eq!([&status["observedGeneration"], &status["readyReplicas"]], [2, 2]);
    assert_eq!(condition(&deployment, "Available"), "Unknown MemberStatusUnknown");
}

#[test]
fn a_partition_applies_to_each_member() {
    let mut set = template("StatefulSet", 1);
    for (updated, finished) in [(0, false), (1, true)] {
        let items = [report(&set, "a", pods(2, 1, 2)), report(&set, "b", pods(2, updated, 2))];
        assert_eq!(items[1].health == Some(Health::Healthy), finished);
        aggregate(&mut set, &items);
        assert_eq!(rolled_out(&set), finished);
    }
}

#[test]
fn a_stateful_set_as_karmada_reflects_it_catches_up_once_healthy() {
    let mut status = pods(2, 2, 2);
    json_patch::merge(&mut status, &json!({"generation": 9, "resourceTemplateGeneration": GENERATION}));
    for (health, observed) in [("Unhealthy", 1), ("Healthy", 2)] {
        let summed = aggregate(&mut template("StatefulSet", 0), &[item("a", health, status.clone())]);
        assert_eq!(summed["observedGeneration"], observed);
    }
}

#[test]
fn having_no_member_is_caught_up_only_with_no_replicas() {
    for kind in ["Deployment", "StatefulSet", "ReplicaSet", "DaemonSet"] {
        assert_eq!(aggregate(&mut template(kind, 0), &[])["observedGeneration"], 1);
    }
    let mut idle = template("Deployment", 0);
    idle["spec"]["replicas"] = json!(0);
    assert_eq!(aggregate(&mut idle, &[])["observedGeneration"], 2);
    assert_eq!(condition(&idle, "Available"), "True MinimumReplicasAvailable");
}

#[test]
fn a_new_deployment_needs_no_write_before_a_member_reports() {
    let mut deployment = template("Deployment", 0);
    deployment["status"] = json!({});
    let delivered = report(&deployment, "a", json!({"observedGeneration": null}));
    assert_eq!(aggregate(&mut deployment, &[delivered, item("b", "Unknown", Value::Null)]), json!({}));
}

#[test]
fn deployment_conditions_follow_the_worst_member() {
    let with = |mut status: Value, available: &str, reason: &str| {
        status["conditions"] = json!([{"type": "Available", "status": available},
                                      {"type": "Progressing", "status": "True", "reason": reason}]);
        status
    };
    let mut deployment = template("Deployment", 0);
    for (slower, available, progressing, observed) in [
        (pods(2, 2, 0), "False MinimumReplicasUnavailable", "True ReplicaSetUpdated", 2),
        (
            with(pods(3, 1, 2), "True", "ReplicaSetUpdated"),
            "True MinimumReplicasAvailable",
            "True ReplicaSetUpdated",
            2,
        ),
        (pods(0, 0, 0), "False MinimumReplicasUnavailable", "True ReplicaSetUpdated", 1),
        (
            with(pods(0, 0, 0), "False", "ProgressDeadlineExceeded"),
            "False MinimumReplicasUnavailable",
            "False ProgressDeadlineExceeded",
            2,
        ),
        (pods(2, 2, 2), "True MinimumReplicasAvailable", "True NewReplicaSetAvailable", 2),
    ] {
        let items = [report(&deployment, "a", pods(2, 2, 2)), report(&deployment, "b", slower)];
        assert_eq!(aggregate(&mut deployment, &items)["observedGeneration"], observed);
        assert_eq!(
            [condition(&deployment, "Available"), condition(&deployment, "Progressing")],
            [available, progressing]
        );
    }
}

#[test]
fn old_pods_do_not_make_a_stuck_rollout_healthy() {
    let mut deployment = template("Deployment", 0);
    let mut stuck = pods(4, 2, 2);
    assert_eq!(report(&deployment, "a", stuck.clone()).health, Some(Health::Unhealthy));
    stuck["conditions"] = json!([{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]);
    let items = [report(&deployment, "a", stuck)];
    assert_eq!(aggregate(&mut deployment, &items)["observedGeneration"], GENERATION);
    assert_eq!(condition(&deployment, "Progressing"), "False ProgressDeadlineExceeded");
}

#[test]
fn full_copies_of_helms_and_fluxs_workloads_show_the_worst_off_member() {
    let (helm, chosen) = ("meta.helm.sh/release-name", "flotilla.io/replica-counters");
    for (metadata, is_duplicated, shown) in [
        (json!({"annotations": {helm: "shop"}}), true, [2, 1]),
        (json!({"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}), true, [2, 1]),
        (json!({"annotations": {chosen: "worst-member"}}), true, [2, 1]),
        (json!({"annotations": {helm: "shop", chosen: "sum"}}), true, [4, 3]),
        (json!({"annotations": {helm: "shop", chosen: "worst-member"}}), false, [4, 3]),
        (json!({"annotations": {helm: "shop"}}), false, [4, 3]),
        (json!({}), true, [4, 3]),
    ] {
        for kind in ["Deployment", "StatefulSet", "ReplicaSet"] {
            let mut workload = template(kind, 0);
            json_patch::merge(&mut workload["metadata"], &metadata);
            let items = [report(&workload, "a", pods(2, 2, 2)), report(&workload, "b", pods(2, 2, 1))];
            let status = aggregate(&mut crate::with_replica_counters(&workload, is_duplicated).into_owned(), &items);
            assert_eq!([&status["replicas"], &status["readyReplicas"]], shown, "{kind} {metadata}");
        }
    }
}

#[test]
fn members_that_finished_at_another_scale_do_not_hold_helm_up() {
    let mut workload = template("Deployment", 0);
    workload["metadata"]["annotations"] = json!({"flotilla.io/replica-counters": "worst-member"});
    let scaled = |cluster, count| {
        let mut overridden = workload.clone();
        overridden["spec"]["replicas"] = json!(count);
        report(&overridden, cluster, pods(count, count, count))
    };
    let items = [scaled("standby", 0), scaled("large", 5)];
    let status = aggregate(&mut workload, &items);
    assert_eq!([&status["replicas"], &status["availableReplicas"], &status["observedGeneration"]], [2, 2, 2]);

    workload["metadata"]["annotations"] = json!({"flotilla.io/replica-counters": "least"});
    assert!(rules(&workload).aggregate_status(&workload, &items).unwrap_err().0.contains("must be sum or"));
}
