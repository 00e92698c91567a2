//! Feeds a member's nodes and pods into their ledgers, and knows when those can be trusted.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{Gvk, cluster::ResourceModel};
use flotilla_informer::{Client, Handler, ListOptions, State, Watcher};
use parking_lot::Mutex;

use super::{Capacity, Ledger, nodes::Nodes, pods::Pods};

const NODE: Gvk = Gvk::fixed("v1", "Node");
const POD: Gvk = Gvk::fixed("v1", "Pod");

/// Keeps the sums of one member until it is dropped.
pub(crate) struct Census {
    nodes: Arc<Tally<Nodes>>,
    pods: Arc<Tally<Pods>>,
    _mirrors: [Watcher; 2],
}

impl Census {
    /// Calls `on_listed` whenever a list is complete.
    pub(crate) fn start(member: &Client, on_listed: impl Fn() + Clone + Send + Sync + 'static) -> Self {
        let (nodes, pods) = (Tally::new(NODE, on_listed.clone()), Tally::new(POD, on_listed));
        let mirrors = [
            member.watch_with(&NODE, ListOptions::all(), nodes.clone()),
            member.watch_with(&POD, ListOptions::all(), pods.clone()),
        ];
        Self { nodes, pods, _mirrors: mirrors }
    }

    /// The capacity, if it is known. An error says why it has been unknown for at least `patience`.
    pub(crate) fn read(&self, models: &[ResourceModel], patience: Duration) -> Option<Result<Capacity, String>> {
        let (nodes, pods) = (self.nodes.book.lock(), self.pods.book.lock());
        match nodes.doubt.as_ref().or(pods.doubt.as_ref()) {
            None => Some(Ok(Capacity::of(&nodes.ledger, &pods.ledger, models))),
            Some(doubt) => (doubt.since.elapsed() >= patience).then(|| Err(doubt.cause.clone())),
        }
    }
}

struct Tally<L> {
    gvk: Gvk,
    book: Mutex<Book<L>>,
    on_listed: Box<dyn Fn() + Send + Sync>,
}

struct Book<L> {
    ledger: L,
    /// Present while the ledger may be incomplete or out of date.
    doubt: Option<Doubt>,
}

struct Doubt {
    since: Instant,
    cause: String,
}

impl Doubt {
    fn unlisted(gvk: &Gvk) -> Self {
        Self { since: Instant::now(), cause: format!("the list of {}s has not finished", gvk.kind()) }
    }
}

impl<L: Ledger> Tally<L> {
    fn new(gvk: Gvk, on_listed: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        let book = Mutex::new(Book { ledger: L::default(), doubt: Some(Doubt::unlisted(&gvk)) });
        Arc::new(Self { gvk, book, on_listed: Box::new(on_listed) })
    }

    fn decode(&self, json: &str) -> Option<L::Item> {
        let item = serde_json::from_str(json).ok();
        if item.is_none() {
            tracing::warn!(kind = %self.gvk, "an unreadable object is left out of the resource summary");
        }
        item
    }
}

impl<L: Ledger> Handler for Tally<L> {
    fn list_started(&self) {
        let mut book = self.book.lock();
        book.ledger.begin_list();
        book.doubt.get_or_insert_with(|| Doubt::unlisted(&self.gvk));
    }

    fn applied(&self, json: &str) {
        if let Some(item) = self.decode(json) {
            self.book.lock().ledger.put(&item);
        }
    }

    fn list_finished(&self) {
        let mut book = self.book.lock();
        book.ledger.end_list();
        book.doubt = None;
        drop(book);
        (self.on_listed)();
    }

    fn deleted(&self, json: &str) {
        if let Some(item) = self.decode(json) {
            self.book.lock().ledger.remove(&item);
        }
    }

    fn state_changed(&self, state: State) {
        let cause = match state {
            State::Syncing => return,
            State::Synced => return self.book.lock().doubt = None,
            State::NotServed => "the member does not serve them".to_owned(),
            State::Failing(error) if error.code().is_some() => error.to_string(),
            // The text of a network error varies, and each variation would cost a write.
            State::Failing(_) => "the member does not answer".to_owned(),
        };
        let mut book = self.book.lock();
        let doubt = book.doubt.get_or_insert_with(|| Doubt::unlisted(&self.gvk));
        doubt.cause = format!("cannot list or watch {}s: {cause}", self.gvk.kind());
    }
}
