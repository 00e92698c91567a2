//! The stored revisions of a rollout.

use flotilla_api::rollout::{RevisionRecord, RolloutStatus};
use serde::Serialize;

/// The stored revisions of a rollout.
#[derive(Serialize)]
pub struct History {
    /// Oldest first.
    pub revisions: Vec<Revision>,
}

/// One stored revision.
#[derive(Serialize)]
pub struct Revision {
    /// What the status records of it.
    #[serde(flatten)]
    pub record: RevisionRecord,
    /// `Stable`, `Failed`, `Target`, `FormerlyStable` or `Superseded`.
    pub state: &'static str,
}

/// Reads the history off the status, so that it needs no right to the revisions' Secrets.
pub fn history(status: &RolloutStatus) -> History {
    let state = |record: &RevisionRecord| match record.revision {
        revision if revision == status.stable => "Stable",
        revision if revision == status.target && status.failure.is_some() => "Failed",
        revision if revision == status.target => "Target",
        _ if record.was_stable => "FormerlyStable",
        _ if !record.failure.is_empty() => "Failed",
        _ => "Superseded",
    };
    let revisions = status.revisions.iter().map(|record| Revision { record: record.clone(), state: state(record) });
    History { revisions: revisions.collect() }
}
