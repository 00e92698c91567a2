use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::{
    History, Receipt, Trust,
    digest::Digest,
    managers::Managers,
    merge,
    survey::{after_write, at_take_over},
};

const US: &str = "flotilla";

fn object(spec: &Value) -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Thing", "metadata": {"name": "t"}, "spec": spec})
}

/// Each manager with the paths under `spec` that it holds. A step in braces is the key of an entry.
fn held(managers: &[(&str, &[&str])]) -> Evidence {
    let entry = |(manager, paths): &(&str, &[&str])| {
        let mut fields = json!({"f:spec": {".": {}}});
        for path in *paths {
            let key = |step: &str| format!("{}:{step}", if step.starts_with('{') { 'k' } else { 'f' });
            *path.split('/').fold(&mut fields["f:spec"], |node, step| &mut node[key(step)]) = json!({});
        }
        json!({"manager": manager, "fieldsV1": fields})
    };
    let managers = Some(Managers::new(managers.iter().map(entry).collect()));
    Evidence { managers, warnings: Vec::new(), has_webhook: Some(false) }
}

/// The receipt after the member answered `sent` with `stored`, as a new process reads it.
fn receipt(sent: &Value, stored: &Value, kept: &Items, evidence: &Evidence) -> Items {
    let items = after_write(&object(sent), &object(stored), kept, evidence).unwrap();
    Receipt::parse(&Receipt::from(items).text(usize::MAX)).unwrap().items().unwrap().clone()
}

fn created(sent: &Value, stored: &Value, evidence: &Evidence) -> Items {
    receipt(sent, stored, &Items::default(), evidence)
}

fn plan(manifest: &Value, live: &Value, last: &Items, evidence: &Evidence) -> Plan {
    decide(&object(manifest), &object(live), last, evidence, false).unwrap()
}

/// The spec to write, if a write is due.
fn write(manifest: &Value, live: &Value, last: &Items, evidence: &Evidence) -> Option<Value> {
    let mut plan = plan(manifest, live, last, evidence);
    plan.is_due.then(|| plan.object["spec"].take())
}

fn taken_over(manifest: &Value, live: &Value, history: &History, evidence: &Evidence) -> Option<Value> {
    write(manifest, live, &at_take_over(&object(manifest), &object(live), history, evidence).unwrap(), evidence)
}

fn trusting(trust: Trust) -> History {
    History { receipt: None, trust }
}

fn named(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"name": name})).collect()
}

#[test]
fn an_added_field_stays_unless_a_person_added_it_or_repair_is_strict() {
    let (manifest, live) = (json!({"a": 1}), json!({"a": 1, "added": 2}));
    let last = created(&manifest, &manifest, &Evidence::default());
    assert_eq!(
        decide(&object(&manifest), &object(&live), &last, &Evidence::default(), false).err(),
        Some(Needs::Managers)
    );
    for (manager, stays) in [("injector", true), ("kubectl-edit", false), ("kubectl", false), (US, false)] {
        let evidence = held(&[(manager, &["added"])]);
        assert_eq!(write(&manifest, &live, &last, &evidence), (!stays).then(|| manifest.clone()), "{manager}");
        assert!(decide(&object(&manifest), &object(&live), &last, &evidence, true).unwrap().is_due);
    }
    assert!(write(&manifest, &live, &last, &held(&[])).is_some(), "without managedFields every addition is drift");
}

#[test]
fn an_atomic_map_is_shared_by_key_whoever_wrote_it_last() {
    let selector = |keys: &[&str]| json!({"selector": Value::from_iter(keys.iter().map(|key| (*key, "x")))});
    let by = |manager| held(&[(manager, &["selector"])]);
    let first = selector(&["app", "tier"]);
    let last = created(&first, &first, &by(US));

    // The controller adds its key while the manifest drops one.
    let edit = plan(&selector(&["app"]), &selector(&["app", "tier", "hash"]), &last, &by("argo"));
    assert_eq!(edit.object["spec"], selector(&["app", "hash"]));
    let last = receipt(&selector(&["app"]), &edit.object["spec"], &edit.items, &by(US));

    let repair = plan(&selector(&["app"]), &selector(&["app", "hash", "debug"]), &last, &by("kubectl-patch"));
    assert_eq!(repair.object["spec"], selector(&["app", "hash"]));
    assert_eq!(repair.kept[0].to_string(), "spec.selector.hash (argo)");
    assert_eq!(write(&json!({}), &selector(&["app", "hash"]), &last, &by(US)), Some(selector(&["hash"])));
}

