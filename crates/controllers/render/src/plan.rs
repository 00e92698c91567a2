//! What the Works of a binding should be. No client, cache or clock.

pub(crate) mod allocated;
pub(crate) mod deletion;
pub(crate) mod draft;
pub(crate) mod error;
pub(crate) mod exclusions;
pub(crate) mod held;
pub(crate) mod job_shares;
pub(crate) mod manifests;
pub(crate) mod owner;
pub(crate) mod readiness;
pub(crate) mod recent_edits;
pub(crate) mod staging;
#[cfg(test)]
mod tests;
