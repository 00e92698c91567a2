//! A member to join or unjoin: an administrator's connection to it, and the hub's account on it.

use std::time::Duration;

use anyhow::{Context, Result};
use base64::{Engine, engine::general_purpose::STANDARD};
use flotilla_api::{Gvk, ObjectKey, Time, cluster::Cluster, names::CLUSTER_NAMESPACE};
use flotilla_informer::{Client, Fence, RateLimit};
use kube::config::AuthInfo;
use serde_json::{Value, json};

use crate::{
    MADE_BY, MemberId, SECRET, ensure_object,
    objects::{ACCOUNT, ROLE, ROLE_BINDING, grant},
};

const LONGEST_NAME: usize = 48;
const POLLS: u32 = 30;
const POLL_PAUSE: Duration = Duration::from_millis(100);
const TEN_YEARS: i64 = 10 * 365 * 24 * 3600;
/// The token of a dry run.
const PRETENDED: &str = "pretended";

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

    /// Creates the ServiceAccount `account` if needed. It gets all rights through `role`, or else none.
    pub(crate) async fn ensure_account(&self, account: &ObjectKey, role: Option<&str>, labels: &Value) -> Result<()> {
        let (client, metadata) = (&self.client, json!({"labels": labels}));
        let namespace = ObjectKey::global(account.namespace());
        ensure_object(client, &Gvk::NAMESPACE, &namespace, json!({"metadata": metadata})).await?;
        ensure_object(client, &ACCOUNT, account, json!({"metadata": metadata})).await?;
        let Some(role) = role else { return Ok(()) };
        // Policies may send objects of any kind, roles among them.
        let rules = json!([
            {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]},
            {"nonResourceURLs": ["*"], "verbs": ["get"]},
        ]);
        grant(client, &ObjectKey::global(role), rules, account, &metadata).await
    }

    /// A token for `account` that does not expire, or else lasts as long as the member allows, with that end.
    pub(crate) async fn lasting_token(&self, account: &ObjectKey) -> Result<(String, Option<Time>)> {
        let annotations = json!({"kubernetes.io/service-account.name": account.name()});
        let request = json!({"type": "kubernetes.io/service-account-token", "metadata": {"annotations": annotations}});
        ensure_object(&self.client, &SECRET, account, request).await?;
        if self.client.is_dry_run() {
            return Ok((PRETENDED.into(), None));
        }
        for _ in 0..POLLS {
            let secret = self.client.get(&SECRET, account).await?.map(|secret| secret.to_value()).transpose()?;
            if let Some(token) = secret.as_ref().and_then(token_in) {
                return Ok((token, None));
            }
            tokio::time::sleep(POLL_PAUSE).await;
        }
        // No controller on this member fills token Secrets.
        self.expiring_token(account, TEN_YEARS).await.map(|(token, expiry)| (token, Some(expiry)))
    }

    /// A token for `account` that lasts `seconds`, or as long as the member allows, with that end.
    pub(crate) async fn expiring_token(&self, account: &ObjectKey, seconds: i64) -> Result<(String, Time)> {
        if self.client.is_dry_run() {
            return Ok((PRETENDED.into(), Time::now().plus_seconds(seconds)));
        }
        let granted = self.client.request_token(account, seconds).await.context("the member grants no token")?;
        Ok((granted.token, Time::from_unix(granted.expiration_timestamp.0.as_second())))
    }

    /// Whether the member takes `token`.
    pub(crate) async fn accepts(&self, token: &str) -> bool {
        self.client.try_user(AuthInfo { token: Some(token.to_owned().into()), ..AuthInfo::default() }).await.is_ok()
    }

    /// Deletes the account and its rights, if `join` made them. The namespace stays.
    pub async fn remove_account(&self) -> Result<()> {
        let account = self.account();
        let global = ObjectKey::global(account.name());
        for (gvk, key) in [(ROLE_BINDING, &global), (ROLE, &global), (SECRET, &account), (ACCOUNT, &account)] {
            self.remove(&gvk, key).await?;
        }
        Ok(())
    }

    /// Deletes the object, if `join` made it.
    pub(crate) async fn remove(&self, gvk: &Gvk, key: &ObjectKey) -> Result<()> {
        let found = self.client.get(gvk, key).await?;
        let Some(ours) = found.filter(|it| it.label(MADE_BY).as_deref() == Some("flotilla")) else { return Ok(()) };
        self.client.delete(&ours).await.with_context(|| format!("cannot delete {ours} on {}", self.client.name()))
    }

    /// The ServiceAccount of a Push member's hub.
    pub(crate) fn account(&self) -> ObjectKey {
        ObjectKey::new(CLUSTER_NAMESPACE, &format!("flotilla-{}", self.client.name()))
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
