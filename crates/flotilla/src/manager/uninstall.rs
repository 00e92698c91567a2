//! Lets flotilla's CRDs go when they are deleted, and leaves the members as they are.
//!
//! The API server deletes every object of a kind before its definition. The controllers' finalizers would wait for
//! objects of kinds that are already gone, so they are taken off here.

use std::{convert::Infallible, time::Duration};

use flotilla_api::{binding::Binding, cluster::Cluster, keys, policy::PropagationPolicy, work::Work};
use flotilla_informer::{Client, Error, Index, ListOptions};
use serde_json::json;

/// How often the definition of a kind is read while objects of it are terminating.
const PERIOD: Duration = Duration::from_secs(5);
const TERMINATING: &str = "terminating";
const FINALIZERS: [&str; 7] = [
    keys::CLUSTER_FINALIZER,
    keys::POLICY_FINALIZER,
    keys::CLUSTER_POLICY_FINALIZER,
    keys::BINDING_FINALIZER,
    keys::CLUSTER_BINDING_FINALIZER,
    keys::DEPENDENCIES_FINALIZER,
    keys::WORK_FINALIZER,
];

pub(super) async fn run(hub: &Client) -> Infallible {
    let policies = [PropagationPolicy::GVK, PropagationPolicy::CLUSTER_GVK];
    let kinds = [Cluster::GVK, Binding::GVK, Binding::CLUSTER_GVK, Work::GVK].into_iter().chain(policies);
    let index = |gvk| {
        hub.watch(&gvk, ListOptions::all())
            .index_content(|it| Vec::from_iter(it.is_deleting().then(|| TERMINATING.into())))
    };
    let indexes: Vec<_> = kinds.map(index).collect();
    loop {
        tokio::time::sleep(PERIOD).await;
        for terminating in &indexes {
            if let Err(error) = let_go(hub, terminating).await {
                tracing::debug!(%error, "cannot take finalizers off the objects of a deleted CRD");
            }
        }
    }
}

async fn let_go(hub: &Client, terminating: &Index) -> Result<(), Error> {
    let Some(first) = terminating.first(TERMINATING) else { return Ok(()) };
    if flotilla_work::is_crd_terminating(hub, first.gvk()).await? != Some(true) {
        return Ok(());
    }
    for object in terminating.get(TERMINATING) {
        let (ours, others): (Vec<_>, Vec<_>) =
            object.finalizers().into_iter().partition(|it| FINALIZERS.contains(&&**it));
        if !ours.is_empty() {
            match hub.merge_patch(&object, json!({"metadata": {"finalizers": others}})).await {
                Err(error) if !error.is_not_found() && !error.is_conflict() => return Err(error),
                _ => {}
            }
        }
    }
    Ok(())
}
