//! The steps that one rollout goes through.

mod entry;
mod inputs;
mod owner;
mod pass;
mod pins;
mod publish;
mod revisions;
mod secrets;

use std::{sync::Arc, time::Duration};

use flotilla_api::{
    ObjectKey, Time,
    rollout::{FINALIZER, Phase, RolloutStatus, StagedRollout, WaitReason},
};
use flotilla_runtime::{Outcome, Result, ResultExt};

use self::{inputs::Reader, pass::Pass};
use crate::{
    plan::{report::Report, stages, templates},
    state::{Inputs, State},
};

/// No event tells that a fault such as a missing right or a failing webhook is over.
const FAULT_POLL: Duration = Duration::from_secs(10);

pub(crate) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.stored.get(&key).known()? else {
        if state.cx.hub.get(&StagedRollout::gvk(key.namespace()), &key).await?.is_some() {
            return Ok(Outcome::Retry);
        }
        return state.tidy(&key, &RolloutStatus::default()).await.map(|()| Outcome::Gone);
    };
    if stored.is_deleting() && !stored.has_finalizer(FINALIZER) {
        // Somebody else's finalizer keeps it, and it must cover nothing meanwhile.
        return stored
            .update_status(&state.cx.hub, |status| *status = RolloutStatus::default())
            .await
            .map(|_| Outcome::Done);
    }
    let pass = async {
        let rollout = stored.read()?;
        Pass { state: &state, stored: stored.clone(), rollout, stable: None, target: None, now: Time::now() }
            .run()
            .await
    };
    pass.await.warn_on(&stored, "RolloutFailed")
}

impl Pass<'_> {
    async fn run(mut self) -> Result<Outcome> {
        let (state, key) = (self.state, self.stored.key().clone());
        if self.rollout.lacks_status()
            && let Some(recovered) = state.recover(&self.rollout).await?
        {
            return self.stored.update_status(&state.cx.hub, |status| *status = recovered).await.map(|_| Outcome::Done);
        }
        self.load().await?;
        self.obey().await?;
        let inputs = self.inputs().await?;
        let (mut fault, mut pending) = (inputs.fault.clone(), None);
        match self.follow_templates(&inputs).await {
            Ok(wait) => pending = wait,
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => fault = Some(("RevisionNotStored", error.to_string())),
        }
        let is_settled = pending.is_none()
            && fault.as_ref().is_none_or(|(reason, _)| [inputs::OVERLAP, inputs::NO_MATCH].contains(reason));
        if self.rollout.metadata.is_deleting()
            && ((is_settled && !self.rollout.status.holds_edits())
                || templates::is_uninstalled(&inputs.templates, self.stable.as_deref()))
        {
            // The garbage collector then frees the bindings, and deletes those whose templates are gone.
            return Ok(state.cx.hub.remove_finalizers(&self.stored, &[FINALIZER]).await.map(|()| Outcome::Done)?);
        }
        if let Some(wait) = pending.filter(|_| self.rollout.status.stable == 0) {
            return Ok(Outcome::Wait(wait));
        }

        let sources = Vec::from_iter(state.prometheus.sources.iter().map(|source| source.name.as_str()));
        let stages = stages::parse(&self.rollout, &sources);
        let fault =
            stages.clone().err().map(|error| ("InvalidSpec", error)).or(fault).or_else(|| self.missing_revision());
        let blocked = self.blocked(fault.as_ref(), pending.is_some());
        // A rollout that has failed or is complete still has to say why it is not ready, or why it does not go.
        let overruling = blocked.clone().filter(|it| it.phase == Phase::Waiting);
        let report = match (stages, self.stable.clone().zip(self.target.clone()), blocked) {
            (Ok(stages), Some((stable, target)), blocked) => self.advance(&stages, &stable, &target, blocked).await?,
            (_, _, blocked) => blocked.unwrap_or_else(|| Report::at_rest(&self.rollout, &self.rollout.status)),
        };
        let report = match overruling {
            Some(blocked) if self.rollout.status.failure.is_some() => Report { phase: report.phase, ..blocked },
            Some(blocked) => Report { wake: report.wake, ..blocked },
            None => report,
        };
        let poll = fault.as_ref().map(|_| FAULT_POLL);
        self.publish(&report, fault, &inputs.left_out).await?;
        if self.rollout.status.stable > 0 {
            state.tidy(&key, &self.rollout.status).await?;
        }
        let wake = report.wake.map(|wake| Time::now().until(wake)).into_iter().chain(poll).min();
        Ok(match pending {
            Some(wait) => Outcome::Wait(wake.map_or(wait, |wake| wake.min(wait))),
            None => wake.map_or(Outcome::Done, Outcome::After),
        })
    }

    /// The live templates, which are read again only if one may have changed.
    async fn inputs(&self) -> Result<Arc<Inputs>> {
        let (epoch, known) = self.remember(|memory| (memory.epoch, memory.inputs.clone()));
        let version = (epoch, self.stored.resource_version().to_owned());
        if let Some((_, inputs)) = known.filter(|(read_at, inputs)| *read_at == version && inputs.fault.is_none()) {
            return Ok(inputs);
        }
        let (stable, target) = (self.stable.as_deref(), self.target.as_deref());
        let reader = Reader { state: self.state, rollout: &self.rollout, stable, target, inputs: Inputs::default() };
        let inputs = Arc::new(reader.read().await?);
        self.remember(|memory| memory.inputs = Some((version, inputs.clone())));
        Ok(inputs)
    }

    fn missing_revision(&self) -> Option<(&'static str, String)> {
        match self.rollout.status.stable {
            0 => Some(("NothingSelected", "it selects no template that a policy sends".into())),
            stable if self.stable.is_none() || self.target.is_none() => {
                let promote = self.rollout.command("promote");
                Some((
                    "RevisionMissing",
                    format!(
                        "the Secret of revision {stable} is missing; restore it, or make the templates stable: {promote}"
                    ),
                ))
            }
            _ => None,
        }
    }

    /// Why no batch may start, whatever the clusters' state.
    fn blocked(&self, fault: Option<&(&str, String)>, has_pending_edit: bool) -> Option<Report> {
        let (rollout, target) = (&self.rollout, self.rollout.status.target);
        if rollout.metadata.is_deleting() && rollout.status.holds_edits() {
            let promote = rollout.command("promote");
            let message = format!(
                "The rollout is being deleted, but holds revision {target}; edit the templates back, or send it everywhere: {promote}"
            );
            Some(Report::waiting(WaitReason::Deletion, "", message))
        } else if let Some((_, why)) = fault {
            Some(Report::waiting(WaitReason::NotReady, "", format!("The rollout is not ready: {why}")))
        } else if rollout.spec.paused {
            Some(Report::new(Phase::Paused, format!("Revision {target} is paused: {}", rollout.command("resume"))))
        } else {
            has_pending_edit
                .then(|| Report::new(Phase::Progressing, format!("A newer edit is about to replace revision {target}")))
        }
    }
}
