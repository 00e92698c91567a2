//! Counts the manager's writes for one edit of a Deployment and its ConfigMap on 50 Clusters, unstaged and staged, and
//! its writes while a rollout waits. Prints a table.
//!
//! The Clusters share two real API servers, so an override gives each a namespace of its own.

use std::{
    collections::{BTreeMap, BTreeSet},
    thread,
    time::Duration,
};

use anyhow::{Context, ensure};
use flotilla_e2e::{
    Result, SharedMembers, World,
    kinds::{CLUSTER_OVERRIDE_POLICY, CONFIG_MAP, DEPLOYMENT, NAMESPACE, ROLLOUT},
    objects::{self, With, object},
    rollouts::{self, with_deployment_controllers},
    until_eq, within,
};
use serde_json::{Value, json};

const CLUSTERS: usize = 50;
/// It exists on every server, so that no namespace has to be synced.
const NS: &str = "default";
/// On a busy machine, shorter times would have Clusters turn unready, and those writes would be counted too.
const FLAGS: [&str; 2] = ["--cluster-status-update-frequency=1m", "--cluster-failure-threshold=30m"];
const IDLE: Duration = Duration::from_secs(30);

/// Writes by server and resource.
type Counts = BTreeMap<String, usize>;

fn main() -> Result<()> {
    let world = World::builder().members(2).flags(&FLAGS).start_idle()?;
    let columns = within(600, || with_deployment_controllers(&world.members, || measure(&world)));
    let columns = columns.with_context(|| world.site().keep_logs())?;

    let row = |name: &str, cell: &dyn Fn(&Counts) -> usize| {
        println!("| {name} | {} |", columns.each_ref().map(|counts| cell(counts).to_string()).join(" | "));
    };
    println!("| Writes | Unstaged | Staged | Waiting | Restart |\n|---|---:|---:|---:|---:|");
    for resource in columns.iter().flat_map(Counts::keys).collect::<BTreeSet<_>>() {
        row(resource, &|counts| counts.get(resource).copied().unwrap_or_default());
    }
    row("All", &|counts| counts.values().sum());
    Ok(())
}

fn measure(world: &World) -> Result<[Counts; 4]> {
    let hub = &world.hub;
    let phase = || hub.field(ROLLOUT, NS, "web", "/status/phase");
    let complete = |number| arrival(world, number).and_then(|()| until_eq("the end", phase, "Complete"));
    let idle = || {
        thread::sleep(IDLE);
        Ok(())
    };
    install(world)?;
    let unstaged = count(world, || edit(world, 1).and_then(|()| arrival(world, 1)))?;

    rollouts::protect(hub, NS, "web", json!({"resourceSelectors": [DEPLOYMENT.all()], "soak": "2s"}))?;
    let staged = count(world, || edit(world, 2).and_then(|()| complete(2)))?;

    let stages = json!([{"name": "canary", "clusters": {"clusterNames": ["m0"]}}, {"name": "rest", "approval": true}]);
    hub.patch(ROLLOUT, NS, "web", json!({"spec": {"stages": stages}}))?;
    edit(world, 3)?;
    until_eq("the wait", || hub.field(ROLLOUT, NS, "web", "/status/waitingFor/reason"), "Approval")?;
    let waiting = count(world, idle)?;
    let restart = count(world, || world.manager.restart(&[]).and_then(|()| idle()))?;

    // A manager that had stopped working would write nothing too.
    ensure!(phase()? == "Waiting", "the rollout did not wait");
    let target = hub.field(ROLLOUT, NS, "web", "/status/target")?;
    hub.patch_status(ROLLOUT, NS, "web", json!({"approvals": [{"revision": target, "stage": "rest"}]}))?;
    complete(3).map(|()| [unstaged, staged, waiting, restart])
}

fn install(world: &World) -> Result<()> {
    let (hub, names) = (&world.hub, SharedMembers::new(world)?.grow_to(CLUSTERS)?);
    let mut rules = Vec::new();
    for (name, server) in names.iter().zip(world.members.iter().cycle()) {
        server.create(&object(NAMESPACE, "", name))?;
        let change = json!({"path": "/metadata/namespace", "operator": "replace", "value": name});
        rules.push(json!({"targetCluster": {"clusterNames": [name]}, "overriders": {"plaintext": [change]}}));
    }
    hub.create(&object(CLUSTER_OVERRIDE_POLICY, "", "namespaces").with_spec(json!({"overrideRules": rules})))?;
    let targets: Vec<_> = names.iter().map(String::as_str).collect();
    hub.create(&objects::policy(NS, "web", &[DEPLOYMENT.all()], &targets).with_spec(json!({"propagateDeps": true})))?;
    world.settle()?;
    templates(0).iter().try_for_each(|template| hub.create(template).map(drop))?;
    arrival(world, 0)
}

fn templates(number: u32) -> [Value; 2] {
    let mut web = objects::deployment(NS, "web", 1);
    web["spec"]["template"]["spec"]["containers"][0]["image"] = json!(format!("web:{number}"));
    web["spec"]["template"]["spec"]["volumes"] = json!([{"name": "conf", "configMap": {"name": "conf"}}]);
    [objects::config_map(NS, "conf", json!({"edit": number.to_string()})), web]
}

fn edit(world: &World, number: u32) -> Result<()> {
    let [conf, web] = templates(number);
    world.hub.patch(CONFIG_MAP, NS, "conf", conf)?;
    world.hub.patch(DEPLOYMENT, NS, "web", web).map(drop)
}

/// Waits until every Cluster has the edit, and the hub knows.
fn arrival(world: &World, number: u32) -> Result<()> {
    for (template, pointer) in templates(number).iter().zip(["/data", "/spec/template/spec/containers/0/image"]) {
        let copies = || {
            let lists = world.members.iter().map(|server| server.list(flotilla_e2e::Kind::of(template)?, ""));
            let all = lists.collect::<Result<Vec<_>>>()?.concat();
            Ok(all.iter().filter(|copy| copy.pointer(pointer) == template.pointer(pointer)).count())
        };
        until_eq("the copies", copies, CLUSTERS)?;
    }
    let ready = || {
        let web = world.hub.get(DEPLOYMENT, NS, "web")?;
        Ok((
            web["status"]["observedGeneration"] == web["metadata"]["generation"],
            web["status"]["readyReplicas"].clone(),
        ))
    };
    until_eq("the hub's status", ready, (true, json!(CLUSTERS)))
}

/// The writes from a quiet manager to a quiet manager, refused ones included.
fn count(world: &World, work: impl FnOnce() -> Result<()>) -> Result<Counts> {
    world.settle()?;
    let marks: Vec<_> = world.servers().map(|server| (server.name(), server.mark())).collect();
    work()?;
    world.settle()?;
    let mut counts = Counts::new();
    for (server, mark) in marks {
        let place = if server == world.hub.name() { "Hub" } else { "Members" };
        let requests = mark.requests()?;
        for write in requests.iter().filter(|it| it.is_write() || (it.resource == "events" && it.verb != "get")) {
            *counts.entry(format!("{place}: `{}`", write.resource)).or_default() += 1;
        }
    }
    Ok(counts)
}
