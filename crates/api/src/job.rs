//! The record of which completions of a Divided Job a cluster has been given.

use serde::{Deserialize, Serialize};

use crate::Gvk;

/// Annotation of a Work: a JSON list with one [`Share`] for each of its manifests.
pub const SHARES: &str = "flotilla.io/job-shares";

/// The completions that one Job on a member stands for. A Job's `completions` cannot change, so neither can a share.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    /// Those that it runs.
    pub completions: i32,
    /// Those that a cluster had already done when it left.
    #[serde(default, skip_serializing_if = "crate::wire::is_zero")]
    pub inherited: i32,
    /// The UIDs of the Works that reported the inherited ones.
    #[serde(default, skip_serializing_if = "crate::wire::is_zero")]
    pub from: Vec<String>,
}

/// Reads the annotation [`SHARES`].
pub fn recorded_shares(annotation: Option<&str>) -> Option<Vec<Share>> {
    serde_json::from_str(annotation?).ok()
}

/// Whether `kind` is Kubernetes' own Job.
pub fn is_job(kind: &Gvk) -> bool {
    (kind.group(), kind.kind()) == ("batch", "Job")
}
