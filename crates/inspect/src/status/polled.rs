//! The inputs of a status report that are polled and not watched.

use flotilla_api::{
    ClusterLimit, Gvk,
    autoscaling::{CronFederatedHpa, FederatedHpa},
    cluster::Cluster,
    policy::OverridePolicy,
    quota::FederatedResourceQuota,
    services::{MultiClusterService, ServiceImport},
};
use flotilla_informer::ListOptions;
use serde::de::DeserializeOwned;

use crate::{
    HubReader, NotSeen, Problem, autoscaling, cluster_limits, cluster_names, helm_releases, hub_extensions,
    hub_webhooks,
    leader::ManagerState,
    namespaces::{self, RefusedNamespace},
    not_seen::{self, plural},
    quotas,
    reader::within,
    services,
};

const PROBLEMS: &str = "their problems";

/// What Leases, Namespaces, override policies, quotas, autoscalers, shared Services, Helm releases and webhooks tell.
pub(super) struct Polled {
    pub(super) leader: ManagerState,
    pub(super) namespaces: Vec<RefusedNamespace>,
    pub(super) limits: Vec<ClusterLimit>,
    pub(super) problems: Vec<Problem>,
    pub(super) not_seen: NotSeen,
}

impl Polled {
    /// Reads `namespace`, or else all. What cannot be read is added to `not_seen`: no row's state depends on it.
    pub(super) async fn read(
        hub: &HubReader,
        namespace: Option<&str>,
        clusters: Option<&[Cluster]>,
        not_seen: &NotSeen,
    ) -> Self {
        let (joined, mut not_seen) = (clusters.map(cluster_names::of), not_seen.clone());
        let namespaces = match namespace {
            Some(namespace) => namespaces::refusals(hub, namespace, joined.as_deref().unwrap_or_default()).await,
            None => namespaces::all_refusals(hub).await,
        };
        let namespaces = not_seen.unless_failed(namespaces, not_seen::WORKS).unwrap_or_default();
        let limits = cluster_limits::read(hub, namespace).await;
        let limits = not_seen.unless_failed(limits, not_seen::NAMESPACES).unwrap_or_default();
        let mut problems: Vec<_> = limits.iter().filter_map(cluster_limits::problem).collect();
        if let Some(namespace) = namespace {
            problems.extend(namespaces::absence(hub, namespace).await);
        }

        let scope = within(namespace.unwrap_or_default());
        for (gvk, scope) in [(OverridePolicy::CLUSTER_GVK, ListOptions::all()), (OverridePolicy::GVK, scope.clone())] {
            let Some(joined) = &joined else { break };
            let policies = not_seen.unless_failed(hub.list(&gvk, &scope).await, (&plural(&gvk), PROBLEMS));
            problems.extend(policies.iter().flatten().flat_map(|policy| cluster_names::in_override(policy, joined)));
        }
        let quotas = list(hub, &FederatedResourceQuota::GVK, &scope, &mut not_seen).await;
        problems.extend(quotas.iter().flat_map(|quota| quotas::problems_of(quota, joined.as_deref())));
        let federated = list(hub, &FederatedHpa::GVK, &scope, &mut not_seen).await;
        let crons = list(hub, &CronFederatedHpa::GVK, &scope, &mut not_seen).await;
        problems.extend(autoscaling::problems(hub, &federated, &crons).await);
        let shared = list(hub, &MultiClusterService::GVK, &scope, &mut not_seen).await;
        let imports = list(hub, &ServiceImport::GVK, &scope, &mut not_seen).await;
        problems.extend(services::problems(hub, (&shared, &imports), &scope, joined.as_deref(), &mut not_seen).await);
        if let Some(clusters) = clusters {
            let access = crate::access::problems(hub, clusters, &mut not_seen).await;
            problems.extend(access.into_iter().map(|(_, problem)| problem));
        }
        problems.extend(helm_releases::problems(hub, namespace, &mut not_seen).await);
        problems.extend(hub_webhooks::problems(hub, &mut not_seen).await);
        problems.extend(hub_extensions::problems(hub, &mut not_seen).await);
        Self { leader: ManagerState::find(hub).await, namespaces, limits, problems, not_seen }
    }
}

async fn list<T: DeserializeOwned>(hub: &HubReader, gvk: &Gvk, scope: &ListOptions, not_seen: &mut NotSeen) -> Vec<T> {
    not_seen.unless_failed(hub.list_if_served(gvk, scope).await, (&plural(gvk), PROBLEMS)).unwrap_or_default()
}
