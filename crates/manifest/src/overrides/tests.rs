use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{from_value, json};

use super::*;

fn deployment(image: &str) -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"namespace": "shop", "name": "web", "labels": {"tier": "front"}},
        "spec": {"template": {"spec": {
            "initContainers": [{"name": "init", "image": "init:1"}],
            "containers": [{"name": "app", "image": image, "args": ["-a", "-b", "-a"]}]}}}})
}

fn cluster() -> Cluster {
    from_value(json!({"metadata": {"name": "east"}, "spec": {"region": "eu"}})).unwrap()
}

fn policy(name: &str, spec: Value) -> OverridePolicy {
    from_value(json!({"metadata": {"namespace": "shop", "name": name}, "spec": spec})).unwrap()
}

fn overridden_as(dialect: Dialect, mut manifest: Value, overriders: Value) -> Result<Value, String> {
    let policy = policy("p", json!({"overrideRules": [{"overriders": overriders}]}));
    apply_overrides(&mut manifest, &cluster(), [&policy], dialect).map_err(|error| error.to_string())?;
    Ok(manifest)
}

fn overridden(manifest: Value, overriders: Value) -> Result<Value, String> {
    overridden_as(Dialect::Flotilla, manifest, overriders)
}

fn container(manifest: &Value) -> &Value {
    &manifest["spec"]["template"]["spec"]["containers"][0]
}

fn image_edit(component: &str, operator: &str, value: &str) -> Value {
    json!({"imageOverrider": [{"component": component, "operator": operator, "value": value}]})
}

#[test]
fn each_part_of_an_image_can_be_changed() {
    let digest = format!("sha256:{}", "0".repeat(64));
    let cases = [
        ("a/b:1", "Registry", "add", "r.io", "r.io/a/b:1"),
        ("r.io/b:1", "Registry", "add", ":5000", "r.io:5000/b:1"),
        ("r.io/b:1", "Registry", "remove", "", "b:1"),
        ("r.io/b:1", "Repository", "replace", "c/d", "r.io/c/d:1"),
        ("b:1", "Tag", "add", "-arm", "b:1-arm"),
        ("b:1", "Tag", "replace", "not a tag", "b:1"),
        ("b:1", "Tag", "replace", "DIGEST", "b@DIGEST"),
        ("b@DIGEST", "Tag", "remove", "", "b"),
        ("b:1@DIGEST", "Registry", "replace", "m.io", "m.io/b:1@DIGEST"),
        ("b:1@DIGEST", "Tag", "remove", "", "b@DIGEST"),
        ("b:1@DIGEST", "Tag", "replace", "2", "b:2"),
    ];
    for (image, component, operator, value, wanted) in cases {
        let [image, value, wanted] = [image, value, wanted].map(|text| text.replace("DIGEST", &digest));
        let result = overridden(deployment(&image), image_edit(component, operator, &value));
        assert_eq!(result, Ok(deployment(&wanted)), "{image} {component} {operator}");
    }
    let pinned = deployment(&format!("b:1@{digest}"));
    assert_eq!(
        overridden_as(Dialect::Karmada, pinned, image_edit("Registry", "add", "m.io")),
        Ok(deployment("m.io/b:1"))
    );
}

#[test]
fn a_namesake_of_a_workload_kind_keeps_its_images() {
    let mut custom = deployment("b:1");
    custom["apiVersion"] = "example.io/v1".into();
    assert_eq!(overridden(custom.clone(), image_edit("Tag", "replace", "2")), Ok(custom));
}

#[test]
fn commands_and_arguments_change_in_the_named_container() {
    let edit = |name, operator, value| json!({"containerName": name, "operator": operator, "value": [value]});
    let overriders = json!({"commandOverrider": [edit("app", "remove", "x")],
        "argsOverrider": [edit("app", "remove", "-a"), edit("app", "add", "-c"), edit("other", "add", "-d")]});
    let result = overridden(deployment("b"), overriders).unwrap();
    assert_eq!(container(&result), &json!({"name": "app", "image": "b", "command": [], "args": ["-b", "-c"]}));
}

