//! Lets what a workload needs follow it: ConfigMaps, Secrets, ServiceAccounts, claims, or what an interpreter names.
//!
//! ```text
//! parent's template --interpreter--> references, in an annotation of the parent's binding
//! references of all parents + the dependency's template --plan--> requiredBy in the dependency's own binding
//! ```
//!
//! The two steps have a queue each. The annotation is all that passes between them, so while an interpreter fails, the
//! last known references stay in force; and a dependency that many workloads share is written by one worker, once for
//! a burst of them. The `binding` controller turns `requiredBy` into Works.

mod plan;
mod reconcile;
mod references;
mod state;
#[cfg(test)]
mod tests;
mod watches;
mod works;

use std::{sync::Arc, time::Duration};

use clap::Args;
use flotilla_api::ObjectKey;
use flotilla_hub::{Bindings, SharedInterpreter, Store};
use flotilla_informer::{Kinds, ListOptions};
use flotilla_revisions::Rollouts;
use flotilla_runtime::{Backoff, Context, Controller, Descriptor, Gate, Resources, Rights, StartError};

use self::{references::Dependency, state::Distributor, works::ParentWorks};

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(20), Duration::from_secs(120));

/// The controller.
pub const DEPENDENCIES: Descriptor = Descriptor {
    gate: Some(Gate::PropagateDeps),
    flags: Flags::augment_args,
    // A hub may ask for the right to delete an object before it lets us set its owner.
    rights: Rights::to(&[Resources("work.karmada.io", &["resourcebindings"]).allow(&["create", "patch", "delete"])])
        .on_templates(&["get", "list", "watch"]),
    ..Descriptor::new("dependencies", "Lets a workload's ConfigMaps, Secrets and other dependencies follow it", |cx| {
        Box::pin(run(cx))
    })
};

#[derive(Args)]
struct Flags {
    /// Dependencies of one kind that are reconciled at once
    #[arg(long, value_name = "N", default_value = "2")]
    concurrent_dependent_resource_syncs: usize,
}

async fn run(cx: Context) -> Result<(), StartError> {
    let (bindings, workers) = (Bindings::of(&cx), cx.settings.flags::<Flags>()?.concurrent_dependent_resource_syncs);
    let kind_of = move |key: &ObjectKey| Some(bindings.get(key).found()?.template()?.gvk());
    let parents = cx.queue("dependencies-distributor", workers).lanes(kind_of).with_backoff(BACKOFF).build();
    let dependencies = cx.queue("dependencies resource detector", workers).lanes(|it: &Dependency| it.kind.clone());
    let dependencies = dependencies.with_backoff(BACKOFF).build();
    let state = Arc::new(Distributor {
        interpreter: SharedInterpreter::of(&cx).await,
        bindings: Bindings::of(&cx),
        by_parent: Bindings::of(&cx).index(|it| state::parents_of(it).iter().map(ObjectKey::to_string).collect()),
        by_reference: Bindings::of(&cx).index(state::reference_terms),
        templates: Kinds::new(&cx.hub, ListOptions::all()),
        works: ParentWorks::new(&cx, &dependencies),
        rollouts: Rollouts::of(&cx).await,
        policies: Store::watch(&cx.hub),
        predecessors: dependencies.state(),
        parent_queue: parents.clone(),
        cx,
    });

    let dependencies = Controller::new(&state, &dependencies)
        .watches(&state.templates, watches::template_changed)
        .watches(&*state.bindings, watches::binding_changed)
        .goes_first();
    // `binding_changed` queues a parent, after it has started the watch of its kind.
    let parents = Controller::new(&state, &parents)
        .reads(&*state.bindings)
        .watches_without_waiting(&state.rollouts, watches::rollout_changed)
        .watches(&state.interpreter, watches::interpreter_changed)
        .goes_first();
    // A policy only tells of a suspension sooner than its binding does, so a list that fails must not hold up the work.
    state.policies.settled().await;
    tokio::join!(parents.run(reconcile::parent::reconcile), dependencies.run(reconcile::dependency::reconcile));
    Ok(())
}
