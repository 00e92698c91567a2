//! Waiting until something has stopped changing.

use std::time::{Duration, Instant};

/// The limits of a [`QuietTimer`].
#[derive(Clone, Copy)]
pub struct QuietPeriod {
    /// How long the state must stay as it is.
    pub length: Duration,
    /// How long a stream of changes can put the end off.
    pub longest_wait: Duration,
}

/// Runs from the first state that it is shown until that state has stopped changing. The default is not running.
#[derive(Default)]
pub struct QuietTimer<T>(Option<Running<T>>);

struct Running<T> {
    state: T,
    started: Instant,
    changed: Instant,
}

impl<T: Clone + PartialEq> QuietTimer<T> {
    /// Notes the present `state`, and returns how much longer it must stay as it is. `None` means that the wait is over.
    pub fn time_to_wait(&mut self, period: QuietPeriod, state: T, now: Instant) -> Option<Duration> {
        let known = self.0.get_or_insert_with(|| Running { state: state.clone(), started: now, changed: now });
        if known.state != state {
            (known.state, known.changed) = (state, now);
        }
        let due = (known.changed + period.length).min(known.started + period.longest_wait);
        (due > now).then(|| due - now)
    }

    /// Counts a change that the state does not show.
    pub fn note_change(&mut self, now: Instant) {
        if let Some(known) = &mut self.0 {
            known.changed = now;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_ends_once_the_state_is_quiet_or_overdue() {
        let period = QuietPeriod { length: Duration::from_secs(3), longest_wait: Duration::from_secs(30) };
        let (start, mut timer) = (Instant::now(), QuietTimer::default());
        for (second, state, has_hidden_change, wait) in [
            (0, 1, false, Some(3)),
            (2, 1, false, Some(1)),
            (2, 2, false, Some(3)),
            (5, 2, false, None),
            (6, 2, true, Some(3)),
            (29, 3, false, Some(1)),
            (30, 4, true, None),
        ] {
            let now = start + Duration::from_secs(second);
            if has_hidden_change {
                timer.note_change(now);
            }
            assert_eq!(timer.time_to_wait(period, state, now), wait.map(Duration::from_secs), "at {second}");
        }
    }
}
