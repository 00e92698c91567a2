//! Claims stay, and so do workloads that are scaled to zero, released or suspended.

use flotilla_e2e::kinds::{BINDING, CLUSTER, OVERRIDE_POLICY, WORK};

use crate::*;

#[test]
fn a_workload_scaled_to_zero_stays_with_its_dependencies_under_either_scheduler() -> Result<()> {
    WORLD.test(|world, ns| {
        application(world, ns, &["member1"])?;
        let before = uids(world, ns)?;
        edits_flow(world, ns, &["member1"], 0)?;

        // Karmada's scheduler empties the list, and fills it again later.
        let emptied = json!({"clusters": null, "suspension": {"scheduling": true}});
        world.hub.patch(BINDING, ns, "web-deployment", json!({"spec": emptied}))?;
        world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": {"minReadySeconds": 7}}))?;
        until_eq("an edit at zero", || world.members[0].field(DEPLOYMENT, ns, "web", "/spec/minReadySeconds"), 7)?;
        wait_said(world, &["status", "-n", ns], &["member1", "deployment/web"])?;

        world.hub.patch(BINDING, ns, "web-deployment", json!({"spec": {"suspension": null}}))?;
        edits_flow(world, ns, &["member1"], 3)?;
        assert_eq!(uids(world, ns)?, before);
        Ok(())
    })
}

#[test]
fn a_claim_outlasts_a_move_and_its_workload_and_goes_with_its_template() -> Result<()> {
    WORLD.test(|world, ns| {
        application(world, ns, &["member1"])?;
        let claims =
            || world.members.iter().map(|member| live_uid(member, CLAIM, ns, "data")).collect::<Result<Vec<_>>>();
        let first = claims()?[0].clone();
        world.members[0].report_ready(DEPLOYMENT, ns, "web")?;
        wait_said(world, &["explain", "-n", ns, "deployment/web"], &["PersistentVolumeClaim data is Unhealthy"])?;
        place(world, ns, "web", &["member2"])?;
        until_eq("the move", || world.holders(CONFIG_MAP, ns, "conf"), ["member2"])?;
        wait_said(world, &["status", "-n", ns], &["member1", "persistentvolumeclaim/data", "LeftBehind", RELEASE])?;

        world.hub.delete(DEPLOYMENT, ns, "web")?;
        wait_said(world, &["status", "-n", ns], &["member2", "persistentvolumeclaim/data", "LeftBehind"])?;
        let before = claims()?;
        assert_eq!(before[0], first);

        place(world, ns, "web", &["member1"])?;
        world.hub.create(&web(ns))?;
        wait_said(world, &["status", "-n", ns], &["member1", "persistentvolumeclaim/data", "Unhealthy"])?;
        assert_eq!(claims()?, before);

        world.hub.remove(CLAIM, ns, "data")?;
        until_eq("both claims deleted", claims, [Value::Null, Value::Null])
    })
}

#[test]
fn a_claim_that_is_left_behind_can_be_removed_from_one_member() -> Result<()> {
    WORLD.test(|world, ns| {
        application(world, ns, &BOTH)?;
        world.hub.delete(DEPLOYMENT, ns, "web")?;
        for member in BOTH {
            wait_said(world, &["status", "-n", ns], &[member, "LeftBehind"])?;
        }
        world.hub.delete(BINDING, ns, "data-persistentvolumeclaim")?;
        until("no binding", || Ok(!world.hub.has(BINDING, ns, "data-persistentvolumeclaim")?))?;
        wait_said(world, &["status", "-n", ns], &["member2", "persistentvolumeclaim/data", "LeftBehind", RELEASE])?;
        let work = world.works_of(CLAIM, ns, "data")?[0]["metadata"]["name"].as_str().unwrap_or_default().to_owned();
        world.hub.patch(WORK, "karmada-es-member1", &work, json!({"metadata": {"annotations": {RELEASE: "true"}}}))?;
        until_eq("the released one deleted", || live_uid(&world.members[0], CLAIM, ns, "data"), Value::Null)?;
        anyhow::ensure!(live_uid(&world.members[1], CLAIM, ns, "data")?.is_string(), "the other claim went too");

        world.members[1].remove(CLAIM, ns, "data")?;
        until("nothing listed", || Ok(!run(world, &["status", "-n", ns])?.contains("LeftBehind")))?;
        until("no Work", || Ok(world.works_of(CLAIM, ns, "data")?.is_empty()))?;
        anyhow::ensure!(!world.members[1].has(CLAIM, ns, "data")?, "the claim was made again");
        Ok(())
    })
}

