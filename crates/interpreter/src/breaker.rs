//! Keeps a script or webhook that overruns from costing its full limit for each of thousands of objects.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::Value;

use crate::error::Failure;

/// The least time between two calls that are expected to overrun.
const PAUSE: Duration = Duration::from_secs(15);
/// With this many objects overrunning in quick succession, the hook is taken to be at fault, and not the objects.
const TRIP_COUNT: u32 = 3;
const MAX_SLOW_OBJECTS: usize = 1024;

/// One generation of one object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Subject(u64);

impl Subject {
    pub(crate) fn of(object: &Value) -> Self {
        let mut hasher = DefaultHasher::new();
        for field in ["namespace", "name", "generation"] {
            object["metadata"][field].hash(&mut hasher);
        }
        Self(hasher.finish())
    }
}

/// Decides which calls to one hook are worth making.
///
/// The objects on which the hook has overrun share one retry per pause, while other objects are served as usual. Once
/// several have overrun, all the others share one call per pause too, until such a call ends in time.
#[derive(Default)]
pub(crate) struct Breaker(Mutex<Option<Overruns>>);

struct Overruns {
    last: Failure,
    slow_objects: HashSet<Subject>,
    next_retry: Instant,
    recent_count: u32,
    last_counted: Instant,
    next_probe: Instant,
}

impl Breaker {
    /// Refuses with the last overrun if the call should not be made.
    pub(crate) fn admit(&self, subject: Subject, now: Instant) -> Result<(), Failure> {
        let mut overruns = self.0.lock();
        let Some(overruns) = overruns.as_mut() else { return Ok(()) };
        let turn = if overruns.slow_objects.contains(&subject) {
            &mut overruns.next_retry
        } else if overruns.recent_count >= TRIP_COUNT {
            &mut overruns.next_probe
        } else {
            return Ok(());
        };
        if now < *turn {
            let mut refusal = overruns.last.clone();
            refusal.summary.insert_str(0, "not called for now, because earlier ");
            return Err(refusal);
        }
        *turn = now + PAUSE;
        Ok(())
    }

    /// Takes note of how an admitted call ended.
    pub(crate) fn record<T>(&self, subject: Subject, outcome: &Result<T, Failure>, now: Instant) {
        let mut overruns = self.0.lock();
        match (outcome, overruns.as_mut()) {
            (Err(failure), _) if failure.overran => {
                overruns.get_or_insert_with(|| Overruns::new(failure, now)).overran(subject, failure, now);
            }
            (_, Some(overruns)) => overruns.ended_in_time(subject, now),
            (_, None) => {}
        }
    }
}

impl Overruns {
    fn new(first: &Failure, now: Instant) -> Self {
        let slow_objects = HashSet::new();
        Self { last: first.clone(), slow_objects, next_retry: now, recent_count: 0, last_counted: now, next_probe: now }
    }

    fn overran(&mut self, subject: Subject, failure: &Failure, now: Instant) {
        self.last = failure.clone();
        self.next_retry = now + PAUSE;
        if self.slow_objects.len() >= MAX_SLOW_OBJECTS {
            self.slow_objects.clear();
        }
        if self.slow_objects.insert(subject) {
            self.recent_count = self.recent_count.saturating_add(1);
            self.last_counted = now;
            self.next_probe = now + PAUSE;
        }
    }

    fn ended_in_time(&mut self, subject: Subject, now: Instant) {
        let recovered = self.slow_objects.remove(&subject);
        if recovered {
            self.next_retry = now;
        }
        if recovered || now >= self.last_counted + PAUSE {
            self.recent_count = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Asks about each of `objects` once and returns those for which the hook was called.
    fn sweep(breaker: &Breaker, objects: u64, now: Instant, overruns: impl Fn(u64) -> bool) -> Vec<u64> {
        let mut called = Vec::new();
        for object in 0..objects {
            if breaker.admit(Subject(object), now).is_ok() {
                let outcome = if overruns(object) { Err(Failure::overrun("it hung")) } else { Ok(()) };
                breaker.record(Subject(object), &outcome, now);
                called.push(object);
            }
        }
        called
    }

    #[test]
    fn a_hook_that_always_overruns_is_called_twice_per_pause() {
        let (breaker, start) = (Breaker::default(), Instant::now());
        assert_eq!(sweep(&breaker, 5000, start, |_| true), [0, 1, 2]);
        assert!(sweep(&breaker, 5000, start + PAUSE / 2, |_| true).is_empty());
        assert_eq!(sweep(&breaker, 5000, start + PAUSE, |_| true), [0, 3]);
    }

    #[test]
    fn one_bad_object_does_not_stop_the_others() {
        let (breaker, start) = (Breaker::default(), Instant::now());
        assert_eq!(sweep(&breaker, 4, start, |object| object == 1), [0, 1, 2, 3]);
        for round in 1..5 {
            let now = start + PAUSE * round;
            assert_eq!(sweep(&breaker, 4, now, |object| object == 1), [0, 1, 2, 3]);
            assert_eq!(sweep(&breaker, 4, now, |object| object == 1), [0, 2, 3]);
        }
    }

    #[test]
    fn good_objects_in_between_do_not_hide_many_bad_ones() {
        let breaker = Breaker::default();
        assert_eq!(sweep(&breaker, 5000, Instant::now(), |object| object % 2 == 1), [0, 1, 2, 3, 4, 5]);
    }

    #[test]
    fn a_hook_that_has_recovered_serves_everyone_at_once() {
        let (breaker, start) = (Breaker::default(), Instant::now());
        sweep(&breaker, 100, start, |_| true);
        assert_eq!(sweep(&breaker, 100, start + PAUSE, |_| false).len(), 100);
    }

    #[test]
    fn plain_errors_are_cheap_and_never_refused() {
        let (breaker, now) = (Breaker::default(), Instant::now());
        for object in 0..10 {
            breaker.record::<()>(Subject(object), &Err(Failure::new("no")), now);
            assert!(breaker.admit(Subject(object), now).is_ok());
        }
    }
}
