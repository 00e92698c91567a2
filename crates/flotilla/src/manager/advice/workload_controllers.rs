//! Notices a hub that runs Kubernetes' workload controllers, by the objects that they make.

use std::{convert::Infallible, time::Duration};

use flotilla_api::{Gvk, ObjectMeta};
use flotilla_informer::{Client, ListOptions, Object};

/// The mistake is likeliest just after a start, so the checks begin often and slow down.
const FIRST_PAUSE: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const SAMPLE_SIZE: usize = 5;

/// What Kubernetes' workload controllers make, and the label that they put on it.
const GENERATED_KINDS: [(Gvk, &str); 3] = [
    (Gvk::fixed("apps/v1", "ReplicaSet"), "pod-template-hash"),
    (Gvk::fixed("apps/v1", "ControllerRevision"), "controller-revision-hash"),
    (Gvk::POD, "controller-uid"),
];

/// Tells `report` after each look whether it found any.
pub(super) async fn keep_looking(hub: &Client, report: impl Fn(bool)) -> Infallible {
    let (mut pause, mut said) = (FIRST_PAUSE, false);
    loop {
        let found = find_generated(hub).await;
        report(found.is_some());
        if let Some(found) = found.filter(|_| !said) {
            said = true;
            tracing::warn!(
                "the hub runs workload controllers: one made {found}. They start templates on the hub and overwrite \
                 their status. Use a hub whose kube-controller-manager has \
                 --controllers=garbagecollector,namespace,clusterrole-aggregation,ttl-after-finished"
            );
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

async fn find_generated(hub: &Client) -> Option<String> {
    let is_owned =
        |object: &Object| object.metadata::<ObjectMeta>().is_ok_and(|metadata| !metadata.owner_references.is_empty());
    for (gvk, label) in &GENERATED_KINDS {
        let found = hub.list_some(gvk, &ListOptions::all().having_label(label), SAMPLE_SIZE).await.unwrap_or_default();
        if let Some(object) = found.iter().find(|object| is_owned(object)) {
            return Some(object.to_string());
        }
    }
    None
}
