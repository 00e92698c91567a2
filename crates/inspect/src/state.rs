//! The states of a workload in a cluster, and what to do about each.

use std::fmt;

use serde::Serialize;

/// The state of a workload in one cluster. Of several that hold, the first is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum WorkloadState {
    /// The scheduler cannot place the workload.
    Unscheduled,
    /// An override or an interpreter fails.
    NotRendered,
    /// The member has refused the copy, or lacks it.
    NotApplied,
    /// The cluster is not ready, or no manager is running.
    Unknown,
    /// The copy is applied, but not healthy.
    Unhealthy,
    /// The template is deleted, and a finalizer keeps it.
    Terminating,
    /// Something on the member keeps changing the copy.
    Contested,
    /// The workload stays despite a NoExecute taint.
    NotEvicted,
    /// Dispatching is suspended.
    Suspended,
    /// The workload is leaving the cluster.
    Evicting,
    /// The deletion of the copy waits for a release.
    DeletionHeld,
    /// A claim or volume was kept with its data, or a copy outside the limit of its namespace.
    LeftBehind,
    /// The latest revision has not been reported as healthy yet.
    Pending,
    /// A rollout keeps the cluster on an earlier revision.
    Held,
    /// The latest revision is applied and healthy.
    Healthy,
}

impl fmt::Display for WorkloadState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl WorkloadState {
    /// Whether the state needs attention.
    pub fn is_problem(self) -> bool {
        !matches!(self, Self::Held | Self::Healthy)
    }

    pub(crate) const fn remedy(self) -> &'static str {
        match self {
            Self::Unscheduled => "change the policy's placement, or fix what the clusters were refused for",
            Self::NotRendered => "fix the override or interpreter that is named; until then nothing new is sent",
            Self::NotApplied => "fix what the member objects to, in the template, an override or on the member",
            Self::Unknown => "bring the member back; delivery catches up by itself",
            Self::Unhealthy => {
                "fix the cause, if one is named; else look at the object on the member with `kubectl describe`"
            }
            Self::Terminating => {
                "let the finalizer's controller on the hub finish, or remove the finalizer from the template"
            }
            Self::Contested => {
                "if it is an autoscaler, label the template resourcetemplate.karmada.io/retain-replicas=true; else stop \
                 the other writer, or keep its field with a Retain hook"
            }
            Self::NotEvicted => {
                "make room on another cluster that its policy allows, or remove the taint; a taint of your own evicts \
                 only with --feature-gates=Failover=true and --enable-no-execute-taint-eviction"
            }
            Self::Suspended => "remove the policy's spec.suspension to let changes flow",
            Self::Evicting => "wait until the workload is healthy elsewhere, and fix it if it fails there too",
            Self::Pending => "wait a moment; if it stays so, check that the manager runs and holds its Lease",
            Self::DeletionHeld => "undo the change, or if it is meant, run `flotilla release-deletions`",
            Self::LeftBehind => "remove it once its data is no longer needed; a workload that returns takes it up",
            Self::Held | Self::Healthy => "",
        }
    }
}
