//! Keeps a binding's Works within the limit of its namespace, whoever has chosen its clusters.
//!
//! Nothing is deleted for a limit. A copy that it excludes is left behind, as a claim would be.

use std::time::Duration;

use flotilla_api::{
    AppliedLimits, ClusterLimit, ObjectKey, StringMap, binding::Binding, cluster::Cluster, keys, work::Work,
};
use flotilla_hub::Cached;
use flotilla_runtime::Result;

use super::cluster_sync::SyncError;
use crate::{
    plan::{error::RenderError, exclusions::Exclusions},
    state::State,
};

/// For how long a scheduler that records no reason is taken to act on a Cluster's former labels.
const SCHEDULER_LAG: Duration = Duration::from_secs(300);

impl State {
    /// Fails unless the limit lets `binding` reach a cluster with these labels.
    pub(super) fn check_limit(&self, binding: &Binding, labels: &StringMap) -> Result<(), SyncError> {
        match self.limits.of_binding(binding).map_err(|_| SyncError::NotYet)? {
            Some(limit) if limit.selector.is_err() => Err(RenderError::InvalidLimit(limit).into()),
            Some(limit) if limit.excludes(labels) => Err(RenderError::OutsideLimit.into()),
            _ => Ok(()),
        }
    }

    /// Whether `limit` is known to exclude `cluster`. What is in a cluster that is being unjoined goes as it always does.
    pub(super) fn is_excluded(&self, limit: Option<&ClusterLimit>, cluster: &str) -> bool {
        let Some(limit) = limit else { return false };
        let cluster = self.clusters.get(&ObjectKey::global(cluster)).found();
        cluster.is_some_and(|cluster| !cluster.is_deleting() && limit.excludes(&cluster.labels()))
    }

    /// Those of `clusters` that `limit` excludes at this moment.
    pub(super) fn exclusions<'a>(
        &self,
        limit: Option<&ClusterLimit>,
        clusters: impl IntoIterator<Item = &'a str>,
    ) -> Exclusions {
        let clusters = clusters.into_iter().filter(|cluster| self.is_excluded(limit, cluster));
        Exclusions {
            clusters: clusters.map(str::to_owned).collect(),
            is_invalid: limit.is_some_and(|limit| limit.selector.is_err()),
        }
    }

    /// Whether the labels of `cluster` have lately been outside the limit of `binding`.
    pub(super) fn was_relabelled(&self, binding: &ObjectKey, cluster: &str) -> bool {
        let relabelled = self.relabelled.lock().get(binding).and_then(|it| it.get(cluster).copied());
        relabelled.is_some_and(|at| at.elapsed() < SCHEDULER_LAG)
    }

    /// Whether a limit may be why `binding` has left the cluster of `work`, although the caches do not say so: the
    /// scheduler may have seen a limit or labels that have changed since, or labels that have not arrived here yet.
    pub(super) async fn has_left_for_limit(&self, binding: &Binding, work: &Cached<Work>) -> Result<bool> {
        let Some(cluster) = work.cluster() else { return Ok(false) };
        let applied = AppliedLimits::of(&binding.metadata);
        let is_evicted = work.annotation(keys::DELETION_REASON).is_some()
            || binding.spec.graceful_eviction_tasks.iter().any(|task| task.from_cluster == cluster);
        if applied.has_dropped(cluster) || (!is_evicted && self.was_relabelled(&binding.metadata.key(), cluster)) {
            return Ok(true);
        }
        let mut limits = applied.limits(&ClusterLimit::namespace_of_binding(binding));
        limits.extend(self.limits.of_binding(binding)?);
        if limits.is_empty() {
            return Ok(false);
        }
        let live = self.cx.hub.get(&Cluster::GVK, &ObjectKey::global(cluster)).await?;
        Ok(live.is_some_and(|live| !live.is_deleting() && limits.iter().any(|limit| limit.excludes(&live.labels()))))
    }

    /// Whether a workload that needs the object of `binding` is left behind in `cluster`.
    pub(super) fn has_parent_left_in(&self, binding: &Binding, cluster: &str) -> bool {
        let parents = binding.spec.required_by.iter().map(|parent| ObjectKey::new(&parent.namespace, &parent.name));
        let mut works = parents.flat_map(|parent| self.works.of_binding(&parent, None));
        works.any(|work| {
            work.cluster() == Some(cluster)
                && work.label(keys::LEFT_BEHIND).is_some()
                && !work.is_deleting()
                && !self.is_unjoining(&work)
        })
    }
}
