//! Finds claims on kinds that no policy names any more.
//!
//! A policy may have been narrowed or removed while no manager ran. Its claims have no binding if it was lazy, or
//! if the manager died between the two writes, so only a look at every kind finds them all.

use std::{collections::HashSet, sync::Arc, time::Duration};

use flotilla_api::{Gvk, keys};
use flotilla_informer::{Error, ListOptions};
use flotilla_runtime::{Outcome, Priority, Queue};

use super::Detector;
use crate::Hub;

/// Leaves the hub and the rate limit to the start-up of everything else.
const HEAD_START: Duration = Duration::from_secs(2);
const SPACING: Duration = Duration::from_millis(100);

impl Detector {
    /// Asks once about each kind that the hub serves, now or later, and watches those that have a claim.
    pub(super) async fn find_leftovers(self: &Arc<Self>) {
        let queue = self.cx.queue("leftover claims", 1).lanes(|gvk: &Gvk| gvk.group().to_owned());
        let queue = queue.backoff(Duration::from_secs(1), Duration::MAX).build();
        tokio::join!(self.queue_each_kind(&queue), queue.run(|gvk| self.clone().look_for_claims(gvk)));
    }

    async fn queue_each_kind(&self, queue: &Queue<Gvk>) {
        tokio::join!(tokio::time::sleep(HEAD_START), self.cx.after_start_up());
        let (mut discovery_updates, mut queued) = (self.cx.hub.discovery_updates(), HashSet::new());
        loop {
            let resources = discovery_updates.borrow_and_update().preferred_resources();
            for resource in resources.iter().filter(|resource| self.propagates(&resource.gvk)) {
                if queued.insert(resource.gvk.clone()) {
                    queue.add(Gvk::clone(&resource.gvk), Priority::Background);
                    tokio::time::sleep(SPACING).await;
                }
            }
            if discovery_updates.changed().await.is_err() {
                return;
            }
        }
    }

    async fn look_for_claims(self: Arc<Self>, gvk: Gvk) -> Result<Outcome, Error> {
        if !self.watches.matching(|watched| *watched == gvk).is_empty() {
            return Ok(Outcome::Done);
        }
        for label in [keys::POLICY_ID, keys::CLUSTER_POLICY_ID] {
            match self.cx.hub.list_some(&gvk, &ListOptions::all().having_label(label), 1).await {
                Ok(found) if found.is_empty() => {}
                Ok(_) => self.watch_for_leftovers(&gvk),
                // What we cannot list, we cannot have claimed.
                Err(error) if matches!(error, Error::NotServed(_)) || matches!(error.code(), Some(403..=405)) => break,
                Err(error) => return Err(error),
            }
        }
        Ok(Outcome::Done)
    }

    /// A watch on another version shows the same objects.
    fn watch_for_leftovers(&self, gvk: &Gvk) {
        let is_twin =
            |other: &Gvk| (other.group(), other.kind()) == (gvk.group(), gvk.kind()) && self.propagates(other);
        if self.watches.matching(is_twin).is_empty() {
            self.watches.want(gvk, 0);
        }
    }
}
