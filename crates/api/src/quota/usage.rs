//! What a binding's replicas use in total.

use serde::Deserialize;

use super::Charge;
use crate::{
    ResourceList,
    binding::{Binding, BindingSpec},
};

/// What one binding uses, by quota key. It can be decoded from the binding's JSON.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(from = "Binding")]
pub struct Usage {
    /// Of the replicas in `spec.clusters`. Karmada's webhook counts the same requests.
    pub scheduled: ResourceList,
    /// Also of evicted replicas that have no replacement yet, so that no other workload takes their part of a quota.
    pub reserved: ResourceList,
}

impl Usage {
    /// The usage of `binding`.
    pub fn of(binding: &Binding) -> Self {
        let (spec, charge) = (&binding.spec, Charge::of(binding));
        Self {
            scheduled: charge.times(units(spec, spec.clusters.iter().map(|target| target.replicas))),
            reserved: charge.times(units(spec, binding.shares_to_keep().into_iter())),
        }
    }
}

impl From<Binding> for Usage {
    fn from(binding: Binding) -> Self {
        Self::of(&binding)
    }
}

/// The sum of `lists`, resource by resource.
pub fn total<'a>(lists: impl IntoIterator<Item = &'a ResourceList>) -> ResourceList {
    let mut sum = ResourceList::new();
    for (name, amount) in lists.into_iter().flatten() {
        *sum.entry(name.clone()).or_default() += *amount;
    }
    sum
}

/// `shares` has the replicas of each cluster. A workload with components runs one whole set in each.
fn units(spec: &BindingSpec, shares: impl Iterator<Item = i32>) -> i64 {
    shares.map(|replicas| if spec.components.is_empty() { replicas.max(0).into() } else { 1 }).sum()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::moves::{LastEviction, Record};

    #[test]
    fn pods_and_limits_are_counted_and_a_record_only_raises() {
        let requirements = json!({"resourceRequest": {"cpu": "1"}});
        let components = json!([{"name": "x", "replicas": 3, "replicaRequirements": requirements}, {"replicas": 1}]);
        for (mut spec, record, wanted) in [
            (json!({}), "", json!({"count/pods": "2"})),
            (json!({}), r#"{"limits.cpu":"3"}"#, json!({"count/pods": "2", "limits.cpu": "6"})),
            (
                json!({"replicaRequirements": requirements}),
                r#"{"cpu":"1m"}"#,
                json!({"count/pods": "2", "cpu": "2", "limits.cpu": "2"}),
            ),
            (
                json!({"components": components}),
                r#"{"limits.cpu":"5"}"#,
                json!({"count/pods": "4", "cpu": "3", "limits.cpu": "5"}),
            ),
        ] {
            spec["clusters"] = json!([{"name": "a", "replicas": 2}]);
            let binding = json!({"metadata": {"annotations": {Charge::KEY: record}}, "spec": spec});
            assert_eq!(json!(serde_json::from_value::<Usage>(binding).unwrap().scheduled), wanted, "{spec}");
        }
    }

    #[test]
    fn replicas_components_and_evictions_are_counted() {
        let request = |cpu: &str| json!({"resourceRequest": {"cpu": cpu, "memory": "0"}});
        let clusters = json!([{"name": "a", "replicas": 2}, {"name": "b", "replicas": 1}]);
        let evicted = |at: &str, clusters: &Value| {
            json!({"replicaRequirements": request("1"), "clusters": clusters,
                "gracefulEvictionTasks": [{"fromCluster": "c", "creationTimestamp": at}]})
        };
        let time = "2026-01-01T00:00:00Z";
        let record = json!({"clusters": ["c"], "time": time, "cause": "", "shares": [2, 1, 4]}).to_string();
        let components = json!([
            {"name": "x", "replicas": 2, "replicaRequirements": request("1")},
            {"name": "y", "replicas": 1, "replicaRequirements": request("500m")},
            {"name": "z", "replicas": 9},
        ]);
        for (spec, scheduled, reserved) in [
            (json!({"replicaRequirements": request("100m"), "clusters": clusters}), "300m", "300m"),
            (json!({"replicaRequirements": request("100m"), "replicas": 3}), "", ""),
            (json!({"replicaRequirements": request("-1"), "clusters": clusters}), "", ""),
            (json!({"clusters": clusters}), "", ""),
            (json!({"components": components, "clusters": [{"name": "a"}, {"name": "b"}]}), "5", "5"),
            (evicted(time, &clusters), "3", "7"),
            (evicted(time, &json!([{"name": "a", "replicas": 7}])), "7", "7"),
            (evicted(time, &json!([{"name": "a", "replicas": 8}])), "8", "8"),
            // The record is of an earlier eviction.
            (evicted("2026-01-01T00:00:01Z", &clusters), "3", "3"),
        ] {
            let binding = json!({"metadata": {"annotations": {LastEviction::KEY: record}}, "spec": spec});
            let usage: Usage = serde_json::from_value(binding).unwrap();
            let text = |list: &ResourceList| list.get("cpu").map(ToString::to_string).unwrap_or_default();
            assert_eq!([text(&usage.scheduled), text(&usage.reserved)], [scheduled, reserved], "{spec}");
        }
    }
}
