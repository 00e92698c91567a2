//! The keyed work queue and its workers.

mod backlog;
mod metrics;
mod schedule;
#[cfg(test)]
mod tests;

use std::{
    fmt::{Debug, Display},
    hash::{DefaultHasher, Hash, Hasher},
    panic::AssertUnwindSafe,
    sync::Arc,
    time::Duration,
};

use flotilla_informer::{Change, reconciling, urgently};
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::{sync::Notify, task::JoinSet, time::Instant};

pub(crate) use self::backlog::Backlog;
use self::{
    metrics::QueueMetrics,
    schedule::{Schedule, Started},
};

/// How often a queue that is running keys looks at the clock.
const TICK: Duration = Duration::from_millis(250);
/// Conflicts and lagging caches heal within a retry or two, so those are logged only at debug level.
const QUIET_FAILURES: u32 = 2;

/// Which keys of a lane go first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// Checking what was there at start-up, or everything that a shared setting touches.
    Background,
    /// New objects, which come in bulk.
    Normal,
    /// An edit or deletion of something that exists, which a person is likely waiting for.
    Urgent,
}

impl Priority {
    /// The usual priority of the work that `change` causes.
    pub fn of(change: &Change) -> Self {
        match change.old() {
            _ if change.is_initial() => Self::Background,
            None => Self::Normal,
            Some(_) => Self::Urgent,
        }
    }
}

/// How a reconcile ended, if not with an error. An error is logged, counted and retried with back-off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Nothing more to do until the key is added again.
    Done,
    /// Look again after this long, or sooner if the key is added.
    After(Duration),
    /// Look again with back-off, quietly: something that we wait for has not come yet.
    Retry,
}

type LaneFn<K> = Box<dyn Fn(&K) -> u64 + Send + Sync>;

/// A queue's settings, from [`crate::Context::queue`].
#[must_use]
pub struct QueueBuilder<K> {
    name: &'static str,
    workers: usize,
    backoff: (Duration, Duration),
    lane_of: LaneFn<K>,
    backlog: Arc<Backlog>,
}

impl<K> QueueBuilder<K> {
    pub(crate) fn new(
        name: &'static str,
        workers: usize,
        backoff: (Duration, Duration),
        backlog: Arc<Backlog>,
    ) -> Self {
        Self { name, workers: workers.max(1), backoff, lane_of: Box::new(|_| 0), backlog }
    }

    /// Splits the queue into lanes, each with workers of its own, so that a stuck cluster or kind holds up no other.
    ///
    /// `lane_of` is called when a key is added, and may read stores. Lanes should be far fewer than keys.
    pub fn lanes<L: Hash>(self, lane_of: impl Fn(&K) -> L + Send + Sync + 'static) -> Self {
        let hashed = move |key: &K| {
            let mut hasher = DefaultHasher::new();
            lane_of(key).hash(&mut hasher);
            hasher.finish()
        };
        Self { lane_of: Box::new(hashed), ..self }
    }

    /// Sets the first pause after a failure, and lowers the longest, in place of the flags.
    pub fn backoff(self, first: Duration, longest: Duration) -> Self {
        Self { backoff: (first, longest.min(self.backoff.1)), ..self }
    }

    /// The queue. Keys can be added before it runs.
    pub fn build(self) -> Queue<K> {
        let (schedule, metrics) = (Mutex::new(Schedule::new(self.workers)), QueueMetrics::new(self.name, self.workers));
        Queue(Arc::new(Inner { options: self, schedule, metrics, wake: Notify::new() }))
    }
}

/// Keys that need reconciling. A key waits once however often it is added, and never runs twice at the same time.
pub struct Queue<K>(Arc<Inner<K>>);

struct Inner<K> {
    options: QueueBuilder<K>,
    schedule: Mutex<Schedule<K>>,
    metrics: QueueMetrics,
    wake: Notify,
}

