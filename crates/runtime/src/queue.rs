//! The keyed work queue and its workers.

mod metrics;
mod schedule;
#[cfg(test)]
mod tests;
mod worker;

use std::{
    fmt::Debug,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use flotilla_informer::Backoff;
use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

use self::{
    metrics::QueueMetrics,
    schedule::{Line, Schedule},
};
use crate::{
    Events, PerKey, Priority,
    activity::{Activity, Progress},
};

/// What a queue can hold.
pub trait Key: Clone + Debug + Eq + Hash + Send + Sync + 'static {}

impl<K: Clone + Debug + Eq + Hash + Send + Sync + 'static> Key for K {}

type LaneFn<K> = Box<dyn Fn(&K) -> u64 + Send + Sync>;
type RankFn<K> = Box<dyn Fn(&K) -> i32 + Send + Sync>;
type ForgetFn<K> = Box<dyn Fn(&K) + Send + Sync>;

/// A queue's settings, from [`crate::Context::queue`].
#[must_use]
pub struct QueueBuilder<K> {
    name: &'static str,
    workers: usize,
    backoff: Backoff,
    lane_of: LaneFn<K>,
    rank_of: RankFn<K>,
    events: Option<Events>,
    activity: Arc<Activity>,
}

impl<K> QueueBuilder<K> {
    pub(crate) fn reporting_to(self, events: Events, activity: Arc<Activity>) -> Self {
        Self { events: Some(events), activity, ..self }
    }

    /// Splits the queue into lanes, each with workers of its own, so that a stuck cluster or kind holds up no other.
    ///
    /// `lane_of` is called when a key is added, and may read stores. Lanes should be far fewer than keys.
    pub fn lanes<L: Hash>(self, lane_of: impl Fn(&K) -> L + Send + Sync + 'static) -> Self {
        Self { lane_of: Box::new(move |key| hash(lane_of(key))), ..self }
    }

    /// Starts keys of a higher rank first, whatever their [`Priority`].
    ///
    /// `rank_of` is called when a key is added, and may read stores.
    pub fn ranked(self, rank_of: impl Fn(&K) -> i32 + Send + Sync + 'static) -> Self {
        Self { rank_of: Box::new(rank_of), ..self }
    }

    /// Replaces the backoff, for reconciles that cost too much to be retried at once. The flag's longest delay still holds.
    pub fn with_backoff(self, backoff: Backoff) -> Self {
        Self { backoff: Backoff::new(backoff.first, backoff.longest.min(self.backoff.longest)), ..self }
    }

    /// Lowers the longest backoff, where no event tells that a failure is over.
    pub fn retries_within(self, longest: Duration) -> Self {
        let first = self.backoff.first;
        self.with_backoff(Backoff::new(first, longest))
    }

    /// The queue. Keys can be added before it runs.
    pub fn build(self) -> Queue<K> {
        let (schedule, metrics) = (Mutex::new(Schedule::new(self.workers)), QueueMetrics::new(self.name, self.workers));
        Queue(Arc::new(Inner { options: self, schedule, metrics, states: Mutex::default(), wake: Notify::new() }))
    }
}

/// Keys that need reconciling. A key waits once however often it is added, and never runs twice at the same time.
#[derive(Clone)]
pub struct Queue<K>(Arc<Inner<K>>);

struct Inner<K> {
    options: QueueBuilder<K>,
    schedule: Mutex<Schedule<K>>,
    metrics: QueueMetrics,
    states: Mutex<Vec<ForgetFn<K>>>,
    wake: Notify,
}

impl<K: Key> Queue<K> {
    /// Begins a queue in a process that has no hub, and so no [`crate::Context`] and no Events.
    pub fn builder(name: &'static str, workers: usize, backoff: Backoff) -> QueueBuilder<K> {
        let (events, activity) = Default::default();
        let (lane_of, rank_of): (LaneFn<K>, RankFn<K>) = (Box::new(|_| 0), Box::new(|_| 0));
        QueueBuilder { name, workers: workers.max(1), backoff, lane_of, rank_of, events, activity }
    }

    /// Has `key` reconciled soon, also if it is backing off; again afterwards if it is running now.
    pub fn add(&self, key: K, priority: Priority) {
        self.add_after(key, priority, Duration::ZERO);
    }

    /// Has `key` reconciled within `delay`. Any run that starts sooner counts, so this merges a burst into one run.
    pub fn add_after(&self, key: K, priority: Priority, delay: Duration) {
        self.0.metrics.adds.inc();
        if self.0.schedule.lock().is_waiting(&key, priority) {
            return;
        }
        let line = Line { lane: (self.0.options.lane_of)(&key), rank: (self.0.options.rank_of)(&key) };
        self.0.schedule.lock().add(key, line, priority, delay, Instant::now());
        self.0.wake.notify_one();
    }

    /// A new place for a value per key.
    pub fn state<T: Send + 'static>(&self) -> PerKey<K, T> {
        let state = PerKey::new();
        let values = state.clone();
        self.0.states.lock().push(Box::new(move |key| drop(values.lock().remove(key))));
        state
    }

    pub(crate) fn depth(&self) -> usize {
        self.0.schedule.lock().depth()
    }

    /// What marks the writes of this key's reconciles.
    pub(crate) fn author(&self, key: &K) -> u64 {
        hash((self.0.options.name, key))
    }
}

impl<K: Key> Progress for Inner<K> {
    fn is_working(&self) -> bool {
        self.schedule.lock().is_working()
    }

    fn has_delayed_work(&self) -> bool {
        self.schedule.lock().due() > 0
    }

    fn retry_now(&self) {
        self.schedule.lock().retry_now(Instant::now());
        self.wake.notify_one();
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
