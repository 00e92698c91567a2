//! Decides the status of a binding and of its template. No client, clock or lock.

pub(crate) mod binding;
mod cluster;
mod details;
mod images;
mod job_shares;
pub(crate) mod staged;
pub(crate) mod template;
