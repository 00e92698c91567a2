//! Which certificates a webhook may present.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use hyper_rustls::ConfigBuilderExt;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::CryptoProvider,
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};

use crate::error::Failure;

#[allow(deprecated, reason = "ring is the one provider that is compiled in")]
pub(super) fn crypto() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Trusts `ca_bundle`, or the system's certificates if it is empty.
pub(super) fn tls_config(ca_bundle: &str) -> Result<ClientConfig, Failure> {
    let builder = ClientConfig::builder_with_provider(crypto())
        .with_safe_default_protocol_versions()
        .map_err(|error| Failure::new(format!("TLS is unavailable: {error}")))?;
    if ca_bundle.is_empty() {
        let no_roots =
            |error| Failure::new(format!("there is no caBundle, and the system has no certificates: {error}"));
        return Ok(builder.with_native_roots().map_err(no_roots)?.with_no_client_auth());
    }
    let bundle =
        Bundle::read(ca_bundle).ok_or_else(|| Failure::new("caBundle is not the base64 of PEM certificates"))?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(bundle)).with_no_client_auth())
}

/// Verifies as usual, and also lets a webhook present a certificate of the bundle itself, as Go does.
/// `openssl req -x509` marks a self-signed certificate as an authority, which rustls would refuse from a server.
#[derive(Debug)]
struct Bundle {
    certificates: Vec<CertificateDer<'static>>,
    usual: Arc<WebPkiServerVerifier>,
}

impl Bundle {
    fn read(ca_bundle: &str) -> Option<Self> {
        let pem = BASE64_STANDARD.decode(ca_bundle).ok()?;
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(&pem).map_while(Result::ok).collect();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        let usual = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), crypto()).build().ok()?;
        Some(Self { certificates, usual })
    }
}

impl ServerCertVerifier for Bundle {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.usual.verify_server_cert(presented, intermediates, name, ocsp_response, now) {
            Err(refusal) if is_for_being_an_authority(&refusal) && self.certificates.contains(presented) => {
                verify_server_name(&ParsedCertificate::try_from(presented)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}

/// This refusal comes only after the certificate's dates have been found good.
fn is_for_being_an_authority(refusal: &Error) -> bool {
    matches!(refusal, Error::InvalidCertificate(CertificateError::Other(why)) if why.to_string() == "CaUsedAsEndEntity")
}
