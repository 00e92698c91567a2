//! How long the agent of a Pull member has been silent, by our own clock.

use std::time::{Duration, Instant};

use flotilla_api::{Condition, ConditionStatus, cluster::READY};

/// All that shows an agent to be alive. Only changes matter, so the agent's clock may be wrong.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct LastHeartbeat {
    pub(super) ready: Option<Condition>,
    pub(super) lease_renewed: Option<String>,
}

/// How often an agent is checked, and how long it may be silent.
#[derive(Clone, Copy, Debug)]
pub(super) struct MonitorTimeouts {
    pub(super) period: Duration,
    pub(super) grace: Duration,
    pub(super) startup_grace: Duration,
}

/// The time for which we have watched an agent and seen no change.
#[derive(Debug)]
pub(super) struct Silence {
    heartbeat: LastHeartbeat,
    observed: Instant,
    length: Duration,
}

impl Silence {
    pub(super) fn begin(heartbeat: LastHeartbeat, now: Instant) -> Self {
        Self { heartbeat, observed: now, length: Duration::ZERO }
    }

    /// Adds an observation. One that comes late counts as two periods at most, since we were away, not the agent.
    pub(super) fn observe(self, heartbeat: LastHeartbeat, now: Instant, timeouts: MonitorTimeouts) -> Self {
        if heartbeat != self.heartbeat {
            return Self::begin(heartbeat, now);
        }
        let passed = now.saturating_duration_since(self.observed).min(timeouts.period.saturating_mul(2));
        Self { heartbeat, observed: now, length: self.length + passed }
    }

    /// Whether half of the grace period is over. From then on, the Lease must not be read from a cache.
    pub(super) fn is_suspicious(&self, timeouts: MonitorTimeouts) -> bool {
        self.length >= self.grace(timeouts) / 2
    }

    /// The `Ready` condition to publish once the grace period is over.
    pub(super) fn timed_out(&self, timeouts: MonitorTimeouts) -> Option<Condition> {
        let (reason, message) = match self.heartbeat.ready {
            Some(_) => ("ClusterStatusUnknown", "Cluster status controller stopped posting cluster status."),
            None => ("ClusterStatusNeverUpdated", "Cluster status controller never posted cluster status."),
        };
        (self.length > self.grace(timeouts)).then(|| Condition::new(READY, ConditionStatus::Unknown, reason, message))
    }

    fn grace(&self, timeouts: MonitorTimeouts) -> Duration {
        if self.heartbeat.ready.is_some() { timeouts.grace } else { timeouts.startup_grace }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUTS: MonitorTimeouts = MonitorTimeouts {
        period: Duration::from_secs(5),
        grace: Duration::from_secs(40),
        startup_grace: Duration::from_secs(60),
    };

    /// The second and the reason of the first timeout, with one check at each of `seconds`.
    fn first_timeout(
        seconds: impl Iterator<Item = u64>,
        heartbeat: impl Fn(u64) -> LastHeartbeat,
    ) -> Option<(u64, String)> {
        let start = Instant::now();
        let mut silence = Silence::begin(heartbeat(0), start);
        for second in seconds {
            silence = silence.observe(heartbeat(second), start + Duration::from_secs(second), TIMEOUTS);
            if let Some(ready) = silence.timed_out(TIMEOUTS) {
                return Some((second, ready.reason));
            }
        }
        None
    }

    fn renewed(at: u64) -> LastHeartbeat {
        LastHeartbeat {
            ready: Some(Condition::new(READY, true, "ClusterReady", "")),
            lease_renewed: Some(at.to_string()),
        }
    }

    #[test]
    fn the_grace_period_runs_from_the_last_heartbeat() {
        let checks = || (5..200).step_by(5);
        assert_eq!(first_timeout(checks(), renewed), None);
        assert_eq!(
            first_timeout(checks(), |second| renewed(second.min(30))),
            Some((75, "ClusterStatusUnknown".into()))
        );
        assert_eq!(
            first_timeout(checks(), |_| LastHeartbeat::default()),
            Some((65, "ClusterStatusNeverUpdated".into()))
        );
    }

    #[test]
    fn our_own_absence_is_not_held_against_the_agent() {
        let checks = (3600..4000).step_by(5);
        assert_eq!(first_timeout(checks, |_| renewed(0)), Some((3635, "ClusterStatusUnknown".into())));
    }
}
