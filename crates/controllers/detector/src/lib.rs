//! Matches templates to policies, claims and releases them, and keeps their bindings.
//!
//! ```text
//! policies --index--> choice <-- template's name, labels and claim
//!                       |
//!                       +--> claim on the template --(activation)--> binding
//! ```
//!
//! Every change, to a policy, a template or a binding, ends in one reconcile of each template that it concerns.
//! That reconcile alone writes claims and bindings, from current state, so the order of events and restarts do not matter.
//! [`explain`] makes the same choice as the manager, and says why.

mod kinds;
mod leftovers;
mod memory;
mod metrics;
mod plan;
mod reconcile;
mod state;
mod unselected;
mod watches;

use std::{sync::Arc, time::Duration};

use clap::Args;
use flotilla_api::ObjectKey;
use flotilla_hub::{SharedInterpreter, rights, warm};
use flotilla_revisions::Rollouts;
use flotilla_runtime::{Context, Controller, Descriptor, Every, Resources, Rights, StartError};

use self::{plan::template::TemplateId, state::Detector};
pub use self::{
    plan::{
        admission::findings as policy_findings,
        choice::{Hub, PolicyBlockedReason},
        explain::{Explanation, Loss, Winner, explain, winner},
        index::Policies,
        template::Template,
    },
    reconcile::finalizers::awaited_finalizers,
};

const CLEAN_UP_PERIOD: Duration = Duration::from_secs(4);

/// The controller.
pub const DETECTOR: Descriptor = Descriptor {
    flags: Flags::augment_args,
    rights: Rights::to(&[
        rights::POLICIES.allow(&["patch"]),
        Resources("policy.karmada.io", &["overridepolicies", "clusteroverridepolicies"]).allow(&["patch"]),
        rights::BINDINGS.allow(&["create", "patch", "delete"]),
        rights::UPDATE_BINDING_STATUS,
        rights::LIST_REPLICA_SETS,
        rights::LIST_PODS,
    ])
    .on_templates(&["get", "list", "watch", "patch"]),
    warm_caches: &[
        warm::POLICIES,
        warm::INTERPRETERS,
        warm::ROLLOUTS,
        warm::OVERRIDES,
        warm::NAMESPACES,
        warm::TEMPLATES,
    ],
    ..Descriptor::new("detector", "Matches templates to policies, and keeps their bindings", |cx| Box::pin(run(cx)))
};

#[derive(Args)]
struct Flags {
    /// Templates of one kind that are reconciled at once
    #[arg(long, value_name = "N", default_value = "5")]
    concurrent_resource_template_syncs: usize,
    /// PropagationPolicies that are reconciled at once
    #[arg(long, value_name = "N", default_value = "1")]
    concurrent_propagation_policy_syncs: usize,
    /// ClusterPropagationPolicies that are reconciled at once
    #[arg(long, value_name = "N", default_value = "1")]
    concurrent_cluster_propagation_policy_syncs: usize,
}

async fn run(cx: Context) -> Result<(), StartError> {
    metrics::register();
    let flags: Flags = cx.settings.flags()?;
    let templates = cx.queue("resource detector", flags.concurrent_resource_template_syncs);
    let templates = templates.lanes(|id: &TemplateId| (id.group.clone(), id.kind.clone())).build();
    let workers = flags.concurrent_propagation_policy_syncs.max(flags.concurrent_cluster_propagation_policy_syncs);
    let [policies, overrides] = ["propagationPolicy reconciler", "overridePolicy reconciler"]
        .map(|name| cx.queue(name, workers).lanes(|key: &ObjectKey| key.namespace().to_owned()).build());
    let state = Arc::new(Detector::new(&cx, SharedInterpreter::of(&cx).await, Rollouts::of(&cx).await, &policies));

    let templates = Controller::new(&state, &templates)
        // First, because the handler of policies starts the watches of templates.
        .watches(&state.kinds, watches::template_event)
        .watches(&state.policies, watches::policy_changed)
        .watches(&state.overrides, watches::override_changed)
        .watches(&*state.bindings, watches::binding_changed)
        .watches(&state.limits.store, watches::namespace_changed)
        .watches_without_waiting(&state.priority_classes, watches::priority_class_changed)
        .watches_without_waiting(&state.rollouts, watches::rollout_changed)
        .watches_without_waiting(&state.quotas.store, watches::quota_changed)
        .watches(&state.interpreter, watches::interpreter_changed)
        .watches(&Every(CLEAN_UP_PERIOD), |state, (), _| {
            state.memory.forget_old();
            let being_claimed = |gvk: &_| state.memory.is_claiming(|id, _| id.is_a(gvk));
            state.kinds.stop_idle(being_claimed, |store| state.selects_across_kinds_in(store));
            state.unselected.review(state);
        })
        .goes_first();
    // The handlers above queue a policy, after they have put it into the index.
    let policies = Controller::new(&state, &policies).reads(&state.policies);
    let overrides = Controller::new(&state, &overrides)
        .watches(&state.overrides, |_, change, queue| queue.add(change.key().clone()));
    tokio::join!(
        templates.run(reconcile::template::reconcile),
        policies.run(reconcile::policy::reconcile),
        overrides.run(reconcile::policy::reconcile_override),
        leftovers::run(&state),
        unselected::run(&state),
    );
    Ok(())
}
