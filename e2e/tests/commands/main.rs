//! `join`, `unjoin`, `status` and `explain` against a real hub.

mod joining;
mod tokens;

use std::process::Command;

use anyhow::ensure;
use flotilla_e2e::{
    Result, Shared, World, flotilla,
    kinds::{CLUSTER, CLUSTER_POLICY, CONFIG_MAP, DEPLOYMENT, NAMESPACE, OVERRIDE_POLICY, POLICY, SECRET},
    objects::{self, With, base64},
    output, until, until_eq,
};
use serde_json::{Value, json};

static WORLD: Shared<World> = Shared::new(|| World::builder().members(2).start());

const BOTH: [&str; 2] = ["member1", "member2"];

/// Runs as the user `standby`, whose requests are audited.
fn command(world: &World, args: &[&str]) -> Result<Command> {
    let mut command = flotilla()?;
    command.args(args).arg("--kubeconfig").arg(world.hub.kubeconfig("standby")?);
    Ok(command)
}

fn run(world: &World, args: &[&str]) -> Result<String> {
    output(&mut command(world, args)?, "")
}

fn refusal(world: &World, args: &[&str]) -> Result<String> {
    let ended = flotilla_e2e::outcome(&mut command(world, args)?, "")?;
    ensure!(ended.status.code() == Some(1), "{args:?} ended with {}", ended.status);
    Ok(String::from_utf8(ended.stderr)?)
}

fn until_it_says(world: &World, args: &[&str], parts: &[&str]) -> Result<()> {
    until(&format!("{parts:?}"), || {
        let text = run(world, args)?;
        ensure!(parts.iter().all(|part| text.contains(part)) && !text.contains('\x1b'), "{text}");
        Ok(true)
    })
}

#[test]
fn explain_follows_a_template_to_each_member() -> Result<()> {
    WORLD.test(|world, ns| {
        let explain = ["explain", "deploy/web", "-n", ns];
        ensure!(refusal(world, &explain)?.contains(&format!("the hub has no Deployment {ns}/web")));
        ensure!(refusal(world, &["explain", "deploymnt/web"])?.contains("did you mean \"deployments\""));
        ensure!(refusal(world, &["explain", "cluster/member9"])?.contains("the hub has no Cluster \"member9\""));
        until_it_says(world, &["explain", "ns/kube-system"], &["kube-system and its objects are never propagated"])?;
        world.hub.create(&objects::deployment(ns, "web", 2))?;
        until_it_says(world, &explain, &["Policy: none", "Wrong: no policy selects it", "To do: write a policy"])?;

        let relabel = json!({"labelsOverrider": [{"operator": "add", "value": {"site": "one"}}]});
        let spec = json!({"overrideRules": [{"overriders": relabel}]});
        world.hub.create(&objects::object(OVERRIDE_POLICY, ns, "site").with_spec(spec))?;
        world.hub.create(&objects::policy(ns, "web", &[DEPLOYMENT.named("web")], &["member1"]))?;
        until("delivery", || world.members[0].has(DEPLOYMENT, ns, "web"))?;
        world.hub.create(&objects::policy(ns, "any", &[DEPLOYMENT.all()], &BOTH))?;
        until_it_says(world, &explain, &["member1, 2 replicas: Unhealthy", "Wrong: member1: it is applied, but"])?;
        world.members[0].report_ready(DEPLOYMENT, ns, "web")?;
        let told = [
            "Policy: PropagationPolicy web, which selects it by name",
            "PropagationPolicy any lost: its selector is less specific",
            "member1, 2 replicas: Healthy",
            "overridden by OverridePolicy site (labelsOverrider)",
            "readyReplicas=2",
            "member2 is not used",
            "Nothing is wrong.",
        ];
        until_it_says(world, &explain, &told)?;
        until_it_says(world, &["explain", "resourcebinding/web-deployment", "-n", ns], &told)?;
        let document: Value =
            serde_json::from_str(&run(world, &["explain", "deployments.apps", "web", "-n", ns, "-ojson"])?)?;
        ensure!(document["members"][0]["state"] == "Healthy" && document["problems"] == json!([]), "{document}");
        until_it_says(
            world,
            &["explain", "pp/any", "-n", ns],
            &["web (by kind): PropagationPolicy web holds it instead"],
        )?;

        world.hub.create(&objects::policy("", ns, &[json!({"apiVersion": "v1", "kind": "Nothing"})], &BOTH))?;
        until_it_says(world, &["explain", &format!("cpp/{ns}")], &["Wrong: the server does not serve v1 Nothing"])?;
        world.hub.delete(CLUSTER_POLICY, "", ns)
    })
}

