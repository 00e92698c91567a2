//! Brings the member, the record and the source up to date with one work.

mod pass;

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{
    Gvk, Time, conditions,
    work::{CONTESTED, CONTESTED_REPAIRS, contested},
};
use flotilla_edge::{Action, PublishError, annotations, bundle::Bundle, status::Status};
use flotilla_runtime::{Outcome, Priority};
use serde_json::{Value, json};

use self::pass::Pass;
use crate::{
    Agent, ClientError, JSON_PATCH, MERGE_PATCH, Work,
    claims::Claim,
    record::Record,
    remove::{Hindrance, Removal},
    report, terms,
    work::FINALIZER,
};

/// How many repairs in a row go out at once. Later ones are spaced out, as something is undoing them.
const FREE_REPAIRS: u32 = 4;
/// The longest pause between repairs, and how long a work must be left alone for their count to start again.
const PEACE: Duration = Duration::from_secs(30);
const CRD_DELAY: Duration = Duration::from_millis(500);
const LINGER_POLL: Duration = Duration::from_secs(2);

/// What is known of a work between passes, in memory only.
#[derive(Default)]
pub(crate) struct Progress {
    /// Set by a message from the source that wants a status even if nothing has changed.
    owed: Option<Action>,
    /// The digest of the record on the member, or an empty one while a write of it is in doubt.
    recorded: Option<String>,
    /// The essence of the work at the last pass.
    seen: String,
    watched: BTreeSet<Gvk>,
    removing_since: Option<Instant>,
    repairs: u32,
    next_repair: Option<Instant>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("the work's bundle cannot be read")]
    Bundle,
    #[error("cannot keep the work's record: {0}")]
    Record(#[from] flotilla_apply::Error),
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error("{0}")]
    Removal(String),
}

impl Progress {
    pub(crate) fn restored(digest: String) -> Self {
        Self { recorded: Some(digest), ..Self::default() }
    }

    /// How much longer the work counts as contested if it is left alone from `now` on. `None` if it does not.
    fn contest(&self, now: Instant) -> Option<Duration> {
        (self.next_repair? + PEACE).checked_duration_since(now).filter(|_| self.repairs >= CONTESTED_REPAIRS)
    }

    fn note_repair(&mut self, now: Instant) {
        let is_over = self.next_repair.is_none_or(|next| now.saturating_duration_since(next) > PEACE);
        self.repairs = if is_over { 1 } else { self.repairs.saturating_add(1) };
        let seconds = self.repairs.checked_sub(FREE_REPAIRS).map_or(0, |extra| 2_u64.saturating_pow(extra));
        self.next_repair = Some(now + PEACE.min(Duration::from_secs(seconds)));
    }
}

impl Agent {
    /// Has the work looked at, and its status sent whether or not it has changed.
    pub(crate) fn owe_status(&self, id: String, action: Action, priority: Priority) {
        self.progress.lock().entry(id.clone()).or_default().owed = Some(action);
        self.queue.add(id, priority);
    }

    pub(crate) async fn reconcile(self: Arc<Self>, id: String) -> Result<Outcome, Error> {
        let mut progress = self.progress.lock().remove(&id).unwrap_or_default();
        {
            let mut all = self.claims.lock();
            let mut claims = all.of(&id);
            self.ends.record(&id, &mut claims);
            all.set(&id, claims);
        }
        let result = match self.works.get(&id) {
            Ok(work) => self.advance(&work, &mut progress).await,
            Err(_) => Ok(Outcome::Done),
        };
        if self.works.get(&id).is_ok() {
            let mut all = self.progress.lock();
            progress.owed = all.get(&id).and_then(|meanwhile| meanwhile.owed).or(progress.owed);
            all.insert(id, progress);
        }
        result
    }

