//! Decides which key runs when. It has no clock and no tasks: time is an argument.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::Hash,
    mem::{replace, take},
    time::Duration,
};

use tokio::time::Instant;

use crate::{Outcome, Priority};

/// One turn in this many goes to the key that has waited longest, so that no priority starves.
const TURN_OF_THE_OLDEST: u64 = 8;
/// Keys that arrive within this time go strictly by rank. An older key gets the turn of the oldest whatever its rank.
const SAME_BURST: Duration = Duration::from_secs(1);
/// A change may have mended a failure, so after one the backoff counts no more earlier failures than this.
const FAILURES_BEFORE_A_CHANGE: u32 = 8;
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
    /// How many slots are due.
    due: usize,
    serial: u64,
    /// While only urgent keys start: those that have, each of which runs again afterwards.
    early: Option<HashMap<K, Line>>,
    holds_background: bool,
}

/// A time, made unique by a serial number.
type Stamp = (Instant, u64);

/// Where a key lines up.
#[derive(Clone, Copy, Default)]
pub(super) struct Line {
    pub(super) lane: u64,
    /// Within a lane, higher goes first.
    pub(super) rank: i32,
}

/// A waiting key's rank and priority, and since when it waits.
type Place = (i32, Priority, Stamp);

/// A key that is waiting, running or has a timer.
#[derive(Default)]
struct Slot {
    line: Line,
    waiting: Option<Place>,
    running: Option<Running>,
    timer: Option<(Priority, Stamp)>,
    failures: u32,
    /// Those of the failures that count for the backoff.
    retries: u32,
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
    /// By rank and priority. No inner map is empty.
    waiting: BTreeMap<(i32, Priority), BTreeMap<Stamp, K>>,
    running: usize,
    running_urgent: usize,
    turns: u64,
}

/// A key that may run now.
pub(super) struct Started<K> {
    pub(super) key: K,
    pub(super) priority: Priority,
    pub(super) failures: u32,
    pub(super) retries: u32,
    pub(super) waited: Duration,
}

impl<K> Schedule<K> {
    pub(super) fn new(workers: usize) -> Self {
        let (slots, lanes, stirred, timers, running) = Default::default();
        Self {
            workers,
            slots,
            lanes,
            stirred,
            timers,
            running,
            due: 0,
            serial: 0,
            early: None,
            holds_background: false,
        }
    }

    /// Starts only urgent keys until [`Schedule::end_early`].
    pub(super) fn begin_early(&mut self) {
        self.early = Some(HashMap::new());
    }

    /// While it `holds`, no background key is started.
    pub(super) fn hold_background(&mut self, holds: bool) {
        if replace(&mut self.holds_background, holds) && !holds {
            self.stirred.extend(self.lanes.keys());
        }
    }

    pub(super) fn is_early(&self) -> bool {
        self.early.is_some()
    }

    pub(super) fn depth(&self) -> usize {
        self.lanes.values().map(Lane::depth).sum()
    }

    pub(super) fn is_working(&self) -> bool {
        !self.running.is_empty() || self.depth() > 0
    }

    /// How many keys have work to do that has not started. They wait for a worker, or for a short delay to pass.
    pub(super) fn due(&self) -> usize {
        self.due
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
        self.slots.get(key).and_then(|slot| slot.waiting).is_some_and(|(_, held, _)| held >= priority)
    }

    pub(super) fn holds(&self, key: &K) -> bool {
        self.slots.contains_key(key)
    }

    pub(super) fn add(&mut self, key: K, line: Line, priority: Priority, delay: Duration, now: Instant) {
        let slot = self.slots.entry(key.clone()).or_default();
        self.due += usize::from(!replace(&mut slot.is_due, true));
        slot.retries = slot.retries.min(FAILURES_BEFORE_A_CHANGE);
        self.place(key, line, priority, delay, now);
    }

    pub(super) fn end_early(&mut self, now: Instant) {
        for (key, line) in self.early.take().unwrap_or_default() {
            self.add(key, line, Priority::Urgent, Duration::ZERO, now);
        }
        self.stirred.extend(self.lanes.keys());
    }

    pub(super) fn retry_now(&mut self, now: Instant) {
        let failed = self.slots.iter().filter(|(_, slot)| slot.failures > 0);
        let failed = Vec::from_iter(failed.filter_map(|(key, slot)| Some((key.clone(), slot.line, slot.timer?.0))));
        failed.into_iter().for_each(|(key, line, priority)| self.add(key, line, priority, Duration::ZERO, now));
    }

