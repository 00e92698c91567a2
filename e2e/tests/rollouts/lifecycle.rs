//! Rollouts that are wrong, deleted or restored.

use flotilla_e2e::{
    Result,
    kinds::{BINDING, CONFIG_MAP, DEPLOYMENT, ROLLOUT, SECRET},
    objects::{With, condition, object},
    pages, until, until_eq,
};
use serde_json::{Value, json};

use crate::{App, NEW, OLD, WORLD, rollout, second_stage, text, with_approval};

const REVISIONS: &str = "flotilla-revisions";

fn revision_secrets(app: App) -> Result<Vec<Value>> {
    let mut secrets = app.world.hub.list(SECRET, REVISIONS)?;
    secrets.retain(|it| it["metadata"]["annotations"]["flotilla.io/rollout"] == format!("{}/web", app.ns));
    Ok(secrets)
}

#[test]
fn the_schema_takes_the_guides_examples_and_refuses_what_is_out_of_range() -> Result<()> {
    WORLD.test(|world, ns| {
        for example in pages::examples("docs/rollouts.md")? {
            let example = example.with(json!({"metadata": {"namespace": ns}}));
            assert_eq!(world.hub.create(&example)?["spec"], example["spec"]);
            let reason = || {
                Ok(condition(&world.hub.get(ROLLOUT, ns, text(&example["metadata"]["name"]))?, "Ready")["reason"]
                    .clone())
            };
            until_eq("the reason why it is not ready", reason, "NothingSelected")?;
        }
        let cases = [
            (second_stage(json!({"atOnce": "120%"})), "atOnce"),
            (second_stage(json!({"atOnce": 0})), "atOnce"),
            (second_stage(json!({"window": {"from": "9am"}})), "from"),
            (json!({"soak": "ten minutes"}), "soak"),
            (json!({"stages": [{"name": "a"}, {"name": "a"}]}), "Duplicate"),
            (json!({"resourceSelectors": null}), "set resourceSelectors or helmRelease"),
        ];
        for (spec, named) in cases {
            let refusal = format!("{:#}", world.hub.create(&rollout(ns, "bad").with_spec(spec)).unwrap_err());
            assert!(refusal.contains(named), "{refusal}");
        }
        Ok(())
    })
}

#[test]
fn a_wrong_or_overlapping_rollout_says_so_and_holds_every_edit() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::unstaged(world, ns)?;
        let held_for = |reason: &str, named: &str| {
            until_eq(
                reason,
                || Ok([app.condition("Ready")?["reason"].clone(), app.status()?["target"].clone()]),
                [json!(reason), json!(2)],
            )?;
            assert!(text(&app.status()?["message"]).contains(named));
            world.stays("every cluster", || app.images(), json!([OLD, OLD]))
        };
        world
            .hub
            .create(&rollout(ns, "web").with_spec(second_stage(json!({"window": {"timeZone": "Europe/Berln"}}))))?;
        until_eq("a stable revision", || Ok(app.status()?["stable"].clone()), 1)?;
        app.set_pod(NEW, "conf")?;
        held_for("InvalidSpec", "spec.stages[1].window.timeZone")?;

        world.hub.create(&rollout(ns, "other"))?;
        let stages = json!([{"name": "nowhere", "clusters": {"clusterNames": ["member9"]}}, {"name": "rest"}]);
        world.hub.patch(ROLLOUT, ns, "web", json!({"spec": {"stages": stages}}))?;
        held_for("Overlap", &format!("StagedRollout {ns}/other"))?;
        let reason = || Ok(condition(&world.hub.get(ROLLOUT, ns, "other")?, "Ready")["reason"].clone());
        until_eq("the other to say so too", reason, "Overlap")?;

        world.hub.delete(ROLLOUT, ns, "other")?;
        until_eq("one cluster in the empty stage's place", || app.images(), json!([NEW, OLD]))?;
        assert!(text(&app.condition("StagesSkipped")?["message"]).ends_with(": nowhere"));
        Ok(())
    })
}

