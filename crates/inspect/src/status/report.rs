//! The rows of a status report, and what they are made from.

use flotilla_api::{Gvk, ObjectKey, binding::Binding, cluster::Cluster, policy::OverridePolicy};
use flotilla_apply::Target;
use flotilla_informer::ListOptions;
use serde::Serialize;

use crate::{
    HubReader, Problem, WorkloadState, cluster_names, diagnosis, held_deletions,
    leader::ManagerState,
    left_behind,
    namespaces::{self, RefusedNamespace},
    reader::within,
};

const UNCLAIMED: &str = "no policy claims it any more, so its edits do not flow";

/// Clusters, and workloads by cluster. Rows with problems come first.
#[derive(Serialize)]
pub struct StatusReport {
    /// Every Cluster.
    pub clusters: Vec<ClusterRow>,
    /// One row for each workload in each of its clusters.
    pub workloads: Vec<WorkloadRow>,
    /// The problems that concern no single row.
    pub problems: Vec<Problem>,
}

/// The state of one Cluster.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterRow {
    /// Its name.
    pub name: String,
    /// Whether its `Ready` condition is true.
    pub ready: bool,
    /// Its Kubernetes version.
    pub version: String,
    /// How many of its nodes are ready.
    pub ready_nodes: i32,
    /// How many nodes it has.
    pub nodes: i32,
    /// What is wrong with it.
    pub problems: Vec<Problem>,
}

/// The state of one object in one cluster.
#[derive(Serialize)]
pub struct WorkloadRow {
    /// Empty while the workload is unscheduled.
    pub cluster: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// The object's kind.
    pub kind: String,
    /// The object's name.
    pub name: String,
    /// The cluster's share, if the object has replicas.
    pub replicas: Option<i32>,
    /// The most serious state that holds.
    pub state: WorkloadState,
    /// The reasons for the state, and any warnings.
    pub message: String,
}

/// The inputs that are polled and not watched: Leases, Namespaces and override policies.
pub(super) struct Polled {
    pub(super) leader: ManagerState,
    namespaces: Vec<RefusedNamespace>,
    overrides: Vec<Problem>,
}

impl Polled {
    /// Reads `namespace`, or else all. What the user may not read is left out: no row's state depends on it.
    pub(super) async fn read(hub: &HubReader, namespace: Option<&str>, clusters: &[Cluster]) -> Self {
        let joined = cluster_names::of(clusters);
        let namespaces = match namespace {
            Some(namespace) => namespaces::refusals(hub, namespace, &joined).await,
            None => namespaces::all_refusals(hub).await,
        };
        let scope = within(namespace.unwrap_or_default());
        let mut overrides = Vec::new();
        for (gvk, scope) in [(OverridePolicy::CLUSTER_GVK, ListOptions::all()), (OverridePolicy::GVK, scope)] {
            let policies = hub.list(&gvk, &scope).await.unwrap_or_default();
            overrides.extend(policies.iter().flat_map(|policy| cluster_names::in_override(policy, &joined)));
        }
        Self { leader: ManagerState::find(hub).await, namespaces: namespaces.unwrap_or_default(), overrides }
    }
}

impl StatusReport {
    pub(super) async fn read(
        hub: &HubReader,
        clusters: &[Cluster],
        bindings: Vec<Binding>,
        polled: &Polled,
        namespace: Option<&str>,
    ) -> Self {
        let mut outside = Vec::new();
        // Without the right to read Works, the Cluster's row still says that deletions are held.
        for held in held_deletions::on_clusters(hub, clusters).await.unwrap_or_default() {
            let row = |object| WorkloadRow::new(&held.cluster, object, WorkloadState::DeletionHeld, &held.why);
            outside.extend(held.objects.iter().map(row));
        }
        for (cluster, object, how) in left_behind::without_binding(hub, &bindings).await.unwrap_or_default() {
            outside.push(WorkloadRow::new(&cluster, &object, WorkloadState::LeftBehind, &how));
        }
        outside.retain(|row| namespace.is_none_or(|it| it == row.namespace));
        for refused in &polled.namespaces {
            let object = Target { gvk: Gvk::fixed("v1", "Namespace"), key: ObjectKey::global(&refused.namespace) };
            outside.push(WorkloadRow::new(&refused.cluster, &object, WorkloadState::NotApplied, &refused.message));
        }

        let bindings = bindings.into_iter().map(diagnosis::with_clusters_at_zero);
        let mut workloads: Vec<_> = bindings.flat_map(|it| WorkloadRow::all(&it, clusters)).chain(outside).collect();
        workloads.iter_mut().for_each(|row| polled.leader.qualify(&mut row.state, &mut row.message));
        workloads.sort_by_cached_key(|row| {
            (!row.needs_attention(), [&row.cluster, &row.namespace, &row.kind, &row.name].map(String::clone))
        });
        let mut clusters: Vec<_> = clusters.iter().map(ClusterRow::new).collect();
        clusters.sort_by_key(|row| (row.problems.is_empty(), row.name.clone()));
        let problems = polled.leader.problem().into_iter().chain(polled.overrides.iter().cloned()).collect();
        Self { clusters, workloads, problems }
    }
}

impl ClusterRow {
    fn new(cluster: &Cluster) -> Self {
        let nodes = cluster.status.node_summary.clone().unwrap_or_default();
        Self {
            name: cluster.metadata.name.clone(),
            ready: cluster.is_ready(),
            version: cluster.status.kubernetes_version.clone(),
            ready_nodes: nodes.ready_num,
            nodes: nodes.total_num,
            problems: diagnosis::cluster_problems(cluster),
        }
    }
}

impl WorkloadRow {
    /// Whether the row has a problem or a warning.
    pub fn needs_attention(&self) -> bool {
        self.state.is_problem() || !self.message.is_empty()
    }

    fn new(cluster: &str, object: &Target, state: WorkloadState, message: &str) -> Self {
        Self {
            cluster: cluster.to_owned(),
            namespace: object.key.namespace().to_owned(),
            kind: object.gvk.kind().to_owned(),
            name: object.key.name().to_owned(),
            replicas: None,
            state,
            message: message.to_owned(),
        }
    }

    fn all(binding: &Binding, clusters: &[Cluster]) -> Vec<Self> {
        let spec = &binding.spec;
        let object = Target { gvk: spec.resource.gvk(), key: spec.resource.key() };
        let misnamed = cluster_names::in_binding(spec, &cluster_names::of(clusters));
        let row = |cluster: &str, (state, message): (WorkloadState, String)| {
            let parts = [&message].into_iter().chain(misnamed.iter().map(|problem| &problem.what));
            let parts = parts.map(String::as_str).chain(binding.is_released().then_some(UNCLAIMED));
            let message = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ");
            let share = spec.clusters.iter().find(|target| target.name == cluster).filter(|_| spec.is_workload());
            Self { replicas: share.map(|target| target.replicas), ..Self::new(cluster, &object, state, &message) }
        };
        let placed = spec.expected_clusters().into_iter().map(|name| {
            row(name, diagnosis::state_in(binding, name, clusters.iter().find(|found| found.metadata.name == name)))
        });
        let unscheduled = diagnosis::scheduling_fault(binding).map(|why| row("", (WorkloadState::Unscheduled, why)));
        let left = left_behind::of_binding(binding).map(|(name, how)| row(name, (WorkloadState::LeftBehind, how)));
        unscheduled.into_iter().chain(placed).chain(left).collect()
    }
}
