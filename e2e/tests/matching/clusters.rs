//! Works for a Cluster that no other controller tends.

use flotilla_e2e::{
    Result,
    kinds::{BINDING, CLUSTER, CONFIG_MAP, NAMESPACE, WORK},
    objects::{With, object},
    until_eq,
};
use serde_json::{Value, json};

use crate::{WORLD, bound_config_map};

#[test]
fn a_work_waits_for_its_namespace_and_is_left_alone_while_its_cluster_terminates() -> Result<()> {
    WORLD.test(|world, ns| {
        let held = json!({"metadata": {"finalizers": ["example.io/hold"]}, "spec": {"syncMode": "Pull"}});
        world.hub.create(&object(CLUSTER, "", ns).with(held))?;
        bound_config_map(world, ns, "cm")?;
        world.hub.patch(BINDING, ns, "cm-configmap", json!({"spec": {"clusters": [{"name": ns}]}}))?;
        let space = format!("karmada-es-{ns}");
        let values = || {
            let works = world.hub.list(WORK, &space)?;
            Ok(works
                .iter()
                .map(|work| work["spec"]["workload"]["manifests"][0]["data"]["v"].clone())
                .collect::<Value>())
        };
        world.stays("without the namespace", values, json!([]))?;
        world.hub.create(&object(NAMESPACE, "", &space))?;
        until_eq("with the namespace", values, json!(["1"]))?;

        world.hub.delete(CLUSTER, "", ns)?;
        world.settle_in(ns)?;
        world.hub.patch(CONFIG_MAP, ns, "cm", json!({"data": {"v": "2"}}))?;
        world.stays("while the Cluster terminates", values, json!(["1"]))
    })
}
