//! Why publishing fails.

/// Why a message may not have reached the broker.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PublishError {
    /// There is no connection. [`Incoming::Subscribed`] tells of the next.
    #[error("not connected to the broker")]
    Disconnected,
    /// No acknowledgement came in time.
    #[error("the broker did not acknowledge the message")]
    Unconfirmed,
    /// The broker said no, for its access rules say.
    #[error("the broker refused the message: {0}")]
    Refused(String),
    /// The message cannot be sent as it is, now or later.
    #[error("the message cannot be sent: {0}")]
    Invalid(String),
}

impl PublishError {
    pub(crate) fn too_large(size: usize, limit: usize) -> Self {
        Self::Invalid(format!("it has {size} bytes, and the limit is {limit}"))
    }
}
