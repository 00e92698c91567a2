//! The watches of one member.

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use flotilla_api::Gvk;
use flotilla_informer::{Client, ListOptions, State, Store};
use flotilla_placement::{Limit, PodSet};
use flotilla_probe::{CapacityWatcher, Unlisted};
use tokio::sync::Notify;

use crate::{nodes::by_nodes, quotas::by_quota, reservations::Reservation};

const RESOURCE_QUOTA: Gvk = Gvk::fixed("v1", "ResourceQuota");
/// A watch that starts again is no reason to fall back on the summary, which comes from the same watch.
const MAX_AGE: Duration = Duration::from_secs(60);

/// What is watched of one member, until it is dropped.
pub struct MemberWatches {
    pub(crate) created: Instant,
    pub(crate) cluster_uid: String,
    watches_quotas: bool,
    started: OnceLock<(CapacityWatcher, Option<Store>)>,
    wanted: Notify,
    listed: Arc<Notify>,
}

impl MemberWatches {
    pub(crate) fn new(cluster_uid: &str, watches_quotas: bool) -> Self {
        let (created, cluster_uid) = (Instant::now(), cluster_uid.to_owned());
        Self {
            created,
            cluster_uid,
            watches_quotas,
            started: OnceLock::new(),
            wanted: Notify::new(),
            listed: Arc::default(),
        }
    }

    /// Starts the watches, unless they run.
    pub fn start(&self, member: &Client) {
        let listed = Arc::clone(&self.listed);
        let on_listed = move || listed.notify_one();
        let quotas = || self.watches_quotas.then(|| member.watch(&RESOURCE_QUOTA, ListOptions::all()));
        self.started.get_or_init(|| (CapacityWatcher::start(member, on_listed), quotas()));
    }

    /// Ends once a list of nodes or pods has been completed since the last call.
    pub async fn listed(&self) {
        self.listed.notified().await;
    }

    /// Ends once an estimate has been asked for before the watches were started.
    pub async fn wanted(&self) {
        self.wanted.notified().await;
    }

    /// The member's nodes and pods, once they are watched.
    pub fn capacity(&self) -> Option<&CapacityWatcher> {
        self.started.get().map(|(capacity, _)| capacity)
    }

    pub(crate) fn by_nodes(&self, reserved: &[Reservation], unit: &[PodSet]) -> Result<Limit, Unlisted> {
        let Some(capacity) = self.capacity() else {
            self.wanted.notify_one();
            return Err(Unlisted::NotYet);
        };
        let reserved = Vec::from_iter(reserved.iter().map(|reservation| reservation.pods.clone()));
        capacity.with_nodes(MAX_AGE, |nodes| by_nodes(nodes, &reserved, unit))
    }

    pub(crate) fn by_quotas(
        &self,
        namespace: &str,
        reserved: &[Reservation],
        unit: &[PodSet],
    ) -> Result<Vec<Limit>, Unlisted> {
        let Some((_, Some(quotas))) = self.started.get() else { return Ok(Vec::new()) };
        if !quotas.has_synced() {
            return Err(if matches!(quotas.state(), State::Syncing) { Unlisted::NotYet } else { Unlisted::Failing });
        }
        let reserved = Vec::from_iter(reserved.iter().filter(|it| it.namespace == namespace).map(|it| it.pods.clone()));
        Ok(quotas
            .in_namespace(namespace)
            .iter()
            .filter_map(|it| by_quota(&it.decode().ok()?, &reserved, unit))
            .collect())
    }
}
