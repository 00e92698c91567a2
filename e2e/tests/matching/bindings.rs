//! What a binding holds, and how it is kept so.

use flotilla_e2e::{
    Kind, Result, Signal,
    kinds::{BINDING, CONFIG_MAP, CUSTOMIZATION, DEPLOYMENT},
    objects::{With, config_map, custom_kind, deployment, object, policy},
    until, until_eq,
};
use serde_json::{Value, json};

use crate::{WORLD, binding_of, bound_config_map, target, wait_held};

#[test]
fn a_deployment_costs_one_write_per_object_and_its_status_and_a_restart_none() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let mark = world.hub.mark();
        world.hub.create(&policy(ns, "p", &[DEPLOYMENT.all()], &["east"]))?;
        world.hub.create(&deployment(ns, "web", 3))?;
        wait_held(world, DEPLOYMENT, ns, "web", "p")?;
        let spec = binding_of(world, DEPLOYMENT, ns, "web")?["spec"].clone();
        assert_eq!(spec["replicas"], 3);
        assert_eq!(spec["replicaRequirements"]["resourceRequest"], json!({"cpu": "100m", "memory": "64Mi"}));

        world.hub.report_ready(DEPLOYMENT, ns, "web")?;
        world.settle_in(ns)?;
        world.manager.restart(&[])?;
        bound_config_map(world, "default", ns)?;
        world.settle_in(ns)?;

        let mut requests = mark.requests()?;
        requests.retain(|request| request.namespace == ns);
        let requests: Vec<_> =
            requests.iter().map(|request| format!("{} {}", request.verb, request.resource)).collect();
        let admission = ["get propagationpolicies", "patch propagationpolicies"];
        assert_eq!(requests, [admission, ["patch deployments", "create resourcebindings"]].concat());
        Ok(())
    })
}

#[test]
fn a_binding_that_is_edited_or_deleted_by_hand_is_restored() -> Result<()> {
    WORLD.test(|world, ns| {
        let original = bound_config_map(world, ns, "cm")?;
        let damage = json!({
            "metadata": {"ownerReferences": null, "annotations": {"propagationpolicy.karmada.io/name": "other"}},
            "spec": {"replicas": 7, "placement": {"clusterAffinity": {"clusterNames": ["west"]}}},
        });
        world.hub.patch(BINDING, ns, "cm-configmap", damage)?;
        let essence = |binding: &Value| json!([binding["spec"], binding["metadata"]["ownerReferences"]]);
        until_eq("the repair", || Ok(essence(&binding_of(world, CONFIG_MAP, ns, "cm")?)), essence(&original))?;
        wait_held(world, CONFIG_MAP, ns, "cm", "cm")?;

        world.hub.delete(BINDING, ns, "cm-configmap")?;
        until("a new binding", || {
            let uid = world.hub.field(BINDING, ns, "cm-configmap", "/metadata/uid")?;
            Ok(uid.is_string() && uid != original["metadata"]["uid"])
        })
    })
}

#[test]
fn a_template_made_again_waits_for_the_collector_and_gets_a_new_binding() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let old = bound_config_map(world, ns, "cm")?["spec"]["resource"]["uid"].clone();
        let bound_uid = || world.hub.field(BINDING, ns, "cm-configmap", "/spec/resource/uid");
        world.collector.signal(Signal::STOP)?;
        world.hub.delete(CONFIG_MAP, ns, "cm")?;
        let new = world.hub.create(&config_map(ns, "cm", json!({})))?["metadata"]["uid"].clone();
        world.stays("the old binding", bound_uid, old)?;
        world.collector.signal(Signal::CONT)?;
        until_eq("the new binding", bound_uid, new)
    })
}

#[test]
fn deletions_in_the_foreground_and_of_the_template_alone_are_not_fought() -> Result<()> {
    WORLD.test(|world, ns| {
        for (name, cascade) in [("whole", "Foreground"), ("alone", "Orphan")] {
            bound_config_map(world, ns, name)?;
            let path = format!("{}?propagationPolicy={cascade}", world.hub.path(CONFIG_MAP, ns, name)?);
            world.hub.call("DELETE", &path, None)?;
            until("the template to go", || Ok(!world.hub.has(CONFIG_MAP, ns, name)?))?;
        }
        world.stays("the bindings", || Ok([target(world, ns, "whole")?, target(world, ns, "alone")?]), ["", "east"])
    })
}

