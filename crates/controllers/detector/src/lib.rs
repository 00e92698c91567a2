//! Matches templates to policies, claims and releases them, and keeps their bindings.
//!
//! ```text
//! policies --index--> choice <-- template's name, labels and claim
//!                       |
//!                       +--> claim on the template --(activation)--> binding
//! ```
//!
//! Every change, be it to a policy, a template or a binding, ends in one pass over each template that it concerns.
//! That pass alone writes claims and bindings, from current state, so the order of events and restarts do not matter.
//! [`explain`] makes the same choice as the manager, and says why.

mod activation;
mod admission;
mod binding;
mod choice;
mod claim;
mod controller;
mod edit;
mod error;
mod explain;
#[cfg(test)]
mod fixtures;
mod index;
mod metrics;
mod policy;
mod predecessor;
mod template;

pub use admission::findings as policy_findings;
pub use choice::{Hub, Obstacle};
pub use controller::{awaited_finalizers, run};
pub use explain::{Explanation, Loss, Winner, explain, winner};
pub use index::Policies;
pub use template::Template;

use flotilla_hub::rights;
/// Matches templates to policies, and keeps their bindings.
pub const DETECTOR: flotilla_runtime::Descriptor = flotilla_runtime::Descriptor {
    rights: flotilla_runtime::Rights::to(&[
        rights::POLICIES.allow(&["patch"]),
        flotilla_runtime::Resources("policy.karmada.io", &["overridepolicies", "clusteroverridepolicies"])
            .allow(&["patch"]),
        rights::BINDINGS.allow(&["create", "update", "patch", "delete"]),
        rights::UPDATE_BINDING_STATUS,
        rights::LIST_REPLICA_SETS,
        rights::LIST_PODS,
    ])
    .on_templates(&["get", "list", "watch", "patch"]),
    ..flotilla_runtime::Descriptor::new("detector", "Matches templates to policies, and keeps their bindings", |cx| {
        Box::pin(async move {
            let interpreter = (*flotilla_hub::SharedInterpreter::of(&cx).await).clone();
            run(cx, interpreter).await
        })
    })
};
