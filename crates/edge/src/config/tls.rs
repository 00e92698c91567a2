//! Certificates for the broker.

use std::{net::IpAddr, path::PathBuf};

use base64::{Engine, prelude::BASE64_STANDARD};
use flotilla_tls::Roots;
use rustls::{
    ClientConfig,
    pki_types::{CertificateDer, pem::PemObject},
};

use super::file::{File, given};

/// The port that IANA has assigned to MQTT over TLS.
const TLS_PORT: u16 = 8883;

/// Whom to trust, and who we are.
#[derive(Clone)]
pub(crate) struct Tls {
    ca: Option<Pem>,
    identity: Option<(Pem, Pem)>,
}

/// PEM text, with the key of the config file that gave it.
#[derive(Clone)]
enum Pem {
    Inline(String, Vec<u8>),
    File(String, PathBuf),
}

impl Tls {
    /// `None` means plain TCP.
    pub(super) fn of(file: &File, host: &str, port: u16) -> Result<Option<Self>, String> {
        let ca = Pem::of("ca", &file.ca_data, &file.ca_file)?;
        let certificate = Pem::of("clientCert", &file.client_cert_data, &file.client_cert_file)?;
        let key = Pem::of("clientKey", &file.client_key_data, &file.client_key_file)?;
        if certificate.is_some() != key.is_some() {
            return Err("a client certificate and its key must be given together".into());
        }
        let has_certificates = ca.is_some() || key.is_some();
        if has_certificates && file.plain_text == Some(true) {
            return Err("plainText cannot be true beside a CA or a client certificate".into());
        }
        if !has_certificates && file.plain_text.unwrap_or_else(|| is_plain_by_default(host, port)) {
            return Ok(None);
        }
        let tls = Self { ca, identity: certificate.zip(key) };
        tls.client_config()?;
        Ok(Some(tls))
    }

    /// Reads the files anew, so that each connection uses the certificates of its day.
    pub(crate) fn client_config(&self) -> Result<ClientConfig, String> {
        let roots = match &self.ca {
            Some(ca) => Roots::new(ca.certificates()?),
            None => Roots::of_system(),
        };
        let roots = roots.ok_or("there is no usable CA certificate: set caFile or caData")?;
        let mut config = roots.into_client_config().map_err(|error| error.to_string())?;
        if let Some((certificate, key)) = &self.identity {
            let identity = flotilla_tls::identity(&certificate.read()?, &key.read()?);
            config.client_auth_cert_resolver = identity.map_err(|error| error.to_string())?;
        }
        Ok(config)
    }
}

/// Whether the connection stays on this machine, and the port does not ask for TLS.
fn is_plain_by_default(host: &str, port: u16) -> bool {
    let is_loopback = host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    is_loopback && port != TLS_PORT
}

impl Pem {
    fn of(stem: &str, data: &Option<String>, file: &Option<String>) -> Result<Option<Self>, String> {
        let Some(data) = given(data) else {
            return Ok(given(file).map(|path| Self::File(format!("{stem}File"), path.into())));
        };
        let decoded = BASE64_STANDARD.decode(data.split_whitespace().collect::<String>());
        Ok(Some(Self::Inline(format!("{stem}Data"), decoded.map_err(|_| format!("{stem}Data is not base64"))?)))
    }

    fn read(&self) -> Result<Vec<u8>, String> {
        match self {
            Self::Inline(_, bytes) => Ok(bytes.clone()),
            // The path is not repeated, as it may be a key that was pasted into the wrong field.
            Self::File(key, path) => super::read(path).map_err(|error| format!("cannot read {key}: {error}")),
        }
    }

    fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, String> {
        let parsed: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&self.read()?).collect();
        let (Self::Inline(key, _) | Self::File(key, _)) = self;
        let certificates = parsed.ok().filter(|certificates| !certificates.is_empty());
        certificates.ok_or_else(|| format!("{key} holds no certificate in PEM form"))
    }
}
