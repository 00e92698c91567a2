//! Which Works the consumers of a MultiClusterService need, and what its status says of them.

use std::collections::{BTreeSet, HashMap};

use flotilla_api::{
    Condition, ObjectKey, conditions, names,
    services::{
        CONSUMERS_SKIPPED, DISPATCHER, ENDPOINT_SLICE, ENDPOINTS_WITHDRAWN, MultiClusterSpec, SLICES_DISPATCHED,
    },
    work::{APPLIED, Work, WorkStatus},
};
use flotilla_hub::{Cached, WorkBuilder};
use flotilla_informer::Object;
use flotilla_manifest::{Dialect, metadata::ANNOTATIONS};
use serde_json::Value;

use crate::{
    reach::{Offer, Reach, Source},
    slice::Slice,
    works::{PROVIDER, Purpose},
};

#[derive(Default)]
pub(super) struct Plan<'a> {
    pub(super) writes: Vec<Write<'a>>,
    pub(super) deletions: Vec<Cached<Work>>,
}

/// One slice that one consumer lacks, or has in another state.
pub(super) struct Write<'a> {
    pub(super) consumer: &'a str,
    source: &'a Source,
    slice: Slice,
    pub(super) stored: Option<Cached<Work>>,
}

/// A dispatched Work is known by what it holds and not by its name, which two providers' slices may share.
pub(super) fn plan<'a>(
    service: &ObjectKey,
    spec: &MultiClusterSpec,
    reach: &'a Reach,
    offer: &'a Offer,
    dispatched: &[Cached<Work>],
) -> Plan<'a> {
    let (mut plan, mut present) = (Plan::default(), HashMap::new());
    for work in dispatched {
        let held = Slice::in_work(work);
        let id = (work.cluster(), work.annotation(PROVIDER), held.as_ref().map(|slice| slice.key.clone()));
        plan.deletions.extend(present.insert(id, (work, held)).map(|(twin, _)| twin.clone()));
    }
    let is_consumer = |name: &&String| spec.is_consumed_in(name) && reach.usable(name).is_some();
    let consumers = Vec::from_iter(reach.clusters.keys().filter(is_consumer).map(String::as_str));
    for source in &offer.sources {
        let slice = source.slice.copy_for(service, &source.provider, DISPATCHER);
        for &consumer in consumers.iter().filter(|consumer| **consumer != source.provider) {
            let write = |stored| Write { consumer, source, slice: slice.clone(), stored };
            match present.remove(&(Some(consumer), Some(source.provider.clone()), Some(slice.key.clone()))) {
                None => plan.writes.extend(reach.refusal(consumer).is_none().then(|| write(None))),
                // The end of that Work queues the key again.
                Some((work, _)) if work.is_deleting() => {}
                Some((_, Some(held))) if held == slice => {}
                Some((work, Some(held))) if held.can_become(&slice) => plan.writes.push(write(Some(work.clone()))),
                Some((work, _)) => plan.deletions.push(work.clone()),
            }
        }
    }
    plan.deletions.extend(present.into_values().map(|(work, _)| work.clone()));
    plan.deletions.retain(|work| !work.is_deleting());
    plan
}

impl Write<'_> {
    /// Karmada's name, by which its manager finds the Work after a hand-back, and one that holds the provider.
    pub(super) fn possible_names(&self) -> [String; 2] {
        [self.source.work.name().to_owned(), names::alternative_work(&ENDPOINT_SLICE, &self.slice.key)]
    }

    pub(super) fn work(&self, mut work: WorkBuilder) -> Value {
        let mut manifest = self.slice.manifest();
        for object in [&mut manifest, &mut work.wanted] {
            ANNOTATIONS.set(object, PROVIDER, self.source.provider.as_str());
        }
        let service = ObjectKey::new(self.slice.key.namespace(), &self.slice.service);
        Purpose::MultiCluster.label(&mut work.wanted, &service);
        work.ensure_finalizer();
        // By this id, a Work that replaces a lost one knows the slice on the member for its own.
        work.ensure_id(|| names::derived_permanent_id(self.consumer, &self.slice.key));
        work.set_manifest(manifest, Dialect::Flotilla, false);
        work.wanted
    }
}

/// Why the member does not take the slice of a dispatched Work, if so.
pub(super) fn refusal(work: &Object) -> Option<String> {
    let status: WorkStatus = work.status().ok()?;
    let applied = conditions::find(&status.conditions, APPLIED).filter(|it| !it.is_true() && !work.is_deleting())?;
    Some(format!("cluster {}: {}", names::cluster_of(work.namespace())?, applied.message))
}

