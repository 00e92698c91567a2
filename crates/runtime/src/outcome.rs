//! How a controller's start or a reconcile ends: with an outcome or an error. The queue decides what is said about it.

use std::{fmt, iter, sync::Arc, time::Duration};

use flotilla_informer::{NotSynced, Object};

/// The result of a reconcile, or of a step in one.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How a reconcile ended, if not with an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Nothing more to do until the key is added again.
    Done,
    /// The key's object is gone and nothing is left to do, so its [`crate::PerKey`] values are dropped.
    Gone,
    /// Check again after this long, or sooner if the key is added. A dry run ends without that check.
    After(Duration),
    /// The work goes on after this short time, or sooner if the key is added. A dry run waits for it.
    Wait(Duration),
    /// Something that the work needs has not come yet. Try again with backoff, quietly.
    Retry,
}

/// Why a reconcile failed. `?` makes one from any error, and the key is retried with backoff.
///
/// A lost write race and a cache that is not current pass by themselves, so neither is logged or recorded at first. They
/// are recognised anywhere in the chain of sources, which `#[error(transparent)]` leaves them out of.
#[derive(Debug)]
pub struct Error {
    message: String,
    code: Option<u16>,
    pub(crate) cause: Cause,
    /// The objects that get a Warning Event, each with its reason.
    pub(crate) warnings: Vec<(Arc<Object>, &'static str)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    LostRace,
    NotSynced,
    Other,
}

impl Error {
    /// A failure with this message, which must hold no Secret value.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), code: None, cause: Cause::Other, warnings: Vec::new() }
    }

    /// The HTTP status, if the failure is a server's answer.
    pub fn code(&self) -> Option<u16> {
        self.code
    }

    /// Whether the failure is a lost write race or a cache that is not current.
    pub fn is_transient(&self) -> bool {
        self.cause != Cause::Other
    }
}

impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        let cause_of = |error: &(dyn std::error::Error + 'static)| match error.downcast_ref() {
            // This process has lost the write to the next leader.
            Some(flotilla_informer::Error::Fenced) => Some(Cause::LostRace),
            Some(error) => error.is_lost_race().then_some(Cause::LostRace),
            None => error.is::<NotSynced>().then_some(Cause::NotSynced),
        };
        let chain = || iter::successors(Some(&error as &dyn std::error::Error), |error| (*error).source());
        let code = chain().find_map(|error| error.downcast_ref().and_then(flotilla_informer::Error::code));
        Self { code, cause: chain().find_map(cause_of).unwrap_or(Cause::Other), ..Self::new(&error) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Adds to the error of a step.
pub trait ResultExt<T> {
    /// Names the step, as in "cannot write the status".
    fn context(self, step: impl fmt::Display) -> Result<T>;

    /// Has the failure recorded as a Warning Event on `object`, if it ends the reconcile.
    fn warn_on(self, object: &Arc<Object>, reason: &'static str) -> Result<T>;

    /// Like [`ResultExt::warn_on`], unless an inner step has already given its own reason.
    fn or_warn_on(self, object: &Arc<Object>, reason: &'static str) -> Result<T>;
}

impl<T, E: Into<Error>> ResultExt<T> for Result<T, E> {
    fn context(self, step: impl fmt::Display) -> Result<T> {
        self.map_err(Into::into).map_err(|error| Error { message: format!("{step}: {error}"), ..error })
    }

    fn warn_on(self, object: &Arc<Object>, reason: &'static str) -> Result<T> {
        self.map_err(|error| {
            let mut error = error.into();
            error.warnings.push((object.clone(), reason));
            error
        })
    }

    fn or_warn_on(self, object: &Arc<Object>, reason: &'static str) -> Result<T> {
        match self.map_err(Into::into) {
            Err(error) if error.warnings.is_empty() => Err(error).warn_on(object, reason),
            other => other,
        }
    }
}

/// Why a controller cannot run at all.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StartError(pub String);

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, thiserror::Error)]
    #[error("cannot plan: {0}")]
    struct Wrapped(#[source] NotSynced);

    #[test]
    fn a_transient_cause_is_found_under_wrappers_and_context() {
        let error = Err::<(), _>(Wrapped(NotSynced)).context("member1").unwrap_err();
        assert_eq!(error.to_string(), "member1: cannot plan: a cache is not current");
        assert!(error.is_transient() && !Error::from(fmt::Error).is_transient());
    }

    #[test]
    fn a_write_that_a_stopping_leader_no_longer_sends_is_no_failure_to_report() {
        assert!(Error::from(flotilla_informer::Error::Fenced).is_transient());
    }
}
