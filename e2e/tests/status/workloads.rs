//! kubectl against built-in kinds on the hub.

use anyhow::ensure;
use flotilla_e2e::{
    ApiServer,
    kinds::{DAEMON_SET, DEPLOYMENT, JOB, STATEFUL_SET},
};

use super::*;

/// What `kubectl rollout status` says right now.
fn rollout_is_over(world: &World, kind: Kind, ns: &str) -> Result<bool> {
    let said = world.hub.kubectl(&["rollout", "status", "--watch=false", "-n", ns, &format!("{}/web", kind.name)])?;
    Ok(!said.contains("Waiting"))
}

fn rollout_waits_for_the_slower_member(kind: Kind, spec: Value) -> Result<()> {
    WORLD.test(|world, ns| {
        let workload = objects::deployment(ns, "web", 2).with(kind.all()).with_spec(spec);
        spread(world, &workload)?;
        world.members.iter().try_for_each(|member| member.report_ready(kind, ns, "web"))?;
        until_eq("the first rollout", || lag(world, kind, ns, "web"), 0)?;

        let edit = json!({"spec": {"template": {"metadata": {"labels": {"release": "2"}}}}});
        world.hub.patch(kind, ns, "web", edit)?;
        arrives(world, kind, ns, "web", "/spec/template/metadata/labels/release", json!("2"))?;
        world.members[0].report_ready(kind, ns, "web")?;
        let first = || {
            Ok(binding(world, kind, ns, "web")?["status"]["aggregatedStatus"][0]["status"]["observedGeneration"]
                .clone())
        };
        until_eq(
            "the faster member's report",
            first,
            world.members[0].field(kind, ns, "web", "/metadata/generation")?,
        )?;
        world.settle_in(ns)?;
        ensure!(!rollout_is_over(world, kind, ns)?, "kubectl did not wait for the slower member");

        world.members[1].report_ready(kind, ns, "web")?;
        world.hub.kubectl(&["rollout", "status", "--timeout=60s", "-n", ns, &format!("{}/web", kind.name)])?;
        ensure!(rollout_is_over(world, kind, ns)?);
        Ok(())
    })
}

#[test]
fn a_deployments_rollout_waits_for_the_slower_member() -> Result<()> {
    rollout_waits_for_the_slower_member(DEPLOYMENT, json!({}))
}

#[test]
fn a_stateful_sets_rollout_waits_for_the_slower_member() -> Result<()> {
    rollout_waits_for_the_slower_member(STATEFUL_SET, json!({"serviceName": "web"}))
}

#[test]
fn a_daemon_sets_rollout_waits_for_the_slower_member() -> Result<()> {
    rollout_waits_for_the_slower_member(DAEMON_SET, json!({"replicas": null}))
}

#[test]
fn kubectl_fails_a_stuck_rollout_whose_old_pods_still_serve() -> Result<()> {
    WORLD.test(|world, ns| {
        spread(world, &objects::deployment(ns, "web", 1))?;
        world.members.iter().try_for_each(|member| member.report_ready(DEPLOYMENT, ns, "web"))?;
        let timed_out = json!({"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"});
        world.members[0].patch_status(DEPLOYMENT, ns, "web", json!({"replicas": 2, "conditions": [timed_out]}))?;
        let fails = || Ok(rollout_is_over(world, DEPLOYMENT, ns).is_err_and(|it| it.to_string().contains("deadline")));
        until_eq("kubectl's failure", fails, true)?;
        ensure!(binding(world, DEPLOYMENT, ns, "web")?["status"]["aggregatedStatus"][0]["health"] == "Unhealthy");
        Ok(())
    })
}

/// Ends a member's Job as its controller would.
fn finish(member: &ApiServer, ns: &str, name: &str, succeeded: bool) -> Result<()> {
    const STARTED: &str = "2024-05-01T10:00:00Z";
    const ENDED: &str = "2024-05-01T10:05:00Z";
    let conditions = |types: [&str; 2], reason: &str| {
        types.map(|kind| json!({"type": kind, "status": "True", "reason": reason, "lastTransitionTime": ENDED}))
    };
    let status = if succeeded {
        let conditions = conditions(["SuccessCriteriaMet", "Complete"], "CompletionsReached");
        json!({"startTime": STARTED, "completionTime": ENDED, "succeeded": 1, "conditions": conditions})
    } else {
        let conditions = conditions(["FailureTarget", "Failed"], "BackoffLimitExceeded");
        json!({"startTime": STARTED, "failed": 1, "conditions": conditions})
    };
    member.patch_status(JOB, ns, name, status).map(drop)
}

/// `reports` are the members, in the order in which they report, each with whether it succeeded.
fn job_ends_as(outcome: &str, reports: [(usize, bool); 2]) -> Result<()> {
    WORLD.test(|world, ns| {
        let pod = objects::pod_template("job").with_spec(json!({"restartPolicy": "Never"}));
        spread(world, &objects::object(JOB, ns, "job").with_spec(json!({"backoffLimit": 0, "template": pod})))?;
        let complete = || Ok(objects::condition(&world.hub.get(JOB, ns, "job")?, "Complete")["status"] == "True");

        let [(first, first_succeeded), (second, second_succeeded)] = reports;
        finish(&world.members[first], ns, "job", first_succeeded)?;
        let counter = if first_succeeded { "/status/succeeded" } else { "/status/failed" };
        until_eq("the first report", || world.hub.field(JOB, ns, "job", counter), json!(1))?;
        ensure!(!complete()?, "complete after one member");

        finish(&world.members[second], ns, "job", second_succeeded)?;
        world.hub.kubectl(&["wait", &format!("--for=condition={outcome}"), "--timeout=60s", "-n", ns, "job/job"])?;
        world.stays("the outcome", complete, outcome == "Complete")?;
        let refusals = world.hub.events(ns, "job", "AggregateStatusFailed")?;
        ensure!(refusals.is_empty(), "the hub refused a status: {refusals:?}");
        Ok(())
    })
}

#[test]
fn a_job_completes_whichever_member_finishes_first() -> Result<()> {
    job_ends_as("Complete", [(0, true), (1, true)])?;
    job_ends_as("Complete", [(1, true), (0, true)])
}

#[test]
fn a_job_fails_whether_the_failure_is_reported_first_or_last() -> Result<()> {
    job_ends_as("Failed", [(0, false), (1, true)])?;
    job_ends_as("Failed", [(0, true), (1, false)])
}
