//! `clustertaintpolicy`: adds and removes Clusters' taints as ClusterTaintPolicies ask.

mod plan;
mod reconcile;

use std::sync::Arc;

use flotilla_api::{
    crds::{self, CustomResource},
    taint_policy::ClusterTaintPolicy,
};
use flotilla_hub::{Store, rights};
use flotilla_runtime::{Context, Controller, Descriptor, Gate, Rights, StartError};

/// The controller. It checks the gate `Failover` itself, so that it can tell a policy's author that the gate is off.
pub const TAINT_POLICY: Descriptor = Descriptor {
    kinds: &[CustomResource {
        gvk: ClusterTaintPolicy::GVK,
        definition: || {
            let columns = [("Taints", "string", ".spec.taints[*].key")];
            crds::cluster_scoped::<ClusterTaintPolicy>(&ClusterTaintPolicy::GVK, &columns)
        },
    }],
    rights: Rights::to(&[rights::CLUSTERS.allow(&["patch"])]),
    ..Descriptor::new("clustertaintpolicy", "Taints Clusters by their conditions, with the gate Failover", |cx| {
        Box::pin(run(cx))
    })
};

async fn run(cx: Context) -> Result<(), StartError> {
    let queue = cx.queue("cluster-taint-policy-controller", 1).build();
    let (policies, clusters) = (Store::watch(&cx.hub), Store::watch(&cx.hub));
    let state = Arc::new(reconcile::State { is_enabled: cx.settings.enabled(Gate::Failover), cx, policies, clusters });
    Controller::new(&state, &queue)
        .watches(&state.policies, |state, change, queue| {
            if let Some(policy) = change.new().filter(|_| change.spec_changed()) {
                reconcile::warn_of_faults(state, policy);
            }
            queue.add_all(state.clusters.list().iter().map(|cluster| cluster.key().clone()));
        })
        .watches(&state.clusters, |state, change, queue| {
            if !state.policies.list().is_empty() {
                queue.add(change.key().clone());
            }
        })
        .run(reconcile::reconcile)
        .await;
    Ok(())
}
