//! A Divided Job does all its completions, whatever becomes of its placement.

use anyhow::ensure;
use flotilla_e2e::{
    ApiServer,
    jobs::job,
    kinds::{JOB, POLICY},
    objects::condition,
    until, until_some,
};

use crate::*;

/// The parallelism and completions of each of a member's Jobs, by name.
fn sizes(member: &ApiServer, ns: &str) -> Result<Value> {
    let size = |job: &Value| json!([job["spec"]["parallelism"], job["spec"]["completions"]]);
    Ok(member.list(JOB, ns)?.iter().map(size).collect())
}

#[test]
fn a_divided_job_outlives_a_change_of_parallelism_and_the_loss_of_a_cluster() -> Result<()> {
    WORLD.test(|world, ns| {
        let (hub, first, second) = (&world.hub, &world.members[0], &world.members[1]);
        let evenly = json!({"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"});
        let policy = objects::policy(ns, "jobs", &[JOB.all()], &BOTH);
        hub.create(&policy.with_spec(json!({"placement": {"replicaScheduling": evenly}})))?;
        hub.create(&job(ns, "task").with_spec(json!({"parallelism": 2, "completions": 12})))?;
        until_eq("delivery", || world.holders(JOB, ns, "task"), BOTH)?;

        hub.patch(JOB, ns, "task", json!({"spec": {"parallelism": 3}}))?;
        until("one more at a time, of the same completions", || {
            let both = [sizes(first, ns)?, sizes(second, ns)?];
            Ok(both.contains(&json!([[1, 6]])) && both.contains(&json!([[2, 6]])))
        })?;

        second.patch_status(JOB, ns, "task", json!({"startTime": "2026-01-05T09:00:00Z", "succeeded": 2}))?;
        until_eq("the second member's progress", || hub.field(JOB, ns, "task", "/status/succeeded"), 2)?;
        let placement = json!({"clusterAffinity": {"clusterNames": ["member1"]}});
        hub.patch(POLICY, ns, "jobs", json!({"spec": {"placement": placement}}))?;
        until_eq("a further Job that waits", || sizes(first, ns), json!([[3, 6], [0, 4]]))?;

        first.complete_job(ns, "task")?;
        until_eq("its turn", || sizes(first, ns), json!([[3, 6], [3, 4]]))?;
        let is_complete = || Ok(condition(&hub.get(JOB, ns, "task")?, "Complete")["status"] == "True");
        world.stays("Complete too early", is_complete, false)?;
        let further = until_some("its name", || Ok(first.list(JOB, ns)?.pop()))?;
        first.complete_job(ns, further["metadata"]["name"].as_str().unwrap_or_default())?;
        until("Complete", is_complete)?;
        ensure!(hub.field(JOB, ns, "task", "/status/succeeded")? == 12);

        hub.delete(JOB, ns, "task")?;
        until_eq("both Jobs to go", || sizes(first, ns), json!([]))
    })
}
