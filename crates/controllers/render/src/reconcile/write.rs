//! Stores an edited Work, also one whose manifest is nested too deeply to be read whole.

use std::sync::Arc;

use flotilla_api::{
    ObjectKey, nesting,
    work::{APPLIED, Work, WorkStatus},
};
use flotilla_hub::Cached;
use flotilla_informer::{Client, Error, Object};
use flotilla_manifest::metadata;
use flotilla_runtime::Result;
use serde_json::Value;

use crate::{plan::draft::Draft, state::State};

/// How many Works of one binding are written at once.
pub(super) const WRITES_AT_ONCE: usize = 16;

impl State {
    /// Writes the draft of `work` if it differs, and returns the Work unless it is gone.
    pub(super) async fn store(&self, work: &Cached<Work>, draft: Draft) -> Result<Option<Cached<Work>>> {
        let Some(edited) = draft.finish() else { return Ok(Some(work.clone())) };
        match update(&self.cx.hub, work, &edited).await {
            Err(error) if error.is_not_found() => Ok(None),
            written => Ok(Some(written?.into())),
        }
    }

    /// `karmada-agent` does not say which generation it has applied, so a rollout could not tell old status from new.
    /// Before `stored` becomes `edited` with other staged content, this removes `Applied` for the agent to set again.
    pub(super) async fn forget_undated_status(&self, stored: Cached<Work>, edited: &mut Value) -> Result<Cached<Work>> {
        let cluster =
            stored.cluster().and_then(|name| self.clusters.get(&ObjectKey::global(name)).found()?.shared().ok());
        let has_agent = cluster.is_some_and(|it| it.is_pull());
        if !has_agent || metadata::text(edited, "resourceVersion") != Some(stored.resource_version()) {
            return Ok(stored);
        }
        let forget =
            |status: &mut WorkStatus| status.conditions.retain(|it| it.type_ != APPLIED || it.observed_generation > 0);
        let stored = stored.update_status(&self.cx.hub, forget).await?.unwrap_or(stored);
        edited["metadata"]["resourceVersion"] = stored.resource_version().into();
        Ok(stored)
    }

    pub(super) async fn store_and_delete(&self, work: &Cached<Work>, draft: Draft) -> Result<()> {
        if let Some(current) = self.store(work, draft).await?.filter(|current| !current.is_deleting()) {
            self.cx.hub.delete(&current).await?;
        }
        Ok(())
    }
}

/// Writes `edited`, which was made from [`Object::decode`] of `stored`.
pub(super) async fn update(hub: &Client, stored: &Object, edited: &Value) -> Result<Arc<Object>, Error> {
    let manifests = edited.pointer("/spec/workload/manifests").and_then(Value::as_array);
    if manifests.into_iter().flatten().all(|manifest| nesting::check(manifest).is_ok()) {
        return hub.replace(edited).await;
    }
    // No such manifest is ever rendered, so it is the stored one, perhaps cut short. It must not be written back.
    hub.patch_to(stored, edited).await
}
