//! Times a large delivery on a standalone hub with two members, on the manager's default flags.
//!
//! It prints one figure on each line, and `docs/performance.md` explains them. [`USAGE`] names the other loads.

mod clusters;
mod controllers;
mod edits;
mod load;
mod members;
mod timing;
mod upgrade;

use std::{
    env, fs,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use flotilla_e2e::{
    Result, World,
    kinds::{BINDING, DEPLOYMENT, POD},
    objects::{self, With},
    until, until_eq, within,
};
use serde_json::json;

use crate::timing::{PATIENCE, during, each, summary, time_until};

const USAGE: &str = "usage: bench-load [DEPLOYMENTS [PODS] | edits | controllers [JOB...] | members]";
const NAMESPACE: &str = "default";
const MEMBERS: [&str; 2] = ["member1", "member2"];
/// The defaults that the tests' managers change.
const FLAGS: [&str; 4] = [
    "--leader-elect=true",
    "--cluster-status-update-frequency=10s",
    "--cluster-success-threshold=30s",
    "--cluster-failure-threshold=30s",
];
const READY: &str = "/status/readyReplicas";
const PODS_PER_NODE: usize = 50;

fn main() -> Result<()> {
    within(PATIENCE.as_secs(), || match env::args().nth(1).as_deref() {
        Some("edits") => edits::run(&World::builder().flags(&FLAGS).start()?),
        Some("controllers") => controllers::run(&Vec::from_iter(env::args().skip(2))),
        Some("members") => members::run(),
        _ => deliver(),
    })
}

fn deliver() -> Result<()> {
    let size = |at, usual| env::args().nth(at).map_or(Ok(usual), |text| text.parse::<usize>());
    let (count, pods) = (size(1, 2000).context(USAGE)?, size(2, 5000).context(USAGE)?);
    ensure!(count > 0, USAGE);
    let arguments = upgrade::chart_arguments()?;
    let flags = Vec::from_iter(FLAGS.into_iter().chain(arguments.iter().map(String::as_str)));
    let world = World::builder().flags(&flags).start()?;
    add_pods(&world, pods)?;
    load(&world, count)?;
    upgrade::run(&world, &flags)
}

fn add_pods(world: &World, pods: usize) -> Result<()> {
    for member in &world.members {
        each(pods.div_ceil(PODS_PER_NODE), |node| member.add_node(&format!("node{node}"), "64", "256Gi"))?;
        each(pods, |pod| {
            let spec = objects::pod_template("pod")["spec"].take();
            let spec = spec.with(json!({"nodeName": format!("node{}", pod / PODS_PER_NODE)}));
            member.create(&objects::object(POD, NAMESPACE, &format!("pod{pod}")).with_spec(spec)).map(drop)
        })?;
    }
    Ok(())
}

fn load(world: &World, count: usize) -> Result<()> {
    for name in ["flapping", "edited"] {
        deploy(world, name)?;
        report_ready(world, name)?;
    }
    let name = |number: usize| format!("app{number}");
    let phases = || {
        let started = Instant::now();
        each(count, |number| deploy(world, &name(number)))?;
        for number in (0..count).rev().step_by(count.div_ceil(100)) {
            let binding = || world.hub.get(BINDING, NAMESPACE, &format!("{}-deployment", name(number)));
            until("the delivery", || Ok(objects::condition(&binding()?, "FullyApplied")["status"] == "True"))?;
        }
        let delivered = Instant::now();
        each(count, |number| report_ready(world, &name(number)))?;
        for number in count.saturating_sub(20)..count {
            until_eq("the status", || world.hub.field(DEPLOYMENT, NAMESPACE, &name(number), READY), 4)?;
        }
        Ok([delivered - started, delivered.elapsed()])
    };
    let with_lags = || during(phases, |round| status_lag(world, [1, 0, 2][round % 3]));
    let (([propagate, status], lags), edits) = during(with_lags, |round| edit(world, &format!("busy{round}")))?;
    println!("propagate: {propagate:.1?}\nstatus: {status:.1?}");
    println!("status lag: {}\nbusy edit: {}", summary(lags), summary(edits));
    world.settle()?;
    let quiet = (0..21).map(|round| edit(world, &format!("quiet{round}"))).collect::<Result<_>>()?;
    println!("edit on a quiet hub: {}", summary(quiet));
    print_usage(world)
}

fn print_usage(world: &World) -> Result<()> {
    let memory = world.manager.metric("process_resident_memory_bytes", &[])?.context("the manager lacks a metric")?;
    println!("memory: {:.0} MiB", memory / f64::from(1 << 20));
    println!("CPU: {:.0} s", cpu_seconds(world)?);
    Ok(())
}

/// The manager's own metric counts whole seconds. The kernel counts hundredths, in user and in system mode.
fn cpu_seconds(world: &World) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{}/stat", world.manager.process()?.id()))?;
    stat.split(' ').skip(13).take(2).map(|ticks| Ok(ticks.parse::<f64>()? / 100.0)).sum()
}

fn deploy(world: &World, name: &str) -> Result<()> {
    world.hub.create(&objects::policy(NAMESPACE, name, &[DEPLOYMENT.named(name)], &MEMBERS))?;
    world.hub.create(&objects::deployment(NAMESPACE, name, 2)).map(drop)
}

fn report_ready(world: &World, name: &str) -> Result<()> {
    world.members.iter().try_for_each(|member| member.report_ready(DEPLOYMENT, NAMESPACE, name))
}

/// From an edit of the image on the hub to its arrival on a member.
fn edit(world: &World, tag: &str) -> Result<Duration> {
    let (started, image) = (Instant::now(), format!("nginx:{tag}"));
    let template = json!({"spec": {"containers": [{"name": "app", "image": image}]}});
    world.hub.patch(DEPLOYMENT, NAMESPACE, "edited", json!({"spec": {"template": template}}))?;
    let pointer = "/spec/template/spec/containers/0/image";
    time_until(started, || Ok(world.members[1].field(DEPLOYMENT, NAMESPACE, "edited", pointer)? == image))
}

/// From a member's report of `ready` pods to the sum on the template.
fn status_lag(world: &World, ready: u32) -> Result<Duration> {
    let (started, status) = (Instant::now(), json!({"readyReplicas": ready, "availableReplicas": ready}));
    world.members[0].patch_status(DEPLOYMENT, NAMESPACE, "flapping", status)?;
    time_until(started, || Ok(world.hub.field(DEPLOYMENT, NAMESPACE, "flapping", READY)? == ready + 2))
}
