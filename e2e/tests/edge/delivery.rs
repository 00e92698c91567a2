//! An edge member behaves as any member does.

use anyhow::ensure;
use flotilla_e2e::{
    Result,
    kinds::{CLUSTER, CONFIG_MAP, DEPLOYMENT, NAMESPACE, OVERRIDE_POLICY, POLICY, WORK},
    objects::{self, With, condition},
    until, until_eq,
};
use serde_json::json;

use crate::{EDGE, SHOP, WORKS, agent, join, policy};

#[test]
fn a_deployment_goes_by_policy_and_its_status_comes_back() -> Result<()> {
    EDGE.test(|edge, ns| {
        let label = json!({"labelsOverrider": [{"operator": "add", "value": {"site": SHOP}}]});
        let rules = json!({"overrideRules": [{"overriders": label}]});
        edge.hub().create(&objects::object(OVERRIDE_POLICY, ns, "site").with_spec(rules))?;
        edge.hub().create(&policy(ns))?;
        edge.deploy(ns, "web")?;
        until_eq("the override", || edge.member().field(DEPLOYMENT, ns, "web", "/metadata/labels/site"), SHOP)?;
        edge.scale(ns, "web", 3)?;
        edge.roll_out(ns, "web", 3)?;

        edge.hub().delete(DEPLOYMENT, ns, "web")?;
        edge.wait_no_work(ns, "web")?;
        ensure!(!edge.member().has(DEPLOYMENT, ns, "web")?, "the Work went before its object");
        edge.hub().delete(NAMESPACE, "", ns)?;
        let is_going = || Ok(!edge.member().field(NAMESPACE, "", ns, "/metadata/deletionTimestamp")?.is_null());
        until("the member's namespace to be deleted", is_going)
    })
}

#[test]
fn suspension_holds_edits_and_preserving_leaves_the_object() -> Result<()> {
    EDGE.test(|edge, ns| {
        let set = |spec| edge.hub().patch(POLICY, ns, "all", json!({"spec": spec}));
        edge.hub().create(&policy(ns))?;
        edge.deploy(ns, "web")?;
        set(json!({"suspension": {"dispatching": true}}))?;
        let work = || Ok::<_, anyhow::Error>(edge.world.works_of(DEPLOYMENT, ns, "web")?.remove(0));
        until_eq("suspension", || Ok(condition(&work()?, "Dispatching")["status"].clone()), "False")?;
        edge.scale(ns, "web", 5)?;
        until("the edit in the Work", || Ok(work()?["spec"]["workload"]["manifests"][0]["spec"]["replicas"] == 5))?;
        edge.world.stays("the replicas", || edge.member().field(DEPLOYMENT, ns, "web", "/spec/replicas"), 2)?;
        set(json!({"suspension": null}))?;
        edge.roll_out(ns, "web", 5)?;

        set(json!({"preserveResourcesOnDeletion": true}))?;
        edge.hub().delete(DEPLOYMENT, ns, "web")?;
        edge.wait_no_work(ns, "web")?;
        edge.world.stays("the preserved object", || edge.member().has(DEPLOYMENT, ns, "web"), true)
    })
}

#[test]
fn a_work_that_is_made_again_keeps_its_object() -> Result<()> {
    EDGE.test(|edge, ns| {
        edge.hub().create(&policy(ns))?;
        edge.deploy(ns, "web")?;
        let uid = edge.member().field(DEPLOYMENT, ns, "web", "/metadata/uid")?;
        let first = edge.world.works_of(DEPLOYMENT, ns, "web")?.remove(0);
        let name = first["metadata"]["name"].as_str().unwrap_or_default();
        edge.hub().delete(WORK, WORKS, name)?;
        until("its successor", || {
            let work = edge.hub().get(WORK, WORKS, name)?;
            Ok(work["metadata"]["uid"] != first["metadata"]["uid"] && condition(&work, "Applied")["status"] == "True")
        })?;
        edge.scale(ns, "web", 4)?;
        edge.roll_out(ns, "web", 4)?;
        assert_eq!(edge.member().field(DEPLOYMENT, ns, "web", "/metadata/uid")?, uid);
        Ok(())
    })
}

