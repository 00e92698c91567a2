//! `cronFederatedHorizontalPodAutoscaler`: sets a template's replicas, or a FederatedHPA's bounds, at set times.
//!
//! Each rule's next run is stored in the status, so a restart or a change of leader loses none.

mod plan;
mod reconcile;
mod schedule;

use std::sync::Arc;

use flotilla_api::{
    autoscaling::CronFederatedHpa,
    crds::{self, CustomResource},
};
use flotilla_hub::Store;
use flotilla_runtime::{Context, Controller, Descriptor, Resources, Rights, StartError};

pub use self::plan::rule_fault;
use crate::{GROUP, target::SCALE_RIGHTS};

const WORKERS: usize = 5;

/// The controller of CronFederatedHPAs.
pub const CRON_FEDERATED_HPA: Descriptor = Descriptor {
    kinds: &[CustomResource { gvk: CronFederatedHpa::GVK, definition: crds::autoscaling::cron_federated_hpa }],
    rights: Rights::to(&[
        Resources(GROUP, &["cronfederatedhpas"]).allow(&["get", "list", "watch"]),
        Resources(GROUP, &["cronfederatedhpas/status"]).allow(&["update"]),
        Resources(GROUP, &["federatedhpas"]).allow(&["get", "patch"]),
        SCALE_RIGHTS,
    ]),
    ..Descriptor::new("cronFederatedHorizontalPodAutoscaler", "Scales templates and FederatedHPAs at set times", |cx| {
        Box::pin(run(cx))
    })
};

async fn run(cx: Context) -> Result<(), StartError> {
    // Which rules are due depends on the moment, so a preview of them would mislead.
    if cx.hub.is_dry_run() {
        return Ok(());
    }
    let queue = cx.queue("cronfederatedhpa-controller", WORKERS).retries_within(reconcile::LONGEST_PAUSE).build();
    let state = Arc::new(reconcile::State { autoscalers: Store::watch(&cx.hub), cx });
    let controller = Controller::new(&state, &queue).skips_echoes();
    controller
        .watches(&state.autoscalers, |_, change, queue| queue.add(change.key().clone()))
        .run(reconcile::reconcile)
        .await;
    Ok(())
}
