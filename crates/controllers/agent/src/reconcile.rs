//! Brings the member, the record and the source up to date with one work.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{
    Time, conditions,
    work::{CONTESTED, contested},
};
use flotilla_apply::{Repairs, remove_all};
use flotilla_edge::{Action, PublishError, annotations, bundle::Bundle, status::Status};
use flotilla_runtime::{Error, Outcome, Result, ResultExt};
use jiff::Timestamp;
use serde_json::json;

use crate::{
    claims::Claim,
    client::{ClientError, JSON_PATCH, MERGE_PATCH},
    config,
    pass::{self, PassResult},
    plan,
    record::{self, Record},
    remove::{Blocked, remove},
    report,
    state::{Agent, WorkState},
    work::{FINALIZER, ManifestWork},
};

const LONGEST_REPAIR_PAUSE: Duration = Duration::from_secs(30);
const CRD_DELAY: Duration = Duration::from_millis(500);
const LINGER_POLL: Duration = Duration::from_secs(2);
const CANNOT_RECORD: &str = "cannot keep the work's record";

pub(crate) async fn reconcile(agent: Arc<Agent>, id: String) -> Result<Outcome> {
    let mut state = agent.states.lock().remove(&id).unwrap_or_default();
    let ends = agent.ends.lock().remove(&id);
    if let Some(ends) = ends {
        let mut all = agent.claims.lock();
        let claims = all.of(&id).into_iter().map(|claim| claim.with_ends(&ends)).collect();
        all.set(&id, claims);
    }
    let Ok(work) = agent.works.get(&id) else { return Ok(Outcome::Gone) };
    let result = agent.advance(&work, &mut state).await;
    if agent.works.get(&id).is_ok() {
        agent.states.update(&id, |meanwhile| *meanwhile = WorkState { owed: meanwhile.owed.or(state.owed), ..state });
    }
    result
}

impl Agent {
    async fn advance(&self, work: &ManifestWork, state: &mut WorkState) -> Result<Outcome> {
        let bundle = work.bundle().map_err(|_| Error::new("the work's bundle cannot be read"))?;
        let spec = work.spec_digest();
        let is_new = state.seen != spec;
        if is_new {
            (state.seen, state.removing_since, state.repairs) = (spec, None, Repairs::default());
        }
        if work.metadata.is_deleting() {
            return self.finalize(work, &bundle, state).await;
        }
        match state.repairs.pause(Instant::now()) {
            Some(pause) => Ok(Outcome::After(pause)),
            None => self.deliver(work, &bundle, state, is_new).await,
        }
    }

    async fn deliver(
        &self,
        work: &ManifestWork,
        bundle: &Bundle,
        state: &mut WorkState,
        is_new: bool,
    ) -> Result<Outcome> {
        let refused = config::refusals(bundle);
        let refusal = (!refused.is_empty()).then(|| format!("this agent does not support {}", refused.join(", ")));
        let (earlier, is_refused) = (self.claims.lock().of(work.id()), refusal.is_some());
        let discovered = pass::discover(self, bundle).await;
        let entries = plan::entries((work, bundle), discovered, &earlier, &self.identity, is_refused, Timestamp::now());
        self.update_claims(work, state, |claims| plan::claims(&entries, claims));
        // The record goes first, so that no object is ever on the member without one.
        let recorded = self.record(work, state).await;
        let mut fault = refusal.or(recorded.as_ref().err().map(ToString::to_string));
        let mut must_retry = recorded.is_err();
        let pass = if fault.is_some() { PassResult::untried(entries) } else { pass::run(self, work, entries).await };
        if fault.is_none() {
            self.update_claims(work, state, |claims| plan::claims(&pass.entries, claims));
            let dropped = plan::dropped(&pass.entries, self.claims.lock().of(work.id()));
            match self.remove(work, bundle, dropped, state).await {
                Some(Blocked::Failed(error)) => fault = Some(error.to_string()),
                blocked => must_retry = blocked.is_some(),
            }
            must_retry |= self.record(work, state).await.is_err();
        }
        if !is_new && !pass.written.is_empty() {
            state.repairs = state.repairs.and_one(Instant::now(), LONGEST_REPAIR_PAUSE);
        }
        if pass.awaits_own_crd() {
            return Ok(Outcome::After(CRD_DELAY));
        }
        let contest = state.repairs.contested_for(Instant::now());
        let poll = pass.poll.into_iter().chain(contest).min();
        let mut status = report::applied(&work.status, work.version(), pass.findings, fault, Time::now());
        if contest.is_some() {
            let since = conditions::find(&work.status.conditions, CONTESTED).map(|it| it.last_transition_time);
            conditions::set(&mut status.conditions, contested(), since.unwrap_or_else(Time::now));
        }
        let failure = status.conditions.first().filter(|applied| !applied.is_true());
        if let Some(applied) = failure.filter(|applied| is_new || work.status.conditions.first() != Some(applied)) {
            tracing::warn!(work = ?work.metadata.name, error = ?applied.message, "cannot apply");
        }
        must_retry |= failure.is_some() && refused.is_empty();
        self.publish(work, &status, state).await?;
        Ok(if must_retry { Outcome::Retry } else { poll.map_or(Outcome::Done, Outcome::After) })
    }