#[test]
fn explain_tells_what_holds_now_and_says_it_once() -> Result<()> {
    WORLD.test(|world, ns| {
        let explain = ["explain", "deploy/web", "-n", ns];
        let policy = |clusters: &[&str], activation: Option<&str>| {
            let mut policy = objects::policy(ns, "web", &[DEPLOYMENT.all()], clusters);
            policy["spec"]["propagateDeps"] = json!(true);
            policy["spec"]["activationPreference"] = json!(activation);
            world.hub.kubectl_apply(&policy.to_string())
        };
        let mut web = objects::deployment(ns, "web", 1);
        web["spec"]["template"]["spec"]["imagePullSecrets"] = json!([{"name": "pull"}]);
        policy(&["membr1"], None)?;
        world.hub.create(&web)?;
        let unplaced = ["clusterNames lists membr1, which is no Cluster", "it cannot be placed", "0/2 clusters"];
        until_it_says(world, &explain, &unplaced)?;

        policy(&BOTH, None)?;
        let told = ["Wrong: member1, member2: it is applied, but", "Secret pull: missing on the hub"];
        until_it_says(world, &explain, &told)?;
        ensure!(!run(world, &explain)?.contains("ScheduleBindingFailed"));
        world.hub.create(&objects::object(SECRET, ns, "pull"))?;
        until_it_says(world, &explain, &["Secret pull\n"])?;

        policy(&["member1"], Some("Lazy"))?;
        until_it_says(world, &explain, &["placement differs from the policy's: the policy is Lazy"])?;
        world.hub.kubectl(&["delete", "propagationpolicy", "web", "-n", ns])?;
        until_it_says(world, &["status", "-n", ns], &["no policy claims it any more"])
    })
}

#[test]
fn nothing_is_called_fine_while_something_is_known_to_be_wrong() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let (hub, member) = (&world.hub, &world.members[0]);
        let (explain, status) = (["explain", "cm/a", "-n", ns], ["status", "-n", ns]);
        let both_say =
            |part: &str| [&explain[..], &status].iter().try_for_each(|args| until_it_says(world, args, &[part]));
        let is_fine = || until_it_says(world, &explain, &["Nothing is wrong."]);
        let set_policy = |spec: Value| hub.patch(POLICY, ns, "all", json!({"spec": spec}));
        hub.create(&objects::policy(ns, "all", &[CONFIG_MAP.all()], &["member1"]))?;
        let finalizer = json!({"metadata": {"finalizers": ["example.io/tidy-up"]}});
        hub.create(&objects::config_map(ns, "a", json!({"v": "hub"})).with(finalizer))?;
        is_fine()?;

        world.manager.kill()?;
        both_say("no manager holds a Lease")?;
        ensure!(!run(world, &status)?.contains("Healthy"));
        world.manager.restart(&[])?;
        is_fine()?;

        set_policy(json!({"association": true, "placement": {"clusterAffinity": {"exclude": ["membr2"]}}}))?;
        both_say("exclude lists membr2, which is no Cluster")?;
        until_it_says(world, &["explain", "pp/all", "-n", ns], &["spec.association has no effect"])?;
        set_policy(json!({"association": null, "placement": {"clusterAffinity": {"exclude": null}}}))?;
        until_it_says(world, &["explain", "pp/all", "-n", ns], &["Nothing is wrong."])?;

        let rule = json!({"targetCluster": {"clusterNames": ["membr1"]}, "overriders": {}});
        hub.create(&objects::object(OVERRIDE_POLICY, ns, "site").with_spec(json!({"overrideRules": [rule]})))?;
        both_say("OverridePolicy site: clusterNames lists membr1")?;
        hub.delete(OVERRIDE_POLICY, ns, "site")?;

        let set_taints = |taints: Value| hub.patch(CLUSTER, "", "member1", json!({"spec": {"taints": taints}}));
        set_taints(json!([{"key": "example.io/drain", "effect": "NoExecute"}]))?;
        both_say("the NoExecute taint example.io/drain")?;
        set_taints(Value::Null)?;
        is_fine()?;

        for _ in 0..3 {
            member.patch(CONFIG_MAP, ns, "a", json!({"data": {"v": "member"}}))?;
            until_eq("the repair", || member.field(CONFIG_MAP, ns, "a", "/data/v"), "hub")?;
        }
        both_say("drift repair keeps changing it back")?;

        set_policy(json!({"suspension": {"dispatching": true}}))?;
        until("suspension", || Ok(world.works_of(CONFIG_MAP, ns, "a")?[0]["spec"]["suspendDispatching"] == true))?;
        member.delete(CONFIG_MAP, ns, "a")?;
        both_say("the member's copy is missing")?;

        hub.delete(CONFIG_MAP, ns, "a")?;
        both_say("until the finalizer example.io/tidy-up is removed")?;
        hub.patch(CONFIG_MAP, ns, "a", json!({"metadata": {"finalizers": null}})).map(drop)
    })
}