#[test]
fn a_mistyped_selector_does_not_end_the_protection() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, json!({}))?;
        world.hub.patch(ROLLOUT, ns, "web", json!({"spec": {"resourceSelectors": null, "helmRelease": "wbe"}}))?;
        until_eq("the condition", || Ok(app.condition("Ready")?["reason"].clone()), "SelectorMatchesNothing")?;
        app.set_pod(NEW, "conf")?;
        until_eq("a revision", || Ok(app.status()?["target"].clone()), 2)?;
        world.stays("every cluster", || app.images(), json!([OLD, OLD]))
    })
}

#[test]
fn a_deleted_rollout_holds_its_edits_until_they_are_promoted_and_leaves_nothing_behind() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, json!({}))?;
        app.release()?;
        world.hub.delete(ROLLOUT, ns, "web")?;
        app.run_until(2, "Waiting")?;
        assert!(text(&app.status()?["message"]).ends_with(&format!("flotilla rollout promote web -n {ns}")));
        world.stays("the held cluster", || app.images(), json!([NEW, OLD]))?;

        app.request("Promote")?;
        until("the rollout and its revisions to go", || {
            Ok(!world.hub.has(ROLLOUT, ns, "web")? && revision_secrets(app)?.is_empty())
        })?;
        until("its binding to be freed", || {
            Ok(world.hub.field(BINDING, ns, "web-deployment", "/metadata/ownerReferences/1")?.is_null())
        })?;
        app.set_pod("app:3", "conf")?;
        until_eq("an unstaged edit", || app.images(), json!(["app:3", "app:3"]))
    })
}

#[test]
fn undo_after_a_completed_rollout_returns_to_the_revision_before() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, json!({}))?;
        app.set_pod(NEW, "conf")?;
        app.run_until(2, "Complete")?;
        app.request("Undo")?;
        until_eq("both clusters", || app.images(), json!([OLD, OLD]))?;
        app.run_until(2, "RolledBack")?;
        assert_eq!(world.hub.field(DEPLOYMENT, ns, "web", crate::IMAGE)?, NEW);
        Ok(())
    })
}

#[test]
fn a_rollout_that_has_lost_its_status_or_its_revisions_lets_no_edit_through() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let app = App::staged(world, ns, with_approval())?;
        let canary = world.members[0].mark();
        world.hub.create(&object(CONFIG_MAP, ns, "conf2"))?;
        app.set_pod(NEW, "conf2")?;
        until_eq("the canary", || app.images(), json!([NEW, OLD]))?;
        // A write is logged only after it has taken effect.
        until("its write to be logged", || Ok(canary.writes_in(ns)?.iter().any(|it| it.resource == "deployments")))?;
        let path = format!("{}/status", world.hub.path(ROLLOUT, ns, "web")?);
        let restore = || {
            world.hub.call("PATCH", &path, Some(&json!({"status": null})))?;
            world.manager.restart(&[])
        };
        world.manager.kill()?;
        let marks = [world.members[0].mark(), world.members[1].mark()];
        let writes = || Ok([marks[0].writes_in(ns)?, marks[1].writes_in(ns)?].concat());
        restore()?;
        app.wait_phase("Halted")?;
        assert_eq!(app.status()?["pins"], json!([{"revision": 2, "clusters": ["member1"]}]));
        app.request("Retry")?;
        app.run_until(2, "Waiting")?;

        world.manager.kill()?;
        for secret in revision_secrets(app)? {
            world.hub.delete(SECRET, REVISIONS, text(&secret["metadata"]["name"]))?;
        }
        restore()?;
        until_eq("the condition", || Ok(app.condition("Ready")?["reason"].clone()), "RevisionMissing")?;
        world.stays("both clusters", writes, [])?;
        app.request("Promote")?;
        until_eq("both clusters", || app.images(), json!([NEW, NEW]))?;
        app.run_until(2, "Complete")
    })
}
