//! The rules for override policies.

use super::cel::{
    self, AdmissionPolicy, FIELD_SELECTOR, LABEL_KEY, LABEL_VALUE, Validation, has_valid_fields, is_label_key,
    is_label_value, rule, variable,
};
use crate::policy::OverridePolicy;

const AT: &str = "spec.overrideRules[].overriders";
const POINTER: &str = "must be a JSON pointer, which begins with '/'";

pub(super) fn policy() -> AdmissionPolicy {
    AdmissionPolicy {
        name: "override-policies",
        kinds: vec![OverridePolicy::GVK, OverridePolicy::CLUSTER_GVK],
        field: "spec",
        variables: vec![variable("rules", "object.spec.?overrideRules.orValue([])")],
        rules: [general(), metadata(), documents()].concat(),
    }
}

/// Whether `test` holds for each overrider `o` of one sort, in every rule.
fn each(sort: &str, test: &str) -> String {
    format!("variables.rules.all(rule, rule.overriders.?{sort}.orValue([]).all(o, {test}))")
}

fn is_pointer(text: &str) -> String {
    format!("({text} == '' || {text}.startsWith('/'))")
}

fn general() -> Vec<Validation> {
    vec![
        cel::selectors_stay_in_namespace(),
        rule(
            "spec: set overrideRules or targetCluster, not both",
            "size(variables.rules) == 0 || !has(object.spec.targetCluster)",
        ),
        // Karmada lets a fieldOverrider through here, so stored policies may have one.
        rule(
            "spec: set overrideRules or overriders, not both",
            "size(variables.rules) == 0 || object.spec.?overriders.orValue({})
                .all(sort, sort == 'fieldOverrider' || size(object.spec.overriders[sort]) == 0)",
        ),
        rule(
            format!("spec.targetCluster: fieldSelector {FIELD_SELECTOR}"),
            has_valid_fields("object.spec.?targetCluster"),
        ),
        rule(
            format!("spec.overrideRules[].targetCluster: fieldSelector {FIELD_SELECTOR}"),
            format!("variables.rules.all(rule, {})", has_valid_fields("rule.?targetCluster")),
        ),
        rule(
            format!("{AT}.imageOverrider: predicate.path {POINTER}"),
            each("imageOverrider", &is_pointer("o.?predicate.?path.orValue('')")),
        ),
    ]
}

fn metadata() -> Vec<Validation> {
    let each_key = |sort, test: String| each(sort, &format!("o.value.all(key, {test})"));
    vec![
        rule(
            format!("{AT}.labelsOverrider: each key must be {LABEL_KEY}"),
            each_key("labelsOverrider", is_label_key("key")),
        ),
        rule(
            format!("{AT}.labelsOverrider: each value must be {LABEL_VALUE}"),
            each_key("labelsOverrider", is_label_value("o.value[key]")),
        ),
        rule(
            format!("{AT}.annotationsOverrider: each key must be {LABEL_KEY}"),
            each_key("annotationsOverrider", is_label_key("key.lowerAscii()")),
        ),
        rule(
            format!("{AT}.annotationsOverrider: annotations cannot exceed 256 KiB"),
            each("annotationsOverrider", "o.value.map(key, size(key) + size(bytes(o.value[key]))).sum() <= 262144"),
        ),
    ]
}

fn documents() -> Vec<Validation> {
    let each_operation =
        |test: &str| each("fieldOverrider", &format!("(o.?json.orValue([]) + o.?yaml.orValue([])).all(op, {test})"));
    vec![
        rule(
            format!("{AT}.fieldOverrider: set exactly one of json and yaml"),
            each("fieldOverrider", "(size(o.?json.orValue([])) > 0) != (size(o.?yaml.orValue([])) > 0)"),
        ),
        rule(format!("{AT}.fieldOverrider: fieldPath {POINTER}"), each("fieldOverrider", &is_pointer("o.fieldPath"))),
        rule(format!("{AT}.fieldOverrider: subPath {POINTER}"), each_operation(&is_pointer("op.subPath"))),
        rule(
            format!("{AT}.fieldOverrider: add and replace need a value, and remove takes none"),
            each_operation("(has(op.value) && op.value != null) != (op.operator == 'remove')"),
        ),
    ]
}
