//! The settings of an interpreter.

use crate::ServiceLookup;

/// The settings of an [`Interpreter`](crate::Interpreter).
#[derive(Clone, Default)]
pub struct Options {
    /// The feature gate that adds the namespace and priority class to replica requirements.
    pub resource_quota_estimate: bool,
    /// Finds the Services that webhooks name. Without it, their names are left to DNS.
    pub services: Option<ServiceLookup>,
}
