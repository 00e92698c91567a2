//! Sums Works into their binding, and the binding into its template.
//!
//! ```text
//! Work + Cluster --> Member --+
//! Work + Cluster --> Member --+--> Standing --> binding.status
//!                   binding --+       \--> Sum --(the kind's rule)--> template.status
//! ```
//!
//! Only the hub is read, so this also runs beside Karmada's manager, on the Works that it delivers.

mod caches;
mod controller;
mod job_shares;
mod member;
mod memory;
mod standing;
mod sum;
#[cfg(test)]
mod tests;

use std::{
    sync::{Arc, LazyLock, atomic::Ordering},
    time::Duration,
};

use flotilla_api::ObjectKey;
use flotilla_interpreter::{Interpreter, Operation};
use flotilla_runtime::{Context, Priority, Queue, StartError};

use crate::{
    caches::{Caches, template_of},
    controller::Controller,
    memory::Memories,
};

/// The first and the longest pause after a failure. No event tells us that a webhook has recovered, so poll.
const BACKOFF: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(30));

/// Runs the `bindingStatus` controller until it is dropped.
pub async fn run(cx: Context, interpreter: Arc<Interpreter>) -> Result<(), StartError> {
    LazyLock::force(&memory::NOT_FULLY_APPLIED);
    LazyLock::force(&memory::UNHEALTHY);
    let caches = Caches::new(&cx.hub);
    caches.synced().await;

    let queue = queue(&cx, caches.clone());
    let memories = Memories::default();
    let _subscriptions = caches.subscribe(&queue, &memories);
    let controller = Arc::new(Controller {
        templates: caches.templates(&cx.hub, &queue, &memories),
        cx,
        interpreter,
        caches,
        memories,
        epoch: Default::default(),
    });
    let reconcile = |key| {
        let controller = controller.clone();
        async move { controller.reconcile(&key).await }
    };
    tokio::join!(follow_interpreter(&controller, &queue), queue.run(reconcile));
    Ok(())
}

/// Each kind has its own lane, so that a slow script or webhook holds up no other.
fn queue(cx: &Context, caches: Caches) -> Queue<ObjectKey> {
    let kind_of = move |key: &ObjectKey| Some(template_of(&*caches.binding(key).found()?)?.gvk());
    let builder = cx.queue("binding-status-controller", cx.settings.concurrent_resourcebinding_syncs);
    builder.lanes(kind_of).backoff(BACKOFF.0, BACKOFF.1).build()
}

/// Sums again whatever a changed customization or webhook configuration concerns.
async fn follow_interpreter(controller: &Controller, queue: &Queue<ObjectKey>) {
    let mut changes = controller.interpreter.changes();
    loop {
        let changed = changes.next().await;
        controller.epoch.fetch_add(1, Ordering::Release);
        for binding in controller.caches.all_bindings() {
            if template_of(&binding)
                .is_some_and(|template| changed.affects(&template.gvk(), Operation::AggregateStatus))
            {
                queue.add(binding.key().clone(), Priority::Background);
            }
        }
    }
}

use flotilla_hub::rights;
/// Sums the Works' status into the binding and the template.
pub const BINDING_STATUS: flotilla_runtime::Descriptor = flotilla_runtime::Descriptor {
    rights: flotilla_runtime::Rights::to(&[
        rights::UPDATE_BINDING_STATUS,
        rights::LIST_REPLICA_SETS,
        rights::LIST_PODS,
    ])
    .on_templates(&["get", "list", "watch", "update", "patch"]),
    ..flotilla_runtime::Descriptor::new(
        "bindingStatus",
        "Sums the Works' status into the binding and the template",
        |cx| {
            Box::pin(async move {
                let interpreter = (*flotilla_hub::SharedInterpreter::of(&cx).await).clone();
                run(cx, interpreter).await
            })
        },
    )
};
