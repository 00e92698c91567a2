//! Lists and watches one kind for as long as it is wanted, through outages, compactions and vanishing CRDs.

mod events;

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::Gvk;
use http_body_util::BodyExt;
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use tokio::{
    task::consume_budget,
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use self::events::Events;
use crate::{
    Error, Resource, Scope, Server,
    connection::{Call, Lane},
    metrics,
    page::{self, PAGE_SIZE, Page},
};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// After this long without a failure, the next one starts from [`FIRST_PAUSE`] again.
const CALM: Duration = Duration::from_secs(60);
/// The least time between two watch requests of one feed, for servers that end a watch at once.
const WATCH_SPACING: Duration = Duration::from_millis(500);
/// How long a watch may outlast the time that it asked for, before it is taken for dead.
const OVERTIME: Duration = Duration::from_secs(10);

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
    /// Like [`Sink::applied`], for text that nobody has checked. If this returns false it must have had no effect, and
    /// the object, if there is one, comes through `applied`. A sink that parses all of it anyway can save the check.
    fn offered(&self, text: &str) -> bool {
        serde_json::from_str::<IgnoredAny>(text).map(|_| self.applied(text)).is_ok()
    }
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
        let status = Status { sink, state: Mutex::new(State::Syncing) };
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
    status: Status,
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
                let Err(error) = self.follow(&resource).await;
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
    async fn follow(&mut self, resource: &Resource) -> Result<Infallible, Error> {
        let mut version = self.list(resource).await?;
        self.status.set(State::Synced);
        loop {
            let (began, mut events) = (Instant::now(), Events::default());
            match self.watch(resource, &version, &mut events).await {
                Ok(()) => {}
                Err(error) if can_resume(&error) => self.fail(error).await,
                Err(error) => return Err(error),
            }
            version = events.reached()?.unwrap_or(version);
            sleep(WATCH_SPACING.saturating_sub(began.elapsed())).await;
        }
    }

    /// Returns the version that was listed.
    async fn list(&self, resource: &Resource) -> Result<String, Error> {
        let query = page::query(resource, &self.scope, &format!("limit={PAGE_SIZE}"))?;
        let (sink, mut continuation) = (&self.status.sink, String::new());
        sink.list_started();
        loop {
            let call = Call::get(format!("{query}{continuation}"), Lane::Limited(&resource.plural));
            let reply = self.server.connection().send(&call).await?;
            let page = Page::read(reply.body())?;
            for item in page.items() {
                sink.applied(item);
                consume_budget().await;
            }
            let Some(next) = page.continuation() else {
                let version =
                    page.resource_version().ok_or_else(|| Error::BadReply("the kind has no resourceVersion".into()))?;
                sink.list_finished();
                return Ok(version.to_owned());
            };
            continuation = next;
        }
    }

    /// Follows one watch request to its end.
    async fn watch(&self, resource: &Resource, version: &str, events: &mut Events) -> Result<(), Error> {
        // Watches that started together should not end together.
        let seconds = fastrand::u64(200..290);
        let options = format!("watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}");
        let path = page::query(resource, &self.scope, &options)? + &page::parameter("resourceVersion", version);
        let mut body = self.server.connection().watch(path).await?;
        self.status.set(State::Synced);
        let read = async {
            while let Some(frame) = body.frame().await {
                if let Some(bytes) = frame.map_err(|error| Error::unreachable(&error))?.data_ref() {
                    events.take(bytes, &*self.status.sink)?;
                }
                consume_budget().await;
            }
            events.finish(&*self.status.sink)
        };
        timeout(Duration::from_secs(seconds) + OVERTIME, read).await.unwrap_or(Ok(()))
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
