//! A FederatedHPA with one member takes the same steps as Kubernetes' own HPA controller, on generated inputs.
//!
//! Each case is two StatefulSets that select the same pods. The member runs no controller for that kind, so the pods
//! and their metrics stay as they were generated while both autoscalers move towards their final count.

use std::{collections::BTreeSet, env};

use fastrand::Rng;
use flotilla_e2e::{
    Client, Kind, Result,
    kinds::{NAMESPACE, POD, STATEFUL_SET},
    objects::{self, With, condition, object},
    until, until_eq,
};
use serde_json::{Value, json};

use crate::{FEDERATED_HPA, FLEET, Fleet, HPA, running};

const LONG_AGO: &str = "2020-01-01T00:00:00Z";
const CASES: u64 = 24;

#[test]
fn each_step_and_measurement_is_that_of_kubernetes() -> Result<()> {
    FLEET.test(|fleet, ns| {
        let (hub, member) = (&fleet.world.hub, &fleet.world.members[0]);
        let first = env::var("FLOTILLA_HPA_SEED").map_or(Ok(0), |seed| seed.parse())?;
        hub.create(&objects::policy(ns, "all", &[STATEFUL_SET.all()], &["member1"]))?;
        until("the namespace", || member.has(NAMESPACE, "", ns))?;
        let names = (first..first + CASES).map(|seed| create_case(fleet, ns, seed)).collect::<Result<Vec<_>>>()?;

        let mut steps = 0;
        for name in &names {
            let difference = || {
                let theirs = outcome(member, HPA, ns, &format!("{name}-twin"))?;
                let ours = outcome(hub, FEDERATED_HPA, ns, name)?;
                Ok((ours.is_null() || ours != theirs).then(|| format!("ours {ours}, theirs {theirs}")))
            };
            until_eq(&format!("agreement on {name}"), difference, None)?;
            steps += hub.events(ns, name, "SuccessfulRescale")?.len();
        }
        anyhow::ensure!(steps >= names.len() / 2, "the cases took only {steps} steps");
        for name in &names {
            hub.delete(FEDERATED_HPA, ns, name)?;
            member.delete(HPA, ns, &format!("{name}-twin"))?;
        }
        Ok(())
    })
}

/// What an autoscaler has done and measured, or null while it is still moving.
fn outcome(server: &Client, kind: Kind, ns: &str, name: &str) -> Result<Value> {
    let (autoscaler, replicas) = (server.get(kind, ns, name)?, server.field(STATEFUL_SET, ns, name, "/spec/replicas")?);
    let (status, active) = (&autoscaler["status"], condition(&autoscaler, "ScalingActive"));
    if active.is_null() || status["currentReplicas"] != replicas {
        return Ok(Value::Null);
    }
    let events = server.events(ns, name, "SuccessfulRescale")?;
    let steps = BTreeSet::from_iter(events.iter().filter_map(|message| message.split(';').next()));
    let outcome = json!({"replicas": replicas, "steps": steps, "active": active["reason"]});
    if active["status"] == "False" {
        return Ok(outcome);
    }
    let source =
        |metric: &Value| ["resource", "containerResource", "pods", "object"].map(|it| metric[it]["current"].clone());
    let measured = Vec::from_iter(status["currentMetrics"].as_array().into_iter().flatten().map(source));
    let limit = &condition(&autoscaler, "ScalingLimited")["reason"];
    Ok(if status["desiredReplicas"] == replicas {
        outcome.with(json!({"limit": limit, "measured": measured}))
    } else {
        Value::Null
    })
}

fn create_case(fleet: &Fleet, ns: &str, seed: u64) -> Result<String> {
    let (hub, member, random) = (&fleet.world.hub, &fleet.world.members[0], &mut Rng::with_seed(seed));
    let (name, twin, replicas) = (format!("seed{seed}"), format!("seed{seed}-twin"), random.i32(1..8));
    let spec = objects::deployment(ns, &name, replicas.unsigned_abs())["spec"].clone();
    hub.create(&object(STATEFUL_SET, ns, &name).with_spec(spec.clone()))?;
    member.create(&object(STATEFUL_SET, ns, &twin).with_spec(spec))?;

    // Levels near 100 fall within the tolerance.
    let level = [random.i64(5..90), random.i64(85..115), random.i64(110..400)][random.usize(..3)];
    let pods = (replicas + random.i32(-1..=1)).max(1);
    for index in 0..pods {
        create_pod(fleet, ns, (&name, index), level, random)?;
    }
    fleet.metrics[0].set(ns, &format!("services/{name}"), "queue", level * i64::from(pods) * 10);
    for set in [&name, &twin] {
        until(set, || member.patch_status(STATEFUL_SET, ns, set, json!({"replicas": pods})).map(|_| true))?;
    }
    // A step is never taken back, and the manager reads pods from the member's cache.
    let versions = |query: &str| -> Result<BTreeSet<String>> {
        let path = format!("{}?labelSelector=app%3D{name}{query}", member.path(POD, ns, "")?);
        let list = member.call("GET", &path, None)?;
        let items = list["items"].as_array().into_iter().flatten();
        Ok(items.map(|pod| pod["metadata"]["resourceVersion"].to_string()).collect())
    };
    until_eq("the member's cache of pods", || versions("&resourceVersion=0"), versions("")?)?;

    let min = random.i32(1..4);
    let metrics = Vec::from_iter((0..random.usize(1..3)).map(|_| metric(&name, pods, random)));
    let behavior = random.bool().then(|| json!({"scaleUp": rules(random), "scaleDown": rules(random)}));
    let spec =
        json!({"minReplicas": min, "maxReplicas": min + random.i32(2..25), "metrics": metrics, "behavior": behavior});
    for (server, kind, name) in [(hub, FEDERATED_HPA, &name), (member, HPA, &twin)] {
        let target = json!({"scaleTargetRef": STATEFUL_SET.named(name)});
        server.create(&object(kind, ns, name).with_spec(spec.clone()).with_spec(target))?;
    }
    Ok(name)
}

