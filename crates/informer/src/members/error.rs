//! Why a member cannot be connected to.

use flotilla_api::identity::Refusal;

use crate::Error;

/// Why there is no connection to a member. No variant holds a Secret's value.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ConnectError {
    /// The hub has no such Cluster.
    #[error("there is no Cluster {0:?}")]
    NoCluster(String),
    /// The hub could not be read, which says nothing about the member.
    #[error("cannot read {0} from the hub")]
    Unknown(String),
    /// The Cluster or its Secret is missing something or malformed.
    #[error("{0}")]
    Invalid(String),
    /// The endpoint is new, and has yet to answer which cluster it is.
    #[error("cannot tell which cluster the endpoint is: {0}")]
    Unidentified(Error),
    /// The endpoint is the hub, or a member that another Cluster stands for.
    #[error(transparent)]
    Refused(#[from] Refusal),
}
