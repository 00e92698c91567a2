//! Tells the runtime when it pays to let news from the network gather.
//!
//! A thread that wakes for each reply and event finds its CPU caches cold, which costs more than the work itself. While
//! writes wait long for the hub anyway, one wake-up for many is much cheaper and hardly slower.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

const LONGEST_PAUSE: Duration = Duration::from_millis(80);
/// This many writes in a row, each soon after the last, are bulk work.
const BULK: u32 = 30;
const SOON: Duration = Duration::from_millis(500);
/// How many of the latest writes make up most of the usual time.
const SMOOTHING: u32 = 16;

static PACE: Mutex<Pace> = Mutex::new(Pace::IDLE);

/// How long a thread that has run out of work should sleep before it looks for more. Zero, except in bulk work.
pub fn gathering_pause() -> Duration {
    PACE.lock().pause(Instant::now())
}

/// Counts a write from before its wait for the rate limit until it is dropped.
pub(crate) struct Write {
    began: Instant,
    urgent: bool,
    to_hub: bool,
}

impl Write {
    pub(crate) fn begin(urgent: bool, to_hub: bool) -> Self {
        let began = Instant::now();
        if urgent {
            PACE.lock().last_urgent = Some(began);
        }
        Self { began, urgent, to_hub }
    }
}

impl Drop for Write {
    fn drop(&mut self) {
        let (now, mut pace) = (Instant::now(), PACE.lock());
        if self.urgent {
            pace.last_urgent = Some(now);
        } else if self.to_hub {
            pace.wrote(now - self.began, now);
        }
    }
}

struct Pace {
    streak: u32,
    usual_time: Duration,
    last_routine: Option<Instant>,
    last_urgent: Option<Instant>,
}

impl Pace {
    const IDLE: Self = Self { streak: 0, usual_time: Duration::ZERO, last_routine: None, last_urgent: None };

    fn wrote(&mut self, took: Duration, now: Instant) {
        if !is_recent(self.last_routine, now) {
            *self = Self { last_urgent: self.last_urgent, ..Self::IDLE };
        }
        // One write that hangs says little about the others.
        self.usual_time = (self.usual_time * (SMOOTHING - 1) + took.min(4 * LONGEST_PAUSE)) / SMOOTHING;
        (self.streak, self.last_routine) = (self.streak.saturating_add(1), Some(now));
    }

    /// The time of a write includes a pause, so half of it is the most that does not feed on itself.
    fn pause(&self, now: Instant) -> Duration {
        let is_bulk = self.streak >= BULK && is_recent(self.last_routine, now) && !is_recent(self.last_urgent, now);
        if is_bulk { (self.usual_time / 2).min(LONGEST_PAUSE) } else { Duration::ZERO }
    }
}

fn is_recent(time: Option<Instant>, now: Instant) -> bool {
    time.is_some_and(|time| now.saturating_duration_since(time) < SOON)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    /// After `writes` in a row to a hub that needs `hub_time` for each, with a whole pause added to each.
    fn after(writes: u32, hub_time: Duration) -> (Pace, Instant) {
        let (mut pace, mut now) = (Pace::IDLE, Instant::now());
        for _ in 0..writes {
            let took = hub_time + pace.pause(now);
            now += took;
            pace.wrote(took, now);
        }
        (pace, now)
    }

    #[test]
    fn the_pause_stays_below_the_hubs_own_time_and_the_limit() {
        for (hub_time, wanted) in [(2, 1..=2), (20, 19..=20), (300, 80..=80)] {
            let (pace, now) = after(1000, hub_time * MS);
            assert!(wanted.contains(&pace.pause(now).as_millis()), "{hub_time}: {:?}", pace.pause(now));
        }
    }

    #[test]
    fn nothing_waits_for_a_few_writes_after_the_bulk_or_beside_an_urgent_write() {
        let (few, now) = after(BULK - 1, 100 * MS);
        assert_eq!(few.pause(now), Duration::ZERO);

        let (mut many, now) = after(1000, 200 * MS);
        assert_eq!(many.pause(now + SOON), Duration::ZERO);
        many.last_urgent = Some(now);
        assert_eq!(many.pause(now), Duration::ZERO);
        many.wrote(100 * MS, now + SOON / 2);
        assert_eq!(many.pause(now + SOON), LONGEST_PAUSE);
        many.wrote(100 * MS, now + 10 * SOON);
        assert_eq!(many.pause(now + 10 * SOON), Duration::ZERO);
    }
}
