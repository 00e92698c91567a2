//! What a member's nodes offer.

use std::collections::BTreeMap;

use flotilla_api::{ResourceList, cluster::NodeSummary};
use serde::Deserialize;

use super::sums::Sums;

/// The part of a node that is read.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    metadata: NodeMeta,
    status: NodeStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeMeta {
    name: String,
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

struct Offer {
    allocatable: ResourceList,
    ready: bool,
    listed: bool,
}

/// The offer of each node. Sorted, so that sums are always written with the same suffixes.
#[derive(Default)]
pub(super) struct Nodes(BTreeMap<String, Offer>);

impl Nodes {
    pub(super) fn summary(&self) -> NodeSummary {
        let count = |nodes: usize| i32::try_from(nodes).unwrap_or(i32::MAX);
        let ready = self.0.values().filter(|offer| offer.ready);
        NodeSummary { total_num: count(self.0.len()), ready_num: count(ready.count()) }
    }

    /// The name and the allocatable resources of each node.
    pub(super) fn allocatable(&self) -> impl Iterator<Item = (&str, &ResourceList)> {
        self.0.iter().map(|(name, offer)| (name.as_str(), &offer.allocatable))
    }
}

impl Sums for Nodes {
    type Item = Node;

    fn begin_list(&mut self) {
        self.0.values_mut().for_each(|offer| offer.listed = false);
    }

    fn put(&mut self, node: &Node) {
        let ready = node.status.conditions.iter().any(|found| found.r#type == "Ready" && found.status == "True");
        let offer = Offer { allocatable: node.status.allocatable.clone(), ready, listed: true };
        self.0.insert(node.metadata.name.clone(), offer);
    }

    fn remove(&mut self, node: &Node) {
        self.0.remove(&node.metadata.name);
    }

    fn end_list(&mut self) {
        self.0.retain(|_, offer| offer.listed);
    }
}
