//! The detector's decisions. Nothing here has a client, a clock or a lock.

pub(crate) mod activation;
pub(crate) mod admission;
pub(crate) mod binding;
pub(crate) mod choice;
pub(crate) mod claim;
pub(crate) mod explain;
#[cfg(test)]
mod fixtures;
pub(crate) mod index;
pub(crate) mod limits;
pub(crate) mod policy;
pub(crate) mod template;
