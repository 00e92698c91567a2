//! Restores from `kubectl get` and from a tool such as Velero, and bindings that are deleted by hand.

use anyhow::ensure;
use flotilla_e2e::{
    AuditMark,
    kinds::{BINDING, CLUSTER, JOB, NAMESPACE, WORK},
    until_some,
};

use crate::*;

const KINDS: [Kind; 3] = [CLAIM, CONFIG_MAP, DEPLOYMENT];

fn no_deletions(marks: &[AuditMark]) -> Result<()> {
    for write in marks.iter().map(AuditMark::writes).collect::<Result<Vec<_>>>()?.concat() {
        ensure!(write.verb != "delete", "{write:?}");
    }
    Ok(())
}

/// `restores` picks what the backup has.
fn survives(kept: &[&str], restores: fn(&Value) -> bool) -> Result<()> {
    WORLD.exclusive(|world, ns| {
        application(world, ns, &BOTH)?;
        world.settle()?;
        let (before, marks) = (uids(world, ns)?, Vec::from_iter(world.members.iter().map(ApiServer::mark)));
        world.manager.kill()?;
        for object in world.lose(ns, &KINDS, kept)?.iter().filter(|object| restores(object)) {
            world.hub.create(object)?;
        }
        if kept.contains(&"ownerReferences") {
            let deleted = || world.hub.field(BINDING, ns, "web-deployment", "/metadata/deletionTimestamp");
            until("the collector", || Ok(deleted()?.is_string()))?;
        }
        world.manager.restart(&[])?;

        wait_said(world, &["status", "-n", ns], &["member2", "configmap/conf", "Healthy"])?;
        wait_said(world, &["status", "-n", ns], &["member1", "configmap/conf", "Healthy"])?;
        edits_flow(world, ns, &BOTH, 4)?;
        until("every Work applied", || {
            let works = [world.works_of(NAMESPACE, "", ns)?, world.works_of(CLAIM, ns, "data")?].concat();
            Ok(works.iter().filter(|work| objects::condition(work, "Applied")["status"] == "True").count() == 4)
        })?;
        assert_eq!(uids(world, ns)?, before);
        no_deletions(&marks)?;

        world.hub.delete(DEPLOYMENT, ns, "web")?;
        until("the deletion", || {
            Ok(world.holders(DEPLOYMENT, ns, "web")?.is_empty() && world.holders(CONFIG_MAP, ns, "conf")?.is_empty())
        })
    })
}

#[test]
fn a_restore_with_kubectl_keeps_every_copy() -> Result<()> {
    survives(&["ownerReferences"], |_| true)
}

#[test]
fn a_restore_without_owner_references_keeps_every_copy() -> Result<()> {
    survives(&[], |_| true)
}

#[test]
fn a_restore_of_templates_and_policies_takes_the_copies_up() -> Result<()> {
    survives(&[], |object| object["kind"] != BINDING.name && object["kind"] != WORK.name)
}

#[test]
fn copies_that_the_backup_lacks_are_listed_as_orphans() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        application(world, ns, &["member1"])?;
        world.settle()?;
        world.manager.kill()?;
        let backup = world.lose(ns, &KINDS, &[])?;
        world.manager.restart(&[])?;
        wait_said(world, &["status"], &["member1", "OrphanedObjects", &format!("Deployment {ns}/web")])?;

        for object in backup.iter().filter(|object| object["kind"] != BINDING.name && object["kind"] != WORK.name) {
            world.hub.create(object)?;
        }
        let orphans = || world.hub.get(CLUSTER, "", "member1").map(|it| objects::condition(&it, "OrphanedObjects"));
        until("the orphans taken up", || Ok(!orphans()?["message"].to_string().contains(&format!(" {ns}/"))))
    })
}

#[test]
fn bindings_and_works_that_are_deleted_by_hand_are_made_again() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        application(world, ns, &BOTH)?;
        let (before, marks) = (uids(world, ns)?, Vec::from_iter(world.members.iter().map(ApiServer::mark)));
        for (round, arguments) in [(3, vec!["web-deployment"]), (4, vec!["--all"]), (5, vec!["--all"])] {
            world.hub.kubectl(&[vec!["delete", "resourcebindings", "-n", ns], arguments].concat())?;
            if round == 5 {
                let selector = "--selector=resourcebinding.karmada.io/permanent-id";
                world.hub.kubectl(&["delete", "works", "-n", "karmada-es-member1", selector, "--wait=false"])?;
            }
            edits_flow(world, ns, &BOTH, round)?;
        }
        assert_eq!(uids(world, ns)?, before);
        no_deletions(&marks)
    })
}

#[test]
fn a_job_that_is_replaced_with_its_claim_runs_again() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let template = objects::pod_template("task").with_spec(json!({"restartPolicy": "Never"}));
        let job = objects::object(JOB, ns, "task").with_spec(json!({"template": template}));
        world.hub.create(&objects::policy(ns, "all", &[JOB.all()], &["member1"]))?;
        world.hub.create(&job)?;
        let next_copy = |after: &Value| {
            let copy = || live_uid(&world.members[0], JOB, ns, "task");
            until_some("a new copy", || Ok(Some(copy()?).filter(|uid| uid.is_string() && uid != after)))
        };
        let mut last = next_copy(&Value::Null)?;
        for is_manager_down in [false, true] {
            let claimed = world.hub.field(JOB, ns, "task", "/metadata")?;
            let id = "propagationpolicy.karmada.io/permanent-id";
            let metadata = json!({"labels": {id: claimed["labels"][id]}, "annotations": claimed["annotations"]});
            if is_manager_down {
                world.manager.kill()?;
            }
            world.hub.delete(JOB, ns, "task")?;
            world.hub.create(&job.clone().with(json!({"metadata": metadata})))?;
            if is_manager_down {
                world.manager.restart(&[])?;
            }
            last = next_copy(&last)?;
        }
        Ok(())
    })
}
