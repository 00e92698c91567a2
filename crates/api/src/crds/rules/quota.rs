//! The rules for FederatedResourceQuotas.

use super::cel::{AdmissionPolicy, is_label_key, rule, variable};
use crate::quota::FederatedResourceQuota;

const COMPUTE: &str = "^((requests[.]|limits[.])?(cpu|memory|ephemeral-storage)|requests[.]storage)$";
const COUNTS: &str = "['pods', 'services', 'services.nodeports', 'services.loadbalancers', 'secrets', 'configmaps',
    'replicationcontrollers', 'resourcequotas', 'persistentvolumeclaims']";

pub(super) fn policy() -> AdmissionPolicy {
    let is_counted = "(key in variables.counts
        || (key.contains('/') && !key.contains('kubernetes.io/') && !key.startsWith('requests.')))";
    let amount = "quantity(string(amounts[key]))";
    // CEL has no fold, and the sum of a list takes only numbers. The margin allows for their rounding.
    let assigned = "variables.hard.filter(amounts, key in amounts)
        .map(amounts, quantity(string(amounts[key])).asApproximateFloat()).sum()";
    let overall = "quantity(string(object.spec.overall[key])).asApproximateFloat() * 1.00000000000001";
    AdmissionPolicy {
        name: "federated-resource-quotas",
        kinds: vec![FederatedResourceQuota::GVK],
        field: "spec",
        variables: vec![
            variable("counts", COUNTS),
            variable("assignments", "object.spec.?staticAssignments.orValue([])"),
            variable("hard", "variables.assignments.map(assignment, assignment.hard)"),
            variable("lists", "[object.spec.overall] + variables.hard"),
        ],
        rules: vec![
            rule("metadata.name: a quota's name has at most 63 characters", "size(object.metadata.name) <= 63"),
            rule(
                "spec.overall: each key is a resource of a ResourceQuota, such as cpu, limits.memory, pods or \
                 example.com/gpu",
                format!(
                    "object.spec.overall.all(key, key.matches('{COMPUTE}') || key in variables.counts
                        || ({} && (key.contains('/') || key.matches('^(requests[.])?hugepages-'))))",
                    is_label_key("key")
                ),
            ),
            rule(
                "spec: no amount can be negative",
                format!("variables.lists.all(amounts, amounts.all(key, !{amount}.isLessThan(quantity('0'))))"),
            ),
            rule(
                "spec: counts and extended resources take whole numbers",
                format!(
                    "variables.lists.all(amounts, amounts.all(key, !{is_counted} || {amount}.isInteger()
                        || {amount}.asApproximateFloat() > 1e15
                        || {amount}.compareTo(quantity(string(int({amount}.asApproximateFloat() + 0.5)))) == 0))"
                ),
            ),
            rule(
                "spec.staticAssignments: clusterName is a DNS label of at most 48 characters",
                "variables.assignments.all(it, it.clusterName.matches('^[a-z0-9]([-a-z0-9]{0,46}[a-z0-9])?$'))",
            ),
            rule(
                "spec.staticAssignments: each key of hard must also be in spec.overall",
                "variables.hard.all(amounts, amounts.all(key, key in object.spec.overall))",
            ),
            rule(
                "spec.staticAssignments: together they cannot exceed spec.overall",
                format!(
                    "object.spec.overall.all(key,
                        !variables.hard.exists(amounts, key in amounts) || {assigned} <= {overall})"
                ),
            ),
        ],
    }
}
