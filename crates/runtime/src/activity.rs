//! Whether the controllers of a process have anything left to do.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// A queue, as far as others need to know when it is done.
pub(crate) trait Progress: Send + Sync {
    /// Whether a key is being reconciled or waits for a worker.
    fn is_working(&self) -> bool;
    /// Whether a key waits out a debounce or an [`crate::Outcome::Wait`].
    fn has_delayed_work(&self) -> bool;
    /// Ends the backoff of every key.
    fn retry_now(&self);
}

#[derive(Default)]
pub(crate) struct Activity {
    /// The queues that run. One that waits for a kind which cannot be listed does not count.
    queues: Mutex<Vec<Weak<dyn Progress>>>,
    /// Each [`Busy`] holds a clone.
    busy: Arc<()>,
}

/// Keeps a dry run from ending until it is dropped.
#[must_use]
pub struct Busy {
    _count: Arc<()>,
}

impl Activity {
    pub(crate) fn register(&self, queue: Weak<dyn Progress>) {
        self.queues.lock().push(queue);
    }

    pub(crate) fn busy(&self) -> Busy {
        Busy { _count: self.busy.clone() }
    }

    pub(crate) fn is_working(&self) -> bool {
        self.queues().iter().any(|queue| queue.is_working())
    }

    pub(crate) fn is_idle(&self) -> bool {
        Arc::strong_count(&self.busy) == 1
            && !self.queues().iter().any(|queue| queue.is_working() || queue.has_delayed_work())
    }

    pub(crate) fn retry_now(&self) {
        self.queues().iter().for_each(|queue| queue.retry_now());
    }

    fn queues(&self) -> Vec<Arc<dyn Progress>> {
        self.queues.lock().iter().filter_map(Weak::upgrade).collect()
    }
}