#[test]
fn overriders_of_one_rule_run_in_a_fixed_order() {
    let overriders = json!({
        "plaintext": [{"path": "/metadata/labels/tier", "operator": "replace", "value": "last"}],
        "fieldOverrider": [{"fieldPath": "/metadata/annotations/doc", "yaml": [{"subPath": "/b", "operator": "add", "value": 2}]}],
        "annotationsOverrider": [{"operator": "add", "value": {"doc": "a: 1"}}],
        "labelsOverrider": [{"operator": "replace", "value": {"tier": "first", "absent": "x"}}]});
    let metadata = &overridden(deployment("b"), overriders).unwrap()["metadata"];
    assert_eq!(
        (&metadata["labels"], &metadata["annotations"]),
        (&json!({"tier": "last"}), &json!({"doc": "a: 1\nb: 2\n"}))
    );
}

#[test]
fn a_field_overrider_without_operations_changes_nothing() {
    let overriders = json!({"fieldOverrider": [{"fieldPath": "/metadata/labels/tier"}]});
    assert_eq!(overridden(deployment("b"), overriders), Ok(deployment("b")));
}

#[test]
fn a_failure_names_policy_rule_and_path_but_no_value() {
    let image = "/spec/template/spec/containers/0/image";
    let operations = json!([{"subPath": "/a", "operator": "remove"}]);
    let cases = [
        (
            json!({"plaintext": [{"path": "/spec/a/b", "operator": "add", "value": "hunter2"}]}),
            "plaintext[0], path \"/spec/a/b\"",
        ),
        (json!({"plaintext": [{"path": "/metadata/labels/a", "operator": "add", "value": 1}]}), "a map of strings"),
        (json!({"plaintext": [{"path": "/metadata", "operator": "remove"}]}), "/metadata/name"),
        (image_edit("Tag", "add", "x"), "containers/0/image\": the value there is not a valid image"),
        (
            json!({"imageOverrider": [{"predicate": {"path": image.replace('0', "7")}, "component": "Tag", "operator": "remove"}]}),
            "\"7\" is not an index",
        ),
        (json!({"fieldOverrider": [{"fieldPath": image, "json": operations}]}), "not valid JSON"),
        (json!({"fieldOverrider": [{"fieldPath": image, "yaml": operations}]}), "not valid YAML"),
        (json!({"fieldOverrider": [{"fieldPath": "/spec", "yaml": operations}]}), "must be a string"),
    ];
    for (overriders, wanted) in cases {
        let message = overridden(deployment("[hunter2"), overriders).unwrap_err();
        assert!(message.starts_with("OverridePolicy shop/p, overrideRules[0]."), "{message}");
        assert!(message.contains(wanted) && !message.contains("hunter2"), "{message}");
    }
}

