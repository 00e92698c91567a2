//! How much more a cluster can hold, by its resource summary, its resource models and its estimate.

use flotilla_api::admission::{default_cluster, default_resource_models};
use flotilla_api::cluster::{Cluster, ClusterSpec, ResourceSummary};
use flotilla_api::{ResourceList, Time};

use crate::demand::{Amounts, PODS, PodSet, amount};
use crate::estimate::Estimate;
use crate::packing::{Host, MAX_SIMULATED, pack};

const PODS_PER_MODEL_NODE: i64 = 110;

/// How many more times `unit` fits. `None` when the cluster has reported no summary.
///
/// `use_models` counts the nodes of the resource models where there are any.
pub(crate) fn room(cluster: &Cluster, estimate: &Estimate, unit: &[PodSet], use_models: bool) -> Option<i32> {
    let summary = cluster.status.resource_summary.as_ref()?;
    let mut total = PodSet::total(unit);
    total.entry(PODS.into()).or_insert(1);
    let grades = (use_models && !estimate.replaces_models).then(|| grades(cluster, summary)).flatten();
    let is_graded = |name: &String| grades.iter().flatten().any(|(node, _)| node.0.contains_key(name));
    if !total.keys().all(|name| summary.allocatable.contains_key(name) || is_graded(name)) {
        return Some(0);
    }
    // For one pod the models replace the summary, but they know of no reservations.
    let is_left_to_models = |name| is_one_pod(unit) && is_graded(name) && !estimate.reserved.contains_key(name);
    let summed = total.iter().filter(|(name, _)| !is_left_to_models(*name));
    let by_summary = summed.map(|(name, each)| free(summary, &estimate.reserved, name) / each);
    let by_models = grades.as_ref().map(|grades| room_in_grades(grades, unit));
    let least = by_summary.chain(by_models).chain(estimate.tightest().map(|limit| limit.room)).min()?;
    Some(i32::try_from(least).unwrap_or(i32::MAX))
}

fn is_one_pod(unit: &[PodSet]) -> bool {
    matches!(unit, [set] if set.pods == 1)
}

/// A cluster may report any count of nodes. One pod is packed once for each grade and multiplied. Several pods may
/// span nodes, so they are packed into a bounded number of them.
fn room_in_grades(grades: &[(ModelNode, i64)], unit: &[PodSet]) -> i64 {
    if is_one_pod(unit) {
        let in_grade = |(node, count): &(ModelNode, i64)| pack(&[node], &[], unit).units.saturating_mul(*count);
        return grades.iter().map(in_grade).fold(0, i64::saturating_add);
    }
    let nodes = grades.iter().flat_map(|(node, count)| (0..*count).map(move |_| node));
    pack(&Vec::from_iter(nodes.take(MAX_SIMULATED as usize)), &[], unit).units
}

/// A node that is as small as its grade allows.
struct ModelNode(Amounts);

impl Host for &ModelNode {
    /// Models say nothing of the resources that they do not grade, such as GPUs. The summary bounds those.
    fn free(&self, resource: &str) -> i64 {
        self.0.get(resource).copied().unwrap_or(if resource == PODS { PODS_PER_MODEL_NODE } else { i64::MAX })
    }

    fn admits(&self, _: &PodSet) -> bool {
        true
    }
}

/// One node of each grade, with the number of such nodes; lowest grade first.
fn grades(cluster: &Cluster, summary: &ResourceSummary) -> Option<Vec<(ModelNode, i64)>> {
    let counts = &summary.allocatable_modelings;
    if counts.is_empty() || counts.iter().any(|modeling| modeling.count < 0) {
        return None;
    }
    let own = &cluster.spec.resource_models;
    let resource_models = if own.is_empty() { default_resource_models() } else { own.clone() };
    let mut spec = ClusterSpec { resource_models, ..ClusterSpec::default() };
    default_cluster(&mut spec, Time::default());

    let mut grades = Vec::new();
    for model in spec.resource_models {
        let of_grade = counts.iter().filter(|modeling| modeling.grade == model.grade);
        let count = of_grade.map(|modeling| modeling.count).fold(0, i64::saturating_add);
        if count > 0 {
            let least = model.ranges.iter().map(|range| (range.name.clone(), amount(&range.name, range.min)));
            grades.push((ModelNode(least.collect()), count));
        }
    }
    Some(grades)
}

