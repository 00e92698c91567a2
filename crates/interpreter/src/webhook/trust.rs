//! Which certificates a webhook may present.

use base64::{Engine, prelude::BASE64_STANDARD};
use flotilla_tls::Roots;
use rustls::{
    ClientConfig,
    pki_types::{CertificateDer, pem::PemObject},
};

use crate::error::Failure;

/// Trusts `ca_bundle`, or the system's certificates if it is empty.
pub(super) fn tls_config(ca_bundle: &str) -> Result<ClientConfig, Failure> {
    let roots = if ca_bundle.is_empty() {
        Roots::of_system().ok_or("there is no caBundle, and the system has no certificates")
    } else {
        let pem = BASE64_STANDARD.decode(ca_bundle).unwrap_or_default();
        Roots::new(CertificateDer::pem_slice_iter(&pem).map_while(Result::ok).collect())
            .ok_or("caBundle is not the base64 of PEM certificates")
    };
    roots
        .map_err(Failure::new)?
        .into_client_config()
        .map_err(|error| Failure::new(format!("TLS is unavailable: {error}")))
}