#[test]
fn a_namespace_that_a_member_has_of_its_own_is_shown() -> Result<()> {
    WORLD.test(|world, ns| {
        let own = objects::object(NAMESPACE, "", &format!("{ns}-own"));
        [&world.members[1], &world.hub].iter().try_for_each(|server| server.create(&own).map(drop))?;
        let told = ["member1: Healthy", "member2: Healthy", "the member has its own", "Nothing is wrong"];
        until_it_says(world, &["explain", &format!("ns/{ns}-own")], &told)?;
        until_it_says(world, &["status", "-n", &format!("{ns}-own")], &["No workloads here"])?;
        until_it_says(world, &["status", "-n", &format!("{ns}-onw")], &["the hub has no namespace", "did you mean"])?;

        world.hub.patch(NAMESPACE, "", &format!("{ns}-own"), json!({"metadata": {"labels": {"mesh": "on"}}}))?;
        let told = ["member1: Healthy", "member2: NotApplied", "conflict-resolution=overwrite"];
        until_it_says(world, &["explain", &format!("ns/{ns}-own")], &told)?;
        let row = format!("namespace/{ns}-own");
        until_it_says(world, &["status", "-n", &format!("{ns}-own")], &[&row])?;
        until_it_says(world, &["status", "-A"], &[&row])
    })
}

#[test]
fn wrong_arguments_end_with_code_2() -> Result<()> {
    for (args, why) in [("explain web", "TYPE/NAME"), ("interpret revise -f none.yaml", "revise needs --replicas")] {
        let ended = flotilla_e2e::outcome(flotilla()?.args(args.split(' ')), "")?;
        ensure!(ended.status.code() == Some(2) && String::from_utf8(ended.stderr)?.contains(why), "{args}");
    }
    Ok(())
}

#[test]
fn status_puts_problems_first_and_follows_changes() -> Result<()> {
    WORLD.test(|world, ns| {
        world.hub.create(&objects::policy(ns, "all", &[CONFIG_MAP.all(), DEPLOYMENT.all()], &["member1"]))?;
        world.hub.create(&objects::config_map(ns, "a", json!({})))?;
        world.hub.create(&objects::deployment(ns, "web", 1))?;
        let rows = || {
            let report: Value = serde_json::from_str(&run(world, &["status", "-n", ns, "-o", "json"])?)?;
            let rows = report["workloads"].as_array().into_iter().flatten();
            Ok(rows.map(|row| json!([row["name"], row["state"]])).collect::<Value>())
        };
        until_eq("the rows", rows, json!([["web", "Unhealthy"], ["a", "Healthy"]]))?;
        ensure!(world.manager.metric("flotilla_templates_unhealthy", &[])? >= Some(1.0));
        until_it_says(world, &["status", "-A"], &["member2   yes", "deployment/web", ns])?;

        let watch = world.site().spawn(&format!("watch-{ns}"), command(world, &["status", "--watch", "-n", ns])?)?;
        until("the first table", || Ok(watch.log()?.contains("Unhealthy")))?;
        world.members[0].report_ready(DEPLOYMENT, ns, "web")?;
        until("the next table", || Ok(watch.log()?.lines().last().is_some_and(|row| row.ends_with(" Healthy"))))?;
        watch.kill()
    })
}

