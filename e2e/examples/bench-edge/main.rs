//! Measures what edge members cost: the manager with many simulated agents, and the real agent with many works.
//!
//! Usage: `bench-edge [--agents=1000] [--works-each=1] [--real-works=500]`. Prints one JSON line for each part, and
//! leaves out a part whose size is 0.

mod simulation;

use std::{
    env, fs,
    path::Path,
    sync::{Arc, atomic::Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, bail};
use flotilla_e2e::{
    Broker, Manager, Result, World, flotilla,
    kinds::{CLUSTER, NAMESPACE, WORK},
    objects::{self, With, condition},
    until, within,
};
use flotilla_edge::Config;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};

use crate::simulation::Tally;

const WRITERS: usize = 8;
const PATIENCE_SECONDS: u64 = 600;
/// Long lists take much from the hub, so they are read seldom.
const LIST_PAUSE: Duration = Duration::from_secs(2);

struct Sizes {
    agents: usize,
    works_each: usize,
    real_works: usize,
}

fn main() -> Result<()> {
    let sizes = sizes()?;
    // Each agent takes a socket here and one in the broker, which inherits the limit.
    let most = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most })?;

    let mut world = World::builder().members((sizes.real_works > 0).into()).start_idle()?;
    // It would only compete for the processors.
    world.collector.kill()?;
    let broker = Broker::start(world.site())?;
    let config = broker.config("both", json!({}))?;
    let flags = [format!("--mqtt-config={}", config.display())];
    world.manager = Manager::new(&world.hub, "manager", &flags)?;
    let measured = within(PATIENCE_SECONDS, || {
        let agents = tokio::runtime::Runtime::new()?;
        if sizes.agents > 0 {
            println!("{}", simulated(&world, &broker, (&agents, &config), &sizes)?);
        }
        if sizes.real_works > 0 {
            println!("{}", real(&world, &config, sizes.real_works)?);
        }
        Ok::<_, anyhow::Error>(())
    });
    measured.with_context(|| world.site().keep_logs())
}

fn sizes() -> Result<Sizes> {
    let mut sizes = Sizes { agents: 1000, works_each: 1, real_works: 500 };
    for argument in env::args().skip(1) {
        let (size, value) = match argument.split_once('=') {
            Some(("--agents", value)) => (&mut sizes.agents, value),
            Some(("--works-each", value)) => (&mut sizes.works_each, value),
            Some(("--real-works", value)) => (&mut sizes.real_works, value),
            _ => bail!("usage: bench-edge [--agents=N] [--works-each=N] [--real-works=N]"),
        };
        *size = value.parse().with_context(|| format!("{argument} needs a number"))?;
    }
    Ok(sizes)
}

fn simulated(
    world: &World,
    broker: &Broker,
    (runtime, config): (&tokio::runtime::Runtime, &Path),
    sizes: &Sizes,
) -> Result<Value> {
    let (name, works) = (|number| format!("edge{number}"), sizes.agents * sizes.works_each);
    in_parallel(sizes.agents, |number| {
        register(world, &name(number))?;
        (0..sizes.works_each).try_for_each(|work| create_work(world, &name(number), work))
    })?;
    let (tally, config) = (Arc::new(Tally::default()), Config::load(config)?);
    for number in 0..sizes.agents {
        runtime.spawn(simulation::run(name(number), config.clone(), tally.clone()));
    }
    world.manager.restart(&[])?;
    until("every agent to have its works", || Ok(tally.applied.load(Relaxed) >= works))?;
    wait_applied(world, "", works)?;
    until("every Cluster to be ready", || {
        thread::sleep(LIST_PAUSE);
        let is_usable = |it: &Value| condition(it, "Ready")["status"] == "True" && it["spec"]["taints"][0].is_null();
        Ok(world.hub.list(CLUSTER, "")?.iter().all(is_usable))
    })?;
    let joined_mib = resident_mib(world.manager.process()?.id())?;

    world.manager.kill()?;
    tally.reviewed.store(0, Relaxed);
    let statuses = timed(|| {
        world.manager.restart(&[])?;
        let received = || world.manager.metric("flotilla_edge_received_messages_total", &[]);
        until("every status", || Ok(tally.reviewed.load(Relaxed) >= works && received()? >= Some(works as f64)))
    })?;

    broker.process.kill()?;
    tally.applied.store(0, Relaxed);
    let specs = timed(|| {
        broker.restart()?;
        until("every spec", || Ok(tally.applied.load(Relaxed) >= works))
    })?;
    Ok(json!({
        "simulated_agents": sizes.agents, "works": works,
        "manager_mib_after_joining": joined_mib,
        "manager_mib_after_resyncs": resident_mib(world.manager.process()?.id())?,
        "resync_seconds_after_manager_restart": statuses,
        "resync_seconds_after_broker_restart": specs,
    }))
}

