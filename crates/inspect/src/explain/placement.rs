//! Compares a policy's placement with its binding, and says why clusters are not chosen.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use flotilla_api::{
    Time,
    admission::default_propagation_policy,
    binding::{Binding, BindingSpec, SCHEDULED},
    conditions,
    moves::{Record, RoomLimits},
    policy::{ActivationPreference, PropagationSpec},
};
use flotilla_informer::Object;
use flotilla_placement::{ExclusionReason, Fleet, Options, decide};

use crate::{Problem, WorkloadState};

const SHORT_OF_ROOM: &str = "it passes the filters, but the scheduler found too little room";
const RESCHEDULE: &str = "; replicas stay where they are until the binding's spec.rescheduleTriggeredAt is set to now";

/// What of `policy` has not reached `binding`, and why.
pub(super) fn pending_change(policy: &PropagationSpec, binding: &BindingSpec) -> Option<Problem> {
    let mut wanted = policy.clone();
    let mut bound = PropagationSpec {
        placement: binding.placement.clone().unwrap_or_default(),
        failover: binding.failover.clone(),
        conflict_resolution: binding.conflict_resolution,
        ..policy.clone()
    };
    // Either side may not have got its defaults yet.
    default_propagation_policy(&mut wanted, "");
    default_propagation_policy(&mut bound, "");
    let suspension = binding.suspension.as_ref().map(|suspension| suspension.policy.clone());
    let preserves = [policy.preserve_resources_on_deletion, binding.preserve_resources_on_deletion];
    let (field, _) = [
        ("placement", binding.placement.is_none() || wanted.placement != bound.placement),
        ("failover", wanted.failover.map(|it| it.respelt()) != bound.failover.map(|it| it.respelt())),
        ("conflictResolution", wanted.conflict_resolution != bound.conflict_resolution),
        ("suspension", wanted.suspension.unwrap_or_default() != suspension.unwrap_or_default()),
        ("preserveResourcesOnDeletion", preserves[0].unwrap_or_default() != preserves[1].unwrap_or_default()),
    ]
    .into_iter()
    .find(|(_, differs)| *differs)?;
    let (why, remedy) = match policy.activation_preference {
        Some(ActivationPreference::Lazy) => (
            "the policy is Lazy, so its change waits for the template's next edit",
            "edit the template when the change is to take effect",
        ),
        _ => ("the manager has not passed the change on", WorkloadState::Pending.remedy()),
    };
    Some(Problem::new(format!("the binding's {field} differs from the policy's: {why}"), remedy))
}

