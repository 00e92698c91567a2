//! A rollout's phase, and the one sentence that says what it waits for, until when, and what to type.

use flotilla_api::{
    Time, conditions,
    rollout::{Phase, Pin, RolloutStatus, StagedRollout, Wait, WaitReason},
};

use super::{gates::Gate, listed};

#[derive(Clone, Debug)]
pub(crate) struct Report {
    pub(crate) phase: Phase,
    pub(crate) message: String,
    /// What is awaited, and in which stage.
    pub(crate) wait: Option<(WaitReason, String)>,
    /// When to look again, although nothing may have changed.
    pub(crate) wake: Option<Time>,
}

impl Report {
    pub(crate) fn new(phase: Phase, message: String) -> Self {
        Self { phase, message, wait: None, wake: None }
    }

    pub(crate) fn waiting(reason: WaitReason, stage: &str, message: String) -> Self {
        Self { wait: Some((reason, stage.into())), ..Self::new(Phase::Waiting, message) }
    }

    /// The report of a pin that has yet to pass.
    pub(super) fn proving(gate: &Gate, pin: &Pin) -> Option<Self> {
        let (revision, stage, clusters) = (pin.revision, &pin.stage, listed(&pin.clusters));
        match gate {
            Gate::Unhealthy(deadline) => Some(Self::unhealthy(pin, *deadline)),
            Gate::Soaking(end) => {
                let message =
                    format!("Revision {revision} is healthy on {clusters} in stage {stage}, and soaks until {end}");
                Some(Self::new(Phase::Progressing, message))
            }
            Gate::NoData(why) => {
                Some(Self::waiting(WaitReason::Check, stage, format!("Revision {revision} waits for {why}")))
            }
            // The failure of any other revision is recorded instead.
            Gate::Failed(failure) => Some(Self::new(
                Phase::Halted,
                format!("The stable {}; fix the cluster or the templates", failure.message),
            )),
            Gate::Passed => None,
        }
    }

    pub(super) fn unhealthy(pin: &Pin, deadline: Time) -> Self {
        let (revision, clusters) = (pin.revision, listed(&pin.clusters));
        let message = match pin.stage.as_str() {
            "" => format!("Revision {revision} is stable, and has until {deadline} to become healthy on {clusters}"),
            stage => {
                format!("Revision {revision} has until {deadline} to become healthy on {clusters} in stage {stage}")
            }
        };
        Self::new(Phase::Progressing, message)
    }

    /// The report of a rollout that has failed or is complete.
    pub(crate) fn at_rest(rollout: &StagedRollout, status: &RolloutStatus) -> Self {
        let (stable, retry) = (status.stable, rollout.command("retry"));
        match &status.failure {
            Some(failure) if failure.rolled_back => {
                let returning = Vec::from_iter(status.pins.iter().flat_map(|pin| &pin.clusters));
                let yet = if returning.is_empty() {
                    String::new()
                } else {
                    format!(" (not healthy yet: {})", listed(&returning))
                };
                let cause = &failure.message;
                Self::new(
                    Phase::RolledBack,
                    format!(
                        "Rolled back to revision {stable}{yet}, as {cause}; edit the templates, or try again: {retry}"
                    ),
                )
            }
            Some(failure) => {
                let (cause, undo) = (&failure.message, rollout.command("undo"));
                Self::new(Phase::Halted, format!("Halted, as {cause}; edit the templates, retry, or go back: {undo}"))
            }
            None if status.behind.is_empty() => Self::new(Phase::Complete, format!("Revision {stable} is stable")),
            None => {
                let behind = listed(&status.behind);
                Self::new(
                    Phase::Complete,
                    format!("Revision {stable} is stable, and these clusters get it when they are back: {behind}"),
                )
            }
        }
    }

    pub(crate) fn write_to(&self, status: &mut RolloutStatus, now: Time) {
        status.phase = Some(self.phase);
        status.message = conditions::bounded(self.message.clone());
        let before = status.waiting_for.take();
        status.waiting_for = self.wait.clone().map(|(reason, stage)| {
            let since = before.filter(|it| it.reason == reason && it.stage == stage).map_or(now, |it| it.since);
            Wait { reason, stage, since, until: self.wake.filter(|_| reason == WaitReason::Window) }
        });
    }
}