#[test]
fn an_edit_leaves_what_admission_did_to_other_fields() {
    let pod = |image: &str, more: &[Value]| json!({"containers": ([more, &[json!({"name": "app", "image": image})]].concat()), "deadline": 5});
    let proxy = [json!({"name": "proxy", "image": "proxy"})];
    let (manifest, live) = (pod("app:1", &[]), pod("mirror/app:1", &proxy));
    let last = created(&manifest, &live, &held(&[(US, &[r#"containers/{"name":"app"}/image"#])]));
    let unread = Evidence::default();
    assert_eq!(write(&manifest, &live, &last, &unread), None);
    assert_eq!(plan(&manifest, &live, &last, &unread).kept[0].to_string(), "spec.containers[proxy] (admission)");

    assert_eq!(write(&pod("app:2", &[]), &live, &last, &unread), Some(pod("app:2", &proxy)));
    let shorter = json!({"containers": manifest["containers"]});
    assert_eq!(write(&shorter, &live, &last, &unread), Some(json!({"containers": live["containers"]})));
}

#[test]
fn unset_fields_that_a_server_prints_are_neither_drift_nor_listed() {
    let (manifest, live) = (json!({"a": 1}), json!({"a": 1, "metadata": {"creationTimestamp": null}, "status": {}}));
    let evidence = held(&[(US, &["a"])]);
    for stored in [&manifest, &live] {
        let plan = plan(&manifest, &live, &created(&manifest, stored, &evidence), &evidence);
        assert_eq!((plan.is_due, plan.kept), (false, Vec::new()));
    }
}

#[test]
fn a_default_goes_with_the_field_beside_it_and_with_its_parent() {
    let manifest = json!({"strategy": {"type": "Rolling"}, "from": {"path": "p"}, "other": {}});
    let live = json!({"strategy": {"type": "Rolling", "surge": 1}, "from": {"path": "p", "v": 1}, "other": {"x": 1}});
    let last = created(&manifest, &live, &held(&[(US, &["strategy/type", "strategy/surge", "from", "other/x"])]));
    let next = json!({"strategy": {"type": "Recreate"}, "other": {}});
    let wanted = json!({"strategy": {"type": "Recreate"}, "other": {"x": 1}});
    assert_eq!(write(&next, &live, &last, &Evidence::default()), Some(wanted));
}

#[test]
fn our_entries_take_the_manifests_order_and_others_keep_their_place() {
    let list = |names: &[&str]| json!({"list": named(names)});
    let last = created(&list(&["a", "b"]), &list(&["x", "a", "y", "b"]), &held(&[(US, &["list"])]));
    for (next, wanted) in [
        (&["b", "a"][..], &["x", "b", "a", "y"][..]),
        (&["a", "b", "c"], &["x", "a", "y", "b", "c"]),
        (&["b"], &["x", "y", "b"]),
    ] {
        assert_eq!(write(&list(next), &list(&["x", "a", "y", "b"]), &last, &Evidence::default()), Some(list(wanted)));
    }
}

#[test]
fn an_unnamed_list_is_sent_whole_once_it_is_edited() {
    let (manifest, live) = (json!({"rules": [{"a": 1}, {"a": 2}]}), json!({"rules": [{"a": 1, "b": 1}, {"a": 2}]}));
    let (last, evidence) = (created(&manifest, &manifest, &held(&[])), held(&[("operator", &["rules"])]));
    assert_eq!(write(&manifest, &live, &last, &evidence), None);
    let swapped = json!({"rules": [{"a": 2}, {"a": 1}]});
    assert_eq!(write(&swapped, &live, &plan(&manifest, &live, &last, &evidence).items, &evidence), Some(swapped));
    assert!(write(&manifest, &json!({"rules": [{"a": 1}, {"a": 2}, {}]}), &last, &evidence).is_some());
}

#[test]
fn a_missing_field_is_pruned_unless_it_is_empty_or_a_webhook_took_it_out() {
    let unknown = || vec![r#"299 - "unknown field \"spec.new\"""#.to_owned()];
    for (value, ours, warnings, has_webhook, is_pruned) in [
        (json!("x"), &[][..], vec![], true, true),
        (json!("x"), &["new"], vec![], false, true),
        (json!("x"), &["new"], vec![], true, false),
        (json!(false), &[], vec![], false, false),
        (json!(false), &[], unknown(), true, true),
        (json!(false), &["new"], vec![], false, true),
        (json!(null), &[], unknown(), false, false),
    ] {
        let (manifest, live) = (json!({"new": value}), json!({}));
        let evidence = Evidence { warnings, has_webhook: Some(has_webhook), ..held(&[(US, ours)]) };
        let plan = plan(&manifest, &live, &created(&manifest, &live, &evidence), &Evidence::default());
        assert_eq!(plan.pruned == ["spec.new"], is_pruned, "{value} {ours:?} {has_webhook}");
        assert_eq!((plan.is_due, &plan.object["spec"]), (false, if is_pruned { &manifest } else { &live }));
    }
}

#[test]
fn a_take_over_writes_for_drift_and_for_signs_of_an_older_manifest() {
    let manifest = json!({"limits": {"cpu": 0.5}, "paused": false, "data": {"a": "1"}, "image": "app"});
    let live = json!({"limits": {"cpu": "500m"}, "data": {"a": "1"}, "image": "app", "default": 1, "injected": 1});
    let with =
        |more: Value| Value::from_iter([&live, &more].into_iter().flat_map(|it| it.as_object().unwrap().clone()));
    let karmadas = ("karmada-controller-manager", &["default", "image", "data/a", "data/old"][..]);
    let evidence = held(&[karmadas, ("kubectl-edit", &["debug"]), ("operator", &["theirs"])]);
    let is_written = |live: &Value, trust| taken_over(&manifest, live, &trusting(trust), &evidence).is_some();
    for (live, if_likely, if_certain) in [
        (with(json!({"theirs": 1})), false, false),
        (with(json!({"debug": 1})), true, true),
        (with(json!({"image": "mirror/app"})), true, false),
        (with(json!({"data": {"a": "1", "old": "1"}})), true, false),
    ] {
        assert_eq!([Trust::Likely, Trust::Certain].map(|it| is_written(&live, it)), [if_likely, if_certain], "{live}");
    }

    let edited = taken_over(&manifest, &with(json!({"theirs": 1})), &History::default(), &evidence).unwrap();
    assert_eq!([&edited["default"], &edited["injected"], &edited["theirs"]], [&Value::Null, &json!(1), &json!(1)]);
}

#[test]
fn a_stored_digest_vouches_for_what_admission_rewrote_but_hides_no_pruned_field() {
    let (manifest, live) = (json!({"image": "app", "new": 1}), json!({"image": "mirror/app"}));
    let history = History { receipt: Some(Receipt::parse("000000006a00184b").unwrap()), trust: Trust::None };
    assert_eq!(history.receipt, Some(Digest::between(&object(&manifest), &object(&live)).into()));
    let evidence = held(&[(US, &["image"])]);
    let last = at_take_over(&object(&manifest), &object(&live), &history, &evidence).unwrap();
    let plan = plan(&manifest, &live, &last, &evidence);
    assert_eq!((plan.is_due, plan.pruned), (false, vec!["spec.new".to_owned()]));
    assert!(taken_over(&json!({"image": "other", "new": 1}), &live, &history, &evidence).is_some());
}

#[test]
fn an_update_drops_our_labels_and_keeps_what_is_the_members() {
    let record = json!({"resourcetemplate.karmada.io/managed-labels": "app,tier"});
    let live = json!({"spec": 1, "status": 2, "metadata": {"uid": "u", "resourceVersion": "7", "finalizers": ["f"],
        "labels": {"app": "w", "tier": "a", "theirs": "x"}, "annotations": record}});
    let manifest = json!({"spec": 1, "metadata": {"labels": {"app": "w"}, "annotations": record}});
    let plan = decide(&merge::merged(&manifest, &live), &live, &Items::default(), &Evidence::default(), false).unwrap();
    let mut wanted = live.clone();
    wanted["metadata"]["labels"] = json!({"app": "w", "theirs": "x"});
    assert_eq!((plan.is_due, plan.object), (true, wanted));
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![Just(Value::Null), (0..3).prop_map(Value::from), "[ab]?".prop_map(Value::from)];
    leaf.prop_recursive(3, 16, 3, |inner| {
        let entry = ("[abc]", inner.clone()).prop_map(|(name, value)| json!({"name": name, "v": value}));
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(entry, 0..4).prop_map(Value::from),
            prop::collection::btree_map("[abc]", inner, 0..3).prop_map(Value::from_iter),
        ]
    })
}

/// A spec with one atomic map and one atomic named list.
fn any_atomics() -> impl Strategy<Value = Value> {
    let list = prop::sample::subsequence(vec!["a", "b", "c", "d"], 0..=4).prop_shuffle();
    (prop::collection::btree_map("[abc]", any_json(), 0..3), list)
        .prop_map(|(map, list)| json!({"map": map, "list": named(&list)}))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn choosing_one_side_throughout_gives_that_side(desired in any_json(), live in any_json()) {
        let (desired, live) = (object(&desired), object(&live));
        prop_assert_eq!(&diff::merge(&desired, &live, |_| Side::Desired), &desired);
        prop_assert_eq!(&diff::merge(&desired, &live, |_| Side::Live), &live);
    }

    #[test]
    fn a_write_is_followed_by_none_and_by_no_read(sent in any_json(), stored in any_json()) {
        let last = created(&sent, &stored, &held(&[(US, &["a", "b/a"]), ("operator", &["c"])]));
        prop_assert_eq!(write(&sent, &stored, &last, &Evidence::default()), None);
    }

    #[test]
    fn an_edit_or_a_persons_change_ends_in_the_manifest(first in any_json(), next in any_json()) {
        let last = created(&first, &first, &Evidence::default());
        let by = |manager| {
            let managers = Managers::new(vec![json!({"manager": manager, "fieldsV1": {"f:spec": {}}})]);
            Evidence { managers: Some(managers), ..Evidence::default() }
        };
        let expected = |wanted: &Value| (first != next).then(|| wanted.clone());
        // Even a controller that holds everything does not keep what the manifest dropped.
        prop_assert_eq!(write(&next, &first, &last, &by("operator")), expected(&next));
        prop_assert_eq!(write(&first, &next, &last, &by("kubectl")), expected(&first));
    }

    #[test]
    fn a_controllers_key_and_entry_outlast_any_edits(manifests in prop::collection::vec(any_atomics(), 2..5)) {
        let mut live = manifests[0].clone();
        let mut last = created(&live, &live, &Evidence::default());
        live["map"]["theirs"] = json!(1);
        live["list"].as_array_mut().unwrap().push(json!({"name": "theirs"}));
        let mut writer = "operator";
        for manifest in &manifests[1..] {
            let plan = plan(manifest, &live, &last, &held(&[(writer, &["map", "list"])]));
            (live, writer) = (plan.object["spec"].clone(), US);
            last = receipt(manifest, &live, &plan.items, &held(&[(US, &["map", "list"])]));

            let mut ours = live.clone();
            prop_assert_eq!(ours["map"].as_object_mut().unwrap().remove("theirs"), Some(json!(1)));
            ours["list"].as_array_mut().unwrap().retain(|entry| entry["name"] != "theirs");
            prop_assert_eq!((&ours, plan.kept.len()), (manifest, 2));
        }
    }
}
