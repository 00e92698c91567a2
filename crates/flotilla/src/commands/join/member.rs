//! The member that `join` and `unjoin` are about: an administrator's connection to it, and the hub's account on it.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use base64::{Engine, engine::general_purpose::STANDARD};
use flotilla_api::{Gvk, ObjectKey, cluster::Cluster, names::CLUSTER_NAMESPACE};
use flotilla_informer::{Client, Fence, RateLimit};
use kube::config::AuthInfo;
use serde_json::{Value, json};

use super::objects::{MADE_BY, NAMESPACE, SECRET, ensure_object};
use crate::{commands::output::say, kubeconfig};

const LONGEST_NAME: usize = 48;
const ACCOUNT: Gvk = Gvk::fixed("v1", "ServiceAccount");
const ROLE: Gvk = Gvk::fixed("rbac.authorization.k8s.io/v1", "ClusterRole");
const ROLE_BINDING: Gvk = Gvk::fixed("rbac.authorization.k8s.io/v1", "ClusterRoleBinding");
const POLLS: u32 = 30;
const POLL_PAUSE: Duration = Duration::from_millis(100);
const TEN_YEARS: i64 = 10 * 365 * 24 * 3600;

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
pub(crate) struct MemberAdmin {
    client: Client,
    pub(super) config: kube::Config,
    /// The UID of its `kube-system`, which tells clusters apart whatever their address.
    pub(crate) id: String,
}

impl MemberAdmin {
    /// Whether `cluster` has this member's id or address.
    pub(crate) fn is(&self, cluster: &Cluster) -> bool {
        let address = self.config.cluster_url.to_string();
        cluster.spec.id == self.id || cluster.spec.api_endpoint.trim_end_matches('/') == address.trim_end_matches('/')
    }

    /// Creates the account and its rights if needed, and returns a token for it: `stored`, if that still works.
    pub(super) async fn token(&self, stored: Option<String>) -> Result<String> {
        let (client, name) = (&self.client, self.account_name());
        let (local, global) = (ObjectKey::new(CLUSTER_NAMESPACE, &name), ObjectKey::global(&name));
        // Policies may send objects of any kind, roles among them.
        let rules = json!([
            {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]},
            {"nonResourceURLs": ["*"], "verbs": ["get"]},
        ]);
        let grant = json!({
            "roleRef": {"apiGroup": ROLE.group(), "kind": ROLE.kind(), "name": name},
            "subjects": [{"kind": ACCOUNT.kind(), "namespace": CLUSTER_NAMESPACE, "name": name}],
        });
        ensure_object(client, &NAMESPACE, &ObjectKey::global(CLUSTER_NAMESPACE), json!({})).await?;
        ensure_object(client, &ACCOUNT, &local, json!({})).await?;
        ensure_object(client, &ROLE, &global, json!({"rules": rules})).await?;
        ensure_object(client, &ROLE_BINDING, &global, grant).await?;
        if let Some(stored) = stored
            && self.accepts(&stored).await
        {
            return Ok(stored);
        }

        let annotations = json!({"kubernetes.io/service-account.name": name});
        let request = json!({"type": "kubernetes.io/service-account-token", "metadata": {"annotations": annotations}});
        ensure_object(client, &SECRET, &local, request).await?;
        for _ in 0..POLLS {
            let secret = client.get(&SECRET, &local).await?.map(|secret| secret.to_value()).transpose()?;
            if let Some(token) = secret.as_ref().and_then(token_in) {
                return Ok(token);
            }
            tokio::time::sleep(POLL_PAUSE).await;
        }
        // No controller on this member fills token Secrets.
        let granted = client.request_token(&local, TEN_YEARS).await.context("the member grants no token")?;
        say(format!("the member's token expires at {}; join again to renew it", granted.expiration_timestamp.0))?;
        Ok(granted.token)
    }

    async fn accepts(&self, token: &str) -> bool {
        let mut config = self.config.clone();
        config.auth_info = AuthInfo { token: Some(token.to_owned().into()), ..AuthInfo::default() };
        let client = Client::member(self.client.name(), &config.into(), RateLimit::NONE, Fence::default());
        let Ok(client) = client else { return false };
        identity(&client).await.is_ok()
    }

    /// Deletes the account and its rights, if `join` made them. The namespace stays.
    pub(crate) async fn remove_account(&self) -> Result<()> {
        let (cluster, name) = (self.client.name(), self.account_name());
        let (local, global) = (ObjectKey::new(CLUSTER_NAMESPACE, &name), ObjectKey::global(&name));
        for (gvk, key) in [(ROLE_BINDING, &global), (ROLE, &global), (SECRET, &local), (ACCOUNT, &local)] {
            let found = self.client.get(&gvk, key).await?;
            if let Some(ours) = found.filter(|found| found.label(MADE_BY).as_deref() == Some("flotilla")) {
                self.client.delete(&ours).await.with_context(|| format!("cannot delete {ours} on {cluster}"))?;
            }
        }
        Ok(())
    }

    fn account_name(&self) -> String {
        format!("flotilla-{}", self.client.name())
    }
}

impl MemberFlags {
    /// `None` if neither flag was given: the default kubeconfig is the hub's.
    pub(crate) async fn connect(&self, name: &str) -> Result<Option<MemberAdmin>> {
        if self.cluster_kubeconfig.is_none() && self.cluster_context.is_none() {
            return Ok(None);
        }
        let config = kubeconfig::load(self.cluster_kubeconfig.as_deref(), self.cluster_context.as_deref()).await?;
        let client = Client::member(name, &config.clone().into(), RateLimit::NONE, Fence::default())?;
        let id = identity(&client).await.with_context(|| format!("cannot use the member at {}", config.cluster_url))?;
        Ok(Some(MemberAdmin { client, config, id }))
    }
}

pub(crate) fn cluster_name(text: &str) -> Result<String, String> {
    let is_plain = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    if !is_plain || !(1..=LONGEST_NAME).contains(&text.len()) || text.starts_with('-') || text.ends_with('-') {
        return Err(format!("expected up to {LONGEST_NAME} lower-case letters, digits and inner dashes"));
    }
    Ok(text.to_owned())
}

pub(super) fn token_in(secret: &Value) -> Option<String> {
    String::from_utf8(STANDARD.decode(secret.get("data")?.get("token")?.as_str()?).ok()?).ok()
}

pub(super) async fn identity(client: &Client) -> Result<String> {
    let system = client.get(&NAMESPACE, &ObjectKey::global("kube-system")).await?;
    Ok(system.context("it has no namespace kube-system")?.uid().to_owned())
}
