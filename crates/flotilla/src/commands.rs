//! The commands other than `manager`.
