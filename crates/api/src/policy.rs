//! `policy.karmada.io/v1alpha1`: what goes where, and how it differs there.
//!
//! One type serves a namespaced kind and its cluster-scoped counterpart, which has the empty namespace.

mod across_kinds;
mod overrides;
mod placement;
mod propagation;
mod resource_selector;

pub use across_kinds::*;
pub use overrides::*;
pub use placement::*;
pub use propagation::*;
pub use resource_selector::*;
