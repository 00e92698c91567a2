//! The metrics of a FederatedHPA: their targets in the spec, and their values in the status.

use super::LocalReference;
use crate::{LabelSelector, Quantity, wire::wire_structs};

wire_structs! {
    /// One metric and its target.
    pub struct MetricSpec {
        /// Resource, ContainerResource, Pods or Object. Only the field of that name is set.
        #[serde(rename = "type")]
        required type_: String,
        /// What the pods use of a resource.
        optional resource: Option<ResourceMetric>,
        /// What one container of each pod uses of a resource.
        optional container_resource: Option<ContainerMetric>,
        /// A custom metric of each pod.
        optional pods: Option<CustomMetric>,
        /// A custom metric of one object, summed over the members.
        optional object: Option<ObjectMetric>,
        /// Not supported.
        optional external: Option<CustomMetric>,
    }

    /// What the pods use of a resource.
    pub struct ResourceMetric {
        /// The resource, such as cpu.
        required name: String,
        /// What to keep it at.
        required target: MetricTarget,
    }

    /// What one container of each pod uses of a resource.
    pub struct ContainerMetric {
        /// The container.
        required container: String,
        /// The resource and its target.
        inline resource: ResourceMetric,
    }

    /// A metric from the custom metrics API.
    pub struct CustomMetric {
        /// Which metric.
        required metric: MetricName,
        /// What to keep it at.
        required target: MetricTarget,
    }

    /// A custom metric of one object.
    pub struct ObjectMetric {
        /// The object, on each member.
        required described_object: LocalReference,
        /// The metric and its target.
        inline custom: CustomMetric,
    }

    /// Names a custom metric.
    pub struct MetricName {
        /// Its name.
        required name: String,
        /// Chooses among its series.
        optional selector: Option<LabelSelector>,
    }

    /// What to keep a metric at.
    pub struct MetricTarget {
        /// Utilization, AverageValue or Value.
        #[serde(rename = "type")]
        required type_: String,
        /// The amount that the type names.
        inline amount: MetricValue,
    }

    /// An amount of a metric.
    pub struct MetricValue {
        /// The amount in all.
        optional value: Option<Quantity>,
        /// The amount for each pod.
        optional average_value: Option<Quantity>,
        /// The amount as a percentage of the pods' requests.
        optional average_utilization: Option<i32>,
    }

    /// What was measured of one metric. It has only a type if the metric could not be read.
    pub struct MetricStatus {
        /// As in the spec.
        #[serde(rename = "type")]
        required type_: String,
        /// For the type Resource.
        optional resource: Option<ResourceStatus>,
        /// For the type ContainerResource.
        optional container_resource: Option<ContainerStatus>,
        /// For the type Pods.
        optional pods: Option<CustomStatus>,
        /// For the type Object.
        optional object: Option<ObjectStatus>,
        /// Never set.
        optional external: Option<CustomStatus>,
    }

    /// What the pods use of a resource.
    pub struct ResourceStatus {
        /// The resource.
        required name: String,
        /// What was measured.
        required current: MetricValue,
    }

    /// What one container of each pod uses of a resource.
    pub struct ContainerStatus {
        /// The container.
        required container: String,
        /// The resource and its use.
        inline resource: ResourceStatus,
    }

    /// The value of a custom metric.
    pub struct CustomStatus {
        /// Which metric.
        required metric: MetricName,
        /// What was measured.
        required current: MetricValue,
    }

    /// The value of a custom metric of one object.
    pub struct ObjectStatus {
        /// The object.
        required described_object: LocalReference,
        /// The metric and its value.
        inline custom: CustomStatus,
    }
}

impl MetricSpec {
    /// The metric of an autoscaler that names none.
    pub(crate) fn usual() -> Self {
        let amount = MetricValue { average_utilization: Some(80), ..MetricValue::default() };
        let cpu = ResourceMetric { name: "cpu".into(), target: MetricTarget { type_: "Utilization".into(), amount } };
        Self { type_: "Resource".into(), resource: Some(cpu), ..Self::default() }
    }
}
