//! Objects that are added, deleted, selected later, or staged differently.

use flotilla_e2e::{
    Result,
    kinds::{
        BINDING, CLAIM, CLUSTER_POLICY, CLUSTER_ROLE, CLUSTER_ROLLOUT, CONFIG_MAP, DEPLOYMENT, ROLLOUT, SECRET, SERVICE,
    },
    objects::{self, With, base64, condition, object},
    until, until_eq,
};
use serde_json::{Value, json};

use crate::{App, BOTH, NEW, OLD, WORLD, text, with_approval};

const NONE: [&str; 0] = [];

#[test]
fn an_addition_and_a_deletion_are_staged_and_rolled_back() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, with_approval())?;
        let holders = || Ok([world.holders(CONFIG_MAP, ns, "conf")?, world.holders(CONFIG_MAP, ns, "conf2")?]);
        let mark = world.members[1].mark();
        world.hub.create(&object(CONFIG_MAP, ns, "conf2"))?;
        app.set_pod(NEW, "conf2")?;
        world.hub.delete(CONFIG_MAP, ns, "conf")?;
        until_eq("the canary", || app.images(), json!([NEW, OLD]))?;
        world.stays("the config that old pods mount", holders, [&BOTH[..], &["member1"]])?;
        app.run_until(2, "Waiting")?;
        until_eq("the removal", holders, [["member2"], ["member1"]])?;

        app.request("Undo")?;
        until_eq("the rollback", holders, [&BOTH[..], &NONE])?;
        assert_eq!((app.images()?, mark.writes_in(ns)?), (json!([OLD, OLD]), vec![]));

        app.request("Retry")?;
        app.approve()?;
        app.run_until(2, "Complete")?;
        until_eq("the outcome", holders, [&NONE[..], &BOTH])?;
        until("the deleted template's binding to go", || Ok(!world.hub.has(BINDING, ns, "conf-configmap")?))?;
        until("its entry to go", || Ok(app.status()?["objects"][2].is_null()))?;
        app.request("Undo")?;
        assert!(text(&app.condition("RequestRefused")?["message"]).contains(&format!("needs ConfigMap {ns}/conf,")));
        Ok(())
    })
}

#[test]
fn templates_that_are_edited_back_go_at_once_and_keep_their_copies() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, with_approval())?;
        let held_copy = || world.members[1].field(CONFIG_MAP, ns, "conf", "/metadata/uid");
        let uid = held_copy()?;
        world.hub.create(&object(CONFIG_MAP, ns, "conf2"))?;
        app.set_pod(NEW, "conf2")?;
        world.hub.delete(CONFIG_MAP, ns, "conf")?;
        until_eq("the canary", || app.images(), json!([NEW, OLD]))?;

        world.hub.create(&objects::config_map(ns, "conf", json!({"v": "1"})))?;
        app.set_pod(OLD, "conf")?;
        app.run_until(1, "Complete")?;
        until_eq("the abandoned addition to go", || world.holders(CONFIG_MAP, ns, "conf2"), NONE)?;
        assert_eq!((app.images()?, held_copy()?), (json!([OLD, OLD]), uid));
        app.set_config("2")?;
        until_eq("an edit of the new template", || app.configs(), json!(["2", "1"]))
    })
}

#[test]
fn a_certificate_goes_at_once_and_a_claim_only_forward() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::unstaged(world, ns)?;
        let certificate = |text: &str| json!({"data": {"tls.crt": base64(text), "tls.key": ""}});
        world.hub.create(&objects::policy(ns, "rest", &[SECRET.all(), CLAIM.all()], &BOTH))?;
        world
            .hub
            .create(&object(SECRET, ns, "tls").with(json!({"type": "kubernetes.io/tls"})).with(certificate("old")))?;
        world.hub.create(&object(SECRET, ns, "password").with(json!({"data": {"p": base64("hunter1")}})))?;
        for name in ["tls", "password"] {
            until_eq(name, || world.holders(SECRET, ns, name), BOTH)?;
        }
        app.protect(with_approval().with(json!({"resourceSelectors": [DEPLOYMENT.all(), SECRET.all(), CLAIM.all()]})))?;

        world.hub.patch(SECRET, ns, "password", json!({"data": {"p": base64("hunter2")}}))?;
        world.hub.patch(SECRET, ns, "tls", certificate("new"))?;
        world.hub.create(&objects::claim(ns, "data"))?;
        app.run_until(2, "Waiting")?;
        let state = || Ok([app.fields(SECRET, "tls", "/data/tls.crt")?, app.fields(SECRET, "password", "/data/p")?]);
        let pair = |first: &str, second: &str| json!([base64(first), base64(second)]);
        until_eq("the certificate", state, [pair("new", "new"), pair("hunter2", "hunter1")])?;
        let said = format!("{} {}", app.status()?, world.manager.log()?);
        assert!(said.contains("data.p") && !said.contains("hunter") && !said.contains(&base64("hunter2")));

        app.request("Undo")?;
        until_eq("the rollback", state, [pair("new", "new"), pair("hunter1", "hunter1")])?;
        let claims =
            || Ok((world.holders(CLAIM, ns, "data")?, app.fields(CLAIM, "data", "/metadata/deletionTimestamp")?));
        world.stays("the canary's claim", claims, (vec!["member1"], json!([null, null])))
    })
}

