//! The part of a pod that an autoscaler reads, and whether the pod's sample counts.

use std::{collections::HashMap, time::Duration};

use flotilla_api::{Quantity, Time, pod::Resources};
use serde::Deserialize;

use super::Options;

/// One member's samples of one metric, by the name of the pod or object.
pub(crate) type Samples = HashMap<String, Sample>;

#[derive(Clone, Copy, Default)]
pub(crate) struct Sample {
    /// In thousandths.
    pub(crate) value: i64,
    /// The start of the time over which the value was measured. Only resource metrics have one.
    pub(crate) since: Time,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Pod {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    deletion_timestamp: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    containers: Vec<Container>,
    init_containers: Vec<Container>,
    resources: Resources,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    name: String,
    resources: Resources,
    restart_policy: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: String,
    start_time: Option<Time>,
    conditions: Vec<PodCondition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodCondition {
    #[serde(rename = "type")]
    type_: String,
    status: String,
    last_transition_time: Option<Time>,
}

/// What a pod contributes to a metric.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Usage {
    /// Nothing: it has failed or is terminating.
    Ignored,
    /// It is still starting, so what it uses says nothing about the load.
    Unready,
    /// It runs, but has no sample.
    Missing,
    Sampled(i64),
}

impl Pod {
    pub(super) fn usage(&self, samples: &Samples, is_cpu: bool, options: &Options, now: Time) -> Usage {
        match samples.get(&self.metadata.name) {
            _ if self.metadata.deletion_timestamp.is_some() || self.status.phase == "Failed" => Usage::Ignored,
            _ if self.status.phase == "Pending" => Usage::Unready,
            None => Usage::Missing,
            Some(sample) if is_cpu && self.is_starting(sample, options, now) => Usage::Unready,
            Some(sample) => Usage::Sampled(sample.value),
        }
    }

    /// Many programs use far more CPU while they start than under load.
    fn is_starting(&self, sample: &Sample, options: &Options, now: Time) -> bool {
        let (Some(ready), Some(start)) = (self.ready(), self.status.start_time) else { return true };
        let after_start = |span: Duration| start.plus_seconds(span.as_secs().try_into().unwrap_or(i64::MAX));
        let (is_unready, changed) = (ready.status == "False", ready.last_transition_time.unwrap_or_default());
        if now < after_start(options.cpu_initialization) {
            is_unready || sample.since < changed
        } else {
            is_unready && changed < after_start(options.initial_readiness_delay)
        }
    }

    pub(super) fn is_running_and_ready(&self) -> bool {
        self.status.phase == "Running" && self.ready().is_some_and(|ready| ready.status == "True")
    }

    fn ready(&self) -> Option<&PodCondition> {
        self.status.conditions.iter().find(|condition| condition.type_ == "Ready")
    }

    /// What the pod or one of its containers requests, in thousandths. Sidecars count, as they do in its usage.
    pub(super) fn request(&self, resource: &str, only: Option<&str>) -> Result<i64, String> {
        let pod = &self.metadata.name;
        if let Some(of_pod) = self.spec.resources.requests.get(resource).filter(|_| only.is_none()) {
            return Ok(of_pod.milli_value());
        }
        let sidecars = self.spec.init_containers.iter().filter(|it| it.restart_policy == "Always");
        let chosen = self.spec.containers.iter().chain(sidecars).filter(|it| only.is_none_or(|name| name == it.name));
        let request = |it: &Container| {
            let request = it.resources.requests.get(resource).copied();
            request.ok_or_else(|| format!("container {} of pod {pod} requests no {resource}", it.name))
        };
        match (chosen.map(request).collect::<Result<Vec<_>, _>>()?, only) {
            (requests, Some(name)) if requests.is_empty() => Err(format!("pod {pod} has no container {name}")),
            (requests, _) => Ok(requests.into_iter().sum::<Quantity>().milli_value()),
        }
    }
}
