//! `flotilla join`: gives the hub an account on a member, and registers the member as a Cluster. Safe to repeat.

mod edge;
mod member;
mod objects;

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use flotilla_api::{
    ObjectKey,
    cluster::{Cluster, SyncMode},
    names::CLUSTER_NAMESPACE,
};
use flotilla_inspect::HubReader;
use serde_json::{Value, json};

pub(super) use self::member::{MemberAdmin, MemberFlags, cluster_name};
use self::{
    member::{identity, token_in},
    objects::{NAMESPACE, SECRET, ensure_object},
};
use super::{hub::HubFlags, output::say};

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The name that the member gets on the hub
    #[arg(value_parser = cluster_name)]
    name: String,
    #[command(flatten)]
    member: MemberFlags,
    /// The member's address as the manager reaches it, if that is not the one in its kubeconfig
    #[arg(long, value_name = "URL")]
    cluster_endpoint: Option<String>,
    #[command(flatten)]
    edge: edge::EdgeFlags,
    #[command(flatten)]
    hub: HubFlags,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    let name = &flags.name;
    if flags.edge.edge {
        return edge::run(name, &flags.edge, &flags.hub.connect().await?).await;
    }
    let member = flags.member.connect(name).await?;
    let member = member.context("name the member with --cluster-kubeconfig or --cluster-context")?;
    let hub = flags.hub.connect().await?;
    // The kubeconfig's proxy belongs to the kubeconfig's address.
    let proxy = member.config.proxy_url.as_ref().filter(|_| flags.cluster_endpoint.is_none());
    let endpoint = flags.cluster_endpoint.unwrap_or_else(|| member.config.cluster_url.to_string());
    let endpoint = endpoint.trim_end_matches('/');
    check_is_free(&hub, name, &member, endpoint).await?;

    let secret_key = ObjectKey::new(CLUSTER_NAMESPACE, name);
    let stored = hub.get::<Value>(&SECRET, &secret_key).await?;
    let token = member.token(stored.as_ref().and_then(token_in)).await?;
    let data = json!({
        "token": STANDARD.encode(token),
        "caBundle": authorities(&member.config).map(|pem| STANDARD.encode(pem)),
        "tlsServerName": member.config.tls_server_name.as_ref().map(|name| STANDARD.encode(name)),
    });
    ensure_object(&hub.client, &NAMESPACE, &ObjectKey::global(CLUSTER_NAMESPACE), json!({})).await?;
    // The Secret comes first, or the Cluster would start out as misconfigured.
    ensure_object(&hub.client, &SECRET, &secret_key, json!({"data": data})).await?;
    let mut spec = json!({
        "id": member.id, "syncMode": "Push", "apiEndpoint": endpoint,
        "secretRef": {"namespace": CLUSTER_NAMESPACE, "name": name},
        "insecureSkipTLSVerification": member.config.accept_invalid_certs.then_some(true),
    });
    if let Some(proxy) = proxy {
        // A Cluster cannot name socks5h, which means the same to Go and to flotilla.
        spec["proxyURL"] = proxy.to_string().trim_end_matches('/').replacen("socks5h://", "socks5://", 1).into();
    }
    let uid = ensure_object(&hub.client, &Cluster::GVK, &ObjectKey::global(name), json!({"spec": spec})).await?;
    let owner =
        json!({"apiVersion": Cluster::GVK.api_version(), "kind": Cluster::GVK.kind(), "name": name, "uid": uid});
    ensure_object(&hub.client, &SECRET, &secret_key, json!({"metadata": {"ownerReferences": [owner]}})).await?;
    say(format!("{name} is joined; `flotilla status` shows when it is ready"))
}

/// One cluster under two names would get every Work twice, and another cluster under this name would inherit them.
async fn check_is_free(hub: &HubReader, name: &str, member: &MemberAdmin, endpoint: &str) -> Result<()> {
    ensure!(identity(&hub.client).await.ok().as_ref() != Some(&member.id), "that member is the hub itself");
    for cluster in hub.clusters().await? {
        let (joined, spec) = (&cluster.metadata.name, &cluster.spec);
        let is_same = spec.id == member.id || spec.api_endpoint.trim_end_matches('/') == endpoint;
        if joined != name {
            ensure!(!is_same, "that cluster is already joined as {joined}; unjoin it first to rename it");
        } else if cluster.metadata.is_deleting() {
            bail!("{name} is still being unjoined; wait for that with `flotilla unjoin {name}`");
        } else {
            ensure!(is_same && spec.sync_mode == SyncMode::Push, "the name {name} belongs to another member");
        }
    }
    Ok(())
}

/// The member's certificate authorities in PEM: empty for the system's roots, `None` if verification is skipped.
fn authorities(config: &kube::Config) -> Option<String> {
    let pem = |der: &Vec<u8>| {
        // 48 bytes make one line of 64 characters.
        let lines: String = der.chunks(48).map(|chunk| STANDARD.encode(chunk) + "\n").collect();
        format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
    };
    (!config.accept_invalid_certs).then(|| config.root_cert.iter().flatten().map(pem).collect())
}
