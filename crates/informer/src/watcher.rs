//! Lists and watches one kind for as long as it is wanted, through outages, restores and vanishing CRDs.
//!
//! A watch is resumed only after it has run its full time. After any other end the server may have been restored or
//! rebuilt, and a resumed watch would not tell: kube-apiserver answers one from a version that it has not reached with
//! silence, and one from a version that it has passed with the events of another history.

mod events;
mod timeout;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use flotilla_api::Gvk;
use http_body_util::{BodyExt, combinators::UnsyncBoxBody};
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use tokio::{
    task::consume_budget,
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use self::{events::Events, timeout::WatchTimeout};
use crate::{
    Client, Error, ListOptions, Resource,
    connection::{Call, Lane},
    metrics,
    outage::BrokenWatch,
    page::{self, PAGE_SIZE, Page},
};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// After this long without a failure, the next one starts from [`FIRST_PAUSE`] again.
const CALM: Duration = Duration::from_secs(60);
/// How long a watch may outlast the time that it asked for, before it is taken for dead.
const OVERTIME: Duration = Duration::from_secs(10);
/// Allows for a server whose clock runs faster than ours.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(1);
/// After a CRD's schema changes, kube-apiserver lets open watches prune by the old one for a second, then ends them.
const OLD_SCHEMA_WINDOW: Duration = Duration::from_secs(3);
/// A page that fails after this long was too large for the link: kube-apiserver ends any list request after a minute.
const SLOW_PAGE: Duration = Duration::from_secs(30);
/// After this many failed lists on a ready server, the fault is the kind's and no longer part of an outage.
const LISTS_TO_BLAME_THE_KIND: u32 = 3;
const PROBE_DEADLINE: Duration = Duration::from_secs(10);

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
pub trait Handler: Send + Sync + 'static {
    /// A list starts, maybe in place of one that broke off.
    fn list_started(&self);
    /// An object from the list or, after [`Handler::list_finished`], one that was added or changed.
    fn applied(&self, json: &str);
    /// Like [`Handler::applied`], for text that nobody has checked. If this returns false it must have had no effect, and
    /// the object, if there is one, comes through `applied`. A handler that parses all of it anyway can save the check.
    fn offered(&self, text: &str) -> bool {
        serde_json::from_str::<IgnoredAny>(text).map(|_| self.applied(text)).is_ok()
    }
    /// The list is complete: whatever it did not hold is gone.
    fn list_finished(&self);
    /// The last state of an object that was deleted or left the scope.
    fn deleted(&self, json: &str);
    /// The feed's state changed.
    fn state_changed(&self, state: State);
    /// Whether it has yet to pass on what it was given. A dry run waits for that.
    fn is_busy(&self) -> bool {
        false
    }
}

/// Keeps a [`Handler`] fed until it is dropped.
#[must_use = "the watch stops when this is dropped"]
pub struct Watcher {
    _task: AbortOnDropHandle<()>,
}

impl Watcher {
    pub(crate) fn start(server: Client, gvk: Gvk, scope: ListOptions, handler: Arc<dyn Handler>) -> Self {
        let status = Status { handler, state: Mutex::new(State::Syncing) };
        let feed = Feed {
            server,
            gvk,
            scope,
            status,
            pause: FIRST_PAUSE,
            failed: Instant::now(),
            page_size: PAGE_SIZE,
            watch_timeout: WatchTimeout::default(),
            has_listed: false,
            broken: None,
            failed_lists: 0,
        };
        Self { _task: AbortOnDropHandle::new(tokio::spawn(feed.run())) }
    }
}

/// Tells the handler of each change of state once.
struct Status {
    handler: Arc<dyn Handler>,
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
            self.handler.state_changed(new);
        }
        news
    }
}

struct Feed {
    server: Client,
    gvk: Gvk,
    scope: ListOptions,
    status: Status,
    pause: Duration,
    failed: Instant,
    page_size: usize,
    has_listed: bool,
    watch_timeout: WatchTimeout,
    /// Held from a watch's failure until the next list, or until the failure proves to be this kind's alone.
    broken: Option<BrokenWatch>,
    /// Since the watch broke, and while the server was ready.
    failed_lists: u32,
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

    /// Lists the kind and follows it until a new list is needed.
    async fn attempt(&mut self) {
        let mut discovery_updates = self.server.discovery_updates();
        let is_server_back = self.broken.is_some() && self.is_server_ready().await;
        let listed = self.list().await;
        self.failed_lists += u32::from(is_server_back);
        if matches!(listed, Ok(_) | Err(Error::NotServed(_))) || self.failed_lists >= LISTS_TO_BLAME_THE_KIND {
            (self.broken, self.failed_lists) = (None, 0);
        }
        let error = match listed {
            Ok((resource, version)) => {
                self.has_listed = true;
                self.status.set(State::Synced);
                let Err(error) = self.follow(&resource, version).await else { return };
                self.broken = Some(self.server.outage().watch_broke());
                error
            }
            Err(Error::NotServed(_)) => {
                self.status.set(State::NotServed);
                // A rebuilt member has lost the objects with their CRD. On the hub, not knowing must not read as deleted.
                if std::mem::take(&mut self.has_listed) && self.server.member_name().is_some() {
                    self.status.handler.list_started();
                    self.status.handler.list_finished();
                }
                let _ = timeout(self.next_pause(), discovery_updates.changed()).await;
                return;
            }
            Err(error) => error,
        };
        if error.is_not_found() {
            self.server.discover(FIRST_PAUSE).await;
        }
        self.fail(error).await;
    }

