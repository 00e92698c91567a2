//! The actions that Remedies ask for in one Cluster.

use std::{collections::BTreeSet, sync::Arc};

use flotilla_api::{
    cluster::Cluster,
    conditions,
    remedy::{ConditionMatch, MatchOperator, Remedy, RemedySpec},
};

/// The actions of all Remedies that apply, sorted, each once.
pub(super) fn actions(cluster: &Cluster, remedies: &[Arc<Remedy>]) -> Vec<String> {
    let applying = remedies.iter().map(|remedy| &remedy.spec).filter(|spec| applies(spec, cluster));
    applying.flat_map(|spec| spec.actions.iter().cloned()).collect::<BTreeSet<_>>().into_iter().collect()
}

fn applies(spec: &RemedySpec, cluster: &Cluster) -> bool {
    let passes = |test: &ConditionMatch| {
        conditions::find(&cluster.status.conditions, &test.condition_type).is_some_and(|condition| {
            (condition.status.as_str() == test.condition_status) == (test.operator == MatchOperator::Equal)
        })
    };
    spec.cluster_affinity.iter().all(|affinity| affinity.cluster_names.contains(&cluster.metadata.name))
        && spec.decision_matches.iter().all(|cases| cases.iter().flat_map(|it| &it.cluster_condition_match).any(passes))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::fixtures::cluster;

    #[test]
    fn a_remedy_applies_to_its_clusters_while_any_case_holds() {
        let case = |type_: &str, operator: &str, status: &str| json!({"clusterConditionMatch": {"conditionType": type_, "operator": operator, "conditionStatus": status}});
        for (mut spec, applies) in [
            (json!({}), true),
            (json!({"clusterAffinity": {"clusterNames": ["a"]}}), true),
            (json!({"clusterAffinity": {}}), false),
            (json!({"decisionMatches": []}), false),
            (json!({"decisionMatches": [{}]}), false),
            (json!({"decisionMatches": [case("Ready", "Equal", "False"), case("Ready", "Equal", "True")]}), true),
            (json!({"decisionMatches": [case("Ready", "NotEqual", "False")]}), true),
            (json!({"decisionMatches": [case("Ready", "NotEqual", "True")]}), false),
            (json!({"decisionMatches": [case("Absent", "NotEqual", "True")]}), false),
        ] {
            spec["actions"] = json!(["b", "a"]);
            let remedies: Vec<_> = from_value(json!([{"spec": {"actions": ["b"]}}, {"spec": spec}])).unwrap();
            let wanted: &[&str] = if applies { &["a", "b"] } else { &["b"] };
            assert_eq!(actions(&cluster("a", true, false), &remedies), wanted, "{spec}");
        }
    }
}
