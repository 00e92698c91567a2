//! The controller builder: connects sources to a queue, and the queue to a reconcile.

use std::{collections::HashSet, sync::Arc, time::Duration};

use flotilla_informer::{Subscription, give_way_to_replays};
use futures::future::Either;

use crate::{Event, Key, Outcome, Priority, Queue, Result, Source};

/// More objects than this, changed by one shared setting, wait behind users' edits of single objects.
const FEW: usize = 20;

/// A handler, which turns an event `E` into keys.
pub trait WatchFn<S, E, K>: Fn(&S, &E, Enqueue<'_, K>) + Clone + Send + Sync + 'static {}

impl<S, E, K, F: Fn(&S, &E, Enqueue<'_, K>) + Clone + Send + Sync + 'static> WatchFn<S, E, K> for F {}

/// One queue with its sources and its reconcile. `S` is the state that handlers and the reconcile share.
///
/// ```ignore
/// Controller::new(&state, &queue)
///     .watches(&state.bindings, |_, change, queue| queue.add(change.key().clone()))
///     .watches(&state.clusters, watches::cluster_changed)
///     .run(reconcile)
///     .await
/// ```
#[must_use]
pub struct Controller<S, K> {
    state: Arc<S>,
    queue: Queue<K>,
    skips_echoes: bool,
    goes_first: bool,
    subscriptions: Vec<(Subscription, AwaitedBy)>,
}

/// Which reconciles wait for a source's first list.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum AwaitedBy {
    None,
    AllButEarly,
    All,
}

impl<S: Send + Sync + 'static, K: Key> Controller<S, K> {
    /// A controller with no source yet.
    pub fn new(state: &Arc<S>, queue: &Queue<K>) -> Self {
        Self {
            state: state.clone(),
            queue: queue.clone(),
            skips_echoes: false,
            goes_first: false,
            subscriptions: Vec::new(),
        }
    }

    /// In the sources that are added after this, a write by a key's reconcile does not queue that key again. The reconcile
    /// must then finish its work in one run.
    ///
    /// This only saves work. The watch may tell of a write before the reply does, and then the key is queued.
    pub fn skips_echoes(self) -> Self {
        Self { skips_echoes: true, ..self }
    }

    /// Calls `handler` for each event of `source`. No key is reconciled before the handler has seen the first list.
    pub fn watches<T: Source>(self, source: &T, handler: impl WatchFn<S, T::Event, K>) -> Self {
        self.subscribe(source, handler, AwaitedBy::All)
    }

    /// Like [`Controller::watches`], for a source whose long list [`Controller::run_early`] does not wait for.
    pub fn watches_large<T: Source>(self, source: &T, handler: impl WatchFn<S, T::Event, K>) -> Self {
        self.subscribe(source, handler, AwaitedBy::AllButEarly)
    }

    /// Like [`Controller::watches`], for a source that reconciles can do without, such as a kind that the hub may lack.
    pub fn watches_without_waiting<T: Source>(self, source: &T, handler: impl WatchFn<S, T::Event, K>) -> Self {
        self.subscribe(source, handler, AwaitedBy::None)
    }

    /// Waits for the first list of a source that reconciles read, but whose changes queue nothing.
    pub fn reads(self, source: &impl Source) -> Self {
        self.watches(source, |_, _, _| ())
    }

    /// For a controller that edits pass through: after a take-over, the sources that it waits for are given the cached
    /// objects ahead of other controllers'.
    pub fn goes_first(self) -> Self {
        Self { goes_first: true, ..self }
    }

    /// Reconciles keys until the future is dropped.
    pub async fn run<F>(self, reconcile: impl Fn(Arc<S>, K) -> F)
    where
        F: Future<Output = Result<Outcome>> + Send + 'static,
    {
        self.synced(AwaitedBy::AllButEarly).await;
        self.queue.work(|key| reconcile(self.state.clone(), key)).await;
    }

    /// Like [`Controller::run`]. While only [large](Controller::watches_large) sources are still being listed, urgent
    /// keys go to `early`. Whatever that does or leaves, each of them goes to `reconcile` afterwards.
    pub async fn run_early<E, F>(self, early: impl Fn(Arc<S>, K) -> E, reconcile: impl Fn(Arc<S>, K) -> F)
    where
        E: Future<Output = Result<Outcome>> + Send + 'static,
        F: Future<Output = Result<Outcome>> + Send + 'static,
    {
        self.synced(AwaitedBy::All).await;
        self.queue.begin_early();
        let work = self.queue.work(|key| match self.queue.is_early() {
            true => Either::Left(early(self.state.clone(), key)),
            false => Either::Right(reconcile(self.state.clone(), key)),
        });
        let end_early = async {
            // No early reconcile, of any controller, waits for a large source's replay.
            give_way_to_replays().await;
            self.synced(AwaitedBy::AllButEarly).await;
            self.queue.end_early();
        };
        tokio::join!(work, end_early);
    }

    async fn synced(&self, least: AwaitedBy) {
        let awaited = || self.subscriptions.iter().filter(|(_, by)| *by >= least).map(|(subscription, _)| subscription);
        if self.goes_first {
            awaited().for_each(Subscription::go_first);
        }
        for subscription in awaited() {
            subscription.synced().await;
        }
    }

    fn subscribe<T: Source>(
        mut self,
        source: &T,
        handler: impl WatchFn<S, T::Event, K>,
        awaited_by: AwaitedBy,
    ) -> Self {
        // The state may own the source, and so this handler.
        let (state, queue, skips_echoes) = (Arc::downgrade(&self.state), self.queue.clone(), self.skips_echoes);
        let subscriptions = source.on_event(move |event| {
            let (priority, echo_of) = (event.priority(), event.author().filter(|_| skips_echoes));
            if let Some(state) = state.upgrade() {
                handler(&state, event, Enqueue { queue: &queue, priority, delay: Duration::ZERO, echo_of });
            }
        });
        self.subscriptions.extend(subscriptions.into_iter().map(|subscription| (subscription, awaited_by)));
        self
    }
}

