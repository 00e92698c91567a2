//! The state of a Namespace's copies. They have Works but no binding.

use anyhow::Result;
use flotilla_api::{
    ObjectMeta,
    cluster::Cluster,
    conditions, keys, names,
    work::{APPLIED, Work},
};
use flotilla_informer::ListOptions;
use flotilla_membership::namespace_work;

use crate::{HubReader, Problem, WorkloadState};

/// A Namespace that a member has not accepted.
pub(crate) struct RefusedNamespace {
    pub(crate) cluster: String,
    pub(crate) namespace: String,
    pub(crate) message: String,
}

impl RefusedNamespace {
    fn of(work: &Work) -> Option<Self> {
        let owner = work.metadata.controller().filter(|owner| owner.kind == "Namespace")?;
        let applied = conditions::find(&work.status.conditions, APPLIED).filter(|applied| !applied.is_true())?;
        let cluster = names::cluster_of(&work.metadata.namespace)?.to_owned();
        Some(Self { cluster, namespace: owner.name.clone(), message: applied.message.clone() })
    }

    pub(crate) fn problem(&self) -> Problem {
        let remedy = if self.message.contains(keys::CONFLICT_RESOLUTION) {
            "to take the member's own Namespace over, annotate the hub's with \
             work.karmada.io/conflict-resolution=overwrite; workloads arrive in it either way"
        } else {
            WorkloadState::NotApplied.remedy()
        };
        Problem::new(format!("the Namespace {} is not applied: {}", self.namespace, self.message), remedy)
    }
}

async fn work(hub: &HubReader, namespace: &str, cluster: &str) -> Result<Option<Work>> {
    hub.get(&Work::GVK, &namespace_work(namespace, cluster)).await
}

/// The refusals of `namespace` by `clusters`.
pub(crate) async fn refusals(hub: &HubReader, namespace: &str, clusters: &[&str]) -> Result<Vec<RefusedNamespace>> {
    let mut refusals = Vec::new();
    for cluster in clusters {
        refusals.extend(work(hub, namespace, cluster).await?.as_ref().and_then(RefusedNamespace::of));
    }
    Ok(refusals)
}

/// The refusals of any Namespace.
pub(crate) async fn all_refusals(hub: &HubReader) -> Result<Vec<RefusedNamespace>> {
    let mut works = hub.client.list(&Work::GVK, &ListOptions::all()).await?;
    works.retain(|work| work.metadata().is_ok_and(|it: ObjectMeta| it.controller().is_some()));
    Ok(works.iter().filter_map(|work| RefusedNamespace::of(&work.decode().ok()?)).collect())
}

/// The state of `namespace` in `cluster`, and what is wrong there.
pub(crate) async fn state_in(
    hub: &HubReader,
    namespace: &str,
    cluster: &Cluster,
) -> Result<(WorkloadState, Option<Problem>)> {
    let work = work(hub, namespace, &cluster.metadata.name).await?;
    let plain = |state: WorkloadState, what| (state, Some(Problem::new(what, state.remedy())));
    Ok(match work {
        _ if !cluster.is_ready() => plain(WorkloadState::Unknown, "the cluster is not ready"),
        Some(work) if let Some(refused) = RefusedNamespace::of(&work) => {
            (WorkloadState::NotApplied, Some(refused.problem()))
        }
        Some(work) if work.is_delivered() => (WorkloadState::Healthy, None),
        _ => plain(WorkloadState::Pending, "the latest revision has not been reported yet"),
    })
}
