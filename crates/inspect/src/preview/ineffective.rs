//! Warns of what files say in vain: names that no Cluster has, and edits that an override keeps from a cluster.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use flotilla_api::{Gvk, cluster::Cluster, policy::OverridePolicy};
use flotilla_informer::Client;
use flotilla_manifest::metadata;
use serde_json::Value;

use super::Edit;
use crate::{HubReader, NotSeen, cluster_names, not_seen, overruled, reader::within};

/// A warning for each name in the policies among `documents` that is no Cluster. None if the user may not list Clusters.
pub async fn unknown_clusters(hub: &HubReader, documents: &[Value]) -> Result<Vec<String>> {
    let Some(clusters) = NotSeen::default().unless_forbidden(hub.clusters().await, not_seen::CLUSTERS)? else {
        return Ok(Vec::new());
    };
    let joining = documents.iter().filter(|it| Gvk::of(it) == Some(Cluster::GVK));
    let mut names = cluster_names::of(&clusters);
    names.extend(joining.filter_map(|cluster| metadata::text(cluster, "name")));
    Ok(documents.iter().flat_map(|document| cluster_names::in_document(document, &names)).collect())
}

/// A warning for each edited field that some clusters would not get. `hub` is the client of the dry run.
pub async fn overruled_edits(hub: &Client, edits: &[Edit]) -> Result<Vec<String>> {
    let hub = HubReader { client: hub.clone() };
    let (clusters, mut policies, mut warnings) = (hub.clusters().await?, Vec::new(), Vec::new());
    for gvk in [OverridePolicy::CLUSTER_GVK, OverridePolicy::GVK] {
        policies.extend(hub.list_if_served(&gvk, &within("")).await?.into_iter().map(Arc::new));
    }
    for Edit { before, after } in edits.iter().filter(|_| !policies.is_empty()) {
        let Some(before) = before else { continue };
        let Some(binding) = hub.binding_of(after).await? else { continue };
        let (old, new, placed) = (before.to_value()?, after.to_value()?, binding.spec.expected_clusters());
        let mut places = BTreeMap::<_, Vec<_>>::new();
        for cluster in clusters.iter().filter(|it| placed.contains(it.metadata.name.as_str())) {
            for found in overruled::edits(&old, &new, cluster, &policies) {
                places.entry(found).or_default().push(cluster.metadata.name.as_str());
            }
        }
        warnings.extend(places.iter().map(|(it, clusters)| {
            format!("{after}: the edit of {} does not reach {}, where {} wins", it.path, clusters.join(", "), it.policy)
        }));
    }
    Ok(warnings)
}
