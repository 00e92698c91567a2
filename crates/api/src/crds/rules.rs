//! What a hub refuses beyond its schemas, as ValidatingAdmissionPolicies.
//!
//! Rules inside a CRD would need a length limit on every list to pass the API server's cost estimate, and would also
//! run on every write of a binding, which shares its types with policies. The expressions keep to the CEL of
//! Kubernetes 1.30. They see objects before flotilla has filled in defaults, so they accept what defaulting fixes.

mod autoscaling;
mod cel;
mod cluster;
mod overrides;
mod propagation;
mod quota;
mod services;
mod taint_policy;
mod webhooks;

use serde_json::{Value, json};

use self::cel::{AdmissionPolicy, bound};
use crate::keys;

pub(super) fn policies() -> Vec<Value> {
    let policies = [
        autoscaling::federated(),
        autoscaling::cron(),
        cluster::policy(),
        propagation::policy(),
        propagation::identity(),
        overrides::policy(),
        quota::policy(),
        services::policy(),
        taint_policy::policy(),
        webhooks::policy(),
    ];
    policies
        .iter()
        .map(AdmissionPolicy::manifests)
        .chain([deletion_protection(), cluster_selector()])
        .flatten()
        .collect()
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

/// A RoleBinding to a role with wildcards lets its subjects edit the Namespace that it is in.
fn cluster_selector() -> [Value; 2] {
    let key = keys::CLUSTER_SELECTOR;
    let changed = format!("object.metadata.?annotations[?'{key}'] != oldObject.metadata.?annotations[?'{key}']");
    let spec = json!({
        "matchConstraints": {
            "resourceRules": [{
                "operations": ["UPDATE"], "apiGroups": [""], "apiVersions": ["v1"],
                "resources": ["namespaces", "namespaces/status", "namespaces/finalize"],
            }],
        },
        "matchConditions": [{ "name": "changed", "expression": changed }],
        "validations": [{
            "expression": "authorizer.group('policy.karmada.io').resource('clusterpropagationpolicies').check('update').allowed()",
            "reason": "Forbidden",
            "message": format!("only those who may update ClusterPropagationPolicies can change {key}"),
        }],
    });
    bound("cluster-selector", spec)
}
