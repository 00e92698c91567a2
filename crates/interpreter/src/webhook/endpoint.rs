//! Reaches a webhook over HTTPS, by URL or through a Service.

use std::{
    error::Error,
    pin::Pin,
    sync::Arc,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use flotilla_api::{
    ObjectKey,
    config::{ServiceReference, WebhookClientConfig},
};
use flotilla_tls::Roots;
use http::{Request, Uri, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use parking_lot::Mutex;
use rustls::pki_types::{CertificateDer, ServerName, pem::PemObject};
use serde_json::Value;

use crate::{
    error::Failure,
    json::{list, text},
};

/// An API server takes no larger object.
const MAX_REPLY: usize = 3 << 20;
const DEFAULT_PORT: i32 = 443;
/// How long the address found through a Service is used.
const ADDRESS_LIFETIME: Duration = Duration::from_secs(10);
const IDLE_CONNECTION_LIFETIME: Duration = Duration::from_secs(30);

/// Reads a Service from the hub: `None` if there is none, or the reason why it cannot be told.
pub type ServiceLookup =
    Arc<dyn Fn(ObjectKey) -> Pin<Box<dyn Future<Output = Result<Option<Value>, String>> + Send>> + Send + Sync>;

pub(super) struct Endpoint {
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    /// The host and port as the webhook knows itself.
    authority: String,
    path: String,
    service: Option<ServiceReference>,
    address: Mutex<Option<(String, Instant)>>,
}

impl Endpoint {
    pub(super) fn new(config: &WebhookClientConfig) -> Result<Self, Failure> {
        let url = match (&config.url, &config.service) {
            (Some(url), None) => url.clone(),
            (None, Some(ServiceReference { namespace, name, path, port })) => {
                let path = path.as_deref().unwrap_or_default().trim_start_matches('/');
                format!("https://{name}.{namespace}.svc:{}/{path}", port.unwrap_or(DEFAULT_PORT))
            }
            _ => return Err(Failure::new("clientConfig needs exactly one of url and service")),
        };
        // The URL is not quoted, as it may hold a password.
        let invalid = || Failure::new("clientConfig must give an https address without user or query");
        let url: Uri = url.parse().map_err(|_| invalid())?;
        let plain = url.scheme_str() == Some("https") && url.query().is_none();
        let authority =
            url.authority().filter(|authority| plain && !authority.as_str().contains('@')).ok_or_else(invalid)?;
        let host = ServerName::try_from(authority.host().trim_matches(['[', ']']).to_owned()).map_err(|_| invalid())?;

        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        // One call per connection at a time, so that calls that hang use up nothing that other kinds need.
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls_config(&config.ca_bundle)?)
            .https_only()
            .with_server_name_resolver(FixedServerNameResolver::new(host))
            .enable_http1()
            .wrap_connector(tcp);
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_CONNECTION_LIFETIME)
            .build(connector);
        let (authority, path) = (authority.to_string(), url.path().to_owned());
        Ok(Self { client, authority, path, service: config.service.clone(), address: Mutex::default() })
    }

    /// Sends `body` and returns that of the reply. `timeout` is only passed on; the caller enforces it.
    pub(super) async fn post(
        &self,
        body: Vec<u8>,
        timeout: Duration,
        services: Option<&ServiceLookup>,
    ) -> Result<Bytes, Failure> {
        let url = format!("https://{}{}?timeout={}s", self.address(services).await?, self.path, timeout.as_secs());
        let request = Request::post(url)
            .header(header::HOST, &self.authority)
            .header(header::ACCEPT, "application/json")
            .header(header::CONTENT_TYPE, "application/json")
            .body(Full::from(body))
            .map_err(|error| Failure::new(format!("the webhook's address is invalid: {error}")))?;
        let reply = self.client.request(request).await.map_err(|error| transport_failure(&error))?;
        if !reply.status().is_success() {
            return Err(Failure::new(format!("the webhook answered with HTTP status {}", reply.status())));
        }
        match Limited::new(reply.into_body(), MAX_REPLY).collect().await {
            Ok(body) => Ok(body.to_bytes()),
            Err(error) if error.is::<LengthLimitError>() => {
                Err(Failure::overrun(format!("the webhook answered with more than {} MiB", MAX_REPLY >> 20)))
            }
            Err(error) => Err(transport_failure(&*error)),
        }
    }

    /// The host and port to connect to.
    async fn address(&self, services: Option<&ServiceLookup>) -> Result<String, Failure> {
        let (Some(reference), Some(lookup)) = (&self.service, services) else { return Ok(self.authority.clone()) };
        if let Some((address, _)) = self.address.lock().as_ref().filter(|(_, found)| found.elapsed() < ADDRESS_LIFETIME)
        {
            return Ok(address.clone());
        }
        let service = lookup(ObjectKey::new(&reference.namespace, &reference.name)).await;
        let address = match service.map_err(|why| Failure::new("the webhook's Service cannot be read").quoting(why))? {
            Some(service) => service_address(&service["spec"], reference.port.unwrap_or(DEFAULT_PORT))?,
            None => self.authority.clone(),
        };
        *self.address.lock() = Some((address.clone(), Instant::now()));
        Ok(address)
    }
}

/// Trusts `ca_bundle`, or the system's certificates if it is empty.
fn tls_config(ca_bundle: &str) -> Result<rustls::ClientConfig, Failure> {
    let roots = if ca_bundle.is_empty() {
        Roots::of_system().ok_or("there is no caBundle, and the system has no certificates")
    } else {
        let pem = BASE64_STANDARD.decode(ca_bundle).unwrap_or_default();
        Roots::new(CertificateDer::pem_slice_iter(&pem).map_while(Result::ok).collect())
            .ok_or("caBundle is not the base64 of PEM certificates")
    };
    let config = roots.map_err(Failure::new)?.into_client_config();
    config.map_err(|error| Failure::new(format!("TLS is unavailable: {error}")))
}

fn service_address(spec: &Value, port: i32) -> Result<String, Failure> {
    let host = match (text(&spec["type"]), text(&spec["clusterIP"])) {
        ("ExternalName", _) => text(&spec["externalName"]),
        (_, "" | "None") => return Err(Failure::new("the webhook's Service has no cluster IP")),
        (_, ip) if list(&spec["ports"]).iter().any(|served| served["port"] == port) => ip,
        _ => return Err(Failure::new(format!("the webhook's Service has no port {port}"))),
    };
    Ok(if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") })
}

/// The innermost cause is the one that says something, such as "connection refused". It holds nothing of the object.
fn transport_failure(error: &(dyn Error + 'static)) -> Failure {
    let cause = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    Failure::new(format!("the webhook cannot be reached: {}", crate::error::one_line(&cause.to_string())))
}
