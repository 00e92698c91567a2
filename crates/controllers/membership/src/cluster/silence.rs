//! How long the agent of a Pull member has been silent, by our own clock.

use std::time::{Duration, Instant};

use flotilla_api::{Condition, ConditionStatus, cluster::READY};

/// All that shows an agent to be alive. Only changes matter, so the agent's clock may be wrong.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Signs {
    pub(super) ready: Option<Condition>,
    pub(super) lease_renewed: Option<String>,
}

/// How often to look, and how long to be patient.
#[derive(Clone, Copy, Debug)]
pub(super) struct Patience {
    pub(super) period: Duration,
    pub(super) grace: Duration,
    pub(super) startup_grace: Duration,
}

/// The time for which we have watched an agent and seen no change.
#[derive(Debug)]
pub(super) struct Silence {
    signs: Signs,
    looked: Instant,
    length: Duration,
}

impl Silence {
    pub(super) fn begin(signs: Signs, now: Instant) -> Self {
        Self { signs, looked: now, length: Duration::ZERO }
    }

    /// Takes another look. A look that comes late counts as two periods at most, since we were away, not the agent.
    pub(super) fn look(&mut self, signs: Signs, now: Instant, patience: Patience) {
        if signs == self.signs {
            self.length += now.saturating_duration_since(self.looked).min(patience.period.saturating_mul(2));
            self.looked = now;
        } else {
            *self = Self::begin(signs, now);
        }
    }

    /// Whether half of the grace period is over. From then on, looks must not rely on a cache.
    pub(super) fn is_suspicious(&self, patience: Patience) -> bool {
        self.length >= self.grace(patience) / 2
    }

    /// The `Ready` condition to publish once the grace period is over.
    pub(super) fn verdict(&self, patience: Patience) -> Option<Condition> {
        let (reason, message) = match self.signs.ready {
            Some(_) => ("ClusterStatusUnknown", "Cluster status controller stopped posting cluster status."),
            None => ("ClusterStatusNeverUpdated", "Cluster status controller never posted cluster status."),
        };
        (self.length > self.grace(patience)).then(|| Condition::new(READY, ConditionStatus::Unknown, reason, message))
    }

    fn grace(&self, patience: Patience) -> Duration {
        if self.signs.ready.is_some() { patience.grace } else { patience.startup_grace }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATIENCE: Patience = Patience {
        period: Duration::from_secs(5),
        grace: Duration::from_secs(40),
        startup_grace: Duration::from_secs(60),
    };

    /// The second and the reason of the first verdict, with one look at each of `seconds`.
    fn first_verdict(seconds: impl Iterator<Item = u64>, signs: impl Fn(u64) -> Signs) -> Option<(u64, String)> {
        let start = Instant::now();
        let mut silence = Silence::begin(signs(0), start);
        for second in seconds {
            silence.look(signs(second), start + Duration::from_secs(second), PATIENCE);
            if let Some(ready) = silence.verdict(PATIENCE) {
                return Some((second, ready.reason));
            }
        }
        None
    }

    fn renewed(at: u64) -> Signs {
        Signs { ready: Some(Condition::new(READY, true, "ClusterReady", "")), lease_renewed: Some(at.to_string()) }
    }

    #[test]
    fn the_grace_period_runs_from_the_last_sign() {
        let looks = || (5..200).step_by(5);
        assert_eq!(first_verdict(looks(), renewed), None);
        assert_eq!(first_verdict(looks(), |second| renewed(second.min(30))), Some((75, "ClusterStatusUnknown".into())));
        assert_eq!(first_verdict(looks(), |_| Signs::default()), Some((65, "ClusterStatusNeverUpdated".into())));
    }

    #[test]
    fn our_own_absence_is_not_held_against_the_agent() {
        let looks = (3600..4000).step_by(5);
        assert_eq!(first_verdict(looks, |_| renewed(0)), Some((3635, "ClusterStatusUnknown".into())));
    }
}
