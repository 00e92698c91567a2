//! Queues the works whose objects change on the member. Messages from the source come through `inbound`.

use std::time::Duration;

use flotilla_apply::RunEnd;
use flotilla_informer::Change;
use flotilla_runtime::{Enqueue, Priority};

use crate::state::Agent;

/// Changes on the member that come within this time share a pass.
const DEBOUNCE: Duration = Duration::from_millis(50);

pub(crate) fn object_changed(agent: &Agent, change: &Change, queue: Enqueue<'_, String>) {
    // Whoever starts a watch reads the first list for itself.
    if change.is_initial() {
        return;
    }
    let end = RunEnd::of(change);
    for (id, _) in agent.claims.lock().on(&change.last().as_ref().into()) {
        let id = id.to_owned();
        if let Some(end) = &end {
            agent.ends.update(&id, |ends| ends.push(end.clone()));
        }
        queue.with_priority(Priority::Normal).debounced(DEBOUNCE).add(id);
    }
}
