//! Joins a member: finds out which cluster it is, gives the hub an account on it, and registers it as a Cluster.
//!
//! `flotilla join`, the agent of a Pull member and the controller for Cluster API all use this, so there is one way to join.

mod address;
mod claims;
mod id;
mod member;
mod objects;
mod pull;
mod push;
mod register;
mod token;

pub use claims::{Claims, Validity};
pub use id::MemberId;
pub use member::{MemberAdmin, cluster_name, token_in};
pub use objects::{MADE_BY, SECRET, ensure_object};
pub use pull::join_pull;
pub use push::{authorities, certificates_pem, join_push};
pub use register::{Registration, add_impersonator, register};
