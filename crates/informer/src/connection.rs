//! Sends requests with a deadline, within the rate limit, and again after the pause that a busy server asks for.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use tokio::{
    sync::{Mutex, Semaphore, watch},
    time::{sleep, timeout, timeout_at},
};
use tower::{BoxError, Service, ServiceExt};
use tower_http::decompression::Decompression;

use crate::{
    DryRun, Endpoint, Error, Fence, RateLimit, answer::read_whole, credentials, limiter::Limiter, metrics::REQUESTS,
    reconcile, transport::Transport,
};

/// How long a server may stay silent, before or within its answer.
const DEADLINE: Duration = Duration::from_secs(32);
/// How long an answer may take that keeps arriving.
const LONGEST_ANSWER: Duration = Duration::from_secs(600);
/// These two leave streams free for probes and the Lease on a connection that allows only 100.
const MOST_IN_FLIGHT: usize = 64;
const MOST_URGENT_IN_FLIGHT: usize = 24;
const RETRIES_WHEN_BUSY: u32 = 5;
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
/// The least time between two runs of a plugin whose credentials the server keeps refusing.
const RENEWAL_SPACING: Duration = Duration::from_secs(1);
const USER_AGENT: &str = concat!("flotilla/", env!("CARGO_PKG_VERSION"));

/// What the rate limiter calls discovery, which is no resource.
pub(crate) const DISCOVERY: &str = "/apis";

/// One request that is no watch.
pub(crate) struct Call<'a> {
    pub(crate) method: Method,
    pub(crate) path: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    pub(crate) lane: Lane<'a>,
}

/// What a request has to wait for.
#[derive(Clone, Copy)]
pub(crate) enum Lane<'a> {
    /// The rate limit of this resource, a free stream and, for a write, the fence.
    Limited(&'a str),
    /// Nothing, and it is tried once within this time: probes and the Lease.
    Vital(Duration),
}

impl<'a> Call<'a> {
    pub(crate) fn get(path: String, lane: Lane<'a>) -> Self {
        Self { method: Method::GET, path, headers: HeaderMap::new(), body: Bytes::new(), lane }
    }

    fn request(&self) -> Result<Request<Full<Bytes>>, Error> {
        let request = Request::builder().method(self.method.clone()).uri(&self.path).body(Full::new(self.body.clone()));
        let mut request = request.map_err(|error| Error::BadRequest(error.to_string()))?;
        *request.headers_mut() = self.headers.clone();
        request.headers_mut().insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
        Ok(request)
    }
}

/// The way to one server. Its endpoint and credentials can be replaced while it is in use.
pub(crate) struct Connection {
    transport: watch::Sender<Arc<Transport>>,
    /// When credentials were last loaded again. Locked meanwhile, so that many failed requests run the plugin once.
    last_renewal: Arc<Mutex<Option<Instant>>>,
    limiter: Limiter,
    in_flight: Semaphore,
    urgent_in_flight: Semaphore,
    pub(crate) fence: Fence,
}

impl Connection {
    pub(crate) fn new(endpoint: &Endpoint, limit: RateLimit, fence: Fence) -> Result<Self, Error> {
        let transport = watch::Sender::new(Arc::new(Transport::new(endpoint)?));
        let [in_flight, urgent_in_flight] = [MOST_IN_FLIGHT, MOST_URGENT_IN_FLIGHT].map(Semaphore::new);
        let (last_renewal, limiter) = (Arc::default(), Limiter::new(limit));
        Ok(Self { transport, last_renewal, limiter, in_flight, urgent_in_flight, fence })
    }

    pub(crate) fn reconnect(&self, endpoint: &Endpoint) -> Result<(), Error> {
        self.transport.send_replace(Arc::new(Transport::new(endpoint)?));
        Ok(())
    }

    pub(crate) fn dry_run(&self) -> Option<&DryRun> {
        self.fence.dry_run.as_ref()
    }