fn free(summary: &ResourceSummary, reserved: &Amounts, resource: &str) -> i64 {
    let of = |list: &ResourceList| list.get(resource).copied().unwrap_or_default();
    let unused = amount(resource, of(&summary.allocatable) - of(&summary.allocated) - of(&summary.allocating));
    unused.saturating_sub(reserved.get(resource).copied().unwrap_or(0)).max(0)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{Limit, fixtures::typed};

    fn cluster(models: Value, counts: Value) -> Cluster {
        typed(json!({"spec": {"resourceModels": models}, "status": {"resourceSummary": {
            "allocatable": {"cpu": "10", "memory": "40Gi", "pods": "100"},
            "allocated": {"cpu": "1500m", "pods": "8"},
            "allocating": {"cpu": "500m", "pods": "2"},
            "allocatableModelings": counts,
        }}}))
    }

    fn room(cluster: &Cluster, request: Value) -> Option<i32> {
        super::room(cluster, &Estimate::default(), &replica(request), true)
    }

    fn replica(request: Value) -> [PodSet; 1] {
        [PodSet::replicas(&typed(json!({"replicaRequirements": {"resourceRequest": request}})), 1)]
    }

    #[test]
    fn the_scarcest_resource_in_the_summary_decides() {
        let plain = cluster(Value::Null, Value::Null);
        for (request, expected) in [
            (Value::Null, 90),
            (json!({"cpu": "10m", "memory": "0"}), 90),
            (json!({"cpu": "300m"}), 26),
            (json!({"cpu": "300m", "memory": "8Gi"}), 5),
            (json!({"example.com/gpu": "1"}), 0),
        ] {
            assert_eq!(room(&plain, request.clone()), Some(expected), "{request}");
        }
        assert_eq!(room(&Cluster::default(), Value::Null), None);
    }

    #[test]
    fn default_models_apply_to_a_cluster_that_has_none() {
        let modelled = cluster(Value::Null, json!([{"grade": 1, "count": 4}, {"grade": 2, "count": 3}]));
        let request = json!({"cpu": "1500m"});
        assert_eq!(room(&modelled, request.clone()), Some(3));
        assert_eq!(super::room(&modelled, &Estimate::default(), &replica(request), false), Some(5));
    }

    #[test]
    fn the_lowest_grade_promises_nothing() {
        let grade = |grade, min| json!({"grade": grade, "ranges": [{"name": "cpu", "min": min, "max": "8"}]});
        let counts = json!([{"grade": 0, "count": i64::MAX}, {"grade": 1, "count": 1}]);
        assert_eq!(room(&cluster(json!([grade(1, "4"), grade(0, "2")]), counts), json!({"cpu": "1"})), Some(4));
    }

    #[test]
    fn components_count_in_whole_sets() {
        let part =
            |replicas, cpu| json!({"replicas": replicas, "replicaRequirements": {"resourceRequest": {"cpu": cpu}}});
        let components = PodSet::components(&typed(json!({"components": [part(1, "1500m"), part(2, "250m")]})));
        let sets = |cluster| super::room(cluster, &Estimate::default(), &components, true);
        let plain = cluster(Value::Null, Value::Null);
        assert_eq!(sets(&plain), Some(4));

        let modelled = cluster(Value::Null, json!([{"grade": 1, "count": 9}, {"grade": 2, "count": 2}]));
        assert_eq!(sets(&modelled), Some(2));
    }

    #[test]
    fn the_summary_counts_what_the_models_do_not_grade() {
        let mut modelled = cluster(Value::Null, json!([{"grade": 2, "count": 3}]));
        let request = json!({"cpu": "500m", "example.com/gpu": "2"});
        assert_eq!(room(&modelled, request.clone()), Some(0));
        let summary = modelled.status.resource_summary.as_mut().unwrap();
        summary.allocatable.insert("example.com/gpu".into(), "9".parse().unwrap());
        assert_eq!(room(&modelled, request), Some(4));
    }

    #[test]
    fn the_least_of_the_summary_the_models_and_the_estimate_counts() {
        let modelled = cluster(Value::Null, json!([{"grade": 2, "count": 3}]));
        let limit = |room| vec![Limit { room, scope: String::new(), is_particular: false }];
        for (estimate, wanted) in [
            (Estimate::default(), 6),
            (Estimate { limits: limit(2), ..Estimate::default() }, 2),
            (Estimate { limits: limit(7), ..Estimate::default() }, 6),
            (Estimate { limits: limit(7), replaces_models: true, ..Estimate::default() }, 7),
            (Estimate { limits: limit(99), replaces_models: true, ..Estimate::default() }, 8),
            (Estimate { reserved: [("cpu".into(), 5000)].into(), ..Estimate::default() }, 3),
        ] {
            let room = super::room(&modelled, &estimate, &replica(json!({"cpu": "1"})), true);
            assert_eq!(room, Some(wanted), "{estimate:?}");
        }
    }
}
