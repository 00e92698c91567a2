//! The taints that policies give a Cluster.

use std::sync::Arc;

use flotilla_api::{
    Taint, Time,
    cluster::Cluster,
    conditions, is_label_key, is_label_value, keys,
    taint_policy::{ClusterTaintPolicy, ConditionTest, PolicyTaint},
};

/// The taints of `cluster` once each policy, the oldest first, has added and then removed its own.
pub(super) fn taints(cluster: &Cluster, policies: &[Arc<ClusterTaintPolicy>], now: Time) -> Vec<Taint> {
    let covers = |policy: &&Arc<ClusterTaintPolicy>| policy.spec.target_clusters.iter().all(|it| it.matches(cluster));
    let mut policies: Vec<_> = policies.iter().filter(covers).collect();
    policies.sort_by_key(|policy| (policy.metadata.creation_timestamp, &policy.metadata.name));

    let mut taints = cluster.spec.taints.clone();
    for ClusterTaintPolicy { spec, .. } in policies.into_iter().map(Arc::as_ref) {
        let (adds, removes) =
            (all_pass(&spec.add_on_conditions, cluster), all_pass(&spec.remove_on_conditions, cluster));
        for PolicyTaint { key, value, effect } in spec.taints.iter().filter(|taint| why_ignored(taint).is_none()) {
            let is_it = |taint: &Taint| taint.key == *key && taint.effect == *effect;
            if removes {
                taints.retain(|taint| !is_it(taint));
            } else if adds && !taints.iter().any(is_it) {
                taints.push(Taint {
                    key: key.clone(),
                    value: value.clone(),
                    effect: effect.clone(),
                    time_added: Some(now),
                });
            }
        }
    }
    // A taint that one policy removes and a later one adds stays as it is, or its time would change on every pass.
    let is_among = |all: &[Taint], taint: &Taint| all.iter().any(|it| it.key == taint.key && it.effect == taint.effect);
    let kept = cluster.spec.taints.iter().filter(|taint| is_among(&taints, taint));
    kept.chain(taints.iter().filter(|taint| !is_among(&cluster.spec.taints, taint))).cloned().collect()
}

/// The parts of `policy` that can never take effect, although Karmada's webhook lets them through.
pub(super) fn faults(policy: &ClusterTaintPolicy) -> Vec<String> {
    let spec = &policy.spec;
    let taints = spec.taints.iter().enumerate();
    let mut faults: Vec<_> = taints
        .filter_map(|(index, it)| Some(format!("spec.taints[{index}] is ignored: {}", why_ignored(it)?)))
        .collect();
    for (field, tests) in
        [("addOnConditions", &spec.add_on_conditions), ("removeOnConditions", &spec.remove_on_conditions)]
    {
        for test in tests.iter().filter(|test| !matches!(test.operator.as_str(), "In" | "NotIn")) {
            faults.push(format!("spec.{field} never holds: the operator {:?} is neither In nor NotIn", test.operator));
        }
        let is_status = |value: &&String| matches!(value.as_str(), "True" | "False" | "Unknown");
        for value in tests.iter().flat_map(|test| &test.status_values).filter(|value| !is_status(value)) {
            faults.push(format!("spec.{field} names the status {value:?}, but there are only True, False and Unknown"));
        }
    }
    let selector = spec.target_clusters.as_ref().and_then(|affinity| affinity.label_selector.as_ref());
    let invalid = selector.and_then(|selector| selector.validate().err());
    faults.extend(invalid.map(|cause| format!("spec.targetClusters.labelSelector matches nothing: {cause}")));
    faults
}

/// The hub would refuse an invalid taint, and with it those of all other policies.
fn why_ignored(taint: &PolicyTaint) -> Option<&'static str> {
    match (taint.key.as_str(), taint.effect.as_str()) {
        (keys::NOT_READY_TAINT | keys::UNREACHABLE_TAINT, Taint::NO_SCHEDULE) | (keys::FAILOVER_TAINT, _) => {
            Some("the controller cluster adds and removes that taint")
        }
        (key, _) if !is_label_key(key) || !is_label_value(&taint.value) => {
            Some("its key and value must be valid as a label's")
        }
        (_, Taint::NO_SCHEDULE | Taint::NO_EXECUTE) => None,
        _ => Some("its effect must be NoSchedule or NoExecute"),
    }
}

