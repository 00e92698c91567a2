//! Which certificates a server may present.

use std::sync::Arc;

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};

/// Verifies as usual, and also lets a server present one of the trusted certificates itself, as Go does.
///
/// `openssl req -x509` marks a self-signed certificate as an authority, which rustls would refuse from a server.
#[derive(Debug)]
pub struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    usual: Arc<WebPkiServerVerifier>,
}

impl Roots {
    /// Trusts `certificates`; `None` if none of them is usable.
    pub fn new(certificates: Vec<CertificateDer<'static>>) -> Option<Self> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        let usual = WebPkiServerVerifier::builder_with_provider(Arc::new(store), Arc::new(default_provider())).build();
        Some(Self { certificates, usual: usual.ok()? })
    }

    /// Trusts the system's roots, or those in `$SSL_CERT_FILE` and `$SSL_CERT_DIR`; `None` if there are none.
    pub fn of_system() -> Option<Self> {
        Self::new(rustls_native_certs::load_native_certs().certs)
    }

    /// Settings for a client that trusts these roots and presents no certificate.
    pub fn into_client_config(self) -> Result<ClientConfig, Error> {
        let builder =
            ClientConfig::builder_with_provider(Arc::new(default_provider())).with_safe_default_protocol_versions()?;
        Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(self)).with_no_client_auth())
    }
}

impl ServerCertVerifier for Roots {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.usual.verify_server_cert(presented, intermediates, name, ocsp_response, now) {
            Err(refusal) if is_about_the_chain(&refusal) && self.certificates.contains(presented) => {
                verify_server_name(&ParsedCertificate::try_from(presented)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            result => result,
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

/// These refusals come only after the certificate's dates have been found good.
fn is_about_the_chain(refusal: &Error) -> bool {
    match refusal {
        Error::InvalidCertificate(CertificateError::UnknownIssuer) => true,
        Error::InvalidCertificate(CertificateError::Other(why)) => why.to_string() == "CaUsedAsEndEntity",
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, PKCS_ECDSA_P521_SHA512};

    use super::*;

    /// An authority's self-signed certificate and one that it has issued, both for `server.test`.
    fn certificates(last_year: i32) -> [CertificateDer<'static>; 2] {
        let [authority_key, key] = [(); 2].map(|()| KeyPair::generate_for(&PKCS_ECDSA_P521_SHA512).unwrap());
        let mut leaf = CertificateParams::new(["server.test".to_owned()]).unwrap();
        leaf.not_after = rcgen::date_time_ymd(last_year, 12, 31);
        let mut authority = leaf.clone();
        authority.distinguished_name.push(DnType::CommonName, "authority");
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let own = authority.self_signed(&authority_key).unwrap();
        [own, leaf.signed_by(&key, &Issuer::new(authority, authority_key)).unwrap()].map(Into::into)
    }

    fn accepts(trusted: &CertificateDer<'static>, presented: &CertificateDer<'_>, name: &'static str) -> bool {
        let roots = Roots::new(vec![trusted.clone()]).unwrap();
        roots.verify_server_cert(presented, &[], &name.try_into().unwrap(), &[], UnixTime::now()).is_ok()
    }

    #[test]
    fn a_trusted_certificate_may_be_presented_under_its_name_until_it_expires() {
        let (valid, expired, others) = (certificates(2999), certificates(2001), certificates(2999));
        assert!(accepts(&valid[0], &valid[1], "server.test"));
        for ((valid, expired), other) in valid.iter().zip(&expired).zip(&others) {
            assert!(accepts(valid, valid, "server.test"));
            assert!(!accepts(valid, valid, "other.test"));
            assert!(!accepts(expired, expired, "server.test"));
            assert!(!accepts(valid, other, "server.test"));
        }
    }
}
