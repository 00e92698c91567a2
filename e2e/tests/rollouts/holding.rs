//! What a cluster gets while it is held back, and what status says of that.

use flotilla_e2e::{
    Result,
    kinds::{BINDING, CONFIG_MAP, DEPLOYMENT, OVERRIDE_POLICY, POLICY},
    objects::{With, condition, object},
    until, until_eq,
};
use serde_json::{Value, json};

use crate::{App, BOTH, NEW, OLD, WORLD, pod, text, with_approval};

#[test]
fn a_broken_release_is_rolled_back_from_the_canary_and_touches_no_other_cluster() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, json!({"onFailure": "Rollback"}))?;
        let (canary, others) = (world.members[0].mark(), world.members[1].mark());
        app.set_config("2")?;
        app.release()?;
        let changes =
            json!([format!("ConfigMap {ns}/conf: data.v"), format!("Deployment.apps {ns}/web: image {OLD} -> {NEW}")]);
        assert_eq!(app.status()?["revisions"][1]["changes"], changes);
        world.stays("the canary alone, on its old status", || app.images(), json!([NEW, OLD]))?;
        let held = format!("for member2: held at revision 1 by StagedRollout {ns}/web");
        until(&held, || {
            let applied = condition(&world.hub.get(BINDING, ns, "web-deployment")?, "FullyApplied");
            anyhow::ensure!(text(&applied["message"]).ends_with(&held), "{applied}");
            Ok(true)
        })?;

        app.fail_on(&world.members[0])?;
        until_eq("the rollback", || Ok([app.images()?, app.configs()?]), [json!([OLD, OLD]), json!(["1", "1"])])?;
        app.wait_phase("RolledBack")?;
        let written = || Ok(Vec::from_iter(canary.writes_in(ns)?.into_iter().map(|write| write.resource)));
        until_eq("the canary's writes", written, ["configmaps", "deployments", "configmaps", "deployments"])?;
        assert_eq!(others.writes_in(ns)?, []);

        let kubectl = || world.hub.kubectl(&["rollout", "status", "deployment/web", "-n", ns, "--timeout=30s"]);
        assert!(format!("{:#}", kubectl().unwrap_err()).contains("exceeded its progress deadline"));
        app.recover_on(&world.members[0])?;
        app.set_pod("app:3", "conf")?;
        app.run_until(3, "Complete")?;
        assert!(kubectl()?.contains("successfully rolled out"));
        assert_eq!([app.images()?, app.configs()?], [json!(["app:3", "app:3"]), json!(["2", "2"])]);
        Ok(())
    })
}

#[test]
fn a_held_cluster_is_scaled_and_repaired_on_its_own_revision() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, with_approval())?;
        let state = || Ok([app.images()?, app.fields(DEPLOYMENT, "web", "/spec/replicas")?]);
        world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": pod(NEW, "conf").with(json!({"replicas": 5}))}))?;
        app.run_until(2, "Waiting")?;
        until_eq("more replicas", state, [json!([NEW, OLD]), json!([5, 5])])?;
        let template = world.hub.get(DEPLOYMENT, ns, "web")?;
        assert_ne!(template["status"]["observedGeneration"], template["metadata"]["generation"]);

        world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": 0}}))?;
        until_eq("no replicas", state, [json!([NEW, OLD]), json!([0, 0])])?;
        world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": 3}}))?;
        world.members[1].delete(DEPLOYMENT, ns, "web")?;
        until_eq("the repair", state, [json!([NEW, OLD]), json!([3, 3])])?;
        assert_eq!(app.status()?["target"], 2);
        Ok(())
    })
}

#[test]
fn a_new_cluster_gets_the_stable_revision_with_the_config_that_the_hub_has_deleted() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::unstaged(world, ns)?;
        app.place(&["member1"])?;
        until_eq("one holder", || world.holders(CONFIG_MAP, ns, "conf"), ["member1"])?;
        app.protect(with_approval())?;
        world.hub.create(&object(CONFIG_MAP, ns, "conf2"))?;
        app.set_pod(NEW, "conf2")?;
        world.hub.delete(CONFIG_MAP, ns, "conf")?;
        until_eq("the canary", || app.images(), json!([NEW, null]))?;

        app.place(&BOTH)?;
        until_eq(
            "the stable revision",
            || Ok([app.images()?, app.configs()?]),
            [json!([NEW, OLD]), json!(["1", "1"])],
        )?;
        app.run_until(2, "Waiting")?;
        let holders = || Ok([world.holders(CONFIG_MAP, ns, "conf")?, world.holders(CONFIG_MAP, ns, "conf2")?]);
        until_eq("the removal", holders, [["member2"], ["member1"]])
    })
}

