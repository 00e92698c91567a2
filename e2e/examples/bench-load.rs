//! Times a large delivery on a standalone hub with two members, on the manager's default flags.
//!
//! Usage: `bench-load [DEPLOYMENTS [PODS]]`. Prints one figure on each line; `docs/performance.md` explains them.

use std::{
    env,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, ensure};
use flotilla_e2e::{
    Kind, Manager, Result, Signal, World,
    kinds::{BINDING, DEPLOYMENT},
    objects::{self, With},
    until, until_eq, within,
};
use serde_json::json;

const POD: Kind = Kind::new("v1", "Pod");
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
const WRITERS: usize = 4;
const PODS_PER_NODE: usize = 50;
const PATIENCE: Duration = Duration::from_secs(3600);
const BYSTANDER_PAUSE: Duration = Duration::from_secs(3);

fn main() -> Result<()> {
    let size = |at, usual| env::args().nth(at).map_or(Ok(usual), |text| text.parse::<usize>());
    let usage = "usage: bench-load [DEPLOYMENTS [PODS]]";
    let (count, pods) = (size(1, 2000).context(usage)?, size(2, 5000).context(usage)?);
    ensure!(count > 0, usage);
    let world = World::builder().members(MEMBERS.len()).flags(&FLAGS).start()?;
    add_pods(&world, pods)?;
    within(PATIENCE.as_secs(), || load(&world, count).and_then(|()| change_leader(&world)))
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
    let (started, is_over) = (Instant::now(), AtomicBool::new(false));
    let (phases, lags, edits) = thread::scope(|scope| {
        let lags = scope.spawn(|| repeat(&is_over, |round| status_lag(world, [1, 0, 2][round % 3])));
        let edits = scope.spawn(|| repeat(&is_over, |round| edit(world, &format!("busy{round}"))));
        let phases = || {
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
            anyhow::Ok([delivered - started, delivered.elapsed()])
        };
        let phases = phases();
        is_over.store(true, Ordering::Relaxed);
        (phases, joined(lags), joined(edits))
    });
    let [propagate, status] = phases?;
    println!("propagate: {propagate:.1?}\nstatus: {status:.1?}");
    println!("status lag: {}\nbusy edit: {}", summary(lags?), summary(edits?));
    world.settle()?;
    let quiet = (0..21).map(|round| edit(world, &format!("quiet{round}"))).collect::<Result<_>>()?;
    println!("edit on a quiet hub: {}", summary(quiet));
    let metric = |name| world.manager.metric(name, &[])?.context("the manager lacks a metric");
    println!("memory: {:.0} MiB", metric("process_resident_memory_bytes")? / f64::from(1 << 20));
    println!("CPU: {:.0} s", metric("process_cpu_seconds_total")?);
    Ok(())
}

fn change_leader(world: &World) -> Result<()> {
    let standby = Manager::new(&world.hub, "standby", &FLAGS)?;
    standby.restart(&[])?;
    let started = Instant::now();
    world.manager.process()?.signal(Signal::TERM)?;
    world.manager.process()?.wait()?;
    edit(world, "hand-over")?;
    println!("hand-over: {:.2?}", started.elapsed());

    let started = Instant::now();
    standby.launch(&["--leader-elect=false"])?;
    edit(world, "restart")?;
    println!("restart: {:.2?}", started.elapsed());
    Ok(())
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

/// Polls less often the longer it waits, so that short times are exact and long ones cost the servers little.
fn time_until(started: Instant, holds: impl Fn() -> Result<bool>) -> Result<Duration> {
    while !holds()? {
        ensure!(started.elapsed() < PATIENCE, "a change did not arrive");
        thread::sleep((started.elapsed() / 10).min(Duration::from_millis(100)));
    }
    Ok(started.elapsed())
}

fn repeat(is_over: &AtomicBool, timed: impl Fn(usize) -> Result<Duration>) -> Result<Vec<Duration>> {
    let mut times = Vec::new();
    while !is_over.load(Ordering::Relaxed) {
        times.push(timed(times.len())?);
        thread::sleep(BYSTANDER_PAUSE);
    }
    Ok(times)
}

fn each(count: usize, action: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    let share = |first| within(PATIENCE.as_secs(), || (first..count).step_by(WRITERS).try_for_each(&action));
    thread::scope(|scope| {
        Vec::from_iter((0..WRITERS).map(|it| scope.spawn(move || share(it)))).into_iter().try_for_each(joined)
    })
}

fn joined<T>(thread: thread::ScopedJoinHandle<'_, Result<T>>) -> Result<T> {
    thread.join().map_err(|_| anyhow!("a thread has panicked"))?
}

fn summary(mut times: Vec<Duration>) -> String {
    times.sort_unstable();
    let [median, longest] = [times.get(times.len() / 2), times.last()].map(|time| time.copied().unwrap_or_default());
    format!("median {median:.2?}, longest {longest:.2?}, of {}", times.len())
}
