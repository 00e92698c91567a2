//! What the agent of a Pull member does at each start: it makes sure of its Cluster, and reports tokens for the member.

use anyhow::{Context, Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use flotilla_api::{
    Gvk, ObjectKey, OwnerReference, cluster::Cluster, identity::Identity, keys, names::CLUSTER_NAMESPACE,
};
use flotilla_informer::{Client, ListOptions, Object};
use serde_json::{Map, Value, json};

use crate::{MemberAdmin, MemberId, SECRET, authorities, ensure_object, token_in};

/// What an agent's flags say of its member.
pub struct Registration {
    /// Fields of the Cluster's spec.
    pub spec: Map<String, Value>,
    /// The namespace of the reported tokens, on the hub and on the member.
    pub secret_namespace: String,
    /// Whether the hub gets a token with all rights on the member.
    pub reports_credentials: bool,
    /// Whether the hub gets the token with which its cluster proxy impersonates users.
    pub reports_impersonator: bool,
}

/// Creates the member's Cluster and Secrets, or brings them up to date as far as the agent's role allows.
pub async fn register(hub: &Client, member: &MemberAdmin, registration: &Registration) -> Result<()> {
    let name = member.client.name();
    let joined = own_cluster(hub, name, Some(&member.id)).await?;
    // An agent that starts during an unjoin has only to clean up.
    if joined.as_ref().is_some_and(|cluster| cluster.metadata.is_deleting()) {
        return Ok(());
    }
    let mut spec = Value::Object(registration.spec.clone());
    (spec["syncMode"], spec["id"]) = ("Pull".into(), member.id.for_cluster(joined.as_ref()).into());
    if registration.spec.contains_key("apiEndpoint") {
        spec["insecureSkipTLSVerification"] = member.config.accept_invalid_certs.then_some(true).into();
    }
    let mut secrets = Vec::new();
    for (field, is_wanted, is_impersonator) in [
        ("secretRef", registration.reports_credentials, false),
        ("impersonatorSecretRef", registration.reports_impersonator, true),
    ] {
        if is_wanted && let Some(key) = report(hub, member, &registration.secret_namespace, is_impersonator).await? {
            spec[field] = json!({"namespace": key.namespace(), "name": key.name()});
            secrets.push(key);
        }
    }
    own_secrets(hub, name, &write_cluster(hub, name, spec).await?, secrets).await
}

/// Gives a joined member the account through which Karmada's cluster proxy acts.
pub async fn add_impersonator(hub: &Client, member: &MemberAdmin) -> Result<()> {
    let Some(key) = report(hub, member, CLUSTER_NAMESPACE, true).await? else { return Ok(()) };
    let name = member.client.name();
    let spec = json!({"impersonatorSecretRef": {"namespace": key.namespace(), "name": key.name()}});
    let uid = ensure_object(hub, &Cluster::GVK, &ObjectKey::global(name), json!({"spec": spec})).await?;
    own_secrets(hub, name, &uid, vec![key]).await
}

async fn own_secrets(hub: &Client, name: &str, uid: &str, secrets: Vec<ObjectKey>) -> Result<()> {
    let owner = OwnerReference::controller(&Cluster::GVK, name, uid);
    for key in secrets {
        ensure_object(hub, &SECRET, &key, json!({"metadata": {"ownerReferences": [owner]}})).await?;
    }
    Ok(())
}

/// The Cluster called `name`, unless it is new. Fails if that is another member, or if this one has another name.
pub(crate) async fn own_cluster(hub: &Client, name: &str, id: Option<&MemberId>) -> Result<Option<Cluster>> {
    if let Some(id) = id {
        let hubs = hub.cluster_uid().await.context("cannot read the hub's namespace kube-system")?;
        ensure!(hubs.as_ref() != Some(&id.uid), "that member is the hub itself");
        let is_rival = |other: &Object| {
            other.name() != name && other.decode().is_ok_and(|other: Cluster| id.is(&other) && !other.is_refused())
        };
        let rival = match hub.list_where(&Cluster::GVK, &ListOptions::all(), usize::MAX, is_rival).await {
            // The role that `flotilla join --pull` grants shows one Cluster.
            Err(error) if error.is_forbidden() => None,
            listed => listed.context("cannot list each Cluster")?.pop(),
        };
        let rival = rival.as_ref().map(|rival| rival.name()).unwrap_or_default();
        ensure!(rival.is_empty(), "that cluster is already joined as {rival}; unjoin it first to rename it");
    }
    let stored = hub.get(&Cluster::GVK, &ObjectKey::global(name)).await.context("cannot read the Cluster")?;
    let Some(cluster) = stored.map(|stored| stored.decode::<Cluster>()).transpose()? else { return Ok(None) };
    ensure!(!cluster.is_edge(), "the name {name} belongs to an edge member");
    let is_unclaimed = cluster.is_pull() && Identity::of(&cluster).is_none();
    match id {
        Some(id) => ensure!(
            id.is(&cluster) || is_unclaimed,
            "the name {name} belongs to another member; if this one replaces it, set the Cluster's spec.id to {}",
            id.for_cluster(None)
        ),
        None => {
            ensure!(cluster.is_pull(), "{name} is a Push member; to make it a Pull member, give its kubeconfig too")
        }
    }
    Ok(Some(cluster))
}

/// Stores a working token for the member in a Secret on the hub, and returns its key. `None` if the agent may not.
async fn report(
    hub: &Client,
    member: &MemberAdmin,
    namespace: &str,
    is_impersonator: bool,
) -> Result<Option<ObjectKey>> {
    let name = member.client.name();
    let (secret, account) = match is_impersonator {
        true => (format!("{name}-impersonator"), "karmada-impersonator".to_owned()),
        false => (name.to_owned(), format!("karmada-{name}")),
    };
    let key = ObjectKey::new(namespace, &secret);
    let stored = match hub.get(&SECRET, &key).await {
        Err(error) if error.is_forbidden() => {
            tracing::warn!("the agent may not read Secret {key}, so it reports no token; pass --report-secrets=None");
            return Ok(None);
        }
        read => read.with_context(|| format!("cannot read Secret {key}"))?.map(|it| it.to_value()).transpose()?,
    };
    let role = (!is_impersonator).then(|| format!("karmada-controller-manager:{account}"));
    let (account, labels) = (ObjectKey::new(namespace, &account), json!({keys::SYSTEM: "true"}));
    member.ensure_account(&account, role.as_deref(), &labels).await?;
    let token = match stored.as_ref().and_then(token_in) {
        Some(stored) if member.accepts(&stored).await => stored,
        _ => member.lasting_token(&account).await?.0,
    };
    let mut data = json!({"token": STANDARD.encode(token)});
    if let Some(pem) = authorities(&member.config).filter(|pem| !is_impersonator && !pem.is_empty()) {
        data["caBundle"] = STANDARD.encode(pem).into();
    }
    ensure_object(hub, &Gvk::NAMESPACE, &ObjectKey::global(namespace), json!({})).await?;
    ensure_object(hub, &SECRET, &key, json!({"metadata": {"labels": labels}, "data": data})).await?;
    Ok(Some(key))
}

/// Returns the Cluster's UID. An agent's role may let it create its Cluster but not update it, and that stops no start.
async fn write_cluster(hub: &Client, name: &str, spec: Value) -> Result<String> {
    let key = ObjectKey::global(name);
    let Some(stored) = hub.get(&Cluster::GVK, &key).await.context("cannot read the Cluster")? else {
        return ensure_object(hub, &Cluster::GVK, &key, json!({"spec": spec})).await;
    };
    let before = stored.to_value()?;
    let mut wanted = before.clone();
    json_patch::merge(&mut wanted, &json!({"spec": spec}));
    if wanted != before {
        match hub.replace(&wanted).await {
            Err(error) if error.is_forbidden() && before["spec"]["syncMode"] == "Pull" => {
                // The condition `Identified` stands in for a missing id.
                let fields = spec.as_object().into_iter().flat_map(Map::keys).filter(|field| *field != "id");
                for field in fields.filter(|field| wanted["spec"][field] != before["spec"][field]) {
                    tracing::warn!("the agent may not update Cluster {name}, so its spec.{field} stays as it is");
                }
            }
            written => drop(written.with_context(|| format!("cannot update Cluster {name} as a Pull member"))?),
        }
    }
    Ok(stored.uid().to_owned())
}