#[test]
fn a_claim_outlasts_an_unjoin_and_is_taken_up_after_a_rejoin() -> Result<()> {
    WORLD.test(|world, ns| {
        let member = world.spare_server("visitor")?;
        world.join("visitor", member.url(), "manager")?;
        application(world, ns, &["member1"])?;
        place(world, ns, "web", &["member1", "visitor"])?;
        let claim = flotilla_e2e::until_some("the claim", || {
            Ok(Some(live_uid(&member, CLAIM, ns, "data")?).filter(Value::is_string))
        })?;
        let cluster = world.hub.get(CLUSTER, "", "visitor")?;

        run(world, &["unjoin", "visitor"])?;
        anyhow::ensure!(!member.has(DEPLOYMENT, ns, "web")?, "the workload stayed");
        wait_said(
            world,
            &["status", "-n", ns],
            &["visitor", "LeftBehind", "kubectl delete persistentvolumeclaim data"],
        )?;

        world.hub.create(&objects::object(CLUSTER, "", "visitor").with_spec(cluster["spec"].clone()))?;
        wait_said(world, &["status", "-n", ns], &["visitor", "persistentvolumeclaim/data", "Unhealthy"])?;
        until("nothing listed", || Ok(!run(world, &["status", "-n", ns])?.contains("LeftBehind")))?;
        assert_eq!(live_uid(&member, CLAIM, ns, "data")?, claim);
        run(world, &["unjoin", "visitor"]).map(drop)
    })
}

#[test]
fn a_released_templates_copy_keeps_its_override() -> Result<()> {
    WORLD.test(|world, ns| {
        let rule =
            json!({"overriders": {"plaintext": [{"path": "/spec/replicas", "operator": "replace", "value": 0}]}});
        let standby = json!({"resourceSelectors": [DEPLOYMENT.all()], "overrideRules": [rule]});
        world.hub.create(&objects::object(OVERRIDE_POLICY, ns, "standby").with_spec(standby))?;
        for name in ["released", "sentinel"] {
            world.hub.create(&objects::policy(ns, name, &[DEPLOYMENT.named(name)], &["member1"]))?;
            world.hub.create(&objects::deployment(ns, name, 30))?;
        }
        let copy = |name, pointer| world.members[0].field(DEPLOYMENT, ns, name, pointer);
        until_eq(
            "the standbys",
            || Ok([copy("released", "/spec/replicas")?, copy("sentinel", "/spec/replicas")?]),
            [0, 0],
        )?;

        world.hub.delete(POLICY, ns, "released")?;
        world.hub.delete(OVERRIDE_POLICY, ns, "standby")?;
        until_eq("the claimed one scaled", || copy("sentinel", "/spec/replicas"), 30)?;
        let claim = "/metadata/labels/propagationpolicy.karmada.io~1permanent-id";
        until_eq("the claim off the copy", || copy("released", claim), Value::Null)?;
        assert_eq!(copy("released", "/spec/replicas")?, 0);
        Ok(())
    })
}

#[test]
fn a_released_workloads_dependency_keeps_its_override() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let rule = json!({"overriders": {"plaintext": [{"path": "/data/v", "operator": "replace", "value": "own"}]}});
        let own = json!({"resourceSelectors": [CONFIG_MAP.all()], "overrideRules": [rule]});
        world.hub.create(&objects::object(OVERRIDE_POLICY, ns, "own").with_spec(own))?;
        application(world, ns, &["member1"])?;
        world.hub.create(&objects::config_map(ns, "sentinel", json!({"v": "1"})))?;
        world.hub.create(&objects::policy(ns, "sentinel", &[CONFIG_MAP.named("sentinel")], &["member1"]))?;
        let value = |name| world.members[0].field(CONFIG_MAP, ns, name, "/data/v");
        until_eq("the overrides", || Ok([value("conf")?, value("sentinel")?]), ["own"; 2])?;

        world.hub.delete(POLICY, ns, "web")?;
        world.hub.delete(OVERRIDE_POLICY, ns, "own")?;
        until_eq("the claimed one", || value("sentinel"), "1")?;
        world.settle()?;
        assert_eq!(value("conf")?, "own");
        Ok(())
    })
}

#[test]
fn suspension_holds_a_dependency_that_is_edited_in_the_same_breath() -> Result<()> {
    WORLD.test(|world, ns| {
        application(world, ns, &BOTH)?;
        let suspension = json!({"dispatchingOnClusters": {"clusterNames": ["member2"]}});
        world.hub.patch(POLICY, ns, "web", json!({"spec": {"suspension": suspension}}))?;
        edits_flow(world, ns, &["member1"], 5)?;
        wait_said(world, &["status", "-n", ns], &["member2", "configmap/conf", "Suspended"])?;
        until("the held edit in the Work", || {
            Ok(world.works_of(CONFIG_MAP, ns, "conf")?[1]["spec"]["workload"]["manifests"][0]["data"]["v"] == "5")
        })?;
        assert_eq!(world.members[1].field(CONFIG_MAP, ns, "conf", "/data/v")?, "1");

        world.hub.patch(POLICY, ns, "web", json!({"spec": {"suspension": null}}))?;
        until_eq("the edit", || world.members[1].field(CONFIG_MAP, ns, "conf", "/data/v"), "5")
    })
}
