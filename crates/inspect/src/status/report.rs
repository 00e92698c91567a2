//! The rows of a status report, and what they are made from.

use std::collections::BTreeMap;

use flotilla_api::{
    ClusterLimit, ConditionStatus, Gvk, ObjectKey, StringMap, Taint,
    binding::Binding,
    cluster::{Cluster, READY},
    conditions,
};
use flotilla_apply::Target;
use serde::Serialize;

use super::{CauseGroup, Polled};
use crate::{
    HubReader, NotSeen, Problem, WorkloadState, cluster_names, diagnosis, held_deletions, left_behind, lists::Lists,
    not_seen, quotas, reported, rollout::Rollouts,
};

const UNREACHABLE: &str = "ClusterNotReachable";
const UNCLAIMED: &str = "no policy claims it any more, so its edits do not flow";

/// Clusters, and workloads by cluster. Rows with problems come first.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusReport {
    /// Every Cluster, or none if the user may not read them.
    pub clusters: Vec<ClusterRow>,
    /// One row for each workload in each of its clusters.
    pub workloads: Vec<WorkloadRow>,
    /// The problems that concern no single row.
    pub problems: Vec<Problem>,
    /// The rows that need attention, grouped by their cause.
    pub causes: Vec<CauseGroup>,
    /// The label selector of each namespace that is limited to some clusters.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub limits: StringMap,
    /// What the user may not read.
    #[serde(skip_serializing_if = "NotSeen::is_empty")]
    pub not_seen: NotSeen,
    /// Whether no manager runs, which `problems` says in words.
    #[serde(skip)]
    pub lacks_manager: bool,
}

/// The state of one Cluster.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterRow {
    /// Its name.
    pub name: String,
    /// Whether its `Ready` condition is true.
    pub ready: bool,
    /// Whether it is not ready because it does not answer.
    pub unreachable: bool,
    /// Its Kubernetes version.
    pub version: String,
    /// How many of its nodes are ready.
    pub ready_nodes: i32,
    /// How many nodes it has.
    pub nodes: i32,
    /// Its region, if it has one.
    pub region: String,
    /// Its labels.
    pub labels: StringMap,
    /// Its taints, each as `key=value:effect` or `key:effect`.
    pub taints: Vec<String>,
    /// What is wrong with it.
    pub problems: Vec<Problem>,
}

/// The state of one object in one cluster.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadRow {
    /// Empty while the workload is unscheduled.
    pub cluster: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// The object's group and version.
    pub api_version: String,
    /// The object's kind.
    pub kind: String,
    /// The object's name.
    pub name: String,
    /// The cluster's share, if the object has replicas.
    pub replicas: Option<i32>,
    /// The images that were last applied there.
    pub images: Vec<String>,
    /// The most serious state that holds.
    pub state: WorkloadState,
    /// The reasons for the state, and any warnings.
    pub message: String,
}

impl StatusReport {
    /// `clusters` is `None` if the user may not read them. The filter adds the causes.
    pub(super) async fn read(
        hub: &HubReader,
        clusters: Option<&[Cluster]>,
        bindings: Vec<Binding>,
        polled: &Polled,
        lists: &mut Lists,
        namespace: Option<&str>,
    ) -> Self {
        let (mut outside, mut not_seen) = (Vec::new(), polled.not_seen.clone());
        let rollouts = &Rollouts::read(lists, namespace.unwrap_or_default()).await;
        lists.note_forbidden(&mut not_seen, "the state of those rollouts");
        // Without the right to read Works, the Cluster's row still says that deletions are held.
        let held = held_deletions::on_clusters(hub, clusters.unwrap_or_default()).await;
        for held in not_seen.unless_failed(held, not_seen::WORKS).unwrap_or_default() {
            let row = |object| WorkloadRow::new(&held.cluster, object, WorkloadState::DeletionHeld, &held.why);
            outside.extend(held.objects.iter().map(row));
        }
        let left = left_behind::without_binding(hub, &bindings).await;
        for (cluster, object, how) in not_seen.unless_failed(left, not_seen::WORKS).unwrap_or_default() {
            outside.push(WorkloadRow::new(&cluster, &object, WorkloadState::LeftBehind, &how));
        }
        outside.retain(|row| namespace.is_none_or(|it| it == row.namespace));
        for refused in &polled.namespaces {
            let object = Target { gvk: Gvk::NAMESPACE, key: ObjectKey::global(&refused.namespace) };
            outside.push(WorkloadRow::new(&refused.cluster, &object, WorkloadState::NotApplied, &refused.message));
        }

        let bindings = bindings.into_iter().map(diagnosis::with_clusters_at_zero);
        let mut workloads: Vec<_> =
            bindings.flat_map(|it| WorkloadRow::all(&it, clusters, &polled.limits, rollouts)).chain(outside).collect();
        workloads.iter_mut().for_each(|row| polled.leader.qualify(&mut row.state, &mut row.message));
        workloads.sort_by_cached_key(|row| {
            (!row.needs_attention(), [&row.cluster, &row.namespace, &row.kind, &row.name].map(String::clone))
        });
        let mut clusters: Vec<_> = clusters.into_iter().flatten().map(ClusterRow::new).collect();
        clusters.sort_by_key(|row| (row.problems.is_empty(), row.name.clone()));
        let problems = polled.leader.problem(&mut not_seen).into_iter().chain(polled.problems.iter().cloned());
        let problems = problems.chain(rollouts.problems(namespace)).collect();
        let valid = |limit: &ClusterLimit| Some((limit.namespace.clone(), limit.selector.as_ref().ok()?.to_string()));
        let limits = polled.limits.iter().filter_map(valid).collect();
        Self {
            clusters,
            workloads,
            problems,
            causes: Vec::new(),
            limits,
            not_seen,
            lacks_manager: polled.leader.is_absent(),
        }
    }
}

