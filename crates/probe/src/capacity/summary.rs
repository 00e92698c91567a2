//! From the sums over nodes and pods to the summaries in a Cluster's status.

use flotilla_api::{
    Quantity, ResourceList,
    cluster::{AllocatableModeling, NodeSummary, ResourceModel, ResourceSummary},
};

use super::{
    nodes::{NodeRoom, Nodes},
    pods::Pods,
    sums::{PODS, add},
};

/// The two summaries of a Cluster's status.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Capacity {
    pub(crate) nodes: NodeSummary,
    pub(crate) resources: ResourceSummary,
}

impl Capacity {
    /// Takes time in proportion to the nodes, however many pods there are.
    pub(super) fn of(nodes: &Nodes, pods: &Pods, models: &[ResourceModel]) -> Self {
        let mut allocatable = ResourceList::new();
        let mut grades: Vec<_> =
            models.iter().map(|model| AllocatableModeling { grade: model.grade, count: 0 }).collect();
        for node in nodes.rooms(pods) {
            add(&mut allocatable, node.allocatable());
            if let Some(grade) = grade_index(&node, models).and_then(|index| grades.get_mut(index)) {
                grade.count += 1;
            }
        }
        let resources = ResourceSummary {
            allocatable,
            allocating: pods.allocating(),
            allocated: pods.allocated(),
            allocatable_modelings: grades,
        };
        Self { nodes: nodes.summary(), resources }
    }
}

/// The model in which a node counts: the lowest that any of its free resources reaches. A full node counts in none.
fn grade_index(node: &NodeRoom, models: &[ResourceModel]) -> Option<usize> {
    if node.free(PODS) <= Quantity::ZERO {
        return None;
    }
    let highest_reached = |name: &str| {
        let free = node.free(name);
        models.iter().rposition(|model| model.ranges.iter().any(|range| range.name == name && range.min <= free))
    };
    // `None` sorts first, so a resource that reaches no model leaves the node out.
    models.first()?.ranges.iter().map(|range| highest_reached(&range.name)).min()?
}

#[cfg(test)]
mod tests {
    use flotilla_api::admission::default_resource_models;
    use serde_json::json;

    use super::*;
    use crate::capacity::{pods::tests::pod, sums::Sums};

    fn nodes(offers: &[(&str, &str, &str, &str)]) -> Nodes {
        let mut nodes = Nodes::default();
        for (name, cpu, memory, pods) in offers {
            let ready = json!({"type": "Ready", "status": if *name == "down" { "False" } else { "True" }});
            let status = json!({"allocatable": {"cpu": cpu, "memory": memory, "pods": pods}, "conditions": [ready]});
            nodes.put(&serde_json::from_value(json!({"metadata": {"name": name}, "status": status})).unwrap());
        }
        nodes
    }

    #[test]
    fn sums_all_nodes_and_the_pods_that_take_room() {
        let mut pods = Pods::default();
        pods.put(&pod("running", "up", "1500m", "Running"));
        pods.put(&pod("ended", "up", "1", "Succeeded"));
        pods.put(&pod("waiting", "", "100m", "Pending"));
        let capacity = Capacity::of(&nodes(&[("up", "4", "8Gi", "110"), ("down", "4", "8Gi", "110")]), &pods, &[]);
        assert_eq!(capacity.nodes, NodeSummary { total_num: 2, ready_num: 1 });
        let wanted = json!({
            "allocatable": {"cpu": "8", "memory": "16Gi", "pods": "220"},
            "allocated": {"cpu": "1500m", "pods": "1"},
            "allocating": {"cpu": "100m", "pods": "1"},
        });
        assert_eq!(json!(capacity.resources), wanted);
    }

    #[test]
    fn a_node_counts_by_its_scarcest_resource_and_a_full_one_hides_no_other() {
        let nodes = nodes(&[
            ("a-full", "8", "64Gi", "1"),
            ("b-busy", "8", "64Gi", "110"),
            ("c-little-memory", "8", "4Gi", "110"),
            ("d-idle", "8", "64Gi", "110"),
            ("e-overbooked", "1", "64Gi", "110"),
        ]);
        let mut pods = Pods::default();
        for node in ["a-full", "b-busy", "e-overbooked"] {
            pods.put(&pod(node, node, "5", "Running"));
        }
        let grades = Capacity::of(&nodes, &pods, &default_resource_models()).resources.allocatable_modelings;
        assert_eq!(grades.iter().map(|grade| grade.count).collect::<Vec<_>>(), [0, 1, 1, 0, 1, 0, 0, 0, 0]);
    }

    #[test]
    fn a_relist_forgets_the_nodes_that_it_leaves_out() {
        let mut nodes = nodes(&[("gone", "1", "1Gi", "1")]);
        nodes.begin_list();
        nodes.end_list();
        assert_eq!(nodes.summary(), NodeSummary::default());
    }
}
