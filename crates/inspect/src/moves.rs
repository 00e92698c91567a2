//! Where a drain or a rebalance would take each workload, and how far it has come.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use flotilla_api::{
    Kind, ObjectKey, Taint, Time,
    binding::{Binding, ObjectReference, SCHEDULED, TargetCluster},
    cluster::Cluster,
    conditions,
    keys::DRAIN_TAINT,
    moves::{HeldEvictions, KeptReplicas, Record},
};
pub use flotilla_failover::MoveOutcome;
use flotilla_failover::{Trial, plan_drain};
use flotilla_informer::Store;
use flotilla_placement::Options;
use flotilla_runtime::{Gate, Settings};

use crate::{HubReader, diagnosis, reader::within};

/// What is foreseen for one workload.
pub struct Move {
    /// Its template.
    pub template: ObjectReference,
    /// Its binding.
    pub binding: ObjectKey,
    /// Where it is now.
    pub from: Vec<TargetCluster>,
    /// What becomes of it.
    pub outcome: MoveOutcome,
    /// Why a move may turn out otherwise.
    pub caveat: Option<String>,
}

/// How far a move has come.
pub enum Progress {
    /// It waits for this.
    Waiting(String),
    /// The manager has found that it cannot happen, for this reason.
    Blocked(String),
    /// Nothing is left to wait for.
    Done,
}

impl Move {
    fn new(binding: &Binding, outcome: MoveOutcome) -> Self {
        let (template, from) = (binding.spec.resource.clone(), binding.spec.clusters.clone());
        let caveat = caveat(binding).filter(|_| matches!(outcome, MoveOutcome::Moves(_)));
        Self { template, binding: binding.metadata.key(), from, outcome, caveat }
    }

    /// The template's kind and key.
    pub fn workload(&self) -> String {
        format!("{} {}", self.template.kind, self.template.key())
    }
}

/// What a plan that is made from the hub alone cannot foresee.
fn caveat(binding: &Binding) -> Option<String> {
    let beyond_share = binding.spec.clusters.iter().find_map(|target| {
        let report =
            binding.report_of(&target.name).filter(|report| report.is_healthy() && binding.has_current_reports())?;
        let running = report.status.as_ref()?["readyReplicas"].as_i64()?;
        (running > target.replicas.into() && target.replicas > 0).then_some((&target.name, running))
    });
    let claim = binding.spec.replica_requirements.as_ref().and_then(|needs| needs.node_claim.as_ref());
    let selects_nodes = claim.is_some_and(|it| !it.node_selector.is_empty() || it.hard_node_affinity.is_some());
    match beyond_share {
        Some((name, running)) => {
            Some(format!("{name} runs {running}, as under an HPA, so fewer pods may run afterwards"))
        }
        None => selects_nodes.then(|| "if its nodes are there".into()),
    }
}

/// Clusters with their replicas, as in `a=2, b=4`.
pub fn shares(clusters: &[TargetCluster]) -> String {
    let share =
        |it: &TargetCluster| if it.replicas > 0 { format!("{}={}", it.name, it.replicas) } else { it.name.clone() };
    Vec::from_iter(clusters.iter().map(share)).join(", ")
}

/// Plans moves from a watch of the hub's bindings, so that following their progress costs no further requests.
pub struct MovePlanner<'a> {
    hub: &'a HubReader,
    bindings: Vec<Store>,
    options: Options,
    preserve_state: bool,
}

impl<'a> MovePlanner<'a> {
    /// Watches the bindings of `namespace`, or all bindings if it is empty. `settings` are the manager's.
    pub async fn watch(hub: &'a HubReader, settings: &Settings, namespace: &str) -> Result<Self> {
        let mut bindings = Vec::new();
        for gvk in Binding::GVKS.iter().filter(|gvk| namespace.is_empty() || **gvk == Binding::GVK) {
            let options = within(namespace);
            // A watch retries in silence, so a list goes first to show what is wrong.
            hub.client.list_some(gvk, &options, 1).await.with_context(|| format!("cannot list each {}", gvk.kind()))?;
            let store = hub.client.watch(gvk, options);
            store.settled().await;
            ensure!(store.has_synced(), "cannot watch each {}", gvk.kind());
            bindings.push(store);
        }
        let preserve_state = settings.enabled(Gate::StatefulFailoverInjection);
        Ok(Self { hub, bindings, options: Options::read(settings)?, preserve_state })
    }

    /// What a drain does to each binding that is on `cluster`, or is still leaving it.
    pub async fn drain(&self, cluster: &str) -> Result<Vec<Move>> {
        let mut clusters = self.hub.clusters().await?;
        let drained = clusters.iter_mut().find(|it| it.metadata.name == cluster);
        let taints = &mut drained.with_context(|| format!("the hub has no Cluster {cluster}"))?.spec.taints;
        if taints.iter().all(|taint| taint.key != DRAIN_TAINT) {
            let (key, effect) = (DRAIN_TAINT.into(), Taint::NO_EXECUTE.into());
            taints.push(Taint { key, effect, time_added: Some(Time::now()), ..Taint::default() });
        }
        self.plan(clusters, |binding, trial| {
            let spec = &binding.spec;
            Some(match spec.graceful_eviction_tasks.iter().find(|task| task.from_cluster == cluster) {
                Some(task) if task.suppress_deletion == Some(true) => {
                    MoveOutcome::Blocked("its eviction task has suppressDeletion set".into())
                }
                Some(_) => MoveOutcome::Moves(spec.clusters.clone()),
                None if kept_replicas(binding).iter().any(|kept| kept.name == cluster) => {
                    MoveOutcome::Moves(spec.clusters.iter().filter(|it| it.name != cluster).cloned().collect())
                }
                None if spec.replicas_in(cluster).is_none() => return None,
                None => match HeldEvictions::reason(binding, cluster) {
                    Some(reason) => MoveOutcome::Blocked(reason),
                    None => plan_drain(binding, cluster, trial, self.preserve_state),
                },
            })
        })
    }

