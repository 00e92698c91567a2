//! Decides a FederatedHPA's replica count from what its members report. With one member it is Kubernetes' algorithm.
//!
//! ```text
//! each metric + pods and samples --proposal--> the highest --history--> stabilised --limits--> desired
//! ```

mod history;
mod metric;
mod pods;
mod proposal;
mod scale_factor;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use flotilla_api::{
    Condition, Time,
    autoscaling::{
        ABLE_TO_SCALE, FederatedHpaSpec, MEMBER_METRICS_MISSING, MetricStatus, SCALING_ACTIVE, SCALING_LIMITED,
    },
};

use self::proposal::{Measured, Proposal, Tolerance};
pub(super) use self::{
    history::History,
    metric::{Metric, Source},
    pods::{Pod, Sample, Samples},
    scale_factor::Shares,
};

/// The manager's flags.
pub(super) struct Options {
    pub(super) downscale_stabilization: Duration,
    pub(super) tolerance: f64,
    pub(super) cpu_initialization: Duration,
    pub(super) initial_readiness_delay: Duration,
}

/// One of the binding's clusters.
pub(super) struct Member {
    pub(super) name: String,
    /// The error says why the member cannot be read.
    pub(super) workload: Result<Workload, String>,
}

/// The target's copy on one member.
pub(super) struct Workload {
    pub(super) spec_replicas: i32,
    pub(super) status_replicas: i32,
    pub(super) pods: Vec<Pod>,
    /// One entry for each metric of the spec.
    pub(super) samples: Vec<Result<Samples, String>>,
}

/// Why there is no decision, as a condition that is False.
#[derive(Debug, PartialEq)]
pub(super) struct Failure {
    pub(super) condition: &'static str,
    pub(super) reason: &'static str,
    pub(super) message: String,
}

impl Failure {
    pub(super) fn unable(reason: &'static str, message: impl ToString) -> Self {
        Self { condition: ABLE_TO_SCALE, reason, message: message.to_string() }
    }

    pub(super) fn inactive(reason: &'static str, message: impl ToString) -> Self {
        Self { condition: SCALING_ACTIVE, reason, message: message.to_string() }
    }
}

#[derive(Debug)]
pub(super) struct Decision {
    pub(super) desired: i32,
    /// Why the count changes, if it does.
    pub(super) cause: String,
    pub(super) conditions: Vec<Condition>,
    /// What was not read, although the rest was enough to decide.
    pub(super) missing: Option<String>,
}

/// Everything that one decision rests on.
pub(super) struct Observation<'a> {
    pub(super) spec: &'a FederatedHpaSpec,
    pub(super) metrics: &'a [Metric<'a>],
    /// The template's replicas.
    pub(super) current: i32,
    pub(super) shares: &'a Shares,
    pub(super) members: &'a [Member],
    pub(super) now: Time,
}

/// The decision for a template whose count is outside the bounds, which needs no metrics.
pub(super) fn by_bounds(spec: &FederatedHpaSpec, current: i32) -> Result<Option<Decision>, Failure> {
    let (min, max) = (spec.min(), spec.max_replicas);
    let (desired, reason, cause) = if min < 1 || min > max {
        return Err(Failure::inactive("InvalidBounds", "minReplicas must be from 1 to maxReplicas"));
    } else if current == 0 {
        return Err(Failure::inactive("ScalingDisabled", "the template has 0 replicas, which switches scaling off"));
    } else if current > max {
        (max, "TooManyReplicas", format!("the count of {current} is above maxReplicas"))
    } else if current < min {
        (min, "TooFewReplicas", format!("the count of {current} is below minReplicas"))
    } else {
        return Ok(None);
    };
    let conditions = vec![Condition::new(SCALING_LIMITED, true, reason, &cause)];
    Ok(Some(Decision { desired, cause, conditions, missing: None }))
}

/// What was measured of each metric, and the decision. The recommendation enters `history`.
pub(super) fn by_metrics(
    seen: &Observation<'_>,
    options: &Options,
    history: &mut History,
    at: Instant,
) -> (Vec<MetricStatus>, Result<Decision, Failure>) {
    let mut gaps = Vec::new();
    let proposals = Vec::from_iter((0..seen.metrics.len()).map(|index| propose(seen, options, index, &mut gaps)));
    let statuses = seen.metrics.iter().zip(&proposals);
    let statuses = statuses.map(|(metric, proposal)| metric.status(proposal.as_ref().ok().map(|it| &it.measured)));
    let (statuses, decision) = (statuses.collect(), decide(seen, options, proposals, &gaps, (history, at)));
    if decision.is_err() {
        history.failed(at);
    }
    (statuses, decision)
}

