//! The demo's story. Every figure that it prints is read back from an API server.

use anyhow::{Context, Result, ensure};
use flotilla_e2e::{
    AggregatedApi, ApiServer, World,
    kinds::{self, CLUSTER, DEPLOYMENT},
    objects::{self, With, condition},
    until, until_eq, until_some,
};
use serde_json::{Value, json};

pub(crate) const NAMESPACE: &str = "demo";
pub(crate) const NAME: &str = "nginx";
const REPLICAS: u32 = 6;
const METRICS_GROUP: &str = "metrics.example.io";

pub(crate) fn tell(world: &World) -> Result<()> {
    introduce(world)?;
    divide(world)?;
    report(world)?;
    break_discovery(world, world.members.last().context("there is no member")?)
}

fn introduce(world: &World) -> Result<()> {
    println!("\n1. Two members have joined the hub.");
    for member in &world.members {
        member.add_node("node", "8", "32Gi")?;
        let version = until_some("the member's version", || {
            let version = world.hub.field(CLUSTER, "", member.name(), "/status/kubernetesVersion")?;
            Ok(version.as_str().map(str::to_owned))
        })?;
        println!("   {} is Ready and runs Kubernetes {version}.", member.name());
    }
    Ok(())
}

fn divide(world: &World) -> Result<()> {
    println!("\n2. The hub gets nginx with {REPLICAS} replicas, and a policy that divides them 2 to 1.");
    let names: Vec<_> = world.members.iter().map(ApiServer::name).collect();
    let weight = |(name, weight)| json!({"targetCluster": {"clusterNames": [name]}, "weight": weight});
    let weights: Vec<_> = names.iter().zip([2, 1]).map(weight).collect();
    let scheduling = json!({"replicaSchedulingType": "Divided", "weightPreference": {"staticWeightList": weights}});
    let policy = objects::policy(NAMESPACE, NAME, &[DEPLOYMENT.named(NAME)], &names);

    world.hub.create(&objects::object(kinds::NAMESPACE, "", NAMESPACE))?;
    world.hub.create(&objects::deployment(NAMESPACE, NAME, REPLICAS))?;
    world.hub.create(&policy.with_spec(json!({"placement": {"replicaScheduling": scheduling}})))?;
    until_eq("nginx to reach both members", || world.holders(DEPLOYMENT, NAMESPACE, NAME), names.as_slice())?;
    for member in &world.members {
        println!("   {} has nginx with {} replicas.", member.name(), nginx(member, "/spec/replicas")?);
    }
    Ok(())
}

fn report(world: &World) -> Result<()> {
    println!("\n3. No kubelet runs here, so the demo stands in: it writes on each member that nginx is ready.");
    let mut ready = 0;
    for member in &world.members {
        member.report_ready(DEPLOYMENT, NAMESPACE, NAME)?;
        ready += nginx(member, "/status/readyReplicas")?.as_u64().unwrap_or_default();
        until_eq("the status to reach the hub", || nginx(&world.hub, "/status/readyReplicas"), ready)?;
        println!("   After {} reports, the hub shows {ready}/{REPLICAS} ready.", member.name());
    }
    ensure!(ready == u64::from(REPLICAS), "the members run {ready} replicas instead of {REPLICAS}");
    Ok(())
}

fn break_discovery(world: &World, member: &ApiServer) -> Result<()> {
    let name = member.name();
    println!("\n4. {name} gets an add-on API, {METRICS_GROUP}. Its backend then fails, which breaks discovery.");
    let cluster = || world.hub.get(CLUSTER, "", name);
    let warning = || anyhow::Ok(condition(&cluster()?, "InvalidAPIEnablements"));
    let api = AggregatedApi::register(member, METRICS_GROUP)?;
    until("the hub to learn of the add-on", || {
        Ok(apis(&cluster()?).contains(&json!(format!("{METRICS_GROUP}/v1"))) && warning()?["status"] != "True")
    })?;
    let known = apis(&cluster()?);
    let copy = || anyhow::Ok((nginx(member, "/metadata/uid")?, nginx(member, "/spec/replicas")?));
    let (uid, replicas) = copy()?;

    api.set_broken(true)?;
    let message = until_some("the hub to notice", || {
        let warning = warning()?;
        Ok(warning["message"].as_str().filter(|_| warning["status"] == "True").map(str::to_owned))
    })?;
    println!("   The hub says so, in the condition InvalidAPIEnablements: {message}");
    let state = || Ok((world.cluster_condition(name, "Ready")?, apis(&cluster()?), copy()?));
    flotilla_e2e::stays_after(
        || member.mark().wait_for_probes(),
        "the member's state",
        state,
        (json!("True"), known.clone(), (uid, replicas.clone())),
    )?;
    println!("   Nothing is lost: {name} stays Ready and keeps its {} APIs and {replicas} replicas.", known.len());

    api.set_broken(false)?;
    until("the warning to clear", || Ok(warning()?["status"] != "True"))?;
    println!("   The backend recovers, and the condition clears.");
    Ok(())
}

fn nginx(server: &ApiServer, pointer: &str) -> Result<Value> {
    server.field(DEPLOYMENT, NAMESPACE, NAME, pointer)
}

/// The group versions that the hub lists for a cluster.
fn apis(cluster: &Value) -> Vec<Value> {
    let enablements = cluster["status"]["apiEnablements"].as_array().into_iter().flatten();
    enablements.map(|api| api["groupVersion"].clone()).collect()
}
