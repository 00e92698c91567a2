//! Turns each binding into one Work for each of its clusters.
//!
//! ```text
//! binding + template + override policies + Cluster --Renderer--> Rendered --Draft--> Work to write, or nothing
//! ```
//!
//! A binding is rendered when it changes, and when an override policy, a Cluster, an interpreter or one of its Works
//! does. A template's edit arrives through its binding: the detector decides whether and when it flows.

mod allocated;
mod caches;
mod controller;
mod error;
mod finalize;
mod gate;
mod job_shares;
mod left_behind;
mod manifests;
mod metrics;
mod outside;
mod owner;
mod pass;
mod place;
mod policies;
mod report;
mod restored;
mod retire;
mod sync;
#[cfg(test)]
mod tests;
mod triggers;
mod update;
mod works;

pub use controller::run;
pub use error::RenderError;
pub use manifests::{OverrideSource, Rendered, Renderer, targets};

use flotilla_hub::rights;
/// Turns a binding and its overrides into one Work for each cluster.
pub const BINDING: flotilla_runtime::Descriptor = flotilla_runtime::Descriptor {
    rights: flotilla_runtime::Rights::to(&[
        rights::WORKS.allow(&["create", "update", "patch", "delete"]),
        rights::BINDINGS.allow(&["patch"]),
        rights::POLICIES.allow(&["patch"]),
        rights::CLUSTERS.allow(&["patch"]),
        rights::UPDATE_BINDING_STATUS,
    ])
    .on_templates(&["get", "list", "watch"]),
    ..flotilla_runtime::Descriptor::new(
        "binding",
        "Turns a binding and its overrides into one Work for each cluster",
        |cx| {
            Box::pin(async move {
                let interpreter = (*flotilla_hub::SharedInterpreter::of(&cx).await).clone();
                run(cx, interpreter).await
            })
        },
    )
};