/// A pod in any state, whose metrics are about `level` percent of their targets.
fn create_pod(fleet: &Fleet, ns: &str, (app, index): (&str, i32), level: i64, random: &mut Rng) -> Result<()> {
    let (member, name) = (&fleet.world.members[0], format!("{app}-{index}"));
    let requests = json!({"requests": {"cpu": format!("{}m", random.u32(30..70)), "memory": "50"}});
    let sidecar = json!({"name": "sidecar", "image": "proxy", "restartPolicy": "Always", "resources": requests});
    let container = json!({"name": "app", "image": "app", "resources": {"requests": {"cpu": "100m", "memory": "100"}}});
    let metadata = json!({"metadata": {"labels": {"app": app}, "finalizers": ["example.com/hold"]}});
    member.create(
        &object(POD, ns, &name)
            .with(metadata)
            .with_spec(json!({"containers": [container], "initContainers": [sidecar]})),
    )?;

    let unready = |since| json!({"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": since}]});
    let state = random.u8(..20);
    let status = match state {
        0 | 1 => json!({"phase": "Pending"}),
        2 => json!({"phase": "Failed"}),
        3 | 4 => running().with(unready(LONG_AGO)),
        5 => running().with(unready("2021-01-01T00:00:00Z")),
        _ => running(),
    };
    member.patch_status(POD, ns, &name, status)?;
    if state == 6 {
        member.delete(POD, ns, &name)?;
    }
    let targets =
        [("app/cpu", 60), ("sidecar/cpu", 30), ("app/memory", 60_000), ("sidecar/memory", 30_000), ("requests", 2000)];
    for (metric, target) in targets.into_iter().filter(|_| !matches!(state, 7..=9)) {
        fleet.metrics[0].set(ns, &name, metric, target * level * random.i64(80..120) / 10_000);
    }
    Ok(())
}

fn metric(service: &str, pods: i32, random: &mut Rng) -> Value {
    let percent = json!({"type": "Utilization", "averageUtilization": 60});
    let average = |amount: &str| json!({"type": "AverageValue", "averageValue": amount});
    let queue = |target| {
        let described = json!({"apiVersion": "v1", "kind": "Service", "name": service});
        let object = json!({"describedObject": described, "metric": {"name": "queue"}, "target": target});
        json!({"type": "Object", "object": object})
    };
    let container = |name, target| json!({"name": "cpu", "container": name, "target": target});
    match random.u8(..8) {
        0 => json!({"type": "Resource", "resource": {"name": "cpu", "target": percent}}),
        1 => json!({"type": "Resource", "resource": {"name": "memory", "target": percent}}),
        2 => json!({"type": "Resource", "resource": {"name": "cpu", "target": average("90m")}}),
        3 => json!({"type": "ContainerResource", "containerResource": container("sidecar", percent)}),
        4 => json!({"type": "ContainerResource", "containerResource": container("app", average("60m"))}),
        5 => json!({"type": "Pods", "pods": {"metric": {"name": "requests"}, "target": average("2")}}),
        6 => queue(average("1")),
        _ => queue(json!({"type": "Value", "value": pods.to_string()})),
    }
}

/// The periods outlast the test, so that the steps do not depend on timing.
fn rules(random: &mut Rng) -> Value {
    let policy = |unit, value| json!({"type": unit, "value": value, "periodSeconds": 1800});
    let policies = [policy("Pods", random.u8(1..6)), policy("Percent", random.u8(10..150))];
    let select = ["Max", "Max", "Min", "Min", "Disabled"][random.usize(..5)];
    json!({"stabilizationWindowSeconds": 0, "selectPolicy": select, "policies": policies})
}