impl<K> Clone for Queue<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: Clone + Debug + Eq + Hash + Send + Sync + 'static> Queue<K> {
    /// Begins a queue in a process that has no hub, and so no [`crate::Context`]. `backoff` is the first and the
    /// longest pause after a failure.
    pub fn builder(name: &'static str, workers: usize, backoff: (Duration, Duration)) -> QueueBuilder<K> {
        QueueBuilder::new(name, workers, backoff, Arc::default())
    }

    /// Has `key` reconciled soon, also if it is backing off; again afterwards if it is running now.
    pub fn add(&self, key: K, priority: Priority) {
        self.add_after(key, priority, Duration::ZERO);
    }

    /// Has `key` reconciled within `delay`. Any run that starts sooner counts, so this merges a burst into one run.
    pub fn add_after(&self, key: K, priority: Priority, delay: Duration) {
        self.0.metrics.added();
        if self.0.schedule.lock().is_waiting(&key, priority) {
            return;
        }
        let lane = (self.0.options.lane_of)(&key);
        self.0.schedule.lock().add(key, lane, priority, delay, Instant::now());
        self.0.wake.notify_one();
    }

    /// Reconciles keys until it is dropped, which also drops the reconciles under way.
    pub async fn run<F, E>(&self, reconcile: impl Fn(K) -> F)
    where
        F: Future<Output = Result<Outcome, E>> + Send + 'static,
        E: Display + 'static,
    {
        self.run_with_priority(|key, _| reconcile(key)).await;
    }

    /// Like [`Queue::run`], for a reconciler that passes its key's priority on to another queue.
    pub async fn run_with_priority<F, E>(&self, reconcile: impl Fn(K, Priority) -> F)
    where
        F: Future<Output = Result<Outcome, E>> + Send + 'static,
        E: Display + 'static,
    {
        let mut workers = JoinSet::new();
        loop {
            let now = Instant::now();
            let (started, next_timer) = {
                let mut schedule = self.0.schedule.lock();
                let started = schedule.start(now);
                let depth = schedule.depth();
                if depth > 0 || schedule.running_for(now).next().is_some_and(|longest| longest >= TICK) {
                    self.0.options.backlog.note(now);
                }
                self.0.metrics.observe(depth, schedule.running_for(now));
                (started, schedule.next_timer())
            };
            for started in started {
                self.0.metrics.waited(started.waited);
                let work = reconcile(started.key.clone(), started.priority);
                workers.spawn(self.clone().work(started, work));
            }
            let tick = (!workers.is_empty()).then(|| now + TICK);
            let alarm = next_timer.into_iter().chain(tick).min();
            tokio::select! {
                () = self.0.wake.notified() => {}
                Some(_) = workers.join_next() => {}
                () = tokio::time::sleep_until(alarm.unwrap_or(now)), if alarm.is_some() => {}
            }
        }
    }

    async fn work<E: Display>(self, started: Started<K>, work: impl Future<Output = Result<Outcome, E>>) {
        let (Inner { options, schedule, metrics, .. }, began) = (&*self.0, Instant::now());
        let work = reconciling(AssertUnwindSafe(work).catch_unwind());
        let result = if started.priority == Priority::Urgent { urgently(work).await } else { work.await };
        let result = match result {
            Ok(result) => result.map_err(|error| error.to_string()),
            Err(_) => {
                metrics.panicked();
                Err("the reconciler panicked".to_owned())
            }
        };
        let (now, Started { key, priority, failures, .. }) = (Instant::now(), started);
        metrics.finished(result.as_ref().ok(), now - began);
        match &result {
            Err(error) if failures >= QUIET_FAILURES || now - began > Duration::from_secs(1) => {
                tracing::warn!(controller = options.name, ?key, failures = failures + 1, error, "trying again");
            }
            Err(error) => tracing::debug!(controller = options.name, ?key, error, "trying again"),
            Ok(_) => {}
        }
        let (failures, again) = match result {
            Ok(Outcome::Done) => (0, None),
            Ok(Outcome::After(delay)) => (0, Some(delay)),
            Ok(Outcome::Retry) | Err(_) => (failures.saturating_add(1), Some(pause(options.backoff, failures))),
        };
        schedule.lock().finish(key, failures, again.map(|delay| (priority, delay)), now);
    }
}

/// Doubles with each failure. The jitter parts keys that failed together.
fn pause((first, longest): (Duration, Duration), failures: u32) -> Duration {
    let doubled = first.max(Duration::from_millis(1)).saturating_mul(2u32.saturating_pow(failures));
    doubled.min(longest).mul_f64(1.0 - fastrand::f64() / 8.0)
}
