//! The rows of a status report.

use flotilla_api::{binding::Binding, cluster::Cluster};
use flotilla_apply::Target;
use serde::Serialize;

use super::polled::Polled;
use crate::{HubReader, Problem, WorkloadState, cluster_names, diagnosis, held_deletions, left_behind};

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

impl StatusReport {
    pub(super) async fn read(
        hub: &HubReader,
        clusters: &[Cluster],
        bindings: Vec<Binding>,
        namespace: Option<&str>,
    ) -> Self {
        // Without the right to read Works, the Cluster's row still says that deletions are held.
        let held = held_deletions::on_clusters(hub, clusters).await.unwrap_or_default();
        let held = held.iter().flat_map(|held| {
            held.objects
                .iter()
                .map(|object| WorkloadRow::outside(&held.cluster, object, WorkloadState::DeletionHeld, &held.why))
        });
        let left = left_behind::without_binding(hub, &bindings).await.unwrap_or_default();
        let left = left
            .iter()
            .map(|(cluster, object, how)| WorkloadRow::outside(cluster, object, WorkloadState::LeftBehind, how));
        let outside = held.chain(left).filter(|row| namespace.is_none_or(|it| it == row.namespace));
        let bindings = bindings.into_iter().map(diagnosis::with_clusters_at_zero);
        Self {
            problems: Vec::new(),
            clusters: clusters.iter().map(ClusterRow::new).collect(),
            workloads: bindings.flat_map(|binding| WorkloadRow::all(&binding, clusters)).chain(outside).collect(),
        }
    }

    /// Adds the polled inputs, and puts problems first.
    pub(super) fn with(mut self, polled: &Polled) -> Self {
        self.problems.extend(polled.problems());
        self.workloads.extend(polled.namespaces.iter().map(|refused| WorkloadRow {
            cluster: refused.cluster.clone(),
            namespace: String::new(),
            kind: "Namespace".into(),
            name: refused.namespace.clone(),
            replicas: None,
            state: WorkloadState::NotApplied,
            message: refused.message.clone(),
        }));
        self.workloads.iter_mut().for_each(|row| polled.leader.qualify(&mut row.state, &mut row.message));
        self.clusters.sort_by_key(|row| (row.problems.is_empty(), row.name.clone()));
        self.workloads.sort_by_cached_key(|row| {
            (!row.needs_attention(), [&row.cluster, &row.namespace, &row.kind, &row.name].map(String::clone))
        });
        self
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

    /// An object that stays in `cluster` outside its placement.
    fn outside(cluster: &str, object: &Target, state: WorkloadState, message: &str) -> Self {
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
        let (spec, template) = (&binding.spec, &binding.spec.resource);
        let joined = cluster_names::of(clusters);
        let misnamed = cluster_names::in_binding(spec, &joined);
        let row = |cluster: &str, (state, message): (WorkloadState, String)| {
            let parts = [&message].into_iter().chain(misnamed.iter().map(|problem| &problem.what));
            let message = parts.map(String::as_str).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ");
            let message = match binding.is_released() {
                true if message.is_empty() => UNCLAIMED.to_owned(),
                true => format!("{message}; {UNCLAIMED}"),
                false => message,
            };
            let share = spec.clusters.iter().find(|target| target.name == cluster);
            Self {
                cluster: cluster.to_owned(),
                namespace: template.namespace.clone(),
                kind: template.kind.clone(),
                name: template.name.clone(),
                replicas: share.filter(|_| spec.is_workload()).map(|target| target.replicas),
                state,
                message,
            }
        };
        let placed = spec.expected_clusters().into_iter().map(|name| {
            row(name, diagnosis::state_in(binding, name, clusters.iter().find(|found| found.metadata.name == name)))
        });
        diagnosis::scheduling_fault(binding)
            .map(|why| row("", (WorkloadState::Unscheduled, why)))
            .into_iter()
            .chain(placed)
            .chain(
                left_behind::of_binding(binding).map(|(cluster, how)| row(cluster, (WorkloadState::LeftBehind, how))),
            )
            .collect()
    }
}
