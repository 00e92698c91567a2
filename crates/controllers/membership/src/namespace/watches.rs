//! Which copies of namespaces a change wakes.

use std::sync::Arc;

use flotilla_api::{Gvk, ObjectKey, cluster::Cluster, names, policy::OverridePolicy, work::Work};
use flotilla_hub::Change;
use flotilla_informer::{self as informer, Object};
use flotilla_runtime::{Enqueue, Priority};

use super::reconcile::{NamespaceCopy, State};

pub(super) fn namespace_changed(state: &State, change: &informer::Change, queue: Enqueue<'_, NamespaceCopy>) {
    if let Some(cluster) = names::cluster_of(change.key().name()) {
        add_all_namespaces(state, &[ObjectKey::global(cluster)], queue);
    } else if change.spec_changed() {
        // Workloads cannot be delivered before their namespace is.
        let priority = if change.is_initial() { Priority::Background } else { Priority::Urgent };
        add(state, change.key(), &cluster_keys(state), queue.with_priority(priority));
    }
}

/// Overrides and limits choose clusters by their labels and spec.
pub(super) fn cluster_changed(state: &State, change: &Change<Cluster>, queue: Enqueue<'_, NamespaceCopy>) {
    if change.spec_changed() {
        add_all_namespaces(state, &[change.key().clone()], queue);
    }
}

pub(super) fn policy_changed(state: &State, change: &informer::Change, queue: Enqueue<'_, NamespaceCopy>) {
    let may_select_namespaces = |policy: &Arc<Object>| {
        policy.memo().is_ok_and(|policy: Arc<OverridePolicy>| {
            let selectors = &policy.spec.resource_selectors;
            selectors.is_empty() || selectors.iter().any(|selector| selector.kind == Gvk::NAMESPACE.kind())
        })
    };
    if !change.is_initial() && change.states().any(may_select_namespaces) {
        add_all_namespaces(state, &cluster_keys(state), queue);
    }
}

pub(super) fn work_changed(state: &State, change: &Change<Work>, queue: Enqueue<'_, NamespaceCopy>) {
    // The name of a namespace's Work is the namespace's, a hyphen and a hash.
    if !change.is_initial()
        && let Some((cluster, (name, _))) = change.last().cluster().zip(change.key().name().rsplit_once('-'))
        && let Some(namespace) = state.namespaces.get(&ObjectKey::global(name)).found()
        && change.spec_changed()
    {
        add(state, namespace.key(), &[ObjectKey::global(cluster)], queue.with_priority(Priority::Normal));
    }
}

fn cluster_keys(state: &State) -> Vec<ObjectKey> {
    state.clusters.list().iter().map(|cluster| cluster.key().clone()).collect()
}

fn add_all_namespaces(state: &State, clusters: &[ObjectKey], queue: Enqueue<'_, NamespaceCopy>) {
    let queue = queue.with_priority(Priority::Background);
    state.namespaces.list().iter().for_each(|namespace| add(state, namespace.key(), clusters, queue));
}

fn add(state: &State, namespace: &ObjectKey, clusters: &[ObjectKey], queue: Enqueue<'_, NamespaceCopy>) {
    if !state.cx.settings.skips_namespace(namespace.name()) {
        queue.add_all(clusters.iter().map(|it| NamespaceCopy { namespace: namespace.clone(), cluster: it.clone() }));
    }
}
