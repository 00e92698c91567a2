//! Decides which key runs when. It has no clock and no tasks: time is an argument.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::Hash,
    time::Duration,
};

use tokio::time::Instant;

use crate::{Outcome, Priority};

/// One turn in this many goes to the key that has waited longest, so that no priority starves.
const TURN_OF_THE_OLDEST: u64 = 8;
const LONGEST_DELAY: Duration = Duration::from_secs(365 * 24 * 3600);

pub(super) struct Schedule<K> {
    workers: usize,
    slots: HashMap<K, Slot>,
    lanes: HashMap<u64, Lane<K>>,
    /// The lanes that may be able to start a key.
    stirred: BTreeSet<u64>,
    timers: BTreeMap<Stamp, K>,
    /// When each run under way began.
    running: BTreeSet<Stamp>,
    serial: u64,
}

/// A time, made unique by a serial number.
type Stamp = (Instant, u64);

/// A key that is waiting, running or has a timer.
#[derive(Default)]
struct Slot {
    lane: u64,
    waiting: Option<(Priority, Stamp)>,
    running: Option<Running>,
    timer: Option<(Priority, Stamp)>,
    failures: u32,
    /// Whether there is known work to do, as opposed to a check or a retry.
    is_due: bool,
}

struct Running {
    lane: u64,
    since: Stamp,
    priority: Priority,
    /// It was added again meanwhile.
    again: Option<Priority>,
}

struct Lane<K> {
    waiting: BTreeMap<Priority, BTreeMap<Stamp, K>>,
    running: usize,
    running_urgent: usize,
    turns: u64,
}

/// A key that may run now.
pub(super) struct Started<K> {
    pub(super) key: K,
    pub(super) priority: Priority,
    pub(super) failures: u32,
    pub(super) waited: Duration,
}

impl<K> Schedule<K> {
    pub(super) fn new(workers: usize) -> Self {
        let (slots, lanes, stirred, timers, running) = Default::default();
        Self { workers, slots, lanes, stirred, timers, running, serial: 0 }
    }

    pub(super) fn depth(&self) -> usize {
        self.lanes.values().map(Lane::depth).sum()
    }

    pub(super) fn is_working(&self) -> bool {
        !self.running.is_empty() || self.depth() > 0
    }

    pub(super) fn has_delayed_work(&self) -> bool {
        self.slots.values().any(|slot| slot.is_due)
    }

    /// How long each run under way has lasted, the longest first.
    pub(super) fn running_for(&self, now: Instant) -> impl Iterator<Item = Duration> {
        self.running.iter().map(move |(since, _)| now.saturating_duration_since(*since))
    }

    pub(super) fn next_timer(&self) -> Option<Instant> {
        self.timers.keys().next().map(|(due, _)| *due)
    }

    fn stamp(&mut self, time: Instant) -> Stamp {
        self.serial += 1;
        (time, self.serial)
    }
}

impl<K: Clone + Eq + Hash> Schedule<K> {
    /// Whether adding `key` would change nothing.
    pub(super) fn is_waiting(&self, key: &K, priority: Priority) -> bool {
        self.slots.get(key).and_then(|slot| slot.waiting).is_some_and(|(held, _)| held >= priority)
    }

    pub(super) fn holds(&self, key: &K) -> bool {
        self.slots.contains_key(key)
    }

    pub(super) fn add(&mut self, key: K, lane: u64, priority: Priority, delay: Duration, now: Instant) {
        self.slots.entry(key.clone()).or_default().is_due = true;
        self.place(key, lane, priority, delay, now);
    }

    pub(super) fn retry_now(&mut self, now: Instant) {
        let failed = self.slots.iter().filter(|(_, slot)| slot.failures > 0);
        let failed = Vec::from_iter(failed.filter_map(|(key, slot)| Some((key.clone(), slot.lane, slot.timer?.0))));
        failed.into_iter().for_each(|(key, lane, priority)| self.add(key, lane, priority, Duration::ZERO, now));
    }

    fn place(&mut self, key: K, lane: u64, priority: Priority, delay: Duration, now: Instant) {
        let stamp = self.stamp(now + delay.min(LONGEST_DELAY));
        let slot = self.slots.entry(key.clone()).or_default();
        if slot.waiting.is_none() {
            slot.lane = lane;
        }
        if !delay.is_zero() && slot.waiting.is_none() {
            let earlier = slot.timer.inspect(|(_, due)| drop(self.timers.remove(due)));
            let timer = earlier.map_or((priority, stamp), |(held, due)| (held.max(priority), due.min(stamp)));
            slot.timer = Some(timer);
            self.timers.insert(timer.1, key);
        } else if let Some(running) = &mut slot.running {
            running.again = running.again.max(Some(priority));
        } else {
            let lane = self.lanes.entry(slot.lane).or_insert_with(Lane::new);
            let earlier = slot.waiting.inspect(|place| drop(lane.remove(*place)));
            let place = earlier.map_or((priority, stamp), |(held, since)| (held.max(priority), since));
            slot.waiting = Some(place);
            lane.waiting.entry(place.0).or_default().insert(place.1, key);
            self.stirred.insert(slot.lane);
        }
    }

