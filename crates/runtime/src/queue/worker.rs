//! Runs a queue's reconciles, and says once what became of each.

use std::{mem::take, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use flotilla_informer::{give_way_to_replays, is_replaying, reconciling};
use futures::FutureExt;
use tokio::{task::JoinSet, time::Instant};

use super::{Key, Queue, schedule::Started};
use crate::{Error, Outcome, Result, outcome::Cause, priority::PRIORITY};

/// How often the metrics of reconciles under way are updated.
const TICK: Duration = Duration::from_millis(250);
/// The first failures in a row are logged only at debug level, unless they were slow.
const QUIET_FAILURES: u32 = 2;
/// A race that is lost this often in a row is no race. By default that takes some seconds.
const QUIET_RACES: u32 = 10;

impl<K: Key> Queue<K> {
    /// Reconciles keys until it is dropped, which also drops the reconciles under way.
    pub(crate) async fn work<F: Future<Output = Result<Outcome>> + Send + 'static>(&self, reconcile: impl Fn(K) -> F) {
        if !self.is_early() {
            self.register();
        }
        let (mut workers, mut has_given_way) = (JoinSet::new(), false);
        loop {
            let (now, gives_way) = (Instant::now(), !take(&mut has_given_way) && is_replaying());
            let (started, next_timer) = {
                let mut schedule = self.0.schedule.lock();
                schedule.hold_background(gives_way);
                let started = schedule.start(now);
                self.0.metrics.observe(schedule.depth(), schedule.due(), schedule.running_for(now));
                (started, schedule.next_timer())
            };
            for started in started {
                self.0.metrics.waited.observe(started.waited.as_secs_f64());
                let work = reconcile(started.key.clone());
                workers.spawn(self.clone().run_one(started, work));
            }
            let tick = (!workers.is_empty()).then(|| now + TICK);
            let alarm = next_timer.into_iter().chain(tick).min();
            tokio::select! {
                () = self.0.wake.notified() => {}
                () = give_way_to_replays(), if gives_way => has_given_way = true,
                Some(_) = workers.join_next() => {}
                () = tokio::time::sleep_until(alarm.unwrap_or(now)), if alarm.is_some() => {}
            }
        }
    }

    /// Starts only urgent keys until [`Queue::end_early`], which has them reconciled again.
    pub(crate) fn begin_early(&self) {
        self.0.schedule.lock().begin_early();
    }

    pub(crate) fn is_early(&self) -> bool {
        self.0.schedule.lock().is_early()
    }

    pub(crate) fn end_early(&self) {
        self.0.schedule.lock().end_early(Instant::now());
        self.register();
        self.0.wake.notify_one();
    }

    fn register(&self) {
        self.0.options.activity.register(Arc::downgrade(&self.0) as _);
    }

    async fn run_one(self, started: Started<K>, work: impl Future<Output = Result<Outcome>>) {
        let (Started { key, priority, failures, retries, .. }, began) = (started, Instant::now());
        let work = PRIORITY.scope(priority, AssertUnwindSafe(work).catch_unwind());
        let result = reconciling(self.author(&key), priority.urgency(), work).await.unwrap_or_else(|_| {
            self.0.metrics.panics.inc();
            Err(Error::new("the reconciler panicked"))
        });
        let outcome = result.map_or_else(|error| self.report(&key, &error, failures, began.elapsed()), Some);
        self.0.metrics.finished(outcome.as_ref(), began.elapsed());
        let backoff = self.0.options.backoff.delay(retries);
        let mut schedule = self.0.schedule.lock();
        schedule.finish(&key, outcome.unwrap_or(Outcome::Retry), backoff, Instant::now());
        // A handler that has queued the key again may have noted something for the next run.
        let is_forgotten = outcome == Some(Outcome::Gone) && !schedule.holds(&key);
        drop(schedule);
        if is_forgotten {
            self.0.states.lock().iter().for_each(|forget| forget(&key));
        }
    }

    /// Logs the failure and records its Events. One that passes by itself counts as [`Outcome::Retry`] instead.
    fn report(&self, key: &K, error: &Error, failures: u32, took: Duration) -> Option<Outcome> {
        let is_transient = match error.cause {
            Cause::LostRace => failures < QUIET_RACES,
            // The watch logs its own failure.
            Cause::NotSynced => true,
            Cause::Other => false,
        };
        let controller = self.0.options.name;
        if !is_transient && (failures >= QUIET_FAILURES || took > Duration::from_secs(1)) {
            tracing::warn!(controller, ?key, failures = failures + 1, error = error.to_string(), "trying again");
        } else {
            tracing::debug!(controller, ?key, error = error.to_string(), "trying again");
        }
        if let Some(events) = self.0.options.events.as_ref().filter(|_| !is_transient) {
            error.warnings.iter().for_each(|(object, reason)| events.warning(object, reason, error.to_string()));
        }
        is_transient.then_some(Outcome::Retry)
    }
}
