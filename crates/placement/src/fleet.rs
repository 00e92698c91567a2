//! The clusters to choose from.

use std::sync::Arc;

use flotilla_api::cluster::{COMPLETE_API_ENABLEMENTS, Cluster, INVALID_API_ENABLEMENTS};
use flotilla_api::{Gvk, ObjectMeta, Time, conditions};
use flotilla_informer::Object;

use crate::estimate::Estimate;

/// Every Cluster on the hub. It must be complete: a target that it lacks counts as gone.
#[derive(Clone, Debug, Default)]
pub struct Fleet {
    /// Sorted by name.
    pub(crate) clusters: Vec<FleetCluster>,
}

/// One cluster of a [`Fleet`].
#[derive(Clone, Debug)]
pub struct FleetCluster {
    pub(crate) cluster: Arc<Cluster>,
    /// False for a Cluster that could not be decoded; `cluster` then holds its name and deletion mark only.
    pub readable: bool,
    /// Its room for the binding at hand.
    pub(crate) estimate: Estimate,
}

/// What a cluster has said about one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Api {
    Served,
    Missing,
    /// Not listed, but discovery failed for some groups.
    Unknown,
    /// The cluster has listed no API at all.
    Unreported,
}

impl FleetCluster {
    /// Reads a Cluster object, even one that cannot be decoded.
    pub fn read(object: &Object) -> Self {
        if let Ok(cluster) = object.memo::<Cluster>() {
            return cluster.into();
        }
        let deletion_timestamp = object.is_deleting().then(Time::default);
        let metadata = ObjectMeta { name: object.name().into(), deletion_timestamp, ..ObjectMeta::default() };
        Self { readable: false, ..Arc::new(Cluster { metadata, ..Cluster::default() }).into() }
    }

    pub(crate) fn name(&self) -> &str {
        &self.cluster.metadata.name
    }

    /// Whether the cluster is being unjoined.
    pub fn is_leaving(&self) -> bool {
        self.cluster.metadata.is_deleting()
    }

    /// Whether the cluster has listed any API.
    pub fn has_reported_apis(&self) -> bool {
        !self.cluster.status.api_enablements.is_empty()
    }

    /// Karmada's agent sets only the second condition.
    pub(crate) fn has_partial_apis(&self) -> bool {
        let reported = &self.cluster.status.conditions;
        conditions::is_true(reported, INVALID_API_ENABLEMENTS)
            || conditions::find(reported, COMPLETE_API_ENABLEMENTS).is_some_and(|complete| !complete.is_true())
    }

    pub(crate) fn api(&self, kind: &Gvk) -> Api {
        if self.cluster.status.serves(kind) {
            Api::Served
        } else if !self.has_reported_apis() {
            Api::Unreported
        } else if self.has_partial_apis() {
            Api::Unknown
        } else {
            Api::Missing
        }
    }
}

impl From<Arc<Cluster>> for FleetCluster {
    fn from(cluster: Arc<Cluster>) -> Self {
        Self { cluster, readable: true, estimate: Estimate::default() }
    }
}

impl Fleet {
    /// Reads Cluster objects. One that cannot be decoded stays in the fleet, as a cluster of which nothing is known.
    pub fn read(clusters: &[Arc<Object>]) -> Self {
        Self::of(clusters.iter().map(|object| FleetCluster::read(object)).collect())
    }

    /// The fleet of these clusters.
    pub fn of(mut clusters: Vec<FleetCluster>) -> Self {
        clusters.sort_by(|a, b| a.name().cmp(b.name()));
        Self { clusters }
    }

    /// The cluster of that name.
    pub fn get(&self, name: &str) -> Option<&FleetCluster> {
        self.clusters.get(self.clusters.binary_search_by(|member| member.name().cmp(name)).ok()?)
    }

    /// Whether the cluster is being unjoined or is gone.
    pub(crate) fn has_lost(&self, name: &str) -> bool {
        self.get(name).is_none_or(FleetCluster::is_leaving)
    }
}

impl FromIterator<Arc<Cluster>> for Fleet {
    fn from_iter<I: IntoIterator<Item = Arc<Cluster>>>(clusters: I) -> Self {
        Self::of(clusters.into_iter().map(FleetCluster::from).collect())
    }
}
