//! How many objects a change takes off a member in all.
//!
//! A scheduler works through bindings one by one, so the first deletions arrive long before the last. The policies and
//! the Cluster already show the whole change.

use std::collections::HashSet;

use flotilla_api::{
    binding::Binding,
    cluster::Cluster,
    keys,
    policy::{PropagationPolicy, PropagationSpec, ReplicaSchedulingType},
};
use flotilla_hub::{Bindings, Store, Works};

use super::ledger::Batch;
use crate::{
    deletion::{admits, is_evicted},
    view::named_binding,
};

/// The objects of `batch`, those that will follow them off `cluster`, and the dependencies that only they need there.
pub(super) fn objects_leaving(
    works: &Works,
    bindings: &Bindings,
    policies: &Store<PropagationPolicy>,
    cluster: &Cluster,
    batch: &Batch,
) -> usize {
    let (mut leaving, mut dependencies) = (HashSet::new(), Vec::new());
    let works = works.in_cluster(&cluster.metadata.name);
    for work in works.iter().filter(|work| !batch.earlier.contains(work.key())) {
        let Some(key) = named_binding(work) else { continue };
        if batch.new.contains(work.key()) {
            leaving.insert(key);
            continue;
        }
        let Some(binding) = bindings.get(&key).found().and_then(|it| it.read().ok()) else { continue };
        if work.annotation(keys::DELETION_REASON).is_some() || !is_deleted_by_a_move(&binding) {
            continue;
        }
        let policy = binding.metadata.claiming_policy().and_then(|policy| policies.get(&policy).found());
        if binding.spec.placement.is_none() {
            dependencies.push(binding);
        } else if will_leave(&binding, policy.and_then(|policy| policy.spec().ok()).as_ref(), cluster) {
            leaving.insert(key);
        }
    }
    let follows = |dependency: &&Binding| {
        let parents = dependency.spec.required_by.iter();
        let here = parents.filter(|parent| parent.clusters.iter().any(|target| target.name == cluster.metadata.name));
        let mut here = here.map(|parent| flotilla_api::ObjectKey::new(&parent.namespace, &parent.name)).peekable();
        here.peek().is_some() && here.all(|parent| leaving.contains(&parent))
    };
    leaving.len().max(batch.new.len()) + dependencies.iter().filter(follows).count()
}

fn is_deleted_by_a_move(binding: &Binding) -> bool {
    !binding.metadata.is_deleting()
        && !binding.spec.resource.gvk().holds_data()
        && binding.spec.preserve_resources_on_deletion != Some(true)
}

/// Whether `binding` has lost `cluster`, or will once it is scheduled by `policy` as that is now.
fn will_leave(binding: &Binding, policy: Option<&PropagationSpec>, cluster: &Cluster) -> bool {
    let spec = &binding.spec;
    if is_evicted(binding, cluster) {
        return false;
    }
    if !spec.expected_clusters().contains(cluster.metadata.name.as_str()) {
        return binding.is_placed();
    }
    let wanted = match policy {
        Some(policy) if policy.activation_preference.is_none() => Some(&policy.placement),
        Some(_) => spec.placement.as_ref(),
        None => None,
    };
    let Some(wanted) = wanted.filter(|_| !spec.suspends_scheduling()) else { return false };
    // Divided replicas stay where they are when only the Cluster changes.
    let is_divided = spec.is_workload() && wanted.scheduling_type() == ReplicaSchedulingType::Divided;
    let applied = binding.metadata.annotation(keys::APPLIED_PLACEMENT).and_then(|text| serde_json::from_str(text).ok());
    !admits(wanted, cluster) && (!is_divided || applied.is_none_or(|applied| admits(&applied, cluster)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn placement(label: &str, scheduling: &str) -> Value {
        json!({"clusterAffinity": {"labelSelector": {"matchLabels": {label: "yes"}}},
            "replicaScheduling": {"replicaSchedulingType": scheduling}})
    }

    /// Whether a binding that was scheduled to `on` by the label `applied` leaves a cluster labelled `prod`.
    fn leaves(on: &str, scheduling: &str, applied: &str, policy: Option<Value>) -> bool {
        let applied = placement(applied, scheduling);
        let binding = json!({"metadata": {"annotations": {keys::APPLIED_PLACEMENT: applied.to_string()}},
            "spec": {"resource": {"apiVersion": "v1", "kind": "Pod", "name": "p"}, "replicas": 1,
                "placement": applied, "clusters": [{"name": on}]}});
        let cluster = json!({"metadata": {"name": "a", "labels": {"prod": "yes"}}, "spec": {"syncMode": "Push"}});
        let policy = policy.map(|policy| from_value(policy).unwrap());
        will_leave(&from_value(binding).unwrap(), policy.as_ref(), &from_value(cluster).unwrap())
    }

    #[test]
    fn the_policy_and_the_cluster_tell_before_the_scheduler_does() {
        let policy = |label, scheduling| json!({"resourceSelectors": [], "placement": placement(label, scheduling)});
        let mut lazy = policy("typo", "Duplicated");
        lazy["activationPreference"] = json!("Lazy");
        for (on, scheduling, applied, policy, wanted) in [
            ("a", "Duplicated", "prod", Some(policy("prod", "Duplicated")), false),
            ("b", "Duplicated", "prod", Some(policy("prod", "Duplicated")), true),
            ("a", "Duplicated", "prod", Some(policy("typo", "Duplicated")), true),
            ("a", "Divided", "prod", Some(policy("typo", "Divided")), true),
            ("a", "Duplicated", "lost", Some(policy("lost", "Duplicated")), true),
            ("a", "Divided", "lost", Some(policy("lost", "Divided")), false),
            ("a", "Duplicated", "prod", Some(lazy), false),
            ("a", "Duplicated", "lost", None, false),
        ] {
            assert_eq!(leaves(on, scheduling, applied, policy.clone()), wanted, "{on} {applied} {policy:?}");
        }
    }
}
