//! `binding`: turns each binding into one Work for each of its clusters.
//!
//! ```text
//! binding + template + override policies + Cluster --Renderer--> Rendered --Draft--> Work to write, or nothing
//! ```
//!
//! A binding is rendered when it changes, and when an override policy, a Cluster, an interpreter or one of its Works
//! does. A template's edit arrives through its binding: the detector decides whether and when the edit is passed on.
//! If a rollout covers the template, each cluster is rendered from the revision that it is pinned to.

mod overrides;
mod plan;
mod reconcile;
mod state;
mod uninstall;
mod watches;

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use clap::Args;
use flotilla_api::ObjectKey;
use flotilla_hub::{Bindings, SharedInterpreter, flags::BindingFlags, rights, warm};
use flotilla_revisions::Rollouts;
use flotilla_runtime::{Backoff, Context, Controller, Descriptor, Every, Rights, StartError};

use crate::state::State;

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(20), Duration::from_secs(120));
const CLEAN_UP_PERIOD: Duration = Duration::from_secs(30);

/// The controller.
pub const BINDING: Descriptor = Descriptor {
    flags: BindingFlags::augment_args,
    rights: Rights::to(&[
        rights::WORKS.allow(&["create", "update", "patch", "delete"]),
        rights::BINDINGS.allow(&["patch"]),
        rights::POLICIES.allow(&["patch"]),
        rights::CLUSTERS.allow(&["patch"]),
        rights::UPDATE_BINDING_STATUS,
        rights::UPDATE_WORK_STATUS,
    ])
    .on_templates(&["get", "list", "watch"]),
    warm_caches: &[warm::INTERPRETERS, warm::ROLLOUTS, warm::OVERRIDES, warm::NAMESPACES, warm::TEMPLATES, warm::WORKS],
    ..Descriptor::new("binding", "Turns a binding and its overrides into one Work for each cluster", |cx| {
        Box::pin(run(cx))
    })
};

async fn run(cx: Context) -> Result<(), StartError> {
    let workers = cx.settings.flags::<BindingFlags>()?.concurrent_resourcebinding_syncs;
    // Uninstalling must not wait for the interpreter, whose kinds may be gone already.
    tokio::join!(render(&cx, workers), uninstall::run(&cx));
    Ok(())
}

async fn render(cx: &Context, workers: usize) {
    let (interpreter, bindings) = (SharedInterpreter::of(cx).await, Bindings::of(cx));
    LazyLock::force(&reconcile::sync::SYNC_DURATION);
    let kind_of = move |key: &ObjectKey| Some(bindings.get(key).found()?.template()?.gvk());
    let queue = cx.queue("binding-controller", workers).lanes(kind_of).with_backoff(BACKOFF).build();
    let state = Arc::new(State::new(cx, interpreter, Rollouts::of(cx).await, &queue));
    // No `skips_echoes`: some of its own writes must wake a binding, and `work_changed` tells them from the rest.
    Controller::new(&state, &queue)
        .watches(&state.templates, watches::template_changed)
        .watches(&*state.bindings, watches::binding_changed)
        .watches(&state.policies, watches::policy_changed)
        .watches_large(&*state.works, watches::work_changed)
        .watches(&state.clusters, watches::cluster_changed)
        .watches(&state.limits.store, watches::namespace_changed)
        .watches(&state.interpreter, watches::interpreter_changed)
        .watches_without_waiting(&state.rollouts, watches::rollout_changed)
        .watches(&Every(CLEAN_UP_PERIOD), watches::forget_old_edits)
        .goes_first()
        .run_early(reconcile::early::reconcile, reconcile::reconcile)
        .await;
}