/// The controller's queue, as a handler sees it. Keys get the event's usual [`Priority`].
pub struct Enqueue<'a, K> {
    queue: &'a Queue<K>,
    priority: Priority,
    delay: Duration,
    echo_of: Option<u64>,
}

impl<K> Clone for Enqueue<'_, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Enqueue<'_, K> {}

impl<K: Key> Enqueue<'_, K> {
    /// Has `key` reconciled.
    pub fn add(self, key: K) {
        if self.echo_of.is_none_or(|author| author != self.queue.author(&key)) {
            self.queue.add_after(key, self.priority, self.delay);
        }
    }

    /// Has each of `keys` reconciled.
    pub fn add_all(self, keys: impl IntoIterator<Item = K>) {
        keys.into_iter().for_each(|key| self.add(key));
    }

    /// Like [`Enqueue::add_all`], for the objects that one shared setting changes. Many of them are [`Priority::Bulk`].
    pub fn add_affected(self, keys: Vec<K>) {
        let most = if keys.iter().collect::<HashSet<_>>().len() > FEW { Priority::Bulk } else { Priority::Urgent };
        self.with_priority(self.priority.min(most)).add_all(keys);
    }

    /// Whether keys are waiting for a worker.
    pub fn has_backlog(self) -> bool {
        self.queue.depth() > 0
    }

    /// The same queue with another priority.
    #[must_use]
    pub fn with_priority(self, priority: Priority) -> Self {
        Self { priority, ..self }
    }

    /// The same queue with a debounce: the changes within `delay` of the first share one reconcile.
    #[must_use]
    pub fn debounced(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;
    use tokio::time::sleep;

    use super::*;
    use crate::Backoff;

    const SECOND: Duration = Duration::from_secs(1);

    /// A write to the key 1 by this author.
    struct Write(Option<u64>);

    impl Event for Write {
        fn author(&self) -> Option<u64> {
            self.0
        }
    }

    impl Source for Write {
        type Event = Self;

        fn on_event(&self, handler: impl Fn(&Self) + Clone + Send + Sync + 'static) -> Vec<Subscription> {
            handler(self);
            Vec::new()
        }
    }

    #[tokio::test(start_paused = true)]
    async fn only_the_key_that_wrote_skips_its_echo() {
        for (writer, skips, wanted) in
            [(Some(1), true, vec![2]), (Some(1), false, vec![1, 2]), (None, true, vec![1, 2])]
        {
            let (seen, queue) =
                (Arc::new(Mutex::new(Vec::new())), Queue::builder("test", 1, Backoff::new(SECOND, SECOND)).build());
            let controller = Controller::new(&seen, &queue);
            let controller = if skips { controller.skips_echoes() } else { controller };
            let controller =
                controller.watches(&Write(writer.map(|key| queue.author(&key))), |_, _, queue| queue.add_all([1, 2]));
            tokio::spawn(controller.run(|seen, key: u32| async move {
                seen.lock().push(key);
                Ok(Outcome::Done)
            }));
            sleep(SECOND).await;
            assert_eq!(*seen.lock(), wanted);
        }
    }
}
