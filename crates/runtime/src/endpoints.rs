//! Serves `/metrics`, `/healthz` and `/readyz`.

use std::{
    collections::VecDeque,
    fmt, io,
    net::{Ipv4Addr, Ipv6Addr},
    str::FromStr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{
    Router,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
    serve::Listener,
};
use hyper::server::conn::http1;
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use prometheus::TextEncoder;
use tokio::{net::TcpListener, task::JoinSet, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::printable::escaped;

/// How long a connection may take over its one request and the answer. This is Prometheus' default scrape timeout.
const CONNECTION_DEADLINE: Duration = Duration::from_secs(10);
/// Beyond this many on a port, the oldest is dropped: idle ones can neither use up file descriptors nor keep a probe out.
const MOST_CONNECTIONS: usize = 128;

/// Where to listen: `host:port`, `:port` for all interfaces, or `0` for nowhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BindAddress(Option<(String, u16)>);

impl FromStr for BindAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if matches!(text, "0" | "") {
            return Ok(Self(None));
        }
        let parts = text.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
        let (host, port) = parts.ok_or("expected host:port, :port, or 0 to switch it off")?;
        Ok(Self(Some((host.trim_matches(['[', ']']).to_owned(), port))))
    }
}

impl fmt::Display for BindAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_ref().map_or(Ok(()), |(host, port)| write!(f, "{host}:{port}"))
    }
}

impl BindAddress {
    async fn listen(&self) -> io::Result<Option<TcpListener>> {
        let listener = match &self.0 {
            None => return Ok(None),
            Some((host, port)) if !host.is_empty() => TcpListener::bind((host.as_str(), *port)).await,
            Some((_, port)) => match TcpListener::bind((Ipv6Addr::UNSPECIFIED, *port)).await {
                Ok(both_families) => Ok(both_families),
                Err(_) => TcpListener::bind((Ipv4Addr::UNSPECIFIED, *port)).await,
            },
        };
        listener.map(Some).map_err(|error| io::Error::new(error.kind(), format!("cannot listen on {self}: {error}")))
    }
}

/// The HTTP servers, which run until this is dropped.
pub struct Endpoints {
    ready: Arc<AtomicBool>,
    _servers: JoinSet<()>,
}

impl Endpoints {
    /// Starts serving, not yet ready. The two addresses may be the same.
    pub async fn serve(metrics: &BindAddress, probes: &BindAddress) -> io::Result<Self> {
        let ready = Arc::new(AtomicBool::new(false));
        let readiness = ready.clone();
        let readyz = async move || match readiness.load(Ordering::Relaxed) {
            true => (StatusCode::OK, "ok"),
            false => (StatusCode::SERVICE_UNAVAILABLE, "starting"),
        };
        let probe_routes = Router::new().route("/healthz", get(async || "ok")).route("/readyz", get(readyz));
        let metric_routes = Router::new().route("/metrics", get(scrape));
        let sites = if metrics == probes {
            vec![(metrics, metric_routes.merge(probe_routes))]
        } else {
            vec![(metrics, metric_routes), (probes, probe_routes)]
        };
        let mut servers = JoinSet::new();
        for (address, routes) in sites {
            if let Some(listener) = address.listen().await? {
                servers.spawn(accept(listener, routes));
            }
        }
        Ok(Self { ready, _servers: servers })
    }

    /// Makes `/readyz` succeed.
    pub fn set_ready(&self) {
        self.ready.store(true, Ordering::Relaxed);
    }
}

async fn accept(mut listener: impl Listener, routes: Router) {
    let mut connections = VecDeque::<AbortOnDropHandle<_>>::new();
    loop {
        let (stream, _) = listener.accept().await;
        let service = TowerToHyperService::new(routes.clone());
        let connection = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
        connections.retain(|connection| !connection.is_finished());
        if connections.len() == MOST_CONNECTIONS {
            connections.pop_front();
        }
        connections.push_back(AbortOnDropHandle::new(tokio::spawn(timeout(CONNECTION_DEADLINE, connection))));
    }
}

/// Label values may be users' text, such as the kind of a manifest. The encoder escapes only their line feeds.
fn without_controls(exposition: &str) -> String {
    escaped(exposition, |character| match character {
        '\n' => "\n".into(),
        _ => format!("\\{}", character.escape_unicode()),
    })
}

async fn scrape() -> impl IntoResponse {
    let text = TextEncoder::new().encode_to_string(&prometheus::gather()).map(|text| without_controls(&text));
    text.map(|text| ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text))
        .map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex},
        sync::mpsc,
        time::Instant,
    };

    use super::*;

    /// Connections in memory, with which the paused clock moves only when nothing is on its way.
    struct Pipes(mpsc::UnboundedReceiver<DuplexStream>);

    impl Listener for Pipes {
        type Io = DuplexStream;
        type Addr = ();

        async fn accept(&mut self) -> (DuplexStream, ()) {
            (self.0.recv().await.unwrap(), ())
        }

        fn local_addr(&self) -> io::Result<()> {
            Ok(())
        }
    }

    #[tokio::test(start_paused = true)]
    async fn idle_and_half_sent_connections_are_dropped_and_keep_no_scrape_out() {
        flotilla_informer::metrics::int_gauge("kinds", "Kinds.", &["kind"])
            .with_label_values(&["\x1b[2J\u{202e}"])
            .set(1);
        let (dial, pipes) = mpsc::unbounded_channel();
        let _server = AbortOnDropHandle::new(tokio::spawn(accept(Pipes(pipes), Router::new().route("/", get(scrape)))));
        let send = async |request: &str| {
            let (mut client, server) = duplex(1024);
            dial.send(server).unwrap();
            client.write_all(request.as_bytes()).await.unwrap();
            client
        };
        let began = Instant::now();
        let read_until_closed = async |mut client: DuplexStream| {
            let mut answer = String::new();
            client.read_to_string(&mut answer).await.unwrap();
            (answer, began.elapsed())
        };
        let mut idle = VecDeque::new();
        for _ in 0..MOST_CONNECTIONS {
            idle.push_back(send("").await);
        }
        let half_sent = send("GET / HTTP/1.1\r\nHost: a").await;

        let (answer, took) = read_until_closed(send("GET / HTTP/1.1\r\nHost: a\r\n\r\n").await).await;
        assert!(answer.contains(r#"kinds{kind="\\u{1b}[2J\\u{202e}"} 1"#) && took.is_zero(), "{answer}");
        assert_eq!(read_until_closed(idle.pop_front().unwrap()).await.1, Duration::ZERO);
        for client in [half_sent, idle.pop_back().unwrap()] {
            assert_eq!(read_until_closed(client).await.1, CONNECTION_DEADLINE);
        }
    }

    #[test]
    fn addresses_are_read_as_pods_are_given_them() {
        let read = |text: &str| text.parse::<BindAddress>().map(|address| address.0).ok();
        assert_eq!(read(":8080"), Some(Some((String::new(), 8080))));
        assert_eq!(read("[fd00::1]:80"), Some(Some(("fd00::1".into(), 80))));
        assert_eq!(read("fd00::1:80"), read("[fd00::1]:80"));
        assert_eq!((read("0"), read("8080"), read("host:port")), (Some(None), None, None));
    }
}
