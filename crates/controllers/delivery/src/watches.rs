//! The watches that execution and the status queue have in common.

use flotilla_api::{ObjectKey, cluster::Cluster, names};
use flotilla_hub::{Change, Works};
use flotilla_interpreter::Operation;
use flotilla_runtime::{Controller, Priority};

use crate::{
    caches::MemberEvent,
    inputs::{Inputs, kinds_of},
    metrics,
};

const OPERATIONS: [Operation; 3] = [Operation::Retain, Operation::InterpretStatus, Operation::InterpretHealth];

/// Queues a Work when its spec changes, or access to its member, or the interpreter or the watch of one of its kinds.
///
/// Only the first queue of a process needs this, as execution has each Work reported when it is done.
pub(crate) fn inputs<S: Send + Sync + 'static>(
    controller: Controller<S, ObjectKey>,
    inputs: &Inputs,
) -> Controller<S, ObjectKey> {
    let [of_cluster, of_interpreter, of_cache] = [(); 3].map(|()| inputs.works.clone());
    controller
        .watches_large(&*inputs.works, |_, change, queue| {
            queue.add_all(change.spec_changed().then(|| change.key().clone()))
        })
        .watches(&inputs.clusters, move |_, change, queue| {
            let name = change.key().name();
            match change.new() {
                Some(_) => metrics::export_member(name),
                None => metrics::forget_member(name),
            }
            if !change.is_initial() && is_access_changed(change) {
                let works = of_cluster.in_cluster(name);
                queue.with_priority(Priority::Background).add_all(works.iter().map(|work| work.key().clone()));
            }
        })
        .watches(&inputs.interpreter, move |_, change, queue| {
            let mut works = of_interpreter.list();
            works.retain(|work| kinds_of(work).iter().any(|kind| change.affects(kind, &OPERATIONS)));
            queue.add_all(works.iter().map(|work| work.key().clone()));
        })
        .watches(&inputs.caches, move |_, event, queue| {
            if let MemberEvent::Unwatched(cluster, kind) = event {
                let works = of_cache.in_cluster(cluster);
                queue.add_all(works.iter().filter(|work| kinds_of(work).contains(kind)).map(|work| work.key().clone()));
            }
        })
}

/// Whether the Cluster came or went, or changed its readiness or its sync mode.
pub(crate) fn is_access_changed(change: &Change<Cluster>) -> bool {
    change.differs(|cluster| cluster.shared().ok().map(|it| (it.is_ready(), it.spec.sync_mode, it.is_edge())))
}

/// The Works that a changed object of `cluster` names.
pub(crate) fn works_named(works: &Works, cluster: &str, change: &flotilla_informer::Change) -> Vec<ObjectKey> {
    let mut named: Vec<_> = change.states().filter_map(|object| flotilla_apply::work_of(object)).collect();
    named.dedup();
    // Controllers copy annotations to what they make, and another control plane may use the same names.
    named.retain(|work| names::cluster_of(work.namespace()) == Some(cluster) && works.get(work).found().is_some());
    named
}
