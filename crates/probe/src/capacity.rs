//! A member's nodes and pods, reduced to sums.

mod nodes;
mod pods;
mod summary;
mod sums;
mod watcher;

pub use self::{summary::Capacity, watcher::CapacityWatcher};
