//! Restores from `kubectl get` and from a tool such as Velero, and bindings that are deleted by hand.

use anyhow::ensure;
use flotilla_e2e::{
    AuditMark, Signal,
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
        // The copies now differ from their template, as after a restore from an older backup.
        world.hub.patch(CONFIG_MAP, ns, "conf", json!({"data": {"v": "older"}}))?;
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
        for (round, which) in [(3, "web-deployment"), (4, "--all"), (5, "--all")] {
            // kubectl's own wait can miss an object that is made again at once, and then never ends.
            world.hub.kubectl(&["delete", "resourcebindings", "-n", ns, which, "--wait=false"])?;
            until("the deleted bindings to go", || {
                Ok(world.hub.list(BINDING, ns)?.iter().all(|it| it["metadata"]["deletionTimestamp"].is_null()))
            })?;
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

/// The manager sees the restored bindings before the collector does. `before` edits each object of the backup.
fn survives_a_late_collector(before: fn(&mut Value)) -> Result<()> {
    WORLD.exclusive(|world, ns| {
        application(world, ns, &["member1"])?;
        place(world, ns, "web", &["member2"])?;
        wait_said(world, &["status", "-n", ns], &["member1", "persistentvolumeclaim/data", "LeftBehind"])?;
        world.settle()?;
        let (copies, marks) = (uids(world, ns)?, Vec::from_iter(world.members.iter().map(ApiServer::mark)));
        world.manager.kill()?;
        let mut backup = world.lose(ns, &KINDS, &["ownerReferences"])?;
        world.collector.signal(Signal::STOP)?;
        backup.iter_mut().for_each(before);
        backup.iter().try_for_each(|object| world.hub.create(object).map(drop))?;
        world.manager.restart(&[])?;
        world.settle()?;
        world.collector.restart()?;

        wait_said(world, &["status", "-n", ns], &["member1", "persistentvolumeclaim/data", "LeftBehind"])?;
        edits_flow(world, ns, &["member2"], 4)?;
        world.settle()?;
        assert_eq!(uids(world, ns)?, copies);
        no_deletions(&marks)
    })
}

#[test]
fn a_restore_keeps_claims_when_the_collector_comes_late() -> Result<()> {
    survives_a_late_collector(|_| ())
}

#[test]
fn a_restore_keeps_the_works_of_an_earlier_release_when_the_collector_comes_late() -> Result<()> {
    survives_a_late_collector(|object| {
        if let Some(annotations) = object["metadata"]["annotations"].as_object_mut() {
            annotations.remove("flotilla.io/binding-uid");
        }
    })
}

/// A claim that no policy selects any more is restored. An unjoin must leave it, and its template's deletion must not.
fn a_released_claim_follows_its_restored_template(kept: &[&str], visitor: &str) -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let member = world.spare_server(visitor)?;
        world.join(visitor, member.url(), "manager")?;
        world.hub.create(&objects::claim(ns, "data"))?;
        world.hub.create(&objects::policy(ns, "all", &[CLAIM.all()], &["member1", visitor]))?;
        let claims = || Ok([live_uid(&world.members[0], CLAIM, ns, "data")?, live_uid(&member, CLAIM, ns, "data")?]);
        let before = until_some("the claims", || Ok(Some(claims()?).filter(|uids| uids.iter().all(Value::is_string))))?;
        world.hub.delete(POLICY, ns, "all")?;
        until("the release", || Ok(!world.hub.has(POLICY, ns, "all")?))?;
        world.settle()?;
        world.manager.kill()?;
        world.lose(ns, &[CLAIM], kept)?.iter().try_for_each(|object| world.hub.create(object).map(drop))?;
        world.manager.restart(&[])?;
        let uid = world.hub.field(CLAIM, ns, "data", "/metadata/uid")?;
        until("the Works to name the restored template", || {
            let names_it = |work: &Value| work.to_string().contains(uid.as_str().unwrap_or("none"));
            Ok(world.works_of(CLAIM, ns, "data")?.iter().all(names_it))
        })?;

        run(world, &["unjoin", visitor])?;
        assert_eq!(claims()?, before);
        world.hub.remove(CLAIM, ns, "data")?;
        flotilla_e2e::within(150, || until_eq("the deletion", claims, [Value::Null, before[1].clone()]))
    })
}

#[test]
fn a_released_claim_follows_its_template_after_a_restore_with_kubectl() -> Result<()> {
    a_released_claim_follows_its_restored_template(&["ownerReferences"], "guest1")
}

#[test]
fn a_released_claim_follows_its_template_after_a_restore_without_owner_references() -> Result<()> {
    a_released_claim_follows_its_restored_template(&[], "guest2")
}
