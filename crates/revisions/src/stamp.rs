//! The annotation that says which staged content a Work holds.

use std::fmt;

use flotilla_api::{
    Gvk,
    revision::{RENDERED_FROM, RenderedFrom},
    rollout::RolloutStatus,
};
use flotilla_informer::Object;

use crate::is_forward_only;

/// On the Work of a template that a rollout covers: a [`Stamp`].
pub const STAMP: &str = "flotilla.io/staged-content";

/// Written as `<revision>.<hash>.<replicas>.<member generation>`. A revision that leaves the template alone keeps it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    /// The revision with which the Work got this content.
    pub revision: i64,
    /// The [`crate::Entry::hash`].
    pub hash: u64,
    /// The cluster's share of replicas; 0 unless the template is a workload.
    pub replicas: i32,
    /// The generation that the member's object had before, where the Work's status cannot tell old from new. Else 0.
    pub member_generation: i64,
}

impl Stamp {
    /// Reads a Work's annotation, unless somebody else has written the Work's spec since.
    pub fn of(work: &Object) -> Option<Self> {
        let text = work.annotation(STAMP)?;
        RenderedFrom::recorded(work.annotation(RENDERED_FROM).as_deref(), work.generation())?;
        let mut parts = text.split('.');
        Some(Self {
            revision: parts.next()?.parse().ok()?,
            hash: u64::from_str_radix(parts.next()?, 16).ok()?,
            replicas: parts.next()?.parse().ok()?,
            member_generation: parts.next()?.parse().ok()?,
        })
    }

    /// Whether a Work with this stamp keeps its content although its cluster has returned to the revision `number`.
    /// An edit back is no rollback: it makes that revision the target.
    pub fn stays_ahead(self, gvk: &Gvk, number: i64, status: &RolloutStatus) -> bool {
        is_forward_only(gvk) && self.revision > number && number != status.target
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:016x}.{}.{}", self.revision, self.hash, self.replicas, self.member_generation)
    }
}
