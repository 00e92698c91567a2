//! The room on a member's nodes.

use flotilla_api::Taint;
use flotilla_placement::{Host, Limit, Packed, PodSet, amount, pack};
use flotilla_probe::NodeRoom;

struct Node<'a>(NodeRoom<'a>);

impl Host for Node<'_> {
    fn free(&self, resource: &str) -> i64 {
        amount(resource, self.0.free(resource))
    }

    fn admits(&self, pods: &PodSet) -> bool {
        // Managed clusters run the admission plugin ExtendedResourceToleration, which adds these tolerations to pods.
        let is_for_request = |taint: &Taint| {
            taint.effect == Taint::NO_SCHEDULE && taint.key.contains('/') && pods.request.contains_key(&taint.key)
        };
        self.0.taints().iter().all(|taint| !taint.repels(&pods.claim.tolerations) || is_for_request(taint))
            && pods.claim.selects(self.0.name(), |key| self.0.label(key))
    }
}

/// How many more times `unit` fits on `nodes`, besides the `reserved` pods.
pub fn by_nodes(nodes: Vec<NodeRoom<'_>>, reserved: &[PodSet], unit: &[PodSet]) -> Limit {
    let all = nodes.len();
    let Packed { units, open_nodes } = pack(&Vec::from_iter(nodes.into_iter().map(Node)), reserved, unit);
    let scope = match (open_nodes, all) {
        (0, 1..) => "since no node meets the pods' node selector, affinity and tolerations".into(),
        (1, 1) => "on its node".into(),
        _ if open_nodes == all => format!("on its {all} nodes"),
        _ => format!("with {open_nodes} of {all} nodes open to these pods"),
    };
    Limit { room: units, scope, is_particular: open_nodes < all }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use flotilla_probe::CapacityWatcher;
    use serde_json::{Value, from_value, json};

    use super::*;

    /// Each node has a power of two as its free cpu, so that the room for one cpu tells which nodes were counted.
    fn member() -> CapacityWatcher {
        let node = |name: &str, cpu: u32, size: &str, spec: Value, ready: &str| {
            let allocatable = json!({"cpu": cpu.to_string(), "pods": "110", "example.com/gpu": "110"});
            let status = json!({"allocatable": allocatable, "conditions": [{"type": "Ready", "status": ready}]});
            json!({"metadata": {"name": name, "labels": {"name": name, "size": size}}, "spec": spec, "status": status})
        };
        let tainted = |key: &str, effect: &str| json!({"taints": [{"key": key, "effect": effect}]});
        let nodes = [
            node("busy", 4, "1", tainted("soft", "PreferNoSchedule"), "True"),
            node("new", 2, "5", tainted("node.kubernetes.io/not-ready", "NoSchedule"), "True"),
            node("down", 4, "9", tainted("node.kubernetes.io/not-ready", "NoSchedule"), "False"),
            node("cordoned", 8, "large", json!({"unschedulable": true}), "True"),
            node("gpu", 16, "9", tainted("example.com/gpu", "NoSchedule"), "True"),
            node("draining", 32, "9", tainted("repair", "NoExecute"), "True"),
        ];
        let pod = |uid: &str, node: &str, phase: &str| {
            let spec = json!({"nodeName": node, "containers": [{"resources": {"requests": {"cpu": "3"}}}]});
            json!({"metadata": {"uid": uid}, "spec": spec, "status": {"phase": phase}}).to_string()
        };
        let pods = [pod("1", "busy", "Running"), pod("2", "new", "Succeeded"), pod("3", "", "Pending")];
        CapacityWatcher::of_lists(&nodes.map(|node| node.to_string()), &pods)
    }

    fn limit(request: Value, claim: Value) -> Limit {
        let spec =
            from_value(json!({"replicaRequirements": {"resourceRequest": request, "nodeClaim": claim}})).unwrap();
        member().with_nodes(Duration::ZERO, |nodes| by_nodes(nodes, &[], &[PodSet::replicas(&spec, 1)])).unwrap()
    }

    #[test]
    fn only_nodes_count_that_the_members_scheduler_would_use() {
        let anywhere = json!([{"operator": "Exists"}]);
        let terms = |terms: Value| json!({"tolerations": anywhere, "hardNodeAffinity": {"nodeSelectorTerms": terms}});
        let test =
            |key: &str, operator: &str, value: &str| json!({"key": key, "operator": operator, "values": [value]});
        for (claim, wanted) in [
            (Value::Null, 1 + 2),
            (json!({"tolerations": anywhere}), 63),
            (json!({"tolerations": [{"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}]}), 1 + 2 + 8),
            (json!({"tolerations": [{"key": "repair", "effect": "NoSchedule"}]}), 1 + 2),
            (json!({"nodeSelector": {"name": "new", "size": "5"}}), 2),
            (json!({"nodeSelector": {"name": "new", "size": "1"}}), 0),
            (terms(json!([{"matchExpressions": [test("size", "Gt", "1"), test("size", "Lt", "9")]}])), 2),
            (terms(json!([{"matchExpressions": [test("size", "NotIn", "9")]}])), 1 + 2 + 8),
            (
                terms(
                    json!([{"matchFields": [test("metadata.name", "In", "gpu")]}, {"matchExpressions": [test("size", "In", "1")]}]),
                ),
                16 + 1,
            ),
            (terms(json!([{"matchExpressions": [test("size", "Near", "1")]}, {}])), 0),
        ] {
            assert_eq!(limit(json!({"cpu": "1"}), claim.clone()).room, wanted, "{claim}");
        }
    }

    #[test]
    fn a_request_for_a_device_tolerates_that_devices_taint() {
        let limit = limit(json!({"cpu": "2", "example.com/gpu": "1"}), Value::Null);
        assert_eq!((limit.room, limit.scope.as_str()), (1 + 8, "with 3 of 6 nodes open to these pods"));
    }
}
