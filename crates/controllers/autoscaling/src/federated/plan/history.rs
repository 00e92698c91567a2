//! Recent recommendations and changes, and how they slow down the next change.

use std::time::{Duration, Instant};

use flotilla_api::{
    Condition,
    autoscaling::{ABLE_TO_SCALE, FederatedHpaSpec, SCALING_LIMITED, ScalingPolicy, ScalingRules},
};

use super::Options;

/// The longest period that a policy may have.
const LONGEST_PERIOD: Duration = Duration::from_secs(1800);

#[derive(Default)]
pub(crate) struct History {
    recommendations: Vec<(Instant, i32)>,
    /// Replicas that were added, or removed if negative.
    changes: Vec<(Instant, i64)>,
    /// When the load was last unknown.
    failed: Option<Instant>,
}

impl History {
    /// The load may have been anything, so no replica goes for a whole window after this.
    pub(super) fn failed(&mut self, at: Instant) {
        self.failed = Some(at);
    }

    pub(crate) fn rescaled(&mut self, from: i32, to: i32, at: Instant) {
        self.changes.retain(|(then, _)| at - *then < LONGEST_PERIOD);
        self.changes.push((at, i64::from(to) - i64::from(from)));
    }

    /// Records `recommended`, and returns the count that the recent recommendations agree on.
    pub(super) fn stabilize(
        &mut self,
        spec: &FederatedHpaSpec,
        options: &Options,
        current: i32,
        recommended: i32,
        at: Instant,
    ) -> (i32, Condition) {
        // What was recommended before a restart is lost, and may have been as high as the present count.
        if self.recommendations.is_empty() {
            self.recommendations.push((at, current));
        }
        let window = |rules: &ScalingRules| rules.stabilization_window_seconds.map(seconds);
        let behavior = spec.behavior.as_ref();
        let up = behavior.and_then(|it| window(&it.scale_up)).unwrap_or_default();
        let down = behavior.and_then(|it| window(&it.scale_down)).unwrap_or(options.downscale_stabilization);
        self.recommendations.retain(|(then, _)| at - *then < up.max(down));
        let within = |window| self.recommendations.iter().filter(move |it| at - it.0 < window).map(|it| it.1);
        let (lowest, highest) = (within(up).fold(recommended, i32::min), within(down).fold(recommended, i32::max));
        let highest = if self.failed.is_some_and(|then| at - then < down) { highest.max(current) } else { highest };
        self.recommendations.push((at, recommended));

        let stabilized = if behavior.is_some() { current.clamp(lowest, highest) } else { highest };
        let held = |window: Duration| format!("the last {} s of recommendations allow {stabilized}", window.as_secs());
        let (reason, message) = match stabilized.cmp(&recommended) {
            std::cmp::Ordering::Less => ("ScaleUpStabilized", held(up)),
            std::cmp::Ordering::Equal => ("ReadyForNewScale", "no earlier recommendation holds the count".into()),
            std::cmp::Ordering::Greater => ("ScaleDownStabilized", held(down)),
        };
        (stabilized, Condition::new(ABLE_TO_SCALE, true, reason, message))
    }

    /// The count nearest to `wanted` that the bounds and the rates of change allow. `current` is within the bounds.
    pub(super) fn limit(&self, spec: &FederatedHpaSpec, current: i32, wanted: i32, at: Instant) -> (i32, Condition) {
        let (floor, ceiling) = match &spec.behavior {
            Some(it) => (self.reach(&it.scale_down, -1, current, at), self.reach(&it.scale_up, 1, current, at)),
            None => (0, current.saturating_mul(2).max(4)),
        };
        let (min, max) = (spec.min(), spec.max_replicas);
        let (count, reason, limit) = if wanted > ceiling && ceiling < max {
            (ceiling, "ScaleUpLimit", "the rate of scaling up")
        } else if wanted > max {
            (max, "TooManyReplicas", "maxReplicas")
        } else if wanted < floor && floor > min {
            (floor, "ScaleDownLimit", "the rate of scaling down")
        } else if wanted < min {
            (min, "TooFewReplicas", "minReplicas")
        } else {
            return (wanted, Condition::new(SCALING_LIMITED, false, "DesiredWithinRange", "no limit holds the count"));
        };
        (count, Condition::new(SCALING_LIMITED, true, reason, format!("{limit} holds the count at {count}")))
    }

    /// How far `rules` let the count move from `current`: upwards if `sign` is 1, and downwards if it is -1.
    fn reach(&self, rules: &ScalingRules, sign: i64, current: i32, at: Instant) -> i32 {
        let step = |policy: &ScalingPolicy| {
            let recent = self.changes.iter().filter(|(then, _)| at - *then < seconds(policy.period_seconds));
            let start = i64::from(current) - recent.map(|(_, change)| change).sum::<i64>();
            let scaled = start as f64 * (1.0 + sign as f64 * f64::from(policy.value) / 100.0);
            let end = match policy.type_.as_str() {
                "Percent" if sign > 0 => scaled.ceil() as i32 as i64,
                "Percent" => scaled as i32 as i64,
                _ => start + sign * i64::from(policy.value),
            };
            (end - i64::from(current)) * sign
        };
        let steps = rules.policies.iter().map(step);
        let step = match rules.select_policy.as_deref() {
            Some("Disabled") => None,
            Some("Min") => steps.min(),
            _ => steps.max(),
        };
        (i64::from(current) + sign * step.unwrap_or(0).max(0)).max(0).try_into().unwrap_or(i32::MAX)
    }
}

fn seconds(count: i32) -> Duration {
    Duration::from_secs(count.try_into().unwrap_or(0))
}
