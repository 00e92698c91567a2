//! 100 templates on each of 100 Clusters. These share two API servers, so an override gives each its own namespace.

use std::time::Instant;

use flotilla_e2e::{
    Result, SharedMembers, World,
    kinds::{self, BINDING, CLUSTER_OVERRIDE_POLICY, CONFIG_MAP},
    objects::{self, With, condition, object},
};
use serde_json::json;

use crate::{
    FLAGS, NAMESPACE, cpu_seconds, print_usage,
    timing::{each, summary, time_until},
};

const CLUSTERS: usize = 100;
const TEMPLATES: usize = 100;

pub(crate) fn run() -> Result<()> {
    let world = &World::builder().flags(&FLAGS).start_idle()?;
    let (hub, clusters) = (&world.hub, SharedMembers::new(world)?.grow_to(CLUSTERS)?);
    let mut rules = Vec::new();
    for (name, server) in clusters.iter().zip(world.members.iter().cycle()) {
        server.create(&object(kinds::NAMESPACE, "", name))?;
        let change = json!({"path": "/metadata/namespace", "operator": "replace", "value": name});
        rules.push(json!({"targetCluster": {"clusterNames": [name]}, "overriders": {"plaintext": [change]}}));
    }
    hub.create(&object(CLUSTER_OVERRIDE_POLICY, "", "namespaces").with_spec(json!({"overrideRules": rules})))?;
    let targets = Vec::from_iter(clusters.iter().map(String::as_str));
    hub.create(&objects::policy(NAMESPACE, "all", &[CONFIG_MAP.all()], &targets))?;
    world.settle()?;

    let (mark, started) = (world.mark(), Instant::now());
    each(TEMPLATES, |number| hub.create(&objects::config_map(NAMESPACE, &format!("c{number}"), json!({}))).map(drop))?;
    for number in 0..TEMPLATES {
        time_until(started, || is_applied(world, number, 0))?;
    }
    println!("propagate: {:.1?}", started.elapsed());
    world.settle()?;
    println!("writes: {}", mark.writes()?.len());
    print_usage(world)?;
    println!(
        "cached objects of members: {}",
        world.manager.metric("flotilla_cache_objects", &[("server", "member")])?.unwrap_or_default()
    );

    let edit = |number| {
        let (before, started) = (binding_generation(world, number)?, Instant::now());
        hub.patch(CONFIG_MAP, NAMESPACE, &format!("c{number}"), json!({"data": {"edited": "yes"}}))?;
        time_until(started, || is_applied(world, number, before))
    };
    let cpu = cpu_seconds(world)?;
    println!("one edit, until all have it: {}", summary((0..5).map(edit).collect::<Result<_>>()?));
    println!("CPU for those edits: {:.1} s", cpu_seconds(world)? - cpu);
    Ok(())
}

fn binding_generation(world: &World, number: usize) -> Result<i64> {
    let generation = world.hub.field(BINDING, NAMESPACE, &format!("c{number}-configmap"), "/metadata/generation")?;
    Ok(generation.as_i64().unwrap_or_default())
}

/// Whether all Clusters have a later generation of the binding than `before`.
fn is_applied(world: &World, number: usize, before: i64) -> Result<bool> {
    let name = format!("c{number}-configmap");
    let status = world.hub.field(BINDING, NAMESPACE, &name, "/status")?;
    let applied = condition(&json!({"status": status}), "FullyApplied");
    Ok(applied["status"] == "True" && applied["observedGeneration"].as_i64() > Some(before))
}
