//! `flotilla join`: gives the hub an account on a member, and registers the member as a Cluster. Safe to repeat.

mod account;
mod edge;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use flotilla_api::{
    Gvk, ObjectKey,
    cluster::{Cluster, SyncMode},
    names::CLUSTER_NAMESPACE,
};
use flotilla_informer::{Client, Fence, ListOptions, RateLimit};
use serde_json::{Value, json};

pub(super) use self::account::remove as remove_account;
use super::{
    hub::{Hub, HubFlags},
    output::say,
};
use crate::kubeconfig;

const NAMESPACE: Gvk = Gvk::fixed("v1", "Namespace");
const SECRET: Gvk = Gvk::fixed("v1", "Secret");
const LONGEST_NAME: usize = 48;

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

#[derive(clap::Args)]
pub(crate) struct MemberFlags {
    /// An administrator's kubeconfig for the member
    #[arg(long, value_name = "FILE")]
    cluster_kubeconfig: Option<PathBuf>,
    /// The member's context in that kubeconfig, or else in $KUBECONFIG or ~/.kube/config
    #[arg(long, value_name = "NAME")]
    cluster_context: Option<String>,
}

/// A member, reached with its administrator's rights.
pub(super) struct Member {
    pub(super) server: Client,
    config: kube::Config,
    /// The UID of its `kube-system`, which tells clusters apart whatever their address.
    pub(super) id: String,
}

impl Member {
    /// Whether `cluster` has this member's id or address.
    pub(super) fn is(&self, cluster: &Cluster) -> bool {
        let address = self.config.cluster_url.to_string();
        cluster.spec.id == self.id || cluster.spec.api_endpoint.trim_end_matches('/') == address.trim_end_matches('/')
    }
}

impl MemberFlags {
    /// `None` if neither flag was given: the default kubeconfig is the hub's.
    pub(super) async fn connect(&self, name: &str) -> Result<Option<Member>> {
        if self.cluster_kubeconfig.is_none() && self.cluster_context.is_none() {
            return Ok(None);
        }
        let config = kubeconfig::load(self.cluster_kubeconfig.as_deref(), self.cluster_context.as_deref()).await?;
        let server = Client::member(name, &config.clone().into(), RateLimit::NONE, Fence::default())?;
        let id = identity(&server).await.with_context(|| format!("cannot use the member at {}", config.cluster_url))?;
        Ok(Some(Member { server, config, id }))
    }
}

pub(super) fn cluster_name(text: &str) -> Result<String, String> {
    let is_plain = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    if !is_plain || !(1..=LONGEST_NAME).contains(&text.len()) || text.starts_with('-') || text.ends_with('-') {
        return Err(format!("expected up to {LONGEST_NAME} lower-case letters, digits and inner dashes"));
    }
    Ok(text.to_owned())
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
    let token = account::token(&member, name, stored.as_ref().and_then(account::token_in)).await?;
    let data = json!({
        "token": STANDARD.encode(token),
        "caBundle": authorities(&member.config).map(|pem| STANDARD.encode(pem)),
        "tlsServerName": member.config.tls_server_name.as_ref().map(|name| STANDARD.encode(name)),
    });
    ensure_object(&hub.server, &NAMESPACE, &ObjectKey::global(CLUSTER_NAMESPACE), json!({})).await?;
    // The Secret comes first, or the Cluster would start out as misconfigured.
    ensure_object(&hub.server, &SECRET, &secret_key, json!({"data": data})).await?;
    let mut spec = json!({
        "id": member.id, "syncMode": "Push", "apiEndpoint": endpoint,
        "secretRef": {"namespace": CLUSTER_NAMESPACE, "name": name},
        "insecureSkipTLSVerification": member.config.accept_invalid_certs.then_some(true),
    });
    if let Some(proxy) = proxy {
        // A Cluster cannot name socks5h, which means the same to Go and to flotilla.
        spec["proxyURL"] = proxy.to_string().trim_end_matches('/').replacen("socks5h://", "socks5://", 1).into();
    }
    let uid = ensure_object(&hub.server, &Cluster::GVK, &ObjectKey::global(name), json!({"spec": spec})).await?;
    let owner =
        json!({"apiVersion": Cluster::GVK.api_version(), "kind": Cluster::GVK.kind(), "name": name, "uid": uid});
    ensure_object(&hub.server, &SECRET, &secret_key, json!({"metadata": {"ownerReferences": [owner]}})).await?;
    say(format!("{name} is joined; `flotilla status` shows when it is ready"))
}

async fn identity(server: &Client) -> Result<String> {
    let system = server.get(&NAMESPACE, &ObjectKey::global("kube-system")).await?;
    Ok(system.context("it has no namespace kube-system")?.uid().to_owned())
}

/// One cluster under two names would get every Work twice, and another cluster under this name would inherit them.
async fn check_is_free(hub: &Hub, name: &str, member: &Member, endpoint: &str) -> Result<()> {
    ensure!(identity(&hub.server).await.ok().as_ref() != Some(&member.id), "that member is the hub itself");
    for cluster in hub.list::<Cluster>(&Cluster::GVK, &ListOptions::all()).await? {
        let (joined, spec) = (&cluster.metadata.name, &cluster.spec);
        let is_same = spec.id == member.id || spec.api_endpoint.trim_end_matches('/') == endpoint;
        if joined != name {
            ensure!(!is_same, "that cluster is already joined as {joined}; unjoin it first to rename it");
        } else if cluster.metadata.deletion_timestamp.is_some() {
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

/// Creates the object, or merges `fields` into it if that changes anything. Returns its UID.
async fn ensure_object(server: &Client, gvk: &Gvk, key: &ObjectKey, fields: Value) -> Result<String> {
    let failed = || format!("cannot write {} {key} on {}", gvk.kind(), server.name());
    let current = server.get(gvk, key).await.with_context(failed)?;
    let metadata = json!({"name": key.name(), "namespace": key.namespace(), "labels": {account::MADE_BY: "flotilla"}});
    let new = || Ok(json!({"apiVersion": gvk.api_version(), "kind": gvk.kind(), "metadata": metadata}));
    let before = current.as_ref().map_or_else(new, |current| current.to_value())?;
    let mut wanted = before.clone();
    json_patch::merge(&mut wanted, &fields);
    let stored = match current {
        Some(current) if wanted == before => current,
        Some(current) => server.merge_patch_unguarded(gvk, current.key(), &fields).await.with_context(failed)?,
        None => server.create(&wanted).await.with_context(failed)?,
    };
    Ok(stored.uid().to_owned())
}
