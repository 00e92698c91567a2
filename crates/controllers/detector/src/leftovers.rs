//! Finds claims on kinds that no policy names any more.
//!
//! A policy may have been narrowed or removed while no manager ran. Its claims have no binding if it was lazy, or
//! if the manager died between the two writes, so only a list of every kind finds them all.

use std::{collections::HashSet, sync::Arc, time::Duration};

use flotilla_api::{Gvk, keys};
use flotilla_informer::{Error, ListOptions};
use flotilla_runtime::{Backoff, Busy, Controller, Outcome, Priority, Queue, Result};
use tokio::time::sleep;

use crate::{plan::choice::Hub, state::Detector};

/// Leaves the hub and the rate limit to the start-up of everything else.
const HEAD_START: Duration = Duration::from_secs(2);
const BACKOFF: Backoff = Backoff::new(Duration::from_secs(1), Duration::MAX);
const SPACING: Duration = Duration::from_millis(100);

/// Asks once about each kind that the hub serves, now or later, and watches those that have a claim.
pub(crate) async fn run(state: &Arc<Detector>) {
    let queue =
        state.cx.queue("leftover claims", 1).lanes(|gvk: &Gvk| gvk.group().to_owned()).with_backoff(BACKOFF).build();
    let controller = Controller::new(state, &queue).reads(&state.policies);
    tokio::join!(queue_each_kind(state, &queue, Some(state.cx.busy())), controller.run(reconcile));
}

async fn queue_each_kind(state: &Detector, queue: &Queue<Gvk>, mut first_round: Option<Busy>) {
    let is_paced = !state.cx.hub.is_dry_run();
    if is_paced {
        tokio::join!(sleep(HEAD_START), state.cx.after_start_up());
    }
    let (mut discovery_updates, mut queued) = (state.cx.hub.discovery_updates(), HashSet::new());
    loop {
        let resources = discovery_updates.borrow_and_update().preferred_resources();
        for resource in resources.iter().filter(|it| state.propagates(&it.gvk) && queued.insert(it.gvk.clone())) {
            queue.add(Gvk::clone(&resource.gvk), Priority::Background);
            if is_paced {
                sleep(SPACING).await;
            }
        }
        drop(first_round.take());
        if discovery_updates.changed().await.is_err() {
            return;
        }
    }
}

async fn reconcile(state: Arc<Detector>, gvk: Gvk) -> Result<Outcome> {
    if !state.kinds.matching(|watched| *watched == gvk).is_empty() {
        return Ok(Outcome::Done);
    }
    for label in [keys::POLICY_ID, keys::CLUSTER_POLICY_ID] {
        match state.cx.hub.list_some(&gvk, &ListOptions::all().having_label(label), 1).await {
            Ok(found) if found.is_empty() || state.is_cached(&gvk) => {}
            Ok(_) => state.kinds.acquire(&gvk, 0),
            // What we cannot list, we cannot have claimed.
            Err(error) if matches!(error, Error::NotServed(_)) || matches!(error.code(), Some(403..=405)) => break,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(Outcome::Done)
}
