//! When to try a member again. No backoff is long, because no event tells that an outage is over.

use std::time::{Duration, Instant};

use flotilla_runtime::Backoff;

/// For what passes by itself: a lost connection, a namespace on its way.
pub(crate) const FAST: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(15));
/// For what someone has to fix: a refusal, a conflict.
pub(crate) const SLOW: Backoff = Backoff::new(Duration::from_secs(2), Duration::from_secs(30));

/// The attempts in a row that left something undone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Retries {
    count: u32,
    since: Option<Instant>,
}

impl Retries {
    /// With one more attempt, and the delay before the next.
    pub(crate) fn and_one(self, backoff: Backoff, now: Instant) -> (Self, Duration) {
        (Self { count: self.count.saturating_add(1), since: self.since.or(Some(now)) }, backoff.exact_delay(self.count))
    }

    /// The time since the first attempt.
    pub(crate) fn age(self, now: Instant) -> Duration {
        now.saturating_duration_since(self.since.unwrap_or(now))
    }
}
