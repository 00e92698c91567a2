//! Reads the copies of one Deployment that has unschedulable pods, and writes its move.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, LazyLock},
    time::Duration,
};

use flotilla_api::{Gvk, ObjectKey, ObjectMeta, Time, binding::Binding, cluster::Cluster, keys};
use flotilla_estimator::MemberEstimator;
use flotilla_hub::{Bindings, Cached, Store, event_subjects};
use flotilla_placement::{Options, divides_by_room};
use flotilla_runtime::{Context, Outcome, Result, ResultExt, metrics::counter};
use prometheus::IntCounterVec;

use super::plan::{Descheduling, StuckCopy, plan};
use crate::{
    Trial,
    eviction::{self, peers_of, readable_clusters},
};

const DEPLOYMENT: Gvk = Gvk::fixed("apps/v1", "Deployment");
const REPLICA_SET: Gvk = Gvk::fixed("apps/v1", "ReplicaSet");
/// A Deployment has this annotation in common with its newest ReplicaSet.
const REVISION: &str = "deployment.kubernetes.io/revision";
const FAILED: &str = "DescheduleBindingFailed";

static MOVED: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter(
        "flotilla_descheduled_replicas_total",
        "Replicas that left a member for lack of a node.",
        &["member_cluster"],
    )
});

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) options: Options,
    pub(super) threshold: Duration,
    pub(super) estimator: MemberEstimator,
    pub(super) bindings: Bindings,
    pub(super) clusters: Store<Cluster>,
}

impl State {
    /// The Deployments that may have stuck pods on some member.
    pub(super) fn suspects(&self) -> HashSet<ObjectKey> {
        let clusters = self.clusters.list();
        clusters
            .iter()
            .flat_map(|cluster| self.stuck_pods(cluster.name()))
            .filter_map(|set| deployment_of(&set))
            .collect()
    }

    /// The ReplicaSet of each pod in `cluster` that has found no node for longer than the threshold.
    fn stuck_pods(&self, cluster: &str) -> impl Iterator<Item = ObjectKey> + use<> {
        let (pods, now, threshold) = (self.estimator.unschedulable_pods(cluster), Time::now(), self.threshold);
        pods.into_iter().filter(move |pod| pod.since.until(now) > threshold).map(|pod| pod.replica_set)
    }

    /// The copy of the Deployment `key` in `cluster`, if it is rolled out to a ReplicaSet that has stuck pods.
    async fn stuck_copy(&self, key: &ObjectKey, cluster: &str) -> Result<Option<StuckCopy>> {
        let mut by_set = BTreeMap::<_, i32>::new();
        for set in self.stuck_pods(cluster).filter(|set| deployment_of(set).as_ref() == Some(key)) {
            *by_set.entry(set).or_default() += 1;
        }
        if by_set.is_empty() {
            return Ok(None);
        }
        let member = self.cx.members.get(cluster).await?;
        let copy = member.get(&DEPLOYMENT, key).await?.filter(|copy| copy.label(keys::MANAGED).is_some());
        let Some(copy) = copy else { return Ok(None) };
        let fields = copy.to_value()?;
        let count = |pointer| fields.pointer(pointer).and_then(|it| i32::try_from(it.as_i64()?).ok()).unwrap_or(0);
        if fields["status"]["observedGeneration"] != copy.generation() {
            return Ok(None);
        }
        for (set, unschedulable) in by_set {
            let Some(set) = member.get(&REPLICA_SET, &set).await? else { continue };
            let is_owned = set.metadata::<ObjectMeta>()?.owner_references.iter().any(|owner| owner.uid == copy.uid());
            // During a rollout, a smaller share would also let the member remove old pods that are ready.
            let has_all_pods = set.to_value()?["spec"]["replicas"].as_i64() >= Some(count("/status/replicas").into());
            if is_owned && has_all_pods && set.annotation(REVISION) == copy.annotation(REVISION) {
                let (replicas, ready) = (count("/spec/replicas"), count("/status/readyReplicas"));
                return Ok(Some(StuckCopy { replicas, ready, unschedulable }));
            }
        }
        Ok(None)
    }

    fn warn(&self, binding: &Binding, message: &str) {
        event_subjects(binding).for_each(|about| self.cx.events.warning(&about, FAILED, message));
    }
}

/// A Deployment's ReplicaSets have its name, a dash and a hash.
fn deployment_of(replica_set: &ObjectKey) -> Option<ObjectKey> {
    Some(ObjectKey::new(replica_set.namespace(), replica_set.name().rsplit_once('-')?.0))
}

pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.bindings.owning(&DEPLOYMENT, &key).into_iter().next() else { return Ok(Outcome::Gone) };
    let binding = stored.read()?;
    if !divides_by_room(&binding) {
        return Ok(Outcome::Gone);
    }
    let mut copies = BTreeMap::new();
    for name in binding.spec.clusters.iter().map(|target| &target.name) {
        match state.stuck_copy(&key, name).await {
            Ok(copy) => copies.extend(copy.map(|copy| (name.clone(), copy))),
            // The other members' replicas still move.
            Err(error) => state.warn(&binding, &format!("cannot read the copy on {name}: {error}")),
        }
    }
    let _turn = state.estimator.turn().await;
    let planned = {
        let (clusters, peers) = (&readable_clusters(&state.clusters), &peers_of(&binding, &state.bindings));
        let trial = Trial { clusters, peers, options: &state.options, estimator: &state.estimator, now: Time::now() };
        plan(&binding, &copies, trial)
    };
    match planned {
        Ok(Some(descheduling)) => write(&state, &stored, descheduling).await?,
        Ok(None) => {}
        Err(reason) => {
            let clusters = Vec::from_iter(copies.into_keys()).join(", ");
            state.warn(&binding, &format!("replicas whose pods find no node stay on {clusters}: {reason}"));
        }
    }
    Ok(Outcome::Gone)
}

async fn write(state: &State, stored: &Cached<Binding>, descheduling: Descheduling) -> Result<()> {
    let (cx, Descheduling { mut moved, lowered, leaving }) = (&state.cx, descheduling);
    // Another scheduler may have filters that the trial lacks.
    if !cx.runs("scheduler") || !state.options.serves(&moved) {
        moved.spec.clusters = lowered;
    }
    let written = stored.patch(&cx.hub, |binding| eviction::revise(binding, &moved)).await;
    written.context("cannot move the unschedulable replicas").warn_on(stored, FAILED)?;
    for (cluster, count) in leaving {
        MOVED.with_label_values(&[&cluster]).inc_by(count.unsigned_abs().into());
        let message = format!("{count} replicas leave cluster {cluster}, where their pods find no node");
        event_subjects(&moved).for_each(|about| cx.events.normal(&about, "DescheduleBindingSucceed", &message));
    }
    Ok(())
}
