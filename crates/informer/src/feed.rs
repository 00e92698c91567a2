//! Lists and watches one kind for as long as it is wanted, through outages, compactions and vanishing CRDs.

mod client;

use std::{
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::Gvk;
use futures::StreamExt;
use kube::runtime::watcher::Event;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::{Error, Resource, Scope, Server, metrics};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// After this long without a failure, the next one starts from [`FIRST_PAUSE`] again.
const CALM: Duration = Duration::from_secs(60);

/// How a list and watch are doing.
#[derive(Clone, Debug)]
pub enum State {
    /// A list is under way, and none has ended since the kind became known.
    Syncing,
    /// What was delivered is current.
    Synced,
    /// The server does not serve the kind. Watching starts when it does.
    NotServed,
    /// The list or watch failed and is being tried again. What was delivered may be stale.
    Failing(Error),
}

/// Receives one kind's objects as JSON text. Calls come one at a time and must return quickly.
pub trait Sink: Send + Sync + 'static {
    /// A list starts, maybe in place of one that broke off.
    fn list_started(&self);
    /// An object from the list or, after [`Sink::list_finished`], one that was added or changed.
    fn applied(&self, json: &str);
    /// The list is complete: whatever it did not hold is gone.
    fn list_finished(&self);
    /// The last state of an object that was deleted or left the scope.
    fn deleted(&self, json: &str);
    /// The feed's state changed.
    fn state_changed(&self, state: State);
}

/// Keeps a [`Sink`] fed until it is dropped.
#[must_use = "the watch stops when this is dropped"]
pub struct Mirror {
    _task: AbortOnDropHandle<()>,
}

impl Mirror {
    pub(crate) fn start(server: Server, gvk: Gvk, scope: Scope, sink: Arc<dyn Sink>) -> Self {
        let status = Arc::new(Status { sink, state: Mutex::new(State::Syncing) });
        let feed = Feed { server, gvk, scope, status, pause: FIRST_PAUSE, failed: Instant::now() };
        Self { _task: AbortOnDropHandle::new(tokio::spawn(feed.run())) }
    }
}

/// Tells the sink of each change of state once.
struct Status {
    sink: Arc<dyn Sink>,
    state: Mutex<State>,
}

impl Status {
    /// Returns whether that is news.
    fn set(&self, new: State) -> bool {
        let mut state = self.state.lock();
        let news = match (&*state, &new) {
            (State::Failing(old), State::Failing(new)) => old.to_string() != new.to_string(),
            (old, new) => std::mem::discriminant(old) != std::mem::discriminant(new),
        };
        if news {
            *state = new.clone();
            self.sink.state_changed(new);
        }
        news
    }
}

struct Feed {
    server: Server,
    gvk: Gvk,
    scope: Scope,
    status: Arc<Status>,
    pause: Duration,
    failed: Instant,
}

impl Feed {
    async fn run(mut self) {
        loop {
            let mut reconnections = self.server.connection().reconnections();
            // A new endpoint may be another cluster altogether, so it gets a new list.
            tokio::select! {
                () = self.attempt() => {}
                _ = reconnections.changed() => self.pause = FIRST_PAUSE,
            }
        }
    }

    /// Resolves the kind and follows it until a new list is needed.
    async fn attempt(&mut self) {
        let mut catalogs = self.server.catalogs();
        match self.server.resource(&self.gvk).await {
            Ok(resource) => {
                if matches!(*self.status.state.lock(), State::NotServed) {
                    self.status.set(State::Syncing);
                }
                let error = self.follow(&resource).await;
                if error.is_not_found() {
                    self.server.discover(FIRST_PAUSE).await;
                }
                self.fail(error).await;
            }
            Err(Error::NotServed(_)) => {
                self.status.set(State::NotServed);
                let _ = timeout(self.next_pause(), catalogs.changed()).await;
            }
            Err(error) => self.fail(error).await,
        }
    }

    /// Returns the error that resuming the watch cannot mend.
    async fn follow(&mut self, resource: &Resource) -> Error {
        let status = self.status.clone();
        let on_watching = move || {
            status.set(State::Synced);
        };
        let events = match client::events(&self.server, resource, &self.scope, on_watching) {
            Ok(events) => events,
            Err(error) => return error,
        };
        let (mut events, sink, mut listed) = (pin!(events), self.status.sink.clone(), false);
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => {
                    listed = false;
                    sink.list_started();
                }
                Ok(Event::InitApply(item) | Event::Apply(item)) => sink.applied(item.json()),
                Ok(Event::Delete(item)) => sink.deleted(item.json()),
                Ok(Event::InitDone) => {
                    listed = true;
                    sink.list_finished();
                    self.status.set(State::Synced);
                }
                Err(error) if listed && can_resume(&error) => self.fail(error).await,
                Err(error) => return error,
            }
            tokio::task::consume_budget().await;
        }
        Error::BadReply("the watch ended".into())
    }

    async fn fail(&mut self, error: Error) {
        metrics::watch_failed(self.server.role());
        // Compaction is routine, and an outage is worth one line, not one per try.
        if self.status.set(State::Failing(error.clone())) && error.code() != Some(410) {
            tracing::warn!(server = self.server.name(), kind = %self.gvk, %error, "cannot watch; trying again");
        }
        sleep(self.next_pause()).await;
    }

    fn next_pause(&mut self) -> Duration {
        let pause = if self.failed.elapsed() > CALM { FIRST_PAUSE } else { self.pause };
        (self.pause, self.failed) = ((pause * 2).min(LONGEST_PAUSE), Instant::now());
        pause.mul_f64(0.75 + fastrand::f64() / 4.0)
    }
}

/// A new list is needed when the kind is gone (404), the version is too old (410) or from before a restore (504), or an
/// event was lost.
fn can_resume(error: &Error) -> bool {
    !matches!(error, Error::BadReply(_)) && !matches!(error.code(), Some(404 | 410 | 504))
}
