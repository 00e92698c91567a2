//! Begins evictions from clusters with NoExecute taints. As in Karmada, the name `cluster` switches this.
//!
//! One queue checks bindings as they and the taints change. Evictions that are due move to a second queue, whose only
//! worker keeps the eviction rate and checks each once more when its turn has come.

mod backlog;
mod plan;
mod reconcile;
mod watches;

use std::sync::Arc;

use clap::Args;
use flotilla_api::policy::PurgeMode;
use flotilla_estimator::MemberEstimator;
use flotilla_hub::{Bindings, Store, rights};
use flotilla_placement::{Options, PlacementFlags};
use flotilla_runtime::{
    Context, Controller, Descriptor, Gate, Rights, StartError,
    flag::{GoBool, rate},
};

pub use self::plan::plan_drain;

/// The controller that begins evictions. Without the gate `Failover`, it heeds only the taints of flotilla itself.
pub const TAINT_EVICTION: Descriptor = Descriptor {
    flags: |command| PlacementFlags::augment_args(Flags::augment_args(command)),
    rights: Rights::to(&[rights::BINDINGS.allow(&["patch"])]),
    ..Descriptor::new("cluster", "Evicts workloads from Clusters with NoExecute taints", |cx| Box::pin(run(cx)))
};

#[derive(Args)]
struct Flags {
    /// Watch NoExecute taints; with false, nothing is evicted by a taint, a drain or --cluster-failover-after
    #[arg(long, default_value = "true", go_bool())]
    enable_taint_manager: bool,
    /// Evict workloads from members whose NoExecute taints they do not tolerate; needs the Failover gate
    #[arg(long, default_value = "false", go_bool())]
    enable_no_execute_taint_eviction: bool,
    /// Whether an evicted workload goes at once, or when its replacement is healthy
    #[arg(long, value_name = "MODE", default_value = "Gracefully", value_parser = ["Gracefully", "Directly"])]
    no_execute_taint_eviction_purge_mode: String,
    /// Evictions per second
    #[arg(long, value_name = "RATE", default_value = "0.5", value_parser = rate)]
    resource_eviction_rate: f64,
}

async fn run(cx: Context) -> Result<(), StartError> {
    backlog::export_metrics();
    let flags: Flags = cx.settings.flags()?;
    if !flags.enable_taint_manager {
        return Ok(());
    }
    let directly = flags.no_execute_taint_eviction_purge_mode == "Directly";
    let state = Arc::new(reconcile::State {
        options: plan::EvictionOptions {
            heeds_all_taints: cx.settings.enabled(Gate::Failover) && flags.enable_no_execute_taint_eviction,
            purge_mode: if directly { PurgeMode::Directly } else { PurgeMode::Gracefully },
            preserve_state: cx.settings.enabled(Gate::StatefulFailoverInjection),
        },
        scheduling: Options::read(&cx.settings)?,
        estimator: MemberEstimator::of(&cx)?,
        evictions_per_second: flags.resource_eviction_rate,
        checks: cx.queue("taint-manager", 1).build(),
        evictions: cx.queue("binding-eviction", 1).build(),
        clusters: Store::watch(&cx.hub),
        bindings: Bindings::of(&cx),
        backlog: Default::default(),
        cx,
    });
    let checks = Controller::new(&state, &state.checks)
        .watches(&state.clusters, watches::cluster_changed)
        .watches_without_waiting(&*state.bindings, watches::binding_changed);
    tokio::join!(checks.run(reconcile::check), Controller::new(&state, &state.evictions).run(reconcile::evict));
    Ok(())
}
