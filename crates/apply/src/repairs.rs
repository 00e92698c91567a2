//! Backing off when something on the member keeps undoing our repairs.

use std::time::{Duration, Instant};

use flotilla_api::work::CONTESTED_REPAIRS;
use flotilla_informer::Backoff;

/// How many repairs in a row go out at once.
const FREE_REPAIRS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// How long an object must be left alone, after any pause, for the count to start again.
const QUIET_PERIOD: Duration = Duration::from_secs(30);

/// The recent repairs of one object, or of one work.
#[derive(Clone, Copy, Debug, Default)]
pub struct Repairs {
    count: u32,
    next: Option<Instant>,
}

impl Repairs {
    /// How long the next repair has to wait, if at all.
    pub fn pause(self, now: Instant) -> Option<Duration> {
        self.next?.checked_duration_since(now).filter(|pause| !pause.is_zero())
    }

    /// How much longer the object counts as contested if it is left alone from `now` on. `None` if it does not.
    pub fn contested_for(self, now: Instant) -> Option<Duration> {
        (self.next? + QUIET_PERIOD).checked_duration_since(now).filter(|_| self.count >= CONTESTED_REPAIRS)
    }

    /// With one more repair at `now`.
    #[must_use]
    pub fn and_one(self, now: Instant, longest_pause: Duration) -> Self {
        let is_over = self.next.is_none_or(|next| now.saturating_duration_since(next) > QUIET_PERIOD);
        let count = if is_over { 1 } else { self.count.saturating_add(1) };
        let backoff = Backoff::new(FIRST_PAUSE, longest_pause);
        let pause = count.checked_sub(FREE_REPAIRS).map(|extra| backoff.exact_delay(extra));
        Self { count, next: Some(now + pause.unwrap_or_default()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    /// Repairs as soon as allowed, each undone after `undone_after`. Returns the pauses in seconds.
    fn pauses(undone_after: Duration) -> Vec<u64> {
        let (mut repairs, mut now) = (Repairs::default(), Instant::now());
        let round = |_| {
            let pause = repairs.pause(now).unwrap_or_default();
            repairs = repairs.and_one(now + pause, MINUTE);
            now += pause + undone_after;
            pause.as_secs()
        };
        (0..12).map(round).collect()
    }

    #[test]
    fn a_fight_slows_to_one_repair_a_minute() {
        assert_eq!(pauses(Duration::ZERO), [0, 0, 0, 0, 1, 2, 4, 8, 16, 32, 60, 60]);
    }

    #[test]
    fn an_autoscalers_rhythm_is_a_contest_until_it_stops() {
        let (mut repairs, start) = (Repairs::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        let lasts = [0, 15, 30].map(|seconds| {
            repairs = repairs.and_one(at(seconds), MINUTE);
            repairs.contested_for(at(seconds))
        });
        assert_eq!(lasts, [None, None, Some(QUIET_PERIOD)]);
        assert_eq!(repairs.contested_for(at(61)), None);
    }

    #[test]
    fn occasional_drift_is_always_repaired_at_once() {
        assert_eq!(pauses(QUIET_PERIOD + Duration::from_secs(1)), [0; 12]);
    }
}
