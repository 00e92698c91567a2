//! The spec that a joined Cluster should have.

use flotilla_api::{
    ConditionStatus, Taint, Time, admission,
    cluster::{COMPLETE_API_ENABLEMENTS, Cluster, ClusterSpec, ClusterStatus, READY},
    conditions,
    keys::{CLUSTER_FINALIZER, NOT_READY_TAINT, UNREACHABLE_TAINT},
};

/// Whether the Cluster has been reconciled before.
pub(super) fn has_joined(cluster: &Cluster) -> bool {
    cluster.metadata.finalizers.iter().any(|finalizer| finalizer == CLUSTER_FINALIZER)
}

/// The spec with the taint that readiness calls for and, on a `standalone` hub, with its defaults.
pub(super) fn wanted_spec(cluster: &Cluster, standalone: bool, now: Time) -> ClusterSpec {
    let mut spec = cluster.spec.clone();
    if standalone {
        if spec.resource_models.is_empty() && !has_joined(cluster) {
            spec.resource_models = admission::default_resource_models();
        }
        admission::default_cluster(&mut spec, now);
    }
    let wanted = health_taint(&cluster.status);
    spec.taints.retain(|taint| !is_health_taint(taint) || Some(taint.key.as_str()) == wanted);
    if let Some(key) = wanted
        && !spec.taints.iter().any(is_health_taint)
    {
        let effect = Taint::NO_SCHEDULE.into();
        spec.taints.push(Taint { key: key.into(), effect, time_added: Some(now), ..Taint::default() });
    }
    spec
}

fn is_health_taint(taint: &Taint) -> bool {
    taint.effect == Taint::NO_SCHEDULE && matches!(taint.key.as_str(), NOT_READY_TAINT | UNREACHABLE_TAINT)
}

fn health_taint(status: &ClusterStatus) -> Option<&'static str> {
    match conditions::find(&status.conditions, READY).map(|ready| ready.status) {
        Some(ConditionStatus::True) if !awaits_its_apis(status) => None,
        Some(ConditionStatus::Unknown) => Some(UNREACHABLE_TAINT),
        _ => Some(NOT_READY_TAINT),
    }
}

/// Karmada's scheduler looks at a new cluster once, when its taint goes, and must find the APIs listed then.
fn awaits_its_apis(status: &ClusterStatus) -> bool {
    status.api_enablements.is_empty()
        && conditions::find(&status.conditions, COMPLETE_API_ENABLEMENTS).is_some_and(|complete| !complete.is_true())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn cluster(spec: Value, conditions: Value) -> Cluster {
        serde_json::from_value(json!({"spec": spec, "status": {"conditions": conditions}})).unwrap()
    }

    #[test]
    fn the_taint_follows_readiness_and_leaves_others_alone() {
        let ready = |status: &str| json!({"type": "Ready", "status": status});
        let cases = [
            (json!([]), Some(NOT_READY_TAINT)),
            (json!([ready("False")]), Some(NOT_READY_TAINT)),
            (json!([ready("Unknown")]), Some(UNREACHABLE_TAINT)),
            (json!([ready("True")]), None),
            (json!([ready("True"), {"type": "CompleteAPIEnablements", "status": "Unknown"}]), Some(NOT_READY_TAINT)),
        ];
        for (conditions, wanted) in cases {
            for earlier in [NOT_READY_TAINT, UNREACHABLE_TAINT] {
                let taints =
                    json!([{"key": NOT_READY_TAINT, "effect": "NoExecute"}, {"key": earlier, "effect": "NoSchedule"}]);
                let mut cluster = cluster(json!({"taints": taints}), conditions.clone());
                cluster.spec = wanted_spec(&cluster, false, Time::from_unix(1));
                assert_eq!(cluster.spec.taints[0].effect, "NoExecute");
                let ours: Vec<_> = cluster.spec.taints[1..].iter().map(|taint| taint.key.as_str()).collect();
                assert_eq!(ours, Vec::from_iter(wanted), "{conditions}");
                assert_eq!(wanted_spec(&cluster, false, Time::from_unix(2)), cluster.spec);
            }
        }
    }

    #[test]
    fn only_a_new_cluster_on_a_standalone_hub_gets_resource_models() {
        let mut cluster = cluster(json!({"zone": "z"}), json!([]));
        let now = Time::from_unix(1);
        assert_eq!(wanted_spec(&cluster, false, now).resource_models, []);
        assert_eq!(wanted_spec(&cluster, true, now).resource_models.len(), 9);
        cluster.metadata.finalizers.push(CLUSTER_FINALIZER.into());
        let spec = wanted_spec(&cluster, true, now);
        assert_eq!((spec.resource_models, spec.zones), (vec![], vec!["z".to_owned()]));
    }
}
