//! A FlinkDeployment runs job managers and task managers.

use flotilla_api::{
    Quantity,
    binding::{Component, ReplicaRequirements},
};
use serde::Deserialize;
use serde_json::Value;

use super::{component, count, jvm_mebibytes, make_room_for, placement};
use crate::{Replicas, json::Invalid};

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
    let (flat, nested) =
        (&spec["flinkConfiguration"][SLOTS], &spec["flinkConfiguration"]["taskmanager"]["numberOfTaskSlots"]);
    Ok(match (tasks, count(if flat.is_null() { nested } else { flat }, SLOTS)?.unwrap_or(1)) {
        (Some(tasks), slots @ 1..) => tasks / slots + i32::from(tasks % slots > 0),
        _ => 1,
    })
}

fn requirements(spec: &Value, manager: &str) -> Result<ReplicaRequirements, Invalid> {
    let mut requirements = placement(&spec["podTemplate"]["spec"])?;
    for name in ["cpu", "memory"] {
        let (resources, older) = (&spec[manager]["resources"], &spec[manager]["resource"][name]);
        let amount = match [&resources["requests"][name], &resources["limits"][name]].iter().find(|it| !it.is_null()) {
            Some(asked) => Quantity::deserialize(*asked).ok(),
            None if older.is_null() => continue,
            None if name == "memory" => memory(older),
            None => Quantity::deserialize(older).ok(),
        };
        let amount = amount.ok_or_else(|| Invalid(format!("spec.{manager}: {name} is no quantity")))?;
        requirements.resource_request.insert(name.to_owned(), amount);
    }
    Ok(requirements)
}

/// The operator tries Flink's units first, in which `2048m` is 2 GiB and a bare number is in bytes.
fn memory(value: &Value) -> Option<Quantity> {
    let with_unit = value.as_str().filter(|text| text.ends_with(char::is_alphabetic));
    let in_flinks_units = with_unit.and_then(jvm_mebibytes).and_then(|size| format!("{size}Mi").parse().ok());
    in_flinks_units.or_else(|| Quantity::deserialize(value).ok())
}
