//! Keeps a reconcile from writing while some caches show a server as it was before an outage, and others as it is now.
//!
//! The server may have been restored from a backup meanwhile. A binding that is only left in its cache would then get
//! its Work made again, and that Work's deletion would take the workload off the member.

use std::{sync::Arc, time::Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::reconcile;

/// An outage begins when two watches of one server are broken at once, and ends when none is.
#[derive(Default)]
pub(crate) struct Outage {
    state: Mutex<OutageState>,
    recovery: Notify,
}

#[derive(Default)]
struct OutageState {
    broken: usize,
    is_ongoing: bool,
    ended: Option<Instant>,
}

/// Counts as one broken watch until it is dropped.
pub(crate) struct BrokenWatch(Arc<Outage>);

impl Outage {
    pub(crate) fn watch_broke(self: &Arc<Self>) -> BrokenWatch {
        let mut state = self.state.lock();
        state.broken += 1;
        state.is_ongoing |= state.broken > 1;
        BrokenWatch(self.clone())
    }

    /// Whether the current task is a reconcile that has overlapped with an outage.
    pub(crate) fn affects_this_reconcile(&self) -> bool {
        let state = self.state.lock();
        reconcile::current().is_some_and(|it| state.is_ongoing || state.ended.is_some_and(|ended| it.began < ended))
    }
}

impl BrokenWatch {
    /// Waits until another watch of the server has recovered, which makes a new attempt worthwhile at once.
    pub(crate) async fn another_recovered(&self) {
        self.0.recovery.notified().await;
    }
}

impl Drop for BrokenWatch {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.broken -= 1;
        if state.broken == 0 && std::mem::take(&mut state.is_ongoing) {
            state.ended = Some(Instant::now());
        }
        self.0.recovery.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_reconcile_is_affected_from_the_second_broken_watch_until_it_starts_after_the_last_list() {
        let outage = Arc::<Outage>::default();
        let is_affected = || {
            reconcile::reconciling(0, reconcile::Urgency::Usual, async { outage.affects_this_reconcile() })
                .now_or_never()
                .unwrap()
        };
        let first = outage.watch_broke();
        assert!(!is_affected(), "one kind holds up no other");
        drop(outage.watch_broke());
        assert!(is_affected(), "one cache is new, the other is old");
        assert!(!outage.affects_this_reconcile(), "Events and the Lease rest on no cache");
        reconcile::reconciling(0, reconcile::Urgency::Usual, async {
            drop(first);
            assert!(outage.affects_this_reconcile(), "it has read the old cache");
        })
        .now_or_never()
        .unwrap();
        assert!(!is_affected());
    }
}
