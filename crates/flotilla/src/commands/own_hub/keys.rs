//! The content of the hub's Secrets. What exists stays, and only what is missing is made.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
    PKCS_ECDSA_P256_SHA256, PKCS_RSA_SHA256,
};
use serde_json::json;

/// The files of one Secret.
pub(super) type Files = BTreeMap<String, String>;

pub(super) const ENCRYPTION_KEY: &str = "encryption.key";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const LIFETIME_DAYS: u32 = 3650;

/// Works hold the Secrets that are sent, and override policies the values that they put into those.
const ENCRYPTED: [&str; 4] = [
    "secrets",
    "works.work.karmada.io",
    "overridepolicies.policy.karmada.io",
    "clusteroverridepolicies.policy.karmada.io",
];

/// Who reaches the hub, and where.
#[derive(clap::Args)]
pub(super) struct Access {
    /// The host name of the hub's Service
    #[arg(long)]
    service_host: String,
    /// The port on which the API server listens in its pod
    #[arg(long)]
    port: u16,
    /// Where users reach the hub
    #[arg(long)]
    external_url: String,
    /// The host of that URL
    #[arg(long)]
    external_host: String,
    /// The host names of etcd's members
    #[arg(long, value_delimiter = ',')]
    etcd_hosts: Vec<String>,
    /// The manager's user name on the hub
    #[arg(long)]
    manager: String,
}

/// The Secrets of the hub's servers, of its administrator and of the manager.
pub(super) struct Secrets {
    pub(super) hub: Files,
    pub(super) admin: Files,
    pub(super) manager: Files,
}

/// `hub` is what the servers' Secret holds now.
pub(super) fn complete(mut hub: Files, access: &Access) -> Result<Secrets> {
    certify(&mut hub, "", "flotilla-hub", &[access.service_host.clone(), access.external_host.clone()])?;
    // With an authority of its own, no certificate for the API server opens etcd.
    certify(&mut hub, "etcd-", "flotilla-hub-etcd", &access.etcd_hosts)?;
    // The API server cannot read an elliptic key in the form that rcgen writes.
    keep_or_make(&mut hub, "accounts.key", || Ok(KeyPair::generate_for(&PKCS_RSA_SHA256)?.serialize_pem()))?;

    let key = keep_or_make(&mut hub, ENCRYPTION_KEY, || Ok(BASE64_STANDARD.encode(random()?)))?;
    let (secretbox, clear) = (json!({"secretbox": {"keys": [{"name": "1", "secret": key}]}}), json!({"identity": {}}));
    // The first provider writes, and both read.
    for (file, providers) in [("encrypt.json", [&secretbox, &clear]), ("decrypt.json", [&clear, &secretbox])] {
        let config = json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration",
            "resources": [{"resources": ENCRYPTED, "providers": providers}]});
        hub.insert(file.into(), config.to_string());
    }

    let mut token = |file| keep_or_make(&mut hub, file, || Ok(BASE64_URL_SAFE_NO_PAD.encode(random()?)));
    let (admin, collector, manager) = (token("admin.token")?, token("collector.token")?, token("manager.token")?);
    let users = [
        format!("{admin},admin,admin,system:masters"),
        format!("{collector},collector,collector,system:masters"),
        format!("{manager},{},manager,system:serviceaccounts", access.manager),
    ];
    hub.insert("tokens.csv".into(), users.join("\n"));

    let ca = hub.get("ca.crt").cloned().unwrap_or_default();
    let (service, local) =
        (format!("https://{}:443", access.service_host), format!("https://127.0.0.1:{}", access.port));
    hub.insert("collector.kubeconfig".into(), kubeconfig(&local, &ca, &collector));
    let admin = Files::from([
        ("kubeconfig".into(), kubeconfig(&access.external_url, &ca, &admin)),
        ("in-cluster".into(), kubeconfig(&service, &ca, &admin)),
    ]);
    Ok(Secrets { hub, admin, manager: Files::from([("kubeconfig".into(), kubeconfig(&service, &ca, &manager))]) })
}

