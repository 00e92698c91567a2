//! Opens the byte stream to a server, directly or through a proxy.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderValue, Uri};
use hyper_rustls::{HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::{
    client::legacy::connect::{
        HttpConnector,
        proxy::{SocksV5, Tunnel},
    },
    rt::TokioIo,
};
use percent_encoding::percent_decode_str;
use tokio::net::TcpStream;
use tower::{BoxError, ServiceExt, util::BoxCloneSyncService};

use crate::Error;

pub(crate) type Dialer = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

/// `tls` is used for an `https` proxy only; the server's own TLS goes on top of the stream.
pub(crate) fn dialer(proxy: Option<&Uri>, headers: &HeaderMap, tls: &rustls::ClientConfig) -> Result<Dialer, Error> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(Duration::from_secs(10)));
    tcp.set_keepalive(Some(Duration::from_secs(30)));
    let Some(proxy) = proxy else {
        return Ok(Dialer::new(tcp.map_response(MaybeHttpsStream::Http).map_err(BoxError::from)));
    };
    match proxy.scheme_str() {
        Some("socks5" | "socks5h") => {
            let mut socks = SocksV5::new(proxy.clone(), tcp);
            if let Some((user, password)) = credentials(proxy) {
                socks = socks.with_auth(user, password);
            }
            Ok(Dialer::new(socks.map_response(MaybeHttpsStream::Http).map_err(BoxError::from)))
        }
        Some("http" | "https") => {
            let to_proxy = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http().enable_http1();
            let mut tunnel = Tunnel::new(proxy.clone(), to_proxy.wrap_connector(tcp)).with_headers(headers.clone());
            let basic = |(user, password)| format!("Basic {}", STANDARD.encode(format!("{user}:{password}")));
            if let Some(auth) = credentials(proxy).and_then(|found| HeaderValue::try_from(basic(found)).ok()) {
                tunnel = tunnel.with_auth(auth);
            }
            Ok(Dialer::new(tunnel.map_err(BoxError::from)))
        }
        _ => Err(Error::BadRequest("the proxy URL must start with http://, https:// or socks5://".into())),
    }
}

fn credentials(proxy: &Uri) -> Option<(String, String)> {
    let (userinfo, _) = proxy.authority()?.as_str().rsplit_once('@')?;
    let (user, password) = userinfo.split_once(':').unwrap_or((userinfo, ""));
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decode(user), decode(password)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn proxy_credentials_are_unescaped() {
        let found = credentials(&Uri::from_static("http://me:p%40ss%3A1@proxy.example:3128"));
        assert_eq!(found, Some(("me".into(), "p@ss:1".into())));
        assert_eq!(credentials(&Uri::from_static("http://proxy.example:3128")), None);
    }
}
