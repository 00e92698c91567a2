//! Creating and updating objects, and repairing drift.

use anyhow::ensure;
use flotilla_e2e::{kinds::*, objects::*};

use crate::*;

#[test]
fn a_hand_written_work_is_admitted_applied_and_reported_per_manifest() -> Result<()> {
    WORLD.test(|world, ns| {
        let exported =
            config_map(ns, "settings", json!({"a": "b"})).with(json!({"metadata": {"resourceVersion": "7"}}));
        deliver(world, ns, &[exported, deployment(ns, "web", 2)])?;

        let stored = world.hub.get(WORK, WORKS, ns)?;
        ensure!(stored["metadata"]["finalizers"] == json!(["karmada.io/execution-controller"]), "{stored}");
        ensure!(stored["metadata"]["generation"] == 1, "the spec was rewritten");
        let id = "/metadata/labels/work.karmada.io~1permanent-id";
        ensure!(stored.pointer(id) == Some(&world.members[0].field(DEPLOYMENT, ns, "web", id)?));

        let entries = || {
            let entries = world.hub.field(WORK, WORKS, ns, "/status/manifestStatuses")?;
            let summary = |it: &Value| json!([it["identifier"]["name"], it["health"], it["status"]["readyReplicas"]]);
            Ok(entries.as_array().into_iter().flatten().map(summary).collect::<Value>())
        };
        ensure!(entries()? == json!([["settings", "Healthy", null], ["web", "Unhealthy", null]]));
        world.members[0].report_ready(DEPLOYMENT, ns, "web")?;
        until_eq("the member's status", entries, json!([["settings", "Healthy", null], ["web", "Healthy", 2]]))
    })
}

#[test]
fn drift_is_repaired_and_what_others_added_to_the_metadata_stays() -> Result<()> {
    WORLD.test(|world, ns| {
        let member = &world.members[0];
        let settings = config_map(ns, "settings", json!({"a": "1", "b": "2"})).with_labels(json!({"ours": "x"}));
        deliver(world, ns, &[settings, deployment(ns, "web", 2)])?;

        let theirs = json!({"metadata": {"labels": {"theirs": "x"}}, "data": {"added": "x"}});
        kubectl_patch(member, ns, "configmap/settings", theirs)?;
        kubectl_patch(member, ns, "deployment/web", json!({"spec": {"minReadySeconds": 9}}))?;
        let data = || member.field(CONFIG_MAP, ns, "settings", "/data");
        until_eq("the added key gone", data, json!({"a": "1", "b": "2"}))?;
        until_eq("the added field gone", || member.field(DEPLOYMENT, ns, "web", "/spec/minReadySeconds"), Value::Null)?;

        set_manifests(world, ns, &[config_map(ns, "settings", json!({"a": "1"})), deployment(ns, "web", 2)])?;
        until_eq("the removed key gone", data, json!({"a": "1"}))?;
        let labels = member.field(CONFIG_MAP, ns, "settings", "/metadata/labels")?;
        ensure!(labels["theirs"] == "x" && labels["ours"].is_null(), "{labels}");

        member.delete(CONFIG_MAP, ns, "settings")?;
        until_eq("a recreation", || Ok(work_condition(world, ns, "Applied")?["reason"].clone()), "ReCreateSuccessful")?;
        ensure!(data()? == json!({"a": "1"}));
        Ok(())
    })
}

#[test]
fn retained_replicas_and_inline_status_are_no_drift_and_survive_an_update() -> Result<()> {
    const TASK: Kind = Kind::new("inline.example.io/v1", "Task");
    WORLD.test(|world, ns| {
        let member = &world.members[0];
        member.install(&custom_kind(TASK, false))?;
        let manifests = |n: u32| {
            let web =
                deployment(ns, "web", 2).with_labels(json!({"resourcetemplate.karmada.io/retain-replicas": "true"}));
            [web.with_spec(json!({"minReadySeconds": n})), object(TASK, ns, "task").with_spec(json!({"steps": n}))]
        };
        deliver(world, ns, &manifests(1))?;

        let mark = member.mark();
        member.patch(DEPLOYMENT, ns, "web", json!({"spec": {"replicas": 5}}))?;
        member.patch(TASK, ns, "task", json!({"status": {"observedGeneration": 1}}))?;
        let observed = || Ok(work_condition(world, ns, "Observed")?["status"].clone());
        until_eq("the task observed", observed, "True")?;
        world.stays("no write to the member", || Ok(mark.writes_in(ns)?.len()), 0)?;

        set_manifests(world, ns, &manifests(2))?;
        wait_applied(world, ns)?;
        ensure!(observed()? == "False", "the new generation was reported with the old object's state");
        let (web, task) = (member.get(DEPLOYMENT, ns, "web")?, member.get(TASK, ns, "task")?);
        ensure!(web["spec"]["minReadySeconds"] == 2 && web["spec"]["replicas"] == 5, "{web}");
        ensure!(task["spec"]["steps"] == 2 && task["status"]["observedGeneration"] == 1, "{task}");
        Ok(())
    })
}

