//! Carries out the decisions, for one template or one policy at a time.

mod apply;
mod claims;
pub(crate) mod finalizers;
pub(crate) mod policy;
mod report;
pub(crate) mod template;
