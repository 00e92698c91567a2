//! Reviews the deletions on Pull members, whose agents may not read what a deletion rests on.
//!
//! ```text
//! terminating Work --agent: RemovalPending--> reason, guard and brake --annotation--> agent deletes, keeps or holds
//! ```
//!
//! Only a Work whose agent has asked is reviewed, so Karmada's agent causes no write. A review follows the binding and
//! the member's readiness until the Work is gone.

mod plan;
mod reconcile;
mod watches;

use std::sync::Arc;

use flotilla_api::{ObjectKey, cluster::Cluster, keys};
use flotilla_hub::{Bindings, Store, Works};
use flotilla_runtime::{Context, Controller, StartError};
use flotilla_work::{Guard, WorkFlags};

use self::reconcile::State;
use crate::retry;

/// The value of [`keys::REVIEW_DELETIONS`] from a manager whose end shows in Karmada's Lease.
pub(crate) const UNTIL_HAND_BACK: &str = "true";
/// The same from a manager that runs beside Karmada's, or under another Lease.
pub(crate) const ALWAYS: &str = "always";

pub(crate) async fn run(cx: Context) -> Result<(), StartError> {
    let flags: WorkFlags = cx.settings.flags()?;
    let queue = cx.queue("deletion-review", flags.concurrent_work_syncs);
    let queue = queue.lanes(|key: &ObjectKey| key.namespace().to_owned()).retries_within(retry::FAST.longest).build();
    let state = Arc::new(State {
        guard: Guard::new(&cx, flags, "deletion-review-guard", Cluster::is_pull, queue.clone()),
        works: Works::of(&cx),
        clusters: Store::watch(&cx.hub),
        replaced: queue.state(),
        waiting: Default::default(),
        cx: cx.clone(),
    });
    let reviews = Controller::new(&state, &queue)
        .watches(&state.clusters, watches::cluster_changed)
        .watches_without_waiting(&*Bindings::of(&cx), watches::binding_changed)
        .skips_echoes()
        .watches(&*state.works, watches::work_changed);
    let offers = Controller::new(&state, &cx.queue("deletion-review-clusters", 1).build()).watches(
        &state.clusters,
        |_, change, queue| {
            if change.differs(|it| plan::has_our_agent(it).then(|| it.annotation(keys::REVIEW_DELETIONS))) {
                queue.add(change.key().clone());
            }
        },
    );
    tokio::join!(reviews.run(reconcile::reconcile), offers.run(reconcile::offer_reviews), state.guard.run());
    Ok(())
}
