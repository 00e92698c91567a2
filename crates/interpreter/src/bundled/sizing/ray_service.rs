//! A RayService counts as its head and all its workers.

use serde_json::{Value, json};

use super::{count, make_room_for};
use crate::{Replicas, json::Invalid, pod};

const WORKER_GROUPS: &str = "/spec/rayClusterConfig/workerGroupSpecs";

/// Every pod, each as large as the largest and placed like the head.
pub(in crate::bundled) fn replicas(object: &Value, priority_class: bool) -> Result<Replicas, Invalid> {
    let Some(head) = object.pointer("/spec/rayClusterConfig/headGroupSpec/template") else {
        return Ok(Replicas { count: 0, requirements: None });
    };
    let mut all = Replicas { count: 1, requirements: pod::requirements(&head["spec"], priority_class)? };
    for group in object.pointer(WORKER_GROUPS).and_then(Value::as_array).into_iter().flatten() {
        all.count = all.count.saturating_add(workers(group)?);
        if let Some(mut worker) = pod::requirements(&group["template"]["spec"], false)? {
            // The head needs no accelerator, so the workers' must not be asked of every pod.
            worker.resource_request.retain(|name, _| name == "cpu" || name == "memory");
            make_room_for(all.requirements.get_or_insert_default(), worker);
        }
    }
    Ok(all)
}

/// Keeps one replica for the head and shares the others among the worker groups, in their present proportion.
pub(in crate::bundled) fn revise(object: &mut Value, replicas: i32) -> Result<(), Invalid> {
    let Some(groups) = object.pointer_mut(WORKER_GROUPS).and_then(Value::as_array_mut) else { return Ok(()) };
    let present = groups.iter().map(workers).collect::<Result<Vec<_>, _>>()?;
    let shares = share(replicas.saturating_sub(1).max(0), &present);
    for (group, share) in groups.iter_mut().zip(shares) {
        if let Some(group) = group.as_object_mut() {
            group.insert("replicas".into(), json!(share));
        }
    }
    Ok(())
}

fn workers(group: &Value) -> Result<i32, Invalid> {
    Ok(count(&group["replicas"], "a worker group's replicas")?.unwrap_or(0))
}

/// Rounds each share to the nearest, or shares evenly where all weights are 0. The last group takes what is left.
fn share(total: i32, weights: &[i32]) -> Vec<i64> {
    let total = i64::from(total);
    let weight_sum: i64 = weights.iter().copied().map(i64::from).sum();
    let groups = i64::try_from(weights.len()).unwrap_or(i64::MAX);
    let mut left = total;
    let mut shares = Vec::new();
    for (number, &weight) in (1..).zip(weights) {
        let fair = match weight_sum {
            _ if number == groups => left,
            0 => total / groups + i64::from(number <= total % groups),
            _ => (total * i64::from(weight) + weight_sum / 2) / weight_sum,
        };
        shares.push(fair.min(left));
        left -= fair.min(left);
    }
    shares
}