    /// A server that will never tell counts as ready.
    async fn is_server_ready(&self) -> bool {
        let answer = self.server.probe("/readyz", PROBE_DEADLINE).await;
        matches!(answer, Ok(_) | Err(Error::Api { code: 401 | 403 | 404, .. }))
    }

    /// Returns the kind's resource and the version that was listed.
    async fn list(&mut self) -> Result<(Arc<Resource>, String), Error> {
        let resource = self.server.resource(&self.gvk).await?;
        if matches!(*self.status.state.lock(), State::NotServed) {
            self.status.set(State::Syncing);
        }
        let query = page::query(&resource, &self.scope, &format!("limit={}", self.page_size))?;
        let (handler, mut continuation) = (&self.status.handler, String::new());
        handler.list_started();
        loop {
            let (call, began) =
                (Call::get(format!("{query}{continuation}"), Lane::Limited(&resource.plural)), Instant::now());
            let reply = self.server.connection().send(&call).await.inspect_err(|error| {
                if matches!(error, Error::Unreachable(_)) && began.elapsed() > SLOW_PAGE {
                    self.page_size = self.page_size.div_ceil(4);
                }
            })?;
            let page = Page::read(reply.body())?;
            for item in page.items() {
                handler.applied(item);
                consume_budget().await;
            }
            let Some(next) = page.continuation() else {
                let version =
                    page.resource_version().ok_or_else(|| Error::BadReply("the kind has no resourceVersion".into()))?;
                handler.list_finished();
                return Ok((resource, version.to_owned()));
            };
            continuation = next;
        }
    }

    /// Watches from `version` on. Returns when a new list is needed: with an error if a watch broke.
    async fn follow(&mut self, resource: &Resource, mut version: String) -> Result<(), Error> {
        let mut was_refused = false;
        loop {
            let (length, began, mut events) = (self.watch_timeout.next(), Instant::now(), Events::default());
            let options = format!("watch=true&allowWatchBookmarks=true&timeoutSeconds={}", length.as_secs());
            let path = page::query(resource, &self.scope, &options)? + &page::parameter("resourceVersion", &version);
            let body = match self.server.connection().watch(path).await {
                // Lists would only add to a busy server's load, so the one list waits until a watch is accepted.
                Err(error) if is_refusal(&error) => {
                    self.fail(error).await;
                    was_refused = true;
                    continue;
                }
                Ok(_) if was_refused => return Ok(()),
                opened => opened?,
            };
            let ended = timeout(length + OVERTIME, self.read(body, &mut events)).await;
            let age = began.elapsed();
            if age + CLOCK_TOLERANCE < length {
                self.watch_timeout.cut_after(age);
                return ended.unwrap_or(Ok(())).and(Err(Error::Unreachable("the server ended the watch early".into())));
            }
            // A process that was paused finds a watch ended, and cannot tell when that happened.
            ended.ok().filter(|_| age <= length + OVERTIME).ok_or(Error::Timeout(length + OVERTIME))??;
            if may_change_its_schema(&self.gvk) && events.has_object_within(OLD_SCHEMA_WINDOW) {
                return Ok(());
            }
            version = events.reached()?.unwrap_or(version);
            self.confirm_reached(resource, &version).await?;
        }
    }

    /// Reads one watch request's answer to its end.
    async fn read(&self, mut body: UnsyncBoxBody<Bytes, hyper::Error>, events: &mut Events) -> Result<(), Error> {
        while let Some(frame) = body.frame().await {
            if let Some(bytes) = frame.map_err(|error| Error::unreachable(&error))?.data_ref() {
                events.take(bytes, &*self.status.handler)?;
            }
            consume_budget().await;
        }
        events.finish(&*self.status.handler)
    }

    /// Fails if the server is behind `version`. A load balancer can turn to another server without breaking a watch.
    async fn confirm_reached(&self, resource: &Resource, version: &str) -> Result<(), Error> {
        let path = resource.collection_path(self.scope.namespace().unwrap_or_default())? + "?limit=1";
        let reply = self.server.connection().send(&Call::get(path, Lane::Limited(&resource.plural))).await?;
        let current = Page::read(reply.body())?.resource_version().and_then(|current| current.parse::<u64>().ok());
        match current.zip(version.parse().ok()) {
            Some((current, reached)) if current < reached => {
                Err(Error::BadReply(format!("the resourceVersion went back from {reached} to {current}")))
            }
            _ => Ok(()),
        }
    }

    async fn fail(&mut self, error: Error) {
        metrics::watch_failed(self.server.role());
        // Compaction is routine, and an outage is worth one line, not one per try.
        if self.status.set(State::Failing(error.clone())) && error.code() != Some(410) {
            tracing::warn!(server = self.server.name(), kind = %self.gvk, %error, "cannot watch; trying again");
        }
        let pause = self.next_pause();
        match &self.broken {
            Some(broken) => drop(timeout(pause, broken.another_recovered()).await),
            None => sleep(pause).await,
        }
    }

    fn next_pause(&mut self) -> Duration {
        let pause = if self.failed.elapsed() > CALM { FIRST_PAUSE } else { self.pause };
        (self.pause, self.failed) = ((pause * 2).min(LONGEST_PAUSE), Instant::now());
        pause.mul_f64(0.75 + fastrand::f64() / 4.0)
    }
}

/// Whether the server declined a watch for another reason than a kind that is gone (404) or a version that is too old
/// (410) or too new (504).
fn is_refusal(error: &Error) -> bool {
    error.code().is_some_and(|code| !matches!(code, 404 | 410 | 504))
}

/// Whether a CRD may define the kind and be upgraded while we run. Karmada's are upgraded together with the manager.
fn may_change_its_schema(gvk: &Gvk) -> bool {
    gvk.group().contains('.') && !gvk.group().ends_with(".karmada.io")
}
