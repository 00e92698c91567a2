//! Hands changes to subscribers without ever making the watch wait.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use flotilla_api::ObjectKey;
use indexmap::{IndexMap, map::Entry};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::Change;

/// One subscriber's backlog. It holds one change per key at most, so it cannot outgrow the cache by much.
#[derive(Default)]
pub(crate) struct Mailbox {
    changes: Mutex<IndexMap<ObjectKey, Change>>,
    wake: Notify,
    is_delivering: AtomicBool,
}

impl Mailbox {
    pub(crate) fn post(&self, change: Change) {
        match self.changes.lock().entry(change.key().clone()) {
            Entry::Occupied(mut earlier) => earlier.get_mut().merge(change),
            Entry::Vacant(slot) => {
                slot.insert(change);
            }
        }
        self.wake();
    }

    pub(crate) fn wake(&self) {
        self.wake.notify_one();
    }

    pub(crate) fn is_busy(&self) -> bool {
        !self.changes.lock().is_empty() || self.is_delivering.load(Ordering::SeqCst)
    }

    fn take(&self) -> impl Iterator<Item = Change> + use<> {
        std::mem::take(&mut *self.changes.lock()).into_values()
    }
}

/// A handler that receives a store's changes, in a task of its own. Dropping this ends it.
#[must_use = "the handler is called only while the subscription is kept"]
pub struct Subscription {
    caught_up: watch::Receiver<bool>,
    _task: AbortOnDropHandle<()>,
}

impl Subscription {
    pub(crate) fn start(
        has_synced: impl Fn() -> bool + Send + 'static,
        mailbox: Arc<Mailbox>,
        mut handler: impl FnMut(&Change) + Send + 'static,
    ) -> Self {
        let (announce, caught_up) = watch::channel(false);
        let task = tokio::spawn(async move {
            loop {
                let listed = has_synced();
                mailbox.is_delivering.store(true, Ordering::SeqCst);
                for change in mailbox.take() {
                    handler(&change);
                    tokio::task::consume_budget().await;
                }
                mailbox.is_delivering.store(false, Ordering::SeqCst);
                announce.send_if_modified(|announced| std::mem::replace(announced, listed) != listed);
                mailbox.wake.notified().await;
            }
        });
        Self { caught_up, _task: AbortOnDropHandle::new(task) }
    }

    /// Runs `task` until the result is dropped, for a source of events that is no store. It counts as synced at once.
    pub fn spawn(task: impl Future<Output = ()> + Send + 'static) -> Self {
        Self { caught_up: watch::channel(true).1, _task: AbortOnDropHandle::new(tokio::spawn(task)) }
    }

    /// Waits until the handler has seen every object of the first complete list.
    pub async fn synced(&self) {
        if self.caught_up.clone().wait_for(|caught_up| *caught_up).await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Object;

    fn thing(revision: u64) -> Arc<Object> {
        let metadata = json!({"name": "a", "resourceVersion": revision.to_string()});
        Object::from_value(&json!({"apiVersion": "v1", "kind": "Thing", "metadata": metadata})).unwrap()
    }

    #[test]
    fn an_unread_backlog_keeps_the_first_old_and_the_last_new_state() {
        let mailbox = Mailbox::default();
        for revision in 1..1000 {
            mailbox.post(Change::written(Some(thing(revision)), thing(revision + 1), false));
        }
        let states = |change: Change| (change.old().and_then(|old| old.revision()), change.last().revision());
        assert_eq!(mailbox.take().map(states).collect::<Vec<_>>(), [(Some(1), Some(1000))]);
    }

    #[test]
    fn an_object_that_came_and_went_is_still_reported() {
        let mailbox = Mailbox::default();
        mailbox.post(Change::written(None, thing(1), false));
        mailbox.post(Change::deleted(thing(1), thing(2)));
        let change = mailbox.take().next().unwrap();
        assert!(change.old().is_none() && change.new().is_none() && change.key().name() == "a");
    }
}
