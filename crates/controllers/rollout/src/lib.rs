//! `rollout`: cuts the templates of a StagedRollout into revisions, and moves clusters to them stage by stage.
//!
//! ```text
//! templates + override policies --quiet seconds--> revision --gates--> status.pins --`binding`--> Works
//!                                                                ^------------ status ------------'
//! ```
//!
//! This controller writes no Work. While it is stopped, no pin moves, and so every edit is held.

mod metrics;
mod plan;
mod prometheus;
mod reconcile;
mod state;
mod watches;

use std::{sync::Arc, time::Duration};

use clap::Args;
use flotilla_api::{
    ObjectKey, Time,
    crds::{self, CustomResource},
    rollout::StagedRollout,
};
use flotilla_hub::{Bindings, SharedInterpreter, Store, Works, rights};
use flotilla_informer::{Kinds, ListOptions};
use flotilla_revisions::Rollouts;
use flotilla_runtime::{Backoff, Context, Controller, Descriptor, Resources, Rights, StartError};

use crate::{
    prometheus::{Prometheus, Source},
    state::State,
};

const GROUP: &str = "flotilla.io";
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(10));

/// The controller.
pub const ROLLOUT: Descriptor = Descriptor {
    flags: Flags::augment_args,
    kinds: &[
        CustomResource { gvk: StagedRollout::GVK, definition: || crds::rollout(&StagedRollout::GVK) },
        CustomResource { gvk: StagedRollout::CLUSTER_GVK, definition: || crds::rollout(&StagedRollout::CLUSTER_GVK) },
    ],
    rights: Rights::to(&[
        Resources(GROUP, &["stagedrollouts", "clusterstagedrollouts"]).allow(&["patch"]),
        Resources(GROUP, &["stagedrollouts/status", "clusterstagedrollouts/status"]).allow(&["update"]),
        rights::BINDINGS.allow(&["patch", "delete"]),
    ])
    .on_templates(&["get", "list", "watch"]),
    ..Descriptor::new("rollout", "Sends the edits that a StagedRollout covers to the clusters stage by stage", |cx| {
        Box::pin(run(cx))
    })
};

#[derive(Args)]
struct Flags {
    /// A Prometheus that the checks of rollouts may name as their source. Repeat the flag for more
    #[arg(long, value_name = "NAME=URL")]
    rollout_prometheus: Vec<Source>,
}

async fn run(cx: Context) -> Result<(), StartError> {
    let sources = cx.settings.flags::<Flags>()?.rollout_prometheus;
    // Each rollout has its own worker, so that a slow Prometheus or interpreter holds up no other.
    let queue = cx.queue("rollout", 1).lanes(ObjectKey::clone).with_backoff(BACKOFF).build();
    let state = Arc::new(State {
        interpreter: SharedInterpreter::of(&cx).await,
        rollouts: Rollouts::of(&cx).await,
        stored: Store::watch(&cx.hub),
        bindings: Bindings::of(&cx),
        owned: Bindings::of(&cx).index(state::owners),
        works: Works::of(&cx),
        clusters: Store::watch(&cx.hub),
        policies: Store::watch(&cx.hub),
        templates: Kinds::new(&cx.hub, ListOptions::all()),
        prometheus: Prometheus::new(sources),
        memories: queue.state(),
        started: Time::now(),
        cx,
    });
    Controller::new(&state, &queue)
        .watches(&state.stored, watches::rollout_changed)
        .watches(&state.templates, watches::template_changed)
        .watches(&*state.bindings, watches::binding_changed)
        .watches(&state.policies, watches::policy_changed)
        .watches(&*state.works, watches::work_changed)
        .watches(&state.clusters, watches::cluster_changed)
        .watches(&state.interpreter, watches::interpreter_changed)
        .run(reconcile::reconcile)
        .await;
    Ok(())
}
