//! The state of one cluster, and of what runs there.

use std::collections::BTreeMap;

use anyhow::Result;
use flotilla_api::{
    Condition, ObjectKey, ResourceList,
    cluster::{Cluster, SyncMode},
    keys,
};
use serde::Serialize;

use crate::{
    HubReader, NotSeen, Problem, WorkloadState, access, cluster_limits,
    leader::ManagerState,
    not_seen::{self, is_forbidden},
    status::{self, CauseGroup, ClusterRow, Filter, StatusReport},
};

/// What there is to know about one cluster.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterReport {
    /// Its name.
    pub cluster: String,
    /// What its Cluster says, if the user may read that.
    pub details: Option<ClusterDetails>,
    /// The one namespace whose workloads are counted, if the user may not see all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// How many workloads are in each state there.
    pub workloads: BTreeMap<WorkloadState, usize>,
    /// Those that need attention, grouped by their cause.
    pub causes: Vec<CauseGroup>,
    /// What is wrong with the cluster itself.
    pub problems: Vec<Problem>,
    /// What the user may not read.
    #[serde(skip_serializing_if = "NotSeen::is_empty")]
    pub not_seen: NotSeen,
}

/// What a Cluster says.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterDetails {
    /// What `status` shows of it.
    #[serde(flatten)]
    pub row: ClusterRow,
    /// `Push`, `Pull` or `Edge`.
    pub mode: &'static str,
    /// Its provider, if it has one.
    pub provider: String,
    /// Its zones.
    pub zones: Vec<String>,
    /// Its conditions.
    pub conditions: Vec<Condition>,
    /// What its nodes offer.
    pub allocatable: ResourceList,
    /// What its pods request.
    pub allocated: ResourceList,
    /// The namespaces whose limit excludes it.
    pub excluded_namespaces: Vec<String>,
    /// The namespace and name of its ClusterProfile, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
}

/// Explains the cluster `name`. For a user who may not see all workloads, those of `namespace` are counted.
pub async fn cluster(hub: &HubReader, name: &str, namespace: &str) -> Result<ClusterReport> {
    let filter = Filter { clusters: vec![name.to_owned()], ..Filter::default() };
    let (status, namespace) = match status::read_filtered(hub, None, &filter).await {
        Err(error) if is_forbidden(&error) => {
            (status::read_filtered(hub, Some(namespace), &filter).await?, Some(namespace))
        }
        status => (status?, None),
    };
    cluster_from(hub, name, status, namespace).await
}

/// Like [`cluster`], from the `status` of that cluster alone, which was read for `namespace` or else for all.
pub async fn cluster_from(
    hub: &HubReader,
    name: &str,
    mut status: StatusReport,
    namespace: Option<&str>,
) -> Result<ClusterReport> {
    let mut workloads = BTreeMap::new();
    status.workloads.iter().for_each(|row| *workloads.entry(row.state).or_default() += 1);
    let (mut details, mut problems) = (None, Vec::new());
    if let Some(row) = status.clusters.pop()
        && let Some(cluster) = hub.get(&Cluster::GVK, &ObjectKey::global(name)).await?
    {
        let access = access::problems(hub, std::slice::from_ref(&cluster), &mut status.not_seen).await;
        let Cluster { spec, status: reported, metadata, .. } = cluster;
        let limits = cluster_limits::read(hub, namespace).await;
        let limits = status.not_seen.unless_failed(limits, not_seen::NAMESPACES).unwrap_or_default();
        let excluding = limits.into_iter().filter(|limit| limit.excludes(&metadata.labels));
        let resources = reported.resource_summary.unwrap_or_default();
        problems.clone_from(&row.problems);
        problems.extend(access.into_iter().filter(|(member, _)| member == name).map(|(_, problem)| problem));
        details = Some(ClusterDetails {
            row,
            mode: match spec.sync_mode {
                SyncMode::Push => "Push",
                SyncMode::Pull if metadata.label(keys::EDGE) == Some("true") => "Edge",
                SyncMode::Pull => "Pull",
            },
            zones: spec.all_zones().to_vec(),
            provider: spec.provider,
            conditions: reported.conditions,
            allocatable: resources.allocatable,
            allocated: resources.allocated,
            profile: access::profile_of(hub, name).await,
            excluded_namespaces: excluding.map(|limit| limit.namespace).collect(),
        });
    }
    if details.is_none() && workloads.is_empty() {
        let what = format!("none of your workloads is on {name}, and you may not see whether such a Cluster exists");
        problems.push(Problem::new(what, "check the name; `flotilla status` shows where your workloads are"));
    }
    problems.extend(ManagerState::find(hub).await.problem(&mut status.not_seen));
    let (cluster, namespace) = (name.to_owned(), namespace.map(str::to_owned));
    Ok(ClusterReport {
        cluster,
        details,
        namespace,
        workloads,
        causes: status.causes,
        problems,
        not_seen: status.not_seen,
    })
}
