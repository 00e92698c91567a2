//! The one estimator of a process.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Weak},
    time::{Duration, Instant},
};

use clap::Args;
use flotilla_api::{
    Time,
    cluster::{Cluster, SyncMode},
};
use flotilla_hub::{Store, flags::ClusterFlags};
use flotilla_informer::Object;
use flotilla_placement::{Estimate, Estimator, PodSet};
use flotilla_probe::{Unlisted, UnschedulablePod};
use flotilla_runtime::{Context, Gate, StartError, flag::GoBool, metrics::counter};
use parking_lot::Mutex;
use prometheus::IntCounterVec;

use crate::{member::MemberWatches, reservations::Reservations};

/// How long after a start the scheduling of a workload may wait for a member's first lists.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const RESULTS: [&str; 2] = ["success", "error"];
const TYPES: [&str; 2] = ["MaxAvailableReplicas", "MaxAvailableComponentSets"];

static ESTIMATES: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let help = "Estimates of one member's room for one workload.";
    counter("karmada_scheduler_estimator_estimating_request_total", help, &["result", "type"])
});

/// The estimator's flags.
#[derive(Clone, Debug, Args)]
pub struct EstimatorFlags {
    /// Count a Push member's room node by node, with each workload's node selector, affinity and tolerations
    #[arg(long, default_value = "true", go_bool())]
    enable_scheduler_estimator: bool,
}

/// Estimates the members that this process watches. Cloning is cheap.
#[derive(Clone)]
pub struct MemberEstimator(Arc<Inner>);

struct Inner {
    watches_pods: bool,
    /// Whether this process watches nodes, and is to estimate by them.
    is_on: bool,
    /// Karmada's scheduler goes by the resource models, so a trial on its behalf must not find more room than they do.
    is_scheduler: bool,
    watches_quotas: bool,
    reservations: Option<Reservations>,
    turn: tokio::sync::Mutex<()>,
    members: Mutex<HashMap<String, Weak<MemberWatches>>>,
    created: Instant,
}

impl MemberEstimator {
    /// The estimator of the context's process. Some controller must have added [`EstimatorFlags`] and [`ClusterFlags`].
    pub fn of(cx: &Context) -> Result<Self, StartError> {
        let watches_pods =
            cx.settings.flags::<ClusterFlags>()?.enable_cluster_resource_modeling && cx.runs("clusterStatus");
        // No scheduler runs in an agent.
        let is_manager = cx.pull_member().is_none();
        let is_on = is_manager && watches_pods && cx.settings.flags::<EstimatorFlags>()?.enable_scheduler_estimator;
        let reserves = is_manager && cx.settings.enabled(Gate::SchedulingOvercommitProtection);
        Ok(cx.shared(|| {
            for labels in RESULTS.into_iter().flat_map(|result| TYPES.map(|kind| [result, kind])) {
                ESTIMATES.with_label_values(&labels);
            }
            Self(Arc::new(Inner {
                watches_pods,
                is_on,
                is_scheduler: cx.runs("scheduler"),
                watches_quotas: is_on && cx.settings.enabled(Gate::ResourceQuotaEstimate),
                reservations: reserves.then(|| Reservations::new(&Store::watch(&cx.hub))),
                turn: tokio::sync::Mutex::default(),
                members: Mutex::default(),
                created: Instant::now(),
            }))
        }))
    }

    /// The watches that this process holds for `cluster`, or new ones that have yet to be started. They are read until
    /// they are dropped.
    pub fn register(&self, cluster: &Object) -> Arc<MemberWatches> {
        let mut members = self.0.members.lock();
        members.retain(|_, watches| watches.strong_count() > 0);
        let held = members.get(cluster.name()).and_then(Weak::upgrade).filter(|it| it.cluster_uid == cluster.uid());
        let watches = held.unwrap_or_else(|| Arc::new(MemberWatches::new(cluster.uid(), self.0.watches_quotas)));
        members.insert(cluster.name().into(), Arc::downgrade(&watches));
        watches
    }

    /// Whether scheduling in this process waits for the nodes and pods of Push members.
    pub fn counts_nodes(&self) -> bool {
        self.0.is_on
    }

    /// Whether this process watches the nodes and pods of Push members.
    pub fn watches_pods(&self) -> bool {
        self.0.watches_pods
    }

    /// Whether scheduled replicas take room at once.
    pub fn reserves(&self) -> bool {
        self.0.reservations.is_some()
    }

    /// To be held from an estimate until its result is written, so that no two bindings reserve the same room.
    pub async fn turn(&self) -> Option<tokio::sync::MutexGuard<'_, ()>> {
        if self.reserves() { Some(self.0.turn.lock().await) } else { None }
    }

    /// The pods of ReplicaSets that find no node in `cluster`, as far as that is known.
    pub fn unschedulable_pods(&self, cluster: &str) -> Vec<UnschedulablePod> {
        self.member(cluster).and_then(|member| Some(member.capacity()?.unschedulable_pods())).unwrap_or_default()
    }

    fn member(&self, cluster: &str) -> Option<Arc<MemberWatches>> {
        self.0.members.lock().get(cluster)?.upgrade()
    }
}

impl Estimator for MemberEstimator {
    fn estimate(&self, cluster: &Cluster, namespace: &str, unit: &[PodSet]) -> Estimate {
        let name = &cluster.metadata.name;
        let reserved = self.0.reservations.as_ref().map(|all| all.in_cluster(name, Time::now())).unwrap_or_default();
        let mut estimate =
            Estimate { reserved: PodSet::total(reserved.iter().map(|it| &it.pods)), ..Estimate::default() };
        if !self.0.is_on || cluster.spec.sync_mode != SyncMode::Push {
            return estimate;
        }
        let member = self.member(name);
        let by_nodes = member.as_ref().map_or(Err(Unlisted::NotYet), |member| member.by_nodes(&reserved, unit));
        let by_quotas = member.as_ref().map_or(Ok(Vec::new()), |member| member.by_quotas(namespace, &reserved, unit));
        let faults = [by_nodes.as_ref().err().copied(), by_quotas.as_ref().err().copied()];
        estimate.is_pending = faults.contains(&Some(Unlisted::NotYet))
            && cluster.is_ready()
            && member.map_or(self.0.created, |member| member.created).elapsed() < LONGEST_WAIT;
        estimate.replaces_models = self.0.is_scheduler && by_nodes.is_ok();
        estimate.limits = by_nodes.into_iter().chain(by_quotas.unwrap_or_default()).collect();
        if !estimate.is_pending {
            let ([success, error], [replicas, sets]) = (RESULTS, TYPES);
            let result = if faults == [None, None] { success } else { error };
            ESTIMATES.with_label_values(&[result, if unit.len() > 1 { sets } else { replicas }]).inc();
        }
        estimate
    }
}
