//! Schedules a binding on trial, to learn whether an eviction would leave it somewhere to go.

use std::sync::Arc;

use flotilla_api::{
    Time, Toleration,
    binding::{Binding, GracefulEvictionTask, RENDERED, TargetCluster},
    cluster::Cluster,
    conditions,
    policy::PurgeMode,
};
use flotilla_placement::{
    Decision, Estimator, Fleet, Options, applied_placement, decide, decide_within_quota, eviction_time,
};

use crate::eviction::evicted;

/// Why a workload cannot move.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum HoldReason {
    /// It lasts only for the first moments after a start, and is not worth recording.
    #[error("the members' nodes are still being listed")]
    NodesUnlisted,
    /// Any other reason, as a clause.
    #[error("{0}")]
    Other(String),
}

impl<T: Into<String>> From<T> for HoldReason {
    fn from(reason: T) -> Self {
        Self::Other(reason.into())
    }
}

/// What a drain or a rebalance would do to one binding.
#[derive(Debug, PartialEq)]
pub enum MoveOutcome {
    /// It goes to these clusters.
    Moves(Vec<TargetCluster>),
    /// It is meant to stay, for this reason.
    Stays(String),
    /// It is to move at this time, when its toleration ends.
    Later(Time),
    /// It should move but cannot, for this reason.
    Blocked(String),
}

/// All that decides where a binding can go, besides the binding itself.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    /// Every Cluster that can be read.
    pub clusters: &'a [Arc<Cluster>],
    /// The bindings that may share a workload affinity group with it.
    pub peers: &'a [Binding],
    /// The scheduler's settings.
    pub options: &'a Options,
    /// What is known of the members' nodes and quotas.
    pub estimator: &'a dyn Estimator,
    /// The present time.
    pub now: Time,
}

impl Trial<'_> {
    /// What the scheduler would make of `binding` now. Whichever scheduler serves it has to keep to the same placement.
    pub fn schedule(&self, binding: &Binding) -> Result<Vec<TargetCluster>, HoldReason> {
        self.schedule_among(binding, self.clusters.iter().cloned().collect())
    }

    /// `before` once the clusters of `tasks` are evicted for `cause`, and the clusters that would then gain a copy or
    /// replicas. An error says why it must not happen.
    ///
    /// Only clusters count that are Ready, and are not about to evict the workload as well.
    pub(crate) fn evict(
        &self,
        before: &Binding,
        mut tasks: Vec<GracefulEvictionTask>,
        cause: &str,
    ) -> Result<(Binding, Vec<String>), HoldReason> {
        let fleet: Fleet = self.clusters.iter().filter(|it| self.is_available(before, it)).cloned().collect();
        let after = evicted(before, tasks.clone(), cause.into(), self.now);
        let targets = self.schedule_among(&after, fleet.clone())?;
        let takers = self.takers(before, &targets)?;

        // Falling back on a later term of clusterAffinities also takes the workload from clusters where it works.
        let is_dropped = |it: &&TargetCluster| {
            fleet.get(&it.name).is_some()
                && targets.iter().all(|target| target.name != it.name)
                && before.report_of(&it.name).is_some_and(|report| report.is_working())
        };
        let first = tasks.first().cloned().unwrap_or_default();
        tasks.extend(after.spec.clusters.iter().filter(is_dropped).map(|dropped| GracefulEvictionTask {
            from_cluster: dropped.name.clone(),
            purge_mode: Some(PurgeMode::Gracefully),
            replicas: Some(dropped.replicas).filter(|replicas| *replicas > 0),
            reason: first.reason.clone(),
            message: format!("the workload does not fit here without {}", first.from_cluster),
            producer: first.producer.clone(),
            creation_timestamp: Some(self.now),
            ..GracefulEvictionTask::default()
        }));
        Ok((evicted(before, tasks, cause.into(), self.now), takers))
    }

    fn is_available(&self, binding: &Binding, cluster: &Cluster) -> bool {
        let evicts_at = eviction_time(&cluster.spec.taints, &tolerations(binding));
        cluster.is_ready() && evicts_at.is_none_or(|time| self.now < time)
    }

    /// Those of `targets` that have more than in `before`, or why one of them would not get it.
    pub(crate) fn takers(&self, before: &Binding, targets: &[TargetCluster]) -> Result<Vec<String>, String> {
        let gains = |target: &&TargetCluster| before.spec.replicas_in(&target.name) < Some(target.replicas);
        let takers: Vec<_> = targets.iter().filter(gains).map(|target| target.name.clone()).collect();

        let mut gaining = self.clusters.iter().filter(|cluster| takers.contains(&cluster.metadata.name));
        if let Some(cluster) = gaining.find(|cluster| !self.is_available(before, cluster)) {
            return Err(format!("it would go to {}, which is not Ready or is being left", cluster.metadata.name));
        }
        // The old copy would be deleted all the same, while the new one is never sent.
        if let Some(name) = takers.iter().find(|name| before.suspends_dispatching(name)) {
            return Err(format!("it would go to {name}, where dispatching is suspended"));
        }
        let is_unrendered = conditions::find(&before.status.conditions, RENDERED).is_some_and(|it| !it.is_true());
        if is_unrendered && !takers.is_empty() {
            return Err("its manifests cannot be rendered, so a new copy might never start".into());
        }
        Ok(takers)
    }

    fn schedule_among(&self, binding: &Binding, fleet: Fleet) -> Result<Vec<TargetCluster>, HoldReason> {
        let mut options = self.options.clone();
        if !binding.spec.scheduler_name.is_empty() {
            options.scheduler_name.clone_from(&binding.spec.scheduler_name);
        }
        let fleet = &fleet.estimated(binding, &options, self.estimator);
        if fleet.awaits_estimate() {
            return Err(HoldReason::NodesUnlisted);
        }
        let within = |refusal| decide_within_quota(binding, fleet, self.peers, &options, refusal);
        if let Some(decision) = binding.refused_replicas().and_then(within) {
            return Ok(decision.clusters);
        }
        match decide(binding, fleet, self.peers, &options) {
            None => Err("no scheduler would move it, since it has no policy or its scheduling is suspended".into()),
            Some(Decision { failure: Some(failure), .. }) => Err(format!("it has nowhere to go: {failure}").into()),
            Some(Decision { clusters, .. }) if clusters.is_empty() => Err("it has nowhere to go".into()),
            Some(Decision { clusters, .. }) => Ok(clusters),
        }
    }
}

/// The placement that was scheduled counts, or the present one if no scheduler has recorded that.
pub(crate) fn tolerations(binding: &Binding) -> Vec<Toleration> {
    applied_placement(binding).or_else(|| binding.spec.placement.clone()).unwrap_or_default().cluster_tolerations
}
