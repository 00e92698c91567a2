//! Writes the Work for one namespace on one member.

use std::sync::Arc;

use flotilla_api::{ObjectKey, cluster::Cluster, names, work::Work};
use flotilla_hub::{ClusterLimits, Store};
use flotilla_informer as informer;
use flotilla_runtime::{Context, Outcome, Result, ResultExt};

use super::plan;

/// One namespace on one member.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct NamespaceCopy {
    pub(super) namespace: ObjectKey,
    pub(super) cluster: ObjectKey,
}

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) namespaces: informer::Store,
    pub(super) clusters: Store<Cluster>,
    /// ClusterOverridePolicies. Rendering before all are listed would undo their overrides.
    pub(super) policies: informer::Store,
    pub(super) works: Store<Work>,
}

pub(super) async fn reconcile(state: Arc<State>, copy: NamespaceCopy) -> Result<Outcome> {
    let key = plan::work_key(copy.namespace.name(), copy.cluster.name());
    let living = |key: &ObjectKey| state.namespaces.get(key).found().filter(|namespace| !namespace.is_deleting());
    let cluster = state.clusters.get(&copy.cluster).found().filter(|cluster| !cluster.is_deleting());
    let Some((namespace, cluster)) = living(&copy.namespace).zip(cluster) else { return Ok(Outcome::Done) };
    if living(&ObjectKey::global(key.namespace())).is_none() || !plan::is_synced(&namespace.metadata()?) {
        return Ok(Outcome::Done);
    }
    let stored = match state.works.get(&key).known()? {
        Some(work) if !plan::may_write(&work.metadata()?, namespace.uid()) => return Ok(Outcome::Done),
        work => work.map(|work| work.to_value()).transpose()?,
    };

    let policies = state.policies.list().iter().map(|policy| policy.memo()).collect::<Result<Vec<_>, _>>()?;
    let (template, cluster, id) = (namespace.to_value()?, cluster.shared()?, names::new_permanent_id());
    let subject = format!("cluster {}", copy.cluster);
    let planned = match ClusterLimits::set_by(&namespace) {
        Some(limit) if limit.selector.is_err() => {
            state.cx.events.warning(&namespace, "InvalidClusterSelector", limit.to_string());
            Ok(None)
        }
        Some(limit) if limit.excludes(&cluster.metadata.labels) => Ok(stored.as_ref().and_then(plan::suspend)),
        _ => plan::plan(&template, &cluster, policies.iter().map(Arc::as_ref), stored.as_ref(), &id),
    };
    let written = match planned {
        Ok(None) => return Ok(Outcome::Done),
        Ok(Some(work)) if stored.is_some() => state.cx.hub.replace(&work).await,
        Ok(Some(work)) => state.cx.hub.create(&work).await,
        // No retry, because only a change that is watched can fix an override.
        Err(error) => {
            state.cx.events.warning(&namespace, "ApplyOverridePolicyFailed", format!("{subject}: {error}"));
            return Ok(Outcome::Done);
        }
    };
    written.context(subject).warn_on(&namespace, "SyncWorkFailed").map(|_| Outcome::Done)
}
