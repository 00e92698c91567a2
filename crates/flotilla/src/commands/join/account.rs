//! The ServiceAccount that the hub uses on a member.

use std::time::Duration;

use anyhow::{Context, Result};
use base64::{Engine, engine::general_purpose::STANDARD};
use flotilla_api::{Gvk, ObjectKey, names::CLUSTER_NAMESPACE};
use flotilla_informer::{Client, Fence, RateLimit};
use kube::config::AuthInfo;
use serde_json::{Value, json};

use super::{
    member::{MemberAdmin, identity},
    objects::{MADE_BY, NAMESPACE, SECRET, ensure_object},
};
use crate::commands::output::say;

const ACCOUNT: Gvk = Gvk::fixed("v1", "ServiceAccount");
const ROLE: Gvk = Gvk::fixed("rbac.authorization.k8s.io/v1", "ClusterRole");
const ROLE_BINDING: Gvk = Gvk::fixed("rbac.authorization.k8s.io/v1", "ClusterRoleBinding");
const POLLS: u32 = 30;
const POLL_PAUSE: Duration = Duration::from_millis(100);
const TEN_YEARS: i64 = 10 * 365 * 24 * 3600;

fn account_name(cluster: &str) -> String {
    format!("flotilla-{cluster}")
}

/// Creates the account and its rights if needed, and returns a token for it: `stored`, if that still works.
pub(super) async fn token(member: &MemberAdmin, cluster: &str, stored: Option<String>) -> Result<String> {
    let (client, name) = (&member.client, account_name(cluster));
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
        && is_accepted(member, &stored).await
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
    expiring_token(member, &local).await.context("the member grants no token")
}

pub(super) fn token_in(secret: &Value) -> Option<String> {
    String::from_utf8(STANDARD.decode(secret.get("data")?.get("token")?.as_str()?).ok()?).ok()
}

async fn is_accepted(member: &MemberAdmin, token: &str) -> bool {
    let mut config = member.config.clone();
    config.auth_info = AuthInfo { token: Some(token.to_owned().into()), ..AuthInfo::default() };
    match Client::member(member.client.name(), &config.into(), RateLimit::NONE, Fence::default()) {
        Ok(client) => identity(&client).await.is_ok(),
        Err(_) => false,
    }
}

/// For a member on which no controller fills token Secrets.
async fn expiring_token(member: &MemberAdmin, account: &ObjectKey) -> Result<String> {
    let granted = member.client.request_token(account, TEN_YEARS).await?;
    say(format!("the member's token expires at {}; join again to renew it", granted.expiration_timestamp.0))?;
    Ok(granted.token)
}

/// Deletes the account and its rights, if `join` made them. The namespace stays.
pub(crate) async fn remove(member: &MemberAdmin, cluster: &str) -> Result<()> {
    let name = account_name(cluster);
    let (local, global) = (ObjectKey::new(CLUSTER_NAMESPACE, &name), ObjectKey::global(&name));
    for (gvk, key) in [(ROLE_BINDING, &global), (ROLE, &global), (SECRET, &local), (ACCOUNT, &local)] {
        let found = member.client.get(&gvk, key).await?;
        if let Some(ours) = found.filter(|found| found.label(MADE_BY).as_deref() == Some("flotilla")) {
            member.client.delete(&ours).await.with_context(|| format!("cannot delete {ours} on {cluster}"))?;
        }
    }
    Ok(())
}