    async fn advance(&self, work: &Work, progress: &mut Progress) -> Result<Outcome, Error> {
        let bundle = work.bundle().map_err(|_| Error::Bundle)?;
        let essence = work.essence();
        let is_new = progress.seen != essence;
        if is_new {
            (progress.seen, progress.removing_since, progress.next_repair) = (essence, None, None);
        }
        if work.metadata.is_deleting() {
            return self.withdraw(work, &bundle, progress).await;
        }
        match progress.next_repair.and_then(|next| next.checked_duration_since(Instant::now())) {
            Some(pause) => Ok(Outcome::After(pause)),
            None => self.deliver(work, &bundle, progress, is_new).await,
        }
    }

    async fn deliver(
        &self,
        work: &Work,
        bundle: &Bundle,
        progress: &mut Progress,
        is_new: bool,
    ) -> Result<Outcome, Error> {
        let refused = terms::refusals(bundle);
        let refusal = (!refused.is_empty()).then(|| format!("this agent does not support {}", refused.join(", ")));
        let mut pass = Pass::plan(self, work, bundle, refusal.as_deref()).await;
        self.update_claims(work, progress, |claims| pass.claims(claims));
        // The record goes first, so that no object is ever on the member without one.
        let recorded = self.record(work, progress).await;
        let mut fault = refusal.or(recorded.as_ref().err().map(ToString::to_string));
        let mut must_retry = recorded.is_err();
        if fault.is_none() {
            pass.carry_out().await;
            self.update_claims(work, progress, |claims| pass.claims(claims));
            let mut dropped = self.claims.lock().of(work.id());
            dropped.retain(|claim| !pass.upholds(claim));
            match self.remove(work, bundle, dropped, progress).await {
                Err(Hindrance::Failure(cause)) => fault = Some(cause),
                outcome => must_retry = outcome.is_err(),
            }
            must_retry |= self.record(work, progress).await.is_err();
        }
        if !is_new && !pass.written.is_empty() {
            progress.note_repair(Instant::now());
        }
        if pass.awaits_own_crd() {
            return Ok(Outcome::After(CRD_DELAY));
        }
        let contest = progress.contest(Instant::now());
        let poll = pass.poll.into_iter().chain(contest).min();
        let mut status = report::applied(&work.status, work.version(), pass.findings(), fault, Time::now());
        if contest.is_some() {
            let since = conditions::find(&work.status.conditions, CONTESTED).map(|it| it.last_transition_time);
            conditions::set(&mut status.conditions, contested(), since.unwrap_or_else(Time::now));
        }
        let failure = status.conditions.first().filter(|applied| !applied.is_true());
        if let Some(applied) = failure.filter(|applied| is_new || work.status.conditions.first() != Some(applied)) {
            tracing::warn!(work = ?work.metadata.name, error = ?applied.message, "cannot apply");
        }
        must_retry |= failure.is_some() && refused.is_empty();
        self.publish(work, &status, progress).await?;
        Ok(if must_retry { Outcome::Retry } else { poll.map_or(Outcome::Done, Outcome::After) })
    }

    async fn withdraw(&self, work: &Work, bundle: &Bundle, progress: &mut Progress) -> Result<Outcome, Error> {
        let claims = self.claims.lock().of(work.id());
        if !claims.is_empty() {
            // A deletion goes on without its record: the source repeats it until it hears of the end.
            if let Err(error) = self.record(work, progress).await {
                tracing::warn!(work = ?work.metadata.name, %error, "cannot record the deletion");
            }
            if progress.removing_since.is_none() {
                self.publish(work, &report::deleting(&work.status, "deleting the objects", Time::now()), progress)
                    .await?;
            }
        }
        if let Err(hindrance) = self.remove(work, bundle, claims, progress).await {
            let (Hindrance::Failure(cause) | Hindrance::Wait(cause)) = &hindrance;
            let work = self.works.get(work.id())?;
            self.publish(&work, &report::deleting(&work.status, cause, Time::now()), progress).await?;
            return match hindrance {
                Hindrance::Failure(cause) => Err(Error::Removal(cause)),
                Hindrance::Wait(_) => Ok(Outcome::After(LINGER_POLL)),
            };
        }
        if progress.recorded.is_some() {
            progress.recorded = Some(String::new());
            self.records.delete(work.id()).await?;
            progress.recorded = None;
        }
        let work = self.works.get(work.id())?;
        if work.metadata.is_deleting() {
            let others: Vec<_> = work.metadata.finalizers.iter().filter(|name| *name != FINALIZER).collect();
            unless_disconnected(
                self.patch(&work, MERGE_PATCH, json!({"metadata": {"finalizers": others}}), None).await,
            )?;
        }
        Ok(Outcome::Done)
    }

