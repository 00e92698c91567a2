//! Serves `/metrics`, `/healthz` and `/readyz`.

use std::{
    fmt, io,
    net::{Ipv4Addr, Ipv6Addr},
    str::FromStr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::{
    Router,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use prometheus::TextEncoder;
use tokio::{net::TcpListener, task::JoinSet};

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
    _servers: JoinSet<io::Result<()>>,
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
                servers.spawn(axum::serve(listener, routes).into_future());
            }
        }
        Ok(Self { ready, _servers: servers })
    }

    /// Makes `/readyz` succeed.
    pub fn set_ready(&self) {
        self.ready.store(true, Ordering::Relaxed);
    }
}

async fn scrape() -> impl IntoResponse {
    let text = TextEncoder::new().encode_to_string(&prometheus::gather());
    text.map(|text| ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text))
        .map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_pods_are_given_them() {
        let read = |text: &str| text.parse::<BindAddress>().map(|address| address.0).ok();
        assert_eq!(read(":8080"), Some(Some((String::new(), 8080))));
        assert_eq!(read("[fd00::1]:80"), Some(Some(("fd00::1".into(), 80))));
        assert_eq!(read("fd00::1:80"), read("[fd00::1]:80"));
        assert_eq!((read("0"), read("8080"), read("host:port")), (Some(None), None, None));
    }
}
