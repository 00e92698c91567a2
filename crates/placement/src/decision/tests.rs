//! Placements by example.

use serde_json::{Value, json};

use crate::fixtures::{Hub, cluster, divided, merged, typed};
use crate::{ExclusionReason, decide, edit};

fn hub(replicas: i32, placement: Value) -> Hub {
    Hub::new([cluster("a", 4), cluster("b", 8), cluster("c", 12)], replicas, placement)
}

fn only(names: &[&str]) -> Value {
    json!({"clusterAffinity": {"clusterNames": names}})
}

fn terms(first: &[&str], second: &[&str]) -> Value {
    let term = |name, clusters| json!({"affinityName": name, "clusterNames": clusters});
    json!({"clusterAffinities": [term("first", first), term("second", second)]})
}

fn spread(field: &str, min: i64, max: i64) -> Value {
    json!({"spreadByField": field, "minGroups": min, "maxGroups": max})
}

fn tainted(key: &str) -> Value {
    json!({"spec": {"taints": [{"key": key, "effect": "NoSchedule"}]}})
}

fn lacking_the_api(discovery_failed: &str) -> Value {
    let conditions = json!([{"type": "InvalidAPIEnablements", "status": discovery_failed}]);
    json!({"status": {"apiEnablements": [{"groupVersion": "v1"}], "conditions": conditions}})
}

fn serving_the_api() -> Value {
    json!({"status": {"apiEnablements": cluster("", 0)["status"]["apiEnablements"]}})
}

fn leaving() -> Value {
    json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}})
}

#[test]
fn each_strategy_divides_in_its_own_way() {
    let rule = |names: &[&str], weight| json!({"targetCluster": {"clusterNames": names}, "weight": weight});
    let weighted = |rules| json!({"replicaScheduling": {"weightPreference": {"staticWeightList": rules}}});
    for (replicas, placement, expected) in [
        (30, json!({}), "a:30 b:30 c:30 Success"),
        (2, divided("static"), "a:1 b:1 Success"),
        (9, weighted(json!([rule(&["a", "b"], 1), rule(&["b"], 2)])), "a:3 b:6 Success"),
        (3, weighted(json!([rule(&["elsewhere"], 1)])), "a:1 b:1 c:1 Success"),
        (12, divided("dynamic"), "a:2 b:4 c:6 Success"),
        (25, divided("dynamic"), "Unschedulable"),
        (12, divided("aggregated"), "c:12 Success"),
        (15, divided("aggregated"), "b:6 c:9 Success"),
    ] {
        assert_eq!(hub(replicas, placement.clone()).run(), expected, "{replicas} by {placement}");
    }
}

#[test]
fn scaling_moves_no_replica_until_a_fresh_division_is_asked_for() {
    let mut hub = hub(6, divided("aggregated"));
    assert_eq!(hub.run(), "c:6 Success");
    hub.clusters[0] = cluster("a", 100);
    assert_eq!(hub.edit(json!({"replicas": 9})).run(), "c:9 Success");
    assert_eq!(hub.edit(json!({"replicas": 2})).run(), "c:2 Success");
    assert_eq!(hub.ask_for_fresh().run(), "a:2 Success");
    assert_eq!(hub.edit(json!({"rescheduleTriggeredAt": "2999-01-01T00:00:00Z"})).run(), "a:2 Success");
}

#[test]
fn a_workload_at_zero_stays_and_other_empty_clusters_are_kept_only_on_request() {
    let mut hub = hub(1, divided("static"));
    assert_eq!(hub.run(), "a:1 Success");
    assert_eq!(hub.clone().edit(json!({"replicas": 0})).run(), "a:0 Success");
    hub.options.propagate_empty_workloads = true;
    assert_eq!(hub.edit(json!({"replicas": 0})).run(), "a:0 b:0 c:0 Success");
}

#[test]
fn overflow_takes_only_what_the_primary_cannot_hold() {
    let overflow = json!([{"affinityName": "burst", "clusterNames": ["c"]}]);
    let term = json!({"affinityName": "own", "clusterNames": ["a"], "overflowAffinities": overflow});
    let mut hub = hub(7, merged(divided("dynamic"), json!({"clusterAffinities": [term]})));
    assert_eq!(hub.run(), "a:4 c:3 Success");
    assert_eq!(hub.edit(json!({"replicas": 3})).run(), "a:3 Success");
    assert_eq!(hub.edit(json!({"replicas": 30})).run(), "a:3 Unschedulable");
    assert_eq!(hub.edit(json!({"replicas": 3})).run(), "a:3 Success");
}

