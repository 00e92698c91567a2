//! How long to wait after a failure.

use std::time::Duration;

/// A delay that doubles with each failure in a row, up to a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Backoff {
    /// The delay after the first failure.
    pub first: Duration,
    /// The longest delay.
    pub longest: Duration,
}

impl Backoff {
    /// A backoff from `first` to `longest`.
    pub const fn new(first: Duration, longest: Duration) -> Self {
        Self { first, longest }
    }

    /// The delay after a failure that follows `earlier` others. Jitter parts the callers that failed together.
    pub fn delay(self, earlier: u32) -> Duration {
        self.exact_delay(earlier).mul_f64(1.0 - fastrand::f64() / 8.0)
    }

    /// [`Backoff::delay`] without jitter, for pure decisions.
    pub fn exact_delay(self, earlier: u32) -> Duration {
        self.first.max(Duration::from_millis(1)).saturating_mul(2u32.saturating_pow(earlier)).min(self.longest)
    }
}
