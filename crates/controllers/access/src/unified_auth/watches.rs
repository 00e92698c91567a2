//! Which Clusters a change wakes.

use flotilla_api::{ObjectKey, cluster::Cluster, names, work::Work};
use flotilla_hub::{Cached, Change, ClusterLimits};
use flotilla_informer::{self as informer, Object};
use flotilla_runtime::Enqueue;
use k8s_openapi::api::rbac::v1::ClusterRoleBinding;

use super::{plan, reconcile::State, subjects};

type Queue<'a> = Enqueue<'a, ObjectKey>;

/// The namespace of the account that impersonates, if the Cluster has one.
pub(super) fn impersonator_of(cluster: &Cached<Cluster>) -> Option<String> {
    Some(cluster.shared().ok()?.spec.impersonator_secret_ref.as_ref()?.namespace.clone())
}

pub(super) fn cluster_changed(_: &State, change: &Change<Cluster>, queue: Queue<'_>) {
    queue.add_all(change.spec_changed().then(|| change.key().clone()));
}

pub(super) fn role_changed(state: &State, change: &informer::Change, queue: Queue<'_>) {
    if !change.is_initial() && change.states().any(|role| concerns_proxy(role)) {
        add_all_clusters(state, queue);
    }
}

/// A role that the cache lacks wakes the Clusters itself when it arrives.
pub(super) fn binding_changed(state: &State, change: &informer::Change, queue: Queue<'_>) {
    let bindings = change.states().filter_map(|binding| binding.decode::<ClusterRoleBinding>().ok());
    let mut roles = bindings.filter_map(|binding| state.roles.get(&ObjectKey::global(&binding.role_ref.name)).found());
    if !change.is_initial() && roles.any(|role| concerns_proxy(&role)) {
        add_all_clusters(state, queue);
    }
}

pub(super) fn namespace_changed(state: &State, change: &informer::Change, queue: Queue<'_>) {
    if change.is_initial() || !change.differs(|namespace| ClusterLimits::set_by(namespace).map(|it| it.to_string())) {
        return;
    }
    let name = change.key().name();
    let may_hold_account = |binding: &Object| binding.json().contains(name);
    match names::cluster_of(name) {
        Some(cluster) => queue.add(ObjectKey::global(cluster)),
        None if state.bindings.list().iter().any(|binding| may_hold_account(binding)) => add_all_clusters(state, queue),
        None => {}
    }
}

pub(super) fn work_changed(_: &State, change: &Change<Work>, queue: Queue<'_>) {
    if !change.is_initial() && change.states().any(|work| plan::is_impersonation_work(work)) && change.spec_changed() {
        queue.add_all(change.last().cluster().map(ObjectKey::global));
    }
}

fn concerns_proxy(role: &Object) -> bool {
    role.decode().is_ok_and(|role| subjects::concerns_proxy(&role))
}

fn add_all_clusters(state: &State, queue: Queue<'_>) {
    queue.add_all(state.clusters.list().iter().map(|cluster| cluster.key().clone()));
}
