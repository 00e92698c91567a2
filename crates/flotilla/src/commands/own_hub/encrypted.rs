//! The record that a hub has encrypted its data. Without it, a hub whose Secrets were deleted would look like a new
//! one, and get a key that reads nothing of what it has stored.

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, api::PostParams};
use serde_json::json;

use super::keys::ENCRYPTION_KEY;

/// The ConfigMap that is the record.
pub(super) fn name(hub: &str) -> String {
    format!("{hub}-encrypted")
}

pub(super) async fn is_recorded(records: &Api<ConfigMap>, hub: &str) -> Result<bool> {
    let name = name(hub);
    Ok(records.get_opt(&name).await.with_context(|| format!("cannot read the ConfigMap {name}"))?.is_some())
}

pub(super) async fn record(records: &Api<ConfigMap>, hub: &str) -> Result<()> {
    let name = name(hub);
    let purpose = format!("While this exists, no new {ENCRYPTION_KEY} is made for the Secret {hub}.");
    let record = serde_json::from_value(json!({"metadata": {"name": name}, "data": {"purpose": purpose}}))?;
    let created = records.create(&PostParams::default(), &record).await;
    created.map(drop).with_context(|| format!("cannot create the ConfigMap {name}"))
}
