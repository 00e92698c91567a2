//! The HTTP/2 connections to one endpoint with one set of credentials.

use std::{env, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::Client,
    rt::{TokioExecutor, TokioTimer},
};
use kube::client::ConfigExt;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tower::{BoxError, ServiceBuilder, util::BoxCloneSyncService};

use crate::{
    Error, credentials,
    dial::{Dialer, dialer},
    error::describe,
    proxy,
};

/// A server may allow as few as 100 streams on a connection, and a watch holds its stream.
const WATCHES_PER_CONNECTION: usize = 90;

/// Where a server is and how to authenticate to it.
#[derive(Clone)]
pub struct Endpoint {
    pub(crate) config: kube::Config,
    pub(crate) proxy_headers: HeaderMap,
}

impl From<kube::Config> for Endpoint {
    fn from(config: kube::Config) -> Self {
        Self { config, proxy_headers: HeaderMap::new() }
    }
}

impl Endpoint {
    /// The same server with the credentials of `user`.
    pub fn with_user(mut self, user: kube::config::AuthInfo) -> Self {
        self.config.auth_info = user;
        self
    }
}

/// One HTTP/2 connection, opened on first use and again after it breaks. Without HTTP/2 it is a pool.
pub(crate) type Channel = BoxCloneSyncService<Request<Full<Bytes>>, Response<Incoming>, BoxError>;

/// Watches get connections of their own, so that writes, probes and the Lease never wait behind them.
pub(crate) struct Transport {
    pub(crate) endpoint: Endpoint,
    pub(crate) host: String,
    /// Whether it presents a client certificate.
    pub(crate) has_certificate: bool,
    pub(crate) requests: Channel,
    watches: Mutex<Vec<(Channel, Arc<Semaphore>)>>,
    new_channel: Box<dyn Fn() -> Channel + Send + Sync>,
}

impl Transport {
    pub(crate) fn new(endpoint: &Endpoint) -> Result<Self, Error> {
        let Endpoint { config, proxy_headers } = endpoint;
        let url = &config.cluster_url;
        let (Some("http" | "https"), Some(host)) = (url.scheme_str(), url.host()) else {
            return Err(Error::BadRequest("the server's address must start with https:// or http://".into()));
        };
        let (tls, auth) = credentials::load(config.clone()).map_err(Error::BadRequest)?;
        let has_certificate = tls.client_auth_cert_resolver.has_certs();
        let proxy = config.proxy_url.clone().or_else(|| proxy::from_environment(url, |name| env::var(name).ok()));
        let dialer = dialer(proxy.as_ref(), proxy_headers, &tls)?;
        let mut https = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
        if let Some(name) = &config.tls_server_name {
            let parsed = name.clone().try_into().map_err(|_| Error::BadRequest(format!("bad server name {name:?}")))?;
            https = https.with_server_name_resolver(FixedServerNameResolver::new(parsed));
        }
        let (connector, base_uri) = (https.enable_all_versions().wrap_connector(dialer), config.base_uri_layer());
        let headers = config.extra_headers_layer().map_err(|error| Error::BadRequest(describe(&error)))?;
        let new_channel = Box::new(move || {
            let layers = ServiceBuilder::new().layer(base_uri.clone()).option_layer(auth.as_ref());
            Channel::new(layers.layer(headers.clone()).map_err(BoxError::from).service(http_client(connector.clone())))
        });
        let host = url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"));
        let (endpoint, requests) = (endpoint.clone(), new_channel());
        Ok(Self { endpoint, host, has_certificate, requests, watches: Mutex::default(), new_channel })
    }

    /// A connection with room for one more watch, and that room.
    pub(crate) fn watch_channel(&self) -> (Channel, OwnedSemaphorePermit) {
        let mut watches = self.watches.lock();
        loop {
            for (channel, room) in watches.iter() {
                if let Ok(slot) = room.clone().try_acquire_owned() {
                    return (channel.clone(), slot);
                }
            }
            watches.push(((self.new_channel)(), Arc::new(Semaphore::new(WATCHES_PER_CONNECTION))));
        }
    }
}

fn http_client(connector: HttpsConnector<Dialer>) -> Client<HttpsConnector<Dialer>, Full<Bytes>> {
    Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        // Longer than a watch lasts, so that watches which start at different times share the connection.
        .pool_idle_timeout(Duration::from_secs(600))
        .http2_keep_alive_interval(Duration::from_secs(20))
        .http2_keep_alive_timeout(Duration::from_secs(15))
        .http2_keep_alive_while_idle(true)
        // The windows bound what a fast server can make us buffer.
        .http2_initial_stream_window_size(512 << 10)
        .http2_initial_connection_window_size(2 << 20)
        .build(connector)
}
