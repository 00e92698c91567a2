//! A member to join or unjoin: an administrator's connection to it, and the hub's account on it.

use std::time::Duration;

use anyhow::{Context, Result};
use base64::{Engine, engine::general_purpose::STANDARD};
use flotilla_api::{Gvk, ObjectKey, cluster::Cluster, names::CLUSTER_NAMESPACE};
use flotilla_informer::{Client, Fence, RateLimit};
use kube::config::AuthInfo;
use serde_json::{Value, json};

use crate::{
    MADE_BY, MemberId, SECRET, ensure_object,
    objects::{ACCOUNT, ROLE, ROLE_BINDING, grant},
};

const LONGEST_NAME: usize = 48;
const PROBE_DEADLINE: Duration = Duration::from_secs(10);
const POLLS: u32 = 30;
const POLL_PAUSE: Duration = Duration::from_millis(100);
const TEN_YEARS: i64 = 10 * 365 * 24 * 3600;

/// A member, reached with its administrator's rights.
pub struct MemberAdmin {
    /// The connection, which has the name that the member gets on the hub.
    pub client: Client,
    /// Its kubeconfig.
    pub config: kube::Config,
    /// Which cluster it is.
    pub id: MemberId,
}

impl MemberAdmin {
    /// Connects to the member that is, or will be, called `name`, and asks for its id.
    pub async fn connect(name: &str, config: kube::Config, fence: Fence) -> Result<Self> {
        let client = Client::member(name, &config.clone().into(), RateLimit::NONE, fence)?;
        let id = MemberId::read(&client)
            .await
            .with_context(|| format!("cannot use the member at {}", config.cluster_url))?;
        Ok(Self { client, config, id })
    }

    /// Whether `cluster` has this member's id or address.
    pub fn is(&self, cluster: &Cluster) -> bool {
        let address = self.config.cluster_url.to_string();
        self.id.is(cluster) || cluster.spec.api_endpoint.trim_end_matches('/') == address.trim_end_matches('/')
    }

    /// Creates the account and its rights if needed, and returns a token for it: `stored`, if that still works.
    ///
    /// The second value is the time at which a new token expires, if it does.
    pub async fn token(&self, stored: Option<String>) -> Result<(String, Option<String>)> {
        let name = self.account_name();
        self.token_of(&ObjectKey::new(CLUSTER_NAMESPACE, &name), Some(&name), &json!({}), stored).await
    }

    /// Like [`MemberAdmin::token`], for the account `local`. It gets all rights through `role`, or else none.
    pub(crate) async fn token_of(
        &self,
        local: &ObjectKey,
        role: Option<&str>,
        labels: &Value,
        stored: Option<String>,
    ) -> Result<(String, Option<String>)> {
        let (client, name, metadata) = (&self.client, local.name(), json!({"labels": labels}));
        let namespace = ObjectKey::global(local.namespace());
        ensure_object(client, &Gvk::NAMESPACE, &namespace, json!({"metadata": metadata})).await?;
        ensure_object(client, &ACCOUNT, local, json!({"metadata": metadata})).await?;
        if let Some(role) = role {
            // Policies may send objects of any kind, roles among them.
            let rules = json!([
                {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]},
                {"nonResourceURLs": ["*"], "verbs": ["get"]},
            ]);
            grant(client, &ObjectKey::global(role), rules, local, &metadata).await?;
        }
        if let Some(stored) = stored
            && self.accepts(&stored).await
        {
            return Ok((stored, None));
        }

        let annotations = json!({"kubernetes.io/service-account.name": name});
        let request = json!({"type": "kubernetes.io/service-account-token", "metadata": {"annotations": annotations}});
        ensure_object(client, &SECRET, local, request).await?;
        if client.is_dry_run() {
            return Ok(("pretended".into(), None));
        }
        for _ in 0..POLLS {
            let secret = client.get(&SECRET, local).await?.map(|secret| secret.to_value()).transpose()?;
            if let Some(token) = secret.as_ref().and_then(token_in) {
                return Ok((token, None));
            }
            tokio::time::sleep(POLL_PAUSE).await;
        }
        // No controller on this member fills token Secrets.
        let granted = client.request_token(local, TEN_YEARS).await.context("the member grants no token")?;
        Ok((granted.token, Some(granted.expiration_timestamp.0.to_string())))
    }

    async fn accepts(&self, token: &str) -> bool {
        let mut config = self.config.clone();
        config.auth_info = AuthInfo { token: Some(token.to_owned().into()), ..AuthInfo::default() };
        let client = Client::member(self.client.name(), &config.into(), RateLimit::NONE, Fence::default());
        let Ok(client) = client else { return false };
        // Any account may read this, whatever its rights.
        client.probe("/api", PROBE_DEADLINE).await.is_ok()
    }

    /// Deletes the account and its rights, if `join` made them. The namespace stays.
    pub async fn remove_account(&self) -> Result<()> {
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

/// `text`, if a Cluster may have that name.
pub fn cluster_name(text: &str) -> Result<String, String> {
    let is_plain = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    if !is_plain || !(1..=LONGEST_NAME).contains(&text.len()) || text.starts_with('-') || text.ends_with('-') {
        return Err(format!("expected up to {LONGEST_NAME} lower-case letters, digits and inner dashes"));
    }
    Ok(text.to_owned())
}

/// The key `token` of a Secret.
pub fn token_in(secret: &Value) -> Option<String> {
    String::from_utf8(STANDARD.decode(secret.get("data")?.get("token")?.as_str()?).ok()?).ok()
}
