//! The clusters that a namespace may use, and what each of them offers as a provider.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use clap::Args;
use flotilla_api::{
    ClusterLimit, ObjectKey, Time,
    cluster::{Cluster, READY},
    conditions, keys,
    services::ENDPOINT_SLICE,
    work::Work,
};
use flotilla_hub::{Cached, ClusterLimits, Store};
use flotilla_informer::NotSynced;
use flotilla_runtime::{Context, Controller, Outcome, PerKey, flag::duration};

use crate::slice::Slice;

#[derive(Args)]
pub(crate) struct WithdrawalFlags {
    /// How long a member may be not Ready before other members stop using its endpoints; 0s keeps them for ever
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = duration)]
    pub(crate) withdraw_endpoints_after: Duration,
}

/// The caches from which a [`Reach`] is read.
pub(crate) struct ReachCaches {
    clusters: Store<Cluster>,
    limits: ClusterLimits,
}

impl ReachCaches {
    pub(crate) fn watch(cx: &Context) -> Self {
        Self { clusters: Store::watch(&cx.hub), limits: ClusterLimits::watch(&cx.hub) }
    }

    /// `None` if the hub has no such namespace.
    pub(crate) fn of(&self, namespace: &str) -> Result<Option<Reach>, NotSynced> {
        let Some(namespace) = self.limits.store.get(&ObjectKey::global(namespace)).known()? else { return Ok(None) };
        let readable = self.clusters.list().into_iter().filter_map(|cluster| cluster.shared().ok());
        let clusters = readable.map(|cluster| (cluster.metadata.name.clone(), cluster)).collect();
        Ok(Some(Reach { clusters, limit: ClusterLimits::set_by(&namespace) }))
    }

    /// Has `controller` reconcile each key of `active` whose reach changes.
    pub(crate) fn follow<S: Send + Sync + 'static, T: Send + 'static>(
        &self,
        controller: Controller<S, ObjectKey>,
        active: &PerKey<ObjectKey, T>,
    ) -> Controller<S, ObjectKey> {
        let active = active.clone();
        let keys = move || Vec::from_iter(active.lock().keys().cloned());
        let keys_for_clusters = keys.clone();
        controller
            .watches(&self.clusters, move |_, change, queue| {
                let inputs = |cluster: &Cached<Cluster>| {
                    let cluster = cluster.shared().ok()?;
                    Some((cluster.metadata.labels.clone(), unready_since(&cluster), lacks_slices(&cluster)))
                };
                if !change.is_initial() && change.differs(inputs) {
                    queue.add_all(keys_for_clusters());
                }
            })
            .watches(&self.limits.store, move |_, change, queue| {
                if !change.is_initial() && change.differs(|namespace| namespace.annotation(keys::CLUSTER_SELECTOR)) {
                    queue.add_all(keys().into_iter().filter(|key| key.namespace() == change.key().name()));
                }
            })
    }
}

/// All Clusters, with the limit of one namespace.
#[derive(Default)]
pub(crate) struct Reach {
    pub(crate) clusters: BTreeMap<String, Arc<Cluster>>,
    pub(crate) limit: Option<ClusterLimit>,
}

/// What providers offer for one Service.
#[derive(Default)]
pub(crate) struct Offer {
    pub(crate) sources: Vec<Source>,
    /// The providers whose endpoints are withdrawn.
    pub(crate) withdrawn: BTreeSet<String>,
    withdrawn_endpoints: usize,
    /// How long until those of a further provider are.
    next_withdrawal: Option<Duration>,
}

/// One collected slice.
pub(crate) struct Source {
    pub(crate) provider: String,
    pub(crate) work: Cached<Work>,
    pub(crate) slice: Slice,
}

impl Reach {
    /// The Cluster, unless it is unknown or outside the limit. An invalid limit takes nothing away.
    pub(crate) fn usable(&self, name: &str) -> Option<&Cluster> {
        let cluster = self.clusters.get(name)?;
        self.limit.as_ref().is_none_or(|limit| !limit.excludes(&cluster.metadata.labels)).then_some(&**cluster)
    }

    /// Why the cluster gets no new Work, as the reason of an Event and the end of a sentence.
    pub(crate) fn refusal(&self, name: &str) -> Option<(&'static str, String)> {
        const FAILED: &str = "SyncServiceFailed";
        let Some(cluster) = self.clusters.get(name).filter(|cluster| !cluster.metadata.is_deleting()) else {
            return Some(("ClusterNotFound", "is not found".into()));
        };
        match self.limit.as_ref().filter(|limit| !limit.admits(&cluster.metadata.labels)) {
            Some(limit) => Some((FAILED, format!("is skipped: {limit}"))),
            None if !cluster.is_ready() => Some((FAILED, "is not ready".into())),
            None => lacks_slices(cluster).then(|| ("APIIncompatible", "does not serve EndpointSlices".into())),
        }
    }