    /// Starts every key that can run.
    pub(super) fn start(&mut self, now: Instant) -> Vec<Started<K>> {
        self.fire_timers(now);
        let mut started = Vec::new();
        for id in std::mem::take(&mut self.stirred) {
            while let Some(((priority, (since, _)), key)) = self.take_next(id) {
                let stamp = self.stamp(now);
                let slot = self.slots.entry(key.clone()).or_default();
                (slot.waiting, slot.running) = (None, Some(Running { lane: id, since: stamp, priority, again: None }));
                slot.is_due = false;
                if let Some((_, due)) = slot.timer.take() {
                    self.timers.remove(&due);
                }
                self.running.insert(stamp);
                started.push(Started { key, priority, failures: slot.failures, waited: now - since });
            }
        }
        started
    }

    /// Ends a run. Unless its key was added meanwhile, `outcome` says what follows; a retry waits for `backoff`.
    pub(super) fn finish(&mut self, key: &K, outcome: Outcome, backoff: Duration, now: Instant) {
        let Some(slot) = self.slots.get_mut(key) else { return };
        let Some(run) = slot.running.take() else { return };
        slot.failures = if outcome == Outcome::Retry { slot.failures.saturating_add(1) } else { 0 };
        slot.is_due |= matches!(outcome, Outcome::Wait(_));
        let lane = slot.lane;
        match (run.again, outcome) {
            (Some(priority), _) => self.place(key.clone(), lane, priority, Duration::ZERO, now),
            (None, Outcome::After(delay) | Outcome::Wait(delay)) => {
                self.place(key.clone(), lane, run.priority, delay, now);
            }
            (None, Outcome::Retry) => self.place(key.clone(), lane, run.priority, backoff, now),
            (None, Outcome::Done | Outcome::Gone) if slot.timer.is_none() => drop(self.slots.remove(key)),
            (None, Outcome::Done | Outcome::Gone) => {}
        }
        self.running.remove(&run.since);
        if let Some(lane) = self.lanes.get_mut(&run.lane) {
            lane.running -= 1;
            lane.running_urgent -= usize::from(run.priority == Priority::Urgent);
            self.stirred.insert(run.lane);
        }
        if self.slots.is_empty() {
            self.slots.shrink_to(64);
        }
    }

    fn fire_timers(&mut self, now: Instant) {
        while let Some(timer) = self.timers.first_entry().filter(|timer| timer.key().0 <= now) {
            let key = timer.remove();
            let due = self.slots.get_mut(&key).and_then(|slot| Some((slot.lane, slot.timer.take()?.0)));
            if let Some((lane, priority)) = due {
                self.place(key, lane, priority, Duration::ZERO, now);
            }
        }
    }

    fn take_next(&mut self, id: u64) -> Option<((Priority, Stamp), K)> {
        let lane = self.lanes.get_mut(&id)?;
        if lane.running >= self.workers {
            return lane.start(lane.overtaker().filter(|_| lane.running == self.workers)?);
        }
        let Some(place) = lane.next() else {
            if lane.running == 0 {
                self.lanes.remove(&id);
            }
            return None;
        };
        lane.start(place)
    }
}

impl<K> Lane<K> {
    fn new() -> Self {
        Self { waiting: BTreeMap::new(), running: 0, running_urgent: 0, turns: 0 }
    }

    fn depth(&self) -> usize {
        self.waiting.values().map(BTreeMap::len).sum()
    }

    fn remove(&mut self, (priority, since): (Priority, Stamp)) -> Option<K> {
        self.waiting.get_mut(&priority)?.remove(&since)
    }

    fn start(&mut self, place: (Priority, Stamp)) -> Option<((Priority, Stamp), K)> {
        let key = self.remove(place)?;
        self.running += 1;
        self.running_urgent += usize::from(place.0 == Priority::Urgent);
        self.turns += 1;
        Some((place, key))
    }

    /// The urgent key that gets a worker beyond the limit, because all others are taken by routine work.
    fn overtaker(&self) -> Option<(Priority, Stamp)> {
        let first = self.waiting.get(&Priority::Urgent)?.keys().next().filter(|_| self.running_urgent == 0)?;
        Some((Priority::Urgent, *first))
    }

    fn next(&self) -> Option<(Priority, Stamp)> {
        let mut heads =
            self.waiting.iter().rev().filter_map(|(priority, keys)| Some((*priority, *keys.keys().next()?)));
        if (self.turns + 1).is_multiple_of(TURN_OF_THE_OLDEST) {
            heads.min_by_key(|place| place.1)
        } else {
            heads.next()
        }
    }
}
