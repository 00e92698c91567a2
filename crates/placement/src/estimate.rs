//! What only the manager knows of a member's room: its nodes, its quotas, and replicas that are on their way to it.

use flotilla_api::binding::Binding;
use flotilla_api::cluster::Cluster;

use crate::demand::{Amounts, PodSet};
use crate::fleet::{Fleet, FleetCluster};
use crate::options::Options;
use crate::request::Request;
use crate::{filter, trigger};

/// Looks into members.
pub trait Estimator {
    /// How many more times `unit` fits into `namespace` of `cluster`.
    fn estimate(&self, cluster: &Cluster, namespace: &str, unit: &[PodSet]) -> Estimate;
}

/// For those who see only the hub: it knows nothing beyond each Cluster's status.
impl Estimator for () {
    fn estimate(&self, _: &Cluster, _: &str, _: &[PodSet]) -> Estimate {
        Estimate::default()
    }
}

/// One member's room for one workload. By default nothing is known, and the Cluster's status alone decides.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Estimate {
    /// Each of these bounds the room.
    pub limits: Vec<Limit>,
    /// Whether the limits count every node, so that the Cluster's resource models can only be less exact.
    pub replaces_models: bool,
    /// What is promised to replicas that the Cluster's resource summary does not show yet.
    pub reserved: Amounts,
    /// Whether the member's nodes or quotas are about to be known.
    pub is_pending: bool,
}

/// A bound on a member's room.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    /// How many more replicas, or sets of components, fit.
    pub room: i64,
    /// Where they fit, such as "within its ResourceQuota team".
    pub scope: String,
    /// Whether it is particular to this workload or namespace, and so cannot be guessed from the Cluster's status.
    pub is_particular: bool,
}

impl Estimate {
    pub(crate) fn tightest(&self) -> Option<&Limit> {
        self.limits.iter().min_by_key(|limit| limit.room)
    }
}

impl Fleet {
    /// This fleet with the estimates that scheduling `binding` needs. Most bindings need none.
    #[must_use]
    pub fn estimated(mut self, binding: &Binding, options: &Options, estimator: &dyn Estimator) -> Self {
        let request = Request::new(binding, &self, &[], options).filter(|_| trigger::is_in_scope(binding, options));
        let Some(request) = request.filter(|it| it.needs_room() && trigger::trigger(it).is_some()) else { return self };
        let (affinities, unit) = (request.open_affinities(), request.unit());
        let estimate = |member: &FleetCluster| {
            let is_wanted = member.readable && filter::tier_of(&affinities, &member.cluster).is_ok();
            is_wanted.then(|| estimator.estimate(&member.cluster, &binding.spec.resource.namespace, unit))
        };
        let estimates = Vec::from_iter(self.clusters.iter().map(estimate));
        for (member, estimate) in self.clusters.iter_mut().zip(estimates) {
            member.estimate = estimate.unwrap_or_default();
        }
        self
    }

    /// Whether a cluster's estimate is about to be known. Until then, a decision may count room that is not there.
    pub fn awaits_estimate(&self) -> bool {
        self.clusters.iter().any(|member| member.estimate.is_pending)
    }
}

#[cfg(test)]
mod tests {
    use flotilla_api::moves::{Record, RoomLimits};
    use serde_json::json;

    use super::*;
    use crate::fixtures::{Hub, cluster, divided};

    fn limited(room: i64) -> Estimate {
        let limit = Limit { room, scope: "within its quota".into(), is_particular: true };
        Estimate { limits: vec![limit], ..Estimate::default() }
    }

    #[test]
    fn an_estimate_bounds_its_own_cluster_and_says_why() {
        let mut hub = Hub::new([cluster("a", 9), cluster("b", 3)], 5, divided("dynamic"));
        hub.estimates.insert("a".into(), limited(1));
        assert_eq!(hub.run(), "Unschedulable");
        assert!(hub.message().ends_with("a (it can hold 1 within its quota); b (it can hold 3)."), "{}", hub.message());

        hub.estimates.insert("a".into(), limited(2));
        assert_eq!(hub.run(), "a:2 b:3 Success");
        let recorded = RoomLimits::read(&hub.binding.metadata).unwrap();
        assert_eq!(json!(recorded), json!({"a": "had room for 2 more within its quota"}));

        hub.estimates.insert("a".into(), limited(0));
        assert_eq!(hub.run(), "a:2 b:3 Success", "running replicas need no further room");
        hub.estimates.clear();
        assert_eq!(hub.edit(json!({"replicas": 9})).run(), "a:5 b:4 Success");
        assert_eq!(RoomLimits::read(&hub.binding.metadata), None);
    }

    #[test]
    fn only_a_binding_that_needs_a_clusters_room_awaits_its_estimate() {
        let on_b = crate::fixtures::merged(divided("dynamic"), json!({"clusterAffinity": {"clusterNames": ["b"]}}));
        for (placement, wanted) in [(divided("dynamic"), true), (divided("static"), false), (on_b, false)] {
            let mut hub = Hub::new([cluster("a", 9), cluster("b", 9)], 2, placement);
            hub.estimates.insert("a".into(), Estimate { is_pending: true, ..Estimate::default() });
            assert_eq!(hub.fleet().awaits_estimate(), wanted);
            hub.run();
            assert!(!hub.fleet().awaits_estimate(), "it is placed");
        }
    }

    #[test]
    fn a_whole_set_goes_where_it_fits_and_its_target_names_the_components() {
        let one_cluster = json!({"spreadConstraints": [{"spreadByField": "cluster", "minGroups": 1, "maxGroups": 1}]});
        let mut hub = Hub::new([cluster("a", 90), cluster("b", 9)], 0, one_cluster);
        let components = |workers| json!([{"name": "leader", "replicas": 1}, {"name": "worker", "replicas": workers}]);
        hub.estimates.insert("a".into(), limited(0));
        assert_eq!(hub.edit(json!({"components": components(3)})).run(), "b:0 Success");
        assert_eq!(json!(hub.binding.spec.clusters), json!([{"name": "b", "components": components(3)}]));
        hub.edit(json!({"components": components(4)})).run();
        assert_eq!(json!(hub.binding.spec.clusters[0].components), components(4));

        hub.binding.spec.clusters[0].components.clear();
        assert_eq!(hub.reconcile(), 0, "a schema that prunes them must cause no loop");

        hub.estimates = [("b".into(), limited(0))].into();
        assert_eq!(hub.edit(json!({"placement": divided("aggregated")})).run(), "b:0 Success", "it fills b itself");
    }
}
