//! From health probes to the `Ready` condition.

use std::time::{Duration, Instant};

use flotilla_api::{
    Condition, ConditionStatus,
    cluster::{DUPLICATE, IS_HUB, READY},
    identity::Refusal,
};
use flotilla_informer::Client;

/// How long a cluster gets to answer a probe.
pub const PROBE_DEADLINE: Duration = Duration::from_secs(5);
const MISCONFIGURED: &str = "StatusCollectionFailed";

/// What one health probe found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Probe {
    /// The member answered with this HTTP status.
    Answered(u16),
    /// The member did not answer, for this reason.
    Unreachable(String),
    /// The Cluster and its Secret do not say how to reach the member, for this reason.
    Misconfigured(String),
    /// The endpoint is the hub, or another Cluster's member.
    Refused(Refusal),
}

impl Probe {
    /// Asks the cluster's health endpoint.
    pub async fn of(cluster: &Client) -> Self {
        let answer = match cluster.probe("/readyz", PROBE_DEADLINE).await {
            Err(error) if error.is_not_found() => cluster.probe("/healthz", PROBE_DEADLINE).await,
            answer => answer,
        };
        answer.map_or_else(|error| Self::failed(&error), |(code, _)| Self::Answered(code))
    }

    /// What a failed request says of the cluster's health.
    pub fn failed(error: &flotilla_informer::Error) -> Self {
        error.code().map_or_else(|| Self::Unreachable(error.to_string()), Self::Answered)
    }

    /// Whether the cluster said that it is ready.
    pub fn is_healthy(&self) -> bool {
        *self == Self::Answered(200)
    }

    /// What was found, in full. Unlike the condition's message, this may differ from one probe to the next.
    pub fn detail(&self) -> String {
        match self {
            Self::Answered(code) => format!("the health endpoint answered {code}"),
            Self::Unreachable(cause) | Self::Misconfigured(cause) => cause.clone(),
            Self::Refused(refusal) => refusal.to_string(),
        }
    }

    /// Karmada's messages, with a cause added where only the user can fix it.
    fn condition(&self) -> Condition {
        const UNHEALTHY: &str = "cluster is reachable but health endpoint responded without ok";
        const UNREACHABLE: &str = "cluster is not reachable";
        let (reason, message) = match self {
            Self::Answered(200) => ("ClusterReady", "cluster is healthy and ready to accept workloads".to_owned()),
            Self::Answered(code @ (401 | 403)) => {
                let cause = format!("it refuses the token of the Cluster's Secret ({code})");
                ("ClusterNotReady", format!("{UNHEALTHY}: {cause}; `flotilla join` gives the hub a new one"))
            }
            Self::Answered(_) => ("ClusterNotReady", UNHEALTHY.to_owned()),
            Self::Unreachable(cause) if cause.contains("certificate") => (
                "ClusterNotReachable",
                format!("{UNREACHABLE}: its certificate is not valid under the caBundle of the Cluster's Secret"),
            ),
            Self::Unreachable(_) => ("ClusterNotReachable", UNREACHABLE.to_owned()),
            Self::Misconfigured(cause) => (MISCONFIGURED, format!("failed to create a ClusterClient: {cause}")),
            Self::Refused(refusal) => return refusal.condition(),
        };
        Condition::new(READY, self.is_healthy(), reason, message)
    }
}

/// How long probes must contradict the published condition before it changes.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    /// Before it turns true.
    pub success: Duration,
    /// Before it turns false.
    pub failure: Duration,
}

/// The latest probe, and the run of probes before it that agree on whether the member is healthy.
#[derive(Clone, Debug)]
pub struct Streak {
    /// The latest probe.
    pub latest: Probe,
    began: Instant,
    lasted: Duration,
}

impl Streak {
    /// `earlier` continued or ended by a probe that finished at `now`.
    pub fn extend(earlier: Option<&Self>, probe: Probe, now: Instant) -> Self {
        let agreeing = earlier.filter(|earlier| earlier.latest.is_healthy() == probe.is_healthy());
        let began = agreeing.map_or(now, |earlier| earlier.began);
        Self { latest: probe, began, lasted: now.saturating_duration_since(began) }
    }

