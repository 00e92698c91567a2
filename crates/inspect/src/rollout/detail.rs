//! Rollouts with their stages and revisions, from lists that watches keep current.

use anyhow::{Context, Result};
use flotilla_api::{
    ObjectKey,
    rollout::{Failure, StagedRollout},
};
use flotilla_runtime::Settings;
use serde::Serialize;

use super::{History, RolloutReport, RolloutSummary, Rollouts, follow::read, history};
use crate::{HubReader, lists::Lists, preview::gates};

/// Reads rollouts again and again, without listing anything twice.
pub struct RolloutWatch(Lists);

/// What `rollout status` and `rollout history` show, and the stages.
#[derive(Serialize)]
pub struct RolloutDetail {
    /// The state of the rollout and its clusters.
    #[serde(flatten)]
    pub report: RolloutReport,
    /// The stored revisions.
    #[serde(flatten)]
    pub history: History,
    /// The stages, in order.
    pub stages: Vec<StageDetail>,
    /// Whether `spec.paused` is set.
    pub paused: bool,
    /// Why the target revision is barred.
    pub failure: Option<Failure>,
}

/// One stage of a rollout.
#[derive(Serialize)]
pub struct StageDetail {
    /// Its name.
    pub name: String,
    /// What each batch has to pass, in order.
    pub gates: Vec<String>,
    /// Whether the target revision has an approval for it.
    pub approved: bool,
}

impl RolloutWatch {
    /// Nothing is watched before it is first read.
    pub fn new(hub: &HubReader) -> Self {
        Self(Lists::watched(hub))
    }

    /// The rollouts that can reach `namespace`, or else all. Those that the user may not list are left out.
    pub async fn summaries(&mut self, namespace: Option<&str>) -> Vec<RolloutSummary> {
        Rollouts::read(&mut self.0, namespace.unwrap_or_default()).await.iter().map(RolloutSummary::of).collect()
    }

    /// The present state of one rollout.
    pub async fn detail(&mut self, settings: &Settings, key: &ObjectKey) -> Result<RolloutDetail> {
        let gvk = StagedRollout::gvk(key.namespace());
        let found = self.0.get(&gvk, key).await?.with_context(|| format!("the hub has no {} {key}", gvk.kind()))?;
        let rollout: StagedRollout = found.decode()?;
        Ok(RolloutDetail {
            report: read(&mut self.0, settings, &rollout).await?,
            history: history(&rollout.status),
            stages: stages(&rollout),
            paused: rollout.spec.paused,
            failure: rollout.status.failure,
        })
    }

    /// Waits until something that was read changes, or a second has passed.
    pub async fn changed(&self) {
        self.0.changed().await;
    }
}

/// The stages that the user wrote, and the one for the other clusters if it has any.
fn stages(StagedRollout { spec, status, .. }: &StagedRollout) -> Vec<StageDetail> {
    let last = spec.last_stage();
    let has_others = status.stages.iter().any(|stage| stage.name == last.name)
        && spec.stages.iter().all(|stage| stage.name != last.name);
    let stages = spec.stages.iter().chain(has_others.then_some(&last)).map(|stage| StageDetail {
        name: stage.name.clone(),
        gates: gates(&last.settings, stage),
        approved: status.holds_edits() && status.is_approved(&stage.name),
    });
    stages.collect()
}
