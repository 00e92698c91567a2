//! A ValidatingAdmissionPolicy and its rules, and the manifests that they become.

use serde_json::{Value, json};

use crate::{Gvk, crds::kinds::plural};

/// Rules for objects of some kinds.
pub(super) struct AdmissionPolicy {
    pub(super) name: &'static str,
    pub(super) kinds: Vec<Gvk>,
    /// The top-level field that the rules check. An update that does not change it passes, so finalizers can always be removed.
    pub(super) field: &'static str,
    /// Named expressions, available as `variables.<name>`.
    pub(super) variables: Vec<(&'static str, String)>,
    pub(super) rules: Vec<Validation>,
}

/// An expression that must hold, and what the user is told when it does not.
pub(super) struct Validation {
    message: String,
    expression: String,
}

pub(super) fn rule(message: impl Into<String>, expression: impl Into<String>) -> Validation {
    Validation { message: message.into(), expression: expression.into() }
}

impl AdmissionPolicy {
    pub(super) fn manifests(&self) -> [Value; 2] {
        let resource = |gvk: &Gvk| {
            json!({
                "operations": ["CREATE", "UPDATE"],
                "apiGroups": [gvk.group()], "apiVersions": [gvk.version()], "resources": [plural(gvk)],
            })
        };
        let variable =
            |(name, expression): &(&str, String)| json!({ "name": name, "expression": one_line(expression) });
        let validation =
            |rule: &Validation| json!({ "expression": one_line(&rule.expression), "message": rule.message });
        let changed = format!("oldObject == null || object.?{0} != oldObject.?{0}", self.field);
        let spec = json!({
            "matchConstraints": { "resourceRules": self.kinds.iter().map(resource).collect::<Value>() },
            "matchConditions": [{ "name": "changed", "expression": changed }],
            "variables": self.variables.iter().map(variable).collect::<Value>(),
            "validations": self.rules.iter().map(validation).collect::<Value>(),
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
