//! The manager as a process: start-up, flags, the Lease, stopping, dry runs and overload.

mod load;
mod restores;
mod standby;
mod upgraded_crds;

use std::{collections::BTreeSet, process::Command};

use anyhow::{Context, ensure};
use flotilla_e2e::{
    Kind, Manager, Result, Shared, Signal, World, flotilla, free_port,
    kinds::{BINDING, CLUSTER, CONFIG_MAP, DEPLOYMENT, LEASE, SECRET},
    objects::{self, With},
    output, until, until_eq,
};
use serde_json::{Value, json};

static WORLD: Shared<World> = Shared::new(|| World::builder().members(1).start());

const KARMADAS_LEASE: &str = "karmada-controller-manager";

fn manager_command(flags: &[&str]) -> Result<Command> {
    let mut command = flotilla()?;
    command.args(["manager", "--metrics-bind-address=0", "--health-probe-bind-address=0"]).args(flags);
    Ok(command)
}

/// What the manager says as it refuses to run.
fn refusal(flags: &[&str]) -> Result<String> {
    let ended = flotilla_e2e::outcome(&mut manager_command(flags)?, "")?;
    ensure!(!ended.status.success(), "the manager accepted {flags:?}");
    Ok(String::from_utf8(ended.stderr)?)
}

fn says(text: &str, parts: &[&str]) -> Result<()> {
    ensure!(parts.iter().all(|part| text.contains(part)), "expected {parts:?} in: {text}");
    Ok(())
}

fn holder(world: &World, lease: &str) -> Result<Value> {
    world.hub.field(LEASE, "karmada-system", lease, "/spec/holderIdentity")
}

fn deliver(world: &World, ns: &str, name: &str) -> Result<()> {
    world.hub.create(&objects::policy(ns, name, &[CONFIG_MAP.named(name)], &["member1"]))?;
    world.hub.create(&objects::config_map(ns, name, json!({"v": "1"})))?;
    until(name, || world.members[0].has(CONFIG_MAP, ns, name))
}

#[test]
fn misspelt_names_get_a_suggestion() -> Result<()> {
    says(&refusal(&["--kubeconfg=x"])?, &["--kubeconfig"])?;
    says(&refusal(&["--controllers=*,-bindingstatus"])?, &["did you mean \"bindingStatus\""])?;
    says(&refusal(&["--feature-gates=Failovr=true"])?, &["did you mean \"Failover\""])?;
    says(&refusal(&["--worker-threads=0"])?, &["from 1 to 255"])?;
    says(&refusal(&["--leader-elect-lease-duration=5s"])?, &["--leader-elect-renew-deadline"])
}

#[test]
fn a_wrong_hub_is_explained() -> Result<()> {
    WORLD.test(|world, ns| {
        let with = |path: &std::path::Path| refusal(&[&format!("--kubeconfig={}", path.display())]);
        says(&with(&world.site().dir().join("missing"))?, &["cannot read the kubeconfig", "--kubeconfig"])?;
        let malformed = with(&world.site().write(ns, "users: [token: hunter2")?)?;
        ensure!(malformed.contains("is malformed") && !malformed.contains("hunter2"), "{malformed}");

        let good = std::fs::read_to_string(world.hub.kubeconfig("manager")?)?;
        let elsewhere = good.replace(world.hub.url(), &format!("https://127.0.0.1:{}", free_port()?));
        says(&with(&world.site().write(ns, elsewhere)?)?, &["cannot reach the hub", "check that it runs"])?;
        says(&with(&world.hub.kubeconfig("stranger")?)?, &["refuses our credentials"])?;
        says(&with(&world.members[0].kubeconfig("standby")?)?, &["lacks the CRDs", "flotilla crds"])
    })
}

#[test]
fn karmadas_arguments_start_it_and_idle_ones_are_named_in_json() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        world.manager.kill()?;
        let flags = [
            "--controllers=*,scheduler,unifiedAuth",
            "--feature-gates=AllAlpha=true,AllBeta=true",
            "--enable-no-execute-taint-eviction=true",
            "--logging-format=json",
            "--v=4",
            "--log_dir=/nowhere",
            "--logtostderr",
        ];
        let manager = Manager::new(&world.hub, "standby", &flags)?;
        let earlier = manager.log().unwrap_or_default().len();
        manager.restart(&[])?;
        deliver(world, ns, "a")?;
        ensure!(manager.probe("/healthz")? == 200);
        manager.process()?.signal(Signal::TERM)?;
        ensure!(manager.process()?.wait()?.success(), "SIGTERM is no failure");

        let log = manager.log()?.split_off(earlier);
        let lines = log.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
        for idle in ["--log-dir", "--logtostderr", "ControllerPriorityQueue"] {
            let count =
                lines.iter().filter(|line| line["message"].as_str().is_some_and(|text| text.contains(idle))).count();
            ensure!(count == 1, "{idle} is named {count} times");
        }
        Ok(())
    })
}

