//! The certificate that a client presents.

use std::sync::Arc;

use rustls::{
    Error, InconsistentKeys,
    client::ResolvesClientCert,
    crypto::aws_lc_rs::sign::any_supported_type,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};

/// What is wrong with a client certificate or its key. It quotes neither.
#[derive(Debug, thiserror::Error)]
pub enum IdentityError {
    /// The certificate cannot be read.
    #[error("the client certificate is no certificate in PEM form")]
    Certificate,
    /// The key cannot be read.
    #[error("the client key is no unencrypted private key in PEM form")]
    Key,
    /// The key is of an unsupported type, or is not the certificate's.
    #[error("the client certificate and key are no usable pair: {0}")]
    Pair(#[from] Error),
}

/// Presents the PEM certificates of `chain`, and signs with the PEM `key`.
pub fn identity(chain: &[u8], key: &[u8]) -> Result<Arc<dyn ResolvesClientCert>, IdentityError> {
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(chain).collect();
    let chain = chain.ok().filter(|chain| !chain.is_empty()).ok_or(IdentityError::Certificate)?;
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| IdentityError::Key)?;
    let pair = CertifiedKey::new(chain, any_supported_type(&key)?);
    // The server judges the certificate. rustls cannot read version 1, which `openssl x509 -req` often makes.
    match pair.keys_match() {
        Err(error @ Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => Err(error.into()),
        _ => Ok(Arc::new(SingleCertAndKey::from(pair))),
    }
}
