//! Tells a new subscriber of the objects that are cached already.
//!
//! When a standby takes over, dozens of subscribers need that at once, for every object of the hub. Their replays take
//! turns, so that the process goes on answering, and so that those which an edit waits for can go first.

use std::{cmp::Reverse, collections::HashSet, sync::Arc};

use flotilla_api::ObjectKey;
use tokio::sync::{RwLock, RwLockWriteGuard};

use crate::{Change, Object};

/// How many objects are replayed before other tasks may run.
pub(crate) const BATCH: usize = 256;
/// How many objects of a kind are [recent](Change::is_recent). They are few, since a fresh edit waits behind them.
const RECENT: usize = 20;

/// Replays share the process's CPU, whichever server they are of. The lock is granted in the order of asking.
static TURN: RwLock<()> = RwLock::const_new(());

/// Whether a replay has the turn, or waits for it.
pub fn is_replaying() -> bool {
    TURN.try_read().is_err()
}

/// Waits until the replays that are waiting now have had a turn. Work that nobody is waiting for calls this first.
pub async fn give_way_to_replays() {
    drop(TURN.read().await);
}

pub(crate) async fn next_turn() -> RwLockWriteGuard<'static, ()> {
    TURN.write().await
}

/// A cache's objects at one moment, the newest first: those are the likeliest to have work left from a former leader.
pub(crate) struct Snapshot(Vec<Arc<Object>>);

impl Snapshot {
    pub(crate) fn of<'a>(by_key: impl Iterator<Item = &'a Arc<Object>>) -> Self {
        let mut objects = Vec::from_iter(by_key.cloned());
        objects.sort_by_cached_key(|object| Reverse(object.revision()));
        Self(objects)
    }

    fn position(&self, object: &Object) -> Option<usize> {
        fn order(object: &Object) -> (Reverse<Option<u64>>, &ObjectKey) {
            (Reverse(object.revision()), object.key())
        }
        self.0.binary_search_by(|other| order(other).cmp(&order(object))).ok()
    }
}

/// One subscriber's way through a snapshot.
pub(crate) struct Replay {
    snapshot: Arc<Snapshot>,
    next: usize,
    /// The positions that [`Replay::before`] has given.
    given_early: HashSet<usize>,
    is_after_take_over: bool,
}

impl Replay {
    pub(crate) fn new(snapshot: Arc<Snapshot>, is_after_take_over: bool) -> Self {
        Self { snapshot, next: 0, given_early: HashSet::new(), is_after_take_over }
    }

    /// What the subscriber must be given before `change`, which then need not wait for the rest of the replay.
    pub(crate) fn before(&mut self, change: &Change) -> Option<Change> {
        let position = self.snapshot.position(change.old()?)?;
        self.at(position).filter(|_| position >= self.next && self.given_early.insert(position))
    }

    pub(crate) fn is_over(&self) -> bool {
        self.next >= self.snapshot.0.len()
    }

    fn at(&self, position: usize) -> Option<Change> {
        Some(Change::cached(self.snapshot.0.get(position)?.clone(), self.is_after_take_over && position < RECENT))
    }
}

impl Iterator for Replay {
    type Item = Change;

    fn next(&mut self) -> Option<Change> {
        while self.given_early.contains(&self.next) {
            self.next += 1;
        }
        self.at(self.next).inspect(|_| self.next += 1)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn thing(name: usize, revision: u64) -> Arc<Object> {
        let metadata = json!({"name": name.to_string(), "resourceVersion": revision.to_string()});
        Object::from_value(&json!({"apiVersion": "v1", "kind": "Thing", "metadata": metadata})).unwrap()
    }

    fn replay(cached: &BTreeMap<usize, Arc<Object>>, is_after_take_over: bool) -> Replay {
        Replay::new(Arc::new(Snapshot::of(cached.values())), is_after_take_over)
    }

    #[test]
    fn the_newest_objects_come_first_and_are_recent_after_a_take_over() {
        let cached = BTreeMap::from_iter((0..=RECENT).map(|name| (name, thing(name, name as u64))));
        let recent = replay(&cached, true).filter(Change::is_recent).filter_map(|change| change.last().revision());
        assert!(recent.eq((1..=RECENT as u64).rev()));
        assert!(!replay(&cached, false).any(|change| change.is_recent()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        /// A step replays some objects, and then writes or deletes one.
        #[test]
        fn each_change_starts_from_what_the_subscriber_was_last_given(
            revisions in prop::collection::vec(0..4u64, 0..8),
            steps in prop::collection::vec((0..3usize, 0..10usize, any::<bool>()), 0..12),
        ) {
            let mut cached = BTreeMap::from_iter(revisions.iter().enumerate().map(|(name, it)| (name, thing(name, *it))));
            let (mut replay, mut given) = (replay(&cached, false), Vec::new());
            for ((count, name, deletes), revision) in steps.into_iter().zip(10..) {
                given.extend(replay.by_ref().take(count));
                let change = match (cached.remove(&name), thing(name, revision)) {
                    (Some(old), last) if deletes => Change::deleted(old, last),
                    (old, new) => Change::written(old, cached.entry(name).or_insert(new).clone(), false),
                };
                given.extend(replay.before(&change).into_iter().chain([change]));
            }
            given.extend(replay.by_ref());
            let mut known = BTreeMap::new();
            for change in given {
                prop_assert_eq!(known.remove(change.key()), change.old().map(|old| old.revision()));
                known.extend(change.new().map(|new| (new.key().clone(), new.revision())));
            }
            prop_assert!(replay.is_over());
            prop_assert_eq!(known, BTreeMap::from_iter(cached.values().map(|it| (it.key().clone(), it.revision()))));
        }
    }
}