#[test]
fn a_preview_lists_deletions_first_and_writes_nothing() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let policy = |clusters| objects::policy(ns, "all", &[DEPLOYMENT.all(), SECRET.all()], clusters);
        let secret = objects::object(SECRET, ns, "key");
        world.hub.create(&policy(&BOTH))?;
        world.hub.create(&objects::deployment(ns, "web", 2))?;
        world.hub.create(&secret.clone().with(json!({"stringData": {"k": "old"}})))?;
        until_eq("delivery", || world.holders(SECRET, ns, "key"), BOTH)?;
        until_eq("delivery", || world.holders(DEPLOYMENT, ns, "web"), BOTH)?;
        world.settle()?;

        let preview = |files: &[Value]| {
            let list = json!({"apiVersion": "v1", "kind": "List", "items": files});
            output(&mut command(world, &["explain", "-f", "-"])?, &list.to_string())
        };
        let mark = world.mark();
        ensure!(preview(&[objects::deployment(ns, "web", 2)])? == "Nothing would change on any member.\n");
        let shown = preview(&[
            objects::deployment(ns, "web", 5),
            secret.with(json!({"stringData": {"k": "hunter2"}})),
            policy(&["member1"]),
            objects::policy(ns, "maps", &[CONFIG_MAP.all()], &["member2"]),
            objects::config_map(ns, "new", json!({})),
        ])?;
        let wanted = [
            format!("delete Deployment {ns}/web on member2"),
            format!("delete Secret {ns}/key on member2"),
            format!("update Deployment {ns}/web on member1"),
            "  spec.replicas: 2 -> 5".to_owned(),
            format!("update Secret {ns}/key on member1"),
            r#"  data.k: "(hidden)" -> "(hidden)""#.to_owned(),
            format!("create ConfigMap {ns}/new on member2"),
        ];
        let (notes, changes): (Vec<_>, Vec<_>) = shown.lines().partition(|line| line.starts_with("Note: not compared"));
        ensure!(changes == wanted && notes.len() == 2, "{shown}");
        let unplaced = preview(&[policy(&["nowhere"])])?;
        ensure!(unplaced.matches("Warning: ").count() == 3, "one for the name and each template: {unplaced}");
        ensure!(unplaced.contains("PropagationPolicy all: clusterNames lists nowhere, which is no Cluster"));
        let misspelt = policy(&BOTH).with(json!({"spec": {"placement": {"clusterAfinity": {}}}}));
        ensure!(preview(&[misspelt]).is_err_and(|error| format!("{error:#}").contains("placement.clusterAfinity")));
        ensure!(mark.writes()?.iter().all(|write| write.user != "standby"), "a preview wrote something");
        ensure!(!world.hub.has(CONFIG_MAP, ns, "new")?);
        Ok(())
    })
}

#[test]
fn a_secret_that_a_member_refuses_shows_nowhere() -> Result<()> {
    WORLD.test(|world, ns| {
        const PLANTED: &str = "planted-4f1c9a";
        // The hub takes the Secret. The member's copy gets a type under which its server objects to the value.
        let retype =
            json!({"plaintext": [{"path": "/type", "operator": "replace", "value": "kubernetes.io/dockerconfigjson"}]});
        let spec = json!({"overrideRules": [{"overriders": retype}]});
        world.hub.create(&objects::object(OVERRIDE_POLICY, ns, "retype").with_spec(spec))?;
        world.hub.create(&objects::policy(ns, "all", &[SECRET.all()], &["member1"]))?;
        let secret = objects::object(SECRET, ns, "key").with(json!({"stringData": {".dockerconfigjson": PLANTED}}));
        world.hub.kubectl_apply(&secret.to_string())?;
        until_it_says(world, &["explain", "secret/key", "-n", ns], &["member1: NotApplied", ".dockerconfigjson"])?;

        let statuses: Vec<_> = world.works_of(SECRET, ns, "key")?.iter().map(|work| work["status"].clone()).collect();
        let everything = [
            run(world, &["explain", "secret/key", "-n", ns])?,
            run(world, &["explain", "secret/key", "-n", ns, "-o", "yaml"])?,
            run(world, &["status", "-n", ns])?,
            world.hub.kubectl(&["get", "events,resourcebindings", "-A", "-o", "json"])?,
            json!(statuses).to_string(),
            world.manager.log()?,
            world.manager.metrics()?,
        ];
        ensure!(everything.iter().all(|text| !text.contains(PLANTED) && !text.contains(&base64(PLANTED))));
        Ok(())
    })
}

#[test]
fn completion_knows_the_commands() -> Result<()> {
    let script = output(flotilla()?.args(["completion", "bash"]), "")?;
    let offered = "_flotilla flotilla unj flotilla; echo \"${COMPREPLY[@]}\"";
    let session = format!("{script}\nCOMP_WORDS=(flotilla unj); COMP_CWORD=1; {offered}");
    ensure!(output(&mut Command::new("bash"), &session)? == "unjoin\n");
    Ok(())
}