    /// Signals each later [`Connection::reconnect`].
    pub(crate) fn reconnections(&self) -> watch::Receiver<Arc<Transport>> {
        self.transport.subscribe()
    }

    /// Returns the whole answer if it is a success or "not modified".
    pub(crate) async fn send(&self, call: &Call<'_>) -> Result<Response<Bytes>, Error> {
        let reply = match call.lane {
            Lane::Vital(deadline) => self.exchange(call, deadline, deadline).await?,
            Lane::Limited(resource) => {
                let _under_way = self.dry_run().filter(|_| resource != DISCOVERY).map(DryRun::reading);
                self.send_limited(call, resource).await?
            }
        };
        if reply.status().is_success() || reply.status() == StatusCode::NOT_MODIFIED {
            return Ok(reply);
        }
        Err(Error::from_reply(reply.status().as_u16(), reply.body()))
    }

    /// Opens a watch. Only its start has a deadline.
    pub(crate) async fn watch(
        &self,
        path: String,
        accept: Option<HeaderValue>,
    ) -> Result<UnsyncBoxBody<Bytes, hyper::Error>, Error> {
        let mut call = Call::get(path, Lane::Vital(DEADLINE));
        call.headers.extend(accept.map(|accept| (header::ACCEPT, accept)));
        let call = &call;
        let start = |transport: Arc<Transport>| async move {
            let (channel, slot) = transport.watch_channel();
            Ok(dispatch(channel, &transport.host, call).await?.map(|events| (events, slot)))
        };
        let (deadline, too_late) = (tokio::time::Instant::now() + DEADLINE, |_| Error::Timeout(DEADLINE));
        let reply = timeout_at(deadline, self.authenticated(call, start)).await.map_err(too_late)??;
        if !reply.status().is_success() {
            let refusal = read_whole(reply.map(|(refusal, _)| refusal), DEADLINE);
            let refusal = timeout_at(deadline, refusal).await.map_err(too_late)??;
            sleep(retry_after(&refusal).unwrap_or_default()).await;
            return Err(Error::from_reply(refusal.status().as_u16(), refusal.body()));
        }
        let (events, slot) = reply.into_body();
        let hold_slot = move |frame| {
            let _until_the_watch_ends = &slot;
            frame
        };
        Ok(events.map_frame(hold_slot).boxed_unsync())
    }

    async fn send_limited(&self, call: &Call<'_>, resource: &str) -> Result<Response<Bytes>, Error> {
        let (urgent, mut retries) = (reconcile::has_urgency(reconcile::Urgency::Urgent), 0);
        loop {
            let wait = self.limiter.reserve(resource, urgent, Instant::now());
            if !wait.is_zero() {
                sleep(wait).await;
            }
            let stream = tokio::select! {
                biased;
                stream = self.in_flight.acquire() => stream,
                stream = self.urgent_in_flight.acquire(), if urgent => stream,
            };
            self.check_fence(call)?;
            let reply = self.exchange(call, DEADLINE, LONGEST_ANSWER).await?;
            drop(stream);
            let Some(pause) = retry_after(&reply) else { return Ok(reply) };
            // The pause comes before giving up too, or the caller's own retry would cut it short.
            sleep(pause).await;
            if retries == RETRIES_WHEN_BUSY {
                return Ok(reply);
            }
            retries += 1;
        }
    }

    async fn exchange(&self, call: &Call<'_>, silence: Duration, total: Duration) -> Result<Response<Bytes>, Error> {
        let start = |transport: Arc<Transport>| async move {
            let compresses = !transport.endpoint.config.disable_compression;
            dispatch(Decompression::new(transport.requests.clone()).gzip(compresses), &transport.host, call).await
        };
        let exchange = async {
            let head = timeout(silence, self.authenticated(call, start)).await;
            read_whole(head.map_err(|_| Error::Timeout(silence))??, silence).await
        };
        let reply = timeout(total, exchange).await.unwrap_or(Err(Error::Timeout(total)));
        if let Err(Error::Timeout(_)) = reply {
            REQUESTS.with_label_values(&["<error>", &self.transport.borrow().host, call.method.as_str()]).inc();
        }
        reply
    }

