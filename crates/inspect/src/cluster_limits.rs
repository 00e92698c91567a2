//! The limits that Namespaces set on the clusters of their objects.

use anyhow::Result;
use flotilla_api::{ClusterLimit, Gvk, ObjectKey, keys};
use flotilla_hub::ClusterLimits;
use flotilla_informer::ListOptions;

use crate::{HubReader, Problem};

pub(crate) const EXCLUDED: &str = "the limit of the namespace excludes it";
pub(crate) const REMEDY: &str =
    "place it on clusters within the limit, or ask an administrator to change the limit of the namespace";
/// Karmada's scheduler moves no divided replicas because a Cluster's labels have changed.
pub(crate) const PLACED_OUTSIDE_REMEDY: &str = "place it on clusters within the limit, or ask for another limit; if \
    the Cluster was relabelled under Karmada's scheduler, have an administrator run `flotilla rebalance`";

/// The limit of `namespace`, or else those of all namespaces.
pub(crate) async fn read(hub: &HubReader, namespace: Option<&str>) -> Result<Vec<ClusterLimit>> {
    let namespaces = match namespace {
        Some("") => Vec::new(),
        Some(name) => Vec::from_iter(hub.get_raw(&Gvk::NAMESPACE, &ObjectKey::global(name)).await?),
        None => hub.list_raw(&Gvk::NAMESPACE, &ListOptions::all()).await?,
    };
    Ok(namespaces.iter().filter_map(|namespace| ClusterLimits::set_by(namespace)).collect())
}

/// What is wrong with `limit` itself.
pub(crate) fn problem(limit: &ClusterLimit) -> Option<Problem> {
    let remedy = format!("have an administrator write {} as for `kubectl get clusters -l`", keys::CLUSTER_SELECTOR);
    limit.selector.is_err().then(|| Problem::new(limit.to_string(), remedy))
}