#[test]
fn terms_are_tried_in_order_and_not_revisited_unasked() {
    let mut hub = hub(1, terms(&["a"], &["b"]));
    assert_eq!(hub.edit_cluster("a", tainted("maintenance")).run(), "b:1 Success");
    assert_eq!(hub.edit_cluster("a", json!({"spec": {"taints": null}})).run(), "b:1 Success");
    assert_eq!(hub.binding.status.scheduler_observing_affinity_name, "second");
}

#[test]
fn a_fresh_scheduling_starts_again_from_the_first_term() {
    for strategy in [json!({}), divided("static"), divided("dynamic"), divided("aggregated")] {
        let mut hub = hub(2, merged(terms(&["a"], &["b"]), strategy));
        assert_eq!(hub.edit_cluster("a", tainted("maintenance")).run(), "b:2 Success");
        assert_eq!(hub.ask_for_fresh().run(), "b:2 Success");

        hub.edit_cluster("a", json!({"spec": {"taints": null}}));
        assert_eq!(hub.edit(json!({"replicas": 3})).run(), "b:3 Success");
        assert_eq!(hub.ask_for_fresh().run(), "a:3 Success");
        assert_eq!(hub.binding.status.scheduler_observing_affinity_name, "first");
    }
}

#[test]
fn a_lost_status_write_is_made_up_for() {
    let mut hub = hub(4, merged(divided("dynamic"), terms(&["a"], &["b"])));
    assert_eq!(hub.run(), "a:4 Success");
    let before = hub.binding.status.clone();
    assert_eq!(hub.evict("a").run(), "b:4 Success");
    hub.binding.status = before;
    assert_eq!(hub.run(), "b:4 Success");
    assert_eq!(hub.binding.status.scheduler_observing_affinity_name, "second");
}

#[test]
fn spread_by_cluster_swaps_in_a_larger_one_when_it_must() {
    let mut hub = hub(2, merged(divided("dynamic"), json!({"spreadConstraints": [spread("cluster", 1, 1)]})));
    assert_eq!(hub.run(), "c:2 Success");
    hub.clusters[0] = cluster("a", 40);
    assert_eq!(hub.edit(json!({"replicas": 10})).run(), "c:10 Success");
    assert_eq!(hub.edit(json!({"replicas": 30})).run(), "a:30 Success");
    assert_eq!(hub.edit(json!({"replicas": 300})).run(), "a:30 SchedulerError");
}

#[test]
fn a_better_region_is_no_reason_to_move() {
    let mut hub = hub(6, json!({"spreadConstraints": [spread("region", 1, 1), spread("cluster", 1, 2)]}));
    hub.edit_cluster("a", json!({"spec": {"region": "east"}})).edit_cluster("b", json!({"spec": {"region": "west"}}));
    assert_eq!(hub.run(), "b:6 Success");
    assert_eq!(hub.decide().refused["c"], ExclusionReason::NoSpreadField("region"));

    hub.clusters[0] = merged(cluster("a", 50), json!({"spec": {"region": "east"}}));
    assert_eq!(hub.edit_cluster("c", json!({"spec": {"region": "east"}})).run(), "b:6 Success");
    assert_eq!(hub.ask_for_fresh().run(), "a:6 c:6 Success");
}

#[test]
fn taints_and_missing_apis_stop_arrivals_only() {
    let mut hub = hub(1, json!({}));
    assert_eq!(hub.edit_cluster("a", tainted("gpu")).edit_cluster("b", lacking_the_api("False")).run(), "c:1 Success");
    assert_eq!(hub.edit_cluster("c", tainted("gpu")).edit_cluster("c", lacking_the_api("False")).run(), "c:1 Success");
    assert_eq!(hub.edit_cluster("b", serving_the_api()).run(), "b:1 c:1 Success");
    let tolerant = json!({"placement": {"clusterTolerations": [{"key": "gpu", "operator": "Exists"}]}});
    assert_eq!(hub.edit(tolerant).run(), "a:1 b:1 c:1 Success");
}

