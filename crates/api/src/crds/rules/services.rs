//! The rules for MultiClusterServices.

use super::cel::{AdmissionPolicy, is_unique, rule, variable};
use crate::services::MultiClusterService;

pub(super) fn policy() -> AdmissionPolicy {
    AdmissionPolicy {
        name: "multi-cluster-services",
        kinds: vec![MultiClusterService::GVK],
        field: "spec",
        variables: vec![
            variable("ports", "object.spec.?ports.orValue([]).map(it, it.?name.orValue('')).filter(name, name != '')"),
            variable(
                "clusters",
                "(object.spec.?providerClusters.orValue([]) + object.spec.?consumerClusters.orValue([]))
                    .map(it, it.name)",
            ),
        ],
        rules: vec![
            rule(
                "metadata.name: it is that of a Service, a DNS label that begins with a letter",
                "object.metadata.name.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')",
            ),
            rule(
                "spec.types: it takes either CrossCluster or LoadBalancer",
                "['CrossCluster', 'LoadBalancer'].exists(one, object.spec.types.all(it, it == one))",
            ),
            rule("spec.types cannot be changed", "oldObject == null || object.spec.types == oldObject.spec.types"),
            rule(
                "spec.ports: each name is a DNS label, and no two are the same",
                format!(
                    "variables.ports.all(name, name.matches('^[a-z0-9]([-a-z0-9]{{0,61}}[a-z0-9])?$')) && {}",
                    is_unique("variables.ports")
                ),
            ),
            rule(
                "spec: the name of a provider or consumer is a DNS label of at most 48 characters",
                "variables.clusters.all(name, name.matches('^[a-z0-9]([-a-z0-9]{0,46}[a-z0-9])?$'))",
            ),
        ],
    }
}
