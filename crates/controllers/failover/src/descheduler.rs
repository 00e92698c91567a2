//! `descheduler`: gives a Deployment's replicas to other clusters when their pods find no node.

mod plan;
mod reconcile;

use std::{sync::Arc, time::Duration};

use clap::Args;
use flotilla_estimator::MemberEstimator;
use flotilla_hub::{Bindings, Store, flags::BindingFlags, rights};
use flotilla_placement::{Options, PlacementFlags};
use flotilla_runtime::{
    Context, Controller, Descriptor, Every, Rights, StartError,
    flag::{duration, period},
};

#[derive(Clone, Debug, Args)]
struct Flags {
    /// How often the descheduler looks for pods that find no node
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = period)]
    descheduling_interval: Duration,
    /// How long a pod must have found no node before its replica moves
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    unschedulable_threshold: Duration,
}

/// The controller. It is off by default, because Karmada has a program of its own for this job.
pub const DESCHEDULER: Descriptor = Descriptor {
    on_by_default: false,
    flags: |command| Flags::augment_args(PlacementFlags::augment_args(BindingFlags::augment_args(command))),
    rights: Rights::to(&[rights::BINDINGS.allow(&["patch"])]).with_member_secrets(),
    ..Descriptor::new("descheduler", "Moves a Deployment's replicas whose pods find no node", |cx| Box::pin(run(cx)))
};

async fn run(cx: Context) -> Result<(), StartError> {
    let (flags, estimator) = (cx.settings.flags::<Flags>()?, MemberEstimator::of(&cx)?);
    if !estimator.watches_pods() {
        let fault = "descheduler needs clusterStatus in the same process, with --enable-cluster-resource-modeling";
        return Err(StartError(fault.into()));
    }
    let workers = cx.settings.flags::<BindingFlags>()?.concurrent_resourcebinding_syncs;
    let queue = cx.queue("descheduler", workers).build();
    let state = Arc::new(reconcile::State {
        options: Options::read(&cx.settings)?,
        threshold: flags.unschedulable_threshold,
        bindings: Bindings::of(&cx),
        clusters: Store::watch(&cx.hub),
        estimator,
        cx,
    });
    Controller::new(&state, &queue)
        .watches(&Every(flags.descheduling_interval), |state, (), queue| queue.add_all(state.suspects()))
        .reads(&*state.bindings)
        .reads(&state.clusters)
        .run(reconcile::reconcile)
        .await;
    Ok(())
}
