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

use super::{
    diagnosis::{Problem, State},
    hub::Hub,
};

/// A Namespace that a member has not taken.
pub(super) struct Refused {
    pub(super) cluster: String,
    pub(super) namespace: String,
    pub(super) message: String,
}

impl Refused {
    fn of(work: &Work) -> Option<Self> {
        let owner = work.metadata.controller().filter(|owner| owner.kind == "Namespace")?;
        let applied = conditions::find(&work.status.conditions, APPLIED).filter(|applied| !applied.is_true())?;
        let cluster = names::cluster_of(&work.metadata.namespace)?.to_owned();
        Some(Self { cluster, namespace: owner.name.clone(), message: applied.message.clone() })
    }

    pub(super) fn problem(&self) -> Problem {
        Problem::new(
            format!("the Namespace {} is not applied: {}", self.namespace, self.message),
            remedy(&self.message),
        )
    }
}

fn remedy(message: &str) -> &'static str {
    match message.contains(keys::CONFLICT_RESOLUTION) {
        true => {
            "to take the member's own Namespace over, annotate the hub's with \
                 work.karmada.io/conflict-resolution=overwrite; workloads arrive in it either way"
        }
        false => State::NotApplied.remedy(),
    }
}

async fn work(hub: &Hub, namespace: &str, cluster: &str) -> Result<Option<Work>> {
    hub.get(&Work::GVK, &namespace_work(namespace, cluster)).await
}

/// The refusals of `namespace` by `clusters`.
pub(super) async fn refusals(hub: &Hub, namespace: &str, clusters: &[&str]) -> Result<Vec<Refused>> {
    let mut refusals = Vec::new();
    for cluster in clusters {
        refusals.extend(work(hub, namespace, cluster).await?.as_ref().and_then(Refused::of));
    }
    Ok(refusals)
}

/// The refusals of any Namespace.
pub(super) async fn all_refusals(hub: &Hub) -> Result<Vec<Refused>> {
    let mut works = hub.server.list(&Work::GVK, &ListOptions::all()).await?;
    works.retain(|work| work.metadata().is_ok_and(|it: ObjectMeta| it.controller().is_some()));
    Ok(works.iter().filter_map(|work| Refused::of(&work.decode().ok()?)).collect())
}

/// The state of `namespace` in `cluster`, and what is wrong there.
pub(super) async fn state_in(hub: &Hub, namespace: &str, cluster: &Cluster) -> Result<(State, Option<Problem>)> {
    let work = work(hub, namespace, &cluster.metadata.name).await?;
    let plain = |state: State, what| (state, Some(Problem::new(what, state.remedy())));
    Ok(match work {
        _ if !cluster.is_ready() => plain(State::Unknown, "the cluster is not ready"),
        Some(work) if let Some(refused) = Refused::of(&work) => (State::NotApplied, Some(refused.problem())),
        Some(work) if work.is_delivered() => (State::Healthy, None),
        _ => plain(State::Pending, "the latest revision has not been reported yet"),
    })
}
