//! Finds objects on the hub that need a controller which flotilla lacks.

use std::{
    collections::{HashMap, HashSet},
    convert::Infallible,
    time::Duration,
};

use flotilla_api::Gvk;
use flotilla_informer::{Client, ListOptions, Object};
use flotilla_runtime::metrics;

use crate::controllers::CONTROLLERS;

/// Counting reads only caches, so it can be done often.
const PAUSE: Duration = Duration::from_secs(2);

/// Kinds that each need a controller of their own.
static KARMADAS: [Gvk; 8] = [
    Gvk::fixed("autoscaling.karmada.io/v1alpha1", "CronFederatedHPA"),
    Gvk::fixed("autoscaling.karmada.io/v1alpha1", "FederatedHPA"),
    Gvk::fixed("multicluster.x-k8s.io/v1alpha1", "ServiceExport"),
    Gvk::fixed("multicluster.x-k8s.io/v1alpha1", "ServiceImport"),
    Gvk::fixed("networking.karmada.io/v1alpha1", "MultiClusterService"),
    Gvk::fixed("policy.karmada.io/v1alpha1", "ClusterTaintPolicy"),
    Gvk::fixed("policy.karmada.io/v1alpha1", "FederatedResourceQuota"),
    Gvk::fixed("remedy.karmada.io/v1alpha1", "Remedy"),
];

fn unserved() -> impl Iterator<Item = &'static Gvk> {
    KARMADAS.iter().filter(|gvk| CONTROLLERS.iter().flat_map(|it| it.kinds).all(|kind| kind.gvk != **gvk))
}

/// Watches those of the kinds that the hub serves, and warns of each once.
pub(super) async fn keep_counting(hub: &Client) -> Infallible {
    let counts =
        metrics::int_gauge("flotilla_unserved_objects", "Objects that need a controller flotilla lacks.", &["kind"]);
    let (mut stores, mut said) = (HashMap::new(), HashSet::new());
    loop {
        let discovery = hub.discovery();
        for gvk in unserved() {
            let objects = if discovery.resource(gvk).is_ok() {
                stores.entry(gvk).or_insert_with(|| hub.watch(gvk, ListOptions::all())).list()
            } else {
                stores.remove(gvk);
                Vec::new()
            };
            counts.with_label_values(&[gvk.kind()]).set(objects.len() as i64);
            if let Some(first) = objects.first()
                && said.insert(gvk)
            {
                tracing::warn!("{}", warning(first));
            }
        }
        tokio::time::sleep(PAUSE).await;
    }
}

/// One warning for each of the kinds that the hub holds objects of now, or may.
pub(crate) async fn warnings(hub: &Client) -> Vec<String> {
    let (discovery, mut warnings) = (hub.discovery(), Vec::new());
    for gvk in unserved().filter(|gvk| discovery.resource(gvk).is_ok()) {
        match hub.list_some(gvk, &ListOptions::all(), 1).await {
            Ok(objects) => warnings.extend(objects.first().map(|first| warning(first))),
            Err(error) => {
                warnings.push(format!("flotilla has no controller for {}, if any is in use: {error}", gvk.kind()))
            }
        }
    }
    warnings
}

fn warning(object: &Object) -> String {
    format!("flotilla has no controller for {object} and others of its kind")
}
