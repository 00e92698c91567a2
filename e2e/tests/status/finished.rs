//! What has finished on a member does not run again, and its status stays on the hub.

use anyhow::ensure;
use flotilla_e2e::{
    jobs::job,
    kinds::{JOB, POD},
    objects::{condition, custom_kind, object, pod_template},
    until,
};

use crate::*;

const VOLCANO_JOB: Kind = Kind::new("batch.volcano.sh/v1alpha1", "Job");

/// Waits until the hub has recorded the end in member1.
fn wait_finished(world: &World, kind: Kind, ns: &str, name: &str) -> Result<()> {
    until("the end on the Work", || {
        let works = world.works_of(kind, ns, name)?;
        Ok(works.iter().any(|work| condition(work, "Finished")["status"] == "True"))
    })
}

#[test]
fn a_finished_job_stays_away_until_its_template_is_replaced() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (first, second) = (&world.members[0], &world.members[1]);
        let holders = || world.holders(JOB, ns, "task");
        spread(world, &job(ns, "task"))?;
        first.delete(JOB, ns, "task")?;
        until_eq("the repair of an unfinished Job", holders, BOTH)?;

        first.complete_job(ns, "task")?;
        first.delete(JOB, ns, "task")?;
        wait_finished(world, JOB, ns, "task")?;
        world.manager.kill()?;
        world.hub.patch(JOB, ns, "task", json!({"metadata": {"labels": {"edited": "yes"}}}))?;
        world.manager.restart(&[])?;
        until_eq("the edit", || second.field(JOB, ns, "task", "/metadata/labels/edited"), "yes")?;
        second.complete_job(ns, "task")?;
        let complete = || Ok(condition(&world.hub.get(JOB, ns, "task")?, "Complete")["status"].clone());
        until_eq("Complete, which takes the last status of the Job that is gone", complete, "True")?;
        world.stays("no second run", holders, ["member2"])?;

        let earlier = second.field(JOB, ns, "task", "/metadata/uid")?;
        let marks = world.hub.field(JOB, ns, "task", "/metadata")?.with(json!({"uid": null, "resourceVersion": null}));
        world.hub.delete(JOB, ns, "task")?;
        world.hub.create(&job(ns, "task").with(json!({"metadata": marks})))?;
        until("a new run in both", || {
            Ok(holders()? == BOTH && second.field(JOB, ns, "task", "/metadata/uid")? != earlier)
        })
    })
}

#[test]
fn a_pod_that_fails_because_it_is_deleted_is_repaired_and_one_that_ended_is_not() -> Result<()> {
    WORLD.test(|world, ns| {
        let member = &world.members[0];
        let uid = || member.field(POD, ns, "once", "/metadata/uid");
        let spec = pod_template("once")["spec"].clone().with(json!({"restartPolicy": "Never"}));
        spread(world, &object(POD, ns, "once").with_spec(spec))?;
        let deleted = uid()?;
        member.patch(POD, ns, "once", json!({"metadata": {"finalizers": ["example.io/kubelet"]}}))?;
        member.delete(POD, ns, "once")?;
        until("the Work to notice", || {
            Ok(world.works_of(POD, ns, "once")?.iter().any(|work| condition(work, "Applied")["status"] == "False"))
        })?;
        member.patch_status(POD, ns, "once", json!({"phase": "Failed"}))?;
        member.patch(POD, ns, "once", json!({"metadata": {"finalizers": null}}))?;
        until("the repair", || uid().map(|uid| !uid.is_null() && uid != deleted))?;

        member.patch_status(POD, ns, "once", json!({"phase": "Failed"}))?;
        member.delete(POD, ns, "once")?;
        wait_finished(world, POD, ns, "once")?;
        until_eq("the phase on the hub", || world.hub.field(POD, ns, "once", "/status/phase"), "Failed")?;
        world.stays("no second run", || member.has(POD, ns, "once"), false)
    })
}

#[test]
fn a_bundled_job_kind_gets_no_time_to_live_and_runs_once() -> Result<()> {
    WORLD.test(|world, ns| {
        let member = &world.members[0];
        world.install_everywhere(&custom_kind(VOLCANO_JOB, true))?;
        spread(
            world,
            &object(VOLCANO_JOB, ns, "train").with_spec(json!({"queue": "q", "ttlSecondsAfterFinished": 0})),
        )?;
        ensure!(member.field(VOLCANO_JOB, ns, "train", "/spec")? == json!({"queue": "q"}));
        member.patch_status(VOLCANO_JOB, ns, "train", json!({"state": {"phase": "Failed"}}))?;
        member.delete(VOLCANO_JOB, ns, "train")?;
        until_eq(
            "the phase on the hub",
            || world.hub.field(VOLCANO_JOB, ns, "train", "/status/state/phase"),
            "Failed",
        )?;
        world.stays("no second run", || member.has(VOLCANO_JOB, ns, "train"), false)
    })
}
