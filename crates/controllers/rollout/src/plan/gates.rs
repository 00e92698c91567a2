//! Whether the clusters of one pin have proved their revision: health, soak and checks.

use std::collections::HashMap;

use flotilla_api::{
    Time,
    rollout::{Check, Failure, Pin},
};
use flotilla_revisions::Progress;

use super::{fleet::ClusterState, stages::Stage};

/// How long a refusal must last, in seconds. Shorter ones are usual, as while a namespace is being created.
const LASTING_REFUSAL: i64 = 20;
/// How long after a manager's start no cluster times out, since nothing was delivered while it was down.
const START_GRACE: i64 = 60;
const LONGEST_CHECK_PERIOD: i64 = 30;
/// The period of checks that still have no data after the soak.
const NO_DATA_PERIOD: i64 = 5;

/// What a check has answered.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum CheckResult {
    Passed,
    /// With a value that is out of bounds.
    Failed(f64),
    /// With the cause.
    NoData(String),
}

/// One check for one cluster. The text of the check is part of it, so that an edited check is asked again.
pub(crate) type CheckKey = (String, String);
/// The last answer to each check, and when it was asked. They are asked again after a restart.
pub(crate) type Answers = HashMap<CheckKey, (Time, CheckResult)>;

pub(crate) fn check_key(cluster: &str, check: &Check) -> CheckKey {
    (cluster.to_owned(), format!("{check:?}"))
}

/// The state of one pin.
#[derive(Debug, PartialEq)]
pub(crate) enum Gate {
    Passed,
    /// It fails at this time unless it is healthy by then.
    Unhealthy(Time),
    /// It soaks until this time.
    Soaking(Time),
    /// The soak is over, and a check has not passed.
    NoData(String),
    Failed(Failure),
}

/// What the gates of a pin are decided from.
pub(crate) struct Gates<'a> {
    pub(crate) stage: &'a Stage,
    /// The clusters of the pin that are available.
    pub(crate) clusters: Vec<&'a ClusterState>,
    pub(crate) answers: &'a Answers,
    /// When the manager began to lead.
    pub(crate) started: Time,
    pub(crate) now: Time,
}

impl<'a> Gates<'a> {
    /// Moves the clocks of `pin`, and returns its state and when to look at it again.
    pub(crate) fn decide(&self, pin: &mut Pin) -> (Gate, Option<Time>) {
        let replicas = self.clusters.iter().map(|cluster| cluster.replicas).sum();
        if self.clusters.iter().any(|cluster| cluster.trouble.is_some()) {
            if pin.healthy_since.is_some() && pin.unhealthy_since.is_none() {
                pin.unhealthy_since = Some(self.now);
                // Otherwise an autoscaler could keep a long soak from ever ending.
                pin.healthy_since = pin.healthy_since.filter(|_| pin.passed || pin.replicas != replicas);
            }
            return self.while_unhealthy(pin);
        }
        (pin.unhealthy_since, pin.replicas) = (None, replicas);
        let since = *pin.healthy_since.get_or_insert(self.now);
        if pin.passed {
            return (Gate::Passed, None);
        }

        let (end, mut missing) = (since.plus_seconds(self.stage.soak), None);
        for (cluster, check) in self.checks() {
            match self.answer(cluster, check, since) {
                Some((_, CheckResult::Failed(value))) => {
                    let bound = check.max.filter(|max| value > max).map(|max| format!("above {max}"));
                    let bound = bound.unwrap_or_else(|| format!("below {}", check.min.unwrap_or_default()));
                    let cause = format!("the check {} gave {value}, which is {bound}", check.name);
                    return (self.failure(pin, cluster, "CheckFailed", &cause), None);
                }
                Some((at, CheckResult::Passed)) if *at > end => {}
                Some((at, CheckResult::NoData(why))) if *at > end => {
                    missing = Some(Gate::NoData(format!("the check {} for {cluster}: {why}", check.name)));
                }
                _ => missing = missing.or(Some(Gate::Soaking(end))),
            }
        }
        // Times are whole seconds, so only the next second is sure to be a full soak later.
        let soaking = (self.now <= end).then_some(Gate::Soaking(end));
        let gate = soaking.or(missing).unwrap_or(Gate::Passed);
        pin.passed = gate == Gate::Passed;
        let next_checks = self.checks().map(|(cluster, check)| self.due_at(cluster, check, since));
        (gate, next_checks.chain((self.now <= end).then(|| end.plus_seconds(1))).min().filter(|_| !pin.passed))
    }

