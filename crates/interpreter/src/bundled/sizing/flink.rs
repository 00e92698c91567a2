//! A FlinkDeployment runs job managers and task managers.

use flotilla_api::{
    Quantity,
    binding::{Component, ReplicaRequirements},
};
use serde::Deserialize;
use serde_json::Value;

use super::{component, count, jvm_mebibytes, make_room_for, placement};
use crate::{Replicas, rules::Invalid};

pub(in crate::bundled) fn components(object: &Value) -> Result<Vec<Component>, Invalid> {
    let spec = &object["spec"];
    Ok(vec![
        component("jobmanager", job_managers(spec)?, Some(requirements(spec, "jobManager")?)),
        component("taskmanager", task_managers(spec)?, Some(requirements(spec, "taskManager")?)),
    ])
}

/// All managers as one sort of pod, large enough for either.
pub(in crate::bundled) fn replicas(object: &Value) -> Result<Replicas, Invalid> {
    let spec = &object["spec"];
    let mut either = requirements(spec, "jobManager")?;
    make_room_for(&mut either, requirements(spec, "taskManager")?);
    either.namespace = object["metadata"]["namespace"].as_str().unwrap_or_default().to_owned();
    Ok(Replicas { count: job_managers(spec)?.saturating_add(task_managers(spec)?), requirements: Some(either) })
}

fn job_managers(spec: &Value) -> Result<i32, Invalid> {
    Ok(count(&spec["jobManager"]["replicas"], "spec.jobManager.replicas")?.unwrap_or(1))
}

/// As many as are asked for, or else as many as give each parallel task a slot.
fn task_managers(spec: &Value) -> Result<i32, Invalid> {
    const SLOTS: &str = "taskmanager.numberOfTaskSlots";
    if let Some(replicas) = count(&spec["taskManager"]["replicas"], "spec.taskManager.replicas")? {
        return Ok(replicas);
    }
    let tasks = count(&spec["job"]["parallelism"], "spec.job.parallelism")?;
    Ok(match (tasks, count(&spec["flinkConfiguration"][SLOTS], SLOTS)?) {
        (Some(tasks), Some(slots @ 1..)) => tasks / slots + i32::from(tasks % slots > 0),
        _ => 1,
    })
}

fn requirements(spec: &Value, manager: &str) -> Result<ReplicaRequirements, Invalid> {
    let mut requirements = placement(&spec["podTemplate"]["spec"])?;
    for name in ["cpu", "memory"] {
        let Some(asked) = spec[manager]["resource"].get(name).filter(|asked| !asked.is_null()) else { continue };
        let amount =
            quantity(asked).ok_or_else(|| Invalid(format!("spec.{manager}.resource.{name} is no quantity")))?;
        requirements.resource_request.insert(name.to_owned(), amount);
    }
    Ok(requirements)
}

/// Kubernetes' reading comes first, as in Karmada, so that placements stay; `2g` is only a JVM size.
fn quantity(value: &Value) -> Option<Quantity> {
    Quantity::deserialize(value).ok().or_else(|| format!("{}Mi", jvm_mebibytes(value.as_str()?)?).parse().ok())
}
