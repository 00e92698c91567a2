//! What a controller is given.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    sync::Arc,
    time::Duration,
};

use flotilla_informer::{Backoff, Client, DryRun, Members};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout_at};

use crate::{Busy, Events, Key, Queue, QueueBuilder, Settings, activity::Activity};

const LONGEST_START_UP: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(25);

/// The connections, settings and Event recorder that all controllers share. Cloning is cheap.
#[derive(Clone)]
#[non_exhaustive]
pub struct Context {
    /// The hub.
    pub hub: Client,
    /// The members.
    pub members: Members,
    /// Events on the hub's objects.
    pub events: Events,
    /// Flags and feature gates.
    pub settings: Arc<Settings>,
    /// Whether the hub is a plain API server, with no Karmada webhook to set defaults and ids.
    pub standalone: bool,
    running: Arc<[&'static str]>,
    shared: Arc<Mutex<HashMap<TypeId, Box<dyn Any + Send>>>>,
    activity: Arc<Activity>,
    started: Instant,
}

impl Context {
    /// A context for the controllers that are named in `running`. Must be called within the async runtime.
    pub fn new(hub: Client, members: Members, settings: Settings, standalone: bool, running: &[&'static str]) -> Self {
        Self {
            events: Events::start(hub.clone(), settings.routine_events),
            hub,
            members,
            settings: Arc::new(settings),
            standalone,
            running: running.into(),
            shared: Arc::default(),
            activity: Arc::default(),
            started: Instant::now(),
        }
    }

    /// Whether this process runs the controller of that name.
    pub fn runs(&self, name: &str) -> bool {
        self.running.contains(&name)
    }

    /// The member that this process is the agent of; `None` in the manager.
    ///
    /// An agent's stores of Clusters and Works hold only that member's, and it may read no binding, policy or template.
    /// [`Members::serves`] tells in either process whether to work on a Cluster.
    pub fn pull_member(&self) -> Option<&str> {
        self.hub.pull_member()
    }

    /// The one `T` of this process, such as an index that several controllers read. The first caller makes it.
    pub fn shared<T: Any + Clone + Send>(&self, make: impl FnOnce() -> T) -> T {
        let find = |all: &HashMap<_, Box<dyn Any + Send>>| all.get(&TypeId::of::<T>())?.downcast_ref::<T>().cloned();
        if let Some(found) = find(&self.shared.lock()) {
            return found;
        }
        // Without the lock, because `make` may ask for something shared too.
        let made = make();
        let mut all = self.shared.lock();
        all.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(made.clone()));
        find(&all).unwrap_or(made)
    }

    /// Begins a queue that reconciles up to `workers` keys of each lane at once. `name` labels its metrics and logs.
    pub fn queue<K: Key>(&self, name: &'static str, workers: usize) -> QueueBuilder<K> {
        let backoff = Backoff::new(self.settings.rate_limiter_base_delay, self.settings.rate_limiter_max_delay);
        Queue::builder(name, workers, backoff).reporting_to(self.events.clone(), self.activity.clone())
    }

    /// Tells a dry run of work that goes on outside any queue and will lead to a write.
    pub fn busy(&self) -> Busy {
        self.activity.busy()
    }

    /// Waits until the hub's objects have been listed and checked after a start, but not beyond half a minute.
    ///
    /// Work that nobody is waiting for starts after this, so that the first edits get through sooner.
    pub async fn after_start_up(&self) {
        if !self.hub.is_dry_run() {
            let _ = timeout_at(self.started + LONGEST_START_UP, self.caught_up()).await;
        }
    }

    /// Waits until the hub's objects have been listed, and no queue has work to do.
    pub async fn caught_up(&self) {
        twice_in_a_row(|| !self.hub.is_listing() && !self.activity.is_working()).await;
    }

    /// The same context for controllers that start now, in a process that has stood by.
    #[must_use]
    pub fn started_now(&self) -> Self {
        Self { started: Instant::now(), ..self.clone() }
    }

    /// Waits until the controllers would write nothing more: they are idle, and retrying what has failed changes nothing.
    pub async fn at_rest(&self, dry_run: &DryRun) {
        let is_idle = || dry_run.is_idle() && self.activity.is_idle() && self.events.is_idle();
        twice_in_a_row(is_idle).await;
        loop {
            let writes = dry_run.writes();
            self.activity.retry_now();
            twice_in_a_row(is_idle).await;
            if dry_run.writes() == writes {
                return;
            }
        }
    }
}

/// A task that was just woken shows nowhere. It has had its turn by the second check.
async fn twice_in_a_row(holds: impl Fn() -> bool) {
    let mut held = false;
    loop {
        sleep(POLL).await;
        if std::mem::replace(&mut held, holds()) && held {
            return;
        }
    }
}
