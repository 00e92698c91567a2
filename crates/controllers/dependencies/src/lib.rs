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

mod attach;
mod caches;
mod controller;
mod dependency;
mod in_use;
mod parent;
mod plan;
mod references;
#[cfg(test)]
mod tests;
mod triggers;

pub use controller::run;

/// Lets a workload's ConfigMaps, Secrets and other dependencies follow it.
pub const DEPENDENCIES: flotilla_runtime::Descriptor = flotilla_runtime::Descriptor {
    gate: Some(flotilla_runtime::Gate::PropagateDeps),
    rights: flotilla_runtime::Rights::to(&[flotilla_runtime::Resources("work.karmada.io", &["resourcebindings"])
        .allow(&["create", "update", "patch", "delete"])])
    .on_templates(&["get", "list", "watch"]),
    ..flotilla_runtime::Descriptor::new(
        "dependencies",
        "Lets a workload's ConfigMaps, Secrets and other dependencies follow it",
        |cx| {
            Box::pin(async move {
                let interpreter = (*flotilla_hub::SharedInterpreter::of(&cx).await).clone();
                run(cx, interpreter).await
            })
        },
    )
};
