//! What a member's nodes offer.

use std::{collections::BTreeMap, sync::Arc};

use flotilla_api::{Quantity, ResourceList, StringMap, Taint, cluster::NodeSummary};
use serde::Deserialize;

use super::{pods::Pods, pool::Pool, sums::Sums};

const CORDONED: &str = "node.kubernetes.io/unschedulable";
const NOT_READY: &str = "node.kubernetes.io/not-ready";

/// The part of a node that is read.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    metadata: NodeMeta,
    spec: NodeSpec,
    status: NodeStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeMeta {
    name: String,
    labels: StringMap,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeSpec {
    taints: Vec<Taint>,
    unschedulable: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeStatus {
    allocatable: ResourceList,
    conditions: Vec<NodeCondition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeCondition {
    r#type: String,
    status: String,
}

impl Node {
    fn is_ready(&self) -> Option<bool> {
        self.status.conditions.iter().find(|found| found.r#type == "Ready").map(|ready| ready.status == "True")
    }

    /// The taints that keep pods away, a cordon included.
    fn taints(&self) -> Box<[Taint]> {
        // The API server gives each new node this taint, which is lifted some time after the node is Ready.
        let holds = |taint: &&Taint| taint.key != NOT_READY || self.is_ready() == Some(false);
        let cordon = Taint { key: CORDONED.into(), effect: Taint::NO_SCHEDULE.into(), ..Taint::default() };
        let taints = self.spec.taints.iter().filter(holds).cloned();
        taints.chain(self.spec.unschedulable.then_some(cordon)).filter(|taint| taint.repels(&[])).collect()
    }
}

/// A key and a value. Nodes have most of their labels in common, and share them.
type Label = (Box<str>, Box<str>);

struct Offer {
    allocatable: ResourceList,
    /// Sorted by key.
    labels: Box<[Arc<Label>]>,
    taints: Box<[Taint]>,
    ready: bool,
    listed: bool,
}

/// One node with what its pods take of it.
pub struct NodeRoom<'a> {
    name: &'a str,
    offer: &'a Offer,
    used: Option<&'a ResourceList>,
}

impl<'a> NodeRoom<'a> {
    /// The node's name.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The value of one of its labels.
    pub fn label(&self, key: &str) -> Option<&'a str> {
        let labels = &self.offer.labels;
        labels.get(labels.binary_search_by(|label| (*label.0).cmp(key)).ok()?).map(|label| &*label.1)
    }

    /// The taints that keep pods away, a cordon included.
    pub fn taints(&self) -> &'a [Taint] {
        &self.offer.taints
    }

    /// What its pods leave of `resource`. That is negative on a node that is overbooked.
    pub fn free(&self, resource: &str) -> Quantity {
        // Equality compares lengths first, so a scan reads one name from memory where the map's search reads most.
        let amount_in = |list: &ResourceList| list.iter().find(|(name, _)| *name == resource).map(|(_, it)| *it);
        let Some(offered) = amount_in(&self.offer.allocatable) else { return Quantity::ZERO };
        offered - self.used.and_then(amount_in).unwrap_or_default()
    }

    pub(super) fn allocatable(&self) -> &'a ResourceList {
        &self.offer.allocatable
    }
}

/// The offer of each node. Sorted, so that sums are always written with the same suffixes.
#[derive(Default)]
pub(super) struct Nodes {
    offers: BTreeMap<String, Offer>,
    labels: Pool<Label>,
}

impl Nodes {
    pub(super) fn summary(&self) -> NodeSummary {
        let count = |nodes: usize| i32::try_from(nodes).unwrap_or(i32::MAX);
        let ready = self.offers.values().filter(|offer| offer.ready);
        NodeSummary { total_num: count(self.offers.len()), ready_num: count(ready.count()) }
    }

    pub(super) fn rooms<'a>(&'a self, pods: &'a Pods) -> impl Iterator<Item = NodeRoom<'a>> {
        self.offers.iter().map(|(name, offer)| NodeRoom { name, offer, used: pods.on(name) })
    }

    fn release(&mut self, offers: impl IntoIterator<Item = Offer>) {
        offers.into_iter().flat_map(|offer| offer.labels).for_each(|label| self.labels.release(label));
    }
}

impl Sums for Nodes {
    type Item = Node;

    fn begin_list(&mut self) {
        self.offers.values_mut().for_each(|offer| offer.listed = false);
    }

    fn put(&mut self, node: &Node) {
        let labels = node.metadata.labels.iter().map(|(key, value)| (key.as_str().into(), value.as_str().into()));
        let offer = Offer {
            allocatable: node.status.allocatable.clone(),
            labels: labels.map(|label| self.labels.share(label)).collect(),
            taints: node.taints(),
            ready: node.is_ready() == Some(true),
            listed: true,
        };
        let replaced = self.offers.insert(node.metadata.name.clone(), offer);
        self.release(replaced);
    }

    fn remove(&mut self, node: &Node) {
        let gone = self.offers.remove(&node.metadata.name);
        self.release(gone);
    }

    fn end_list(&mut self) {
        let gone = Vec::from_iter(self.offers.extract_if(.., |_, offer| !offer.listed).map(|(_, offer)| offer));
        self.release(gone);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn nodes_share_their_labels_and_leave_none_behind() {
        let node = |name: &str, zone: &str| -> Node {
            from_value(json!({"metadata": {"name": name, "labels": {"host": name, "zone": zone}}})).unwrap()
        };
        let mut nodes = Nodes::default();
        [("a", "old"), ("a", "east"), ("b", "east"), ("c", "east")].iter().for_each(|it| nodes.put(&node(it.0, it.1)));
        assert_eq!(nodes.labels.len(), 4);
        nodes.remove(&node("a", "east"));
        assert_eq!(nodes.labels.len(), 3);
        nodes.begin_list();
        nodes.end_list();
        assert_eq!(nodes.labels.len(), 0);
    }
}
