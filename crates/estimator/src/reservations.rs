//! Replicas that were scheduled to a member, and have no pods there yet.
//!
//! They are read from the bindings, so a restart forgets none.

use std::{collections::BTreeSet, iter::repeat};

use flotilla_api::{
    Time,
    binding::{Binding, TargetCluster},
    moves::{LastEviction, Record},
};
use flotilla_hub::{Index, Store};
use flotilla_informer::Object;
use flotilla_placement::PodSet;
use serde::Deserialize;

/// Replicas that have no pods after this many seconds are not about to get any.
const LIFETIME: i64 = 300;

#[derive(Clone)]
pub(crate) struct Reservation {
    pub(crate) namespace: String,
    pub(crate) pods: PodSet,
    cluster: String,
    until: Time,
}

/// The reservations of one binding. Every estimate reads them, so they are kept with the cached object.
#[derive(Deserialize)]
#[serde(from = "Binding")]
struct Reserved(Vec<Reservation>);

impl From<Binding> for Reserved {
    fn from(binding: Binding) -> Self {
        // The descheduler gives replicas to a cluster without the scheduler.
        let moved = LastEviction::read(&binding.metadata).map(|last| last.time);
        let Some(since) = binding.status.last_scheduled_time.max(moved) else { return Self(Vec::new()) };
        let (namespace, until) = (&binding.spec.resource.namespace, since.plus_seconds(LIFETIME));
        let pods = binding.spec.clusters.iter().flat_map(|it| repeat(&it.name).zip(unstarted(&binding, it)));
        Self(
            pods.map(|(name, pods)| Reservation { namespace: namespace.clone(), pods, cluster: name.clone(), until })
                .collect(),
        )
    }
}

impl Reserved {
    fn in_cluster(&self, cluster: &str, now: Time) -> Vec<Reservation> {
        self.0.iter().filter(|it| it.cluster == cluster && now < it.until).cloned().collect()
    }
}

/// The bindings by the clusters in which they lack pods.
pub(crate) struct Reservations(Index<Binding>);

impl Reservations {
    pub(crate) fn new(bindings: &Store<Binding>) -> Self {
        Self(bindings.index_with_status(|binding: &Object| {
            let reserved = binding.decode().into_iter().flat_map(|Reserved(all)| all);
            BTreeSet::from_iter(reserved.map(|reservation| reservation.cluster)).into_iter().collect()
        }))
    }

    pub(crate) fn in_cluster(&self, cluster: &str, now: Time) -> Vec<Reservation> {
        let mut bindings = self.0.get(cluster);
        // First fit depends on the order.
        bindings.sort_by(|a, b| a.key().cmp(b.key()));
        bindings.iter().filter_map(|it| it.memo::<Reserved>().ok()).flat_map(|it| it.in_cluster(cluster, now)).collect()
    }
}

/// The pods of `target`'s share that the member has yet to create. Those that exist are counted as pods.
fn unstarted(binding: &Binding, target: &TargetCluster) -> Vec<PodSet> {
    let (spec, report) = (&binding.spec, binding.report_of(&target.name));
    let is_healthy = report.is_some_and(|report| report.is_healthy());
    if binding.metadata.is_deleting() || (is_healthy && binding.has_current_reports()) {
        return Vec::new();
    }
    if !spec.components.is_empty() && target.replicas == 0 {
        return if is_healthy { Vec::new() } else { PodSet::components(spec) };
    }
    let counted = |field: &str| report?.status.as_ref()?[field].as_i64();
    let created = counted("replicas").or_else(|| counted("active")).unwrap_or(0);
    let lacking = i64::from(target.replicas).saturating_sub(created.max(0));
    Vec::from_iter((lacking > 0).then(|| PodSet::replicas(spec, lacking)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn reserved_pods(spec: Value, mut report: Value, is_current: bool, age: i64) -> i64 {
        report["clusterName"] = json!("a");
        let status = json!({"lastScheduledTime": Time::from_unix(0), "aggregatedStatus": [report],
            "schedulerObservedGeneration": if is_current { 2 } else { 1 }});
        let reserved: Reserved =
            from_value(json!({"metadata": {"generation": 2}, "spec": spec, "status": status})).unwrap();
        reserved.in_cluster("a", Time::from_unix(age)).iter().map(|reservation| reservation.pods.pods).sum()
    }

    #[test]
    fn only_replicas_without_pods_are_reserved() {
        let spec = json!({"clusters": [{"name": "a", "replicas": 8}, {"name": "b", "replicas": 1}]});
        let five = json!({"health": "Healthy", "status": {"replicas": 5}});
        for (report, is_current, age, wanted) in [
            (json!({}), true, 0, 8),
            (json!({}), true, LIFETIME, 0),
            (five, false, 0, 3),
            (json!({"health": "Unhealthy", "status": {"replicas": 10}}), true, 0, 0),
            (json!({"status": {"active": 2}}), true, 0, 6),
            (json!({"health": "Healthy"}), true, 0, 0),
        ] {
            assert_eq!(reserved_pods(spec.clone(), report.clone(), is_current, age), wanted, "{report}");
        }
    }

    #[test]
    fn components_are_reserved_until_they_are_healthy() {
        let spec = json!({"clusters": [{"name": "a"}], "components": [{"replicas": 1}, {"replicas": 3}]});
        assert_eq!(reserved_pods(spec.clone(), json!({}), true, 0), 4);
        assert_eq!(reserved_pods(spec, json!({"health": "Healthy"}), false, 0), 0);
    }
}
