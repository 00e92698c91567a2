use serde_json::json;

use super::*;

fn bundle(value: Value) -> Bundle {
    serde_json::from_value(value).unwrap()
}

fn id(name: &str) -> ResourceId {
    ResourceId { group: String::new(), resource: "configmaps".into(), namespace: "shop".into(), name: name.into() }
}

#[test]
fn wildcards_match_any_text() {
    for (pattern, text, expected) in
        [("*", "", true), ("a*", "ab", true), ("a*a", "a", false), ("*b*c*", "abxc", true), ("*c*b*", "abc", false)]
    {
        assert_eq!(matches(pattern, text), expected, "{pattern} on {text}");
    }
}

#[test]
fn the_first_entry_that_sets_a_term_wins() {
    let bundle = bundle(json!({"manifestConfigs": [
        {"resourceIdentifier": id("web"), "feedbackRules": [{"type": "WellKnownStatus"}]},
        {"resourceIdentifier": id("w*"), "updateStrategy": {"type": "ReadOnly"}, "feedbackRules": [{"type": "JSONPaths"}]},
        {"resourceIdentifier": id("*b"), "updateStrategy": {"type": "CreateOnly"}},
    ]}));
    let strategies = ["web", "db", "x"].map(|name| of(&bundle, &id(name)).strategy);
    assert_eq!(strategies, [Strategy::ReadOnly, Strategy::CreateOnly, Strategy::Update]);
    assert_eq!(of(&bundle, &id("web")).feedback[0].type_, "WellKnownStatus");
}

#[test]
fn orphaning_rules_are_exact_and_an_unknown_policy_deletes_nothing() {
    let rules = json!({"orphaningRules": [id("a"), id("*")]});
    for (policy, expected) in
        [("Foreground", [false; 2]), ("Orphan", [true; 2]), ("SelectivelyOrphan", [true, false]), ("Keep", [true; 2])]
    {
        let bundle = bundle(json!({"deleteOption": {"propagationPolicy": policy, "selectivelyOrphans": rules}}));
        assert_eq!(["a", "b"].map(|name| orphans(&bundle, &id(name))), expected, "{policy}");
    }
}

#[test]
fn what_is_not_supported_is_named() {
    let config = |config| json!({"manifestConfigs": [config]});
    let jq = json!({"type": "ServerSideApply", "serverSideApply": {"ignoreFields": [{"jqPathExpressions": [".a"]}]}});
    for (value, expected) in [
        (json!({"executer": {}}), "executer"),
        (json!({"deleteOption": {"propagationPolicy": "Keep"}}), "propagationPolicy \"Keep\""),
        (config(json!({"conditionRules": [{"type": "CEL"}]})), "manifestConfigs[0].conditionRules"),
        (config(json!({"updateStrategy": {}})), "updateStrategy.type \"\""),
        (config(json!({"updateStrategy": jq})), "ignoreFields.jqPathExpressions"),
        (config(json!({"feedbackRules": [{"type": "CEL"}]})), "feedbackRules.type \"CEL\""),
        (config(json!({"feedbackRules": [{"type": "JSONPaths", "jsonPaths": [{"cel": "1"}]}]})), "jsonPaths.cel"),
    ] {
        let found = refusals(&bundle(value));
        assert!(matches!(found.as_slice(), [one] if one.ends_with(expected)), "{found:?}");
    }
    assert!(refusals(&bundle(json!({"executer": null, "manifestConfigs": [{"conditionRules": []}]}))).is_empty());
}
