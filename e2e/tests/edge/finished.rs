//! What has finished on an edge member does not run again.

use flotilla_e2e::{jobs::job, kinds::JOB, objects::condition};

use crate::*;

#[test]
fn a_finished_job_stays_away_through_an_edit_and_a_restart_of_the_agent() -> Result<()> {
    EDGE.exclusive(|edge, ns| {
        let (hub, member) = (edge.hub(), edge.member());
        let exists = || member.has(JOB, ns, "task");
        hub.create(&objects::policy(ns, "jobs", &[JOB.all()], &[SHOP]))?;
        hub.create(&job(ns, "task"))?;
        until("delivery", exists)?;
        member.delete(JOB, ns, "task")?;
        until("the repair of an unfinished Job", exists)?;

        member.complete_job(ns, "task")?;
        member.delete(JOB, ns, "task")?;
        until("Complete on the hub", || Ok(condition(&hub.get(JOB, ns, "task")?, "Complete")["status"] == "True"))?;
        edge.agent.restart()?;
        hub.patch(JOB, ns, "task", json!({"metadata": {"labels": {"edited": "yes"}}}))?;
        until("the edit to be applied, beside the last status", || {
            Ok(edge.world.works_of(JOB, ns, "task")?.iter().any(|work| {
                work["spec"]["workload"]["manifests"][0]["metadata"]["labels"]["edited"] == "yes"
                    && condition(work, "Applied")["observedGeneration"] == work["metadata"]["generation"]
                    && work["status"]["manifestStatuses"][0]["status"]["succeeded"] == 1
            }))
        })?;
        edge.world.stays("no second run", exists, false)?;

        hub.delete(JOB, ns, "task")?;
        hub.create(&job(ns, "task"))?;
        until("a run of the new template", exists)
    })
}
