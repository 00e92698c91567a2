//! What can go wrong with a request, with the connection to a member, or with an object's content.

use std::{
    error::Error as StdError,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use flotilla_api::{Gvk, identity::Refusal};
use kube::client::AuthError;
use serde::Deserialize;

/// A request that did not succeed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The server answered with an error. Its message may quote values of the object that was sent.
    #[error("{message}")]
    Api {
        /// The HTTP status.
        code: u16,
        /// Kubernetes' reason, such as `AlreadyExists`; empty when the answer was no `Status`.
        reason: String,
        /// The server's explanation.
        message: String,
        /// The name of the object that the server says it is about, if any.
        subject: String,
        /// The fields at fault, each with the kind of fault. These hold no values.
        causes: Vec<(String, String)>,
        /// If a list has outlasted the server's history: the token that continues it from the present state.
        continue_token: Option<Box<str>>,
    },
    /// No answer could be had: DNS, TCP, proxy, TLS or credentials.
    #[error("{0}")]
    Unreachable(String),
    /// The deadline passed. A write may still have happened.
    #[error("no answer within {0:?}")]
    Timeout(Duration),
    /// Discovery is current and does not list the kind.
    #[error("the server does not serve {0}")]
    NotServed(Gvk),
    /// Discovery could not be read, so the kind may or may not exist.
    #[error("cannot tell whether the server serves {gvk}: {cause}")]
    Undiscovered {
        /// The kind that was asked for.
        gvk: Gvk,
        /// Why discovery failed.
        cause: String,
    },
    /// The request was not sent because it makes no sense.
    #[error("{0}")]
    BadRequest(String),
    /// The answer was not what Kubernetes sends.
    #[error("unreadable answer: {0}")]
    BadReply(String),
    /// The write was not sent because this process does not hold the Lease.
    #[error("not the leader")]
    Fenced,
}

impl Error {
    /// The HTTP status, if the server answered.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Api { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// The server refuses: the user lacks a right, or admission objects.
    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(403)
    }

    /// The object, its namespace or its path does not exist.
    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    /// A `resourceVersion` or UID precondition failed.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409) && !self.is_already_exists()
    }

    /// A create met an object of that name.
    pub fn is_already_exists(&self) -> bool {
        matches!(self, Self::Api { reason, .. } if reason == "AlreadyExists")
    }

    /// Whether another writer came first: it changed, created or deleted the object. A retry from a newer cache can succeed.
    pub fn is_lost_race(&self) -> bool {
        self.is_conflict() || self.is_already_exists() || self.is_not_found()
    }

    /// The server itself said that `name` does not exist. A bare 404, as from a proxy or an API that is gone, does not
    /// say so.
    pub(crate) fn says_absent(&self, name: &str) -> bool {
        let names_it = |reason: &str, subject: &str| reason == "NotFound" && subject == name && !name.is_empty();
        matches!(self, Self::Api { code: 404, reason, subject, .. } if names_it(reason, subject))
    }

    pub(crate) fn from_reply(code: u16, body: &[u8]) -> Self {
        let status: Status = serde_json::from_slice(body).unwrap_or_default();
        let message = if status.message.is_empty() { format!("HTTP status {code}") } else { status.message };
        let causes = status.details.causes.into_iter().map(|cause| (cause.field, cause.reason)).collect();
        let continue_token = status.metadata.continue_.filter(|token| !token.is_empty()).map(Into::into);
        Self::Api { code, reason: status.reason, message, subject: status.details.name, causes, continue_token }
    }

    pub(crate) fn unreachable(error: &(dyn StdError + 'static)) -> Self {
        Self::Unreachable(describe(error))
    }

    pub(crate) fn bad_reply(error: &serde_json::Error) -> Self {
        Self::BadReply(without_values(error))
    }
}

static HIDES_PLUGIN_STDERR: AtomicBool = AtomicBool::new(false);

/// From now on no error quotes a credential plugin's standard error. For a process whose errors leave the terminal.
pub fn hide_plugin_stderr() {
    HIDES_PLUGIN_STDERR.store(true, Ordering::Relaxed);
}

/// An error and its sources on one line.
pub(crate) fn describe(error: &(dyn StdError + 'static)) -> String {
    // kube quotes what a credential plugin printed, which may be the credential.
    match std::iter::successors(Some(error), |error| (*error).source()).find_map(|error| error.downcast_ref()) {
        Some(AuthError::AuthExecRun { cmd, out }) if HIDES_PLUGIN_STDERR.load(Ordering::Relaxed) => {
            return format!("the credential plugin {cmd} ended with {}; run kubectl to see why", out.status);
        }
        Some(AuthError::AuthExecRun { cmd, out }) => {
            let complaint = String::from_utf8_lossy(&out.stderr);
            return format!("the credential plugin {cmd} ended with {} {}", out.status, complaint.trim()).trim().into();
        }
        Some(AuthError::AuthExecParse(_)) => return "the credential plugin printed no valid ExecCredential".into(),
        _ => {}
    }
    let mut text = error.to_string();
    for source in std::iter::successors(error.source(), |error| (*error).source()).map(ToString::to_string) {
        if !text.contains(&source) {
            text = format!("{text}: {source}");
        }
    }
    text
}

/// serde's own messages quote the value that they stumbled on, which may be a Secret's.
pub(crate) fn without_values(error: &serde_json::Error) -> String {
    let fault = if error.is_data() { "unexpected value" } else { "malformed JSON" };
    format!("{fault} at byte {}", error.column())
}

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

/// An object whose content does not fit the type that was asked for.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot read {object}: {cause}")]
pub struct DecodeError {
    pub(crate) object: String,
    pub(crate) cause: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    metadata: kube::core::ListMeta,
    reason: String,
    message: String,
    details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    name: String,
    causes: Vec<Cause>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cause {
    field: String,
    reason: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_status_that_names_the_object_confirms_absence() {
        let named = Error::from_reply(404, br#"{"reason":"NotFound","message":"gone","details":{"name":"web"}}"#);
        assert!(named.says_absent("web"));
        assert!(!named.says_absent("db"));
        assert!(!Error::from_reply(404, br#"{"reason":"NotFound","details":{}}"#).says_absent("web"));
        assert!(!Error::from_reply(404, b"404 page not found").says_absent("web"));
    }

    #[test]
    fn a_name_clash_is_no_version_conflict() {
        let clash = Error::from_reply(409, br#"{"reason":"AlreadyExists"}"#);
        assert!(clash.is_already_exists() && !clash.is_conflict());
        assert!(Error::from_reply(409, br#"{"reason":"Conflict"}"#).is_conflict());
    }
}
