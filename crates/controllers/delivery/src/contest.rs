//! Backing off when something on the member keeps undoing our repairs.

use std::time::{Duration, Instant};

use flotilla_api::work::CONTESTED_REPAIRS;

use crate::retry::Pace;

/// How many repairs in a row go out at once.
const FREE_REPAIRS: u32 = 4;
const LATER_REPAIRS: Pace = Pace::new(Duration::from_secs(1), Duration::from_secs(60));
/// How long an object must be left alone, after any pause, for the count to start again.
const PEACE: Duration = Duration::from_secs(30);

/// The recent repairs of one object.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Contest {
    repairs: u32,
    next_repair: Option<Instant>,
}

impl Contest {
    /// How long the next repair has to wait, if at all.
    pub(crate) fn pause(&self, now: Instant) -> Option<Duration> {
        self.next_repair?.checked_duration_since(now).filter(|pause| !pause.is_zero())
    }

    /// How much longer the object counts as contested if it is left alone from `now` on. `None` if it does not.
    pub(crate) fn lasts(&self, now: Instant) -> Option<Duration> {
        (self.next_repair? + PEACE).checked_duration_since(now).filter(|_| self.repairs >= CONTESTED_REPAIRS)
    }

    pub(crate) fn record_repair(&mut self, now: Instant) {
        let is_over = self.next_repair.is_none_or(|next| now.saturating_duration_since(next) > PEACE);
        self.repairs = if is_over { 1 } else { self.repairs.saturating_add(1) };
        let pause = self.repairs.checked_sub(FREE_REPAIRS).map(|extra| LATER_REPAIRS.pause(extra));
        self.next_repair = Some(now + pause.unwrap_or_default());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Repairs as soon as allowed, each undone after `undone_after`. Returns the pauses in seconds.
    fn pauses(undone_after: Duration) -> Vec<u64> {
        let (mut contest, mut now) = (Contest::default(), Instant::now());
        let round = |_| {
            let pause = contest.pause(now).unwrap_or_default();
            contest.record_repair(now + pause);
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
        let (mut contest, start) = (Contest::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        let lasts = [0, 15, 30].map(|seconds| {
            contest.record_repair(at(seconds));
            contest.lasts(at(seconds))
        });
        assert_eq!(lasts, [None, None, Some(PEACE)]);
        assert_eq!(contest.lasts(at(61)), None);
    }

    #[test]
    fn occasional_drift_is_always_repaired_at_once() {
        assert_eq!(pauses(PEACE + Duration::from_secs(1)), [0; 12]);
    }
}
