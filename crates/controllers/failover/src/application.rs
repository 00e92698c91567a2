//! `applicationFailover`: evicts a workload from a cluster where it stays unhealthy.

mod plan;
mod reconcile;

use std::sync::Arc;

use clap::Args;
use flotilla_api::{
    Time,
    binding::Binding,
    moves::{Record, UnhealthySince},
};
use flotilla_estimator::MemberEstimator;
use flotilla_hub::{Cached, Store, flags::BindingFlags, rights};
use flotilla_placement::{Options, PlacementFlags};
use flotilla_runtime::{Context, Controller, Descriptor, Gate, Rights, StartError};

pub use self::plan::{FailoverPlan, plan_failover};

/// The controller that moves unhealthy workloads. As in Karmada, it needs no gate.
pub const APPLICATION_FAILOVER: Descriptor = Descriptor {
    flags: |command| PlacementFlags::augment_args(BindingFlags::augment_args(command)),
    rights: Rights::to(&[rights::BINDINGS.allow(&["patch"])]),
    ..Descriptor::new("applicationFailover", "Evicts a workload from a cluster where it stays unhealthy", |cx| {
        Box::pin(run(cx))
    })
};

async fn run(cx: Context) -> Result<(), StartError> {
    reconcile::export_metrics();
    let workers = cx.settings.flags::<BindingFlags>()?.concurrent_resourcebinding_syncs;
    let queue = cx.queue("resource-binding-application-failover-controller", workers).build();
    let state = Arc::new(reconcile::State {
        options: Options::read(&cx.settings)?,
        estimator: MemberEstimator::of(&cx)?,
        started: Time::now(),
        preserve_state: cx.settings.enabled(Gate::StatefulFailoverInjection),
        bindings: Store::watch(&cx.hub),
        clusters: Store::watch(&cx.hub),
        held: queue.state(),
        cx,
    });
    Controller::new(&state, &queue)
        .watches_without_waiting(&state.bindings, |_, change, queue| {
            if change.states().any(may_fail_over) {
                queue.add(change.key().clone());
            }
        })
        .reads(&state.clusters)
        .run(reconcile::reconcile)
        .await;
    Ok(())
}

/// This runs for every change of every binding, so it searches the text and does not decode it.
fn may_fail_over(binding: &Cached<Binding>) -> bool {
    binding.spec_json().contains("\"failover\"") || binding.annotation(UnhealthySince::KEY).is_some()
}
