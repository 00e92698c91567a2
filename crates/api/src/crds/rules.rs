//! What a hub refuses beyond its schemas, as ValidatingAdmissionPolicies.
//!
//! Rules inside a CRD would need a length limit on every list to pass the API server's cost estimate, and would also
//! run on every write of a binding, which shares its types with policies. The expressions keep to the CEL of
//! Kubernetes 1.30. They see objects before flotilla has filled in defaults, so they accept what defaulting fixes.

mod cel;
mod cluster;
mod overrides;
mod propagation;
mod webhooks;

use serde_json::{Value, json};

use self::cel::{AdmissionPolicy, bound};
use crate::keys;

pub(super) fn policies() -> Vec<Value> {
    let policies =
        [cluster::policy(), propagation::policy(), propagation::identity(), overrides::policy(), webhooks::policy()];
    policies.iter().map(AdmissionPolicy::manifests).chain([deletion_protection()]).flatten().collect()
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