#[test]
fn a_controller_that_is_off_opens_no_watch() -> Result<()> {
    WORLD.exclusive(|world, _| {
        // A watch that the manager asks for just before it is killed would be logged after the mark.
        world.settle()?;
        world.manager.kill()?;
        let mark = world.mark();
        world.manager.restart(&["--controllers=clusterStatus"])?;
        let watched = || {
            let watches = mark.requests()?.into_iter().filter(|request| request.verb == "watch");
            Ok(watches.map(|request| request.resource).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>())
        };
        until_eq("the watches", watched, ["clusters", "nodes", "pods", "secrets"])?;
        flotilla_e2e::stays_after(
            || world.members[0].mark().wait_for_probes(),
            "the watches",
            watched,
            ["clusters", "nodes", "pods", "secrets"],
        )
    })
}

#[test]
fn a_hub_that_runs_workload_controllers_is_pointed_out() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let mut command = Command::new("kube-controller-manager");
        command.arg("--kubeconfig").arg(world.hub.kubeconfig("collector")?);
        command.args(["--controllers=deployment", "--leader-elect=false", "--secure-port=0"]);
        let controller = world.site().spawn("deployment-controller", command)?;
        world.hub.create(&objects::deployment(ns, "web", 1))?;
        until("a ReplicaSet", || Ok(!world.hub.list(Kind::new("apps/v1", "ReplicaSet"), ns)?.is_empty()))?;
        controller.kill()?;
        world.manager.restart(&[])?;
        until("the warning", || Ok(world.manager.log()?.contains("the hub runs workload controllers")))?;
        ensure!(world.manager.metric("flotilla_setup_fault", &[("fault", "workload_controllers")])? == Some(1.0));
        world.hub.delete(DEPLOYMENT, ns, "web")
    })
}

#[test]
fn an_identity_that_the_hub_does_not_limit_is_pointed_out() -> Result<()> {
    WORLD.exclusive(|world, _| {
        let earlier = world.manager.log()?.len();
        world.manager.restart(&[])?;
        until("the warning", || Ok(world.manager.log()?[earlier..].contains("Priority and Fairness exempts")))
    })
}

#[test]
fn a_leader_that_was_paused_past_its_lease_writes_nothing_more() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let flags = [
            "--leader-elect=true",
            "--leader-elect-lease-duration=12s",
            "--leader-elect-renew-deadline=10s",
            "--leader-elect-retry-period=500ms",
        ];
        world.manager.restart(&flags)?;
        deliver(world, ns, "first")?;
        world.settle()?;
        let (first, standby) = (holder(world, KARMADAS_LEASE)?, Manager::new(&world.hub, "standby", &flags)?);
        world.manager.process()?.signal(Signal::STOP)?;
        standby.restart(&[])?;
        deliver(world, ns, "second")?;
        ensure!(holder(world, KARMADAS_LEASE)? != first);

        let mark = world.mark();
        world.manager.process()?.signal(Signal::CONT)?;
        ensure!(!world.manager.process()?.wait()?.success(), "losing the Lease is a failure");
        says(&world.manager.log()?, &["lost Lease"])?;
        ensure!(mark.writes()?.iter().all(|write| write.user != "manager"));
        standby.kill()
    })
}

#[test]
fn a_leader_whose_lease_is_taken_does_not_wait_for_its_next_renewal() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        // No renewal falls within the test's patience.
        world.manager.restart(&[
            "--leader-elect=true",
            "--leader-elect-resource-name=taken",
            "--leader-elect-lease-duration=30m",
            "--leader-elect-renew-deadline=25m",
            "--leader-elect-retry-period=20m",
        ])?;
        deliver(world, ns, "first")?;
        world.hub.patch(LEASE, "karmada-system", "taken", json!({"spec": {"holderIdentity": "another"}}))?;
        until("the loss", || Ok(world.manager.log()?.contains("lost Lease karmada-system/taken")))?;
        ensure!(!world.manager.process()?.wait()?.success() && holder(world, "taken")? == "another");
        Ok(())
    })
}

