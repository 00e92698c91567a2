//! What holds for any fleet, any placement and any sequence of edits.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::fixtures::{Hub, cluster, divided, merged, seeded};

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

/// States in which the hub knows less of a cluster than before.
fn ignorance() -> Vec<Value> {
    let partial = json!([{"type": "InvalidAPIEnablements", "status": "True"}]);
    vec![
        json!({"status": null}),
        json!({"status": {"resourceSummary": null}}),
        json!({"status": {"apiEnablements": [{"groupVersion": "v1"}], "conditions": partial}}),
        json!({"spec": {"taints": [{"key": "cluster.karmada.io/unreachable", "effect": "NoSchedule"}]}}),
        json!({"status": {"conditions": "garbled"}}),
    ]
}

fn cluster_edit() -> impl Strategy<Value = Value> {
    prop_oneof![
        4 => (0..40_u32).prop_map(|pods| json!({"status": cluster("", pods)["status"]})),
        2 => select(vec!["east", "west", "south", ""]).prop_map(|region| json!({"spec": {"region": region}})),
        1 => select(ignorance()),
        1 => Just(json!({"spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}})),
    ]
}

fn placement() -> impl Strategy<Value = Value> {
    let names = || subsequence(&NAMES[..], 0..=4);
    let affinity = prop_oneof![
        names().prop_map(|names| json!({"clusterAffinity": {"clusterNames": names}})),
        (names(), names(), names()).prop_map(|(first, overflow, second)| json!({"clusterAffinities": [
            {"affinityName": "first", "clusterNames": first, "overflowAffinities": [{"clusterNames": overflow}]},
            {"affinityName": "second", "clusterNames": second},
        ]})),
    ];
    let constraint = |field| {
        (1..3, 0..3)
            .prop_map(move |(min, more)| json!({"spreadByField": field, "minGroups": min, "maxGroups": min + more}))
    };
    let spread = (constraint("cluster"), constraint("region"), 0..=2_usize)
        .prop_map(|(cluster, region, count)| json!({"spreadConstraints": &[cluster, region][..count]}));
    let strategy = select(vec![json!({}), divided("static"), divided("dynamic"), divided("aggregated")]);
    (affinity, spread, strategy).prop_map(|(mut affinity, spread, strategy)| {
        // Admission allows overflow only with a division by capacity.
        if (strategy == json!({}) || strategy == divided("static")) && affinity["clusterAffinities"].is_array() {
            affinity["clusterAffinities"][0]["overflowAffinities"].take();
        }
        merged(merged(affinity, spread), strategy)
    })
}

#[derive(Clone, Debug)]
enum Step {
    Scale(i32),
    Place(Value),
    Fresh,
    Evict(&'static str),
    EditCluster(&'static str, Value),
}

/// A hub that the scheduler has yet to see in its last state.
fn hub() -> impl Strategy<Value = Hub> {
    let step = prop_oneof![
        (0..40).prop_map(Step::Scale),
        placement().prop_map(Step::Place),
        Just(Step::Fresh),
        select(&NAMES[..]).prop_map(Step::Evict),
        (select(&NAMES[..]), cluster_edit()).prop_map(|(name, patch)| Step::EditCluster(name, patch)),
    ];
    let clusters =
        prop::collection::vec((0..30_u32, select(vec!["east", "west", "south"]), cluster_edit()), NAMES.len());
    (clusters, 0..40, placement(), prop::collection::vec(step, 0..4)).prop_map(
        |(clusters, replicas, placement, steps)| {
            let clusters = NAMES.into_iter().zip(clusters).map(|(name, (pods, region, edit))| {
                merged(merged(cluster(name, pods), json!({"spec": {"region": region}})), edit)
            });
            let mut hub = Hub::new(clusters, replicas, placement);
            for step in steps {
                hub.reconcile();
                match step {
                    Step::Scale(replicas) => hub.edit(json!({"replicas": replicas})),
                    Step::Place(placement) => {
                        hub.edit(json!({"placement": null})).edit(json!({"placement": placement}))
                    }
                    Step::Fresh => hub.ask_for_fresh(),
                    Step::Evict(name) => hub.evict(name),
                    Step::EditCluster(name, patch) => hub.edit_cluster(name, patch),
                };
            }
            hub
        },
    )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn replicas_are_conserved(hub in hub()) {
        let (spec, decision) = (&hub.binding.spec, hub.decide());
        let mut assigned = decision.clusters.iter().map(|target| target.replicas);
        if decision.failure.is_some() {
            prop_assert!(decision.clusters.is_empty() || decision.clusters == spec.clusters);
        } else if spec.placement.as_ref().unwrap().replica_scheduling.is_some() {
            prop_assert_eq!(assigned.sum::<i32>(), spec.replicas);
        } else {
            prop_assert!(assigned.all(|replicas| replicas == spec.replicas));
        }
    }

    #[test]
    fn an_unready_cluster_gains_no_divided_replicas(mut hub in hub(), name in select(&NAMES[..]), replicas in 0..60) {
        hub.reconcile();
        let taint = json!({"key": "cluster.karmada.io/not-ready", "effect": "NoSchedule"});
        let unready = json!({"spec": {"taints": [taint]}, "status": {"conditions": null}});
        hub.edit_cluster(name, unready).edit(json!({"replicas": replicas}));
        let (before, spec) = (hub.binding.spec.replicas_in(name).unwrap_or(0), &hub.binding.spec);
        let is_divided = spec.placement.as_ref().unwrap().replica_scheduling.is_some();
        let after = hub.decide().clusters.into_iter().find(|it| it.name == name).map_or(0, |it| it.replicas);
        prop_assert!(!is_divided || after <= before, "{before} became {after}");
    }

    #[test]
    fn a_second_pass_changes_nothing(mut hub in hub()) {
        hub.reconcile();
        let first = hub.binding.clone();
        hub.reconcile();
        prop_assert_eq!(hub.binding, first);
    }

    #[test]
    fn the_order_of_clusters_does_not_matter(hub in hub(), turn in 0..NAMES.len()) {
        let mut reordered = hub.clone();
        reordered.clusters.reverse();
        reordered.clusters.rotate_left(turn);
        reordered.binding.spec.clusters.reverse();
        prop_assert_eq!(reordered.decide(), hub.decide());
    }

    #[test]
    fn knowing_less_removes_no_target(mut hub in hub(), name in select(&NAMES[..]), patch in select(ignorance())) {
        prop_assume!(hub.decide().failure.is_none());
        hub.reconcile();
        let after = hub.edit_cluster(name, patch).decide().clusters;
        for target in &hub.binding.spec.clusters {
            prop_assert!(after.iter().any(|kept| kept.name == target.name), "{} was dropped", target.name);
        }
    }
}
