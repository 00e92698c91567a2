//! What a hub refuses beyond its schemas, as ValidatingAdmissionPolicies.
//!
//! Rules inside a CRD would need a length limit on every list to pass the API server's cost estimate, and would also
//! run on every write of a binding, which shares its types with policies. The expressions keep to the CEL of
//! Kubernetes 1.30. They see objects before flotilla has filled in defaults, so they accept what defaulting mends.

mod cel;
mod cluster;
mod overrides;
mod propagation;
mod webhooks;

use serde_json::{Value, json};

use super::kinds::plural;
use crate::{Gvk, keys};

/// Rules for objects of some kinds.
struct Policy {
    name: &'static str,
    kinds: Vec<Gvk>,
    /// The top-level field that the rules judge. Updates that leave it alone pass, so finalizers can always go.
    field: &'static str,
    /// Named expressions, available as `variables.<name>`.
    variables: Vec<(&'static str, String)>,
    rules: Vec<Rule>,
}

/// An expression that must hold, and what the user is told when it does not.
struct Rule {
    message: String,
    expression: String,
}

fn rule(message: impl Into<String>, expression: impl Into<String>) -> Rule {
    Rule { message: message.into(), expression: expression.into() }
}

pub(super) fn policies() -> Vec<Value> {
    let policies =
        [cluster::policy(), propagation::policy(), propagation::identity(), overrides::policy(), webhooks::policy()];
    policies.iter().map(Policy::manifests).chain([deletion_protection()]).flatten().collect()
}

impl Policy {
    fn manifests(&self) -> [Value; 2] {
        let resource = |gvk: &Gvk| {
            json!({
                "operations": ["CREATE", "UPDATE"],
                "apiGroups": [gvk.group()], "apiVersions": [gvk.version()], "resources": [plural(gvk)],
            })
        };
        let variable =
            |(name, expression): &(&str, String)| json!({ "name": name, "expression": one_line(expression) });
        let validation = |rule: &Rule| json!({ "expression": one_line(&rule.expression), "message": rule.message });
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

fn deletion_protection() -> [Value; 2] {
    let label = keys::DELETION_PROTECTED;
    let spec = json!({
        "matchConstraints": {
            "resourceRules": [{
                "operations": ["DELETE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"],
            }],
            "objectSelector": { "matchLabels": { label: "Always" } },
        },
        "validations": [{
            "expression": "false",
            "reason": "Forbidden",
            "message": format!("this object is protected from deletion; remove its label {label} first"),
        }],
    });
    bound("deletion-protection", spec)
}

/// A policy and the binding that enforces it.
fn bound(name: &str, spec: Value) -> [Value; 2] {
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