#[test]
fn an_object_that_is_selected_midway_is_no_addition_and_holding_it_changes_nothing() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, with_approval())?;
        world.hub.create(&objects::policy(ns, "services", &[SERVICE.all()], &BOTH))?;
        world
            .hub
            .create(&object(SERVICE, ns, "web").with_spec(json!({"type": "NodePort", "ports": [{"port": 80}]})))?;
        until_eq("the Service", || world.holders(SERVICE, ns, "web"), BOTH)?;
        app.release()?;
        let mark = world.members[1].mark();
        world.hub.patch(
            ROLLOUT,
            ns,
            "web",
            json!({"spec": {"resourceSelectors": [DEPLOYMENT.all(), SERVICE.all()]}}),
        )?;
        until_eq("the Service to be covered", || Ok(app.status()?["objects"][2]["kind"].clone()), "Service")?;
        assert_eq!(app.status()?["target"], 2);

        world.hub.patch(SERVICE, ns, "web", json!({"spec": {"sessionAffinity": "ClientIP"}}))?;
        let affinities = || app.fields(SERVICE, "web", "/spec/sessionAffinity");
        until_eq("the canary's Service", affinities, json!(["ClientIP", "None"]))?;
        app.request("Undo")?;
        until_eq("the rollback", affinities, json!(["None", "None"]))?;
        assert_eq!(mark.writes_in(ns)?, []);
        Ok(())
    })
}

#[test]
fn a_template_that_is_deleted_without_its_dependents_leaves_its_copies() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, json!({}))?;
        world.hub.kubectl(&["delete", "configmap", "conf", "-n", ns, "--cascade=orphan"])?;
        let owners = || world.hub.field(BINDING, ns, "conf-configmap", "/metadata/ownerReferences");
        until("its binding to have no owner", || Ok(owners()?[0].is_null()))?;
        world.stays(
            "its copies",
            || Ok((app.configs()?, app.status()?["target"].clone())),
            (json!(["1", "1"]), json!(1)),
        )
    })
}

#[test]
fn a_cluster_wide_rollout_stages_a_helm_release_with_its_cluster_scoped_objects() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::unstaged(world, ns)?;
        let release = json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": ns}}});
        world.hub.patch(DEPLOYMENT, ns, "web", release.clone())?;
        world.hub.create(&objects::policy("", ns, &[CLUSTER_ROLE.named(ns)], &BOTH))?;
        world.hub.create(&object(CLUSTER_ROLE, "", ns).with(release))?;
        until_eq("the role", || world.holders(CLUSTER_ROLE, "", ns), BOTH)?;
        world.hub.create(&object(CLUSTER_ROLLOUT, "", ns).with_spec(json!({"helmRelease": format!("{ns}/shop")})))?;
        until_eq("protection", || Ok(condition(&world.hub.get(CLUSTER_ROLLOUT, "", ns)?, "Ready")["status"].clone()), "True")?;

        world.hub.patch(CLUSTER_ROLE, "", ns, json!({"metadata": {"labels": {"v": "2"}}}))?;
        app.release()?;
        let labels = || world.members.iter().map(|it| it.field(CLUSTER_ROLE, "", ns, "/metadata/labels/v")).collect::<Result<Value>>();
        world.stays("the role", labels, json!(["2", null]))?;

        // As `helm uninstall` does, if the rollout is part of the chart.
        world.hub.delete(DEPLOYMENT, ns, "web")?;
        world.hub.delete(CLUSTER_ROLE, "", ns)?;
        world.hub.delete(CLUSTER_ROLLOUT, "", ns)?;
        world.hub.delete(CLUSTER_POLICY, "", ns)?;
        until("the rollout to go", || Ok(!world.hub.has(CLUSTER_ROLLOUT, "", ns)?))?;
        until_eq("the copies to go", || Ok([app.images()?, app.configs()?, labels()?]), [(); 3].map(|()| json!([null, null])))
    })
}

