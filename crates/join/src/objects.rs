//! Writes the objects that `join` needs on the hub and on the member.

use anyhow::{Context, Result};
use flotilla_api::{Gvk, ObjectKey};
use flotilla_informer::Client;
use serde_json::{Value, json};

/// The kind Secret.
pub const SECRET: Gvk = Gvk::fixed("v1", "Secret");
pub(crate) const ACCOUNT: Gvk = Gvk::fixed("v1", "ServiceAccount");
pub(crate) const ROLE: Gvk = Gvk::fixed("rbac.authorization.k8s.io/v1", "ClusterRole");
pub(crate) const ROLE_BINDING: Gvk = Gvk::fixed("rbac.authorization.k8s.io/v1", "ClusterRoleBinding");

/// The label on what `join` made, and so `unjoin` may remove.
pub const MADE_BY: &str = "app.kubernetes.io/managed-by";

/// Creates the object, or merges `fields` into it if that changes anything. Returns its UID.
pub async fn ensure_object(client: &Client, gvk: &Gvk, key: &ObjectKey, fields: Value) -> Result<String> {
    let failed = || format!("cannot write {} {key} on {}", gvk.kind(), client.name());
    let current = client.get(gvk, key).await.with_context(failed)?;
    let metadata = json!({"name": key.name(), "namespace": key.namespace(), "labels": {MADE_BY: "flotilla"}});
    let new = || Ok(json!({"apiVersion": gvk.api_version(), "kind": gvk.kind(), "metadata": metadata}));
    let before = current.as_ref().map_or_else(new, |current| current.to_value())?;
    let mut wanted = before.clone();
    json_patch::merge(&mut wanted, &fields);
    let stored = match current {
        Some(current) if wanted == before => current,
        Some(current) => client.merge_patch_unguarded(gvk, current.key(), &fields).await.with_context(failed)?,
        None => client.create(&wanted).await.with_context(failed)?,
    };
    Ok(stored.uid().to_owned())
}

/// Gives the ServiceAccount `account` a role with `rules`: a ClusterRole, unless the key `role` has a namespace.
pub(crate) async fn grant(
    client: &Client,
    role: &ObjectKey,
    rules: Value,
    account: &ObjectKey,
    metadata: &Value,
) -> Result<()> {
    let [role_kind, binding_kind] = match role.namespace() {
        "" => [ROLE, ROLE_BINDING],
        _ => ["Role", "RoleBinding"].map(|kind| Gvk::new(ROLE.api_version(), kind)),
    };
    let binding = json!({
        "metadata": metadata,
        "roleRef": {"apiGroup": ROLE.group(), "kind": role_kind.kind(), "name": role.name()},
        "subjects": [{"kind": ACCOUNT.kind(), "namespace": account.namespace(), "name": account.name()}],
    });
    ensure_object(client, &role_kind, role, json!({"metadata": metadata, "rules": rules})).await?;
    ensure_object(client, &binding_kind, role, binding).await.map(drop)
}
