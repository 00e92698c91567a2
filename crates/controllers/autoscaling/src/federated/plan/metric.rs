//! One metric of the spec, in a form that cannot contradict itself.

use std::fmt;

use flotilla_api::autoscaling::{
    ContainerStatus, CustomStatus, LocalReference, MetricName, MetricSpec, MetricStatus, MetricValue, ObjectStatus,
    ResourceStatus,
};

use super::Failure;

/// Each metric costs a request to each member in each period, and all autoscalers share those members' rate limits.
const MAX_METRICS: usize = 20;

pub(crate) struct Metric<'a> {
    type_: &'a str,
    pub(crate) source: Source<'a>,
    pub(super) goal: Goal,
    target: &'a MetricValue,
}

#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Resource { name: &'a str, container: Option<&'a str> },
    Pods(&'a MetricName),
    Object(&'a LocalReference, &'a MetricName),
}

/// What a metric is kept at. It is above 0, and amounts are in thousandths.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    Percent(i64),
    Average(i64),
    Total(i64),
}

impl<'a> Metric<'a> {
    /// The metrics of a spec.
    pub(crate) fn all(specs: &'a [MetricSpec]) -> Result<Vec<Self>, Failure> {
        if specs.len() > MAX_METRICS {
            return Err(Failure::inactive(
                "TooManyMetrics",
                format!("spec.metrics has more than {MAX_METRICS} entries"),
            ));
        }
        let read = |(index, spec)| {
            Self::new(spec).ok_or_else(|| {
                let message =
                    format!("spec.metrics[{index}] lacks the source or the positive target that its type needs");
                Failure::inactive("InvalidMetricSourceType", message)
            })
        };
        specs.iter().enumerate().map(read).collect()
    }

    fn new(spec: &'a MetricSpec) -> Option<Self> {
        let (source, target) = match spec.type_.as_str() {
            "Resource" => {
                spec.resource.as_ref().map(|it| (Source::Resource { name: &it.name, container: None }, &it.target))
            }
            "ContainerResource" => spec.container_resource.as_ref().map(|it| {
                (Source::Resource { name: &it.resource.name, container: Some(&it.container) }, &it.resource.target)
            }),
            "Pods" => spec.pods.as_ref().map(|it| (Source::Pods(&it.metric), &it.target)),
            "Object" => spec
                .object
                .as_ref()
                .map(|it| (Source::Object(&it.described_object, &it.custom.metric), &it.custom.target)),
            _ => None,
        }?;
        let amount = &target.amount;
        let average = amount.average_value.map(|it| Goal::Average(it.milli_value()));
        let goal = match source {
            Source::Resource { .. } => average.or(amount.average_utilization.map(|it| Goal::Percent(it.into()))),
            Source::Object(..) if target.type_ == "Value" => amount.value.map(|it| Goal::Total(it.milli_value())),
            Source::Pods(_) | Source::Object(..) => average,
        }?;
        (goal.amount() > 0).then_some(Self { type_: &spec.type_, source, goal, target: amount })
    }

    /// The reason that tells that this metric cannot be had.
    pub(super) fn failure(&self) -> &'static str {
        match self.source {
            Source::Resource { container: None, .. } => "FailedGetResourceMetric",
            Source::Resource { .. } => "FailedGetContainerResourceMetric",
            Source::Pods(_) => "FailedGetPodsMetric",
            Source::Object(..) => "FailedGetObjectMetric",
        }
    }

    /// Compares `measured` with the target, for people.
    pub(super) fn describe(&self, measured: &MetricValue) -> String {
        let show = |value: &MetricValue| match self.goal {
            Goal::Percent(_) => format!("{}%", value.average_utilization.unwrap_or_default()),
            Goal::Average(_) => value.average_value.unwrap_or_default().to_string(),
            Goal::Total(_) => value.value.unwrap_or_default().to_string(),
        };
        let unit = match self.goal {
            Goal::Percent(_) => "of requests",
            Goal::Average(_) => "for each pod",
            Goal::Total(_) => "in all",
        };
        format!("{self} is {} {unit} against a target of {}", show(measured), show(self.target))
    }

    pub(super) fn status(&self, measured: Option<&MetricValue>) -> MetricStatus {
        let mut status = MetricStatus { type_: self.type_.into(), ..MetricStatus::default() };
        let Some(current) = measured.cloned() else { return status };
        match self.source {
            Source::Resource { name, container } => {
                let resource = ResourceStatus { name: name.into(), current };
                match container {
                    Some(name) => {
                        status.container_resource = Some(ContainerStatus { container: name.into(), resource })
                    }
                    None => status.resource = Some(resource),
                }
            }
            Source::Pods(metric) => status.pods = Some(CustomStatus { metric: metric.clone(), current }),
            Source::Object(object, metric) => {
                let custom = CustomStatus { metric: metric.clone(), current };
                status.object = Some(ObjectStatus { described_object: object.clone(), custom });
            }
        }
        status
    }
}

impl Goal {
    pub(super) fn amount(self) -> i64 {
        let (Self::Percent(amount) | Self::Average(amount) | Self::Total(amount)) = self;
        amount
    }
}

impl fmt::Display for Metric<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.source {
            Source::Resource { name, container: None } => f.write_str(name),
            Source::Resource { name, container: Some(container) } => write!(f, "{name} of container {container}"),
            Source::Pods(metric) => f.write_str(&metric.name),
            Source::Object(object, metric) => write!(f, "{} of {} {}", metric.name, object.kind, object.name),
        }
    }
}