    async fn finalize(&self, work: &ManifestWork, bundle: &Bundle, state: &mut WorkState) -> Result<Outcome> {
        let claims = self.claims.lock().of(work.id());
        if !claims.is_empty() {
            // A deletion goes on without its record: the source repeats it until it hears of the end.
            if let Err(error) = self.record(work, state).await {
                tracing::warn!(work = ?work.metadata.name, %error, "cannot record the deletion");
            }
            if state.removing_since.is_none() {
                self.publish(work, &report::deleting(&work.status, "deleting the objects", Time::now()), state).await?;
            }
        }
        if let Some(blocked) = self.remove(work, bundle, claims, state).await {
            let (cause, outcome) = match blocked {
                Blocked::Failed(error) => (error.to_string(), Err(error.into())),
                Blocked::Waiting(message) => (message, Ok(Outcome::After(LINGER_POLL))),
            };
            let work = self.works.get(work.id())?;
            self.publish(&work, &report::deleting(&work.status, &cause, Time::now()), state).await?;
            return outcome;
        }
        if state.recorded.is_some() {
            state.recorded = Some(String::new());
            record::delete(self, work.id()).await.context(CANNOT_RECORD)?;
            state.recorded = None;
        }
        let work = self.works.get(work.id())?;
        if work.metadata.is_deleting() {
            let others: Vec<_> = work.metadata.finalizers.iter().filter(|name| *name != FINALIZER).collect();
            let patch = json!({"metadata": {"finalizers": others}}).to_string();
            unless_disconnected(self.works.patch(work.id(), MERGE_PATCH, patch.as_bytes(), None).await.map(drop))?;
        }
        Ok(Outcome::Done)
    }

    /// Ends `claims`. An object stays if the bundle that applied it says so, or the latest one does.
    async fn remove(
        &self,
        work: &ManifestWork,
        bundle: &Bundle,
        mut claims: Vec<Claim>,
        state: &mut WorkState,
    ) -> Option<Blocked> {
        if claims.is_empty() {
            return None;
        }
        let preserve = work.metadata.annotation(annotations::PRESERVE).filter(|_| work.metadata.is_deleting());
        for claim in &mut claims {
            let orphan = claim.orphan || config::orphans(bundle, &claim.object);
            claim.orphan = preserve.map_or(orphan, |preserve| preserve != "false");
        }
        let waited = state.removing_since.get_or_insert_with(Instant::now).elapsed();
        let (_, blocked) =
            remove_all(&claims, |it| it.target().is_container(), |it| remove(self, work, it, waited)).await;
        self.update_claims(work, state, |remaining| remaining);
        blocked
    }

    /// Changes the work's claims, and watches just the kinds that they name.
    fn update_claims(&self, work: &ManifestWork, state: &mut WorkState, change: impl FnOnce(Vec<Claim>) -> Vec<Claim>) {
        let mut all = self.claims.lock();
        let claims = change(all.of(work.id()));
        let kinds: BTreeSet<_> = claims.iter().map(|claim| claim.target().gvk).collect();
        all.set(work.id(), claims);
        drop(all);
        kinds.difference(&state.watched).for_each(|gvk| drop(self.kinds.acquire(gvk)));
        state.watched.difference(&kinds).for_each(|gvk| self.kinds.release(gvk));
        state.watched = kinds;
    }

    async fn record(&self, work: &ManifestWork, state: &mut WorkState) -> Result<()> {
        let record = Record::new(work, self.claims.lock().of(work.id()));
        let digest = Some(record.digest());
        let is_outdated = self.outdated_records.lock().remove(work.id());
        if is_outdated || state.recorded != digest {
            state.recorded = Some(String::new());
            record::save(self, &record).await.context(CANNOT_RECORD)?;
            state.recorded = digest;
        }
        Ok(())
    }

    /// Sends the status if it has changed or is owed.
    async fn publish(&self, work: &ManifestWork, status: &Status, state: &mut WorkState) -> Result<(), ClientError> {
        let sent = async {
            if *status != work.status {
                let patch = json!([{"op": "replace", "path": "/status", "value": status}]);
                self.works.patch(work.id(), JSON_PATCH, patch.to_string().as_bytes(), Some("status")).await?;
                state.owed.take_if(|action| *action == Action::Update);
            }
            if let Some(action) = state.owed {
                self.works.resend(work.id(), action).await?;
                state.owed = None;
            }
            Ok(())
        };
        unless_disconnected(sent.await)
    }
}

/// Without a broker there is no point in retrying: every work is reconciled again when it is back.
fn unless_disconnected(result: Result<(), ClientError>) -> Result<(), ClientError> {
    result.or_else(|error| if error == PublishError::Disconnected.into() { Ok(()) } else { Err(error) })
}
