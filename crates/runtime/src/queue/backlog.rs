//! When any queue of a process last had work that it could not finish at once.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// Tells when start-up or a dry run is over. No key waits for it.
#[derive(Default)]
pub(crate) struct Backlog {
    last_seen: Mutex<Option<Instant>>,
}

impl Backlog {
    pub(super) fn note(&self, now: Instant) {
        *self.last_seen.lock() = Some(now);
    }

    pub(crate) fn absent_for(&self) -> Duration {
        self.last_seen.lock().map_or(Duration::MAX, |last| last.elapsed())
    }
}
