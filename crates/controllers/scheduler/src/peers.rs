//! Finds the bindings that share a workload affinity group.

use flotilla_api::binding::{Binding, TargetCluster, WorkloadAffinityGroups};
use flotilla_hub::{Cached, Change, Index, Store};
use flotilla_informer::Object;
use serde::Deserialize;

/// What one binding means to the others in its groups.
#[derive(Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
struct PeerSpec {
    workload_affinity_groups: WorkloadAffinityGroups,
    clusters: Vec<TargetCluster>,
}

fn peer_spec(binding: &Object) -> PeerSpec {
    binding.spec().unwrap_or_default()
}

/// Only namespaced bindings have peers.
fn groups(binding: &Object) -> Vec<String> {
    let groups = peer_spec(binding).workload_affinity_groups;
    let named = [groups.affinity_group, groups.anti_affinity_group]
        .into_iter()
        .filter(|group| !group.is_empty() && !binding.namespace().is_empty());
    named.map(|group| format!("{}/{group}", binding.namespace())).collect()
}

pub(crate) struct Peers {
    index: Index<Binding>,
}

impl Peers {
    pub(crate) fn new(bindings: &Store<Binding>) -> Self {
        Self { index: bindings.index(groups) }
    }

    pub(crate) fn of(&self, binding: &Object) -> Vec<Cached<Binding>> {
        let members = groups(binding).into_iter().flat_map(|group| self.index.get(&group));
        members.filter(|peer| peer.key() != binding.key()).collect()
    }

    /// The bindings for which `change` may have opened or closed a cluster.
    pub(crate) fn concerned(&self, change: &Change<Binding>) -> Vec<Cached<Binding>> {
        if change.is_initial() || !change.differs(|binding| peer_spec(binding)) {
            return Vec::new();
        }
        change.old().into_iter().chain(change.new()).flat_map(|binding| self.of(binding)).collect()
    }
}
