//! Times a template's change on its way to each member.
//!
//! Objects carry no precise time of change, so the clock starts when this process sees the binding
//! take the change up. A change that it did not see is not measured.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use flotilla_api::{ObjectKey, binding::ObjectReference};
use flotilla_informer::{Change, Object};
use parking_lot::Mutex;
use serde::Deserialize;

use crate::metrics;

/// After this long, a write is more likely due to something else, such as an override.
const HORIZON: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(crate) struct Latency(Mutex<Journeys>);

#[derive(Default)]
struct Journeys {
    by_binding: HashMap<ObjectKey, Journey>,
    swept: Option<Instant>,
}

struct Journey {
    since: Instant,
    reached: Vec<Box<str>>,
}

impl Latency {
    /// Takes note of a change to a binding's spec.
    pub(crate) fn note_binding(&self, change: &Change) {
        let [old, new] = [change.old(), change.new()].map(|binding| template(binding?));
        let mut journeys = self.0.lock();
        if new.is_some() && new != old {
            journeys.begin(change.key(), Instant::now());
        } else if new.is_none() || journeys.by_binding.get(change.key()).is_some_and(|it| !it.reached.is_empty()) {
            // What is written from here on is a new placement's doing.
            journeys.by_binding.remove(change.key());
        }
    }

    /// Takes note that a member accepted a new manifest of the binding.
    pub(crate) fn note_arrival(&self, binding: &ObjectKey, member: &str) {
        if let Some(took) = self.0.lock().arrive(binding, member, Instant::now()) {
            metrics::time_propagation(member, took);
        }
    }
}

impl Journeys {
    fn begin(&mut self, binding: &ObjectKey, now: Instant) {
        if self.swept.is_none_or(|swept| now.saturating_duration_since(swept) > HORIZON) {
            self.by_binding.retain(|_, journey| now.saturating_duration_since(journey.since) < HORIZON);
            self.by_binding.shrink_to_fit();
            self.swept = Some(now);
        }
        self.by_binding.insert(binding.clone(), Journey { since: now, reached: Vec::new() });
    }

    fn arrive(&mut self, binding: &ObjectKey, member: &str, now: Instant) -> Option<Duration> {
        let journey = self.by_binding.get_mut(binding)?;
        let took = now.saturating_duration_since(journey.since);
        if took >= HORIZON || journey.reached.iter().any(|reached| **reached == *member) {
            return None;
        }
        journey.reached.push(member.into());
        Some(took)
    }
}

fn template(binding: &Object) -> Option<ObjectReference> {
    #[derive(Deserialize)]
    struct Spec {
        resource: ObjectReference,
    }
    binding.spec().ok().map(|spec: Spec| spec.resource)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_timed_once_for_each_member_within_the_horizon() {
        let (mut journeys, binding, start) = (Journeys::default(), ObjectKey::new("ns", "web"), Instant::now());
        let second = Duration::from_secs(1);
        assert_eq!(journeys.arrive(&binding, "a", start), None);
        journeys.begin(&binding, start);
        assert_eq!(journeys.arrive(&binding, "a", start + second), Some(second));
        assert_eq!(journeys.arrive(&binding, "a", start + 2 * second), None);
        assert_eq!(journeys.arrive(&binding, "b", start + 2 * second), Some(2 * second));
        assert_eq!(journeys.arrive(&binding, "c", start + HORIZON), None);
    }
}
