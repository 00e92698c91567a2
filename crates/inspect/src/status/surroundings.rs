//! What `status` has to read besides Clusters and bindings.

use std::time::{Duration, Instant};

use flotilla_api::{cluster::Cluster, policy::OverridePolicy};
use flotilla_informer::ListOptions;

use crate::commands::{
    cluster_names,
    diagnosis::Problem,
    hub::Hub,
    leader::Leader,
    namespaces::{self, Refused},
};

/// How often `--watch` reads the Leases again, and how often the rest, which for all namespaces includes every Work.
const LEADER_PERIOD: Duration = Duration::from_secs(5);
const PERIOD: Duration = Duration::from_secs(30);

pub(super) struct Surroundings {
    pub(super) leader: Leader,
    pub(super) namespaces: Vec<Refused>,
    overrides: Vec<Problem>,
    leader_read: Instant,
    read: Instant,
}

impl Surroundings {
    /// Of `namespace`, or else of all. What the reader has no right to is left out: no row's state depends on it.
    pub(super) async fn read(hub: &Hub, namespace: Option<&str>, clusters: &[Cluster]) -> Self {
        let joined: Vec<_> = clusters.iter().map(|cluster| cluster.metadata.name.as_str()).collect();
        let (namespaces, scope) = match namespace {
            Some(namespace) => {
                (namespaces::refusals(hub, namespace, &joined).await, ListOptions::all().in_namespace(namespace))
            }
            None => (namespaces::all_refusals(hub).await, ListOptions::all()),
        };
        let mut overrides = Vec::new();
        for (gvk, scope) in [(OverridePolicy::CLUSTER_GVK, ListOptions::all()), (OverridePolicy::GVK, scope)] {
            let policies = hub.list(&gvk, &scope).await.unwrap_or_default();
            overrides.extend(policies.iter().flat_map(|policy| cluster_names::in_override(policy, &joined)));
        }
        let (leader, now) = (Leader::find(hub).await, Instant::now());
        Self { leader, namespaces: namespaces.unwrap_or_default(), overrides, leader_read: now, read: now }
    }

    /// Reads again what is due.
    pub(super) async fn refresh(&mut self, hub: &Hub, namespace: Option<&str>, clusters: &[Cluster]) {
        if self.read.elapsed() > PERIOD {
            *self = Self::read(hub, namespace, clusters).await;
        } else if self.leader_read.elapsed() > LEADER_PERIOD {
            (self.leader, self.leader_read) = (Leader::find(hub).await, Instant::now());
        }
    }

    pub(super) fn problems(&self) -> impl Iterator<Item = Problem> {
        self.leader.problem().into_iter().chain(self.overrides.iter().cloned())
    }
}
