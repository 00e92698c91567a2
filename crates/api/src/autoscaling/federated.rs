//! FederatedHPA: scales a template by the metrics of its pods on all members.

use super::{API_VERSION, LocalReference, MetricSpec, MetricStatus};
use crate::{Condition, Gvk, Kind, Quantity, Time, WithStatus, wire::wire_structs};

/// Condition: the target's replicas can be read and written.
pub const ABLE_TO_SCALE: &str = "AbleToScale";
/// Condition: the metrics give a replica count.
pub const SCALING_ACTIVE: &str = "ScalingActive";
/// Condition: the target does not get the count that the metrics give.
pub const SCALING_LIMITED: &str = "ScalingLimited";
/// Reason of [`SCALING_ACTIVE`]: the count rests on only some of the members.
pub const MEMBER_METRICS_MISSING: &str = "MemberMetricsMissing";

wire_structs! {
    /// Sets the replicas of a template by the metrics of its pods on all members.
    pub struct FederatedHpa {
        object_header,
        /// What to scale, and by what.
        required spec: FederatedHpaSpec,
        /// The last decision.
        optional status: FederatedHpaStatus,
    }

    /// What to scale, and by what.
    pub struct FederatedHpaSpec {
        /// The template. Its kind needs the scale subresource.
        required scale_target_ref: LocalReference,
        /// The fewest replicas. Under a Duplicated placement this counts for each cluster.
        #[schemars(extend("default" = 1))]
        optional min_replicas: Option<i32>,
        /// The most replicas. Under a Duplicated placement this counts for each cluster.
        required max_replicas: i32,
        /// Each gives a replica count, and the highest wins. The default is 80% of the pods' CPU requests.
        optional metrics: Vec<MetricSpec>,
        /// How fast the count may change. Without it, the count at most doubles in one step, or rises to 4.
        optional behavior: Option<Behavior>,
    }

    /// How fast the count may change.
    pub struct Behavior {
        /// The rules for adding replicas.
        optional scale_up: ScalingRules,
        /// The rules for removing replicas.
        optional scale_down: ScalingRules,
    }

    /// The rules for one direction.
    pub struct ScalingRules {
        /// The count moves only as far as all recommendations of this many seconds agree.
        optional stabilization_window_seconds: Option<i32>,
        /// Max takes the policy that allows the largest change, Min the smallest, and Disabled allows none.
        optional select_policy: Option<String>,
        /// Limits on the rate of change.
        #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
        optional policies: Vec<ScalingPolicy>,
        /// How far a metric may be from its target without effect, such as 0.05 for 5%.
        optional tolerance: Option<Quantity>,
    }

    /// A limit on the rate of change.
    pub struct ScalingPolicy {
        /// The unit of the value: Pods or Percent.
        #[serde(rename = "type")]
        required type_: String,
        /// The largest change within the period.
        required value: i32,
        /// The length of the period.
        required period_seconds: i32,
    }

    /// The last decision.
    pub struct FederatedHpaStatus {
        /// The generation that this status describes.
        optional observed_generation: i64,
        /// When the template's replicas were last changed.
        optional last_scale_time: Option<Time>,
        /// The template's replicas before the decision.
        optional current_replicas: i32,
        /// The template's replicas after the decision.
        required desired_replicas: i32,
        /// What was measured, in the order of spec.metrics.
        #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
        optional current_metrics: Vec<MetricStatus>,
        /// AbleToScale, ScalingActive and ScalingLimited.
        #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
        optional conditions: Vec<Condition>,
    }
}

impl FederatedHpa {
    /// The kind.
    pub const GVK: Gvk = Gvk::fixed(API_VERSION, "FederatedHPA");
}

impl Kind for FederatedHpa {
    const GVKS: &'static [Gvk] = &[Self::GVK];
}

impl WithStatus for FederatedHpa {
    type Status = FederatedHpaStatus;
}

impl FederatedHpaSpec {
    /// The fewest replicas.
    pub fn min(&self) -> i32 {
        self.min_replicas.unwrap_or(1)
    }

    /// The spec with Kubernetes' default metric and rules. The window for scaling down is left to the manager's flag.
    #[must_use]
    pub fn defaulted(mut self) -> Self {
        if self.metrics.is_empty() {
            self.metrics.push(MetricSpec::usual());
        }
        if let Some(Behavior { scale_up, scale_down }) = &mut self.behavior {
            scale_up.stabilization_window_seconds.get_or_insert(0);
            scale_up.complete(&[("Pods", 4), ("Percent", 100)]);
            scale_down.complete(&[("Percent", 100)]);
        }
        self
    }
}

impl ScalingRules {
    fn complete(&mut self, policies: &[(&str, i32)]) {
        self.select_policy.get_or_insert_with(|| "Max".into());
        if self.policies.is_empty() {
            let policy = |&(unit, value): &(&str, i32)| ScalingPolicy { type_: unit.into(), value, period_seconds: 15 };
            self.policies = policies.iter().map(policy).collect();
        }
    }
}