    /// Ends `claims`. An object stays if the bundle that applied it says so, or the latest one does.
    async fn remove(
        &self,
        work: &Work,
        bundle: &Bundle,
        mut claims: Vec<Claim>,
        progress: &mut Progress,
    ) -> Result<(), Hindrance> {
        if claims.is_empty() {
            return Ok(());
        }
        let preserve = work.metadata.annotation(annotations::PRESERVE).filter(|_| work.metadata.is_deleting());
        for claim in &mut claims {
            let orphan = claim.orphan || terms::orphans(bundle, &claim.object);
            claim.orphan = preserve.map_or(orphan, |preserve| preserve != "false");
        }
        let waited = progress.removing_since.get_or_insert_with(Instant::now).elapsed();
        let outcome = Removal { agent: self, work, waited }.end(claims).await;
        self.update_claims(work, progress, |remaining| remaining);
        outcome
    }

    /// Changes the work's claims, and watches just the kinds that they name.
    fn update_claims(&self, work: &Work, progress: &mut Progress, change: impl FnOnce(Vec<Claim>) -> Vec<Claim>) {
        let mut all = self.claims.lock();
        let claims = change(all.of(work.id()));
        let kinds: BTreeSet<_> = claims.iter().map(|claim| claim.target().gvk).collect();
        all.set(work.id(), claims);
        drop(all);
        kinds.difference(&progress.watched).for_each(|gvk| drop(self.kinds.acquire(gvk)));
        progress.watched.difference(&kinds).for_each(|gvk| self.kinds.release(gvk));
        progress.watched = kinds;
    }

    async fn record(&self, work: &Work, progress: &mut Progress) -> Result<(), Error> {
        let record = Record::new(work, self.claims.lock().of(work.id()));
        let digest = Some(record.digest());
        if self.records.take_outdated(work.id()) || progress.recorded != digest {
            progress.recorded = Some(String::new());
            self.records.save(&record).await?;
            progress.recorded = digest;
        }
        Ok(())
    }

    /// Sends the status if it has changed or is owed.
    async fn publish(&self, work: &Work, status: &Status, progress: &mut Progress) -> Result<(), ClientError> {
        let sent = async {
            if *status != work.status {
                let patch = json!([{"op": "replace", "path": "/status", "value": status}]);
                self.patch(work, JSON_PATCH, patch, Some("status")).await?;
                progress.owed.take_if(|action| *action == Action::Update);
            }
            if let Some(action) = progress.owed {
                self.works.resend(work.id(), action).await?;
                progress.owed = None;
            }
            Ok(())
        };
        unless_disconnected(sent.await)
    }

    async fn patch(
        &self,
        work: &Work,
        patch_type: &str,
        patch: Value,
        subresource: Option<&str>,
    ) -> Result<(), ClientError> {
        self.works.patch(work.id(), patch_type, patch.to_string().as_bytes(), subresource).await.map(drop)
    }
}

/// Without a broker there is no point in retrying: every work is looked at again when it is back.
fn unless_disconnected(result: Result<(), ClientError>) -> Result<(), ClientError> {
    result.or_else(|error| if error == PublishError::Disconnected.into() { Ok(()) } else { Err(error) })
}
