//! Runs kube-runtime's `watcher` for one kind, through outages, restores and vanishing CRDs.
//!
//! ```text
//! Handler <-- WatchLoop <-- kube::runtime::watcher <-- WatchService <-- Connection
//! ```
//!
//! The [`WatchService`] fails the `watcher` where resuming a watch would be unsafe. The loop here then backs off and
//! starts a new `watcher`, which lists again.

mod backlog;
mod raw;
mod service;
mod timeout;

use std::{convert::Infallible, mem, sync::Arc, time::Duration};

use flotilla_api::Gvk;
use futures::{StreamExt, stream};
use kube::runtime::watcher::Event;
use tokio::{
    task::consume_budget,
    time::{Instant, sleep, timeout},
};

use self::{
    raw::RawObject,
    service::{Interruption, WatchService},
};
use crate::{Backoff, Client, Error, Handler, ListOptions, State, Store, Watcher, metrics, outage::BrokenWatch};

/// kube-runtime's own backoff does not fit: the `Init` event of each new list resets it, even if that list fails.
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(10));
/// After this long without a failure, the backoff starts over.
const BACKOFF_RESET: Duration = Duration::from_secs(60);
/// After this many failed lists on a ready server, the fault is the kind's and no longer part of an outage.
const MOST_FAILED_LISTS: u32 = 3;
const PROBE_DEADLINE: Duration = Duration::from_secs(10);

impl Client {
    /// The shared cache of `gvk` within `options`, started if nobody holds it yet. The kind need not exist yet.
    pub fn watch(&self, gvk: &Gvk, options: ListOptions) -> Store {
        let options = self.narrowed(gvk, options);
        let watch = |handler| self.watch_with(gvk, options.clone(), handler);
        self.store_or(gvk, &options, || Store::start(self.role(), gvk, self.newest().of(gvk, &options), watch))
    }

    /// Lists and watches `gvk` into `handler`, keeping nothing: for kinds that are only summed.
    pub fn watch_with(&self, gvk: &Gvk, options: ListOptions, handler: Arc<dyn Handler>) -> Watcher {
        let handler = match self.connection().dry_run() {
            Some(dry_run) => dry_run.overlay(self.place(gvk), &options, handler),
            None => handler,
        };
        if self.confinement().is_some() {
            return Watcher::new(tokio::spawn(self.clone().list_into(gvk.clone(), options, handler)));
        }
        let watch_loop = WatchLoop {
            client: self.clone(),
            gvk: gvk.clone(),
            feeds_decisions: !options.is_metadata_only(),
            service: WatchService::new(self, options),
            handler,
            state: State::Syncing,
            failures: 0,
            last_failure: Instant::now(),
            has_listed: false,
            broken: None,
            failed_lists: 0,
        };
        Watcher::new(tokio::spawn(watch_loop.run()))
    }
}

struct WatchLoop {
    client: Client,
    gvk: Gvk,
    /// No write rests on a watch of metadata, so none waits for it after an outage.
    feeds_decisions: bool,
    service: Arc<WatchService>,
    handler: Arc<dyn Handler>,
    /// What the handler was last told.
    state: State,
    failures: u32,
    last_failure: Instant,
    has_listed: bool,
    /// Held from a watch's failure until the next list, or until the failure proves to be this kind's alone.
    broken: Option<BrokenWatch>,
    /// Since the watch broke, and while the server was ready.
    failed_lists: u32,
}

impl WatchLoop {
    async fn run(mut self) {
        loop {
            let mut reconnections = self.client.connection().reconnections();
            // A new endpoint may be another cluster altogether, so it gets a new list.
            tokio::select! {
                () = self.attempt() => {}
                _ = reconnections.changed() => self.failures = 0,
            }
        }
    }

