//! Why a cluster's Work cannot be brought up to date.

use flotilla_api::{ClusterLimit, Gvk, ObjectKey, keys};
use flotilla_informer::DecodeError;
use flotilla_manifest::OverrideError;

pub(crate) const SYNC_FAILED: &str = "SyncWorkFailed";
const OVERRIDE_FAILED: &str = "ApplyOverridePolicyFailed";
const CLUSTERS_NAMED: usize = 5;

/// A failure, and the cluster that it concerns unless it concerns all.
pub(crate) type Failure<'a> = (Option<&'a str>, RenderError);

/// A failure for one cluster. Its text is fit for an Event or a condition: it holds no value of a Secret.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RenderError {
    /// A rule of an override policy does not fit the template.
    #[error(transparent)]
    Override(#[from] OverrideError),
    /// The template, the Cluster, a Work or an override policy that may apply cannot be read.
    #[error(transparent)]
    Unreadable(#[from] DecodeError),
    /// The interpreter could not set the cluster's replica count.
    #[error(transparent)]
    Interpreter(#[from] flotilla_interpreter::Error),
    #[error("a ResourceBinding cannot place a template that is outside its namespace")]
    ForeignTemplate,
    /// It does not quote the selector, whose values could be taken for the names of other clusters.
    #[error("the {} of its namespace excludes the cluster", keys::CLUSTER_SELECTOR)]
    OutsideLimit,
    #[error("{0}")]
    InvalidLimit(ClusterLimit),
    /// The binding names a cluster that is not joined.
    #[error("there is no such Cluster")]
    NoCluster,
    #[error("the hub's objects of kind {0} cannot be listed")]
    NotListed(Gvk),
    /// The template's field managers cannot be read at present.
    #[error("the Service cannot be read from the hub: {0}")]
    NotRead(String),
    /// Both names that the Work could have belong to the Works of other objects.
    #[error("the name of its Work, {0}, is taken by the Work of another object")]
    NameTaken(String),
    #[error("the binding {0} already delivers an object of that name")]
    DeliveredBy(ObjectKey),
    /// The hub does not store objects of this size, in bytes.
    #[error("the object is too large to fit into a Work: the hub refuses one of {0} bytes")]
    TooLarge(usize),
    /// The manifest has more levels than any that is delivered.
    #[error(transparent)]
    TooDeep(#[from] flotilla_api::nesting::TooDeep),
    #[error("the hub refuses the Work: {0}")]
    Refused(String),
}

impl RenderError {
    /// Whether the failure may end without a change to anything that is watched.
    pub(crate) fn is_retryable(&self) -> bool {
        use RenderError::{DeliveredBy, Interpreter, NameTaken, NotListed, NotRead, Refused};
        matches!(self, Interpreter(_) | NotListed(_) | NotRead(_) | NameTaken(_) | DeliveredBy(_) | Refused(_))
    }

    /// Tells a refusal of a Work of `bytes` from an error that the next attempt may not have.
    pub(crate) fn from_refusal(error: &flotilla_informer::Error, bytes: usize, is_secret: bool) -> Option<Self> {
        let flotilla_informer::Error::Api { code, reason, message, .. } = error else {
            return None;
        };
        let etcd_refused = message.contains("request is too large") || message.contains("larger than max");
        match code {
            413 => Some(Self::TooLarge(bytes)),
            500 if etcd_refused => Some(Self::TooLarge(bytes)),
            // The server's message may quote the manifest.
            400 | 403 | 422 if is_secret => Some(Self::Refused(format!("HTTP status {code} {reason}"))),
            400 | 403 | 422 => Some(Self::Refused(message.clone())),
            _ => None,
        }
    }
}

/// The reason and the message for `failures`, with each cause said once.
pub(crate) fn describe(failures: &[Failure<'_>]) -> Option<(&'static str, String)> {
    let mut causes: Vec<(String, Vec<&str>)> = Vec::new();
    for (cluster, error) in failures {
        let cause = error.to_string();
        match causes.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, clusters)) => clusters.extend(cluster),
            None => causes.push((cause, Vec::from_iter(*cluster))),
        }
    }
    let sentences: Vec<_> = causes.iter().map(|(cause, clusters)| format!("{}{cause}", subject(clusters))).collect();
    let reason = match failures.first()? {
        (_, RenderError::Override(_)) => OVERRIDE_FAILED,
        _ => SYNC_FAILED,
    };
    Some((reason, sentences.join("; ")))
}

fn subject(clusters: &[&str]) -> String {
    match clusters.split_at_checked(CLUSTERS_NAMED) {
        Some((named, more)) if !more.is_empty() => format!("for {} and {} more: ", named.join(", "), more.len()),
        _ if clusters.is_empty() => String::new(),
        _ => format!("for {}: ", clusters.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(code: u16, message: &str) -> Option<String> {
        let (reason, subject) = Default::default();
        let error = flotilla_informer::Error::Api {
            code,
            reason,
            message: message.into(),
            subject,
            causes: Vec::new(),
            continue_token: None,
        };
        RenderError::from_refusal(&error, 9, true).map(|error| error.to_string())
    }

    #[test]
    fn a_refusal_is_told_from_a_transient_error_and_quotes_no_secret() {
        assert!(refusal(500, "etcdserver: request is too large").unwrap().contains("too large to fit"));
        assert!(!refusal(422, "Invalid value: \"hunter2\"").unwrap().contains("hunter2"));
        assert_eq!([refusal(404, ""), refusal(409, ""), refusal(500, "leader changed")], [None, None, None]);
    }
}
