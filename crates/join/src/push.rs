//! Joins a Push member. Safe to repeat.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use flotilla_api::{
    Gvk, ObjectKey,
    cluster::{Cluster, SyncMode},
    keys,
    names::CLUSTER_NAMESPACE,
};
use flotilla_informer::{Client, ListOptions};
use serde_json::{Value, json};

use crate::{MemberAdmin, SECRET, address::Address, ensure_object, id::system_uid, token};

/// Gives the hub an account on `member`, and writes its Secret and its Cluster, with `fields` merged into that.
///
/// `endpoint` replaces the address in the member's kubeconfig, or that of a member that is joined already.
/// `token_lifetime` is the user's choice, and zero for a token that does not expire. Returns what the user should know.
pub async fn join_push(
    hub: &Client,
    member: &MemberAdmin,
    endpoint: Option<&str>,
    fields: &Value,
    token_lifetime: Option<Duration>,
) -> Result<Vec<String>> {
    let name = member.client.name();
    let standalone = !hub.resource(&Cluster::GVK).await?.serves_proxy;
    let asked = token::lifetime_in_seconds(token_lifetime, standalone)?;
    let own = member.config.cluster_url.to_string();
    let (endpoint, own) = (endpoint.map(|url| url.trim_end_matches('/')), own.trim_end_matches('/'));
    let joined = check_is_free(hub, name, member, endpoint.unwrap_or(own)).await?;
    let in_cluster = joined.as_ref().map(|cluster| &*cluster.spec.api_endpoint);
    let address = Address::choose(endpoint, own, in_cluster);

    let secret_key = ObjectKey::new(CLUSTER_NAMESPACE, name);
    let stored = hub.get(&SECRET, &secret_key).await.with_context(|| format!("cannot read Secret {secret_key}"))?;
    // A token is shown only to the member that it is for.
    let stored = stored.filter(|_| joined.is_some()).map(|secret| secret.to_value()).transpose()?;
    let token = token::choose(member, stored.as_ref(), asked, standalone).await?;
    let skips_checks = member.config.accept_invalid_certs;
    let keeps_trust = stored.is_some() && address.keeps_trust(skips_checks);
    let mut data = json!({"token": STANDARD.encode(token.text)});
    if !keeps_trust {
        data["caBundle"] = authorities(&member.config).map(|pem| STANDARD.encode(pem)).into();
        data["tlsServerName"] = member.config.tls_server_name.as_ref().map(|name| STANDARD.encode(name)).into();
    }
    let mut secret = json!({"data": data});
    if let Some(seconds) = token.lifetime {
        secret["metadata"]["annotations"][keys::TOKEN_LIFETIME] = seconds.to_string().into();
    }
    ensure_object(hub, &Gvk::NAMESPACE, &ObjectKey::global(CLUSTER_NAMESPACE), json!({})).await?;
    // The Secret comes first, or the Cluster would start out as misconfigured.
    ensure_object(hub, &SECRET, &secret_key, secret.clone()).await?;
    let mut spec = json!({
        "id": member.id.for_cluster(joined.as_ref()), "syncMode": "Push", "apiEndpoint": address.url(),
        "secretRef": {"namespace": CLUSTER_NAMESPACE, "name": name},
    });
    if !keeps_trust {
        spec["insecureSkipTLSVerification"] = skips_checks.then_some(true).into();
    }
    if let (Address::Kubeconfig(_), Some(proxy)) = (address, &member.config.proxy_url) {
        // A Cluster cannot name socks5h, which means the same to Go and to flotilla.
        spec["proxyURL"] = proxy.to_string().trim_end_matches('/').replacen("socks5h://", "socks5://", 1).into();
    }
    // Not a merge patch, which would drop the nulls that remove a field from a stored Cluster.
    let mut cluster = json!({"spec": spec});
    if let Some(metadata) = fields.get("metadata") {
        cluster["metadata"] = metadata.clone();
    }
    for (field, value) in fields["spec"].as_object().into_iter().flatten() {
        cluster["spec"][field] = value.clone();
    }
    let uid = ensure_object(hub, &Cluster::GVK, &ObjectKey::global(name), cluster).await?;
    let owner =
        json!({"apiVersion": Cluster::GVK.api_version(), "kind": Cluster::GVK.kind(), "name": name, "uid": uid});
    // With the data again, since the garbage collector may have taken the Secret for that of an earlier Cluster.
    secret["metadata"]["ownerReferences"] = json!([owner]);
    ensure_object(hub, &SECRET, &secret_key, secret).await?;
    if asked > Some(0) {
        // This revokes the token that does not expire, if the hub had one.
        member.remove(&SECRET, &member.account()).await?;
    }
    Ok(token.remark.into_iter().chain(address.remark(name, in_cluster)).collect())
}

/// One cluster under two names would get every Work twice, and another cluster under this name would inherit them.
///
/// Returns the member's Cluster if it is joined already.
async fn check_is_free(hub: &Client, name: &str, member: &MemberAdmin, endpoint: &str) -> Result<Option<Cluster>> {
    ensure!(system_uid(hub).await.ok().as_ref() != Some(&member.id.uid), "that member is the hub itself");
    let mut own = None;
    for cluster in hub.list(&Cluster::GVK, &ListOptions::all()).await.context("cannot list each Cluster")? {
        let cluster: Cluster = cluster.decode()?;
        let (joined, spec) = (&cluster.metadata.name, &cluster.spec);
        // A second name for a member stands for nothing, whatever it has recorded.
        let has_id = member.id.is(&cluster) && (!cluster.is_refused() || spec.id == member.id.uid);
        let is_same = has_id || spec.api_endpoint.trim_end_matches('/') == endpoint;
        if joined != name {
            ensure!(!is_same, "that cluster is already joined as {joined}; unjoin it first to rename it");
            let mut secrets = [&spec.secret_ref, &spec.impersonator_secret_ref].into_iter().flatten();
            let is_taken = secrets.any(|secret| secret.namespace == CLUSTER_NAMESPACE && secret.name == name);
            ensure!(!is_taken, "the Secret {CLUSTER_NAMESPACE}/{name} belongs to {joined}; choose another name");
        } else if cluster.metadata.is_deleting() {
            bail!("{name} is still being unjoined; wait for that with `flotilla unjoin {name}`");
        } else {
            ensure!(is_same && spec.sync_mode == SyncMode::Push, "the name {name} belongs to another member");
            own = Some(cluster);
        }
    }
    Ok(own)
}

/// The member's certificate authorities in PEM: empty for the system's roots, `None` if verification is skipped.
pub fn authorities(config: &kube::Config) -> Option<String> {
    (!config.accept_invalid_certs).then(|| certificates_pem(config.root_cert.iter().flatten()))
}

/// `certificates`, which are in DER, as PEM.
pub fn certificates_pem(certificates: impl Iterator<Item = impl AsRef<[u8]>>) -> String {
    let pem = |der: &[u8]| {
        // 48 bytes make one line of 64 characters.
        let lines: String = der.chunks(48).map(|chunk| STANDARD.encode(chunk) + "\n").collect();
        format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
    };
    certificates.map(|der| pem(der.as_ref())).collect()
}
