//! What the handlers and the reconcile share.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use flotilla_api::{ObjectKey, cluster::Cluster};
use flotilla_hub::Store;
use flotilla_informer::{self as informer, Client};
use flotilla_runtime::Context;
use parking_lot::Mutex;
use prometheus::IntCounterVec;

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) management: Client,
    pub(super) sources: informer::Store,
    pub(super) by_name: informer::Index,
    pub(super) clusters: Store<Cluster>,
    pub(super) seen_deletions: SeenDeletions,
    pub(super) operations: IntCounterVec,
}

impl State {
    pub(super) fn count(&self, operation: &str, is_success: bool) {
        self.operations.with_label_values(&[operation, if is_success { "success" } else { "error" }]).inc();
    }
}

/// The UIDs of the sources whose deletion the watch has just reported.
#[derive(Default)]
pub(super) struct SeenDeletions(Mutex<HashMap<ObjectKey, (String, Instant)>>);

impl SeenDeletions {
    /// An older report may be of a CRD that was deleted and has been installed again.
    const LIFETIME: Duration = Duration::from_secs(60);

    pub(super) fn note(&self, source: &ObjectKey, uid: &str) {
        let mut seen = self.0.lock();
        seen.retain(|_, (_, when)| when.elapsed() < Self::LIFETIME);
        seen.insert(source.clone(), (uid.to_owned(), Instant::now()));
    }

    pub(super) fn uid_of(&self, source: &ObjectKey) -> Option<String> {
        self.0.lock().get(source).filter(|(_, when)| when.elapsed() < Self::LIFETIME).map(|(uid, _)| uid.clone())
    }

    pub(super) fn forget(&self, source: &ObjectKey) {
        self.0.lock().remove(source);
    }
}
