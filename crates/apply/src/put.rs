//! Makes a member hold one manifest.

use std::sync::Arc;

use flotilla_informer::{Client, Object, Reply};
use flotilla_interpreter::Interpreter;
use serde_json::Value;

use crate::{
    Cause, DRIFT_REPAIR, Error, History, KeptField, Owner, Receipt, Target, Verb, admission,
    decision::{Plan, decide},
    listed,
    managers::Managers,
    merge, owner, parts,
    pass::ATTEMPTS,
    receipt::Items,
    survey::{self, Evidence, Needs},
};

/// One manifest, and how it is to be applied.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The object in full, pruned and with the owner's labels and annotations.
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
    pub history: &'a History,
    /// Whether fields that controllers add are drift, unless the manifest's [`DRIFT_REPAIR`] says otherwise.
    pub is_strict: bool,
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
    /// The fields that stay for other writers.
    pub kept: Vec<KeptField>,
    /// Set if the member could not store some fields. No event tells when it can, so the caller comes back.
    pub incomplete: Option<Error>,
}

impl Applied {
    pub(crate) fn new(object: Arc<Object>, receipt: Receipt, action: Action) -> Self {
        Self { object, receipt, action, kept: Vec::new(), incomplete: None }
    }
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
    member: &Client,
    interpreter: &Interpreter,
    request: Request<'_>,
    mut known: Known,
) -> Result<Applied, Error> {
    let manifest = flotilla_interpreter::without_time_to_live(&request.target.gvk, request.manifest);
    let put = Put { member, interpreter, request: Request { manifest: &manifest, ..request } };
    put.check_scope().await?;
    for _ in 1..ATTEMPTS {
        match put.attempt(known).await {
            Err(error) if matches!(error.cause(), Cause::Changed) => known = Known::Nothing,
            result => return result,
        }
    }
    put.attempt(known).await
}

/// What [`put`] would send in place of `live`, or `None` if no write is due. Nothing is written.
pub async fn planned_update(
    member: &Client,
    interpreter: &Interpreter,
    request: Request<'_>,
    live: &Reply,
) -> Result<Option<Value>, Error> {
    let manifest = flotilla_interpreter::without_time_to_live(&request.target.gvk, request.manifest);
    let put = Put { member, interpreter, request: Request { manifest: &manifest, ..request } };
    let evidence = Evidence { managers: Some(Managers::new(live.managed_fields())), ..Evidence::default() };
    Ok(put.plan(&live.object, evidence).await?.filter(|plan| plan.is_due).map(|plan| plan.object))
}

struct Put<'a> {
    member: &'a Client,
    interpreter: &'a Interpreter,
    request: Request<'a>,
}

