//! `flotilla rollout`, and what the other commands say of rollouts.

use std::{
    io::{BufRead, BufReader, Read},
    path::PathBuf,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use flotilla_e2e::{
    ApiServer, Result, flotilla,
    kinds::{CLUSTER_ROLLOUT, CONFIG_MAP, CRD, DEPLOYMENT, OVERRIDE_POLICY, ROLLOUT},
    objects::{self as make, With},
    output, until, until_eq,
};
use serde_json::{Value, json};

use crate::{App, BOTH, NEW, OLD, WORLD, pod, rollout, with_approval};

/// How long a request waits for the manager to see the latest edits. A slow machine may need longer.
const WAIT_FOR_EDITS: Duration = Duration::from_secs(6);

/// Someone who types commands in the application's namespace.
struct User<'a> {
    ns: &'a str,
    kubeconfig: PathBuf,
}

impl<'a> User<'a> {
    fn admin(app: App<'a>) -> Result<Self> {
        Ok(Self { ns: app.ns, kubeconfig: app.world.hub.kubeconfig("admin")? })
    }

    /// A user who may read the namespace's objects other than Secrets, and nothing outside it.
    fn tenant(app: App<'a>) -> Result<Self> {
        let token = app.world.hub.account_token(app.ns, json!([]))?;
        let kinds = "deployments,configmaps,stagedrollouts,propagationpolicies,overridepolicies,resourcebindings";
        grant(app, "read", "get,list,watch", kinds)?;
        let user = Self { ns: app.ns, kubeconfig: app.world.hub.kubeconfig(&token)? };
        user.until_it_says("rollout history web", 0, &[]).map(|()| user)
    }

    fn command(&self, line: &str) -> Result<Command> {
        let mut command = flotilla()?;
        command.args(["-n", self.ns]).args(line.split(' ')).arg("--kubeconfig").arg(&self.kubeconfig);
        Ok(command)
    }

    /// Runs `line`, which must end with `code` and print all of `parts`.
    fn says(&self, line: &str, code: i32, parts: &[&str]) -> Result<String> {
        let ended = flotilla_e2e::outcome(&mut self.command(line)?, "")?;
        let text = String::from_utf8([ended.stdout, ended.stderr].concat())?;
        println!("$ flotilla {line}\n{text}");
        let is_right = ended.status.code() == Some(code) && parts.iter().all(|part| text.contains(part));
        ensure!(
            is_right,
            "`{line}` should say {parts:?} and end with {code}, but ended with {}:\n{text}",
            ended.status
        );
        Ok(text)
    }

    fn until_it_says(&self, line: &str, code: i32, parts: &[&str]) -> Result<()> {
        until(line, || self.says(line, code, parts).map(|_| true))
    }

    /// Follows the rollout, and runs `meanwhile` after the first report. Returns the exit code and the last line.
    fn follow(&self, meanwhile: impl FnOnce() -> Result<()>) -> Result<(Option<i32>, String)> {
        let mut child = self.command("rollout status web --timeout=180s")?.stdout(Stdio::piped()).spawn()?;
        let (mut stdout, mut text) = (BufReader::new(child.stdout.take().context("no output")?), String::new());
        stdout.read_line(&mut text)?;
        let done = meanwhile();
        stdout.read_to_string(&mut text)?;
        let ended = child.wait()?;
        println!("{text}");
        ensure!(text.matches("Unchecked").count() < 2, "{text}");
        done.map(|()| (ended.code(), text.lines().last().unwrap_or_default().to_owned()))
    }

    fn preview(&self, document: &Value) -> Result<String> {
        output(&mut self.command("explain -f -")?, &document.to_string()).inspect(|text| println!("{text}"))
    }
}

fn grant(app: App<'_>, role: &str, verbs: &str, resources: &str) -> Result<()> {
    let (hub, account) = (&app.world.hub, format!("default:{}", app.ns));
    hub.kubectl(&["-n", app.ns, "create", "role", role, "--verb", verbs, "--resource", resources])?;
    hub.kubectl(&["-n", app.ns, "create", "rolebinding", role, "--role", role, "--serviceaccount", &account]).map(drop)
}

fn labelling(ns: &str, value: &str) -> Value {
    let rules = json!([{"overriders": {"labelsOverrider": [{"operator": "add", "value": {"tier": value}}]}}]);
    let spec = json!({"resourceSelectors": [DEPLOYMENT.named("web")], "overrideRules": rules});
    make::object(OVERRIDE_POLICY, ns, "tier").with_spec(spec)
}

fn stable(revision: u32) -> (Option<i32>, String) {
    (Some(0), format!("Revision {revision} is stable"))
}

#[test]
fn status_reports_on_an_edit_of_config_or_an_override_made_a_moment_ago() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, json!({}))?;
        let user = User::admin(app)?;
        user.says("rollout status sro/web --watch=false", 0, &["member1", "Current", "Revision 1 is stable"])?;
        let edits: [&dyn Fn() -> Result<()>; 4] = [
            &|| app.set_config("2"),
            &|| world.hub.create(&labelling(ns, "gold")).map(drop),
            &|| world.hub.patch(OVERRIDE_POLICY, ns, "tier", labelling(ns, "tin")).map(drop),
            &|| world.hub.delete(OVERRIDE_POLICY, ns, "tier"),
        ];
        for (revision, edit) in (2..).zip(edits) {
            edit()?;
            let ended = user.follow(|| app.run_until(revision, "Complete"))?;
            ensure!(ended == stable(revision), "{ended:?}");
        }
        Ok(())
    })
}

