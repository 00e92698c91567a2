//! The commands other than `manager`.

pub(crate) mod crds;
pub(crate) mod interpret;
