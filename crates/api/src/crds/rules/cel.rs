//! How CEL becomes a ValidatingAdmissionPolicy, and the pieces that several rules share. Arguments are expressions too.

use serde_json::{Value, json};

use crate::Gvk;

pub(super) const LABEL_KEY: &str =
    "a label key: an optional DNS prefix and '/', then up to 63 letters, digits, '-', '_' or '.'";
pub(super) const LABEL_VALUE: &str = "a label value: up to 63 letters, digits, '-', '_' or '.'";
pub(super) const FIELD_SELECTOR: &str = "takes only the keys provider, region and zone, and the operators In and NotIn";

const LABEL_NAME_PATTERN: &str = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";
pub(super) const SUBDOMAIN_PATTERN: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*";

/// Rules for objects of some kinds.
pub(super) struct AdmissionPolicy {
    pub(super) name: &'static str,
    pub(super) kinds: Vec<Gvk>,
    /// The top-level field that the rules check. An update that does not change it passes, so finalizers can always be removed.
    pub(super) field: &'static str,
    pub(super) variables: Vec<Value>,
    pub(super) rules: Vec<Validation>,
}

/// An expression that must hold, and what the user is told when it does not.
pub(super) type Validation = Value;

pub(super) fn rule(message: impl AsRef<str>, expression: impl AsRef<str>) -> Validation {
    json!({ "expression": one_line(expression.as_ref()), "message": message.as_ref() })
}

/// A named expression, available as `variables.<name>`.
pub(super) fn variable(name: &str, expression: &str) -> Value {
    json!({ "name": name, "expression": one_line(expression) })
}

impl AdmissionPolicy {
    pub(super) fn manifests(&self) -> [Value; 2] {
        let resource = |gvk: &Gvk| {
            json!({
                "operations": ["CREATE", "UPDATE"],
                "apiGroups": [gvk.group()], "apiVersions": [gvk.version()], "resources": [gvk.plural()],
            })
        };
        let changed = format!("oldObject == null || object.?{0} != oldObject.?{0}", self.field);
        let spec = json!({
            "matchConstraints": { "resourceRules": self.kinds.iter().map(resource).collect::<Value>() },
            "matchConditions": [{ "name": "changed", "expression": changed }],
            "variables": self.variables,
            "validations": self.rules,
        });
        bound(self.name, spec)
    }
}

/// A policy and the binding that enforces it.
pub(super) fn bound(name: &str, spec: Value) -> [Value; 2] {
    let name = format!("{name}.flotilla.io");
    let object = |kind: &str, spec: Value| {
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": { "name": name }, "spec": spec,
        })
    };
    let binding = json!({ "policyName": name, "validationActions": ["Deny"] });
    [object("ValidatingAdmissionPolicy", spec), object("ValidatingAdmissionPolicyBinding", binding)]
}

fn one_line(expression: &str) -> String {
    expression.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(super) fn is_label_key(text: &str) -> String {
    format!("({text}.matches('^({SUBDOMAIN_PATTERN}/)?{LABEL_NAME_PATTERN}$') && {text}.indexOf('/') <= 253)")
}

pub(super) fn is_label_value(text: &str) -> String {
    format!("{text}.matches('^({LABEL_NAME_PATTERN})?$')")
}

/// Whether `text` is a URL that begins with the pattern `scheme` and has a host, but no user, query or fragment.
pub(super) fn is_plain_url(text: &str, scheme: &str) -> String {
    format!("(isURL({text}) && {text}.matches('^(?i){scheme}//[^/?#@]+(/[^?#]*)?[?]?#?$'))")
}

/// Whether no two items of `list` are equal.
pub(super) fn is_unique(list: &str) -> String {
    format!("[{list}].all(items, items.all(item, items.indexOf(item) == items.lastIndexOf(item)))")
}

/// Whether the field selector of a cluster affinity, which may be an optional, tests what it can.
pub(super) fn has_valid_fields(affinity: &str) -> String {
    format!(
        "{affinity}.?fieldSelector.?matchExpressions.orValue([])
            .all(test, test.key in ['provider', 'region', 'zone'] && test.operator in ['In', 'NotIn'])"
    )
}

pub(super) fn selectors_stay_in_namespace() -> Validation {
    rule(
        "spec.resourceSelectors: a namespaced policy can select only in its own namespace",
        "!has(object.metadata.namespace) || object.spec.?resourceSelectors.orValue([])
            .all(selector, selector[?'namespace'].orValue('') in ['', string(object.metadata.namespace)])",
    )
}
