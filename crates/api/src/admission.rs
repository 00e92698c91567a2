//! What Karmada's webhook and aggregated server do to objects on their way in, as pure functions.
//!
//! A standalone hub has neither, so controllers apply the defaults to what they read, and report what the checks find.
//! Defaults are idempotent and change nothing that Karmada has admitted.

mod checks;
mod defaults;

pub use checks::{Violation, check_override_policy, check_propagation_policy};
pub use defaults::{default_cluster, default_override_policy, default_propagation_policy, default_resource_models};