#[test]
fn a_claim_is_deleted_last_and_only_if_its_deletion_was_seen() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let app = App::unstaged(world, ns)?;
        world.hub.create(&objects::policy(ns, "claims", &[CLAIM.all()], &BOTH))?;
        for name in ["seen", "unseen"] {
            world.hub.create(&objects::claim(ns, name))?;
            until_eq(name, || world.holders(CLAIM, ns, name), BOTH)?;
        }
        app.protect(with_approval().with(json!({"resourceSelectors": [DEPLOYMENT.all(), CLAIM.all()]})))?;
        let works = || Ok([world.works_of(CLAIM, ns, "seen")?.len(), world.works_of(CLAIM, ns, "unseen")?.len()]);
        world.manager.kill()?;
        world.hub.remove(CLAIM, ns, "unseen")?;
        world.manager.restart(&[])?;
        until("an Event", || Ok(!world.hub.events(ns, "web", "CopiesKept")?.is_empty()))?;

        world.hub.remove(CLAIM, ns, "seen")?;
        app.run_until(2, "Waiting")?;
        assert_eq!(app.fields(CLAIM, "seen", "/metadata/deletionTimestamp")?, json!([null, null]));
        app.approve()?;
        for member in &world.members {
            until("the deletion", || Ok(member.field(CLAIM, ns, "seen", "/metadata/deletionTimestamp")?.is_string()))?;
            member.remove(CLAIM, ns, "seen")?;
        }
        until_eq("the Works", works, [0, 2])
    })
}

/// The binding is left as `dependencies` leaves it when an undo overtakes its dropping of a reference.
#[test]
fn a_dependency_stays_while_a_pinned_workload_needs_it() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let app = App::staged(world, ns, with_approval())?;
        world.manager.restart(&["--controllers=*,scheduler,-dependencies"])?;
        let mut parents = world.hub.field(BINDING, ns, "conf-configmap", "/spec/requiredBy")?;
        parents[0]["clusters"] = json!([{"name": "member1"}]);
        world.hub.patch(BINDING, ns, "conf-configmap", json!({"spec": {"requiredBy": parents}}))?;
        let holders = || world.holders(CONFIG_MAP, ns, "conf");
        world.stays("the ConfigMap", holders, BOTH)?;

        app.place(&["member1"])?;
        until_eq("the ConfigMap to leave with its workload", holders, ["member1"])
    })
}

/// The bindings are left as the rollout leaves them when the write that would list their templates is lost.
#[test]
fn bindings_that_are_owned_and_not_covered_are_freed() -> Result<()> {
    WORLD.test(|world, ns| {
        let (hub, app) = (&world.hub, App::staged(world, ns, with_approval())?);
        hub.create(&objects::policy(ns, "others", &[CONFIG_MAP.named("live"), CONFIG_MAP.named("deleted")], &BOTH))?;
        let uid = hub.field(ROLLOUT, ns, "web", "/metadata/uid")?;
        let rollout = json!({"apiVersion": ROLLOUT.api_version, "kind": ROLLOUT.name, "name": "web", "uid": uid});
        let owners = |name: &str| hub.field(BINDING, ns, &format!("{name}-configmap"), "/metadata/ownerReferences");
        for name in ["live", "deleted"] {
            hub.create(&object(CONFIG_MAP, ns, name))?;
            until_eq("delivery", || world.holders(CONFIG_MAP, ns, name), BOTH)?;
            let both = json!({"metadata": {"ownerReferences": [owners(name)?[0], rollout]}});
            hub.patch(BINDING, ns, &format!("{name}-configmap"), both)?;
        }
        hub.delete(CONFIG_MAP, ns, "deleted")?;

        app.set_pod(NEW, "conf")?;
        until_eq("the copies to go", || world.holders(CONFIG_MAP, ns, "deleted"), NONE)?;
        until_eq("the owners", || Ok(owners("live")?.as_array().map(Vec::len)), Some(1))?;
        assert_eq!(world.holders(CONFIG_MAP, ns, "live")?, BOTH);
        Ok(())
    })
}