    /// Starts `call`, and starts it once more with new credentials if the server refuses ones that can be renewed.
    async fn authenticated<B, F>(
        &self,
        call: &Call<'_>,
        start: impl Fn(Arc<Transport>) -> F,
    ) -> Result<Response<B>, Error>
    where
        F: Future<Output = Result<Response<B>, Error>>,
    {
        let transport = self.transport.borrow().clone();
        let reply = start(transport.clone()).await;
        let may_have_expired = match &reply {
            Ok(reply) => reply.status() == StatusCode::UNAUTHORIZED,
            // A gateway before the API server refuses an expired certificate by ending the connection.
            Err(_) => transport.has_certificate,
        };
        if !may_have_expired || !credentials::are_renewable(&transport.endpoint.config.auth_info) {
            return reply;
        }
        let renewal = self.renew(transport.clone()).await;
        // Without an answer, a write may have happened.
        let refusal = reply?;
        renewal?;
        let renewed = self.transport.borrow().clone();
        if Arc::ptr_eq(&renewed, &transport) {
            return Ok(refusal);
        }
        self.check_fence(call)?;
        start(renewed).await
    }

    /// Renews the credentials of an exec plugin or a rotated file, unless `failed` has been replaced already.
    ///
    /// Open watches go on undisturbed, since the server is the same.
    async fn renew(&self, failed: Arc<Transport>) -> Result<(), Error> {
        let (current, mut last) = (self.transport.clone(), self.last_renewal.clone().lock_owned().await);
        if !Arc::ptr_eq(&current.borrow(), &failed) || last.is_some_and(|last| last.elapsed() < RENEWAL_SPACING) {
            return Ok(());
        }
        // The task also stores the result, because a slow plugin may outlast the request that has started it.
        let renewing = tokio::task::spawn_blocking(move || {
            let renewed = Transport::new(&failed.endpoint);
            *last = Some(Instant::now());
            let renewed =
                renewed.map_err(|error| Error::Unreachable(format!("cannot renew the credentials: {error}")))?;
            current.send_if_modified(|current| {
                if Arc::ptr_eq(current, &failed) {
                    *current = Arc::new(renewed);
                }
                false
            });
            Ok(())
        });
        renewing.await.map_err(|error| Error::unreachable(&error))?
    }

    fn check_fence(&self, call: &Call<'_>) -> Result<(), Error> {
        let is_fenced_write = call.method != Method::GET && matches!(call.lane, Lane::Limited(_));
        if is_fenced_write && !self.fence.is_open() { Err(Error::Fenced) } else { Ok(()) }
    }
}

async fn dispatch<B>(
    channel: impl Service<Request<Full<Bytes>>, Response = Response<B>, Error = BoxError>,
    host: &str,
    call: &Call<'_>,
) -> Result<Response<B>, Error> {
    let reply = channel.oneshot(call.request()?).await;
    let status = reply.as_ref().ok().map(Response::status);
    let code = status.as_ref().map_or("<error>", StatusCode::as_str);
    REQUESTS.with_label_values(&[code, host, call.method.as_str()]).inc();
    reply.map_err(|error| Error::unreachable(&*error))
}

/// How long a server that answered 429 wants to be left alone.
fn retry_after(reply: &Response<Bytes>) -> Option<Duration> {
    let asked = reply.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let pause = Duration::from_secs(asked.unwrap_or(1)).min(LONGEST_RETRY_AFTER);
    (reply.status() == StatusCode::TOO_MANY_REQUESTS).then(|| pause.mul_f64(1.0 + fastrand::f64() / 4.0))
}
