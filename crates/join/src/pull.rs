//! Joins a Pull member, with an account on the hub that reaches nothing of another member. Safe to repeat.

use anyhow::{Context, Result, ensure};
use flotilla_api::{
    Gvk, ObjectKey,
    cluster::Cluster,
    keys,
    names::{self, CLUSTER_NAMESPACE, SYSTEM_NAMESPACE},
};
use flotilla_informer::Client;
use serde_json::{Value, json};

use crate::{
    MemberId, ensure_object,
    objects::{ACCOUNT, grant},
    register::own_cluster,
};

const ONE_YEAR: i64 = 365 * 24 * 3600;

/// Writes the Cluster `name` with `fields`, and its agent's account and roles. Returns a new token, and when it expires.
///
/// Without `id`, the first agent to report decides which cluster the Cluster stands for.
pub async fn join_pull(hub: &Client, name: &str, id: Option<&MemberId>, mut fields: Value) -> Result<(String, String)> {
    let joined = own_cluster(hub, name, id).await?;
    let is_leaving = joined.as_ref().is_some_and(|cluster| cluster.metadata.is_deleting());
    ensure!(!is_leaving, "{name} is still being unjoined; wait for that with `flotilla unjoin {name}`");
    fields["spec"]["syncMode"] = "Pull".into();
    if let Some(id) = id {
        fields["spec"]["id"] = id.for_cluster(joined.as_ref()).into();
    }
    for namespace in [SYSTEM_NAMESPACE, CLUSTER_NAMESPACE] {
        ensure_object(hub, &Gvk::NAMESPACE, &ObjectKey::global(namespace), json!({})).await?;
    }
    // Before the Cluster, or the manager would make it at the same time.
    let works = ObjectKey::global(&names::execution_namespace(name));
    ensure_object(hub, &Gvk::NAMESPACE, &works, json!({"metadata": {"labels": {keys::SYSTEM: "true"}}})).await?;
    let uid = ensure_object(hub, &Cluster::GVK, &ObjectKey::global(name), fields).await?;

    // The account and its roles go with the Cluster.
    let owner =
        json!({"apiVersion": Cluster::GVK.api_version(), "kind": Cluster::GVK.kind(), "name": name, "uid": uid});
    let metadata = json!({"ownerReferences": [owner]});
    // Not in the cluster namespace, where Karmada's agents may create Secrets, and so get any account's token.
    let account = ObjectKey::new(SYSTEM_NAMESPACE, &format!("flotilla-agent-{name}"));
    ensure_object(hub, &ACCOUNT, &account, json!({"metadata": metadata})).await?;
    for (namespace, rules) in roles(name, account.name()) {
        grant(hub, &ObjectKey::new(&namespace, &format!("flotilla:agent:{name}")), rules, &account, &metadata).await?;
    }
    let granted = hub.request_token(&account, ONE_YEAR).await.context("the hub grants no token")?;
    Ok((granted.token, granted.expiration_timestamp.0.to_string()))
}

/// The agent's rules by namespace. Those of the empty one hold everywhere.
fn roles(cluster: &str, account: &str) -> [(String, Value); 4] {
    let rule = |group: &str, resources: &[&str], verbs: &[&str]| json!({"apiGroups": [group], "resources": resources, "verbs": verbs});
    let named = |name: &str, mut rule: Value| {
        rule["resourceNames"] = json!([name]);
        rule
    };
    let lease = |name: &str, verbs: &[&str]| named(name, rule("coordination.k8s.io", &["leases"], verbs));
    let (read, hold) = (&["get", "list", "watch"], &["get", "create", "update"]);
    let interpreters = ["resourceinterpretercustomizations", "resourceinterpreterwebhookconfigurations"];
    let everywhere = json!([
        named(cluster, rule("cluster.karmada.io", &["clusters"], read)),
        named(cluster, rule("cluster.karmada.io", &["clusters/status"], &["update"])),
        rule("config.karmada.io", &interpreters, read),
        rule("", &["namespaces"], &["get"]),
        // To find an interpreter webhook.
        rule("", &["services"], &["list"]),
        rule("", &["events"], &["create", "patch"]),
    ]);
    let works = json!([
        rule("work.karmada.io", &["works"], &["get", "list", "watch", "create", "update", "delete"]),
        rule("work.karmada.io", &["works/status"], &["update"]),
    ]);
    let system = json!([
        lease(&format!("karmada-agent-{cluster}"), hold),
        // To see that Karmada's manager has taken over, and nobody reviews deletions any more.
        lease("karmada-controller-manager", &["get"]),
        named(account, rule("", &["serviceaccounts/token"], &["create"])),
    ]);
    [
        (String::new(), everywhere),
        (names::execution_namespace(cluster), works),
        (SYSTEM_NAMESPACE.into(), system),
        (CLUSTER_NAMESPACE.into(), json!([lease(cluster, hold)])),
    ]
}
