//! Which replicas a rebalance keeps, and for how long.

use std::collections::BTreeMap;

use flotilla_api::{
    Time,
    binding::{AggregatedStatusItem, Binding, TargetCluster},
    job,
    moves::{KeptReplicas, Record},
};

/// Records the replicas of each copy that works, before `rescheduleTriggeredAt` is set to `triggered_at`.
pub(crate) fn record(binding: &mut Binding, triggered_at: Time) {
    // An earlier rebalance may still be keeping replicas.
    let mut spec = binding.spec.clone();
    spec.keep_replicas(binding.metadata.annotation(KeptReplicas::KEY));
    // A Job's share is work to be done once, which two clusters must not both have.
    let is_kept = |target: &TargetCluster| {
        let works = binding.report_of(&target.name).is_some_and(AggregatedStatusItem::is_working);
        works && target.replicas > 0 && !job::is_job(&binding.spec.resource.gvk())
    };
    let clusters: BTreeMap<_, _> = spec.clusters.into_iter().filter(is_kept).map(|it| (it.name, it.replicas)).collect();
    let kept = (!clusters.is_empty()).then_some(KeptReplicas { triggered_at, clusters });
    KeptReplicas::store(&mut binding.metadata, kept.as_ref());
}

/// The record that `binding` should have now. A cluster that is being unjoined keeps nothing.
pub(super) fn still_kept(binding: &Binding, is_joined: impl Fn(&str) -> bool) -> Option<KeptReplicas> {
    let spec = &binding.spec;
    let mut kept = KeptReplicas::read(&binding.metadata)?;
    kept.clusters.retain(|name, _| is_joined(name));
    let gains = |target: &&TargetCluster| target.replicas > kept.clusters.get(&target.name).copied().unwrap_or(0);
    let is_healthy = |it: &TargetCluster| binding.report_of(&it.name).is_some_and(AggregatedStatusItem::is_healthy);

    let is_scheduled = binding.status.scheduler_observed_generation == binding.metadata.generation;
    let has_arrived = binding.has_current_reports() && spec.clusters.iter().filter(gains).all(is_healthy);
    let is_over = has_arrived || (is_scheduled && kept.beyond(spec).is_empty());
    (!is_over && spec.reschedule_triggered_at == Some(kept.triggered_at)).then_some(kept)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    /// A Deployment that is rebalanced from 12 replicas on `a` to 6 each on `a` and `b`, where they are healthy.
    fn binding(patch: Value) -> Binding {
        let kept = json!({"triggeredAt": Time::from_unix(5), "clusters": {"a": 12}});
        let mut binding = json!({
            "metadata": {"generation": 3, "annotations": {KeptReplicas::KEY: kept.to_string()}},
            "spec": {
                "resource": {"apiVersion": "apps/v1", "kind": "Deployment"}, "rescheduleTriggeredAt": Time::from_unix(5),
                "replicas": 12, "clusters": [{"name": "a", "replicas": 6}, {"name": "b", "replicas": 6}],
            },
            "status": {"schedulerObservedGeneration": 3},
        });
        json_patch::merge(&mut binding, &with_b("Healthy"));
        json_patch::merge(&mut binding, &patch);
        from_value(binding).unwrap()
    }

    fn with_b(health: &str) -> Value {
        let items = json!([{"clusterName": "a", "health": "Healthy"}, {"clusterName": "b", "health": health}]);
        json!({"status": {"aggregatedStatus": items}})
    }

    #[test]
    fn replicas_are_kept_until_the_added_ones_are_healthy() {
        let outdated = json!([{"type": "FullyApplied", "status": "True", "observedGeneration": 2}]);
        let unmoved = json!([{"name": "a", "replicas": 12}]);
        for (patch, is_kept) in [
            (json!({}), false),
            (with_b("Unhealthy"), true),
            (json!({"status": {"conditions": outdated}}), true),
            (json!({"spec": {"clusters": unmoved}, "status": {"schedulerObservedGeneration": 2}}), true),
            (json!({"spec": {"clusters": unmoved}, "status": {"conditions": outdated}}), false),
            (json!({"spec": {"rescheduleTriggeredAt": Time::from_unix(9)}, "status": {"conditions": outdated}}), false),
        ] {
            assert_eq!(still_kept(&binding(patch.clone()), |_| true).is_some(), is_kept, "{patch}");
        }
        assert_eq!(still_kept(&binding(with_b("Unhealthy")), |name| name != "a"), None);
    }

    #[test]
    fn only_copies_that_work_are_recorded_and_a_second_rebalance_keeps_what_the_first_kept() {
        let job = json!({"spec": {"resource": {"apiVersion": "batch/v1", "kind": "Job"}}});
        for (patch, wanted) in
            [(json!({}), json!({"a": 12, "b": 6})), (with_b("Unhealthy"), json!({"a": 12})), (job, Value::Null)]
        {
            let mut binding = binding(patch);
            record(&mut binding, Time::from_unix(9));
            assert_eq!(json!(KeptReplicas::read(&binding.metadata).map(|kept| kept.clusters)), wanted);
        }
    }
}
