//! Staged rollouts: finding one, following it, and operating it.

mod coverage;
mod detail;
mod follow;
mod history;
mod live;
mod operations;
mod overview;
mod report;
mod unseen;

use anyhow::{Context, Result, bail};
use flotilla_api::{ObjectKey, rollout::StagedRollout};
use flotilla_informer::Error;
use flotilla_runtime::did_you_mean;

pub use self::{
    coverage::RolloutSummary,
    detail::{RolloutDetail, RolloutWatch, StageDetail},
    follow::{Following, follow},
    history::{History, Revision, history},
    operations::{approve, request, set_paused},
    overview::{Overview, overview},
    report::{ClusterProgress, ClusterState, Outcome, RolloutReport},
};
pub(crate) use self::{coverage::Rollouts, follow::read};
use crate::{HubReader, explain::resolve, lists::Lists};

/// The rollout called `name`. With a resource type `typed` that is no rollout's, the one that covers that object.
pub async fn find(hub: &HubReader, namespace: &str, typed: Option<&str>, name: &str) -> Result<StagedRollout> {
    let discovery = hub.client.discovery();
    if let Err(Error::NotServed(_)) = discovery.resource(&StagedRollout::GVK) {
        bail!("the hub lacks the CRDs of staged rollouts, which the chart installs and `flotilla crds` prints");
    }
    let resource = resolve(&discovery, typed.unwrap_or("stagedrollouts.flotilla.io"))?;
    let (gvk, key) = (&*resource.gvk, ObjectKey::new(if resource.namespaced { namespace } else { "" }, name));
    let is_rollout = *gvk == StagedRollout::gvk(key.namespace());
    if is_rollout && let Some(rollout) = hub.get(gvk, &key).await? {
        return Ok(rollout);
    }
    let rollouts = Rollouts::read(&mut Lists::once(hub), namespace).await;
    if is_rollout {
        let hint = match rollouts.iter().find(|rollout| rollout.metadata.name == name) {
            Some(twin) if twin.metadata.namespace.is_empty() => format!("; did you mean clusterstagedrollout/{name}?"),
            Some(_) => format!("; did you mean stagedrollout/{name}?"),
            None => did_you_mean(name, rollouts.iter().map(|rollout| rollout.metadata.name.as_str())),
        };
        bail!("the hub has no {} {key}{hint}", gvk.kind());
    }
    rollouts.covering(gvk, &key).cloned().with_context(|| {
        format!(
            "no rollout that you may list covers {} {key}; name one that `kubectl get stagedrollouts -n {namespace}` \
             or `kubectl get clusterstagedrollouts` shows",
            gvk.kind()
        )
    })
}