    fn place(&mut self, key: K, line: Line, priority: Priority, delay: Duration, now: Instant) {
        let stamp = self.stamp(now + delay.min(LONGEST_DELAY));
        let slot = self.slots.entry(key.clone()).or_default();
        if slot.waiting.is_none() {
            slot.line = line;
        }
        if !delay.is_zero() && slot.waiting.is_none() {
            let earlier = slot.timer.inspect(|(_, due)| drop(self.timers.remove(due)));
            let timer = earlier.map_or((priority, stamp), |(held, due)| (held.max(priority), due.min(stamp)));
            slot.timer = Some(timer);
            self.timers.insert(timer.1, key);
        } else if let Some(running) = &mut slot.running {
            running.again = running.again.max(Some(priority));
        } else {
            let lane = self.lanes.entry(slot.line.lane).or_insert_with(Lane::new);
            let earlier = slot.waiting.inspect(|place| drop(lane.remove(*place)));
            let (priority, since) = earlier.map_or((priority, stamp), |(_, held, since)| (held.max(priority), since));
            slot.waiting = Some((line.rank, priority, since));
            lane.waiting.entry((line.rank, priority)).or_default().insert(since, key);
            self.stirred.insert(slot.line.lane);
        }
    }

    /// Starts every key that can run.
    pub(super) fn start(&mut self, now: Instant) -> Vec<Started<K>> {
        self.fire_timers(now);
        let mut started = Vec::new();
        for id in take(&mut self.stirred) {
            while let Some(((_, priority, (since, _)), key)) = self.take_next(id) {
                let stamp = self.stamp(now);
                let slot = self.slots.entry(key.clone()).or_default();
                (slot.waiting, slot.running) = (None, Some(Running { lane: id, since: stamp, priority, again: None }));
                self.due -= usize::from(take(&mut slot.is_due));
                if let Some((_, due)) = slot.timer.take() {
                    self.timers.remove(&due);
                }
                self.running.insert(stamp);
                if let Some(early) = &mut self.early {
                    early.insert(key.clone(), slot.line);
                }
                let Slot { failures, retries, .. } = *slot;
                started.push(Started { key, priority, failures, retries, waited: now - since });
            }
        }
        started
    }

    /// Ends a run. Unless its key was added meanwhile, `outcome` says what follows; a retry waits for `backoff`.
    pub(super) fn finish(&mut self, key: &K, outcome: Outcome, backoff: Duration, now: Instant) {
        let Some(slot) = self.slots.get_mut(key) else { return };
        let Some(run) = slot.running.take() else { return };
        for count in [&mut slot.failures, &mut slot.retries] {
            *count = if outcome == Outcome::Retry { count.saturating_add(1) } else { 0 };
        }
        if matches!(outcome, Outcome::Wait(_)) {
            self.due += usize::from(!replace(&mut slot.is_due, true));
        }
        let line = slot.line;
        match (run.again, outcome) {
            (Some(priority), _) => self.place(key.clone(), line, priority, Duration::ZERO, now),
            (None, Outcome::After(delay) | Outcome::Wait(delay)) => {
                self.place(key.clone(), line, run.priority, delay, now);
            }
            (None, Outcome::Retry) => self.place(key.clone(), line, run.priority, backoff, now),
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
            let due = self.slots.get_mut(&key).and_then(|slot| Some((slot.line, slot.timer.take()?.0)));
            if let Some((line, priority)) = due {
                self.place(key, line, priority, Duration::ZERO, now);
            }
        }
    }

    fn take_next(&mut self, id: u64) -> Option<(Place, K)> {
        let lane = self.lanes.get_mut(&id)?;
        if lane.running >= self.workers {
            return lane.start(lane.overtaker().filter(|_| lane.running == self.workers)?);
        }
        if self.early.is_some() {
            let urgent = lane.heads().find(|(_, priority, _)| *priority == Priority::Urgent)?;
            return lane.start(urgent);
        }
        if self.holds_background && lane.depth() > 0 {
            let first = lane.heads().next().filter(|(_, priority, _)| *priority > Priority::Background)?;
            return lane.start(first);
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

    fn remove(&mut self, (rank, priority, since): Place) -> Option<K> {
        let keys = self.waiting.get_mut(&(rank, priority))?;
        let key = keys.remove(&since);
        if keys.is_empty() {
            self.waiting.remove(&(rank, priority));
        }
        key
    }

    fn start(&mut self, place: Place) -> Option<(Place, K)> {
        let key = self.remove(place)?;
        self.running += 1;
        self.running_urgent += usize::from(place.1 == Priority::Urgent);
        self.turns += 1;
        Some((place, key))
    }

    /// The oldest key of each rank and priority, the highest first.
    fn heads(&self) -> impl Iterator<Item = Place> {
        self.waiting.iter().rev().filter_map(|(&(rank, priority), keys)| Some((rank, priority, *keys.keys().next()?)))
    }

    /// The urgent key that gets a worker beyond the limit, because all others are taken by routine work.
    fn overtaker(&self) -> Option<Place> {
        self.heads().next().filter(|(_, priority, _)| *priority == Priority::Urgent && self.running_urgent == 0)
    }

    fn next(&self) -> Option<Place> {
        let first = self.heads().next()?;
        if !(self.turns + 1).is_multiple_of(TURN_OF_THE_OLDEST) {
            return Some(first);
        }
        let oldest = self.heads().take_while(|(rank, ..)| *rank == first.0).min_by_key(|(.., since)| *since)?;
        let passed_over = self.heads().filter(|(.., (since, _))| *since + SAME_BURST < oldest.2.0);
        passed_over.min_by_key(|(.., since)| *since).or(Some(oldest))
    }
}
