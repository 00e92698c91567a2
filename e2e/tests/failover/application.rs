//! Leaving a member on which a workload stays unhealthy.

use flotilla_e2e::{
    Result, World,
    kinds::{BINDING, DEPLOYMENT},
    objects::{With, deployment, pod_template},
    pages, until, until_eq, until_some,
};
use serde_json::{Value, json};

use crate::{
    BOTH, WORLD, assert_says, binding_field,
    members::{BROKEN_IMAGE, counts, run_until_healthy},
    run,
};

const CLOCK: &str = "flotilla.io/unhealthy-since";

/// Creates the guide's policy, which places `web` on one cluster, with `application` merged into its failover.
fn create_policy(world: &World, ns: &str, application: Value) -> Result<()> {
    let policy =
        pages::examples("docs/application-failover.md")?.remove(0).with(json!({"metadata": {"namespace": ns}}));
    world.hub.create(&policy.with_spec(json!({"failover": {"application": application}}))).map(drop)
}

fn with_image(image: &str) -> Value {
    let mut template = pod_template("web");
    template["spec"]["containers"][0]["image"] = image.into();
    json!({"spec": {"template": template}})
}

fn until_warned(world: &World, ns: &str, words: &str) -> Result<()> {
    until(words, || {
        Ok(world.hub.events(ns, "web-deployment", "EvictWorkloadFromClusterFailed")?.concat().contains(words))
    })
}

#[test]
fn the_clock_outlasts_a_restart_and_a_bad_rollout_keeps_its_last_working_pods() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let clock = || binding_field(world, ns, "web", "/metadata/annotations/flotilla.io~1unhealthy-since");
        let (holders, explain) = (|| world.holders(DEPLOYMENT, ns, "web"), format!("explain -n {ns} deployment/web"));
        create_policy(world, ns, json!({"gracePeriodSeconds": 1}))?;
        world.hub.create(&deployment(ns, "web", 2))?;
        run_until_healthy(world, ns, "web", &[2])?;
        until_eq("the clock to stop", clock, Value::Null)?;

        world.hub.patch(DEPLOYMENT, ns, "web", with_image(BROKEN_IMAGE))?;
        until("the clock to start", || Ok(clock()?.is_string()))?;
        assert_says(&run(world, &explain)?, &["fails over from member1 at"]);
        world.manager.kill()?;
        let long_ago = json!({"member1": "2020-01-01T00:00:00Z"}).to_string();
        world.hub.patch(BINDING, ns, "web-deployment", json!({"metadata": {"annotations": {CLOCK: long_ago}}}))?;
        world.manager.restart(&[])?;

        until_eq("a second copy", holders, BOTH)?;
        until_warned(world, ns, "overdue")?;
        world.stays("the old pods", || counts(world, ns, "web", "/status/readyReplicas"), [2, 0])?;

        world.hub.patch(DEPLOYMENT, ns, "web", with_image("fixed"))?;
        run_until_healthy(world, ns, "web", &[2])?;
        until_eq("the old copy to go", holders, ["member2"])?;
        assert_says(&run(world, &explain)?, &["was evicted from member1", "unhealthy there for more than 120 s"]);
        for reason in ["EvictWorkloadFromClusterSucceed", "EvictWorkloadFromClusterFailed"] {
            until("the Event on the template", || {
                Ok(world.hub.events(ns, "web", reason)?.concat().contains("member1"))
            })?;
        }
        assert_eq!(world.manager.metric("flotilla_application_failovers_total", &[])?, Some(1.0));
        Ok(())
    })
}

#[test]
fn a_direct_purge_hands_over_the_state_and_never_removes_the_only_copy() -> Result<()> {
    WORLD.test(|world, ns| {
        let rules = json!([
            {"aliasLabelName": "generation", "jsonPath": "{.generation}"},
            {"aliasLabelName": "checkpoint", "jsonPath": "{.neverFilled}"},
        ]);
        let direct =
            json!({"purgeMode": "Directly", "gracePeriodSeconds": null, "statePreservation": {"rules": rules}});
        create_policy(world, ns, direct.with(json!({"decisionConditions": {"tolerationSeconds": 0}})))?;
        world.hub.create(&deployment(ns, "web", 1).with(with_image(BROKEN_IMAGE)))?;

        let label = || world.members[1].field(DEPLOYMENT, ns, "web", "/metadata/labels/generation");
        until_eq("the state on the successor", label, "1")?;
        assert_eq!(world.holders(DEPLOYMENT, ns, "web")?, ["member2"]);
        until_warned(world, ns, "staying unhealthy on cluster member2: it has nowhere to go")?;
        until("the metric", || Ok(world.manager.metric("flotilla_application_failovers_held", &[])? >= Some(1.0)))?;
        let explained = run(world, &format!("explain -n {ns} deployment/web"))?;
        assert_says(&explained, &["no valid label value for checkpoint", "member2: it does not fail over"]);
        assert_eq!(world.holders(DEPLOYMENT, ns, "web")?, ["member2"]);
        world.hub.delete(DEPLOYMENT, ns, "web")
    })
}

#[test]
fn with_never_the_old_copy_stays_until_the_user_lets_it_go() -> Result<()> {
    WORLD.test(|world, ns| {
        let never = json!({"purgeMode": "Never", "gracePeriodSeconds": null});
        create_policy(world, ns, never.with(json!({"decisionConditions": {"tolerationSeconds": 0}})))?;
        world.hub.create(&deployment(ns, "web", 1))?;
        let first_task = || Ok(binding_field(world, ns, "web", "/spec/gracefulEvictionTasks")?.get(0).cloned());
        let task = until_some("the task", first_task)?;
        run_until_healthy(world, ns, "web", &[1, 1])?;
        world.stays("the old copy", || world.holders(DEPLOYMENT, ns, "web"), BOTH)?;

        let tasks = [task.with(json!({"suppressDeletion": false}))];
        world.hub.patch(BINDING, ns, "web-deployment", json!({"spec": {"gracefulEvictionTasks": tasks}}))?;
        until_eq("the old copy to go", || world.holders(DEPLOYMENT, ns, "web"), ["member2"])
    })
}
