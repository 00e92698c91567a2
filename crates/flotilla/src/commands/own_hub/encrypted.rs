//! The record of the key with which a hub has encrypted its data. Without it, a hub whose Secrets were deleted would
//! look like a new one, and get a key that reads nothing of what it has stored.

use anyhow::{Context, Result, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, ResourceExt, api::PostParams};
use serde_json::json;

use super::keys::{ENCRYPTION_KEY, Files};

const DIGEST: &str = "encryption.key.sha256";

fn name(hub: &str) -> String {
    format!("{hub}-encrypted")
}

fn key_digest(files: &Files) -> Option<String> {
    files.get(ENCRYPTION_KEY).map(|key| BASE64_STANDARD.encode(digest(&SHA256, key.as_bytes())))
}

/// The record, if `hub` has ever encrypted.
pub(super) async fn read(records: &Api<ConfigMap>, hub: &str) -> Result<Option<ConfigMap>> {
    let name = name(hub);
    records.get_opt(&name).await.with_context(|| format!("cannot read the ConfigMap {name}"))
}

/// Fails unless `files` hold the recorded key.
pub(super) fn check(record: &ConfigMap, hub: &str, files: &Files) -> Result<()> {
    let recorded = record.data.as_ref().and_then(|data| data.get(DIGEST));
    ensure!(
        key_digest(files).is_some_and(|digest| recorded == Some(&digest)),
        "the Secret {hub} lacks the hub's own {ENCRYPTION_KEY}, and another key cannot read what the hub has encrypted; \
         replace that Secret with its backup, or delete the ConfigMap {} to give up that data",
        record.name_any()
    );
    Ok(())
}

pub(super) async fn record(records: &Api<ConfigMap>, hub: &str, files: &Files) -> Result<()> {
    let name = name(hub);
    let purpose = format!("While this exists, the Secret {hub} must keep its {ENCRYPTION_KEY}.");
    let record = json!({"metadata": {"name": name}, "data": {"purpose": purpose, DIGEST: key_digest(files)}});
    let created = records.create(&PostParams::default(), &serde_json::from_value(record)?).await;
    created.map(drop).with_context(|| format!("cannot create the ConfigMap {name}"))
}