fn all_pass(tests: &[ConditionTest], cluster: &Cluster) -> bool {
    let passes = |test: &ConditionTest| {
        let Some(condition) = conditions::find(&cluster.status.conditions, &test.condition_type) else { return false };
        let is_listed = test.status_values.iter().any(|status| status == condition.status.as_str());
        matches!((test.operator.as_str(), is_listed), ("In", true) | ("NotIn", false))
    };
    !tests.is_empty() && tests.iter().all(passes)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;
    use crate::fixtures::cluster;

    fn ready(operator: &str, status: &str) -> Value {
        json!({"conditionType": "Ready", "operator": operator, "statusValues": [status]})
    }

    fn policy(age: i64, patch: Value) -> Arc<ClusterTaintPolicy> {
        let mut spec = json!({"taints": [{"key": "drain", "effect": "NoExecute"}]});
        json_patch::merge(&mut spec, &patch);
        from_value(json!({"metadata": {"creationTimestamp": Time::from_unix(-age)}, "spec": spec})).unwrap()
    }

    /// The second at which the taint of a Ready cluster was added, after a pass at second 9. A second pass changes nothing.
    fn added(is_tainted: bool, policies: &[Arc<ClusterTaintPolicy>]) -> Option<i64> {
        let mut cluster = Cluster::clone(&cluster("a", true, is_tainted));
        cluster.spec.taints = taints(&cluster, policies, Time::from_unix(9));
        assert_eq!(taints(&cluster, policies, Time::from_unix(10)), cluster.spec.taints);
        cluster.spec.taints.first().map(|taint| taint.time_added.unwrap().unix())
    }

    #[test]
    fn a_list_holds_if_it_has_tests_and_all_pass() {
        let absent = json!({"conditionType": "Absent", "operator": "NotIn", "statusValues": ["True"]});
        for (tests, holds) in [
            (json!([ready("In", "True")]), true),
            (json!([ready("In", "True"), ready("NotIn", "False")]), true),
            (json!([ready("In", "True"), ready("In", "False")]), false),
            (json!([ready("NotIn", "True")]), false),
            (json!([ready("Equal", "True")]), false),
            (json!([absent]), false),
            (json!([]), false),
        ] {
            assert_eq!(added(false, &[policy(1, json!({"addOnConditions": tests}))]), holds.then_some(9), "{tests}");
            assert_eq!(
                added(true, &[policy(1, json!({"removeOnConditions": tests}))]),
                (!holds).then_some(0),
                "{tests}"
            );
        }
    }

    #[test]
    fn the_newest_policy_decides_and_a_taint_keeps_its_time() {
        let adds = |age| policy(age, json!({"addOnConditions": [ready("In", "True")]}));
        let removes = |age| policy(age, json!({"removeOnConditions": [ready("In", "True")]}));
        assert_eq!(added(true, &[adds(1), removes(2)]), Some(0));
        assert_eq!(added(true, &[removes(1), adds(2)]), None);
    }

    #[test]
    fn what_cannot_take_effect_is_skipped_and_named() {
        let taint = |key: &str, effect: &str| json!({"taints": [{"key": key, "effect": effect}]});
        for (mut spec, fault) in [
            (taint("a", "PreferNoSchedule"), "its effect"),
            (taint("not a key", "NoSchedule"), "its key"),
            (taint(keys::NOT_READY_TAINT, "NoSchedule"), "the controller cluster"),
            (json!({"targetClusters": {"labelSelector": {"matchLabels": {"no key": "x"}}}}), "matches nothing"),
            (json!({"targetClusters": {"clusterNames": ["b"]}}), ""),
        ] {
            spec["addOnConditions"] = json!([ready("In", "True")]);
            let policy = policy(1, spec);
            let found = faults(&policy).concat();
            assert!(found.contains(fault) && found.is_empty() == fault.is_empty(), "{found}");
            assert_eq!(added(false, &[policy]), None, "{fault}");
        }
    }
}