    /// The condition to publish, or `None` while `published` stands.
    ///
    /// A streak starts with this process, so the thresholds also hold just after a restart.
    pub(crate) fn decide(&self, published: Option<&Condition>, thresholds: Thresholds) -> Option<Condition> {
        let needed = match published {
            _ if matches!(self.latest, Probe::Refused(_)) => Duration::ZERO,
            Some(ready) if ready.is_true() && !self.latest.is_healthy() => thresholds.failure,
            Some(ready) if self.latest.is_healthy() && was_found_unhealthy(ready) => thresholds.success,
            _ => Duration::ZERO,
        };
        (self.lasted >= needed).then(|| self.latest.condition())
    }
}

/// A fixed Secret or endpoint says nothing about a flapping member, so it need not wait.
fn was_found_unhealthy(ready: &Condition) -> bool {
    ready.status != ConditionStatus::True && ![MISCONFIGURED, IS_HUB, DUPLICATE].contains(&ready.reason.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    const THRESHOLDS: Thresholds = Thresholds { success: Duration::from_secs(20), failure: Duration::from_secs(30) };
    const UP: Probe = Probe::Answered(200);
    const DOWN: Probe = Probe::Answered(500);

    /// Whether the member is Ready after each probe, with ten seconds between probes.
    fn history(published: Option<Probe>, probes: &[Probe]) -> Vec<bool> {
        let start = Instant::now();
        let (mut published, mut streak) = (published.map(|probe| probe.condition()), None);
        let mut history = Vec::new();
        for (round, probe) in (0..).zip(probes) {
            let next = Streak::extend(streak.as_ref(), probe.clone(), start + Duration::from_secs(10 * round));
            published = next.decide(published.as_ref(), THRESHOLDS).or(published);
            history.push(published.as_ref().unwrap().is_true());
            streak = Some(next);
        }
        history
    }

    #[test]
    fn a_new_member_is_decided_by_its_first_probe() {
        assert_eq!(history(None, &[UP]), [true]);
        assert_eq!(history(None, &[DOWN]), [false]);
    }

    #[test]
    fn the_failure_threshold_holds_from_the_first_probe_after_a_start() {
        assert_eq!(history(Some(UP), &[DOWN; 4]), [true, true, true, false]);
    }

    #[test]
    fn one_success_starts_the_failure_threshold_again() {
        assert_eq!(history(Some(UP), &[DOWN, DOWN, DOWN, UP, DOWN, DOWN, DOWN]), [true; 7]);
    }

    #[test]
    fn failures_of_different_kinds_add_up() {
        let probes = [DOWN, Probe::Unreachable("refused".into()), Probe::Misconfigured("no Secret".into()), DOWN];
        assert_eq!(history(Some(UP), &probes), [true, true, true, false]);
    }

    #[test]
    fn recovery_takes_the_success_threshold_unless_a_secret_was_fixed() {
        assert_eq!(history(Some(DOWN), &[UP; 3]), [false, false, true]);
        assert_eq!(history(Some(Probe::Misconfigured("no Secret".into())), &[UP]), [true]);
    }

    #[test]
    fn a_refusal_and_its_end_wait_for_no_threshold() {
        assert_eq!(history(Some(UP), &[Probe::Refused(Refusal::Hub), UP]), [false, true]);
    }

    #[test]
    fn a_member_that_answers_is_not_called_unreachable() {
        assert_eq!(DOWN.condition().reason, "ClusterNotReady");
        assert!(Probe::Answered(401).condition().message.contains("refuses the token"));
    }

    #[test]
    fn the_text_of_a_network_error_does_not_change_the_condition() {
        let unreachable = |cause: &str| Probe::Unreachable(cause.into()).condition();
        assert_eq!(unreachable("connection refused"), unreachable("timed out"));
        assert!(unreachable("invalid peer certificate: UnknownIssuer").message.contains("caBundle"));
    }
}
