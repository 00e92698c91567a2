//! The two steps, each with its own queue.

mod copies;
pub(crate) mod dependency;
pub(crate) mod parent;