#[test]
fn objects_that_nobody_serves_are_pointed_out_whenever_they_come() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        const GATED: Kind = Kind::new("networking.karmada.io/v1alpha1", "MultiClusterService");
        let count = || world.manager.metric("flotilla_unserved_objects", &[("kind", GATED.name)]);
        until_eq("the count", count, Some(0.0))?;
        world.hub.create(&objects::object(GATED, ns, "web").with(json!({"spec": {"types": ["CrossCluster"]}})))?;
        until_eq("the count", count, Some(1.0))?;
        let warning = format!("nothing serves MultiClusterService {ns}/web and others of its kind: the feature gate");
        until("the warning", || Ok(world.manager.log()?.contains(&warning)))?;
        let hub = format!("--kubeconfig={}", world.hub.kubeconfig("standby")?.display());
        says(&output(&mut manager_command(&[&hub, "--dry-run"])?, "")?, &[&warning])?;
        world.hub.delete(GATED, ns, "web")?;
        until_eq("the count", count, Some(0.0))
    })
}

#[test]
fn secrets_are_watched_only_where_a_cluster_refers_to_one() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        world.manager.restart(&["--controllers=clusterStatus"])?;
        let home = world.hub.field(CLUSTER, "", "member1", "/spec/secretRef")?;
        let refer_to = |secret| world.hub.patch(CLUSTER, "", "member1", json!({"spec": {"secretRef": secret}}));
        let cached = || world.manager.metric("flotilla_cache_objects", &[("server", "hub"), ("kind", "Secret")]);
        until_eq("the cached Secrets", cached, Some(1.0))?;
        for name in ["a", "b"] {
            world.hub.create(&objects::object(SECRET, ns, name))?;
        }
        refer_to(json!({"namespace": ns, "name": "a"}))?;
        until_eq("the cached Secrets", cached, Some(2.0))?;
        refer_to(home)?;
        until_eq("the cached Secrets", cached, Some(1.0))?;
        world.wait_ready("member1")
    })
}

#[test]
fn a_dry_run_that_cannot_see_the_works_does_not_say_that_nothing_would_change() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let groups = ["", "apps", "cluster.karmada.io", "config.karmada.io", "policy.karmada.io"];
        let verbs = ["get", "list", "watch"];
        let reading =
            |groups: &[&str], resources: &[&str]| json!({"apiGroups": groups, "resources": resources, "verbs": verbs});
        let bindings = reading(&["work.karmada.io"], &["resourcebindings", "clusterresourcebindings"]);
        let token = world.hub.account_token(ns, json!([reading(&groups, &["*"]), bindings]))?;
        let hub = format!("--kubeconfig={}", world.hub.kubeconfig(&token)?.display());
        let cause = ["the hub's Work objects cannot be listed", "forbidden"];
        says(&refusal(&[&hub, "--dry-run"])?, &cause)?;

        let file = world.site().write(ns, objects::config_map(ns, "new", json!({})).to_string())?;
        let preview = flotilla_e2e::outcome(flotilla()?.args([&hub, "explain", "-f"]).arg(file), "")?;
        ensure!(preview.status.code() == Some(1) && preview.stdout.is_empty());
        says(&String::from_utf8(preview.stderr)?, &cause)
    })
}

#[test]
fn a_dry_run_with_read_only_rights_tells_what_is_due() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        for name in ["edited", "deleted"] {
            deliver(world, ns, name)?;
        }
        world.hub.create(&objects::policy(ns, "web", &[DEPLOYMENT.all()], &["member1"]))?;
        world.hub.create(&objects::deployment(ns, "web", 1))?;
        until("web", || world.members[0].has(DEPLOYMENT, ns, "web"))?;
        world.settle()?;
        world.manager.kill()?;
        let read_only = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]);
        let kubeconfig = world.hub.kubeconfig(&world.hub.account_token(ns, read_only)?)?;
        let flags = [&format!("--kubeconfig={}", kubeconfig.display()), "--controllers=*,scheduler", "--dry-run"];
        let dry_run = || output(&mut manager_command(&flags)?, "");
        says(&dry_run()?, &["Writes to members: none", "apart from status: none", "Writes to status: none"])?;

        world.hub.replace(&world.hub.get(CONFIG_MAP, ns, "edited")?.with(json!({"data": {"v": "hunter2"}})))?;
        world.hub.delete(CONFIG_MAP, ns, "deleted")?;
        until("the collector", || {
            let binding = world.hub.get(BINDING, ns, "deleted-configmap")?;
            Ok(binding["metadata"]["deletionTimestamp"].is_string())
        })?;
        let (mark, report) = (world.mark(), dry_run()?);
        let members: Vec<_> = report.lines().take(3).collect();
        let update = members.get(2).context("no update")?;
        ensure!(
            members[..2] == ["Writes to members: 2", &format!("  delete ConfigMap {ns}/deleted on member1")],
            "{report}"
        );
        ensure!(update.starts_with(&format!("  update ConfigMap {ns}/edited on member1: data.v")), "{report}");
        ensure!(!report.contains("hunter2") && mark.writes()?.is_empty());
        Ok(())
    })
}
