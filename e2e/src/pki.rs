//! Throwaway certificates.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use aws_lc_rs::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, KeyUsagePurpose, PKCS_ECDSA_P521_SHA512,
    PublicKeyData, SigningKey,
};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::Value;

use crate::objects::base64;

const AUTHORITY: &str = "flotilla test authority";

/// A certificate authority and one certificate for loopback, which serves every role. All are PEM.
pub struct Pki {
    /// The authority's certificate.
    pub ca: String,
    /// A certificate for `localhost` and `127.0.0.1`.
    pub certificate: String,
    /// The certificate's private key.
    pub key: String,
    pub(crate) public_key: String,
    issuer: Issuer<'static, KeyPair>,
}

impl Pki {
    /// Makes new keys, which no other `Pki` trusts.
    pub fn generate() -> Result<Self> {
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, AUTHORITY);
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let authority_key = new_key()?;
        let ca = authority.self_signed(&authority_key)?.pem();

        let mut leaf = CertificateParams::new(["localhost".to_owned(), "127.0.0.1".to_owned()])?;
        leaf.distinguished_name.push(DnType::CommonName, "loopback");
        leaf.use_authority_key_identifier_extension = true;
        let key = new_key()?;
        let issuer = Issuer::new(authority, authority_key);
        let certificate = leaf.signed_by(&key, &issuer)?.pem();
        Ok(Self { ca, certificate, key: key.serialize_pem(), public_key: key.public_key_pem(), issuer })
    }

    /// A client certificate with all rights that expires after `lifetime`, and its key.
    pub fn administrator(&self, lifetime: Duration) -> Result<(String, String)> {
        let (mut client, key) = (CertificateParams::default(), new_key()?);
        client.distinguished_name.push(DnType::OrganizationName, "system:masters");
        client.not_after = (SystemTime::now() + lifetime).into();
        Ok((client.signed_by(&key, &self.issuer)?.pem(), key.serialize_pem()))
    }

    /// A client certificate for a Pull member's agent that expires after `lifetime`, and its key.
    pub fn agent(&self, user: &str, lifetime: Duration) -> Result<(String, String)> {
        let (mut client, key) = (CertificateParams::default(), new_key()?);
        client.distinguished_name.push(DnType::CommonName, user);
        client.distinguished_name.push(DnType::OrganizationName, "system:karmada:agents");
        client.not_after = (SystemTime::now() + lifetime).into();
        Ok((client.signed_by(&key, &self.issuer)?.pem(), key.serialize_pem()))
    }

    /// A ServiceAccount's token with these claims, signed as the API servers sign theirs.
    pub fn account_token(&self, claims: &Value) -> Result<String> {
        let encode = |part: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(part);
        let signed = format!("{}.{}", encode(br#"{"alg":"ES256"}"#), encode(claims.to_string().as_bytes()));
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes())?;
        let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, key.secret_der())?;
        Ok(format!("{signed}.{}", encode(key.sign(&SystemRandom::new(), signed.as_bytes())?.as_ref())))
    }

    /// The authority's private key, for a controller that signs certificates.
    pub fn ca_key(&self) -> String {
        self.issuer.key().serialize_pem()
    }

    /// A client certificate of X.509 version 1 with all rights, and its P-521 key. rcgen writes only version 3.
    pub fn version_1_administrator(&self) -> Result<(String, String)> {
        let sequence = |parts: &[Vec<u8>]| der(0x30, &parts.concat());
        let attribute = |id: u8, text: &str| der(0x31, &sequence(&[der(6, &[0x55, 4, id]), der(12, text.as_bytes())]));
        let (common_name, organization) = (3, 10);
        let ecdsa_with_sha256 = sequence(&[der(6, &[0x2a, 0x86, 0x48, 0xce, 0x3d, 4, 3, 2])]);
        let key = KeyPair::generate_for(&PKCS_ECDSA_P521_SHA512)?;
        let signed = sequence(&[
            der(2, &[1]),
            ecdsa_with_sha256.clone(),
            sequence(&[attribute(common_name, AUTHORITY)]),
            sequence(&[der(23, b"200101000000Z"), der(24, b"29990101000000Z")]),
            sequence(&[attribute(organization, "system:masters"), attribute(common_name, "old")]),
            key.subject_public_key_info(),
        ]);
        let signature = der(3, &[vec![0], self.issuer.key().sign(&signed)?].concat());
        let text = base64(sequence(&[signed, ecdsa_with_sha256, signature]));
        Ok((format!("-----BEGIN CERTIFICATE-----\n{text}\n-----END CERTIFICATE-----\n"), key.serialize_pem()))
    }

    /// Settings for a TLS server that presents the loopback certificate.
    pub fn server_config(&self) -> Result<Arc<ServerConfig>> {
        let chain = vec![CertificateDer::from_pem_slice(self.certificate.as_bytes())?];
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes())?;
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let config = builder.with_no_client_auth().with_single_cert(chain, key)?;
        Ok(Arc::new(config))
    }

    pub(crate) fn ca_der(&self) -> Result<Vec<u8>> {
        Ok(CertificateDer::from_pem_slice(self.ca.as_bytes())?.to_vec())
    }
}

/// A P-256 key, which costs the servers far less time than rcgen's default.
fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

/// One DER element of less than 64 KiB.
fn der(tag: u8, content: &[u8]) -> Vec<u8> {
    let head = match (content.len() as u16).to_be_bytes() {
        [0, short @ ..0x80] => vec![tag, short],
        [0, low] => vec![tag, 0x81, low],
        [high, low] => vec![tag, 0x82, high, low],
    };
    [&head, content].concat()
}