/// Why each cluster that does not get the workload is left out.
pub(super) fn refusals(
    binding: &Binding,
    clusters: &[Arc<Object>],
    peers: &[Binding],
    options: &Options,
) -> Result<BTreeMap<String, String>> {
    let fleet = Fleet::read(clusters);
    let refused = |binding: &Binding| -> BTreeMap<String, ExclusionReason> {
        decide(binding, &fleet, peers, options).into_iter().flat_map(|decision| decision.refused).collect()
    };
    let mut rescheduled = binding.clone();
    rescheduled.status.last_scheduled_time = Some("2000-01-01T00:00:00Z".parse()?);
    rescheduled.spec.reschedule_triggered_at = Some(Time::now());
    rescheduled.metadata.generation = binding.metadata.generation.saturating_add(1);
    let (expected, refused_if_rescheduled) = (binding.spec.expected_clusters(), refused(&rescheduled));
    // Only the manager sees the members' nodes and quotas, so its own words go first.
    let RoomLimits(limits) = RoomLimits::read(&binding.metadata).unwrap_or_default();
    let is_unschedulable =
        conditions::find(&binding.status.conditions, SCHEDULED).is_some_and(|it| it.reason == "Unschedulable");
    let describe = |(name, refusal): (String, ExclusionReason)| {
        if matches!(refusal, ExclusionReason::NoShare | ExclusionReason::NotSelected) {
            if is_unschedulable {
                return (name, SHORT_OF_ROOM.into());
            } else if let Some(limit) = limits.get(&name) {
                return (name, format!("at the last scheduling it {limit}"));
            }
        }
        let would_gain = refusal == ExclusionReason::NoShare && !refused_if_rescheduled.contains_key(&name);
        (name, format!("{refusal}{}", if would_gain { RESCHEDULE } else { "" }))
    };
    Ok(refused(binding).into_iter().filter(|(name, _)| !expected.contains(name.as_str())).map(describe).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn pending(mut policy: Value, placement: Value) -> Option<String> {
        policy["resourceSelectors"] = json!([]);
        let binding = json!({"resource": {"apiVersion": "v1", "kind": "Pod", "name": "p"}, "placement": placement});
        pending_change(&from_value(policy).unwrap(), &from_value(binding).unwrap()).map(|problem| problem.what)
    }

    #[test]
    fn a_change_that_the_binding_lacks_is_reported_with_its_reason() {
        let on = |name: &str| json!({"clusterAffinity": {"clusterNames": [name]}});
        let lazy = json!({"placement": on("b"), "activationPreference": "Lazy"});
        assert!(pending(lazy, on("a")).unwrap().contains("placement differs from the policy's: the policy is Lazy"));
        assert!(pending(json!({"placement": on("b")}), on("a")).unwrap().contains("the manager has not"));
        assert_eq!(pending(json!({"placement": on("a")}), on("a")), None);
    }

    #[test]
    fn defaults_are_no_change() {
        let defaulted = json!({"spreadConstraints": [{"spreadByField": "cluster", "minGroups": 1}]});
        assert_eq!(pending(json!({"placement": {"spreadConstraints": [{}]}}), defaulted), None);
    }

    #[test]
    fn a_late_cluster_gets_the_hint_only_if_a_fresh_division_would_use_it() {
        let cluster = |name: &str| {
            let ready = json!({"type": "Ready", "status": "True", "reason": "R", "message": "",
                "lastTransitionTime": "2026-01-01T00:00:00Z"});
            let apis = json!([{"groupVersion": "v1", "resources": [{"name": "pods", "kind": "Pod"}]}]);
            let cluster = json!({"apiVersion": "cluster.karmada.io/v1alpha1", "kind": "Cluster",
                "metadata": {"name": name}, "spec": {"syncMode": "Push"},
                "status": {"conditions": [ready], "apiEnablements": apis}});
            Object::from_value(&cluster).unwrap()
        };
        let reason = |replicas: i32| {
            let weight = |name: &str, weight: i32| json!({"targetCluster": {"clusterNames": [name]}, "weight": weight});
            let placement = json!({"replicaScheduling": {"replicaSchedulingType": "Divided",
                "replicaDivisionPreference": "Weighted",
                "weightPreference": {"staticWeightList": [weight("a", 2), weight("b", 1)]}}});
            let scheduled = json!({"type": "Scheduled", "status": "True", "reason": "Success", "message": "",
                "lastTransitionTime": "2026-01-01T00:00:00Z"});
            let binding = json!({
                "metadata": {"labels": {flotilla_api::keys::POLICY_ID: "id"},
                    "annotations": {flotilla_api::keys::APPLIED_PLACEMENT: placement.to_string()}},
                "spec": {"resource": {"apiVersion": "v1", "kind": "Pod", "name": "p"}, "placement": placement,
                    "replicas": replicas, "clusters": [{"name": "a", "replicas": replicas}]},
                "status": {"conditions": [scheduled]}});
            let options = Options::default();
            refusals(&from_value(binding).unwrap(), &["a", "b"].map(cluster), &[], &options).unwrap()["b"].clone()
        };
        assert_eq!(reason(6), format!("{}{RESCHEDULE}", ExclusionReason::NoShare));
        assert_eq!(reason(1), ExclusionReason::NoShare.to_string());
    }
}
