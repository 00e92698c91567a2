//! Lets a process whose caches are already filled go on where another has stopped.
//!
//! A new list holds all that the former leader has acted on. A watch may lag behind that, and acting on it would undo
//! the former leader's last writes for a moment.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use flotilla_api::Gvk;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use crate::{Client, ListOptions};

/// A server that was restored may never reach the former leader's revisions.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(2);

/// For each kind that is watched in full, the newest revision that its cache has taken. It outlasts the cache.
#[derive(Default)]
pub(crate) struct NewestRevisions(Mutex<HashMap<Gvk, Arc<AtomicU64>>>);

impl NewestRevisions {
    pub(crate) fn of(&self, gvk: &Gvk, options: &ListOptions) -> Arc<AtomicU64> {
        let is_whole = *options == ListOptions::all();
        if is_whole { self.0.lock().entry(gvk.clone()).or_default().clone() } else { Arc::default() }
    }
}

/// How far a former leader has come.
#[derive(Debug, Default)]
pub struct HandOver {
    /// Its [`Client::newest_revisions`], if it has stopped cleanly.
    pub revisions: BTreeMap<String, u64>,
}

impl Client {
    /// The newest revision of each kind that this process may have acted on.
    pub fn newest_revisions(&self) -> BTreeMap<String, u64> {
        let newest = self.newest().0.lock();
        let all = newest.iter().map(|(gvk, revision)| (gvk.to_string(), revision.load(Ordering::Relaxed)));
        all.filter(|(_, revision)| *revision > 0).collect()
    }

    /// Waits until the caches hold what the former leader has seen. Their newest objects then count as recent.
    pub async fn take_over(&self, hand_over: &HandOver) {
        let kinds = Vec::from_iter(self.newest().0.lock().keys().cloned());
        let stores = kinds.iter().flat_map(|gvk| self.stores_of(gvk));
        let mut awaited = Vec::new();
        for (_, store) in stores.filter(|(options, _)| *options == ListOptions::all()) {
            let seen = hand_over.revisions.get(&store.gvk().to_string()).copied();
            store.mark_taken_over();
            awaited.extend(seen.filter(|_| store.has_synced()).map(|revision| (store, revision)));
        }
        let caught_up = async {
            while awaited.iter().any(|(store, revision)| !store.has_reached(*revision)) {
                sleep(POLL).await;
            }
        };
        if timeout(LONGEST_WAIT, caught_up).await.is_err() {
            tracing::warn!("some caches have not reached the former leader's; going on");
        }
    }
}
