//! Sends the requests of kube-runtime's `watcher` over our connection, and decides whether a watch may be resumed.
//!
//! The `watcher` resumes every watch that ends. That is safe only after the watch has run its full time. After any other
//! end the server may have been restored or rebuilt, and a resumed watch would not tell: kube-apiserver answers one from
//! a version that it has not reached with silence, and one from a version that it has passed with another history.

use std::{convert::Infallible, future::ready, sync::Arc, time::Duration};

use bytes::Bytes;
use flotilla_api::Gvk;
use futures::{StreamExt, stream::BoxStream};
use http::{Request, Response, Uri};
use http_body_util::{BodyExt, BodyStream, Full, StreamBody, combinators::UnsyncBoxBody};
use kube::{
    Api,
    runtime::watcher::{self, Event, watcher},
};
use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::{
    task::consume_budget,
    time::{Instant, sleep_until},
};

use super::{
    raw::{Head, RawObject},
    timeout::WatchTimeout,
};
use crate::{
    Client, Error, Handler, ListOptions, Resource,
    connection::{Call, Lane},
    page::{PAGE_SIZE, Page},
};

/// How long a watch may outlast the time that it asked for, before it is taken for dead.
const OVERTIME: Duration = Duration::from_secs(10);
/// Allows for a server whose clock runs faster than ours.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(1);
/// After a CRD's schema changes, kube-apiserver lets open watches prune by the old one for a second, then ends them.
const OLD_SCHEMA_WINDOW: Duration = Duration::from_secs(3);
/// A page that fails after this long was too large for the link: kube-apiserver ends any list request after a minute.
const SLOW_PAGE: Duration = Duration::from_secs(30);

type Body = UnsyncBoxBody<Bytes, Infallible>;
pub(super) type Events = BoxStream<'static, Result<Event<RawObject>, Interruption>>;

/// Why a `watcher` has no next event. Only after `WatchRefused` may the same `watcher` be polled again.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Interruption {
    #[error(transparent)]
    ListFailed(Error),
    #[error(transparent)]
    WatchRefused(Error),
    #[error(transparent)]
    WatchBroke(Error),
    /// Nothing has failed, but what was delivered may be out of date.
    #[error("a new list is needed")]
    Relist,
}

/// The tower service behind the `watcher`s of one kind. What it learns about the link outlasts each of them.
pub(super) struct WatchService {
    client: Client,
    options: ListOptions,
    history: Mutex<History>,
}

#[derive(Default)]
struct History {
    /// Set once a page has been too large for the link.
    page_size: Option<u32>,
    /// That of the first page, or 0 if it is no number.
    list_revision: u64,
    /// While the list has further pages: the path of its first, and the token of its second.
    rest: Option<(String, String)>,
    timeout: WatchTimeout,
    /// These three are about the current `watcher`.
    watch: Option<OpenWatch>,
    was_refused: bool,
    /// A watch has called for a new list while the last one was still under way.
    is_list_owed: bool,
}

struct OpenWatch {
    began: Instant,
    length: Duration,
    last_applied: Option<Instant>,
    read_error: Option<Error>,
}

impl WatchService {
    pub(super) fn new(client: &Client, options: ListOptions) -> Arc<Self> {
        Arc::new(Self { client: client.clone(), options, history: Mutex::default() })
    }

    /// A new `watcher`. It lists only the first page, and then watches; [`WatchService::later_pages`] has the others.
    pub(super) fn watcher(self: &Arc<Self>, resource: Arc<Resource>) -> Result<Events, Error> {
        let path = resource.collection_path(self.options.namespace().unwrap_or_default())?;
        let mut history = self.history.lock();
        (history.watch, history.was_refused, history.is_list_owed, history.rest) = (None, false, false, None);
        // A timeout of 0 turns off the timer with which the `watcher` would resume a silent watch. `watch` replaces it.
        let mut config = watcher::Config::default().page_size(history.page_size.unwrap_or(PAGE_SIZE)).timeout(0);
        (config.label_selector, config.field_selector) = self.options.selectors()?;

        let this = self.clone();
        let service = tower::service_fn(move |request| this.clone().send(resource.clone(), request));
        let (api, this) = (Api::all_with(kube::Client::new(service, ""), &path), self.clone());
        let events = watcher(api, config).map(move |event| {
            if let (Ok(Event::Apply(_)), Some(watch)) = (&event, &mut this.history.lock().watch) {
                watch.last_applied = Some(Instant::now());
            }
            event.map_err(|error| this.interruption(error))
        });
        Ok(events.boxed())
    }

    pub(super) fn list_revision(&self) -> u64 {
        self.history.lock().list_revision
    }

