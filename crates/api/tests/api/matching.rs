use flotilla_api::{
    Gvk, LabelSelector, ObjectKey, StringMap, Taint, Toleration,
    cluster::Cluster,
    policy::{AffinityMismatch, ClusterAffinity, Rank, ResourceSelector, best_rank},
};
use serde_json::{Value, json};

use crate::typed;

fn test(key: &str, operator: &str, values: &[&str]) -> Value {
    json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]})
}

#[test]
fn label_selectors() {
    let labels: StringMap = typed(json!({"tier": "web"}));
    for (selector, expected) in [
        (json!({}), true),
        (json!({"matchLabels": {"tier": "web"}}), true),
        (json!({"matchLabels": {"tier": "web", "team": ""}}), false),
        (test("tier", "In", &["db", "web"]), true),
        (test("tier", "NotIn", &["web"]), false),
        (test("team", "NotIn", &["web"]), true),
        (test("tier", "Exists", &[]), true),
        (test("tier", "DoesNotExist", &[]), false),
        // Each of these would hold if it were valid.
        (test("tier", "NotIn", &[]), false),
        (test("tier", "Exists", &["web"]), false),
        (test("two words", "DoesNotExist", &[]), false),
        (test("tier", "In", &["web", "two words"]), false),
        (test("tier", "in", &["web"]), false),
    ] {
        assert_eq!(typed::<LabelSelector>(selector.clone()).matches_map(&labels), expected, "{selector}");
    }
}

#[test]
fn the_most_specific_selector_gives_the_rank() {
    let rank = |selectors: Value| {
        let mut selectors: Vec<ResourceSelector> = typed(selectors);
        for selector in selectors.iter_mut().filter(|selector| selector.kind.is_empty()) {
            (selector.api_version, selector.kind) = ("v1".into(), "Secret".into());
        }
        let label = |key: &str| (key == "tier").then_some("web");
        best_rank(&selectors, &Gvk::fixed("v1", "Secret"), &ObjectKey::new("shop", "token"), label)
    };
    let (web, db) = (test("tier", "In", &["web"]), test("tier", "In", &["db"]));
    assert_eq!(rank(json!([])), None);
    assert_eq!(rank(json!([{"apiVersion": "v2", "kind": "Secret"}, {"apiVersion": "v1", "kind": "Pod"}])), None);
    assert_eq!(rank(json!([{"namespace": "other"}, {"name": "other", "labelSelector": web}])), None);
    assert_eq!(rank(json!([{"namespace": "shop"}, {"labelSelector": db}])), Some(Rank::Kind));
    assert_eq!(rank(json!([{}, {"labelSelector": web}])), Some(Rank::Labels));
    assert_eq!(rank(json!([{"name": "token", "labelSelector": db}, {"labelSelector": web}])), Some(Rank::Name));
}

#[test]
fn cluster_affinities_name_the_part_that_refused() {
    let cluster: Cluster = typed(json!({
        "metadata": {"name": "east", "labels": {"env": "live"}},
        "spec": {"region": "north", "zones": ["a", "b"]},
    }));
    for (affinity, expected) in [
        (json!({}), None),
        (json!({"clusterNames": ["east"], "exclude": ["east"]}), Some(AffinityMismatch::Excluded)),
        (json!({"clusterNames": ["west"]}), Some(AffinityMismatch::NotNamed)),
        (
            json!({"clusterNames": ["east"], "labelSelector": test("env", "In", &["test"])}),
            Some(AffinityMismatch::Labels),
        ),
        (json!({"fieldSelector": test("region", "In", &["north"])}), None),
        (json!({"fieldSelector": test("provider", "NotIn", &["own"])}), None),
        (json!({"fieldSelector": test("provider", "In", &[""])}), Some(AffinityMismatch::Fields)),
        (json!({"fieldSelector": test("zone", "In", &["b", "c"])}), None),
        (json!({"fieldSelector": test("zone", "NotIn", &["b", "c"])}), Some(AffinityMismatch::Fields)),
    ] {
        assert_eq!(typed::<ClusterAffinity>(affinity.clone()).mismatch(&cluster), expected, "{affinity}");
    }
    let undefaulted: Cluster = typed(json!({"spec": {"zone": "a"}}));
    assert!(typed::<ClusterAffinity>(json!({"fieldSelector": test("zone", "In", &["a"])})).matches(&undefaulted));
}

#[test]
fn tolerations() {
    let taint: Taint = typed(json!({"key": "gpu", "value": "only", "effect": "NoSchedule"}));
    for (toleration, expected) in [
        (json!({"operator": "Exists"}), true),
        (json!({"key": "gpu", "value": "only"}), true),
        (json!({"key": "gpu"}), false),
        (json!({"key": "other", "operator": "Exists"}), false),
        (json!({"key": "gpu", "operator": "Exists", "effect": "NoExecute"}), false),
        (json!({"key": "gpu", "operator": "Gt", "value": "only"}), false),
    ] {
        assert_eq!(!taint.repels(&[typed::<Toleration>(toleration.clone())]), expected, "{toleration}");
    }
    assert!(!Taint { effect: "PreferNoSchedule".into(), ..taint }.repels(&[]));
}
