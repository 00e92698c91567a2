//! Certificates for the broker.

use std::{net::IpAddr, path::PathBuf, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use rustls::{
    ClientConfig, Error, InconsistentKeys, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};

use super::{File, given};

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
        #[allow(deprecated, reason = "ring is the one provider in this binary")]
        let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .with_root_certificates(self.roots()?);
        let Some((certificate, key)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let secret = PrivateKeyDer::from_pem_slice(&key.read()?).map_err(|_| key.lacks("unencrypted private key"))?;
        let unusable = |error| format!("the client certificate and key are no usable pair: {error}");
        let signer = builder.crypto_provider().key_provider.load_private_key(secret).map_err(unusable)?;
        let pair = CertifiedKey::new(certificate.certificates()?, signer);
        // The broker judges the certificate. rustls cannot read version 1, which `openssl x509 -req` often makes.
        match pair.keys_match() {
            Err(error @ Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => Err(unusable(error)),
            _ => Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(pair)))),
        }
    }

    fn roots(&self) -> Result<RootCertStore, String> {
        let mut roots = RootCertStore::empty();
        let certificates = match &self.ca {
            Some(ca) => ca.certificates()?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        roots.add_parsable_certificates(certificates);
        if roots.is_empty() { Err("there is no usable CA certificate: set caFile or caData".into()) } else { Ok(roots) }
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
        parsed.ok().filter(|certificates| !certificates.is_empty()).ok_or_else(|| self.lacks("certificate"))
    }

    fn lacks(&self, what: &str) -> String {
        let (Self::Inline(key, _) | Self::File(key, _)) = self;
        format!("{key} holds no {what} in PEM form")
    }
}
