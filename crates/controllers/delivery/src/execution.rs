//! The execution queue: brings one Work's member in line with it, and records how that went.

mod apply;
mod finalize;
mod latency;
mod plan;
mod reconcile;
mod remove;
mod state;
mod watches;

pub(crate) use self::{
    reconcile::{reconcile, reconcile_early},
    state::Execution,
    watches::controller,
};