    /// Failures are errors of the service, not HTTP responses: the `watcher` would log each 403, and retry a 410 forever.
    async fn send(
        self: Arc<Self>,
        resource: Arc<Resource>,
        request: Request<kube::client::Body>,
    ) -> Result<Response<Body>, Interruption> {
        let uri = request.into_parts().0.uri;
        let body = match parameter(&uri, "watch") {
            Some(_) => self.watch(&resource, &uri).await?,
            None => self.list(&resource, &uri).await.map_err(Interruption::ListFailed)?,
        };
        Ok(Response::new(body))
    }

    async fn list(&self, resource: &Resource, uri: &Uri) -> Result<Body, Error> {
        let reply = self.page(resource, uri.to_string()).await?;
        // kube logs a body that it cannot decode, Secret values included, so it gets only the fields that we have read.
        let (mut read, mut page) = (Page::read(&reply)?, Vec::with_capacity(reply.len()));
        let mut history = self.history.lock();
        history.list_revision = read.resource_version().and_then(|it| it.parse().ok()).unwrap_or(0);
        history.rest = read.take_continue_token().map(|token| (uri.to_string(), token));
        serde_json::to_writer(&mut page, &read).map_err(|error| Error::bad_reply(&error))?;
        Ok(Full::from(page).boxed_unsync())
    }

    /// Passes the objects of the pages after the first to `handler`.
    ///
    /// Once the server has compacted the list's revision, pages show its present state. Then this returns the newest
    /// revision of an object in them.
    pub(super) async fn later_pages(&self, resource: &Resource, handler: &dyn Handler) -> Result<Option<u64>, Error> {
        let Some((first, mut token)) = self.history.lock().rest.clone() else { return Ok(None) };
        let (mut is_compacted, mut is_new_token, mut newest) = (false, false, 0);
        loop {
            let path = format!("{first}&continue={}", utf8_percent_encode(&token, NON_ALPHANUMERIC));
            let reply = match self.page(resource, path).await {
                Err(Error::Api { code: 410, continue_token: Some(fresh), .. }) if !is_new_token => {
                    (token, is_compacted, is_new_token) = (fresh.into(), true, true);
                    continue;
                }
                reply => reply?,
            };
            let mut page = Page::read(&reply)?;
            for item in page.items() {
                handler.applied(item);
                if is_compacted {
                    newest = newest.max(Head::of(item).map_or(0, |head| head.revision()));
                }
                consume_budget().await;
            }
            let Some(next) = page.take_continue_token() else {
                self.history.lock().rest = None;
                return Ok(is_compacted.then_some(newest));
            };
            (token, is_new_token) = (next, false);
        }
    }

    async fn page(&self, resource: &Resource, path: String) -> Result<Bytes, Error> {
        let began = Instant::now();
        self.get(resource, path).await.inspect_err(|error| {
            if matches!(error, Error::Unreachable(_)) && began.elapsed() > SLOW_PAGE {
                let mut history = self.history.lock();
                history.page_size = Some(history.page_size.unwrap_or(PAGE_SIZE).div_ceil(4));
            }
        })
    }

    async fn watch(self: Arc<Self>, resource: &Resource, uri: &Uri) -> Result<Body, Interruption> {
        if let Some(ended) = self.end_watch() {
            self.history.lock().put_off_relist(ended.check_resumable(&resource.gvk))?;
            self.confirm_reached(resource, uri).await.map_err(Interruption::WatchBroke)?;
        }
        let (length, began) = (self.history.lock().timeout.next(), Instant::now());
        let path = uri.to_string().replacen("timeoutSeconds=0", &format!("timeoutSeconds={}", length.as_secs()), 1);
        let opened = self.client.connection().watch(path, self.options.accept(true)).await;
        let mut history = self.history.lock();
        let body = match opened {
            Err(error) if is_refusal(&error) => {
                history.was_refused = true;
                return Err(Interruption::WatchRefused(error));
            }
            Err(error) => return Err(Interruption::WatchBroke(error)),
            // The server may have been restored while it refused.
            Ok(_) if history.was_refused => return Err(Interruption::Relist),
            Ok(body) => body,
        };
        history.watch = Some(OpenWatch { began, length, last_applied: None, read_error: None });
        // kube swallows some read errors. So an error only ends the body here, and fails the request to resume.
        let frames = BodyStream::new(body).take_until(sleep_until(began + length + OVERTIME));
        let frames = frames.scan(self.clone(), |this, frame| {
            if let (Err(error), Some(watch)) = (&frame, &mut this.history.lock().watch) {
                watch.read_error = Some(Error::unreachable(error));
            }
            ready(frame.ok().map(Ok))
        });
        Ok(StreamBody::new(frames).boxed_unsync())
    }