#[test]
fn a_move_empties_the_placement_only_when_the_destination_is_ruled_out_for_good() {
    for (destination, expected) in [
        (tainted("maintenance"), "NoClusterFit"),
        (lacking_the_api("False"), "NoClusterFit"),
        (lacking_the_api("True"), "a:1 WaitingForClusters"),
        (json!({"status": null}), "a:1 WaitingForClusters"),
        (tainted("cluster.karmada.io/not-ready"), "a:1 WaitingForClusters"),
        (json!({"spec": {"taints": "garbled"}}), "a:1 WaitingForClusters"),
    ] {
        let mut hub = hub(1, only(&["a"]));
        hub.run();
        hub.edit_cluster("b", destination.clone()).edit(json!({"placement": only(&["b"])}));
        assert_eq!(hub.run(), expected, "{destination}");
        hub.clusters[1] = cluster("b", 8);
        assert_eq!(hub.run(), "b:1 Success");
    }
}

#[test]
fn what_is_not_known_takes_nothing_from_a_target() {
    let mut hub = hub(3, divided("aggregated"));
    assert_eq!(hub.run(), "c:3 Success");
    let invalid = json!({"labelSelector": {"matchExpressions": [{"key": "env", "operator": "Is"}]}});
    let no_summary = json!({"status": {"resourceSummary": null}});
    let garbled = json!({"status": {"resourceSummary": 7}});

    assert_eq!(hub.clone().edit(json!({"placement": {"clusterAffinity": invalid}})).run(), "c:3 SchedulerError");
    assert_eq!(hub.clone().edit_cluster("c", no_summary).ask_for_fresh().run(), "c:3 WaitingForClusters");
    assert_eq!(hub.edit_cluster("c", garbled).edit(json!({"replicas": 4})).run(), "c:3 WaitingForClusters");
}

#[test]
fn a_placed_binding_names_the_cluster_it_waits_for_and_then_uses_it() {
    let mut hub = hub(6, divided("static"));
    assert_eq!(hub.edit_cluster("b", lacking_the_api("True")).run(), "a:3 c:3 Success");
    assert!(hub.message().contains("waiting for b (its API discovery is incomplete"), "{}", hub.message());
    assert_eq!(hub.edit_cluster("b", serving_the_api()).run(), "a:2 b:2 c:2 Success");
    assert_eq!(hub.message(), "Binding has been scheduled successfully.");

    hub.clusters.push(cluster("d", 9));
    assert_eq!(hub.reconcile(), 0);
}

#[test]
fn new_replicas_go_only_to_ready_clusters() {
    for how in ["static", "dynamic"] {
        let mut hub = Hub::new([cluster("a", 20), cluster("b", 20)], 4, divided(how));
        assert_eq!(hub.run(), "a:2 b:2 Success");
        hub.edit_cluster("a", tainted("cluster.karmada.io/not-ready")).edit(json!({"replicas": 8}));
        assert_eq!(hub.run(), "a:2 b:6 Success");
        hub.edit_cluster("b", tainted("cluster.karmada.io/unreachable")).edit(json!({"replicas": 9}));
        assert_eq!(hub.run(), "a:2 b:6 Unschedulable");
        assert!(hub.message().contains("a (it is not ready"), "{}", hub.message());
        assert_eq!(hub.edit(json!({"replicas": 4})).decide().failure, None);
    }
}

#[test]
fn a_division_made_while_a_cluster_joins_includes_it_in_the_end() {
    let mut hub = hub(6, divided("static"));
    hub.edit_cluster("b", json!({"status": null})).edit_cluster("b", tainted("cluster.karmada.io/not-ready"));
    assert_eq!(hub.run(), "a:3 c:3 Success");
    let ready = json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    assert_eq!(hub.edit_cluster("b", merged(serving_the_api(), ready)).run(), "a:3 c:3 Success");
    assert_eq!(hub.edit_cluster("b", json!({"spec": {"taints": null}})).run(), "a:2 b:2 c:2 Success");
}

#[test]
fn relabelling_deletes_a_copy_but_a_later_scaling_deletes_nothing() {
    let unlabelled = json!({"matchExpressions": [{"key": "retired", "operator": "DoesNotExist"}]});
    let placement = merged(only(&["a"]), json!({"clusterAffinity": {"labelSelector": unlabelled}}));
    for (strategy, expected) in [(json!({}), "NoClusterFit"), (divided("static"), "a:1 NoClusterFit")] {
        let mut hub = hub(1, merged(placement.clone(), strategy));
        hub.run();
        hub.edit_cluster("a", json!({"metadata": {"labels": {"retired": "yes"}}}));
        assert_eq!(hub.edit(json!({"replicas": 2})).run(), expected);
    }
}

