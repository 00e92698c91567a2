//! What a member's pods request, as running sums per node.

use std::{collections::HashMap, sync::Arc};

use flotilla_api::{ObjectKey, OwnerReference, Quantity, QuantityFormat, ResourceList, Time, pod::PodSpec};
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    pool::Pool,
    sums::{PODS, Sums, add},
};

/// Stands in for the node of pods that have none.
const UNBOUND: &str = "";

/// The part of a pod that is read.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Pod {
    metadata: PodMeta,
    spec: PodSpec,
    status: PodStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodMeta {
    uid: String,
    namespace: String,
    owner_references: Vec<OwnerReference>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodStatus {
    phase: String,
    conditions: Vec<PodCondition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodCondition {
    r#type: String,
    reason: String,
    last_transition_time: Option<Time>,
}

/// A pod of a ReplicaSet for which the member's scheduler finds no node.
#[derive(Clone, Debug, PartialEq)]
pub struct UnschedulablePod {
    /// Its owner.
    pub replica_set: ObjectKey,
    /// When the scheduler first failed.
    pub since: Time,
}

impl Pod {
    fn id(&self) -> u64 {
        xxh3_64(self.metadata.uid.as_bytes())
    }

    fn unschedulable(&self) -> Option<UnschedulablePod> {
        let scheduled = self.status.conditions.iter().find(|condition| condition.r#type == "PodScheduled");
        let failure = scheduled.filter(|it| self.spec.node_name == UNBOUND && it.reason == "Unschedulable")?;
        let owner = self.metadata.owner_references.iter().find(|owner| owner.kind == "ReplicaSet")?;
        let replica_set = ObjectKey::new(&self.metadata.namespace, &owner.name);
        Some(UnschedulablePod { replica_set, since: failure.last_transition_time? })
    }

    fn has_left_its_node(&self) -> bool {
        self.spec.node_name != UNBOUND && matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }
}

/// What has to be taken off the sums when a pod changes or goes. Pods share both allocations.
struct Share {
    node: Arc<str>,
    requests: Arc<ResourceList>,
    listed: bool,
}

/// The sums, and one [`Share`] for each pod in them.
#[derive(Default)]
pub(super) struct Pods {
    shares: HashMap<u64, Share>,
    distinct_requests: Pool<ResourceList>,
    by_node: HashMap<Arc<str>, ResourceList>,
    unschedulable: HashMap<u64, UnschedulablePod>,
}

impl Pods {
    pub(super) fn unschedulable(&self) -> impl Iterator<Item = &UnschedulablePod> {
        self.unschedulable.values()
    }

    /// What the pods on `node` request.
    pub(super) fn on(&self, node: &str) -> Option<&ResourceList> {
        self.by_node.get(node)
    }

    pub(super) fn allocating(&self) -> ResourceList {
        self.on(UNBOUND).cloned().unwrap_or_default()
    }

    pub(super) fn allocated(&self) -> ResourceList {
        let mut total = ResourceList::new();
        for (_, requests) in self.by_node.iter().filter(|(node, _)| &***node != UNBOUND) {
            add(&mut total, requests);
        }
        total
    }

    fn share_of(&mut self, pod: &Pod) -> Share {
        let mut requests = pod.spec.requests();
        requests.insert(PODS.into(), Quantity::new(1, QuantityFormat::Decimal));
        let requests = self.distinct_requests.share(requests);
        let name = pod.spec.node_name.as_str();
        let node = self.by_node.get_key_value(name).map_or_else(|| name.into(), |(node, _)| Arc::clone(node));
        Share { node, requests, listed: true }
    }

    fn subtract(&mut self, share: Share) {
        if let Some(sums) = self.by_node.get_mut(&share.node) {
            sums.retain(|name, sum| {
                *sum -= share.requests.get(name).copied().unwrap_or_default();
                !sum.is_zero()
            });
            if sums.is_empty() {
                self.by_node.remove(&share.node);
            }
        }
        self.distinct_requests.release(share.requests);
    }
}

impl Sums for Pods {
    type Item = Pod;

    fn begin_list(&mut self) {
        self.shares.values_mut().for_each(|share| share.listed = false);
    }

    fn put(&mut self, pod: &Pod) {
        self.remove(pod);
        if !pod.has_left_its_node() {
            let share = self.share_of(pod);
            add(self.by_node.entry(Arc::clone(&share.node)).or_default(), &share.requests);
            self.shares.insert(pod.id(), share);
            self.unschedulable.extend(pod.unschedulable().map(|unschedulable| (pod.id(), unschedulable)));
        }
    }

    fn remove(&mut self, pod: &Pod) {
        if let Some(share) = self.shares.remove(&pod.id()) {
            self.subtract(share);
            self.unschedulable.remove(&pod.id());
        }
    }

    fn end_list(&mut self) {
        let gone: Vec<_> = self.shares.extract_if(|_, share| !share.listed).collect();
        for (id, share) in gone {
            self.subtract(share);
            self.unschedulable.remove(&id);
        }
        self.shares.shrink_to_fit();
    }
}

#[cfg(test)]
pub(super) mod tests {
    use std::collections::BTreeMap;

    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    pub(in crate::capacity) fn pod(uid: &str, node: &str, cpu: &str, phase: &str) -> Pod {
        let spec = json!({"nodeName": node, "containers": [{"resources": {"requests": {"cpu": cpu}}}]});
        let metadata = json!({"uid": uid, "ownerReferences": [{"kind": "ReplicaSet", "name": cpu}]});
        let failure = json!({"type": "PodScheduled", "reason": "Unschedulable", "lastTransitionTime": Time::default()});
        let status = json!({"phase": phase, "conditions": [failure]});
        serde_json::from_value(json!({"metadata": metadata, "spec": spec, "status": status})).unwrap()
    }

    #[test]
    fn a_pod_costs_a_few_dozen_bytes() {
        assert!(size_of::<(u64, Share)>() <= 40);
        let mut pods = Pods::default();
        (0..100).for_each(|uid| pods.put(&pod(&uid.to_string(), "n1", "1", "Running")));
        assert_eq!((pods.distinct_requests.len(), pods.by_node.len()), (1, 1));
    }

    type State = (&'static str, &'static str, &'static str);

    fn states() -> impl Strategy<Value = State> {
        let pick = |choices: &'static [&'static str]| prop::sample::select(choices);
        (pick(&["", "n1", "n2"]), pick(&["0", "250m", "2"]), pick(&["Running", "Succeeded"]))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        /// Each step changes or deletes a pod, and is either seen on the watch or missed and fixed by a relist.
        #[test]
        fn running_sums_equal_a_fresh_count(
            steps in prop::collection::vec((0..6_u8, prop::option::of(states()), any::<bool>()), 0..30),
        ) {
            let build = |uid: &u8, (node, cpu, phase): &State| pod(&uid.to_string(), node, cpu, phase);
            let (mut live, mut running) = (BTreeMap::new(), Pods::default());
            for (uid, state, seen) in steps {
                let before = match state {
                    Some(state) => live.insert(uid, state),
                    None => live.remove(&uid),
                };
                match (seen, state, before) {
                    (true, Some(state), _) => running.put(&build(&uid, &state)),
                    (true, None, Some(last)) => running.remove(&build(&uid, &last)),
                    _ => {
                        running.begin_list();
                        live.iter().for_each(|(uid, state)| running.put(&build(uid, state)));
                        running.end_list();
                    }
                }
            }
            let mut fresh = Pods::default();
            live.iter().for_each(|(uid, state)| fresh.put(&build(uid, state)));
            prop_assert_eq!(running.unschedulable.len(), live.values().filter(|(node, ..)| node.is_empty()).count());
            prop_assert_eq!(running.unschedulable, fresh.unschedulable);
            prop_assert_eq!(running.by_node, fresh.by_node);
            prop_assert_eq!(running.distinct_requests, fresh.distinct_requests);
        }
    }
}