#[test]
fn a_work_that_is_too_large_says_so() -> Result<()> {
    EDGE.test(|edge, ns| {
        let manifest = objects::config_map(ns, "large", json!({"a": "x".repeat(600 << 10)}));
        edge.hub()
            .create(&objects::object(WORK, WORKS, ns).with_spec(json!({"workload": {"manifests": [manifest]}})))?;
        until("the condition", || {
            let applied = condition(&edge.hub().get(WORK, WORKS, ns)?, "Applied");
            Ok(applied["status"] == "False" && applied["message"].to_string().contains("the limit is"))
        })?;
        edge.hub().delete(WORK, WORKS, ns)?;
        until_eq("the Work to go", || edge.hub().has(WORK, WORKS, ns), false)
    })
}

#[test]
fn the_cluster_shows_the_members_capacity() -> Result<()> {
    EDGE.test(|edge, _| {
        edge.member().add_node("till", "4", "8Gi")?;
        until_eq("the CPUs", || edge.hub().field(CLUSTER, "", SHOP, "/status/resourceSummary/allocatable/cpu"), "4")
    })
}

#[test]
fn a_pull_cluster_without_the_mark_is_left_alone() -> Result<()> {
    EDGE.test(|edge, ns| {
        edge.hub().create(&objects::object(CLUSTER, "", "theirs").with_spec(json!({"syncMode": "Pull"})))?;
        let work = objects::object(WORK, "karmada-es-theirs", "w")
            .with_spec(json!({"workload": {"manifests": [objects::config_map(ns, "theirs", json!({}))]}}));
        until("its Work", || edge.hub().create(&work).map(|_| true))?;
        edge.world.stays(
            "no finalizer",
            || edge.hub().field(WORK, "karmada-es-theirs", "w", "/metadata/finalizers"),
            json!(null),
        )?;
        ensure!(join(&edge.world, "theirs", &edge.broker).is_err(), "join took the cluster over");
        edge.hub().delete(CLUSTER, "", "theirs")
    })
}

#[test]
fn an_agent_in_the_hub_or_in_a_joined_member_is_refused() -> Result<()> {
    EDGE.exclusive(|edge, ns| {
        let hub = edge.hub();
        for (name, server, reason) in [("twin", edge.member(), "DuplicateCluster"), ("itself", hub, "ClusterIsHub")] {
            let config = edge.world.site().write(&format!("{name}.yaml"), join(&edge.world, name, &edge.broker)?)?;
            let spec = json!({"workload": {"manifests": [objects::config_map(ns, name, json!({}))]}});
            let work = objects::object(WORK, &format!("karmada-es-{name}"), name).with_spec(spec);
            until("a Work for it", || Ok(hub.create(&work).is_ok()))?;
            let _agent = edge.world.site().spawn(name, agent(server, name, config)?)?;
            let ready = || Ok(condition(&hub.get(CLUSTER, "", name)?, "Ready")["reason"].clone());
            until_eq("the refusal", ready, reason)?;
            edge.world.stays("no delivery", || server.has(CONFIG_MAP, ns, name), false)?;
            hub.delete(CLUSTER, "", name)?;
            until_eq("the Cluster to go", || hub.has(CLUSTER, "", name), false)?;
        }
        assert_eq!(edge.world.cluster_condition(SHOP, "Ready")?, "True");
        Ok(())
    })
}

#[test]
fn unjoining_removes_workloads_but_no_namespace() -> Result<()> {
    EDGE.exclusive(|edge, ns| {
        let (hub, member) = (edge.hub(), edge.world.spare_server("kiosk")?);
        let config = edge.world.site().write("kiosk.yaml", join(&edge.world, "kiosk", &edge.broker)?)?;
        let _agent = edge.world.site().spawn("kiosk-agent", agent(&member, "kiosk", config)?)?;
        hub.create(&objects::policy(ns, "all", &[CONFIG_MAP.all()], &["kiosk"]))?;
        hub.create(&objects::config_map(ns, "prices", json!({})))?;
        until("delivery", || member.has(CONFIG_MAP, ns, "prices"))?;
        hub.delete(CLUSTER, "", "kiosk")?;
        until_eq("the Cluster to go", || hub.has(CLUSTER, "", "kiosk"), false)?;
        ensure!(!member.has(CONFIG_MAP, ns, "prices")?, "the workload stayed");
        assert_eq!(member.field(NAMESPACE, "", ns, "/status/phase")?, "Active");
        Ok(())
    })
}