fn real(world: &World, config: &Path, works: usize) -> Result<Value> {
    register(world, "real")?;
    in_parallel(works, |work| create_work(world, "real", work))?;
    if world.manager.process().is_err() {
        world.manager.restart(&[])?;
    }
    let mut command = flotilla()?;
    command.args(["agent", "--cluster-name=real", "--metrics-bind-address=0", "--health-probe-bind-address=0"]);
    command.arg("--kubeconfig").arg(world.members[0].kubeconfig("manager")?).arg("--mqtt-config").arg(config);
    let agent = world.site().spawn("agent", command)?;
    let seconds = timed(|| wait_applied(world, "karmada-es-real", works))?;
    Ok(json!({"real_agent_works": works, "agent_mib": resident_mib(agent.id())?, "delivery_seconds": seconds}))
}

fn register(world: &World, name: &str) -> Result<()> {
    let cluster = objects::object(CLUSTER, "", name).with_labels(json!({"flotilla.io/edge": "true"}));
    world.hub.create(&objects::object(NAMESPACE, "", &format!("karmada-es-{name}")))?;
    world.hub.create(&cluster.with_spec(json!({"syncMode": "Pull"}))).map(drop)
}

/// A Work of one Deployment, with the id and finalizer that a rendered one has.
fn create_work(world: &World, cluster: &str, number: usize) -> Result<()> {
    let name = format!("web{number}");
    let work = objects::object(WORK, &format!("karmada-es-{cluster}"), &name)
        .with_labels(json!({"work.karmada.io/permanent-id": format!("{cluster}-{name}")}))
        .with(json!({"metadata": {"finalizers": ["karmada.io/execution-controller"]}}))
        .with_spec(json!({"workload": {"manifests": [objects::deployment("default", &name, 2)]}}));
    world.hub.create(&work).map(drop)
}

fn wait_applied(world: &World, namespace: &str, works: usize) -> Result<()> {
    until("every Work to be applied", || {
        thread::sleep(LIST_PAUSE);
        let all = world.hub.list(WORK, namespace)?;
        Ok(all.iter().filter(|work| condition(work, "Applied")["status"] == "True").count() >= works)
    })
}

fn in_parallel(count: usize, step: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    thread::scope(|scope| {
        let step = &step;
        let share = |first| scope.spawn(move || (first..count).step_by(WRITERS).try_for_each(step));
        let writers: Vec<_> = (0..WRITERS).map(share).collect();
        writers.into_iter().try_for_each(|writer| writer.join().map_err(|_| anyhow!("a writer panicked"))?)
    })
}

fn timed(steps: impl FnOnce() -> Result<()>) -> Result<f64> {
    let started = Instant::now();
    steps().map(|()| (started.elapsed().as_secs_f64() * 10.0).round() / 10.0)
}

fn resident_mib(process: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let kib =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse::<f64>().ok());
    Ok((kib.context("the process has ended")? / 102.4).round() / 10.0)
}
