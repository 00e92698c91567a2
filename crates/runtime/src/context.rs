//! What a controller is given.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_informer::{Members, Server};

use crate::{Events, QueueBuilder, Settings, queue::Backlog};

const LONGEST_START_UP: Duration = Duration::from_secs(30);
/// Longer than the gap between one step of a start and the next.
const IDLE: Duration = Duration::from_millis(500);

/// The connections, settings and Event recorder that all controllers share. Cloning is cheap.
#[derive(Clone)]
#[non_exhaustive]
pub struct Context {
    /// The hub.
    pub hub: Server,
    /// The members.
    pub members: Members,
    /// Events on the hub's objects.
    pub events: Events,
    /// Flags and feature gates.
    pub settings: Arc<Settings>,
    /// Whether the hub is a plain API server, with no Karmada webhook to set defaults and ids.
    pub standalone: bool,
    backlog: Arc<Backlog>,
    started: Instant,
}

impl Context {
    /// A context for controllers of `hub`. Must be called within the async runtime.
    pub fn new(hub: Server, members: Members, settings: Settings, standalone: bool) -> Self {
        let events = Events::start(hub.clone());
        Self {
            hub,
            members,
            events,
            settings: Arc::new(settings),
            standalone,
            backlog: Arc::default(),
            started: Instant::now(),
        }
    }

    /// How long no key of any queue has had to wait for a worker, or kept one for more than a moment.
    pub fn without_backlog_for(&self) -> Duration {
        self.backlog.absent_for()
    }

    /// Waits until the hub's objects have been listed and checked after a start, but not beyond half a minute.
    ///
    /// Work that nobody is waiting for starts after this, so that the first edits get through sooner.
    pub async fn after_start_up(&self) {
        while self.started.elapsed() < LONGEST_START_UP
            && (self.started.elapsed() < IDLE || self.hub.is_listing() || self.without_backlog_for() < IDLE)
        {
            tokio::time::sleep(IDLE / 2).await;
        }
    }

    /// Begins a queue that reconciles up to `workers` keys of each lane at once. `name` labels its metrics and logs.
    pub fn queue<K>(&self, name: &'static str, workers: usize) -> QueueBuilder<K> {
        let backoff = (self.settings.rate_limiter_base_delay, self.settings.rate_limiter_max_delay);
        QueueBuilder::new(name, workers, backoff, self.backlog.clone())
    }
}

/// Why a controller cannot run at all. It ends the manager.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StartError(pub String);