#[test]
fn status_awaits_a_new_object_of_a_release_but_not_one_that_no_policy_sends() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, json!({"helmRelease": "shop"}))?;
        let of_release = json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "shop"}}});
        let user = User::admin(app)?;
        world.hub.create(&make::config_map(ns, "extra", json!({})).with(of_release))?;
        user.says("rollout status web --timeout=30s", 0, &["Revision 1 is stable"])?;

        world.hub.create(&make::policy(ns, "extra", &[CONFIG_MAP.named("extra")], &BOTH))?;
        let ended = user.follow(|| app.run_until(2, "Complete"))?;
        ensure!(ended == stable(2), "{ended:?}");
        Ok(())
    })
}

#[test]
fn a_tenant_follows_with_read_rights_and_approves_with_the_right_to_the_status() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, with_approval())?;
        let tenant = User::tenant(app)?;
        tenant.says("rollout status deploy/web --watch=false", 0, &["Unchecked", "clusteroverridepolicies"])?;
        tenant.says("rollout status -A", 1, &["Cannot tell"])?;

        app.set_config("2")?;
        let ended = tenant.follow(|| {
            app.run_until(2, "Waiting")?;
            tenant.until_it_says(
                "rollout status web --timeout=3s",
                1,
                &["Passed", "Held", "Timed out", "rollout approve web"],
            )?;
            tenant.says("rollout approve web", 1, &["forbidden"])?;
            grant(app, "approve", "update", "stagedrollouts/status")?;
            tenant.says("rollout approve web --revision 1", 1, &["is revision 2, not 1"])?;
            tenant.until_it_says("rollout approve web --revision 2", 0, &["may enter stage rest"])?;
            tenant.says("rollout pause web", 1, &["forbidden"])?;
            app.run_until(2, "Complete")
        })?;
        ensure!(ended == stable(2), "{ended:?}");
        tenant.says("rollout undo web", 0, &["Rolled back to revision 1"])?;
        until_eq("the old config", || app.configs(), json!(["1", "1"]))
    })
}

#[test]
fn a_failed_revision_is_undone_retried_and_promoted() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, with_approval())?;
        let user = User::admin(app)?;
        user.says("rollout undo web", 1, &["no earlier stable revision"])?;
        user.says("rollout approve web", 1, &["no revision under way"])?;
        user.says("rollout status webb", 1, &["has no StagedRollout", "did you mean"])?;
        user.says("rollout status pp/web", 1, &["no rollout", "kubectl get stagedrollouts"])?;

        app.release()?;
        let (code, sentence) = user.follow(|| app.fail_on(&world.members[0]))?;
        ensure!(code == Some(1) && sentence.starts_with("Halted"), "{code:?} {sentence}");
        user.says("status", 0, &["has halted: revision 2", "rollout retry web"])?;
        user.says("explain deploy/web", 0, &["has halted: revision 2"])?;
        user.says("rollout history web", 0, &["Stable", "Failed", NEW])?;

        user.says("rollout undo web", 0, &["Rolled back to revision 1"])?;
        until_eq("the old image", || app.images(), json!([OLD, OLD]))?;
        app.recover_on(&world.members[0])?;
        user.says("rollout pause web", 0, &["is paused"])?;
        user.says("rollout retry web", 0, &["is paused"])?;
        user.says("rollout resume web", 0, &["is resumed"])?;
        until_eq("the canary", || app.images(), json!([NEW, OLD]))?;

        // The request waits for this edit to become the target.
        app.set_pod("app:3", "conf")?;
        let (started, promote) = (Instant::now(), || user.says("rollout promote web", 0, &["Revision 3 is stable"]));
        if let Err(error) = promote() {
            ensure!(started.elapsed() > WAIT_FOR_EDITS, error);
            until_eq("the late revision", || Ok(app.status()?["target"].clone()), 3)?;
            promote()?;
        }
        until_eq("the latest image", || app.images(), json!(["app:3", "app:3"]))?;
        let history: Value = serde_json::from_str(&user.says("rollout history web -o json", 0, &[])?)?;
        ensure!(history["revisions"][2]["state"] == "Stable", "{history}");
        Ok(())
    })
}

