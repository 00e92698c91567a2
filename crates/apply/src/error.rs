//! Why an object could not be applied on a member or removed, in words that are fit for a condition.

mod refusal;

use std::fmt;

use flotilla_api::keys;

use crate::Target;

/// A failure about one object. The text is one line of bounded length and holds no value of a Secret.
#[derive(Debug, thiserror::Error)]
#[error("cannot {verb} {target}: {cause}")]
pub struct Error {
    verb: Verb,
    target: Box<Target>,
    cause: Cause,
}

/// What was being done to an object. Messages show the name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    /// Finding out what the member has.
    Read,
    /// Deciding on a write, before any was sent.
    Apply,
    /// Creating it.
    Create,
    /// Replacing it.
    Update,
    /// Deleting it.
    Delete,
    /// Removing our labels and annotations from it.
    Release,
}

/// What stood in the way.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// The member has an object of that name which is not ours.
    #[error("it already exists on the member and {0}; set {key} to overwrite to take it over", key = keys::CONFLICT_RESOLUTION)]
    Foreign(String),
    /// The object waits for finalizers on the member.
    #[error("it is being deleted on the member, and will be created again once it is gone")]
    Terminating,
    /// A write is due, and the caller allowed none.
    #[error("something on the member keeps undoing it, so repairs are spaced out")]
    Withheld,
    /// The member does not have the object, and the caller did not allow creating it.
    #[error("it is gone from the member, and may have finished")]
    Gone,
    /// The member stored the object without these fields.
    #[error("the member dropped {0}; its CRD, Kubernetes version or feature gates do not know that yet")]
    Pruned(String),
    /// The object changed between each read and write.
    #[error("it changed on the member meanwhile")]
    Changed,
    /// The object's namespace does not exist on the member.
    #[error("its namespace does not exist on the member")]
    NoNamespace,
    /// The member does not serve the kind.
    #[error("the member does not serve {0}")]
    NotServed(String),
    /// The member answered no, and would answer the same again.
    #[error("{0}")]
    Refused(String),
    /// The member or an interpreter gave no usable answer, which may pass.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    /// A failure that the caller found without a request.
    pub fn new(verb: Verb, target: &Target, cause: Cause) -> Self {
        Self { verb, target: Box::new(target.clone()), cause }
    }

    pub(crate) fn from_request(verb: Verb, target: &Target, error: &flotilla_informer::Error) -> Self {
        use flotilla_informer::Error::{Api, BadRequest, NotServed};
        let words = || refusal::describe(error, target.gvk.is_secret());
        let is_its_namespace = |name: &str| !name.is_empty() && name == target.key.namespace();
        let cause = match error {
            NotServed(gvk) => {
                return Self::new(Verb::Apply, target, Cause::NotServed(gvk.to_string().escape_debug().to_string()));
            }
            _ if error.is_conflict() || error.is_already_exists() => Cause::Changed,
            Api { code: 404, subject, .. } if verb == Verb::Create && is_its_namespace(subject) => Cause::NoNamespace,
            Api { code: 400 | 403 | 405 | 413 | 415 | 422, .. } | BadRequest(_) => Cause::Refused(words()),
            _ => Cause::Failed(words()),
        };
        Self::new(verb, target, cause)
    }

    /// What was being done.
    pub fn verb(&self) -> Verb {
        self.verb
    }

    /// What stood in the way.
    pub fn cause(&self) -> &Cause {
        &self.cause
    }
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