/// The names of the keys and tokens in `after` that `before` does not have.
pub(super) fn made<'a>(before: &Files, after: &'a Files) -> Vec<&'a str> {
    let is_new = |name: &&str| before.get(*name) != after.get(*name);
    after
        .keys()
        .map(String::as_str)
        .filter(|name| name.ends_with(".key") || name.ends_with(".token"))
        .filter(is_new)
        .collect()
}

fn keep_or_make(files: &mut Files, name: &str, make: impl FnOnce() -> Result<String>) -> Result<String> {
    let content = files.get(name).cloned().map_or_else(make, Ok)?;
    files.insert(name.into(), content.clone());
    Ok(content)
}

fn random() -> Result<[u8; 32]> {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes).ok().context("the system gives no random numbers")?;
    Ok(bytes)
}

/// Sees to an authority, and to its certificate for `hosts` and loopback, in the files that begin with `prefix`.
fn certify(files: &mut Files, prefix: &str, name: &str, hosts: &[String]) -> Result<()> {
    let [ca_crt, ca_key, tls_crt, tls_key, certified] =
        ["ca.crt", "ca.key", "tls.crt", "tls.key", "hosts"].map(|file| format!("{prefix}{file}"));
    if !files.contains_key(&ca_key) {
        let (mut authority, key) =
            (params(&format!("{name}-ca"), &[])?, KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?);
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.key_usages.push(KeyUsagePurpose::KeyCertSign);
        files.insert(ca_crt.clone(), authority.self_signed(&key)?.pem());
        files.insert(ca_key.clone(), key.serialize_pem());
        files.remove(&certified);
    }
    let wanted = hosts.join(",");
    if files.get(&certified) == Some(&wanted) && files.contains_key(&tls_key) && files.contains_key(&tls_crt) {
        return Ok(());
    }

    let file = |name: &str| files.get(name).map_or("", String::as_str);
    let issuer = KeyPair::from_pem(file(&ca_key)).and_then(|key| Issuer::from_ca_cert_pem(file(&ca_crt), key));
    // The parser's message could quote the key.
    let issuer =
        issuer.ok().with_context(|| format!("{ca_crt} and {ca_key} are not a certificate and a key in PEM"))?;
    let mut server = params(name, &[hosts, &["localhost".into(), "127.0.0.1".into()]].concat())?;
    server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    server.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
    files.extend([
        (tls_crt, server.signed_by(&key, &issuer)?.pem()),
        (tls_key, key.serialize_pem()),
        (certified, wanted),
    ]);
    Ok(())
}

fn params(name: &str, hosts: &[String]) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts).with_context(|| format!("cannot certify {}", hosts.join(", ")))?;
    params.distinguished_name.push(DnType::CommonName, name);
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    // Other clocks may be behind.
    params.not_before = (SystemTime::now() - DAY).into();
    params.not_after = (SystemTime::now() + DAY * LIFETIME_DAYS).into();
    Ok(params)
}

fn kubeconfig(server: &str, ca: &str, token: &str) -> String {
    let name = "flotilla-hub";
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": {"server": server, "certificate-authority-data": BASE64_STANDARD.encode(ca)}}],
        "users": [{"name": name, "user": {"token": token}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    });
    format!("{config:#}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_keys_and_tokens_that_differ_count_as_made() {
        let files =
            |pairs: &[(&str, &str)]| pairs.iter().map(|&(name, content)| (name.into(), content.into())).collect();
        let before = files(&[("ca.key", "a"), ("tls.key", "b")]);
        let after = files(&[("admin.token", "c"), ("ca.key", "a"), ("tls.crt", "d"), ("tls.key", "e")]);
        assert_eq!(made(&before, &after), ["admin.token", "tls.key"]);
    }
}
