//! A TLS proxy in front of one real API server that misbehaves on request.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Result;
use flotilla_e2e::ApiServer;
use http::{Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use rustls::pki_types::pem::PemObject;
use rustls::{crypto::CryptoProvider, pki_types::CertificateDer};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use crate::tally::Tally;

type Body = Either<Incoming, Full<Bytes>>;

/// The ways in which the proxy can spoil requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mischief {
    /// Answers half of all requests with 429.
    Throttle,
    /// Answers half of all requests with 500.
    Fail,
    /// Lets a write through and then answers 500, so that the client cannot tell that it happened.
    LoseAnswers,
    /// Answers new watches with 410, as the HTTP status or as an event in the stream.
    ExpireWatches,
    /// Answers discovery with 503.
    FailDiscovery,
    /// Answers discovery with success and no groups.
    EmptyDiscovery,
    /// Never answers a list of Deployments.
    HangLists,
    /// Holds back each page of Works after the first, until the mischief ends.
    HoldWorkPages,
}

/// Stops serving when dropped.
pub(crate) struct Proxy {
    address: SocketAddr,
    shared: Arc<Shared>,
    listener: JoinHandle<()>,
}

struct Shared {
    upstream: String,
    client: Client<HttpsConnector<HttpConnector>, Incoming>,
    mischief: Mutex<Vec<Mischief>>,
    dice: Mutex<fastrand::Rng>,
    connections: Mutex<JoinSet<()>>,
    tally: Tally,
}

impl Proxy {
    /// Listens on loopback with the certificate of `server`, and forwards to it.
    pub(crate) async fn start(server: &ApiServer, tally: Tally) -> Result<Self> {
        let pki = server.site().pki();
        let mut tls = Arc::unwrap_or_clone(pki.server_config()?);
        tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];

        let shared = Arc::new(Shared {
            upstream: server.url().to_owned(),
            client: client_trusting(&pki.ca, Arc::clone(tls.crypto_provider()))?,
            mischief: Mutex::default(),
            dice: Mutex::new(fastrand::Rng::with_seed(0)),
            connections: Mutex::default(),
            tally,
        });
        let socket = TcpListener::bind("127.0.0.1:0").await?;
        let address = socket.local_addr()?;
        let listener = tokio::spawn(accept(socket, TlsAcceptor::from(Arc::new(tls)), Arc::clone(&shared)));
        Ok(Self { address, shared, listener })
    }

    pub(crate) fn url(&self) -> String {
        format!("https://{}", self.address)
    }

    /// Adds to the mischief that is going on. `seed` decides which requests it hits.
    pub(crate) fn begin(&self, mischief: Mischief, seed: u64) {
        self.shared.dice.lock().seed(seed);
        self.shared.mischief.lock().push(mischief);
    }

    /// Ends all mischief.
    pub(crate) fn behave(&self) {
        self.shared.mischief.lock().clear();
    }

    /// Closes every open connection in the middle of whatever it carries.
    pub(crate) fn cut(&self) {
        self.shared.connections.lock().abort_all();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.listener.abort();
        self.cut();
    }
}

fn client_trusting(ca: &str, provider: Arc<CryptoProvider>) -> Result<Client<HttpsConnector<HttpConnector>, Incoming>> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(ca.as_bytes())?)?;
    let tls = rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let tls = tls.with_root_certificates(roots).with_no_client_auth();
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_only().enable_http2().wrap_connector(tcp);
    Ok(Client::builder(TokioExecutor::new()).http2_only(true).build(connector))
}

async fn accept(socket: TcpListener, tls: TlsAcceptor, shared: Arc<Shared>) {
    while let Ok((stream, _)) = socket.accept().await {
        let mut connections = shared.connections.lock();
        while connections.try_join_next().is_some() {}
        connections.spawn(serve(stream, tls.clone(), Arc::clone(&shared)));
    }
}

