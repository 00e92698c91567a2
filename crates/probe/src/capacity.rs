//! Feeds a member's nodes and pods into their sums, and knows when those can be trusted.

mod nodes;
mod pods;
mod pool;
mod summary;
mod sums;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{Gvk, cluster::ResourceModel};
use flotilla_informer::{Client, Handler, ListOptions, State, Watcher};
use parking_lot::Mutex;

pub use self::{nodes::NodeRoom, pods::UnschedulablePod, summary::Capacity};
use self::{nodes::Nodes, pods::Pods, sums::Sums};

const NODE: Gvk = Gvk::fixed("v1", "Node");

/// Keeps the sums of one member until it is dropped.
pub struct CapacityWatcher {
    nodes: Arc<SumsHandler<Nodes>>,
    pods: Arc<SumsHandler<Pods>>,
    _watchers: Vec<Watcher>,
}

/// Why a member's nodes and pods cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unlisted {
    /// Their first lists are under way.
    NotYet,
    /// They cannot be listed, or what was listed is too old.
    Failing,
}

impl CapacityWatcher {
    /// Calls `on_listed` whenever a list is complete.
    pub fn start(member: &Client, on_listed: impl Fn() + Clone + Send + Sync + 'static) -> Self {
        let (nodes, pods) = (SumsHandler::new(NODE, on_listed.clone()), SumsHandler::new(Gvk::POD, on_listed));
        let watchers = vec![
            member.watch_with(&NODE, ListOptions::all(), nodes.clone()),
            member.watch_with(&Gvk::POD, ListOptions::all(), pods.clone()),
        ];
        Self { nodes, pods, _watchers: watchers }
    }

    /// One that holds these nodes and pods, as JSON, and watches nothing.
    pub fn of_lists(nodes: &[String], pods: &[String]) -> Self {
        Self {
            nodes: SumsHandler::of_list(NODE, nodes),
            pods: SumsHandler::of_list(Gvk::POD, pods),
            _watchers: Vec::new(),
        }
    }

    /// Calls `read` with all nodes. While a list is repeated or fails, the last state serves for up to `max_age`.
    pub fn with_nodes<T>(&self, max_age: Duration, read: impl FnOnce(Vec<NodeRoom<'_>>) -> T) -> Result<T, Unlisted> {
        let (nodes, pods) = (self.nodes.totals.lock(), self.pods.totals.lock());
        nodes.check(max_age).and(pods.check(max_age))?;
        Ok(read(nodes.sums.rooms(&pods.sums).collect()))
    }

    /// Whether the first list of nodes or of pods has neither ended nor failed.
    pub fn is_listing(&self) -> bool {
        let nodes = self.nodes.totals.lock().unlisted;
        [nodes, self.pods.totals.lock().unlisted].contains(&Some(Unlisted::NotYet))
    }

    /// The pods of ReplicaSets that find no node. There are none while the pods are not current.
    pub fn unschedulable_pods(&self) -> Vec<UnschedulablePod> {
        let pods = self.pods.totals.lock();
        pods.sums.unschedulable().filter(|_| pods.staleness.is_none()).cloned().collect()
    }

    /// The capacity, if it is known. An error says why it has been unknown for at least `timeout`.
    pub fn read(&self, models: &[ResourceModel], timeout: Duration) -> Option<Result<Capacity, String>> {
        let (nodes, pods) = (self.nodes.totals.lock(), self.pods.totals.lock());
        match nodes.staleness.as_ref().or(pods.staleness.as_ref()) {
            None => Some(Ok(Capacity::of(&nodes.sums, &pods.sums, models))),
            Some(staleness) => (staleness.since.elapsed() >= timeout).then(|| Err(staleness.cause.clone())),
        }
    }
}

struct SumsHandler<L> {
    gvk: Gvk,
    totals: Mutex<Totals<L>>,
    on_listed: Box<dyn Fn() + Send + Sync>,
}

struct Totals<L> {
    sums: L,
    /// Present while the sums may be incomplete or out of date.
    staleness: Option<Staleness>,
    /// Present until a list has been completed.
    unlisted: Option<Unlisted>,
}

impl<L> Totals<L> {
    fn check(&self, max_age: Duration) -> Result<(), Unlisted> {
        let is_too_old = self.staleness.as_ref().is_some_and(|staleness| staleness.since.elapsed() > max_age);
        self.unlisted.or(is_too_old.then_some(Unlisted::Failing)).map_or(Ok(()), Err)
    }
}

struct Staleness {
    since: Instant,
    cause: String,
}

impl Staleness {
    fn unlisted(gvk: &Gvk) -> Self {
        Self { since: Instant::now(), cause: format!("the list of {}s has not finished", gvk.kind()) }
    }
}

impl<L: Sums> SumsHandler<L> {
    fn new(gvk: Gvk, on_listed: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        let (staleness, unlisted) = (Some(Staleness::unlisted(&gvk)), Some(Unlisted::NotYet));
        let totals = Mutex::new(Totals { sums: L::default(), staleness, unlisted });
        Arc::new(Self { gvk, totals, on_listed: Box::new(on_listed) })
    }

    fn of_list(gvk: Gvk, objects: &[String]) -> Arc<Self> {
        let handler = Self::new(gvk, || ());
        objects.iter().for_each(|json| handler.applied(json));
        handler.list_finished();
        handler
    }

    fn decode(&self, json: &str) -> Option<L::Item> {
        let item = serde_json::from_str(json).ok();
        if item.is_none() {
            tracing::warn!(kind = %self.gvk, "an unreadable object is left out of the resource summary");
        }
        item
    }
}

impl<L: Sums> Handler for SumsHandler<L> {
    fn list_started(&self) {
        let mut totals = self.totals.lock();
        totals.sums.begin_list();
        totals.staleness.get_or_insert_with(|| Staleness::unlisted(&self.gvk));
    }

    fn applied(&self, json: &str) {
        if let Some(item) = self.decode(json) {
            self.totals.lock().sums.put(&item);
        }
    }

    fn list_finished(&self) {
        let mut totals = self.totals.lock();
        totals.sums.end_list();
        (totals.staleness, totals.unlisted) = (None, None);
        drop(totals);
        (self.on_listed)();
    }

    fn deleted(&self, json: &str) {
        if let Some(item) = self.decode(json) {
            self.totals.lock().sums.remove(&item);
        }
    }

    fn state_changed(&self, state: State) {
        let cause = match state {
            State::Syncing => return,
            State::Synced => return self.totals.lock().staleness = None,
            State::NotServed => "the member does not serve them".to_owned(),
            State::Failing(error) if error.code().is_some() => error.to_string(),
            // The text of a network error varies, and each variation would cost a write.
            State::Failing(_) => "the member does not answer".to_owned(),
        };
        let mut totals = self.totals.lock();
        totals.unlisted = totals.unlisted.and(Some(Unlisted::Failing));
        let staleness = totals.staleness.get_or_insert_with(|| Staleness::unlisted(&self.gvk));
        staleness.cause = format!("cannot list or watch {}s: {cause}", self.gvk.kind());
    }
}
