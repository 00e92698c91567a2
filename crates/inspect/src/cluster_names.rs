//! Finds names in policies that no Cluster has. The API accepts them, and they then select, exclude or suspend nothing.

use std::collections::BTreeSet;

use flotilla_api::{
    Gvk, Kind,
    binding::BindingSpec,
    cluster::Cluster,
    policy::{ClusterAffinity, OverridePolicy, Placement, PropagationPolicy, Suspension},
};
use flotilla_runtime::did_you_mean;
use serde::Deserialize;
use serde_json::Value;

use crate::Problem;

pub(crate) fn of(clusters: &[Cluster]) -> Vec<&str> {
    clusters.iter().map(|cluster| cluster.metadata.name.as_str()).collect()
}

/// The names in a propagation policy that are none of `clusters`.
pub(crate) fn in_policy(placement: &Placement, suspension: Option<&Suspension>, clusters: &[&str]) -> Vec<Problem> {
    let terms = &placement.cluster_affinities;
    let overflows = terms.iter().flat_map(|term| &term.overflow_affinities).map(|overflow| &overflow.affinity);
    let affinities = placement.cluster_affinity.iter().chain(terms.iter().map(|term| &term.affinity)).chain(overflows);
    let weights = placement.replica_scheduling.iter().flat_map(|scheduling| &scheduling.weight_preference);
    let weighted = weights.flat_map(|weights| &weights.static_weight_list).flat_map(|it| names(&it.target_cluster));
    let suspended = suspension.into_iter().flat_map(|it| &it.dispatching_on_clusters).flat_map(|it| &it.cluster_names);
    let listed = affinities
        .flat_map(names)
        .chain(weighted.map(|(_, name)| ("staticWeightList", name)))
        .chain(suspended.map(|name| ("suspension", name)));
    unknown(listed, "", clusters)
}

/// The same for what a binding has taken from its policy.
pub(crate) fn in_binding(spec: &BindingSpec, clusters: &[&str]) -> Vec<Problem> {
    let suspension = spec.suspension.as_ref().map(|suspension| &suspension.policy);
    spec.placement.iter().flat_map(|placement| in_policy(placement, suspension, clusters)).collect()
}

/// The same for an override policy.
pub(crate) fn in_override(policy: &OverridePolicy, clusters: &[&str]) -> Vec<Problem> {
    let metadata = &policy.metadata;
    let owner = format!("{} {}: ", OverridePolicy::gvk(&metadata.namespace).kind(), metadata.name);
    unknown(targets(policy), &owner, clusters)
}

/// The same for a file's document, as warnings. There are none unless it is a valid policy.
pub(crate) fn in_document(document: &Value, clusters: &[&str]) -> Vec<String> {
    let Some(gvk) = Gvk::of(document) else { return Vec::new() };
    let problems = if PropagationPolicy::GVKS.contains(&gvk) {
        let policy = PropagationPolicy::deserialize(document);
        policy.map(|it| in_policy(&it.spec.placement, it.spec.suspension.as_ref(), clusters))
    } else if OverridePolicy::GVKS.contains(&gvk) {
        OverridePolicy::deserialize(document).map(|policy| unknown(targets(&policy), "", clusters))
    } else {
        return Vec::new();
    };
    let name = document["metadata"]["name"].as_str().unwrap_or_default();
    problems.into_iter().flatten().map(|problem| format!("{} {name}: {}", gvk.kind(), problem.what)).collect()
}

fn targets(policy: &OverridePolicy) -> impl Iterator<Item = (&'static str, &String)> {
    policy.spec.rules().filter_map(|(target, _)| target).flat_map(names)
}

fn names(affinity: &ClusterAffinity) -> impl Iterator<Item = (&'static str, &String)> {
    let excluded = affinity.exclude.iter().map(|name| ("exclude", name));
    affinity.cluster_names.iter().map(|name| ("clusterNames", name)).chain(excluded)
}

fn unknown<'a>(
    listed: impl Iterator<Item = (&'static str, &'a String)>,
    owner: &str,
    clusters: &[&str],
) -> Vec<Problem> {
    let unknown: BTreeSet<_> = listed.filter(|(_, name)| !clusters.contains(&name.as_str())).collect();
    let problem = |(field, name): (&str, &String)| {
        let suggestion = did_you_mean(name, clusters.iter().copied());
        let what = format!("{owner}{field} lists {name}, which is no Cluster{suggestion}");
        Problem::new(what, "fix the name, or join that cluster")
    };
    unknown.into_iter().map(problem).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_file_is_told_the_nearest_name() {
        let policy = json!({"apiVersion": "policy.karmada.io/v1alpha1", "kind": "OverridePolicy", "metadata": {"name": "p"},
            "spec": {"overrideRules": [{"targetCluster": {"clusterNames": ["east", "wets"]}, "overriders": {}}]}});
        let warning = r#"OverridePolicy p: clusterNames lists wets, which is no Cluster; did you mean "west"?"#;
        assert_eq!(in_document(&policy, &["east", "west"]), [warning]);
    }

    #[test]
    fn every_field_that_names_clusters_is_checked() {
        let spec = json!({
            "resource": {"apiVersion": "v1", "kind": "Pod", "name": "p"},
            "suspension": {"dispatchingOnClusters": {"clusterNames": ["a", "s"]}},
            "placement": {
                "clusterAffinities": [{"affinityName": "n", "clusterNames": ["a", "c"], "exclude": ["a", "e"]}],
                "replicaScheduling": {"weightPreference": {"staticWeightList": [
                    {"targetCluster": {"clusterNames": ["a", "w"]}, "weight": 1}]}}},
        });
        let rules = json!([{"targetCluster": {"exclude": ["a", "o"]}, "overriders": {}}]);
        let policy = from_value(json!({"metadata": {"name": "site"}, "spec": {"overrideRules": rules}})).unwrap();
        let found = [in_binding(&from_value(spec).unwrap(), &["a"]), in_override(&policy, &["a"])].concat();
        let found: Vec<_> = found.iter().map(|it| it.what.trim_end_matches(", which is no Cluster")).collect();
        let expected = [
            "clusterNames lists c",
            "exclude lists e",
            "staticWeightList lists w",
            "suspension lists s",
            "ClusterOverridePolicy site: exclude lists o",
        ];
        assert_eq!(found, expected);
    }
}
