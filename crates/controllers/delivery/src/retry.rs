//! When to try again. Each obstacle has its own pace, and none waits long: an outage ends unannounced.

use std::time::{Duration, Instant};

/// The first and the longest pause for one kind of obstacle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Pace {
    first: Duration,
    longest: Duration,
}

impl Pace {
    /// For what passes by itself: a lost connection, a namespace on its way.
    pub(crate) const BRISK: Self = Self::new(Duration::from_millis(100), Duration::from_secs(15));
    /// For what someone has to mend: a refusal, a conflict.
    pub(crate) const PATIENT: Self = Self::new(Duration::from_secs(2), Duration::from_secs(30));

    pub(crate) const fn new(first: Duration, longest: Duration) -> Self {
        Self { first, longest }
    }

    pub(crate) fn longest(self) -> Duration {
        self.longest
    }

    /// The pause that follows `earlier` others in a row.
    pub(crate) fn pause(self, earlier: u32) -> Duration {
        self.first.saturating_mul(2u32.saturating_pow(earlier)).min(self.longest)
    }
}

/// A run of attempts that left something undone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Setback {
    attempts: u32,
    since: Option<Instant>,
}

impl Setback {
    /// Counts one more attempt, and returns the pause before the next.
    pub(crate) fn count(&mut self, pace: Pace) -> Duration {
        let pause = pace.pause(self.attempts);
        self.attempts = self.attempts.saturating_add(1);
        self.since.get_or_insert_with(Instant::now);
        pause
    }

    /// How long the run has lasted.
    pub(crate) fn age(&self) -> Duration {
        self.since.map(|since| since.elapsed()).unwrap_or_default()
    }
}
