//! A SparkApplication runs a driver and executors, each with memory beyond its heap.

use flotilla_api::{
    Quantity, QuantityFormat,
    binding::{Component, ReplicaRequirements},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{component, count, jvm_mebibytes, placement};
use crate::json::Invalid;

// Spark's own defaults.
const HEAP_MEBIBYTES: f64 = 1024.0;
const LEAST_OVERHEAD_MEBIBYTES: f64 = 384.0;
const JVM_OVERHEAD_FACTOR: f64 = 0.1;
const OTHER_OVERHEAD_FACTOR: f64 = 0.4;

pub(in crate::bundled) fn components(object: &Value) -> Result<Vec<Component>, Invalid> {
    let spec = &object["spec"];
    Ok(vec![
        component("driver", 1, Some(requirements(spec, "driver")?)),
        component("executor", executors(spec)?, Some(requirements(spec, "executor")?)),
    ])
}

/// The number of executors that the application starts with.
fn executors(spec: &Value) -> Result<i32, Invalid> {
    let mut executors = count(&spec["executor"]["instances"], "spec.executor.instances")?.unwrap_or(1);
    let dynamic = &spec["dynamicAllocation"];
    if dynamic["enabled"] == true {
        for bound in ["initialExecutors", "minExecutors"] {
            executors = executors.max(count(&dynamic[bound], bound)?.unwrap_or(1));
        }
    }
    Ok(executors)
}

fn requirements(spec: &Value, role: &str) -> Result<ReplicaRequirements, Invalid> {
    let whole = |number: i32| Quantity::new(number.into(), QuantityFormat::Decimal);
    let pod = &spec[role];
    let mut requirements = placement(pod)?;
    // The application's own selector is for both roles, and excludes theirs.
    if let Some(claim) = placement(&json!({"nodeSelector": spec["nodeSelector"]}))?.node_claim {
        requirements.node_claim.get_or_insert_default().node_selector = claim.node_selector;
    }
    let requests = &mut requirements.resource_request;

    let cpu = match &pod["coreRequest"] {
        Value::Null => whole(count(&pod["cores"], "cores")?.unwrap_or(1)),
        asked => {
            Quantity::deserialize(asked).map_err(|_| Invalid(format!("spec.{role}.coreRequest is no quantity")))?
        }
    };
    requests.insert("cpu".into(), cpu);
    let memory = memory(pod, overhead_factor(spec));
    let memory =
        memory.ok_or_else(|| Invalid(format!("spec.{role}: memory or memoryOverhead is no size such as 2g")))?;
    requests.insert("memory".into(), memory);
    if let Some(name) = pod["gpu"]["name"].as_str().filter(|name| !name.is_empty())
        && let Some(gpus @ 1..) = count(&pod["gpu"]["quantity"], "gpu.quantity")?
    {
        requests.insert(name.to_owned(), whole(gpus));
    }
    Ok(requirements)
}

fn overhead_factor(spec: &Value) -> f64 {
    let given = &spec["memoryOverheadFactor"];
    let language = spec["type"].as_str().unwrap_or_default().to_ascii_lowercase();
    let default =
        if matches!(language.as_str(), "java" | "scala") { JVM_OVERHEAD_FACTOR } else { OTHER_OVERHEAD_FACTOR };
    given.as_f64().or_else(|| given.as_str()?.parse().ok()).unwrap_or(default)
}

fn memory(pod: &Value, overhead_factor: f64) -> Option<Quantity> {
    let heap = pod["memory"].as_str().map_or(Some(HEAP_MEBIBYTES), jvm_mebibytes)?;
    let usual_overhead = (heap * overhead_factor).max(LEAST_OVERHEAD_MEBIBYTES);
    let overhead = pod["memoryOverhead"].as_str().map_or(Some(usual_overhead), jvm_mebibytes)?;
    format!("{:.6}Mi", heap + overhead).parse().ok()
}