#[test]
fn another_works_object_is_neither_changed_nor_deleted_until_it_is_adopted() -> Result<()> {
    WORLD.test(|world, ns| {
        let (first, second) = (format!("{ns}-first"), format!("{ns}-second"));
        let from = |work: &str| config_map(ns, "shared", json!({"from": work}));
        let holder = || world.members[0].field(CONFIG_MAP, ns, "shared", "/data/from");
        deliver(world, &first, &[from("first")])?;

        world.hub.create(&work(&second, &[from("second")]))?;
        wait_failed(world, &second, &format!("belongs to Work {WORKS}/{first}"))?;
        delete_work(world, &second)?;
        ensure!(holder()? == "first");

        let overwrite = json!({"metadata": {"annotations": {"work.karmada.io/conflict-resolution": "overwrite"}}});
        deliver(world, &second, &[from("second").with(overwrite)])?;
        wait_failed(world, &first, &format!("belongs to Work {WORKS}/{second}"))?;
        delete_work(world, &first)?;
        ensure!(holder()? == "second");
        Ok(())
    })
}

#[test]
fn a_fight_over_an_object_is_reported_and_ends_when_the_other_side_stops() -> Result<()> {
    WORLD.test(|world, ns| {
        let member = &world.members[0];
        deliver(world, ns, &[config_map(ns, "contested", json!({"a": "ours"}))])?;
        until("backing off", || {
            member.patch(CONFIG_MAP, ns, "contested", json!({"data": {"a": "theirs"}}))?;
            Ok(work_condition(world, ns, "Applied")?["message"].to_string().contains("keeps undoing"))
        })?;
        until_eq("the last repair", || member.field(CONFIG_MAP, ns, "contested", "/data/a"), "ours")?;
        wait_applied(world, ns)
    })
}

#[test]
fn a_template_is_timed_on_its_way_and_keeps_its_object_when_its_work_is_deleted() -> Result<()> {
    WORLD.test(|world, ns| {
        let member = &world.members[1];
        let timed =
            || world.manager.metric("flotilla_propagation_duration_seconds_count", &[("member_cluster", "member2")]);
        let timed_before = timed()?;
        world.hub.create(&policy(ns, "all", &[CONFIG_MAP.all()], &["member2"]))?;
        world.hub.create(&empty_config_map(ns, "settings"))?;
        until("the arrival timed", || Ok(timed()? > timed_before && member.has(CONFIG_MAP, ns, "settings")?))?;
        let uid = member.field(CONFIG_MAP, ns, "settings", "/metadata/uid")?;

        let old = world.works_of(CONFIG_MAP, ns, "settings")?.remove(0);
        world.hub.delete(WORK, "karmada-es-member2", old["metadata"]["name"].as_str().unwrap_or_default())?;
        until("a new Work applied", || {
            let works = world.works_of(CONFIG_MAP, ns, "settings")?;
            let is_applied = |work: &Value| objects::condition(work, "Applied")["status"] == "True";
            Ok(works.iter().any(|work| work["metadata"]["uid"] != old["metadata"]["uid"] && is_applied(work)))
        })?;
        ensure!(member.field(CONFIG_MAP, ns, "settings", "/metadata/uid")? == uid);

        world.hub.delete(CONFIG_MAP, ns, "settings")?;
        until_eq("the object gone with its template", || member.has(CONFIG_MAP, ns, "settings"), false)
    })
}

#[test]
fn a_hand_written_work_that_is_given_another_id_keeps_its_objects() -> Result<()> {
    WORLD.test(|world, ns| {
        deliver(world, ns, &[config_map(ns, "settings", json!({"a": "1"}))])?;

        let edited = work(ns, &[config_map(ns, "settings", json!({"a": "2"}))]);
        world.hub.patch(WORK, WORKS, ns, edited.with_labels(json!({"work.karmada.io/permanent-id": "another"})))?;

        wait_applied(world, ns)?;
        ensure!(world.members[0].field(CONFIG_MAP, ns, "settings", "/data/a")? == "2");
        delete_work(world, ns)?;
        ensure!(names(world, CONFIG_MAP, ns)?.is_empty());
        Ok(())
    })
}
