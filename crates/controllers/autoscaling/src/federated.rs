//! `federatedHorizontalPodAutoscaler`: sets a template's replicas by the metrics of its pods on all members.
//!
//! Members are read once in each period, and nothing of theirs is watched or cached.

mod members;
mod metrics_api;
mod plan;
mod reconcile;

use std::{sync::Arc, time::Duration};

use clap::Args;
use flotilla_api::{
    ObjectKey,
    autoscaling::FederatedHpa,
    crds::{self, CustomResource},
};
use flotilla_hub::{Bindings, Store};
use flotilla_runtime::{
    Context, Controller, Descriptor, Resources, Rights, StartError,
    flag::{duration, period, rate},
    metrics,
};

use self::{plan::Options, reconcile::State};
use crate::{
    GROUP,
    target::{self, SCALE_RIGHTS},
};

const WORKERS: usize = 5;

#[derive(Args)]
struct Flags {
    /// How often each FederatedHPA reads its metrics
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = period)]
    horizontal_pod_autoscaler_sync_period: Duration,
    /// How long a FederatedHPA's recommendations must stay low before it scales down
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    horizontal_pod_autoscaler_downscale_stabilization: Duration,
    /// How far a metric may be from its target without effect, as a fraction of the target
    #[arg(long, value_name = "FRACTION", default_value = "0.1", value_parser = rate)]
    horizontal_pod_autoscaler_tolerance: f64,
    /// For this long after a pod's start, its CPU use counts only if it was measured while the pod was Ready
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    horizontal_pod_autoscaler_cpu_initialization_period: Duration,
    /// A pod that has been unready since this soon after its start counts as never having been Ready
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    horizontal_pod_autoscaler_initial_readiness_delay: Duration,
}

/// The controller of FederatedHPAs.
pub const FEDERATED_HPA: Descriptor = Descriptor {
    flags: Flags::augment_args,
    kinds: &[CustomResource { gvk: FederatedHpa::GVK, definition: crds::autoscaling::federated_hpa }],
    rights: Rights::to(&[
        Resources(GROUP, &["federatedhpas"]).allow(&["get", "list", "watch"]),
        Resources(GROUP, &["federatedhpas/status"]).allow(&["update"]),
        SCALE_RIGHTS,
    ])
    .with_member_secrets(),
    ..Descriptor::new("federatedHorizontalPodAutoscaler", "Scales templates by their pods' metrics", |cx| {
        Box::pin(run(cx))
    })
};

async fn run(cx: Context) -> Result<(), StartError> {
    // What an autoscaler writes depends on the moment, so a preview of it would mislead.
    if cx.hub.is_dry_run() {
        return Ok(());
    }
    let flags = cx.settings.flags::<Flags>()?;
    let (autoscalers, bindings) = (Store::<FederatedHpa>::watch(&cx.hub), Bindings::of(&cx));
    // Each set of clusters has its own lane, so that a slow metrics API holds up only those who read it.
    let clusters_of = {
        let (autoscalers, bindings) = (autoscalers.clone(), bindings.clone());
        move |key: &ObjectKey| {
            let autoscaler = autoscalers.get(key).found()?;
            let (gvk, template) = target::named_by(&autoscaler)?;
            let clusters = bindings.owning(&gvk, &template).first()?.summary().clusters;
            Some(Vec::from_iter(clusters.into_iter().map(|cluster| cluster.name)))
        }
    };
    let period = flags.horizontal_pod_autoscaler_sync_period;
    let queue = cx.queue("federatedHPA-controller", WORKERS).lanes(clusters_of).retries_within(period).build();
    let degraded = metrics::int_gauge(
        "flotilla_federatedhpas_degraded",
        "FederatedHPAs that cannot scale, or that lack the metrics of a member.",
        &[],
    );
    let state = Arc::new(State {
        options: Options {
            downscale_stabilization: flags.horizontal_pod_autoscaler_downscale_stabilization,
            tolerance: flags.horizontal_pod_autoscaler_tolerance,
            cpu_initialization: flags.horizontal_pod_autoscaler_cpu_initialization_period,
            initial_readiness_delay: flags.horizontal_pod_autoscaler_initial_readiness_delay,
        },
        period,
        by_target: autoscalers.index(target::terms),
        autoscalers,
        bindings,
        clusters: Store::watch(&cx.hub),
        memories: queue.state(),
        degraded: degraded.with_label_values::<&str>(&[]),
        cx,
    });
    let controller = Controller::new(&state, &queue).reads(&state.clusters);
    let controller = controller.watches(&state.autoscalers, |_, change, queue| {
        if change.spec_changed() {
            queue.add(change.key().clone());
        }
    });
    state.bindings.synced().await;
    controller.run(reconcile::reconcile).await;
    Ok(())
}
