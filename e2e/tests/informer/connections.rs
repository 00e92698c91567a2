//! Kubeconfigs that kubectl accepts: their credentials, certificates and proxies.

use std::{fs, time::Duration};

use anyhow::ensure;
use flotilla_api::ObjectKey;
use flotilla_e2e::{
    ApiServer, ConnectProxy, HttpsServer, Pki, Result,
    kinds::CONFIG_MAP,
    objects::{self, With, base64},
    until,
};
use flotilla_informer::{Client, Fence, ListOptions, RateLimit};
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, PKCS_ECDSA_P521_SHA512};
use serde_json::{Value, json};

use crate::{CONFIG_MAPS, Informer, SERVER};

/// The informer with the server's usual kubeconfig, but for the fields of `cluster` and with another `user`.
fn connect(api: &ApiServer, cluster: Value, user: Value) -> Result<Informer> {
    let mut file: Value = serde_json::from_slice(&fs::read(api.kubeconfig(&format!("unused{}", fastrand::u32(..)))?)?)?;
    file["clusters"][0]["cluster"] = file["clusters"][0]["cluster"].take().with(cluster);
    file["users"][0]["user"] = user;
    let config = kube::Config::try_from(serde_json::from_value::<kube::config::Kubeconfig>(file)?)?;
    let client = Client::hub(&config.into(), RateLimit::NONE, Fence::default())?;
    Ok(Informer { client, runtime: tokio::runtime::Runtime::new()? })
}

fn read(informer: &Informer) -> Result<()> {
    informer.runtime.block_on(informer.client.get(&CONFIG_MAPS, &ObjectKey::new("default", "any")))?;
    Ok(())
}

/// A user whose exec plugin prints the file `name`, which now grants `status`.
fn grant(api: &ApiServer, name: &str, status: Value) -> Result<Value> {
    let version = "client.authentication.k8s.io/v1";
    let file = api
        .site()
        .write(name, json!({"apiVersion": version, "kind": "ExecCredential", "status": status}).to_string())?;
    Ok(json!({"exec": {"apiVersion": version, "command": "cat", "args": [file], "interactiveMode": "Never"}}))
}

#[test]
fn an_exec_plugins_certificate_is_renewed_when_it_expires() -> Result<()> {
    SERVER.test(|api, ns| {
        let issue = |seconds| {
            let (certificate, key) = api.site().pki().administrator(Duration::from_secs(seconds))?;
            anyhow::Ok(json!({"clientCertificateData": certificate, "clientKeyData": key}))
        };
        let short = issue(3)?;
        let fixed = json!({
            "client-certificate-data": base64(short["clientCertificateData"].as_str().unwrap_or_default()),
            "client-key-data": base64(short["clientKeyData"].as_str().unwrap_or_default()),
        });
        let (renewing, fixed) = (connect(api, json!({}), grant(api, ns, short)?)?, connect(api, json!({}), fixed)?);
        grant(api, ns, issue(3600)?)?;
        let store = renewing.synced(&CONFIG_MAPS, ns)?;

        until("the first certificate to expire", || Ok(read(&fixed).is_err()))?;
        renewing.runtime.block_on(renewing.client.create(&objects::config_map(ns, "ours", json!({}))))?;
        api.create(&objects::config_map(ns, "theirs", json!({})))?;
        until("the watch", || Ok(store.list().len() == 2))
    })
}

#[test]
fn a_refused_token_is_read_again_from_its_plugin_or_file() -> Result<()> {
    SERVER.test(|api, ns| {
        let from_plugin = |token: &str| grant(api, ns, json!({"token": token}));
        let from_file = |token: &str| Ok(json!({"tokenFile": api.site().write(ns, format!("{token}\n"))?}));
        // One request, where discovery sends two: the server closes a connection after a 401, which can cut the other.
        let probe = |it: &Informer| it.runtime.block_on(it.client.probe("/api", Duration::from_secs(30)));
        for user in [&from_plugin as &dyn Fn(&str) -> Result<Value>, &from_file] {
            let informer = connect(api, json!({}), user("revoked")?)?;
            user("manager")?;
            probe(&informer)?;
            read(&informer)?;
        }
        let revoked = connect(api, json!({}), from_plugin("revoked")?)?;
        ensure!(probe(&revoked).is_err_and(|error| error.to_string().contains("Unauthorized")));
        ensure!(connect(api, json!({}), json!({"token": "two\nlines"})).is_err());
        Ok(())
    })
}

#[test]
fn a_client_certificate_may_be_of_version_1_with_a_p521_key() -> Result<()> {
    SERVER.test(|api, _| {
        let (certificate, key) = api.site().pki().version_1_administrator()?;
        read(&connect(
            api,
            json!({}),
            json!({"client-certificate-data": base64(certificate), "client-key-data": base64(key)}),
        )?)
    })
}

#[test]
fn a_server_may_present_a_self_signed_authority_with_a_p521_key() -> Result<()> {
    SERVER.test(|api, _| {
        let (mut pki, key) = (Pki::generate()?, KeyPair::generate_for(&PKCS_ECDSA_P521_SHA512)?);
        let mut own = CertificateParams::new(["127.0.0.1".to_owned()])?;
        own.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        (pki.certificate, pki.key) = (own.self_signed(&key)?.pem(), key.serialize_pem());
        let server = HttpsServer::start(&pki, |_, _| (200, json!("ok")))?;
        let answers = |trusted: &str| {
            let url = format!("https://127.0.0.1:{}", server.port());
            let informer =
                connect(api, json!({"server": url, "certificate-authority-data": base64(trusted)}), json!({}))?;
            anyhow::Ok(informer.runtime.block_on(informer.client.probe("/readyz", Duration::from_secs(30))).is_ok())
        };
        assert_eq!([answers(&pki.certificate)?, answers(&pki.ca)?], [true, false]);
        Ok(())
    })
}

#[test]
fn lists_are_compressed_unless_the_kubeconfig_says_otherwise() -> Result<()> {
    SERVER.test(|api, ns| {
        const SIZE: usize = 900_000;
        api.create(&objects::config_map(ns, "large", json!({"v": "x".repeat(SIZE)})))?;
        for is_disabled in [false, true] {
            let proxy = ConnectProxy::start(api)?;
            let cluster = json!({"proxy-url": proxy.url(), "disable-compression": is_disabled});
            let informer = connect(api, cluster, json!({"token": "manager"}))?;
            let listed =
                informer.runtime.block_on(informer.client.list(&CONFIG_MAPS, &ListOptions::all().in_namespace(ns)))?;
            assert_eq!(listed[0].to_value()?["data"], api.field(CONFIG_MAP, ns, "large", "/data")?);
            assert_eq!(proxy.downloaded() > SIZE / 2, is_disabled, "{} bytes", proxy.downloaded());
        }
        Ok(())
    })
}
