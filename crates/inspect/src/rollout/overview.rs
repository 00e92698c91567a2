//! All rollouts, and whether they allow a hand-back to Karmada.

use anyhow::Result;
use flotilla_api::{Gvk, rollout::StagedRollout};
use flotilla_runtime::Settings;
use serde::Serialize;
use tokio::time::sleep;

use super::{
    RolloutReport,
    follow::{QUIET_TIME, read},
};
use crate::{HubReader, lists::Lists, reader::decode_all};

const DELETE_ALL: &str = "kubectl delete stagedrollouts,clusterstagedrollouts --all --all-namespaces";
const UNKNOWN: &str = "Cannot tell whether rollouts allow a hand-back to Karmada: get the right to list stagedrollouts \
                       in all namespaces, and clusterstagedrollouts.";

/// Every rollout on the hub.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    /// Cluster-scoped ones first.
    pub rollouts: Vec<RolloutReport>,
    /// Whether no rollout holds edits, which Karmada would send everywhere. `None` if the user may not list rollouts.
    pub safe_to_hand_back: Option<bool>,
    /// The same in a sentence, with what to do.
    pub message: String,
}

/// Reads every rollout, and compares it with the live objects. A user who may not list them all gets those of `home`.
pub async fn overview(hub: &HubReader, settings: &Settings, home: Option<&str>) -> Result<Overview> {
    let everywhere = [(StagedRollout::CLUSTER_GVK, ""), (StagedRollout::GVK, "")];
    let Some(rollouts) = read_settled(hub, settings, &everywhere).await? else {
        let mut overview = Overview { rollouts: Vec::new(), safe_to_hand_back: None, message: UNKNOWN.into() };
        if let Some(home) = home
            && let Some(rollouts) = read_settled(hub, settings, &[(StagedRollout::GVK, home)]).await?
        {
            (overview.rollouts, overview.message) =
                (rollouts, format!("Only the namespace {home} was read. {UNKNOWN}"));
        }
        return Ok(overview);
    };
    let holds_edits = |it: &&RolloutReport| it.summary.target != it.summary.stable || !it.unseen.is_empty();
    let holding: Vec<_> = rollouts.iter().filter(holds_edits).map(|report| report.summary.title()).collect();
    let message = match &holding[..] {
        [] if rollouts.is_empty() => "There is no rollout, so none stands in the way of a hand-back to Karmada.".into(),
        [] => format!(
            "No rollout holds edits, so a hand-back to Karmada is safe once you have deleted the rollouts while \
             flotilla still runs: {DELETE_ALL}"
        ),
        _ => format!(
            "A hand-back is not safe, as Karmada would send the edits held by {} to every cluster: complete, promote \
             or revert them first.",
            holding.join(", ")
        ),
    };
    Ok(Overview { safe_to_hand_back: Some(holding.is_empty()), rollouts, message })
}

/// `places` are kinds with namespaces. `None` if the user may not list one of them.
async fn read_settled(
    hub: &HubReader,
    settings: &Settings,
    places: &[(Gvk, &str)],
) -> Result<Option<Vec<RolloutReport>>> {
    let reports = read_all(hub, settings, places).await?;
    if reports.iter().flatten().all(|report| report.unchecked.is_empty()) {
        return Ok(reports);
    }
    sleep(QUIET_TIME).await;
    read_all(hub, settings, places).await
}

async fn read_all(hub: &HubReader, settings: &Settings, places: &[(Gvk, &str)]) -> Result<Option<Vec<RolloutReport>>> {
    let (mut lists, mut reports) = (Lists::once(hub), Vec::new());
    for (gvk, namespace) in places {
        let Some(rollouts) = lists.list(gvk, namespace).await? else { return Ok(None) };
        for rollout in decode_all(&rollouts)? {
            reports.push(read(&mut lists, settings, &rollout).await?);
        }
    }
    Ok(Some(reports))
}