#[test]
fn a_term_that_is_only_short_of_room_keeps_the_placement_from_being_emptied() {
    let mut hub = hub(10, divided("aggregated"));
    hub.run();
    assert_eq!(hub.edit(json!({"placement": terms(&["elsewhere"], &["a"])})).run(), "c:10 NoClusterFit");
    assert_eq!(hub.decide().refused["a"], ExclusionReason::TooSmall(4, None));
}

#[test]
fn an_eviction_with_nowhere_to_go_is_never_observed_as_done() {
    let mut hub = hub(2, only(&["a"]));
    hub.run();
    assert_eq!(hub.evict("a").run(), "NoClusterFit");
    assert!(hub.binding.status.scheduler_observed_generation < hub.binding.metadata.generation);
    assert!(hub.binding.spec.expected_clusters().contains("a"));
}

#[test]
fn an_unjoined_cluster_is_left_even_when_the_rest_cannot_make_up_for_it() {
    let mut hub = hub(24, divided("dynamic"));
    hub.run();
    hub.clusters[0] = cluster("a", 0);
    assert_eq!(hub.edit_cluster("c", leaving()).clone().run(), "a:4 b:8 Unschedulable");

    hub.binding.metadata.labels.clear();
    let fleet = hub.fleet();
    assert_eq!(decide(&hub.binding, &fleet, &[], &hub.options), None);
    assert!(edit::release_leaving(&mut hub.binding, &fleet, &hub.options));
    assert_eq!(hub.binding.spec.expected_clusters().into_iter().collect::<Vec<_>>(), ["a", "b"]);
}

#[test]
fn workload_affinity_needs_its_gate() {
    for (groups, expected) in
        [(json!({"affinityGroup": "app=x"}), "b:1 Success"), (json!({"antiAffinityGroup": "app=x"}), "a:1 c:1 Success")]
    {
        let mut hub = hub(1, json!({}));
        let spec = json!({"workloadAffinityGroups": groups, "clusters": [{"name": "b"}]});
        hub.peers.push(typed(json!({"metadata": {"name": "peer"}, "spec": spec})));
        hub.edit(json!({"workloadAffinityGroups": groups}));
        assert_eq!(hub.clone().run(), "a:1 b:1 c:1 Success");
        hub.options.workload_affinity = true;
        assert_eq!(hub.run(), expected);
    }
}

#[test]
fn another_order_of_the_same_clusters_is_no_change() {
    let mut hub = hub(1, json!({}));
    hub.run();
    hub.binding.spec.clusters.reverse();
    assert_eq!(hub.reconcile(), 0);
}

#[test]
fn a_failure_names_each_cluster_within_bounds() {
    let mut hub = hub(1, only(&["a", "b"]));
    hub.edit_cluster("a", tainted("gpu")).edit_cluster("b", lacking_the_api("False")).run();
    assert_eq!(
        hub.message(),
        "0/3 clusters are available: a (its taint \"gpu:NoSchedule\" is not tolerated); \
         b (it does not serve apps/v1 Deployment); c (it is not listed in clusterNames)."
    );

    let fleet = (0..500).map(|index| cluster(&format!("member{index}"), index % 20));
    let mut hub = Hub::new(fleet, i32::MAX, divided("dynamic"));
    hub.run();
    assert!(hub.message().len() < 1000 && hub.message().ends_with("and 250 more."), "{}", hub.message());
}

#[test]
fn a_cluster_that_is_being_drained_gets_no_further_replicas() {
    for how in ["static", "dynamic", "aggregated"] {
        let mut hub = Hub::new([cluster("a", 9)], 2, divided(how));
        assert_eq!(hub.run(), "a:2 Success");
        hub.edit_cluster("a", json!({"spec": {"taints": [{"key": "flotilla.io/drain", "effect": "NoExecute"}]}}));
        assert_eq!(hub.edit(json!({"replicas": 6})).run(), "a:2 Unschedulable", "{how}");
        assert!(hub.message().contains("a (it can hold 2 while it is being drained)"), "{}", hub.message());
        hub.clusters.push(cluster("b", 9));
        assert_eq!(hub.run(), "a:2 b:4 Success", "{how}");
    }
}