pub(super) fn dispatched(offer: &Offer, failure: Option<String>) -> Condition {
    let (is_true, reason, message) = match failure {
        Some(failure) => (false, "EndpointSliceDispatchedFailed", failure),
        None if offer.sources.is_empty() => {
            (false, "NoEndpointSlices", "No provider has reported an EndpointSlice of the Service.".into())
        }
        None => (true, "EndpointSliceDispatchedSucceed", "EndpointSlice are dispatched successfully".into()),
    };
    Condition::new(SLICES_DISPATCHED, is_true, reason, message)
}

/// Names the listed consumers that get no slices however long they wait.
pub(super) fn skipped(spec: &MultiClusterSpec, reach: &Reach) -> Option<Condition> {
    let listed = spec.consumer_clusters.iter().map(|cluster| cluster.name.as_str());
    let ready = listed.filter(|name| reach.clusters.get(*name).is_some_and(|cluster| cluster.is_ready()));
    let causes =
        Vec::from_iter(ready.filter_map(|name| Some(format!("the consumer {name} {}", reach.refusal(name)?.1))));
    (!causes.is_empty()).then(|| Condition::new(CONSUMERS_SKIPPED, true, "ConsumerNotUsable", causes.join("; ")))
}

/// The providers whose slices in `dispatched` are withdrawn.
pub(super) fn withdrawn_in(dispatched: &[Cached<Work>]) -> BTreeSet<String> {
    let withdrawn = dispatched.iter().filter(|work| Slice::in_work(work).is_some_and(|slice| slice.is_withdrawn));
    withdrawn.filter_map(|work| work.annotation(PROVIDER)).collect()
}

pub(super) fn withdrawn(offer: &Offer) -> Option<Condition> {
    let providers = Vec::from_iter(offer.withdrawn.iter().cloned()).join(", ");
    let message = format!("The endpoints of providers that are not Ready are withdrawn: {providers}");
    (!providers.is_empty()).then(|| Condition::new(ENDPOINTS_WITHDRAWN, true, "ProviderNotReady", message))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use flotilla_api::Time;
    use serde_json::{from_value, json};

    use super::*;
    use crate::reach::tests::{cached, collected, reach};

    /// The Works to write, and the keys of those to delete. `a` and `b` both provide `slice`, and `down` is not Ready.
    fn planned(consumers: &[&str], slice: &Slice, stored: &[Cached<Work>]) -> (Vec<Cached<Work>>, Vec<String>) {
        let consumers = Vec::from_iter(consumers.iter().map(|name| json!({"name": name})));
        let spec = from_value(json!({"consumerClusters": consumers})).unwrap();
        let reach = reach(&[("a", true), ("b", true), ("c", true), ("down", false)]);
        let offer = reach.offer(
            &["a", "b"].map(|it| collected(it, slice)),
            &BTreeSet::new(),
            Duration::ZERO,
            Time::from_unix(0),
        );
        let plan = plan(&ObjectKey::new("n", "web"), &spec, &reach, &offer, stored);
        let work = |write: &Write| {
            let key = ObjectKey::new(&names::execution_namespace(write.consumer), write.slice.key.name());
            cached(&write.work(WorkBuilder::create(&key)))
        };
        let mut deleted = keys(&plan.deletions);
        deleted.sort();
        (plan.writes.iter().map(work).collect(), deleted)
    }

    fn keys(works: &[Cached<Work>]) -> Vec<String> {
        works.iter().map(|work| format!("{}/{}", work.cluster().unwrap(), work.name())).collect()
    }

    #[test]
    fn each_ready_consumer_gets_the_slices_of_the_others_once() {
        let slice = Slice::example("s", "10.0.0.1");
        let (stored, _) = planned(&[], &slice, &[]);
        assert_eq!(keys(&stored), ["b/a-s", "c/a-s", "a/b-s", "c/b-s"]);
        let counts = |slice: &Slice| {
            let (writes, deletions) = planned(&[], slice, &stored);
            (writes.len(), deletions.len())
        };
        assert_eq!(counts(&slice), (0, 0));
        let ids = |works: &[Cached<Work>]| Vec::from_iter(works.iter().map(|it| it.label(flotilla_api::keys::WORK_ID)));
        assert_eq!(ids(&planned(&[], &slice, &[]).0), ids(&stored));
        assert_eq!(counts(&Slice::example("s", "10.0.0.2")), (4, 0));
        assert_eq!(counts(&Slice { address_type: "IPv6".into(), ..slice.clone() }), (0, 4));
        assert_eq!(planned(&["a", "b"], &slice, &stored).1, ["c/a-s", "c/b-s"]);
    }
}
