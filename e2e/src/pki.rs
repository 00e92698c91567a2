//! Throwaway certificates.

use std::sync::Arc;

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, KeyUsagePurpose};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

/// A certificate authority and one certificate for loopback, which serves every role. All are PEM.
pub struct Pki {
    /// The authority's certificate.
    pub ca: String,
    /// A certificate for `localhost` and `127.0.0.1`.
    pub certificate: String,
    /// The certificate's private key.
    pub key: String,
    pub(crate) public_key: String,
}

impl Pki {
    /// Makes new keys, which no other `Pki` trusts.
    pub fn generate() -> Result<Self> {
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "flotilla test authority");
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let authority_key = KeyPair::generate()?;
        let ca = authority.self_signed(&authority_key)?.pem();

        let mut leaf = CertificateParams::new(["localhost".to_owned(), "127.0.0.1".to_owned()])?;
        leaf.distinguished_name.push(DnType::CommonName, "loopback");
        leaf.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let certificate = leaf.signed_by(&key, &Issuer::new(authority, authority_key))?.pem();
        Ok(Self { ca, certificate, key: key.serialize_pem(), public_key: key.public_key_pem() })
    }

    /// Settings for a TLS server that presents the loopback certificate.
    pub fn server_config(&self) -> Result<Arc<ServerConfig>> {
        let chain = vec![CertificateDer::from_pem_slice(self.certificate.as_bytes())?];
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes())?;
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, which loopback tests do not need")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let config = builder.with_no_client_auth().with_single_cert(chain, key)?;
        Ok(Arc::new(config))
    }

    pub(crate) fn ca_der(&self) -> Result<Vec<u8>> {
        Ok(CertificateDer::from_pem_slice(self.ca.as_bytes())?.to_vec())
    }
}
