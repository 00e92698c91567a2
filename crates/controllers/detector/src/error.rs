//! Why a pass over a template or policy failed.

use flotilla_informer::{DecodeError, Object};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Hub(#[from] flotilla_informer::Error),
    /// The server's own message is left out, since it may quote the Secret.
    #[error("the hub refused to update the Secret, with status {0}")]
    SecretRefused(u16),
    #[error(transparent)]
    Decode(#[from] DecodeError),
    #[error("cannot encode an object: {0}")]
    Encode(#[from] serde_json::Error),
    #[error(transparent)]
    Replicas(flotilla_interpreter::Error),
    #[error(transparent)]
    Components(flotilla_interpreter::Error),
    #[error("the priority class source {0:?} is not supported; use KubePriorityClass")]
    PrioritySource(String),
    #[error("the PriorityClass {0:?} is not found")]
    PriorityClass(String),
    #[error("the names {0:?} and {1:?} are both taken by bindings of other objects")]
    NamesTaken(String, String),
}

impl Error {
    /// The failure of a write to `template`.
    pub(crate) fn writing(template: &Object, error: flotilla_informer::Error) -> Self {
        match error.code() {
            Some(code) if template.gvk().kind() == "Secret" && !is_race(&error) => Self::SecretRefused(code),
            _ => Self::Hub(error),
        }
    }

    /// Whether someone else wrote first. The next try mends that, so users need not hear of it.
    pub(crate) fn is_race(&self) -> bool {
        matches!(self, Self::Hub(error) if is_race(error))
    }

    /// The reason of the Event that reports it.
    pub(crate) fn reason(&self) -> &'static str {
        match self {
            Self::Replicas(_) => "GetReplicasFailed",
            Self::Components(_) => "GetComponentsFailed",
            _ => "ApplyPolicyFailed",
        }
    }
}

fn is_race(error: &flotilla_informer::Error) -> bool {
    error.is_conflict() || error.is_already_exists() || error.is_not_found()
}
