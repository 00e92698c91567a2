//! Targets that a relabelling has put outside the limit of their binding's namespace.

use flotilla_api::{AppliedLimits, ClusterLimit, binding::Binding};

use crate::fleet::Fleet;

/// The limit by which the binding's placement is narrowed.
pub(crate) fn of(binding: &Binding) -> Option<ClusterLimit> {
    AppliedLimits::of(&binding.metadata).present(&ClusterLimit::namespace_of_binding(binding))
}

/// The binding's clusters that its limit is known to exclude.
pub(crate) fn excluded_targets(binding: &Binding, fleet: &Fleet) -> Vec<String> {
    let Some(limit) = of(binding) else { return Vec::new() };
    let targets = binding.spec.clusters.iter().filter_map(|target| fleet.get(&target.name));
    let excluded = targets.filter(|it| it.readable && !it.is_leaving() && limit.excludes(&it.cluster.metadata.labels));
    excluded.map(|member| member.name().into()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixtures::{Hub, cluster, divided, merged};

    #[test]
    fn divided_replicas_leave_a_cluster_that_is_relabelled_out_of_the_limit() {
        let env = |value| json!({"metadata": {"labels": {"env": value}}});
        let mut hub = Hub::new(["a", "b"].map(|name| merged(cluster(name, 9), env("dev"))), 4, divided("static"));
        let limit = ClusterLimit::new("shop", "env=dev");
        limit.narrow(hub.binding.spec.placement.as_mut().unwrap());
        assert_eq!(hub.run(), "a:2 b:2 Success");
        assert_eq!(hub.edit_cluster("b", env("prod")).run(), "a:2 b:2 Success", "a policy's own selector moves none");

        AppliedLimits::record(&mut hub.binding.metadata, Some(&limit));
        assert_eq!(hub.run(), "a:4 Success");
        assert!(AppliedLimits::of(&hub.binding.metadata).has_dropped("b"));

        assert_eq!(hub.edit_cluster("a", env("prod")).run(), "a:4 NoClusterFit");
        assert!(!AppliedLimits::of(&hub.binding.metadata).has_dropped("a"));
    }
}
