use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

/// The history after the member answered a write of `manifest` with `live`.
fn after_write(manifest: &Value, live: &Value) -> History {
    History { receipt: Some(Receipt::between(&merge::merged(manifest, live), live)), applied_without_receipt: false }
}

fn write(manifest: &Value, live: &Value, history: History) -> Option<Value> {
    match decide(merge::merged(manifest, live), live, history) {
        Decision::Keep(_) => None,
        Decision::Replace(object) => Some(object),
    }
}

fn manifest() -> Value {
    json!({
        "apiVersion": "example.io/v1", "kind": "Widget",
        "metadata": {"name": "w", "labels": {"app": "w", "tier": "a"},
                     "annotations": {"resourcetemplate.karmada.io/managed-labels": "app,tier"}},
        "spec": {"image": "app:1", "cpu": 0.5, "timeout": 5},
    })
}

/// What a server with a default, a canonical form and a webhook makes of [`manifest`].
fn delivered() -> Value {
    let mut live = manifest();
    live["metadata"]["uid"] = json!("u");
    live["metadata"]["resourceVersion"] = json!("7");
    live["spec"] = json!({"image": "mirror/app:1", "cpu": "500m", "timeout": 5, "replicas": 1});
    live
}

fn edited(mut object: Value, edit: impl FnOnce(&mut Value)) -> Value {
    edit(&mut object);
    object
}

#[test]
fn the_members_own_doing_is_no_drift() {
    let history = after_write(&manifest(), &delivered());
    let live = edited(delivered(), |live| {
        live["status"] = json!({"phase": "Running"});
        live["metadata"]["generation"] = json!(9);
        live["metadata"]["finalizers"] = json!(["example.io/hold"]);
        live["metadata"]["labels"]["theirs"] = json!("x");
        live["metadata"]["annotations"]["note"] = json!("x");
    });
    assert_eq!(write(&manifest(), &live, history), None);
}

#[test]
fn any_edit_on_the_member_is_drift() {
    let history = after_write(&manifest(), &delivered());
    let edits: [fn(&mut Value); 5] = [
        |live| live["spec"]["timeout"] = json!(6),
        |live| live["spec"]["replicas"] = json!(2),
        |live| live["spec"]["added"] = json!(""),
        |live| live["spec"]["image"] = json!("mirror/other:1"),
        |live| live["metadata"]["labels"] = json!({"app": "w"}),
    ];
    for edit in edits {
        let live = edited(delivered(), edit);
        assert!(write(&manifest(), &live, history).is_some(), "{live}");
    }
}

#[test]
fn an_edit_to_a_field_that_a_webhook_rewrites_is_written() {
    let history = after_write(&manifest(), &delivered());
    let next = edited(manifest(), |manifest| manifest["spec"]["image"] = json!("app:2"));
    assert_eq!(write(&next, &delivered(), history).unwrap()["spec"]["image"], "app:2");
}

#[test]
fn an_update_removes_what_was_ours_and_keeps_what_is_theirs() {
    let history = after_write(&manifest(), &delivered());
    let next = edited(manifest(), |manifest| {
        manifest["spec"].as_object_mut().unwrap().remove("timeout");
        manifest["metadata"]["labels"] = json!({"app": "w"});
    });
    let live = edited(delivered(), |live| {
        live["status"] = json!({"phase": "Running"});
        live["metadata"]["finalizers"] = json!(["example.io/hold"]);
        live["metadata"]["labels"]["theirs"] = json!("x");
    });

    let written = write(&next, &live, history).unwrap();

    assert_eq!(written["spec"], next["spec"]);
    assert_eq!(written["status"], live["status"]);
    assert_eq!(written["metadata"]["labels"], json!({"app": "w", "theirs": "x"}));
    for field in ["uid", "resourceVersion", "finalizers"] {
        assert_eq!(written["metadata"][field], live["metadata"][field]);
    }
}

#[test]
fn a_change_of_marks_alone_leaves_the_body_as_the_member_has_it() {
    let history = after_write(&manifest(), &delivered());
    let next = edited(manifest(), |manifest| manifest["metadata"]["labels"]["tier"] = json!("b"));
    let written = write(&next, &delivered(), history).unwrap();
    assert_eq!(written["metadata"]["labels"]["tier"], "b");
    assert_eq!(written["spec"], delivered()["spec"]);
}

#[test]
fn surplus_passes_for_a_default_only_when_the_manifest_is_known_to_be_applied() {
    let live = edited(manifest(), |live| live["spec"]["replicas"] = json!(1));
    assert_eq!(write(&manifest(), &live, History { receipt: None, applied_without_receipt: true }), None);
    assert!(write(&manifest(), &live, History::default()).is_some());
}

#[test]
fn fields_that_kubernetes_fills_in_are_kept() {
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "aggregationRule": {}});
    let summed = edited(role.clone(), |live| live["rules"] = json!([{"verbs": ["get"]}]));
    assert_eq!(write(&role, &summed, History::default()), None);

    let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "spec": {"size": 2}});
    let classed = edited(claim.clone(), |live| live["spec"] = json!({"size": 1, "storageClassName": "ssd"}));
    let written = write(&claim, &classed, History::default()).unwrap();
    assert_eq!(written["spec"], json!({"size": 2, "storageClassName": "ssd"}));
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![Just(Value::Null), (0..3).prop_map(Value::from), "[ab]?".prop_map(Value::from)];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map("[abc]", inner, 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_write_is_followed_by_none_until_either_side_changes(
        asked in any_json(), stored in any_json(), other in any_json(),
    ) {
        let object = |spec: &Value| json!({"spec": spec});
        let history = after_write(&object(&asked), &object(&stored));
        prop_assert_eq!(write(&object(&asked), &object(&stored), history), None);
        if other != asked && other != stored {
            prop_assert!(write(&object(&asked), &object(&other), history).is_some());
            prop_assert!(write(&object(&other), &object(&stored), history).is_some());
        }
    }
}
