//! Joins, taints or unjoins one Cluster.

use std::sync::Arc;

use flotilla_api::{Gvk, ObjectKey, Time, cluster::Cluster, conditions, keys, names, work::Work};
use flotilla_hub::{Bindings, Cached, Store, Works};
use flotilla_informer::{Client, ListOptions};
use flotilla_runtime::{Context, Outcome, PerKey, Result, ResultExt};
use flotilla_work::is_hub_only;
use serde_json::json;

use super::{
    spec,
    unjoin::{self, Leftovers, UnjoinStep},
};

const REMOVAL_FAILED: &str = "RemoveExecutionSpaceFailed";

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) clusters: Store<Cluster>,
    pub(super) namespaces: flotilla_informer::Store,
    pub(super) works: Works,
    pub(super) bindings: Bindings,
    /// The Clusters that are being unjoined.
    pub(super) leaving: PerKey<ObjectKey, ()>,
}

pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.clusters.get(&key).known()? else { return Ok(Outcome::Gone) };
    if stored.is_deleting() && stored.has_finalizer(keys::CLUSTER_FINALIZER) {
        state.leaving.lock().insert(key, ());
        return unjoin(&state, &stored).await;
    }
    state.leaving.lock().remove(&key);
    if !stored.is_deleting() {
        // The finalizer comes first, so that no execution namespace can outlive its Cluster.
        update_spec(&state.cx, &stored).await?;
        ensure_execution_namespace(&state, &stored).await?;
    }
    Ok(Outcome::Done)
}

/// Sets finalizer, defaults and taints in one write.
async fn update_spec(cx: &Context, stored: &Cached<Cluster>) -> Result<()> {
    let cluster = stored.shared()?;
    let (wanted, has_joined) = (spec::wanted_spec(&cluster, cx.standalone, Time::now()), spec::has_joined(&cluster));
    if has_joined && wanted == cluster.spec {
        return Ok(());
    }
    let edit = |cluster: &mut Cluster| {
        cluster.metadata.finalizers.extend((!has_joined).then(|| keys::CLUSTER_FINALIZER.to_owned()));
        cluster.spec.clone_from(&wanted);
    };
    stored.patch(&cx.hub, edit).await.warn_on(stored, "TaintClusterFailed")?;
    if has_joined && wanted.taints != cluster.spec.taints {
        let taints: Vec<_> = wanted.taints.iter().map(|taint| format!("{}:{}", taint.key, taint.effect)).collect();
        cx.events.normal(stored, "TaintClusterSucceed", format!("the taints are now [{}]", taints.join(", ")));
    }
    Ok(())
}

/// A namespace that is terminating is made again when its deletion arrives on the watch.
async fn ensure_execution_namespace(state: &State, cluster: &Cached<Cluster>) -> Result<()> {
    let name = names::execution_namespace(cluster.name());
    if state.namespaces.lookup(&ObjectKey::global(&name)).await.known()?.is_none() {
        let metadata = json!({"name": name, "labels": {keys::SYSTEM: "true"}});
        let namespace = json!({"apiVersion": "v1", "kind": Gvk::NAMESPACE.kind(), "metadata": metadata});
        state.cx.hub.create(&namespace).await.warn_on(cluster, "CreateExecutionSpaceFailed")?;
        state.cx.events.normal(cluster, "CreateExecutionSpaceSucceed", format!("created namespace {name}"));
    }
    Ok(())
}

async fn unjoin(state: &State, stored: &Cached<Cluster>) -> Result<Outcome> {
    if !(state.works.has_synced() && state.bindings.has_synced()) {
        return Ok(Outcome::Retry);
    }
    let Context { hub, events, .. } = &state.cx;
    let (leftovers, cluster) = (leftovers(state, stored.name()).await?, stored.shared()?);
    let now = Time::now();
    match unjoin::next_step(&cluster, leftovers, now) {
        UnjoinStep::DeleteNamespace { preserve, execution_namespace } => {
            mark_preserved(hub, &preserve).await.warn_on(stored, REMOVAL_FAILED)?;
            hub.delete(&execution_namespace).await.warn_on(stored, REMOVAL_FAILED)?;
        }
        UnjoinStep::DeleteWorks { preserve, delete } => {
            mark_preserved(hub, &preserve).await.warn_on(stored, REMOVAL_FAILED)?;
            for work in delete {
                // Karmada's agent would delete the member's own slice for a collected Work that it saw terminating.
                let removed = match is_hub_only(&work) {
                    true => hub.remove_finalizers(&work, &unjoin::WORK_FINALIZERS).await,
                    false => hub.delete(&work).await,
                };
                removed.warn_on(stored, REMOVAL_FAILED)?;
            }
        }
        UnjoinStep::Abandon(works) => {
            events.warning(stored, "WorkloadsAbandoned", "unjoining without waiting for the member to clean up");
            for work in works {
                hub.remove_finalizers(&work, &unjoin::WORK_FINALIZERS).await?;
            }
        }
        UnjoinStep::Wait(condition, timeout) => {
            stored.update_status(hub, |status| _ = conditions::set(&mut status.conditions, condition, now)).await?;
            return Ok(timeout.map_or(Outcome::Done, Outcome::After));
        }
        UnjoinStep::Release => {
            hub.remove_finalizers(stored, &[keys::CLUSTER_FINALIZER]).await?;
            events.normal(stored, "RemoveExecutionSpaceSucceed", "the cluster is unjoined");
        }
    }
    Ok(Outcome::Done)
}

async fn mark_preserved(hub: &Client, works: &[Cached<Work>]) -> Result<()> {
    for work in works {
        hub.merge_patch(work, json!({"spec": {"preserveResourcesOnDeletion": true}})).await?;
    }
    Ok(())
}

async fn leftovers(state: &State, cluster: &str) -> Result<Leftovers> {
    let (hub, key) = (&state.cx.hub, ObjectKey::global(&names::execution_namespace(cluster)));
    let execution_namespace = match state.namespaces.get(&key).found() {
        None => hub.get(&Gvk::NAMESPACE, &key).await?,
        cached => cached,
    };
    let works = match &execution_namespace {
        // A Work that the cache has missed would take its namespace on the member with it.
        Some(live) if !live.is_deleting() => {
            let listed = hub.list(&Work::GVK, &ListOptions::all().in_namespace(key.name())).await?;
            listed.into_iter().map(Cached::from).collect()
        }
        _ => state.works.in_cluster(cluster),
    };
    let binding = match execution_namespace {
        Some(_) => None,
        None => state.bindings.scheduled_to(cluster).find(|binding| !binding.is_deleting()),
    };
    Ok(Leftovers { execution_namespace, works, binding })
}
