//! The time to estimate one binding's room on a member with 10,000 nodes and 150,000 pods.
//!
//! Run it with `cargo bench -p flotilla-estimator`.

use std::{
    error::Error,
    hint::black_box,
    time::{Duration, Instant},
};

use flotilla_api::binding::BindingSpec;
use flotilla_estimator::by_nodes;
use flotilla_placement::PodSet;
use flotilla_probe::CapacityWatcher;
use serde_json::{Map, from_value, json};

const NODES: usize = 10_000;
const PODS: usize = 150_000;
const ROUNDS: usize = 101;

fn node(number: usize) -> String {
    let name = format!("ip-10-0-{}-{}.eu-west-1.compute.internal", number / 250, number % 250);
    let mut labels = Map::from_iter((0..17).map(|label| (format!("node.example.com/label-{label}"), json!("value"))));
    labels.insert("kubernetes.io/hostname".into(), json!(name));
    labels.insert("kubernetes.io/os".into(), json!("linux"));
    labels.insert("topology.kubernetes.io/zone".into(), json!(format!("zone-{}", number % 3)));
    let taints = Vec::from_iter(number.is_multiple_of(10).then(|| json!({"key": "batch", "effect": "NoSchedule"})));
    let allocatable = json!({"cpu": "15890m", "memory": format!("{}Ki", 63_000_000 + number), "pods": "110",
        "ephemeral-storage": "100Gi", "hugepages-1Gi": "0", "hugepages-2Mi": "0"});
    let metadata = json!({"name": name, "labels": labels});
    json!({"metadata": metadata, "spec": {"taints": taints}, "status": {"allocatable": allocatable}}).to_string()
}

fn pod(number: usize) -> String {
    // A prime stride scatters the pods of one node, as a list that is sorted by name does.
    let host = number * 7919 % NODES;
    let node = format!("ip-10-0-{}-{}.eu-west-1.compute.internal", host / 250, host % 250);
    let requests = json!({"cpu": format!("{}m", 100 + number % 7 * 200), "memory": "1Gi"});
    let spec = json!({"nodeName": node, "containers": [{"resources": {"requests": requests}}]});
    json!({"metadata": {"uid": number.to_string()}, "spec": spec}).to_string()
}

fn main() -> Result<(), Box<dyn Error>> {
    let member = CapacityWatcher::of_lists(&Vec::from_iter((0..NODES).map(node)), &Vec::from_iter((0..PODS).map(pod)));
    let zones = json!({"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["zone-0", "zone-1"]});
    let claim = json!({"nodeSelector": {"kubernetes.io/os": "linux"}, "tolerations": [{"key": "batch"}],
        "hardNodeAffinity": {"nodeSelectorTerms": [{"matchExpressions": [zones]}]}});
    let plain = json!({"resourceRequest": {"cpu": "500m", "memory": "1Gi"}});
    let picky = json!({"resourceRequest": {"cpu": "500m", "memory": "1Gi"}, "nodeClaim": claim});
    let replica = |needs| from_value(json!({"replicaRequirements": needs})).map(|it| vec![PodSet::replicas(&it, 1)]);
    let components =
        json!([{"replicas": 1, "replicaRequirements": picky}, {"replicas": 4, "replicaRequirements": plain}]);
    let set = PodSet::components(&from_value::<BindingSpec>(json!({"components": components}))?);

    for (shape, unit) in
        [("requests", replica(&plain)?), ("selector and affinity", replica(&picky)?), ("two components", set)]
    {
        let (mut times, mut room) = (Vec::new(), 0);
        for _ in 0..ROUNDS {
            let began = Instant::now();
            let limit = member.with_nodes(Duration::ZERO, |nodes| by_nodes(nodes, &[], black_box(&unit)));
            times.push(began.elapsed());
            room = limit.map_err(|_| "the nodes are not listed")?.room;
        }
        times.sort();
        println!("{shape}: room for {room}, median {:.2?}", times[ROUNDS / 2]);
    }
    Ok(())
}
