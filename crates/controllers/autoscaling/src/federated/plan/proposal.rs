//! The replica count that one metric calls for.

use flotilla_api::{
    Quantity, QuantityFormat, Time,
    autoscaling::{Behavior, MetricValue, ScalingRules},
};

use super::{
    Options, Samples, Workload,
    metric::{Goal, Metric, Source},
    pods::{Pod, Usage},
    scale_factor::ScaleFactor,
};

pub(super) struct Proposal {
    /// For the template.
    pub(super) replicas: i32,
    pub(super) measured: MetricValue,
}

/// A member that has answered for one metric. Pods of the same name on two members thus stay apart.
pub(super) struct Measured<'a> {
    pub(super) name: &'a str,
    pub(super) workload: &'a Workload,
    pub(super) samples: &'a Samples,
}

impl Measured<'_> {
    pub(super) fn has_usable_sample(&self, metric: &Metric<'_>, options: &Options, now: Time) -> bool {
        match metric.source {
            // A total is divided among the ready pods, so without one it would call for none.
            Source::Object(..) if matches!(metric.goal, Goal::Total(_)) => {
                !self.samples.is_empty() && self.workload.pods.iter().any(Pod::is_running_and_ready)
            }
            Source::Object(..) => !self.samples.is_empty(),
            _ => self.usages(metric, options, now).any(|(_, usage)| matches!(usage, Usage::Sampled(_))),
        }
    }

    fn usages(&self, metric: &Metric<'_>, options: &Options, now: Time) -> impl Iterator<Item = (&Pod, Usage)> {
        let is_cpu = matches!(metric.source, Source::Resource { name: "cpu", .. });
        self.workload.pods.iter().map(move |pod| (pod, pod.usage(self.samples, is_cpu, options, now)))
    }
}

/// The ratios of measured to target that change nothing.
pub(super) struct Tolerance(std::ops::RangeInclusive<f64>);

impl Tolerance {
    pub(super) fn new(behavior: Option<&Behavior>, default: f64) -> Self {
        let of = |rules: Option<&ScalingRules>| rules.and_then(|it| it.tolerance).map_or(default, Quantity::to_f64);
        Self(1.0 - of(behavior.map(|it| &it.scale_down))..=1.0 + of(behavior.map(|it| &it.scale_up)))
    }
}

pub(super) struct Inputs<'a> {
    pub(super) members: &'a [Measured<'a>],
    pub(super) current: i32,
    pub(super) factor: ScaleFactor,
    pub(super) tolerance: Tolerance,
    pub(super) options: &'a Options,
    pub(super) now: Time,
}

/// Sums over some pods, wide enough for any values that a member sends.
#[derive(Clone, Copy, Default)]
struct Sums {
    pods: i128,
    used: i128,
    requested: i128,
}

impl Sums {
    fn add(&mut self, used: i128, requested: i64) {
        *self = Self { pods: self.pods + 1, used: self.used + used, requested: self.requested + i128::from(requested) };
    }

    fn average(self) -> i128 {
        self.used / self.pods.max(1)
    }

    fn percent(self) -> i128 {
        self.used * 100 / self.requested.max(1)
    }

    fn ratio(self, goal: Goal) -> f64 {
        let level = if matches!(goal, Goal::Percent(_)) { self.percent() } else { self.average() };
        level as f64 / goal.amount() as f64
    }
}

impl Inputs<'_> {
    pub(super) fn propose(&self, metric: &Metric<'_>) -> Result<Proposal, String> {
        match metric.source {
            Source::Object(..) => Ok(self.of_object(metric.goal)),
            _ => self.of_pods(metric),
        }
    }

    fn of_pods(&self, metric: &Metric<'_>) -> Result<Proposal, String> {
        let (goal, mut sampled, mut others) = (metric.goal, Sums::default(), Vec::new());
        for member in self.members {
            for (pod, usage) in member.usages(metric, self.options, self.now).filter(|it| it.1 != Usage::Ignored) {
                let request = match (metric.source, goal) {
                    (Source::Resource { name, container }, Goal::Percent(_)) => {
                        pod.request(name, container).map_err(|error| format!("{}: {error}", member.name))?
                    }
                    _ => 0,
                };
                match usage {
                    Usage::Sampled(used) => sampled.add(used.into(), request),
                    _ => others.push((usage, request)),
                }
            }
        }
        let mut measured = MetricValue { average_value: Some(quantity(sampled.average())), ..MetricValue::default() };
        if let Goal::Percent(_) = goal {
            if sampled.requested <= 0 {
                return Err("the pods request none of it".into());
            }
            measured.average_utilization = Some(sampled.percent().try_into().unwrap_or(i32::MAX));
        }
        Ok(Proposal { replicas: self.count(goal, sampled, &others), measured })
    }

    /// Pods without a usable sample are assumed to use whatever makes the change smallest.
    fn count(&self, goal: Goal, sampled: Sums, others: &[(Usage, i64)]) -> i32 {
        let (first, mut assumed) = (sampled.ratio(goal), sampled);
        for &(usage, request) in others {
            if first > 1.0 {
                assumed.add(0, request);
            } else if first < 1.0 && usage == Usage::Missing {
                let busy = match goal {
                    Goal::Percent(target) => i128::from(request) * i128::from(target.max(100)) / 100,
                    _ => goal.amount().into(),
                };
                assumed.add(busy, request);
            }
        }
        let ratio = assumed.ratio(goal);
        let replicas = self.factor.replicas_for(ratio * assumed.pods as f64);
        let has_turned = (first < 1.0 && ratio > 1.0) || (first > 1.0 && ratio < 1.0);
        let is_contrary = (ratio < 1.0 && replicas > self.current) || (ratio > 1.0 && replicas < self.current);
        let is_doubtful = assumed.pods > sampled.pods && (has_turned || is_contrary);
        if is_doubtful || self.tolerance.0.contains(&ratio) { self.current } else { replicas }
    }

    fn of_object(&self, goal: Goal) -> Proposal {
        let total: i128 = self.members.iter().flat_map(|it| it.samples.values()).map(|it| i128::from(it.value)).sum();
        let (workloads, target) = (self.members.iter().map(|it| it.workload), goal.amount() as f64);
        if let Goal::Total(_) = goal {
            let ready = workloads.flat_map(|it| &it.pods).filter(|pod| pod.is_running_and_ready()).count();
            let ratio = total as f64 / target;
            let wanted = self.factor.replicas_for(ratio * ready as f64);
            let replicas = if self.tolerance.0.contains(&ratio) { self.current } else { wanted };
            return Proposal { replicas, measured: MetricValue { value: Some(quantity(total)), ..Default::default() } };
        }
        let pods: f64 = workloads.map(|it| f64::from(it.status_replicas)).sum();
        let is_on_target = self.tolerance.0.contains(&(total as f64 / (target * pods)));
        let average = quantity((total as f64 / pods.max(1.0)).ceil() as i128);
        Proposal {
            replicas: self.factor.replicas_for(if is_on_target { pods } else { total as f64 / target }),
            measured: MetricValue { average_value: Some(average), ..Default::default() },
        }
    }
}

fn quantity(thousandths: i128) -> Quantity {
    Quantity::from_milli(thousandths.try_into().unwrap_or(i64::MAX), QuantityFormat::Decimal)
}
