//! What turns a plain API server into a hub: CRDs generated from the wire types, and admission policies.

mod kinds;
mod rules;
mod schema;

use serde_json::Value;

pub use self::kinds::{Column, cluster_scoped};
use crate::Gvk;

/// A kind that one controller brings along.
pub struct CustomResource {
    /// The kind.
    pub gvk: Gvk,
    /// Makes its CustomResourceDefinition.
    pub definition: fn() -> Value,
}

/// The CustomResourceDefinitions of a standalone hub, then its ValidatingAdmissionPolicies, each followed by its
/// binding. All are cluster-scoped and can be created in this order.
pub fn manifests() -> Vec<Value> {
    [kinds::definitions(), rules::policies()].concat()
}