#[test]
fn a_broken_canary_that_is_failed_over_fails_the_revision_and_its_successor_gets_the_stable_one() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::unstaged(world, ns)?;
        let one = json!([{"spreadByField": "cluster", "minGroups": 1, "maxGroups": 1}]);
        app.place(&["member1"])?;
        until_eq("one holder", || world.holders(DEPLOYMENT, ns, "web"), ["member1"])?;
        // A report from before the pods were ready would start the clock of the failover.
        let health = || world.hub.field(BINDING, ns, "web-deployment", "/status/aggregatedStatus/0/health");
        until_eq("a healthy canary", health, "Healthy")?;
        let placement = json!({"clusterAffinity": {"clusterNames": BOTH}, "spreadConstraints": one});
        let failover =
            json!({"application": {"decisionConditions": {"tolerationSeconds": 2}, "purgeMode": "Gracefully"}});
        world.hub.patch(POLICY, ns, "web", json!({"spec": {"placement": placement, "failover": failover}}))?;
        app.protect(json!({}))?;

        let greedy = json!([{"name": "app", "image": NEW, "resources": {"requests": {"cpu": "500"}}}]);
        world.hub.patch(DEPLOYMENT, ns, "web", json!({"spec": {"template": {"spec": {"containers": greedy}}}}))?;
        until_eq("the failover", || app.images(), json!([NEW, OLD]))?;
        assert_eq!(
            world.hub.field(BINDING, ns, "web-deployment", "/spec/replicaRequirements/resourceRequest")?,
            Value::Null
        );
        until_eq("the failure", || Ok(app.status()?["failure"]["reason"].clone()), "ApplicationFailure")?;
        until("the eviction to end", || {
            world.members[1].report_ready(DEPLOYMENT, ns, "web")?;
            Ok(app.images()? == json!([null, OLD]))
        })
    })
}

#[test]
fn an_override_is_staged_and_one_that_does_not_fit_moves_nothing() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, with_approval())?;
        let setting = |path: &str| {
            let plaintext = json!([{"path": path, "operator": "replace", "value": "overridden"}]);
            json!({"resourceSelectors": [CONFIG_MAP.all()], "overrideRules": [{"overriders": {"plaintext": plaintext}}]})
        };
        app.set_pod(NEW, "conf")?;
        world.hub.create(&object(OVERRIDE_POLICY, ns, "value").with_spec(setting("/dta/v")))?;
        app.wait_phase("Halted")?;
        assert!(text(&app.status()?["message"]).contains(&format!("OverridePolicy {ns}/value")));
        assert_eq!((app.images()?, &app.status()?["pins"]), (json!([OLD, OLD]), &Value::Null));

        world.hub.patch(OVERRIDE_POLICY, ns, "value", json!({"spec": setting("/data/v")}))?;
        app.run_until(3, "Waiting")?;
        assert_eq!(app.configs()?, json!(["overridden", "1"]));
        app.approve()?;
        app.run_until(3, "Complete")?;
        assert_eq!(app.configs()?, json!(["overridden", "overridden"]));
        Ok(())
    })
}

#[test]
fn a_suspended_cluster_is_passed_over_and_catches_up() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, json!({"stages": null}))?;
        let suspend = |clusters: Value| world.hub.patch(POLICY, ns, "web", json!({"spec": {"suspension": clusters}}));
        suspend(json!({"dispatchingOnClusters": {"clusterNames": ["member1"]}}))?;
        world.hub.create(&object(CONFIG_MAP, ns, "conf2"))?;
        app.set_pod(NEW, "conf2")?;
        world.hub.delete(CONFIG_MAP, ns, "conf")?;
        app.run_until(2, "Complete")?;
        let state = || Ok([app.images()?, app.configs()?, app.status()?["behind"].clone()]);
        let passed_over = [json!([OLD, NEW]), json!(["1", null]), json!(["member1"])];
        until_eq("the removal on the other cluster", state, passed_over.clone())?;
        world.stays("its pods and their config", state, passed_over)?;
        suspend(Value::Null)?;
        until_eq("it to catch up", || app.images(), json!([NEW, NEW]))?;
        world.members[0].report_ready(DEPLOYMENT, ns, "web")?;
        until_eq("the removal", state, [json!([NEW, NEW]), json!([null, null]), Value::Null])
    })
}

#[test]
fn waiting_and_restarting_take_no_write_and_a_stopped_controller_holds_everything() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let app = App::staged(world, ns, with_approval())?;
        app.set_config("2")?;
        app.set_pod(NEW, "conf")?;
        app.run_until(2, "Waiting")?;
        world.settle()?;
        let mark = world.mark();
        world.manager.restart(&[])?;
        world.stays("the pins", || app.images(), json!([NEW, OLD]))?;
        let mut writes = mark.writes()?;
        // Other tests' rollouts have clocks that run on.
        writes.retain(|write| write.namespace == ns || write.resource.starts_with("works"));
        assert_eq!(writes, []);

        world.manager.restart(&["--controllers=*,scheduler,-rollout"])?;
        app.approve()?;
        app.set_pod("app:3", "conf")?;
        world.hub.delete(CONFIG_MAP, ns, "conf")?;
        world.stays("every cluster", || Ok([app.images()?, app.configs()?]), [json!([NEW, OLD]), json!(["2", "1"])])
    })
}