impl ClusterRow {
    fn new(cluster: &Cluster) -> Self {
        let nodes = cluster.status.node_summary.clone().unwrap_or_default();
        let ready = conditions::find(&cluster.status.conditions, READY);
        Self {
            unreachable: ready.is_some_and(|it| it.status == ConditionStatus::Unknown || it.reason == UNREACHABLE),
            region: cluster.spec.region.clone(),
            labels: cluster.metadata.labels.clone(),
            taints: cluster.spec.taints.iter().map(Taint::to_string).collect(),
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
        let is_only_held = self.state == WorkloadState::Held && !self.message.contains("; ");
        self.state.is_problem() || !(self.message.is_empty() || is_only_held)
    }

    pub(super) fn new(cluster: &str, object: &Target, state: WorkloadState, message: &str) -> Self {
        Self {
            cluster: cluster.to_owned(),
            namespace: object.key.namespace().to_owned(),
            api_version: object.gvk.api_version().to_owned(),
            kind: object.gvk.kind().to_owned(),
            name: object.key.name().to_owned(),
            replicas: None,
            images: Vec::new(),
            state,
            message: message.to_owned(),
        }
    }

    fn all(binding: &Binding, clusters: Option<&[Cluster]>, limits: &[ClusterLimit], rollouts: &Rollouts) -> Vec<Self> {
        let spec = &binding.spec;
        let object = Target { gvk: spec.resource.gvk(), key: spec.resource.key() };
        let mut warnings =
            clusters.map(|it| cluster_names::in_binding(spec, &cluster_names::of(it))).unwrap_or_default();
        let clusters = reported::clusters(binding, clusters);
        warnings.extend(quotas::refused_edit(binding));
        let row = |cluster: &str, (state, message): (WorkloadState, String)| {
            let parts = [&message].into_iter().chain(warnings.iter().map(|problem| &problem.what));
            let parts = parts.map(String::as_str).chain(binding.is_released().then_some(UNCLAIMED));
            let message = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ");
            let share = spec.clusters.iter().find(|target| target.name == cluster).filter(|_| spec.is_workload());
            let (replicas, images) = (share.map(|target| target.replicas), reported::images(binding, cluster));
            Self { replicas, images, ..Self::new(cluster, &object, state, &message) }
        };
        let placed = spec.expected_clusters().into_iter().map(|name| {
            let cluster = clusters.iter().find(|found| found.metadata.name == name);
            let (mut state, mut message) = diagnosis::state_in(binding, name, cluster);
            rollouts.qualify(binding, name, &mut state, &mut message);
            row(name, (state, message))
        });
        let unscheduled = diagnosis::scheduling_fault(binding).map(|why| {
            let limit = limits.iter().find(|limit| limit.namespace == ClusterLimit::namespace_of_binding(binding));
            let limit = limit.map(|limit| format!("; {limit}")).unwrap_or_default();
            row("", (WorkloadState::Unscheduled, why + &limit))
        });
        let left = left_behind::of_binding(binding).map(|(name, how)| row(name, (WorkloadState::LeftBehind, how)));
        unscheduled.into_iter().chain(placed).chain(left).collect()
    }
}
