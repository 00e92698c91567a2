//! The inputs of a status report that are polled and not watched: Leases, Namespaces and override policies.

use std::time::{Duration, Instant};

use flotilla_api::{cluster::Cluster, policy::OverridePolicy};
use flotilla_informer::ListOptions;

use crate::{
    HubReader, Problem, cluster_names,
    leader::ManagerState,
    namespaces::{self, RefusedNamespace},
    reader::within,
};

/// How often a watch reads the Leases again, and how often the rest, which for all namespaces includes every Work.
const LEADER_PERIOD: Duration = Duration::from_secs(5);
const PERIOD: Duration = Duration::from_secs(30);

pub(super) struct Polled {
    pub(super) leader: ManagerState,
    pub(super) namespaces: Vec<RefusedNamespace>,
    pub(super) overrides: Vec<Problem>,
    leader_read: Instant,
    read: Instant,
}

impl Polled {
    /// Reads `namespace`, or else all. What the user may not read is left out: no row's state depends on it.
    pub(super) async fn read(hub: &HubReader, namespace: Option<&str>, clusters: &[Cluster]) -> Self {
        let joined = cluster_names::of(clusters);
        let namespaces = match namespace {
            Some(namespace) => namespaces::refusals(hub, namespace, &joined).await,
            None => namespaces::all_refusals(hub).await,
        };
        let scope = within(namespace.unwrap_or_default());
        let mut overrides = Vec::new();
        for (gvk, scope) in [(OverridePolicy::CLUSTER_GVK, ListOptions::all()), (OverridePolicy::GVK, scope)] {
            let policies = hub.list(&gvk, &scope).await.unwrap_or_default();
            overrides.extend(policies.iter().flat_map(|policy| cluster_names::in_override(policy, &joined)));
        }
        let (leader, now) = (ManagerState::find(hub).await, Instant::now());
        Self { leader, namespaces: namespaces.unwrap_or_default(), overrides, leader_read: now, read: now }
    }

    /// Reads again what is due.
    pub(super) async fn refresh(&mut self, hub: &HubReader, namespace: Option<&str>, clusters: &[Cluster]) {
        if self.read.elapsed() > PERIOD {
            *self = Self::read(hub, namespace, clusters).await;
        } else if self.leader_read.elapsed() > LEADER_PERIOD {
            (self.leader, self.leader_read) = (ManagerState::find(hub).await, Instant::now());
        }
    }
}
