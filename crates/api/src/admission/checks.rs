//! The faults in a policy that a hub may have let through.

use crate::policy::{OverrideSpec, PropagationSpec, ResourceSelector};

/// One fault in an object.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {message}")]
pub struct Violation {
    /// The path to the field, such as `spec.resourceSelectors[0].labelSelector`.
    pub field: String,
    /// What is wrong with it.
    pub message: String,
}

/// The faults of a propagation policy in `namespace`, which is empty for the cluster-scoped kind.
pub fn check_propagation_policy(spec: &PropagationSpec, namespace: &str) -> Vec<Violation> {
    check_selectors(&spec.resource_selectors, namespace)
}

/// The faults of an override policy in `namespace`, which is empty for the cluster-scoped kind.
pub fn check_override_policy(spec: &OverrideSpec, namespace: &str) -> Vec<Violation> {
    check_selectors(&spec.resource_selectors, namespace)
}

fn check_selectors(selectors: &[ResourceSelector], _namespace: &str) -> Vec<Violation> {
    let invalid = |(index, selector): (usize, &ResourceSelector)| {
        let message = selector.label_selector.as_ref()?.validate().err()?.to_string();
        Some(Violation { field: format!("spec.resourceSelectors[{index}].labelSelector"), message })
    };
    selectors.iter().enumerate().filter_map(invalid).collect()
}
