//! The rules for ClusterTaintPolicies.

use super::cel::{AdmissionPolicy, is_unique, rule, variable};
use crate::taint_policy::ClusterTaintPolicy;

pub(super) fn policy() -> AdmissionPolicy {
    AdmissionPolicy {
        name: "cluster-taint-policies",
        kinds: vec![ClusterTaintPolicy::GVK],
        field: "spec",
        variables: vec![variable("pairs", "object.spec.taints.map(taint, taint.key + ':' + taint.effect)")],
        rules: vec![rule("spec.taints: no two taints can have the same key and effect", is_unique("variables.pairs"))],
    }
}
