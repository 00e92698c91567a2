//! The brake's decisions for one member.

use std::{
    collections::{HashSet, VecDeque},
    time::{Duration, Instant},
};

use flotilla_api::ObjectKey;

/// Which deletions on one member may go ahead.
///
/// Passing the rate engages the brake, and time does not release it: a mass deletion that is only
/// slowed down still ends with everything gone.
#[derive(Debug)]
pub(super) struct Allowance {
    limit: usize,
    window: Duration,
    /// When each deletion within the window was admitted, and the UID of its object.
    recent: VecDeque<(Instant, String)>,
    is_engaged: bool,
    /// The Works with a deletion that is held.
    held: HashSet<ObjectKey>,
    /// The Works whose deletions a user has released.
    released: HashSet<ObjectKey>,
}

impl Allowance {
    /// `is_engaged` is what an earlier process left on the Cluster.
    pub(super) fn new(limit: usize, window: Duration, is_engaged: bool) -> Self {
        Self { limit, window, recent: VecDeque::new(), is_engaged, held: HashSet::new(), released: HashSet::new() }
    }

    /// Whether `work` may delete the object with this UID now. If not, it is held. A retry counts only once.
    pub(super) fn admit(&mut self, work: &ObjectKey, uid: &str, now: Instant) -> bool {
        if self.released.contains(work) {
            return true;
        }
        while self.recent.front().is_some_and(|(then, _)| now.saturating_duration_since(*then) >= self.window) {
            self.recent.pop_front();
        }
        if self.recent.iter().any(|(_, admitted)| admitted == uid) {
            return true;
        }
        self.is_engaged |= self.recent.len() >= self.limit;
        if self.is_engaged {
            self.held.insert(work.clone());
        } else {
            self.recent.push_back((now, uid.to_owned()));
        }
        !self.is_engaged
    }

    /// Takes back an admission whose deletion the member refused.
    pub(super) fn refund(&mut self, uid: &str) {
        self.recent.retain(|(_, admitted)| admitted != uid);
    }

    /// Notes that `work` has nothing left to delete, and tells whether it was held.
    pub(super) fn finish(&mut self, work: &ObjectKey) -> bool {
        self.released.remove(work);
        self.held.remove(work)
    }

    /// Lets the held Works and `waiting` through, and returns them. Later deletions get a full allowance.
    pub(super) fn release(&mut self, waiting: Vec<ObjectKey>) -> HashSet<ObjectKey> {
        let mut works = std::mem::take(&mut self.held);
        if self.is_engaged {
            works.extend(waiting);
            self.recent.clear();
        }
        self.is_engaged = false;
        self.released.extend(works.iter().cloned());
        works
    }

    /// Disengages if nothing is held any more. The deletions already made still count.
    pub(super) fn relax(&mut self) {
        self.is_engaged &= !self.held.is_empty();
    }

    pub(super) fn is_engaged(&self) -> bool {
        self.is_engaged
    }

    pub(super) fn held(&self) -> usize {
        self.held.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    fn work(name: &str) -> ObjectKey {
        ObjectKey::new("karmada-es-a", name)
    }

    fn admitted(allowance: &mut Allowance, names: &str, now: Instant) -> String {
        names.chars().map(String::from).filter(|name| allowance.admit(&work(name), name, now)).collect()
    }

    #[test]
    fn deletions_within_the_rate_pass() {
        let (mut allowance, now) = (Allowance::new(2, MINUTE, false), Instant::now());
        assert_eq!(admitted(&mut allowance, "ab", now), "ab");
        assert_eq!(admitted(&mut allowance, "cd", now + MINUTE), "cd");
        assert!(!allowance.is_engaged());
    }

    #[test]
    fn time_releases_nothing() {
        let (mut allowance, now) = (Allowance::new(2, MINUTE, false), Instant::now());
        assert_eq!(admitted(&mut allowance, "abcd", now), "ab");
        assert_eq!(admitted(&mut allowance, "cde", now + 10 * MINUTE), "");
        assert_eq!(allowance.held(), 3);
    }

    #[test]
    fn a_restart_brings_no_new_allowance() {
        assert_eq!(admitted(&mut Allowance::new(2, MINUTE, true), "cd", Instant::now()), "");
    }

    #[test]
    fn a_release_covers_only_what_was_waiting() {
        let (mut allowance, now) = (Allowance::new(1, MINUTE, false), Instant::now());
        assert_eq!(admitted(&mut allowance, "abc", now), "a");
        assert_eq!(allowance.release(vec![work("c"), work("d")]).len(), 3);
        assert_eq!(admitted(&mut allowance, "xybcd", now), "xbcd");
        allowance.finish(&work("b"));
        assert_eq!(admitted(&mut allowance, "b", now), "");
    }

    #[test]
    fn a_release_in_advance_does_nothing() {
        let (mut allowance, now) = (Allowance::new(1, MINUTE, false), Instant::now());
        assert!(allowance.release(vec![work("a"), work("b")]).is_empty());
        assert_eq!(admitted(&mut allowance, "ab", now), "a");
    }

    #[test]
    fn a_refused_deletion_uses_no_allowance() {
        let (mut allowance, now) = (Allowance::new(1, MINUTE, false), Instant::now());
        assert_eq!(admitted(&mut allowance, "a", now), "a");
        allowance.refund("a");
        assert_eq!(admitted(&mut allowance, "ba", now), "b");
    }

    #[test]
    fn a_deletion_of_unknown_outcome_counts_once() {
        let (mut allowance, now) = (Allowance::new(2, MINUTE, false), Instant::now());
        assert_eq!(admitted(&mut allowance, "aaabc", now), "aaab");
    }

    #[test]
    fn the_brake_lets_go_when_every_held_deletion_is_called_off() {
        let mut allowance = Allowance::new(0, MINUTE, false);
        assert_eq!(admitted(&mut allowance, "ab", Instant::now()), "");
        for (name, stays_engaged) in [("a", true), ("b", false)] {
            allowance.finish(&work(name));
            allowance.relax();
            assert_eq!(allowance.is_engaged(), stays_engaged);
        }
    }
}
