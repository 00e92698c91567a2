//! Measures what members cost: the manager's memory while they idle, and the time to send one template to all.
//!
//! Usage: `flotilla-bench PLOT.svg [MEMBERS...]`. Prints one JSON line per size. All Clusters share two real API
//! servers, so an override gives each its own copy of the template.

mod plot;

use std::{
    env, fs, thread,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use flotilla_e2e::{
    Result, SharedMembers, World,
    kinds::{CONFIG_MAP, OVERRIDE_POLICY, POLICY, WORK},
    objects::{self, With},
    until, until_eq,
};
use serde_json::json;

const SIZES: [usize; 5] = [2, 25, 50, 100, 200];
const ROUNDS: usize = 3;
const POLL: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(120);
/// Exists on every server, so that no namespace has to be synced.
const NAMESPACE: &str = "default";
/// The manager's defaults.
const FLAGS: [&str; 2] = ["--cluster-status-update-frequency=10s", "--cluster-failure-threshold=30s"];

struct Sample {
    members: usize,
    idle_mib: f64,
    fan_out_seconds: f64,
}

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1);
    let plot = arguments.next().context("usage: flotilla-bench PLOT.svg [MEMBERS...]")?;
    let mut sizes =
        arguments.map(|size| size.parse()).collect::<Result<Vec<usize>, _>>().context("sizes are numbers")?;
    if sizes.is_empty() {
        sizes = SIZES.into();
    }
    ensure!(sizes.is_sorted() && sizes[0] > 0, "sizes must be above 0 and ascending");

    let world = World::builder().members(2).flags(&FLAGS).start_idle()?;
    let shared = SharedMembers::new(&world)?;
    let mut samples = Vec::new();
    for members in sizes {
        let sample = measure(&world, &shared, members)?;
        println!(
            "{}",
            json!({"members": members, "idle_mib": sample.idle_mib, "fan_out_seconds": sample.fan_out_seconds})
        );
        samples.push(sample);
    }
    Ok(fs::write(plot, plot::svg(&samples))?)
}

fn measure(world: &World, shared: &SharedMembers<'_>, members: usize) -> Result<Sample> {
    // This starts a new process, whose memory owes nothing to the last round.
    let names = shared.grow_to(members)?;
    let summaries = || Ok(world.manager.metrics()?.matches("cluster_node_number{").count());
    until_eq("all members' summaries", summaries, members)?;
    world.settle()?;
    let resident = world.manager.metric("process_resident_memory_bytes", &[])?.context("no memory metric")?;

    let mut times = (0..ROUNDS).map(|round| fan_out(world, &names, round)).collect::<Result<Vec<_>>>()?;
    times.sort_unstable();
    let rounded = |value: f64| (value * 100.0).round() / 100.0;
    let fan_out_seconds = rounded(times[ROUNDS / 2].as_secs_f64());
    Ok(Sample { members, idle_mib: rounded(resident / f64::from(1 << 20)), fan_out_seconds })
}

/// From the creation of one ConfigMap to its arrival in every Cluster. Leaves nothing behind.
fn fan_out(world: &World, names: &[String], round: usize) -> Result<Duration> {
    let template = format!("round{round}");
    let rename = |name: &String| {
        let change = json!({"path": "/metadata/name", "operator": "replace", "value": format!("{template}-{name}")});
        json!({"targetCluster": {"clusterNames": [name]}, "overriders": {"plaintext": [change]}})
    };
    let rules = json!({"overrideRules": names.iter().map(rename).collect::<Vec<_>>()});
    world.hub.create(&objects::object(OVERRIDE_POLICY, NAMESPACE, &template).with_spec(rules))?;
    let targets: Vec<_> = names.iter().map(String::as_str).collect();
    world.hub.create(&objects::policy(NAMESPACE, &template, &[CONFIG_MAP.all()], &targets))?;
    world.settle()?;

    let started = Instant::now();
    world.hub.create(&objects::config_map(NAMESPACE, &template, json!({"key": "value"})))?;
    while copies(world)? < names.len() {
        ensure!(started.elapsed() < PATIENCE, "the template did not arrive; {}", world.site().keep_logs());
        thread::sleep(POLL);
    }
    let took = started.elapsed();

    world.hub.delete(CONFIG_MAP, NAMESPACE, &template)?;
    until("the Works to go", || Ok(copies(world)? == 0 && world.hub.list(WORK, "")?.is_empty()))?;
    [POLICY, OVERRIDE_POLICY].into_iter().try_for_each(|kind| world.hub.delete(kind, NAMESPACE, &template))?;
    Ok(took)
}

/// Counts without fetching, so that polling takes little from the servers.
fn copies(world: &World) -> Result<usize> {
    let mut count = 0;
    for server in &world.members {
        let page = server.call("GET", &format!("{}?limit=1", server.path(CONFIG_MAP, NAMESPACE, "")?), None)?;
        count += page["items"].as_array().map_or(0, Vec::len);
        count += page["metadata"]["remainingItemCount"].as_u64().unwrap_or(0) as usize;
    }
    Ok(count)
}
