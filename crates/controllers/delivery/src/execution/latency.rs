//! Times a template's change on its way to each member.
//!
//! Objects carry no precise time of change, so the clock starts when this process sees the binding
//! take the change up. A change that it did not see is not measured.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use flotilla_api::{ObjectKey, binding::Binding};
use flotilla_hub::Change;

/// After this long, a write is more likely due to something else, such as an override.
const HORIZON: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(crate) struct Propagations {
    by_binding: HashMap<ObjectKey, Propagation>,
    swept: Option<Instant>,
}

struct Propagation {
    since: Instant,
    reached: Vec<Box<str>>,
}

impl Propagations {
    /// Takes note of a change to a binding's spec.
    pub(crate) fn note_binding(&mut self, change: &Change<Binding>) {
        let [old, new] = [change.old(), change.new()].map(|binding| binding?.template());
        if new.is_some() && new != old {
            self.begin(change.key(), Instant::now());
        } else if new.is_none() || self.by_binding.get(change.key()).is_some_and(|it| !it.reached.is_empty()) {
            // What is written from here on is a new placement's doing.
            self.by_binding.remove(change.key());
        }
    }

    fn begin(&mut self, binding: &ObjectKey, now: Instant) {
        if self.swept.is_none_or(|swept| now.saturating_duration_since(swept) > HORIZON) {
            self.by_binding.retain(|_, propagation| now.saturating_duration_since(propagation.since) < HORIZON);
            self.by_binding.shrink_to_fit();
            self.swept = Some(now);
        }
        self.by_binding.insert(binding.clone(), Propagation { since: now, reached: Vec::new() });
    }

    /// Takes note that a member accepted a new manifest of the binding. Returns how long that took, if it is measured.
    pub(crate) fn arrive(&mut self, binding: &ObjectKey, member: &str, now: Instant) -> Option<Duration> {
        let propagation = self.by_binding.get_mut(binding)?;
        let took = now.saturating_duration_since(propagation.since);
        if took >= HORIZON || propagation.reached.iter().any(|reached| **reached == *member) {
            return None;
        }
        propagation.reached.push(member.into());
        Some(took)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_timed_once_for_each_member_within_the_horizon() {
        let (mut propagations, binding, start) = (Propagations::default(), ObjectKey::new("ns", "web"), Instant::now());
        let second = Duration::from_secs(1);
        assert_eq!(propagations.arrive(&binding, "a", start), None);
        propagations.begin(&binding, start);
        assert_eq!(propagations.arrive(&binding, "a", start + second), Some(second));
        assert_eq!(propagations.arrive(&binding, "a", start + 2 * second), None);
        assert_eq!(propagations.arrive(&binding, "b", start + 2 * second), Some(2 * second));
        assert_eq!(propagations.arrive(&binding, "c", start + HORIZON), None);
    }
}
