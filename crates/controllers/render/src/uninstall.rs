//! Lets flotilla's CRDs go when they are deleted, and leaves the members as they are.
//!
//! The API server deletes every object of a kind before its definition. The controllers' finalizers would wait for
//! objects of kinds that are already gone, so this controller removes them. Its keys are kinds.

use std::{collections::HashMap, sync::Arc, time::Duration};

use flotilla_api::{Gvk, Kind, binding::Binding, cluster::Cluster, keys, policy::PropagationPolicy, work::Work};
use flotilla_informer::{Client, Index, ListOptions, Object};
use flotilla_runtime::{Context, Controller, Outcome, Result, ResultExt};
use flotilla_work::is_crd_terminating;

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

struct Uninstall {
    hub: Client,
    terminating: HashMap<Gvk, Index>,
}

pub(crate) async fn run(cx: &Context) {
    if cx.hub.is_dry_run() {
        return;
    }
    let kinds = [Cluster::GVKS, Binding::GVKS, Work::GVKS, PropagationPolicy::GVKS].concat();
    let stores: Vec<_> = kinds.iter().map(|gvk| cx.hub.watch(gvk, ListOptions::all())).collect();
    let terms = |object: &Object| Vec::from_iter(object.is_deleting().then(|| TERMINATING.into()));
    let terminating = stores.iter().map(|store| (store.gvk().clone(), store.index_content(terms))).collect();
    let state = Arc::new(Uninstall { hub: cx.hub.clone(), terminating });
    let mut controller = Controller::new(&state, &cx.queue("uninstall", 1).retries_within(PERIOD).build());
    for store in &stores {
        // A kind that is gone already is never listed.
        controller = controller.watches_without_waiting(store, |_, change, queue| {
            if change.new().is_some_and(|object| object.is_deleting()) {
                queue.debounced(PERIOD).add(change.gvk().clone());
            }
        });
    }
    controller.run(reconcile).await;
}

async fn reconcile(state: Arc<Uninstall>, gvk: Gvk) -> Result<Outcome> {
    let Some(index) = state.terminating.get(&gvk).filter(|index| index.first(TERMINATING).is_some()) else {
        return Ok(Outcome::Done);
    };
    if is_crd_terminating(&state.hub, &gvk).await.context("cannot read the CRD")? == Some(true) {
        for object in index.get(TERMINATING) {
            match state.hub.remove_finalizers(&object, &FINALIZERS).await {
                // One object's conflict holds up no other, and the next round tries that object again.
                Err(error) if error.is_conflict() => {}
                removed => removed.context("cannot remove finalizers")?,
            }
        }
    }
    Ok(Outcome::After(PERIOD))
}
