//! Hands changes to subscribers without ever making the watch wait.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use flotilla_api::ObjectKey;
use indexmap::{IndexMap, map::Entry};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Change,
    replay::{BATCH, Replay, next_turn},
};

/// One subscriber's backlog. It holds one change per key at most, so it cannot outgrow the cache by much.
#[derive(Default)]
pub(crate) struct Mailbox {
    changes: Mutex<IndexMap<ObjectKey, Change>>,
    wake: Notify,
    /// The subscriber has been given all that it took from here, and its replay.
    is_waiting: AtomicBool,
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
        !self.changes.lock().is_empty() || !self.is_waiting.load(Ordering::SeqCst)
    }

    fn take(&self) -> impl Iterator<Item = Change> + use<> {
        std::mem::take(&mut *self.changes.lock()).into_values()
    }
}

/// A handler that receives a store's changes, in a task of its own. Dropping this ends it.
#[must_use = "the handler is called only while the subscription is kept"]
pub struct Subscription {
    caught_up: watch::Receiver<bool>,
    goes_first: Arc<AtomicBool>,
    _task: AbortOnDropHandle<()>,
}

impl Subscription {
    pub(crate) fn start(
        has_synced: impl Fn() -> bool + Send + 'static,
        replay: Replay,
        mailbox: Arc<Mailbox>,
        mut handler: impl FnMut(&Change) + Send + 'static,
    ) -> Self {
        let (announce, caught_up) = watch::channel(false);
        let goes_first = Arc::<AtomicBool>::default();
        let keeps_turn = goes_first.clone();
        let task = tokio::spawn(async move {
            deliver_replay(replay, &mailbox, &keeps_turn, &mut handler).await;
            loop {
                let listed = has_synced();
                mailbox.is_waiting.store(false, Ordering::SeqCst);
                for change in mailbox.take() {
                    handler(&change);
                    tokio::task::consume_budget().await;
                }
                mailbox.is_waiting.store(true, Ordering::SeqCst);
                announce.send_if_modified(|announced| std::mem::replace(announced, listed) != listed);
                mailbox.wake.notified().await;
            }
        });
        Self { caught_up, goes_first, _task: AbortOnDropHandle::new(task) }
    }

    /// Runs `task` until the result is dropped, for a source of events that is no store. It counts as synced at once.
    pub fn spawn(task: impl Future<Output = ()> + Send + 'static) -> Self {
        Self {
            caught_up: watch::channel(true).1,
            goes_first: Arc::default(),
            _task: AbortOnDropHandle::new(tokio::spawn(task)),
        }
    }

    /// Has the handler given the cached objects ahead of other new subscribers.
    pub fn go_first(&self) {
        self.goes_first.store(true, Ordering::Relaxed);
    }

    /// Waits until the handler has seen every object of the first complete list.
    pub async fn synced(&self) {
        if self.caught_up.clone().wait_for(|caught_up| *caught_up).await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}

/// Neither changes nor the first batch need a turn, so edits, small caches and the newest objects wait for nobody.
async fn deliver_replay(
    mut replay: Replay,
    mailbox: &Mailbox,
    keeps_turn: &AtomicBool,
    mut handler: impl FnMut(&Change),
) {
    let mut turn = None;
    loop {
        replay.by_ref().take(BATCH).for_each(|change| handler(&change));
        if replay.is_over() {
            return;
        }
        if turn.is_some() {
            // Lets the runtime read its sockets before the next batch of any replay.
            tokio::task::yield_now().await;
        }
        turn = turn.filter(|_| keeps_turn.load(Ordering::Relaxed));
        let mut next = pin!(next_turn());
        loop {
            for change in mailbox.take() {
                replay.before(&change).iter().chain([&change]).for_each(&mut handler);
            }
            if turn.is_some() {
                break;
            }
            tokio::select! {
                granted = &mut next => turn = Some(granted),
                () = mailbox.wake.notified() => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Object, give_way_to_replays, replay::Snapshot};

    fn thing(revision: u64) -> Arc<Object> {
        named("a", revision)
    }

    fn named(name: &str, revision: u64) -> Arc<Object> {
        let metadata = json!({"name": name, "resourceVersion": revision.to_string()});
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

    #[tokio::test]
    async fn a_subscriber_that_goes_first_and_a_change_overtake_other_replays() {
        let objects = Vec::from_iter((0..5 * BATCH as u64).map(|revision| named(&revision.to_string(), revision)));
        let snapshot = Arc::new(Snapshot::of(objects.iter()));
        let subscribe = || {
            let (mailbox, given) = (Arc::<Mailbox>::default(), Arc::new(Mutex::new(Vec::new())));
            let (replay, log) = (Replay::new(snapshot.clone(), false), given.clone());
            let handler = move |change: &Change| log.lock().push(change.is_initial());
            (Subscription::start(|| true, replay, mailbox.clone(), handler), mailbox, given)
        };
        let [(other, mailbox, given), (first, _, given_first)] = [subscribe(), subscribe()];
        first.go_first();
        assert!(mailbox.is_busy());
        mailbox.post(Change::written(Some(objects[0].clone()), named("0", u64::MAX), false));

        while given_first.lock().len() <= BATCH {
            tokio::task::yield_now().await;
        }
        give_way_to_replays().await;
        assert_eq!(given_first.lock().len(), objects.len());
        assert!(given.lock().len() < objects.len() && given.lock().contains(&false));
        other.synced().await;
        assert_eq!((given.lock().len(), mailbox.is_busy()), (objects.len() + 1, false));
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
