//! `unifiedAuth`: lets the account `karmada-impersonator` on each member impersonate those who may use its proxy.
//!
//! The Works are owned by their Cluster, and go with its execution namespace.

pub(crate) mod plan;
mod reconcile;
mod subjects;
mod watches;

use std::sync::Arc;

use flotilla_api::{Gvk, cluster::Cluster};
use flotilla_hub::{ClusterLimits, Store, rights};
use flotilla_informer::ListOptions;
use flotilla_runtime::{Context, Controller, Descriptor, Resources, Rights, Source, StartError, metrics};
use tokio::sync::Notify;

use self::reconcile::State;

/// The reason of the Event for a Cluster whose Works cannot be written.
pub const SYNC_FAILED: &str = "SyncImpersonationConfigFailed";

const RBAC: &str = "rbac.authorization.k8s.io";
const CLUSTER_ROLE: Gvk = Gvk::fixed("rbac.authorization.k8s.io/v1", "ClusterRole");
const CLUSTER_ROLE_BINDING: Gvk = Gvk::fixed("rbac.authorization.k8s.io/v1", "ClusterRoleBinding");

/// The controller.
pub const UNIFIED_AUTH: Descriptor = Descriptor {
    rights: Rights::to(&[
        Resources(RBAC, &["clusterroles", "clusterrolebindings"]).allow(&["list", "watch"]),
        rights::WORKS.allow(&["create", "update", "delete"]),
    ]),
    ..Descriptor::new("unifiedAuth", "Lets Karmada's cluster proxy act on members as its callers", |cx| {
        Box::pin(run(cx))
    })
};

async fn run(cx: Context) -> Result<(), StartError> {
    let clusters = Store::watch(&cx.hub);
    until_one_has_an_impersonator(&clusters).await;
    let queue = cx.queue("unified-auth-controller", 2).build();
    let (works, help) = (Store::watch(&cx.hub), "Users, groups and accounts that the proxy may act as on a member.");
    let state = Arc::new(State {
        roles: cx.hub.watch(&CLUSTER_ROLE, ListOptions::all()),
        bindings: cx.hub.watch(&CLUSTER_ROLE_BINDING, ListOptions::all()),
        limits: ClusterLimits::watch(&cx.hub),
        own_works: works.index(|work| match plan::is_impersonation_work(work) {
            true => vec![work.namespace().to_owned()],
            false => Vec::new(),
        }),
        subjects: metrics::int_gauge("flotilla_impersonated_subjects", help, &["member_cluster"]),
        works,
        clusters,
        cx,
    });
    Controller::new(&state, &queue)
        .watches(&state.clusters, watches::cluster_changed)
        .watches(&state.roles, watches::role_changed)
        .watches(&state.bindings, watches::binding_changed)
        .watches(&state.limits.store, watches::namespace_changed)
        .watches(&state.works, watches::work_changed)
        .run(reconcile::reconcile)
        .await;
    Ok(())
}

/// `flotilla join` and the chart's agents name no impersonator, so most hubs without the proxy never cache their roles.
async fn until_one_has_an_impersonator(clusters: &Store<Cluster>) {
    let found = Arc::new(Notify::new());
    let notifier = found.clone();
    let _subscriptions = clusters.on_event(move |change| {
        if change.spec_changed() && watches::impersonator_of(change.last()).is_some() {
            notifier.notify_one();
        }
    });
    found.notified().await;
}
