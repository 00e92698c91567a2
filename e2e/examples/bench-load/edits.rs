//! Whether edits cost in proportion: a stream of them, many override policies, and one policy of many templates.

use std::{
    thread,
    time::{Duration, Instant},
};

use flotilla_e2e::{
    Result, World,
    kinds::{self, DEPLOYMENT, OVERRIDE_POLICY, POLICY},
    objects::{self, With},
    until_eq,
};
use serde_json::json;

use crate::{
    MEMBERS, NAMESPACE, cpu_seconds, deploy, edit,
    timing::{during, each, summary, time_until},
};

const STREAM_EDITS: u32 = 1200;
const STREAM_PAUSE: Duration = Duration::from_millis(50);
const TEMPLATES: usize = 2000;

pub(crate) fn run(world: &World) -> Result<()> {
    deploy(world, "edited")?;
    world.settle()?;
    stream(world)?;
    for count in [50, 500] {
        overrides(world, count)?;
    }
    policy_edit(world)
}

/// Each edit raises `replicas` by one, so a member's count tells which edit it has.
fn stream(world: &World) -> Result<()> {
    let (mark, started) = (world.mark(), Instant::now());
    let edits = || {
        (1..=STREAM_EDITS).try_for_each(|number| {
            thread::sleep((started + STREAM_PAUSE * number).saturating_duration_since(Instant::now()));
            world.hub.patch(DEPLOYMENT, NAMESPACE, "edited", json!({"spec": {"replicas": 2 + number}})).map(drop)
        })
    };
    let replicas = |server: &flotilla_e2e::ApiServer| server.field(DEPLOYMENT, NAMESPACE, "edited", "/spec/replicas");
    let lag = |_| {
        let (asked, wanted) = (Instant::now(), replicas(&world.hub)?.as_u64());
        time_until(asked, || Ok(replicas(&world.members[1])?.as_u64() >= wanted))
    };
    let ((), lags) = during(edits, lag)?;
    world.settle()?;
    let writes = mark.writes()?;
    let conflicts = writes.iter().filter(|write| write.code == 409).count();
    println!("stream of edits: lag {}; {} writes, {conflicts} conflicts", summary(lags), writes.len());
    Ok(())
}

/// Sends `count` labelled Deployments with one policy, in a namespace of their own, whose name it returns.
fn deploy_many(world: &World, count: usize) -> Result<String> {
    let namespace = format!("of{count}");
    world.hub.create(&objects::object(kinds::NAMESPACE, "", &namespace))?;
    world.hub.create(&objects::policy(&namespace, "all", &[DEPLOYMENT.all()], &MEMBERS))?;
    each(count, |number| {
        let name = format!("app{number}");
        let labels = json!({"metadata": {"labels": {"app": name}}});
        world.hub.create(&objects::deployment(&namespace, &name, 2).with(labels)).map(drop)
    })?;
    until_all(world, &namespace, count, "/spec/replicas", json!(2))?;
    world.settle().map(|()| namespace)
}

fn until_all(world: &World, namespace: &str, count: usize, pointer: &str, wanted: serde_json::Value) -> Result<()> {
    (0..count).try_for_each(|number| {
        let found = || world.members[1].field(DEPLOYMENT, namespace, &format!("app{number}"), pointer);
        until_eq(pointer, found, wanted.clone())
    })
}

/// Each policy selects one of `count` Deployments by its label.
fn overrides(world: &World, count: usize) -> Result<()> {
    let (namespace, before) = (deploy_many(world, count)?, cpu_seconds(world)?);
    each(count, |number| {
        let name = format!("app{number}");
        let overriders = json!({"plaintext": [{"path": "/spec/minReadySeconds", "operator": "add", "value": 1}]});
        let spec = json!({
            "resourceSelectors": [DEPLOYMENT.labelled(json!({"app": name}))],
            "overrideRules": [{"overriders": overriders}],
        });
        world.hub.create(&objects::object(OVERRIDE_POLICY, &namespace, &name).with_spec(spec)).map(drop)
    })?;
    until_all(world, &namespace, count, "/spec/minReadySeconds", json!(1))?;
    world.settle()?;
    println!("{count} override policies: {:.2} s of CPU", cpu_seconds(world)? - before);
    Ok(())
}

/// The edit of the policy changes every copy.
fn policy_edit(world: &World) -> Result<()> {
    let (namespace, started) = (deploy_many(world, TEMPLATES)?, Instant::now());
    world.hub.patch(POLICY, &namespace, "all", json!({"spec": {"conflictResolution": "Overwrite"}}))?;
    let pointer = "/metadata/annotations/work.karmada.io~1conflict-resolution";
    let arrival = || until_all(world, &namespace, TEMPLATES, pointer, json!("overwrite")).map(|()| started.elapsed());
    let (took, edits) = during(arrival, |round| edit(world, &format!("busy{round}")))?;
    println!("edit of a policy of {TEMPLATES} templates: {took:.1?}; other edits meanwhile: {}", summary(edits));
    Ok(())
}