    /// Returns the watch that was open, and notes its age if it was cut short.
    fn end_watch(&self) -> Option<OpenWatch> {
        let mut history = self.history.lock();
        let watch = history.watch.take()?;
        if watch.is_early() {
            history.timeout.cut_after(watch.began.elapsed());
        }
        Some(watch)
    }

    /// Fails if the server is behind the version that `uri` watches from. A load balancer can turn to another server
    /// without breaking a watch.
    async fn confirm_reached(&self, resource: &Resource, uri: &Uri) -> Result<(), Error> {
        // A role that names one object allows no other list.
        let name = self.options.name().map(|name| format!("&fieldSelector=metadata.name%3D{name}"));
        let reply = self.get(resource, format!("{}?limit=1{}", uri.path(), name.unwrap_or_default())).await?;
        let page = Page::read(&reply)?;
        match [page.resource_version(), parameter(uri, "resourceVersion")].map(|text| text?.parse::<u64>().ok()) {
            [Some(current), Some(reached)] if current < reached => {
                Err(Error::BadReply(format!("the resourceVersion went back from {reached} to {current}")))
            }
            _ => Ok(()),
        }
    }

    async fn get(&self, resource: &Resource, path: String) -> Result<Bytes, Error> {
        let mut call = Call::get(path, Lane::Limited(&resource.plural));
        call.headers.extend(self.options.accept(false).map(|accept| (http::header::ACCEPT, accept)));
        Ok(self.client.connection().send(&call).await?.into_body())
    }

    /// Takes our own errors back out of kube's, and translates the rest without quoting the server's text.
    fn interruption(&self, error: watcher::Error) -> Interruption {
        use watcher::Error::{InitialListFailed, NoResourceVersion, WatchError, WatchFailed, WatchStartFailed};
        if let InitialListFailed(kube::Error::Service(ours)) | WatchStartFailed(kube::Error::Service(ours)) = &error
            && let Some(interruption) = ours.downcast_ref::<Interruption>()
        {
            return interruption.clone();
        }
        let error = match error {
            WatchError(status) | WatchFailed(kube::Error::Api(status)) if status.code != 0 => {
                Error::from_reply(status.code, &serde_json::to_vec(&status).unwrap_or_default())
            }
            NoResourceVersion => Error::BadReply("a list or an event has no resourceVersion".into()),
            _ => Error::BadReply("it is neither a list nor an event".into()),
        };
        if self.end_watch().is_some() { Interruption::WatchBroke(error) } else { Interruption::ListFailed(error) }
    }
}

impl History {
    /// A list that is under way goes on, or one that lasts longer than a watch might never end. The new list then
    /// follows the next watch.
    fn put_off_relist(&mut self, resumable: Result<(), Interruption>) -> Result<(), Interruption> {
        match resumable {
            Err(Interruption::Relist) if self.rest.is_some() => self.is_list_owed = true,
            Ok(()) if self.is_list_owed && self.rest.is_none() => return Err(Interruption::Relist),
            other => return other,
        }
        Ok(())
    }
}

impl OpenWatch {
    fn is_early(&self) -> bool {
        self.began.elapsed() + CLOCK_TOLERANCE < self.length
    }

    /// Fails unless this watch, which has just ended, ran its full time and no longer.
    fn check_resumable(self, gvk: &Gvk) -> Result<(), Interruption> {
        let has_fresh_object = self.last_applied.is_some_and(|at| at.elapsed() < OLD_SCHEMA_WINDOW);
        let error = match self.read_error {
            // A process that was paused finds a watch ended, and cannot tell when that happened.
            _ if self.began.elapsed() >= self.length + OVERTIME => Error::Timeout(self.length + OVERTIME),
            Some(error) => error,
            None if self.is_early() => Error::Unreachable("the server ended the watch early".into()),
            None if has_fresh_object && may_change_its_schema(gvk) => return Err(Interruption::Relist),
            None => return Ok(()),
        };
        Err(Interruption::WatchBroke(error))
    }
}

/// The value of a query parameter, still escaped.
fn parameter<'a>(uri: &'a Uri, name: &str) -> Option<&'a str> {
    uri.query()?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_list_waits_for_the_one_under_way() {
        let mut history = History { rest: Some(Default::default()), ..History::default() };
        assert!(history.put_off_relist(Err(Interruption::Relist)).is_ok() && history.put_off_relist(Ok(())).is_ok());
        history.rest = None;
        assert!(matches!(history.put_off_relist(Ok(())), Err(Interruption::Relist)));
    }
}