impl Put<'_> {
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
            Known::Present(live) => self.update(live, Evidence::default()).await,
            Known::Nothing => match self.read().await? {
                Some((live, evidence)) => self.update(live, evidence).await,
                None => self.create().await,
            },
            Known::Absent => match self.create().await {
                // Quotas and port allocation refuse a create before the server notices that the name is taken.
                Err(error) if matches!(error.cause(), Cause::Refused(_)) => match self.read().await {
                    Ok(Some((live, evidence))) => self.update(live, evidence).await,
                    _ => Err(error),
                },
                result => result,
            },
        }
    }

    async fn read(&self) -> Result<Option<(Arc<Object>, Evidence)>, Error> {
        let Target { gvk, key } = self.request.target;
        let reply = self.member.get_in_full(gvk, key).await.map_err(|error| self.refused(Verb::Read, &error))?;
        Ok(reply.map(with_evidence))
    }

    async fn create(&self) -> Result<Applied, Error> {
        if !self.request.may_create {
            return Err(self.error(Verb::Apply, Cause::Gone));
        }
        self.is_strict()?;
        self.check_may_write()?;
        let created = self.member.create_in_full(self.request.manifest).await;
        let (object, evidence) = with_evidence(created.map_err(|error| self.refused(Verb::Create, &error))?);
        let outcome = self.outcome(&object, evidence, &Items::default()).await?;
        Ok(self.applied(object, outcome, Action::Created))
    }

    async fn update(&self, live: Arc<Object>, evidence: Evidence) -> Result<Applied, Error> {
        match self.plan(&live, evidence).await? {
            Some(plan) => self.carry_out(live, plan).await,
            None => Box::pin(self.attempt(Known::Nothing)).await,
        }
    }

    /// `None` if the plan needs the field managers.
    async fn plan(&self, live: &Object, mut evidence: Evidence) -> Result<Option<Plan>, Error> {
        let is_ours = self.request.owner.owns(live);
        if live.is_deleting() {
            return Err(self.error(Verb::Apply, Cause::Terminating));
        }
        // Only before any write of ours, so that two control planes do not take an object from each other for ever.
        let Request { manifest, owner, history, .. } = self.request;
        let is_restored = || history.receipt.is_none() && owner::predates_restore(live, manifest, owner);
        if !is_ours && !self.request.adopts && !is_restored() {
            return Err(self.error(Verb::Apply, Cause::Foreign(owner::describe_holder(live, self.request.owner))));
        }
        if let Some(managers) = evidence.managers.as_mut().filter(|_| !is_ours) {
            managers.succeed_author(self.request.manifest);
        }
        let history = if is_ours { self.request.history } else { &History::default() };
        let (observed, is_strict) = (self.decode(live)?, self.is_strict()?);
        let desired = self.desired(&observed).await?;
        let plan = self.plan_with(evidence, |evidence| {
            let last = match history.receipt.as_ref().and_then(Receipt::items) {
                Some(items) => items,
                None => &survey::at_take_over(&desired, &observed, history, evidence)?,
            };
            decide(&desired, &observed, last, evidence, is_strict)
        });
        Ok(plan.await)
    }

    async fn carry_out(&self, live: Arc<Object>, plan: Plan) -> Result<Applied, Error> {
        if !plan.is_due {
            if plan.pruned.is_empty() {
                return Ok(self.applied(live, plan, Action::Kept));
            }
            // A real write would let webhooks change the object at every try, for as long as the fields do not arrive.
            let (object, evidence) = self.replace(&plan, true).await?;
            let tried = self.outcome(&object, evidence, &plan.items).await?;
            if plan.pruned.iter().all(|path| tried.pruned.contains(path)) {
                return Ok(self.applied(live, plan, Action::Kept));
            }
        }
        self.check_may_write()?;
        let (object, evidence) = self.replace(&plan, false).await?;
        let action =
            if object.resource_version() == live.resource_version() { Action::Unchanged } else { Action::Updated };
        let outcome = self.outcome(&object, evidence, &plan.items).await?;
        Ok(self.applied(object, outcome, action))
    }

    async fn replace(&self, plan: &Plan, is_dry_run: bool) -> Result<(Arc<Object>, Evidence), Error> {
        match self.member.replace_in_full(&plan.object, is_dry_run).await {
            Ok(reply) => Ok(with_evidence(reply)),
            Err(error) if error.is_not_found() => Err(self.error(Verb::Update, Cause::Changed)),
            Err(error) => Err(self.refused(Verb::Update, &error)),
        }
    }

    /// What the member made of a write that kept the differences `sent`.
    async fn outcome(&self, stored: &Object, evidence: Evidence, sent: &Items) -> Result<Plan, Error> {
        let stored = self.decode(stored)?;
        // The write has happened, so a failing retention is left for the next update to report.
        let desired = self.desired(&stored).await.unwrap_or_else(|_| merge::merged(self.request.manifest, &stored));
        let outcome = self.plan_with(evidence, |evidence| {
            decide(&desired, &stored, &survey::after_write(&desired, &stored, sent, evidence)?, evidence, false)
        });
        outcome.await.ok_or_else(|| self.error(Verb::Read, Cause::Changed))
    }

    /// Runs `plan`, and looks for webhooks if it needs that. `None` if it needs the field managers.
    async fn plan_with(&self, mut evidence: Evidence, plan: impl Fn(&Evidence) -> Result<Plan, Needs>) -> Option<Plan> {
        match plan(&evidence) {
            Err(Needs::Webhooks) => {
                // Where webhooks cannot be listed, a field that is missing is reported.
                let found = admission::has_webhook(self.member, &self.request.target.gvk).await;
                evidence.has_webhook = Some(found.unwrap_or(false));
                plan(&evidence).ok()
            }
            result => result.ok(),
        }
    }

    fn applied(&self, object: Arc<Object>, Plan { items, kept, pruned, .. }: Plan, action: Action) -> Applied {
        let incomplete = (!pruned.is_empty()).then(|| self.error(Verb::Apply, Cause::Pruned(listed(&pruned))));
        Applied { kept, incomplete, ..Applied::new(object, items.into(), action) }
    }

    fn is_strict(&self) -> Result<bool, Error> {
        let is_strict = match parts::metadata_value(self.request.manifest, "annotations", DRIFT_REPAIR) {
            None => self.request.is_strict,
            Some("strict") => true,
            Some("ownership") => false,
            Some(_) => {
                let fault = format!("the annotation {DRIFT_REPAIR} must be strict or ownership");
                return Err(self.error(Verb::Apply, Cause::Refused(fault)));
            }
        };
        // The controllers that give a ServiceAccount a token or a pull secret make a new Secret at each repair.
        Ok(is_strict && !self.request.target.is_kind("", "ServiceAccount"))
    }

    /// The manifest with all that is kept of `observed`.
    async fn desired(&self, observed: &Value) -> Result<Value, Error> {
        let mut desired = merge::merged(self.request.manifest, observed);
        let retained = self.interpreter.retain(&mut desired, observed).await;
        if retained.map_err(|error| self.error(Verb::Apply, Cause::Failed(error.to_string())))? {
            // A script must not redirect the write, drop its guard or touch the status.
            merge::keep_members_own(&mut desired, observed);
        }
        Ok(desired)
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

fn with_evidence(reply: Reply) -> (Arc<Object>, Evidence) {
    let managers = Some(Managers::new(reply.managed_fields()));
    (reply.object, Evidence { managers, warnings: reply.warnings, has_webhook: None })
}