#[test]
fn a_changed_interpreter_reaches_existing_bindings() -> Result<()> {
    const HERD: Kind = Kind::new("herds.example.io/v1", "Herd");
    WORLD.test(|world, ns| {
        world.hub.install(&custom_kind(HERD, true))?;
        world.hub.create(&policy(ns, "p", &[HERD.all()], &["east"]))?;
        world.hub.create(&object(HERD, ns, "cows").with_spec(json!({"size": 12})))?;
        wait_held(world, HERD, ns, "cows", "p")?;

        let script = |body: &str| {
            let script = format!("function GetReplicas(herd) {body} end");
            json!({"spec": {"target": HERD.all(), "customizations": {"replicaResource": {"luaScript": script}}}})
        };
        let replicas = || world.hub.field(BINDING, ns, "cows-herd", "/spec/replicas");
        world.hub.create(&object(CUSTOMIZATION, "", ns).with(script("return herd.spec.size, nil")))?;
        until_eq("the replicas", replicas, 12)?;

        world.hub.patch(CUSTOMIZATION, "", ns, script("error('broken')"))?;
        until("an Event", || Ok(!world.hub.events(ns, "cows", "GetReplicasFailed")?.is_empty()))?;
        assert_eq!(replicas()?, 12);
        Ok(())
    })
}

#[test]
fn a_schedule_priority_follows_its_class() -> Result<()> {
    WORLD.test(|world, ns| {
        let wish = json!({"schedulePriority": {"priorityClassSource": "KubePriorityClass", "priorityClassName": ns}});
        world.hub.create(&policy(ns, "p", &[CONFIG_MAP.all()], &["east"]).with_spec(wish))?;
        world.hub.create(&config_map(ns, "cm", json!({})))?;
        until("an Event", || Ok(world.hub.events(ns, "cm", "ApplyPolicyFailed")?.concat().contains("PriorityClass")))?;
        world
            .hub
            .create(&object(Kind::new("scheduling.k8s.io/v1", "PriorityClass"), "", ns).with(json!({"value": 70})))?;
        until_eq("the priority", || world.hub.field(BINDING, ns, "cm-configmap", "/spec/schedulePriority/priority"), 70)
    })
}

#[test]
fn components_take_the_place_of_replicas() -> Result<()> {
    const TRAIN: Kind = Kind::new("trains.example.io/v1", "Train");
    WORLD.test(|world, ns| {
        world.hub.install(&custom_kind(TRAIN, true))?;
        let scripts = json!({
            "replicaResource": {"luaScript": "function GetReplicas(train) return 9, nil end"},
            "componentResource": {"luaScript": "function GetComponents(train) return assert(train.spec.parts) end"},
        });
        let customization = json!({"target": TRAIN.all(), "customizations": scripts});
        world.hub.create(&object(CUSTOMIZATION, "", ns).with_spec(customization))?;
        world.hub.create(&policy(ns, "p", &[TRAIN.all()], &["east"]))?;
        let parts = json!([{"name": "engine", "replicas": 1}, {"name": "wagon", "replicas": 8}]);
        world.hub.create(&object(TRAIN, ns, "night").with_spec(json!({"parts": parts})))?;
        let demand = || {
            let spec = binding_of(world, TRAIN, ns, "night")?["spec"].take();
            Ok(json!([spec["replicas"], spec["components"]]))
        };
        until_eq("the components", demand, json!([null, parts]))?;

        world.hub.patch(TRAIN, ns, "night", json!({"spec": {"parts": null, "other": 1}}))?;
        until("an Event", || Ok(!world.hub.events(ns, "night", "GetComponentsFailed")?.is_empty()))?;
        assert_eq!(demand()?, json!([null, parts]));
        Ok(())
    })
}