    /// The checks to ask now.
    pub(crate) fn due_checks(&self, pin: &Pin) -> Vec<(&'a str, &'a Check)> {
        let Some(since) = pin.healthy_since.filter(|_| !pin.passed) else { return Vec::new() };
        self.checks().filter(|(cluster, check)| self.due_at(cluster, check, since) <= self.now).collect()
    }

    fn while_unhealthy(&self, pin: &Pin) -> (Gate, Option<Time>) {
        let since = pin.unhealthy_since.or(pin.since).unwrap_or(self.now);
        let grace = self.started.plus_seconds(START_GRACE.min(self.stage.timeout));
        let deadline = since.plus_seconds(self.stage.timeout);
        let (mut wake, mut late) = (deadline.max(grace), None);
        for cluster in &self.clusters {
            let Some((id, progress)) = &cluster.trouble else { continue };
            let (reason, cause) = match progress {
                Progress::Failed { reason, message } => {
                    return (self.failure(pin, &cluster.name, reason, &format!("{id}: {message}")), None);
                }
                Progress::Refused { since: refused, message } => {
                    let lasted = since.max(*refused).max(self.started).plus_seconds(LASTING_REFUSAL);
                    if self.now > lasted.min(wake) {
                        return (self.failure(pin, &cluster.name, "Refused", &format!("{id}: {message}")), None);
                    }
                    wake = wake.min(lasted);
                    continue;
                }
                Progress::Pending => ("TimedOut", "has not been applied"),
                Progress::Unhealthy | Progress::Healthy => ("TimedOut", "is not healthy"),
            };
            let cause = format!("{id} {cause} after {:#}", jiff::SignedDuration::from_secs(self.stage.timeout));
            late = late.or_else(|| Some(self.failure(pin, &cluster.name, reason, &cause)));
        }
        match late.filter(|_| self.now > deadline.max(grace)) {
            Some(failure) => (failure, None),
            None => (Gate::Unhealthy(deadline), Some(wake.plus_seconds(1))),
        }
    }

    fn checks(&self) -> impl Iterator<Item = (&'a str, &'a Check)> {
        let checks = &self.stage.checks;
        self.clusters.iter().flat_map(move |cluster| checks.iter().map(|check| (cluster.name.as_str(), check)))
    }

    /// Only an answer from this soak counts.
    fn answer(&self, cluster: &str, check: &Check, since: Time) -> Option<&'a (Time, CheckResult)> {
        self.answers.get(&check_key(cluster, check)).filter(|(at, _)| *at > since)
    }

    fn due_at(&self, cluster: &str, check: &Check, since: Time) -> Time {
        let (last, end) =
            (self.answer(cluster, check, since).map_or(since, |(at, _)| *at), since.plus_seconds(self.stage.soak));
        match last > end {
            true => last.plus_seconds(NO_DATA_PERIOD),
            false => last.plus_seconds((self.stage.soak / 4).clamp(1, LONGEST_CHECK_PERIOD)).min(end.plus_seconds(1)),
        }
    }

    fn failure(&self, pin: &Pin, cluster: &str, reason: &str, cause: &str) -> Gate {
        let message =
            flotilla_api::conditions::bounded(format!("revision {} failed on {cluster}: {cause}", pin.revision));
        Gate::Failed(Failure {
            reason: reason.into(),
            message,
            cluster: cluster.into(),
            at: self.now,
            rolled_back: false,
        })
    }
}
