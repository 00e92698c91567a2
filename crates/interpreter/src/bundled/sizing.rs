//! How many pods an object runs and what each of them needs.

pub(super) mod flink;
pub(super) mod ray_service;
pub(super) mod spark;

use flotilla_api::binding::{Component, ComponentRequirements, ReplicaRequirements};
use serde::Deserialize;
use serde_json::Value;

use super::path::{Path, integer};
use crate::{Replicas, json::Invalid, pod};

/// Kinds whose size takes arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum SizedBy {
    Flink,
    RayService,
    Spark,
}

/// A kind with one sort of pod.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct ReplicaRule {
    /// Where the count is read, and revised. Without it the count is always `default`.
    pub(super) count: Option<Path>,
    default: i32,
    /// The count only limits how many pods run at once. If it is unset or a percentage, it stays as it is.
    #[serde(default)]
    is_limit: bool,
    /// Where the pod template may be; the first that exists counts.
    #[serde(default)]
    pod: Vec<Path>,
    /// Where a bare pod spec is, for a kind that has no pod template.
    pod_spec: Option<Path>,
}

impl ReplicaRule {
    /// Where `object` has a count that can be read and revised.
    pub(super) fn count_in(&self, object: &Value) -> Option<&Path> {
        let is_number = |value: &Value| !value.as_str().is_some_and(|text| text.ends_with('%'));
        self.count.as_ref().filter(|path| !self.is_limit || path.first(object).is_some_and(is_number))
    }

    pub(super) fn replicas(&self, object: &Value, priority_class: bool) -> Result<Replicas, Invalid> {
        let template = self.pod.iter().find_map(|path| path.first(object)).map(|template| &template["spec"]);
        let spec = template.or_else(|| self.pod_spec.as_ref()?.first(object));
        Ok(Replicas {
            count: count_at(self.count_in(object), object)?.unwrap_or(self.default),
            requirements: pod::requirements(spec.unwrap_or(&Value::Null), priority_class)?,
        })
    }
}

/// One part, or one list of parts, of a kind with several sorts of pod. Each has its pod template in `template`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct ComponentRule {
    at: Path,
    name: String,
    /// Where a part names itself. One that does not is called `<name>-<number>`, counted from `first_number`.
    name_from: Option<Path>,
    #[serde(default)]
    first_number: usize,
    /// Where the count may be; the first that is set counts.
    #[serde(default)]
    count: Vec<Path>,
    default: i32,
    /// The part is one of Ray's worker groups, whose count takes arithmetic.
    #[serde(default)]
    is_worker_group: bool,
}

impl ComponentRule {
    pub(super) fn components(&self, object: &Value, priority_class: bool) -> Result<Vec<Component>, Invalid> {
        let parts = self.at.all(object).into_iter().zip(self.first_number..);
        parts
            .map(|(part, number)| {
                let count = self.count.iter().find(|path| path.first(part).is_some());
                let replicas = count_at(count, part)?.unwrap_or(self.default);
                let replicas = if self.is_worker_group { worker_group_pods(part, replicas)? } else { replicas };
                let requirements = pod::requirements(&part["template"]["spec"], priority_class)?;
                Ok(component(&self.name_of(part, number), replicas, requirements))
            })
            .collect()
    }

    fn name_of(&self, part: &Value, number: usize) -> String {
        let Some(path) = &self.name_from else { return self.name.clone() };
        match path.first(part).and_then(Value::as_str) {
            None | Some("") => format!("{}-{number}", self.name),
            Some(name) => name.to_owned(),
        }
    }
}

/// KubeRay keeps `replicas` within the group's bounds, and runs `numOfHosts` pods for each.
fn worker_group_pods(group: &Value, replicas: i32) -> Result<i32, Invalid> {
    let field = |name| count(&group[name], name);
    let bounded = replicas.min(field("maxReplicas")?.unwrap_or(i32::MAX)).max(field("minReplicas")?.unwrap_or(0));
    Ok(if group["suspend"] == true { 0 } else { bounded.saturating_mul(field("numOfHosts")?.unwrap_or(1)) })
}

fn count_at(path: Option<&Path>, object: &Value) -> Result<Option<i32>, Invalid> {
    path.map_or(Ok(None), |path| count(path.first(object).unwrap_or(&Value::Null), &path.text))
}

/// A number of pods, or `None` if the field called `name` is not set.
fn count(value: &Value, name: &str) -> Result<Option<i32>, Invalid> {
    if value.is_null() || value == "" {
        return Ok(None);
    }
    let count = integer(value).and_then(|count| i32::try_from(count).ok()).filter(|count| *count >= 0);
    count.map(Some).ok_or_else(|| Invalid(format!("{name} is not a whole number from 0 to {}", i32::MAX)))
}

/// The nodes and the priority class that `spec` asks for, without any resources.
fn placement(spec: &Value) -> Result<ReplicaRequirements, Invalid> {
    let node_claim = pod::requirements(spec, false)?.and_then(|requirements| requirements.node_claim);
    let priority_class_name = spec["priorityClassName"].as_str().unwrap_or_default().to_owned();
    Ok(ReplicaRequirements { node_claim, priority_class_name, ..Default::default() })
}

fn component(name: &str, replicas: i32, requirements: Option<ReplicaRequirements>) -> Component {
    let replica_requirements = requirements.map(|requirements| ComponentRequirements {
        node_claim: requirements.node_claim,
        resource_request: requirements.resource_request,
        priority_class_name: requirements.priority_class_name,
    });
    Component { name: name.to_owned(), replicas, replica_requirements }
}

/// Raises each of `requirements`' requests to `other`'s, so that either pod fits in the result.
fn make_room_for(requirements: &mut ReplicaRequirements, other: ReplicaRequirements) {
    for (name, amount) in other.resource_request {
        let request = requirements.resource_request.entry(name).or_default();
        *request = amount.max(*request);
    }
}

/// Mebibytes in a size as the JVM writes it, such as `512m` or `2g`. A bare number is in mebibytes.
fn jvm_mebibytes(text: &str) -> Option<f64> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let power = match unit {
        "b" => -2,
        "k" | "kb" => -1,
        "" | "m" | "mb" => 0,
        "g" | "gb" => 1,
        "t" | "tb" => 2,
        "p" | "pb" => 3,
        _ => return None,
    };
    Some(number.trim().parse::<f64>().ok()? * 1024_f64.powi(power))
}
