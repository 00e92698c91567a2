//! What all queues together are doing: whether many new objects are being delivered, and whether work is left.

use std::{collections::BTreeMap, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

/// Old deliveries count for half after about this long.
const HALF_LIFE: Duration = Duration::from_millis(500);
/// The level that about 20 finished steps a second sustain.
const HIGH: f64 = 15.0;
/// So that the level falls below [`HIGH`] within a second of the last delivery.
const HIGHEST: f64 = 4.0 * HIGH;

/// A fading count of finished deliveries. Work that is stuck finishes nothing, so it holds back no report.
#[derive(Default)]
pub(crate) struct Tide {
    level: Mutex<Option<(Instant, f64)>>,
    last_backlog: Mutex<Option<Instant>>,
    last_swamped: Mutex<BTreeMap<&'static str, Instant>>,
}

impl Tide {
    pub(super) fn delivered(&self, now: Instant) {
        let mut last = self.level.lock();
        *last = Some((now, (level(*last, now) + 1.0).min(HIGHEST)));
    }

    pub(super) fn is_high(&self, now: Instant) -> bool {
        level(*self.level.lock(), now) > HIGH
    }

    pub(super) fn note_backlog(&self, now: Instant) {
        *self.last_backlog.lock() = Some(now);
    }

    pub(super) fn note_swamped(&self, queue: &'static str, now: Instant) {
        self.last_swamped.lock().insert(queue, now);
    }

    pub(super) fn is_swamped_besides(&self, queue: &str, within: Duration, now: Instant) -> bool {
        self.last_swamped.lock().iter().any(|(other, last)| *other != queue && now - *last < within)
    }

    pub(crate) fn without_backlog_for(&self) -> Duration {
        self.last_backlog.lock().map_or(Duration::MAX, |last| last.elapsed())
    }
}

fn level(last: Option<(Instant, f64)>, now: Instant) -> f64 {
    last.map_or(0.0, |(at, level)| level * 0.5f64.powf(now.saturating_duration_since(at).div_duration_f64(HALF_LIFE)))
}
