//! The status of a cluster as a program inside it finds it.

use std::time::{Duration, Instant};

use flotilla_api::{
    Time,
    cluster::{ClusterStatus, ResourceModel},
    identity::Identity,
};
use flotilla_informer::Client;

use crate::{
    capacity::CapacityWatcher,
    enablements::Discovered,
    plan::{Findings, plan},
    readiness::{PROBE_DEADLINE, Probe, Streak, Thresholds},
};

/// Keeps the status that `clusterStatus` would write for a member, with no hub.
pub struct SelfCheck {
    server: Client,
    limits: Thresholds,
    capacity: CapacityWatcher,
    findings: Findings,
    status: ClusterStatus,
}

impl SelfCheck {
    /// Starts to sum nodes and pods, and calls `on_listed` when a list of them has ended.
    ///
    /// `Ready` turns true after probes have succeeded for `success`, and false after they have failed for `failure`.
    pub fn start(
        server: &Client,
        (success, failure): (Duration, Duration),
        on_listed: impl Fn() + Clone + Send + Sync + 'static,
    ) -> Self {
        let (findings, status) = Default::default();
        let (limits, capacity) = (Thresholds { success, failure }, CapacityWatcher::start(server, on_listed));
        Self { server: server.clone(), limits, capacity, findings, status }
    }

    /// Probes once, and returns the status with nodes graded by `models`. Discovery that hangs is not waited for.
    pub async fn round(&mut self, models: &[ResourceModel]) -> &ClusterStatus {
        let (server, found) = (&self.server, &mut self.findings);
        let mut probe = Probe::of(server).await;
        let was_healthy = found.health.as_ref().is_some_and(|health| health.latest.is_healthy());
        // The hub must learn which cluster this is no later than that it is Ready.
        if probe.is_healthy() && !was_healthy {
            match server.cluster_uid().await {
                Ok(uid) => found.identity = Some(Identity { uid, address: None }),
                Err(error) => probe = Probe::failed(&error),
            }
        }
        if probe.is_healthy() {
            let discovery = tokio::time::timeout(PROBE_DEADLINE, server.discover(PROBE_DEADLINE));
            let (version, discovery) = tokio::join!(server.version(PROBE_DEADLINE), discovery);
            found.version = version.ok().filter(|version| !version.is_empty());
            found.apis = discovery.ok().map(|discovery| Discovered::of(&discovery));
        }
        found.health = Some(Streak::extend(found.health.as_ref(), probe, Instant::now()));
        found.capacity = self.capacity.read(models, self.limits.failure);
        if let Some(status) = plan(&self.status, found, self.limits, Time::now()) {
            self.status = status;
        }
        &self.status
    }
}
