//! What each page asks for, and the data that it gets. All of that data comes from `flotilla-inspect`.

pub(crate) mod cluster;
pub(crate) mod fleet;
pub(crate) mod logs;
pub(crate) mod rollout;
pub(crate) mod workload;