#[test]
fn explain_shows_the_plan_of_an_edit_and_calls_no_held_cluster_wrong() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::staged(world, ns, with_approval())?;
        let user = User::admin(app)?;
        let edit = |spec| make::object(DEPLOYMENT, ns, "web").with_spec(spec);
        let plan = ["would start a revision", "Stage canary", "batch 1: member1", "Stage rest: approval", "1: member2"];
        for document in [edit(pod(NEW, "conf")), make::config_map(ns, "conf", json!({"v": "2"})), labelling(ns, "gold")]
        {
            let text = user.preview(&document)?;
            ensure!(plan.iter().chain(&["on member1", "on member2"]).all(|part| text.contains(part)), "{text}");
        }
        let text = user.preview(&edit(json!({"replicas": 5})))?;
        ensure!(text.contains("2 -> 5") && text.contains("would start no revision"), "{text}");

        app.release()?;
        app.run_until(2, "Waiting")?;
        let members = ["member1, 2 replicas, revision 2: Healthy", "member2, 2 replicas, revision 1: Held"];
        user.until_it_says("explain deploy/web", 0, &[members[0], members[1], "Rollout: ", "Nothing is wrong."])?;
        user.until_it_says("status", 0, &["held at revision 1 by StagedRollout"])?;
        user.says("explain sro/web", 0, &["covers ConfigMap", "needs approval"]).map(drop)
    })
}

#[test]
fn a_cluster_rollout_is_named_by_its_kind() -> Result<()> {
    WORLD.test(|world, ns| {
        let app = App::unstaged(world, ns)?;
        let spec = json!({"resourceSelectors": [DEPLOYMENT.named("web").with(json!({"namespace": ns}))], "soak": "0s"});
        world.hub.create(&make::object(CLUSTER_ROLLOUT, "", ns).with_spec(spec))?;
        let user = User::admin(app)?;
        user.says(&format!("rollout status csro/{ns} --timeout=60s"), 0, &["Revision 1 is stable"])?;
        user.says(&format!("rollout status {ns}"), 1, &["did you mean clusterstagedrollout/"])?;
        user.says("rollout pause deployment web", 0, &["ClusterStagedRollout", "resume clusterstagedrollout/"])?;
        world.hub.patch(CLUSTER_ROLLOUT, "", ns, json!({"spec": {"timeout": "0s"}}))?;
        user.says("rollout status deploy/web -o yaml", 1, &["outcome: Failed", "is not ready: spec.timeout"])?;
        world.hub.delete(CLUSTER_ROLLOUT, "", ns)
    })
}

#[test]
fn a_hub_may_be_handed_back_if_its_rollouts_hold_nothing_or_it_lacks_their_crds() -> Result<()> {
    let hub = ApiServer::lone()?;
    hub.install_flotilla_crds()?;
    let user = User { ns: "default", kubeconfig: hub.kubeconfig("admin")? };
    hub.create(&rollout(user.ns, "web"))?;
    hub.patch_status(ROLLOUT, user.ns, "web", json!({"observedGeneration": 1, "stable": 1, "target": 1}))?;
    user.says("rollout status -A", 0, &["is safe once you have deleted the rollouts"])?;

    for plural in ["stagedrollouts", "clusterstagedrollouts"] {
        let name = format!("{plural}.flotilla.io");
        hub.delete(CRD, "", &name)?;
        until("the CRD to go", || Ok(!hub.has(CRD, "", &name)?))?;
    }
    user.until_it_says("rollout status web", 1, &["lacks the CRDs"])?;
    user.until_it_says("rollout status -A", 0, &["There is no rollout"])?;
    user.says("status", 0, &["No workloads"])?;
    ensure!(user.preview(&make::config_map(user.ns, "conf", json!({})))?.contains("Nothing would change"));
    Ok(())
}

#[test]
fn without_a_manager_no_edit_counts_as_done_and_no_hand_back_as_safe() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let app = App::staged(world, ns, with_approval())?;
        let user = User::admin(app)?;
        // Other tests' rollouts may hold edits, so only this one's name tells.
        let title = format!("StagedRollout {ns}/web");
        let sentence = |text: String| text.lines().last().unwrap_or_default().to_owned();
        let overview = flotilla_e2e::outcome(&mut user.command("rollout status -A")?, "")?.stdout;
        ensure!(!sentence(String::from_utf8(overview)?).contains(&title));

        world.manager.kill()?;
        app.set_config("2")?;
        user.says("rollout status web --watch=false", 1, &["Waiting for the manager to see the edit of ConfigMap"])?;
        let verdict = sentence(user.says("rollout status -A", 1, &["not safe", &title])?);
        let checked =
            flotilla_e2e::outcome(flotilla()?.arg("check-hand-back").arg("--kubeconfig").arg(&user.kubeconfig), "")?;
        ensure!(checked.status.code() == Some(1) && sentence(String::from_utf8(checked.stdout)?) == verdict);
        user.says("rollout promote web", 1, &["the latest edits are in no revision yet"])?;
        user.says("rollout retry web", 1, &["no manager has acted"])?;

        world.manager.restart(&[])?;
        app.run_until(2, "Waiting")?;
        let (code, last) = user.follow(|| {
            world.hub.restart()?;
            world.hub.delete(ROLLOUT, ns, "web")
        })?;
        ensure!(code == Some(1) && last.contains("being deleted"), "{code:?} {last}");
        until("the rollout to go", || {
            flotilla_e2e::outcome(&mut user.command("rollout promote web")?, "")?;
            Ok(!world.hub.has(ROLLOUT, ns, "web")?)
        })
    })
}