    /// The slices in `collected`. Those of a provider that has not been Ready for `grace` are emptied and not dropped,
    /// so that an outage deletes nothing.
    ///
    /// The providers in `withdrawn` get no new grace, although a change between False and Unknown moves the time of Ready.
    pub(crate) fn offer(
        &self,
        collected: &[Cached<Work>],
        withdrawn: &BTreeSet<String>,
        grace: Duration,
        now: Time,
    ) -> Offer {
        let mut offer = Offer::default();
        for work in collected.iter().filter(|work| !work.is_deleting()) {
            let cluster = work.cluster().and_then(|name| self.usable(name));
            let Some((cluster, mut slice)) = cluster.zip(Slice::in_work(work)) else { continue };
            let provider = cluster.metadata.name.clone();
            let since = unready_since(cluster).filter(|_| !grace.is_zero());
            let grace = if withdrawn.contains(&provider) { Duration::ZERO } else { grace };
            let left = since.map(|since| grace.saturating_sub(since.until(now)));
            slice.is_withdrawn = left == Some(Duration::ZERO);
            if slice.is_withdrawn {
                offer.withdrawn_endpoints += std::mem::take(&mut slice.endpoints).len();
                offer.withdrawn.insert(provider.clone());
            } else {
                offer.next_withdrawal = offer.next_withdrawal.into_iter().chain(left).min();
            }
            offer.sources.push(Source { provider, work: work.clone(), slice });
        }
        offer
    }
}

impl Offer {
    /// How many endpoints are shared, and how many withdrawn.
    pub(crate) fn counts(&self) -> [usize; 2] {
        [self.sources.iter().map(|source| source.slice.endpoints.len()).sum(), self.withdrawn_endpoints]
    }

    /// No event tells that a provider's time is up.
    pub(crate) fn outcome(&self) -> Outcome {
        self.next_withdrawal.map_or(Outcome::Done, Outcome::After)
    }
}

fn unready_since(cluster: &Cluster) -> Option<Time> {
    match conditions::find(&cluster.status.conditions, READY) {
        Some(ready) => (!ready.is_true()).then_some(ready.last_transition_time),
        None => cluster.metadata.creation_timestamp,
    }
}

fn lacks_slices(cluster: &Cluster) -> bool {
    !cluster.status.api_enablements.is_empty() && !cluster.status.serves(&ENDPOINT_SLICE)
}

#[cfg(test)]
pub(crate) mod tests {
    use flotilla_informer::Object;
    use serde_json::{Value, from_value, json};

    use super::*;

    /// Clusters that have been Ready, or not, since the second 100. Each has the label `name`.
    pub(crate) fn reach(clusters: &[(&str, bool)]) -> Reach {
        let cluster = |&(name, is_ready): &(&str, bool)| {
            let status = if is_ready { "True" } else { "False" };
            let ready = json!({"type": "Ready", "status": status, "lastTransitionTime": Time::from_unix(100)});
            let cluster =
                json!({"metadata": {"name": name, "labels": {"name": name}}, "status": {"conditions": [ready]}});
            (name.to_owned(), Arc::new(from_value(cluster).unwrap()))
        };
        Reach { clusters: clusters.iter().map(cluster).collect(), limit: None }
    }

    pub(crate) fn cached(work: &Value) -> Cached<Work> {
        Object::from_value(work).unwrap().into()
    }

    pub(crate) fn collected(cluster: &str, slice: &Slice) -> Cached<Work> {
        let metadata = json!({"namespace": format!("karmada-es-{cluster}"), "name": "w"});
        let spec = json!({"workload": {"manifests": [slice.manifest()]}});
        cached(&json!({"apiVersion": "v1", "kind": "Work", "metadata": metadata, "spec": spec}))
    }

    #[test]
    fn endpoints_are_withdrawn_once_their_provider_has_stayed_unready() {
        let works = ["up", "down", "unknown"].map(|cluster| collected(cluster, &Slice::example("s", "10.0.0.1")));
        let offered = |grace, now| {
            let reach = reach(&[("up", true), ("down", false)]);
            let offer = reach.offer(&works, &BTreeSet::new(), Duration::from_secs(grace), Time::from_unix(now));
            (offer.sources.len(), offer.counts(), offer.outcome())
        };
        assert_eq!(offered(60, 140), (2, [2, 0], Outcome::After(Duration::from_secs(20))));
        assert_eq!(offered(60, 160), (2, [1, 1], Outcome::Done));
        assert_eq!(offered(0, 9999), (2, [2, 0], Outcome::Done));
        let (reach, both) = (reach(&[("up", true), ("down", false)]), ["up", "down"].map(String::from).into());
        assert_eq!(reach.offer(&works, &both, Duration::from_secs(60), Time::from_unix(101)).counts(), [1, 1]);
    }

    #[test]
    fn a_limit_keeps_out_other_providers_and_a_typo_in_it_only_new_works() {
        let limited = |limit| Reach { limit: Some(ClusterLimit::new("n", limit)), ..reach(&[("a", true)]) };
        for (limit, wanted) in [("name=a", (true, true)), ("name=b", (false, false)), ("name in (", (true, false))] {
            assert_eq!(
                (limited(limit).usable("a").is_some(), limited(limit).refusal("a").is_none()),
                wanted,
                "{limit}"
            );
        }
    }
}