/// Connections are expected to break here, so their errors are of no interest.
async fn serve(stream: TcpStream, tls: TlsAcceptor, shared: Arc<Shared>) {
    stream.set_nodelay(true).ok();
    let Ok(stream) = tls.accept(stream).await else { return };
    let speaks_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
    let service = service_fn(move |request| {
        let shared = Arc::clone(&shared);
        async move { Ok::<_, Infallible>(shared.answer(request).await) }
    });
    let stream = TokioIo::new(stream);
    if speaks_http2 {
        http2::Builder::new(TokioExecutor::new()).serve_connection(stream, service).await.ok();
    } else {
        http1::Builder::new().serve_connection(stream, service).await.ok();
    }
}

impl Shared {
    async fn answer(&self, request: Request<Incoming>) -> Response<Body> {
        let mischief = self.dice.lock().choice(self.mischief.lock().iter().copied());
        let heads = self.dice.lock().bool();
        let query = request.uri().query().unwrap_or_default().to_owned();
        let has_parameter = |name: &str| query.split('&').any(|pair| pair.starts_with(name));
        let is_watch = has_parameter("watch=");
        let is_discovery = matches!(request.uri().path(), "/api" | "/apis");

        let (name, response) = match mischief {
            Some(Mischief::Throttle) if heads => ("429", failure(StatusCode::TOO_MANY_REQUESTS, "TooManyRequests")),
            Some(Mischief::Fail) if heads => ("500", failure(StatusCode::INTERNAL_SERVER_ERROR, "InternalError")),
            Some(Mischief::LoseAnswers) if heads && request.method() != Method::GET => {
                self.forward(request).await.into_body().collect().await.ok();
                ("500 after the write", failure(StatusCode::INTERNAL_SERVER_ERROR, "InternalError"))
            }
            Some(Mischief::ExpireWatches) if is_watch && heads => ("410", failure(StatusCode::GONE, "Expired")),
            Some(Mischief::ExpireWatches) if is_watch => {
                let event = json!({"type": "ERROR", "object": status(StatusCode::GONE, "Expired")});
                ("410 in the stream", reply(StatusCode::OK, &event))
            }
            Some(Mischief::FailDiscovery) if is_discovery => {
                ("503 to discovery", failure(StatusCode::SERVICE_UNAVAILABLE, "ServiceUnavailable"))
            }
            Some(Mischief::EmptyDiscovery) if is_discovery => ("empty discovery", no_groups()),
            Some(Mischief::HangLists) if request.uri().path() == "/apis/apps/v1/deployments" => {
                std::future::pending().await
            }
            Some(Mischief::HoldWorkPages) if request.uri().path().ends_with("/works") && has_parameter("continue=") => {
                while self.mischief.lock().contains(&Mischief::HoldWorkPages) {
                    tokio::time::sleep(std::time::Duration::from_millis(50)).await;
                }
                return self.forward(request).await;
            }
            _ => return self.forward(request).await,
        };
        self.tally.count(format!("answer: {name}"));
        response
    }

    async fn forward(&self, mut request: Request<Incoming>) -> Response<Body> {
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        let Ok(uri) = format!("{}{path}", self.upstream).parse() else {
            return failure(StatusCode::BAD_REQUEST, "BadRequest");
        };
        *request.uri_mut() = uri;
        *request.version_mut() = http::Version::HTTP_2;
        request.headers_mut().remove(header::HOST);
        match self.client.request(request).await {
            Ok(response) => response.map(Either::Left),
            Err(_) => failure(StatusCode::BAD_GATEWAY, "ServiceUnavailable"),
        }
    }
}

fn status(code: StatusCode, reason: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure",
        "code": code.as_u16(), "reason": reason, "message": "injected by the fault proxy",
    })
}

fn failure(code: StatusCode, reason: &str) -> Response<Body> {
    let mut response = reply(code, &status(code, reason));
    if code == StatusCode::TOO_MANY_REQUESTS {
        response.headers_mut().insert(header::RETRY_AFTER, 1.into());
    }
    response
}

fn no_groups() -> Response<Body> {
    let list =
        json!({"apiVersion": "apidiscovery.k8s.io/v2", "kind": "APIGroupDiscoveryList", "metadata": {}, "items": []});
    let mut response = reply(StatusCode::OK, &list);
    let aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static(aggregated));
    response
}

fn reply(code: StatusCode, body: &Value) -> Response<Body> {
    let mut response = Response::new(Either::Right(Full::from(format!("{body}\n"))));
    *response.status_mut() = code;
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"));
    response
}