/// Adds to `gaps` the members whose samples the proposal lacks.
fn propose(
    seen: &Observation<'_>,
    options: &Options,
    index: usize,
    gaps: &mut Vec<String>,
) -> Result<Proposal, String> {
    let (metric, mut measured, mut missing) = (&seen.metrics[index], Vec::new(), Vec::new());
    for Member { name, workload } in seen.members {
        match workload.as_ref().and_then(|workload| Ok((workload, workload.samples[index].as_ref()?))) {
            Ok((workload, samples)) => {
                let member = Measured { name, workload, samples };
                if workload.spec_replicas > 0 && !member.has_usable_sample(metric, options, seen.now) {
                    missing.push(format!("{name}: no ready pod has a sample"));
                }
                measured.push(member);
            }
            Err(error) => missing.push(format!("{name}: {error}")),
        }
    }
    if !measured.iter().any(|member| member.has_usable_sample(metric, options, seen.now)) {
        let causes = if missing.is_empty() { "no member runs a pod".into() } else { missing.join("; ") };
        return Err(format!("{metric} is unknown: {causes}"));
    }
    missing.retain(|gap| !gaps.contains(gap));
    gaps.append(&mut missing);
    let inputs = proposal::Inputs {
        members: &measured,
        current: seen.current,
        factor: seen.shares.factor(measured.iter().map(|it| (it.name, it.workload.spec_replicas)), seen.current),
        tolerance: Tolerance::new(seen.spec.behavior.as_ref(), options.tolerance),
        options,
        now: seen.now,
    };
    inputs.propose(metric).map_err(|error| format!("{metric} is unknown: {error}"))
}

fn decide(
    seen: &Observation<'_>,
    options: &Options,
    proposals: Vec<Result<Proposal, String>>,
    gaps: &[String],
    (history, at): (&mut History, Instant),
) -> Result<Decision, Failure> {
    let by_metric = || seen.metrics.iter().zip(&proposals);
    let failure = by_metric().find_map(|(it, result)| Some(Failure::inactive(it.failure(), result.as_ref().err()?)));
    // Of equal proposals the first is named, and `max_by_key` takes the last.
    let highest = by_metric().rev().filter_map(|(it, result)| Some((it, result.as_ref().ok()?)));
    let (metric, proposal, failure) = match (highest.max_by_key(|(_, it)| it.replicas), failure) {
        (Some((_, highest)), Some(failure)) if highest.replicas < seen.current => return Err(failure),
        (Some((metric, highest)), failure) => (metric, highest, failure),
        (None, failure) => {
            return Err(failure.unwrap_or_else(|| Failure::inactive("InvalidMetricSourceType", "there is no metric")));
        }
    };
    let cause = metric.describe(&proposal.measured);
    let finding = format!("{cause}, which calls for a count of {}", proposal.replicas);
    let of_members = (!gaps.is_empty()).then(|| format!("metrics are missing from {}", gaps.join("; ")));
    let active = match &of_members {
        Some(gaps) => Condition::new(SCALING_ACTIVE, true, MEMBER_METRICS_MISSING, format!("{finding}; {gaps}")),
        None => Condition::new(SCALING_ACTIVE, true, "ValidMetricFound", finding),
    };

    // The load on a member that was not measured may be anything. The held count also enters the history, so that a
    // whole window of complete metrics has to pass before replicas go.
    let unmeasured = (!gaps.is_empty()).then_some((MEMBER_METRICS_MISSING, "a member's metrics are missing"));
    let moving = seen.shares.is_moving.then_some(("WorkloadMoving", "pods that are about to leave carry some load"));
    let hold = unmeasured.or(moving).filter(|_| proposal.replicas < seen.current);
    let recommended = if hold.is_some() { seen.current } else { proposal.replicas };
    let (stabilized, able) = history.stabilize(seen.spec, options, seen.current, recommended, at);
    let (desired, mut limited) = history.limit(seen.spec, seen.current, stabilized, at);
    if let Some((reason, cause)) = hold.filter(|_| !limited.is_true()) {
        limited = Condition::new(SCALING_LIMITED, true, reason, format!("no replica is removed while {cause}"));
    }
    let missing = of_members.or(failure.map(|failure| failure.message));
    Ok(Decision { desired, cause, conditions: vec![able, active, limited], missing })
}
