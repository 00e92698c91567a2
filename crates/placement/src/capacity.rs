//! How many more replicas a cluster can hold, by its resource summary or its resource models.

use std::collections::BTreeMap;

use flotilla_api::admission::{default_cluster, default_resource_models};
use flotilla_api::binding::Component;
use flotilla_api::cluster::{Cluster, ClusterSpec, ResourceSummary};
use flotilla_api::{Quantity, ResourceList, Time};

const PODS: &str = "pods";
const PODS_PER_MODEL_NODE: i64 = 110;
/// Bounds the simulation of components. The count only ranks clusters, so more than this makes no difference.
const MAX_SIMULATED: i64 = 10_000;

/// Positive amounts by resource: cpu in millicores, the rest in whole units.
type Amounts = BTreeMap<String, i64>;

/// Room for replicas that each ask for `request`. `None` when the cluster has reported no summary.
pub(crate) fn for_replicas(cluster: &Cluster, request: Option<&ResourceList>, use_models: bool) -> Option<i32> {
    let summary = cluster.status.resource_summary.as_ref()?;
    let slots = free(summary, PODS);
    let Some(request) = request.map(amounts) else { return Some(narrow(slots)) };
    let fitting = match model_nodes(cluster, summary).filter(|_| use_models) {
        Some(grades) => {
            let in_grade = |(node, count): &(Amounts, i64)| fit_on_node(node, &request).saturating_mul(*count);
            grades.iter().map(in_grade).fold(0, i64::saturating_add)
        }
        None => fit_in_summary(summary, &request),
    };
    Some(narrow(slots.min(fitting)))
}

/// Room for whole sets of `components`. `None` when the cluster has reported no summary.
pub(crate) fn for_components(cluster: &Cluster, components: &[Component], use_models: bool) -> Option<i32> {
    let summary = cluster.status.resource_summary.as_ref()?;
    let parts: Vec<(Amounts, i64)> = components.iter().filter(|part| part.replicas > 0).map(demand).collect();
    let pods: i64 = parts.iter().map(|(_, replicas)| replicas).sum();
    if pods == 0 {
        return Some(narrow(free(summary, PODS)));
    }

    let mut per_set = Amounts::new();
    for (request, replicas) in &parts {
        for (resource, amount) in request {
            let total = per_set.entry(resource.clone()).or_default();
            *total = total.saturating_add(amount.saturating_mul(*replicas));
        }
    }
    let sets = (free(summary, PODS) / pods).min(fit_in_summary(summary, &per_set));
    Some(narrow(match model_nodes(cluster, summary).filter(|_| use_models) {
        Some(grades) => pack(&grades, &parts, sets.min(MAX_SIMULATED)),
        None => sets,
    }))
}

fn demand(component: &Component) -> (Amounts, i64) {
    let request = component.replica_requirements.as_ref().map(|needs| amounts(&needs.resource_request));
    (request.unwrap_or_default(), component.replicas.into())
}

/// Puts set after set on the first nodes with room, and returns how many of at most `limit` fitted whole.
fn pack(grades: &[(Amounts, i64)], parts: &[(Amounts, i64)], limit: i64) -> i64 {
    let copies = |(node, count): &(Amounts, i64)| vec![node.clone(); (*count).min(MAX_SIMULATED) as usize];
    let mut nodes: Vec<Amounts> = grades.iter().flat_map(copies).take(MAX_SIMULATED as usize).collect();
    // Nodes only fill up, so each part goes on where it left off.
    let mut cursors = vec![0; parts.len()];
    for packed in 0..limit {
        for ((request, replicas), cursor) in parts.iter().zip(&mut cursors) {
            let mut homeless = *replicas;
            while homeless > 0 {
                let Some(node) = nodes.get_mut(*cursor) else { return packed };
                let housed = fit_on_node(node, request).min(homeless);
                for (resource, free) in node {
                    let each = if resource == PODS { 1 } else { request.get(resource).copied().unwrap_or(0) };
                    *free = free.saturating_sub(each.saturating_mul(housed)).max(0);
                }
                homeless -= housed;
                *cursor += usize::from(homeless > 0);
            }
        }
    }
    limit
}

/// One node of each grade, as small as the grade allows, with the number of such nodes; lowest grade first.
fn model_nodes(cluster: &Cluster, summary: &ResourceSummary) -> Option<Vec<(Amounts, i64)>> {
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
            let mut node = amounts(&model.ranges.into_iter().map(|range| (range.name, range.min)).collect());
            node.insert(PODS.into(), PODS_PER_MODEL_NODE);
            grades.push((node, count));
        }
    }
    Some(grades)
}

fn fit_on_node(node: &Amounts, request: &Amounts) -> i64 {
    let free = |resource: &str| node.get(resource).copied().unwrap_or(0);
    request.iter().map(|(resource, each)| free(resource) / each).fold(free(PODS), i64::min)
}

fn fit_in_summary(summary: &ResourceSummary, request: &Amounts) -> i64 {
    request.iter().map(|(resource, each)| free(summary, resource) / each).fold(i64::MAX, i64::min)
}

fn free(summary: &ResourceSummary, resource: &str) -> i64 {
    let of = |list: &ResourceList| list.get(resource).copied().unwrap_or_default();
    amount(resource, of(&summary.allocatable) - of(&summary.allocated) - of(&summary.allocating)).max(0)
}

fn amounts(list: &ResourceList) -> Amounts {
    let all = list.iter().map(|(resource, quantity)| (resource.clone(), amount(resource, *quantity)));
    all.filter(|(_, amount)| *amount > 0).collect()
}

fn amount(resource: &str, quantity: Quantity) -> i64 {
    if resource == "cpu" { quantity.milli_value() } else { quantity.value() }
}

fn narrow(count: i64) -> i32 {
    i32::try_from(count).unwrap_or(i32::MAX)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::fixtures::typed;

    fn cluster(models: Value, counts: Value) -> Cluster {
        typed(json!({"spec": {"resourceModels": models}, "status": {"resourceSummary": {
            "allocatable": {"cpu": "10", "memory": "40Gi", "pods": "100"},
            "allocated": {"cpu": "1500m", "pods": "8"},
            "allocating": {"cpu": "500m", "pods": "2"},
            "allocatableModelings": counts,
        }}}))
    }

    fn room(cluster: &Cluster, request: Value) -> Option<i32> {
        for_replicas(cluster, typed::<Option<ResourceList>>(request).as_ref(), true)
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
        assert_eq!(for_replicas(&modelled, Some(&typed(request)), false), Some(5));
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
        let components: Vec<Component> = typed(json!([part(1, "1500m"), part(2, "250m")]));
        assert_eq!(for_components(&cluster(Value::Null, Value::Null), &components, true), Some(4));

        let modelled = cluster(Value::Null, json!([{"grade": 1, "count": 9}, {"grade": 2, "count": 2}]));
        assert_eq!(for_components(&modelled, &components, true), Some(2));
    }
}