/// Policies that each append their name to the arguments.
fn appending_policies() -> Vec<OverridePolicy> {
    let appending = |name: &str, mut selector: Value, region: &str| {
        selector["apiVersion"] = "apps/v1".into();
        selector["kind"] = "Deployment".into();
        let spec = json!({"resourceSelectors": [selector],
            "targetCluster": {"fieldSelector": {"matchExpressions": [{"key": "region", "operator": "In", "values": [region]}]}},
            "overriders": {"argsOverrider": [{"containerName": "app", "operator": "add", "value": [name]}]}});
        policy(name, spec)
    };
    vec![
        appending("a-named", json!({"name": "web"}), "eu"),
        appending("b-labelled", json!({"labelSelector": {"matchLabels": {"tier": "front"}}}), "eu"),
        appending("c-any", json!({}), "eu"),
        appending("d-any", json!({}), "eu"),
        appending("e-elsewhere", json!({}), "us"),
        appending("f-other", json!({"name": "db"}), "eu"),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_most_specific_policy_writes_last_however_they_are_listed(policies in Just(appending_policies()).prop_shuffle()) {
        let mut manifest = deployment("b");
        apply_overrides(&mut manifest, &cluster(), &policies, Dialect::Flotilla).unwrap();
        prop_assert_eq!(&container(&manifest)["args"], &json!(["-a", "-b", "-a", "c-any", "d-any", "b-labelled", "a-named"]));
    }
}

#[test]
fn the_record_is_sorted_by_policy_and_keeps_an_equal_text() {
    let remove = json!({"overriders": {"plaintext": [{"path": "/spec", "operator": "remove"}]}});
    let named = json!({"resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}],
        "overriders": {"annotationsOverrider": [{"operator": "add", "value": {"k": "<v>"}}]}});
    let policies = [policy("z", remove), policy("a", named)];
    let applied = apply_overrides(&mut deployment("b"), &cluster(), &policies, Dialect::Flotilla).unwrap();
    let wanted = concat!(
        r#"[{"policyName":"a","overriders":{"annotationsOverrider":[{"operator":"add","value":{"k":"\u003cv\u003e"}}]}},"#,
        r#"{"policyName":"z","overriders":{"plaintext":[{"path":"/spec","operator":"remove","value":null}]}}]"#
    );
    assert_eq!(applied.annotation().as_deref(), Some(wanted));

    let respelled = wanted.replace("\\u003c", "<");
    let mut work = json!({"metadata": {"annotations": {"record": respelled}}});
    applied.record(&mut work, "record");
    assert_eq!(ANNOTATIONS.get(&work, "record"), Some(respelled.as_str()));
    AppliedOverrides::default().record(&mut work, "record");
    assert_eq!(ANNOTATIONS.get(&work, "record"), None);
}

fn patching(edits: &[(&str, &str, Value)]) -> Value {
    let edit = |(operator, path, value): &(_, _, Value)| json!({"operator": operator, "path": path, "value": value});
    json!({"plaintext": edits.iter().map(edit).collect::<Value>()})
}

/// Rules that change the bounds of [`deployment`], each with the path that its error names.
fn rules_out_of_bounds() -> Vec<(Value, &'static str)> {
    let as_image = |path| json!({"imageOverrider": [{"predicate": {"path": path}, "component": "Repository", "operator": "replace", "value": "other"}]});
    let list = [("add", "/items", json!([])), ("replace", "/kind", json!("List"))];
    vec![
        (patching(&[("replace", "/apiVersion", json!("example.io/v1"))]), "/apiVersion"),
        (patching(&[("replace", "/kind", json!("DaemonSet"))]), "/kind"),
        (patching(&list), "/kind"),
        (patching(&[("replace", "/metadata/namespace", json!("kube-system"))]), "/metadata/namespace"),
        (patching(&[("replace", "/metadata/namespace", json!(["shop"]))]), "/metadata/namespace"),
        (patching(&[("remove", "/metadata/namespace", Value::Null)]), "/metadata/namespace"),
        (patching(&[("replace", "/metadata", json!({"name": "web"}))]), "/metadata/namespace"),
        (as_image("/metadata/namespace"), "/metadata/namespace"),
    ]
}

#[test]
fn only_a_cluster_override_policy_changes_group_kind_or_namespace() {
    let before = Bounds::of(&deployment("b"));
    for (overriders, path) in rules_out_of_bounds() {
        let error = overridden(deployment("b"), overriders.clone()).unwrap_err();
        let wanted = format!("OverridePolicy shop/p, overrideRules[0].overriders, path {path:?}: only a Cluster");
        assert!(error.starts_with(&wanted), "{error}");

        let (mut global, mut manifest) = (policy("p", json!({"overriders": overriders})), deployment("b"));
        global.metadata.namespace.clear();
        let record = apply_overrides(&mut manifest, &cluster(), [&global], Dialect::Flotilla).unwrap().annotation();
        let after = Bounds::of(&manifest);
        assert!(after.follow_from(&before, record.as_deref()) && !after.follow_from(&before, None), "{overriders}");
    }
}

#[test]
fn bounds_are_checked_on_the_result() {
    let kind = |kind: &str| json!({"overriders": patching(&[("replace", "/kind", json!(kind))])});
    let apply = |rules: Value| {
        let policy = policy("p", json!({"overrideRules": rules}));
        apply_overrides(&mut deployment("b"), &cluster(), [&policy], Dialect::Flotilla).map_err(|it| it.to_string())
    };
    assert!(apply(json!([kind("Other"), kind("Deployment")])).is_ok());
    let error = apply(json!([kind("Deployment"), kind("Other"), {"overriders": {}}])).unwrap_err();
    assert!(error.contains("overrideRules[1]"), "{error}");

    let within = [
        ("replace", "/apiVersion", json!("apps/v2")),
        ("replace", "/metadata", json!({"namespace": "shop", "name": "renamed"})),
    ];
    assert_eq!(overridden(deployment("b"), patching(&within)).unwrap()["metadata"]["name"], "renamed");
}
