//! Makes a member hold one manifest.

use std::sync::Arc;

use flotilla_informer::{Object, Server};
use flotilla_interpreter::Interpreter;
use serde_json::Value;

use crate::{
    Cause, Error, History, Owner, Receipt, Target, Verb,
    decision::{Decision, decide},
    merge, owner,
};

/// How often a write is sent when the object keeps changing under it.
const ATTEMPTS: usize = 3;

/// One manifest, and the terms on which it is applied.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The object in full, pruned and bearing the owner's marks.
    pub manifest: &'a Value,
    /// The object that the manifest names.
    pub target: &'a Target,
    /// Whose object it is.
    pub owner: Owner<'a>,
    /// Whether someone else's object of that name is taken over.
    pub adopts: bool,
    /// If false, a write that is due fails with [`Cause::Withheld`].
    pub may_write: bool,
    /// If false, a missing object fails with [`Cause::Gone`].
    pub may_create: bool,
    /// What is known of earlier writes.
    pub history: History,
}

/// What the caller knows of the member's object. A wrong guess costs a request and does no harm.
#[derive(Clone, Debug)]
pub enum Known {
    /// A recent state of it.
    Present(Arc<Object>),
    /// It most likely does not exist, so it is created without a read.
    Absent,
    /// Nothing, so it is read first.
    Nothing,
}

/// A manifest that the member holds.
#[derive(Debug)]
pub struct Applied {
    /// The member's object: the answer to the write, or the state that needed none.
    pub object: Arc<Object>,
    /// For the [`History`] of the next request.
    pub receipt: Receipt,
    /// What it took.
    pub action: Action,
}

/// What it took to apply a manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// No write.
    Kept,
    /// The object was created.
    Created,
    /// The object was changed.
    Updated,
    /// An update was sent, in which the member found nothing to change.
    Unchanged,
}

/// Creates or updates the object, unless the member already holds it as asked.
///
/// An update that the member refuses, for an immutable field say, is an error: the object is never
/// deleted to make way.
pub async fn put(
    member: &Server,
    interpreter: &Interpreter,
    request: Request<'_>,
    known: Known,
) -> Result<Applied, Error> {
    let manifest = flotilla_interpreter::without_time_to_live(&request.target.gvk, request.manifest);
    let step = Step { member, interpreter, request: Request { manifest: &manifest, ..request } };
    step.check_scope().await?;
    let mut result = step.attempt(known).await;
    for _ in 1..ATTEMPTS {
        match &result {
            Err(error) if matches!(error.cause(), Cause::Changed) => result = step.attempt(Known::Nothing).await,
            _ => break,
        }
    }
    result
}

struct Step<'a> {
    member: &'a Server,
    interpreter: &'a Interpreter,
    request: Request<'a>,
}

impl Step<'_> {
    async fn check_scope(&self) -> Result<(), Error> {
        let Target { gvk, key } = self.request.target;
        let resource = self.member.resource(gvk).await.map_err(|error| self.refused(Verb::Read, &error))?;
        let fault = match (resource.namespaced, key.namespace().is_empty()) {
            (true, true) => "the manifest needs a namespace",
            (false, false) => "the kind is cluster-scoped, but the manifest has a namespace",
            _ => return Ok(()),
        };
        Err(self.error(Verb::Apply, Cause::Refused(fault.into())))
    }

    async fn attempt(&self, known: Known) -> Result<Applied, Error> {
        match known {
            Known::Present(live) => self.update(live).await,
            Known::Nothing => match self.read().await? {
                Some(live) => self.update(live).await,
                None => self.create().await,
            },
            Known::Absent => match self.create().await {
                // Quotas and port allocation refuse a create before the server notices that the name is taken.
                Err(error) if matches!(error.cause(), Cause::Refused(_)) => match self.read().await {
                    Ok(Some(live)) => self.update(live).await,
                    _ => Err(error),
                },
                result => result,
            },
        }
    }

    async fn read(&self) -> Result<Option<Arc<Object>>, Error> {
        let Target { gvk, key } = self.request.target;
        self.member.get(gvk, key).await.map_err(|error| self.refused(Verb::Read, &error))
    }

    async fn create(&self) -> Result<Applied, Error> {
        if !self.request.may_create {
            return Err(self.error(Verb::Apply, Cause::Gone));
        }
        self.check_may_write()?;
        let created = self.member.create(self.request.manifest).await;
        self.written(created.map_err(|error| self.refused(Verb::Create, &error))?, Action::Created).await
    }

    async fn update(&self, live: Arc<Object>) -> Result<Applied, Error> {
        let is_ours = self.request.owner.owns(&live);
        if live.is_deleting() {
            return Err(self.error(Verb::Apply, Cause::Terminating));
        }
        if !is_ours && !self.request.adopts {
            return Err(self.error(Verb::Apply, Cause::Foreign(owner::describe_holder(&live, self.request.owner))));
        }
        let history = if is_ours { self.request.history } else { History::default() };
        let observed = self.decode(&live)?;
        let replacement = match decide(self.desired(&observed).await?, &observed, history) {
            Decision::Keep(receipt) => return Ok(Applied { object: live, receipt, action: Action::Kept }),
            Decision::Replace(replacement) => replacement,
        };
        self.check_may_write()?;
        match self.member.replace(&replacement).await {
            Ok(stored) if stored.resource_version() == live.resource_version() => {
                self.written(stored, Action::Unchanged).await
            }
            Ok(stored) => self.written(stored, Action::Updated).await,
            Err(error) if error.is_not_found() => Err(self.error(Verb::Update, Cause::Changed)),
            Err(error) => Err(self.refused(Verb::Update, &error)),
        }
    }

    async fn written(&self, object: Arc<Object>, action: Action) -> Result<Applied, Error> {
        let observed = self.decode(&object)?;
        // The write has happened, so a failing retention is left for the next update to report.
        let desired = self.desired(&observed).await.unwrap_or_else(|_| self.merged(&observed));
        Ok(Applied { receipt: Receipt::between(&desired, &observed), object, action })
    }

    /// The manifest with all that is kept of `observed`.
    async fn desired(&self, observed: &Value) -> Result<Value, Error> {
        let mut desired = self.merged(observed);
        let retained = self.interpreter.retain(&mut desired, observed).await;
        if retained.map_err(|error| self.error(Verb::Apply, Cause::Failed(error.to_string())))? {
            // A script must not redirect the write, drop its guard or touch the status.
            merge::keep_members_own(&mut desired, observed);
        }
        Ok(desired)
    }

    fn merged(&self, observed: &Value) -> Value {
        merge::merged(self.request.manifest, observed)
    }

    fn check_may_write(&self) -> Result<(), Error> {
        if self.request.may_write { Ok(()) } else { Err(self.error(Verb::Apply, Cause::Withheld)) }
    }

    fn decode(&self, object: &Object) -> Result<Value, Error> {
        object.to_value().map_err(|error| self.error(Verb::Read, Cause::Failed(error.to_string())))
    }

    fn refused(&self, verb: Verb, error: &flotilla_informer::Error) -> Error {
        Error::from_request(verb, self.request.target, error)
    }

    fn error(&self, verb: Verb, cause: Cause) -> Error {
        Error::new(verb, self.request.target, cause)
    }
}
