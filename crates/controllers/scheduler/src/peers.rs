//! Finds the bindings that share a workload affinity group.

use std::sync::Arc;

use flotilla_api::binding::{TargetCluster, WorkloadAffinityGroups};
use flotilla_informer::{Change, Index, Object, Store};
use serde::Deserialize;

/// What one binding means to the others in its groups.
#[derive(Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
struct Presence {
    workload_affinity_groups: WorkloadAffinityGroups,
    clusters: Vec<TargetCluster>,
}

fn presence(binding: &Object) -> Presence {
    binding.spec().unwrap_or_default()
}

fn groups(binding: &Object) -> Vec<String> {
    let groups = presence(binding).workload_affinity_groups;
    let named = [groups.affinity_group, groups.anti_affinity_group].into_iter().filter(|group| !group.is_empty());
    named.map(|group| format!("{}/{group}", binding.namespace())).collect()
}

pub(crate) struct Peers {
    index: Index,
    /// Held from reading a binding's peers until it is placed, so that two of them never choose at once.
    turn: tokio::sync::Mutex<()>,
}

impl Peers {
    pub(crate) fn new(bindings: &Store) -> Self {
        Self { index: bindings.index_content(groups), turn: tokio::sync::Mutex::default() }
    }

    /// Waits for `binding`'s turn, if it is in any group.
    pub(crate) async fn turn(&self, binding: &Object) -> Option<impl Drop> {
        if groups(binding).is_empty() { None } else { Some(self.turn.lock().await) }
    }

    pub(crate) fn of(&self, binding: &Object) -> Vec<Arc<Object>> {
        let members = groups(binding).into_iter().flat_map(|group| self.index.get(&group));
        members.filter(|peer| peer.key() != binding.key()).collect()
    }

    /// The bindings for which `change` may have opened or closed a cluster.
    pub(crate) fn concerned(&self, change: &Change) -> Vec<Arc<Object>> {
        if change.is_initial() || !change.differs(presence) {
            return Vec::new();
        }
        change.old().into_iter().chain(change.new()).flat_map(|binding| self.of(binding)).collect()
    }
}
