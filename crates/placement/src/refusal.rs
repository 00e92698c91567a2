//! Why a cluster was not used, and why a binding could not be placed.

use flotilla_api::policy::AffinityMismatch;
use flotilla_api::{Gvk, InvalidSelector};

/// Why one cluster gets nothing. Displays as a clause about the cluster.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum ExclusionReason {
    #[error("it is being unjoined")]
    Leaving,
    #[error(transparent)]
    Affinity(AffinityMismatch),
    #[error("it has no {0}, which spreadConstraints spread by")]
    NoSpreadField(&'static str),
    #[error("the workload is being evicted from it")]
    Evicting,
    #[error("its taint {0:?} is not tolerated")]
    Taint(String),
    #[error("it does not hold {0}, of the same affinity group")]
    WorkloadAffinity(String),
    #[error("it holds {0}, of the same anti-affinity group")]
    WorkloadAntiAffinity(String),
    #[error("it does not serve {0}")]
    ApiMissing(Gvk),

    #[error("it is not ready: its taint {0:?} is not tolerated")]
    Unready(String),
    #[error("it is ready, but its taint {0:?} has yet to be lifted")]
    Recovering(String),
    #[error("its Cluster object cannot be decoded")]
    Unreadable,
    #[error("it has not reported its APIs yet")]
    ApisUnreported,
    #[error("its API discovery is incomplete, so it is not known whether it serves {0}")]
    ApiUnknown(Gvk),
    #[error("it has not reported its capacity")]
    CapacityUnknown,

    #[error("it can hold {0}{scope}", scope = .1.as_ref().map(|scope| format!(" {scope}")).unwrap_or_default())]
    TooSmall(i64, Option<String>),
    #[error("it fits, but the placement as a whole does not")]
    NotEnough,
    #[error("it fits, but no rule in staticWeightList matches it")]
    NoWeight,
    #[error("it fits, but spreadConstraints are met by other clusters")]
    NotSelected,
    #[error("it fits, but the division leaves it no replica")]
    NoShare,
}

impl ExclusionReason {
    /// Whether the cluster might do, but has not said so.
    pub(crate) fn is_unknown(&self) -> bool {
        matches!(self, Self::Recovering(_) | Self::Unreadable | Self::ApisUnreported | Self::ApiUnknown(_))
    }

    /// Whether the cluster passed every filter.
    pub(crate) fn is_eligible(&self) -> bool {
        use ExclusionReason::{CapacityUnknown, NoShare, NoWeight, NotEnough, NotSelected, TooSmall};
        matches!(self, CapacityUnknown | TooSmall(..) | NotEnough | NoWeight | NotSelected | NoShare)
    }

    /// Whether the refusal stands until somebody changes a policy, a cluster or another workload.
    pub(crate) fn is_final(&self) -> bool {
        !self.is_unknown() && !self.is_eligible() && !matches!(self, Self::Unready(_))
    }
}

/// Why a binding cannot be placed as it asks.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum Failure {
    #[error("0/{clusters} clusters are available")]
    NoClusterFit { clusters: usize },
    #[error("Scheduling is waiting for clusters whose state is not known")]
    Waiting,
    #[error("The clusters have no room for {replicas} replicas")]
    NoRoom { replicas: i32 },
    #[error("No {clusters} clusters (maxGroups) have room for {replicas} replicas")]
    NoRoomWithinSpread { clusters: usize, replicas: i32 },
    #[error("spreadConstraints ask for at least {wanted} {groups}, and the clusters that fit offer {found}")]
    TooFewGroups { groups: &'static str, wanted: usize, found: usize },
    #[error("No {regions} regions (maxGroups) hold {clusters} clusters that fit (minGroups)")]
    RegionsTooSmall { regions: usize, clusters: usize },
    #[error("The spread constraint by {0} selects nothing until its maxGroups is set")]
    NoMaxGroups(&'static str),
    #[error("spreadConstraints need a constraint by cluster or by region; spreadByLabel is not supported")]
    UnsupportedSpread,
    #[error("The placement has an invalid labelSelector: {0}")]
    InvalidSelector(InvalidSelector),
    #[error("{0}")]
    QuotaExceeded(String),
}

impl Failure {
    /// The reason of the `Scheduled` condition.
    pub(crate) fn reason(&self) -> &'static str {
        match self {
            Self::NoClusterFit { .. } => "NoClusterFit",
            Self::Waiting => "WaitingForClusters",
            Self::NoRoom { .. } => "Unschedulable",
            Self::QuotaExceeded(_) => flotilla_api::quota::QUOTA_EXCEEDED,
            _ => "SchedulerError",
        }
    }
}