    /// What scheduling from scratch does to each binding that `is_meant`. Without `clusters`, all stay.
    pub fn rebalance(&self, clusters: Option<Vec<Cluster>>, is_meant: impl Fn(&Binding) -> bool) -> Result<Vec<Move>> {
        let lacks_clusters = clusters.is_none();
        self.plan(clusters.unwrap_or_default(), |binding, trial| {
            if !is_meant(binding) {
                return None;
            } else if lacks_clusters {
                return Some(MoveOutcome::Stays("no move can be planned without the Clusters".into()));
            }
            let mut fresh = binding.clone();
            (fresh.status.last_scheduled_time, fresh.spec.reschedule_triggered_at) =
                (Some(Time::default()), Some(trial.now));
            fresh.metadata.generation = binding.metadata.generation.saturating_add(1);
            fresh.spec.clusters.sort();
            Some(match trial.schedule(&fresh) {
                _ if binding.spec.is_scaled_to_zero() => MoveOutcome::Stays("it is scaled to zero".into()),
                _ if let Some(refusal) = binding.refused_replicas() => MoveOutcome::Blocked(refusal.into()),
                Ok(clusters) if clusters == fresh.spec.clusters => MoveOutcome::Stays("it is in balance".into()),
                Ok(clusters) => MoveOutcome::Moves(clusters),
                Err(reason) => MoveOutcome::Blocked(reason.to_string()),
            })
        })
    }

    /// The binding as the hub has it now, unless it is gone.
    pub fn binding(&self, key: &ObjectKey) -> Result<Option<Binding>> {
        let store = self.bindings.iter().find(|store| *store.gvk() == Binding::gvk(key.namespace()));
        let found =
            store.map(|store| store.get(key).known()).transpose().context("the hub stopped answering")?.flatten();
        Ok(found.map(|object| object.decode()).transpose()?)
    }

    fn plan(
        &self,
        clusters: Vec<Cluster>,
        decide: impl Fn(&Binding, Trial<'_>) -> Option<MoveOutcome>,
    ) -> Result<Vec<Move>> {
        let objects = self.bindings.iter().flat_map(Store::list).filter(|object| !object.is_deleting());
        let mut bindings = objects.map(|object| object.decode()).collect::<Result<Vec<Binding>, _>>()?;
        bindings.sort_by_key(|binding| binding.metadata.key());
        let clusters = &Vec::from_iter(clusters.into_iter().map(Arc::new));
        let trial = Trial { clusters, peers: &bindings, options: &self.options, estimator: &(), now: Time::now() };
        Ok(bindings.iter().filter_map(|binding| Some(Move::new(binding, decide(binding, trial)?))).collect())
    }
}

/// How far the workload of `binding` is with leaving `cluster`.
pub fn drain_progress(binding: &Binding, cluster: &str) -> Progress {
    let is_leaving = binding.spec.graceful_eviction_tasks.iter().any(|task| task.from_cluster == cluster)
        || kept_replicas(binding).iter().any(|kept| kept.name == cluster);
    match HeldEvictions::reason(binding, cluster) {
        Some(reason) => Progress::Blocked(reason),
        None if binding.spec.replicas_in(cluster).is_some() => Progress::Waiting("waiting for its eviction".into()),
        None if is_leaving => Progress::Waiting(awaited(binding)),
        None => Progress::Done,
    }
}

/// How far a rebalance is that was asked for at `asked`.
pub fn rebalance_progress(binding: &Binding, asked: Time) -> Progress {
    let scheduled = conditions::find(&binding.status.conditions, SCHEDULED);
    let failure = scheduled.filter(|it| !it.is_true() && it.observed_generation == binding.metadata.generation);
    if binding.spec.reschedule_triggered_at < Some(asked) {
        Progress::Waiting("waiting for the controller workloadRebalancer".into())
    } else if let Some(failure) = failure {
        Progress::Blocked(failure.message.clone())
    } else if !is_scheduled(binding) || KeptReplicas::read(&binding.metadata).is_some() {
        Progress::Waiting(awaited(binding))
    } else {
        Progress::Done
    }
}

fn kept_replicas(binding: &Binding) -> Vec<TargetCluster> {
    KeptReplicas::read(&binding.metadata).map(|kept| kept.beyond(&binding.spec)).unwrap_or_default()
}

fn is_scheduled(binding: &Binding) -> bool {
    binding.status.scheduler_observed_generation == binding.metadata.generation
}

fn awaited(binding: &Binding) -> String {
    match diagnosis::scheduling_fault(binding) {
        Some(fault) => format!("waiting for the scheduler: {fault}"),
        None if !is_scheduled(binding) => "waiting for the scheduler".into(),
        None => format!("waiting until it is healthy on {}", shares(&binding.spec.clusters)),
    }
}
