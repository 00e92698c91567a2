//! `namespace`: keeps a Work for each namespace of the hub in each member's execution namespace.
//!
//! Nothing is deleted here. The Works are owned by their Namespace, so the hub's garbage collector removes them.

pub(crate) mod plan;
mod reconcile;
mod watches;

use std::sync::Arc;

use clap::Args;
use flotilla_api::{Gvk, policy::OverridePolicy};
use flotilla_hub::{Store, rights};
use flotilla_informer::ListOptions;
use flotilla_runtime::{Context, Controller, Descriptor, Rights, StartError};

use self::reconcile::{NamespaceCopy, State};

/// The `namespace` controller.
pub const NAMESPACE_SYNC: Descriptor = Descriptor {
    flags: Flags::augment_args,
    rights: Rights::to(&[rights::WORKS.allow(&["create", "update"])]),
    ..Descriptor::new("namespace", "Puts the hub's namespaces on every member", |cx| Box::pin(run(cx)))
};

#[derive(Args)]
struct Flags {
    /// Namespaces that are reconciled at once
    #[arg(long, value_name = "N", default_value = "1")]
    concurrent_namespace_syncs: usize,
}

async fn run(cx: Context) -> Result<(), StartError> {
    let queue = cx.queue("namespace-sync-controller", cx.settings.flags::<Flags>()?.concurrent_namespace_syncs);
    let queue = queue.lanes(|copy: &NamespaceCopy| copy.cluster.clone()).build();
    let state = Arc::new(State {
        namespaces: cx.hub.watch(&Gvk::NAMESPACE, ListOptions::all()),
        clusters: Store::watch(&cx.hub),
        policies: cx.hub.watch(&OverridePolicy::CLUSTER_GVK, ListOptions::all()),
        works: Store::watch(&cx.hub),
        cx,
    });
    Controller::new(&state, &queue)
        .watches(&state.namespaces, watches::namespace_changed)
        .watches(&state.clusters, watches::cluster_changed)
        .watches(&state.policies, watches::policy_changed)
        .watches(&state.works, watches::work_changed)
        .run(reconcile::reconcile)
        .await;
    Ok(())
}