    /// Lists and watches the kind until a new list is needed, and waits until that list is due.
    async fn attempt(&mut self) {
        let mut discovery_updates = self.client.discovery_updates();
        let is_server_back = self.broken.is_some() && self.is_server_ready().await;
        let Err(interruption) = self.list_and_watch().await;
        let error = match interruption {
            Interruption::Relist => return,
            Interruption::ListFailed(Error::NotServed(_)) => {
                self.leave_outage();
                self.set_state(State::NotServed);
                // A rebuilt member has lost the objects with their CRD. On the hub, not knowing must not read as deleted.
                if mem::take(&mut self.has_listed) && self.client.member_name().is_some() {
                    self.handler.list_started();
                    self.handler.list_finished();
                }
                let _ = timeout(self.next_delay(), discovery_updates.changed()).await;
                return;
            }
            Interruption::ListFailed(error) => {
                self.failed_lists += u32::from(is_server_back);
                if self.failed_lists >= MOST_FAILED_LISTS {
                    self.leave_outage();
                }
                error
            }
            Interruption::WatchRefused(error) | Interruption::WatchBroke(error) => {
                self.broken = self.feeds_decisions.then(|| self.client.outage().watch_broke());
                error
            }
        };
        if error.is_not_found() {
            self.client.discover(BACKOFF.first).await;
        }
        self.back_off(error).await;
    }

    /// Passes the events of one `watcher` to the handler.
    async fn list_and_watch(&mut self) -> Result<Infallible, Interruption> {
        let resource = self.client.resource(&self.gvk).await.map_err(Interruption::ListFailed)?;
        if matches!(self.state, State::NotServed) {
            self.set_state(State::Syncing);
        }
        let mut events = self.service.watcher(resource.clone()).map_err(Interruption::ListFailed)?;
        loop {
            match events.next().await.ok_or(Interruption::Relist)? {
                Ok(Event::InitDone) => {
                    let pages = self.service.later_pages(&resource, &*self.handler);
                    let listed_at = self.service.list_revision();
                    let mut backlog = backlog::during(pages, listed_at, &mut events).await?;
                    self.pass_on(Event::InitDone);
                    self.handler.listed_at(listed_at);
                    events = stream::iter(backlog.interruption.take().map(Err)).chain(events).boxed();
                    backlog.in_order().into_iter().for_each(|event| self.pass_on(event));
                    self.has_listed = true;
                    self.leave_outage();
                    self.set_state(State::Synced);
                }
                Ok(event) => self.pass_on(event),
                // Lists would only add to a busy server's load, so the `watcher` goes on asking for the watch.
                Err(Interruption::WatchRefused(error)) => self.back_off(error).await,
                Err(interruption) => return Err(interruption),
            }
            consume_budget().await;
        }
    }

    fn pass_on(&self, event: Event<RawObject>) {
        match event {
            Event::Init => self.handler.list_started(),
            Event::InitApply(object) | Event::Apply(object) => self.handler.applied(object.json()),
            Event::Delete(object) => self.handler.deleted(object.json()),
            Event::InitDone => self.handler.list_finished(),
        }
    }

    /// A server that will never tell counts as ready.
    async fn is_server_ready(&self) -> bool {
        let answer = self.client.probe("/readyz", PROBE_DEADLINE).await;
        matches!(answer, Ok(_) | Err(Error::Api { code: 401 | 403 | 404, .. }))
    }

    /// Stops counting this kind as a broken watch.
    fn leave_outage(&mut self) {
        (self.broken, self.failed_lists) = (None, 0);
    }

    /// Tells the handler if the state has changed, and returns whether it has.
    fn set_state(&mut self, new: State) -> bool {
        let has_changed = match (&self.state, &new) {
            (State::Failing(old), State::Failing(new)) => old.to_string() != new.to_string(),
            (old, new) => mem::discriminant(old) != mem::discriminant(new),
        };
        if has_changed {
            self.state = new.clone();
            self.handler.state_changed(new);
        }
        has_changed
    }

    /// Reports `error` and waits until the next try is due.
    async fn back_off(&mut self, error: Error) {
        metrics::watch_failed(self.client.role());
        // Compaction is routine, and an outage is worth one line, not one per try.
        if self.set_state(State::Failing(error.clone())) && error.code() != Some(410) {
            tracing::warn!(server = self.client.name(), kind = %self.gvk, %error, "cannot watch; trying again");
        }
        let delay = self.next_delay();
        match &self.broken {
            Some(broken) => drop(timeout(delay, broken.another_recovered()).await),
            None => sleep(delay).await,
        }
    }

    fn next_delay(&mut self) -> Duration {
        let earlier = if self.last_failure.elapsed() > BACKOFF_RESET { 0 } else { self.failures };
        (self.failures, self.last_failure) = (earlier.saturating_add(1), Instant::now());
        BACKOFF.delay(earlier)
    }
}
