//! The task that keeps finding out about one member.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{
    ObjectKey,
    cluster::{Cluster, READY},
    conditions,
};
use flotilla_estimator::MemberWatches;
use flotilla_hub::{Cached, flags::ClusterFlags};
use flotilla_informer::{Client, ConnectError, Object};
use flotilla_runtime::{Busy, Context, Gate, Priority, Queue};
use parking_lot::{Mutex, MutexGuard};
use tokio::{sync::watch, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use flotilla_probe::{Discovered, Findings, PROBE_DEADLINE, Probe, Streak};

use crate::metrics;

/// Looking for a fixed Secret reads only caches, so it can be done often.
const MISCONFIGURED_PAUSE: Duration = Duration::from_secs(1);
/// The longest that a new member's first `Ready` waits to share its write with the other findings.
const FIRST_WRITE_DELAY: Duration = Duration::from_secs(1);
/// Findings that arrive within this time share a write.
const WRITE_DELAY: Duration = Duration::from_millis(200);
/// A version changes with an upgrade, which mostly shows as an outage, so it is rarely asked for.
/// The same holds for the member's identity.
const ROUNDS_PER_VERSION: u32 = 6;

/// Watches one member until it is dropped.
pub(crate) struct Monitor {
    collector: Arc<Collector>,
    _task: AbortOnDropHandle<()>,
}

struct Collector {
    cx: Context,
    flags: ClusterFlags,
    cluster: Cached<Cluster>,
    queue: Queue<ObjectKey>,
    findings: Mutex<Findings>,
    watches: Arc<MemberWatches>,
}

impl Monitor {
    /// Adds the Cluster's key to `queue` after each round, and when there is news in between. A dry run waits for
    /// the first round.
    pub(crate) fn start(
        cx: &Context,
        flags: &ClusterFlags,
        cluster: &Cached<Cluster>,
        watches: Arc<MemberWatches>,
        queue: &Queue<ObjectKey>,
    ) -> Self {
        let (cx, flags, cluster, queue) = (cx.clone(), flags.clone(), cluster.clone(), queue.clone());
        let collector = Arc::new(Collector { cx, flags, cluster, queue, findings: Mutex::default(), watches });
        let watched = Arc::clone(&collector);
        let first_round = collector.cx.busy();
        let task = tokio::spawn(async move {
            let (healthy, follower) = watch::channel(None);
            let probes = watched.keep_probing(healthy, Some(first_round));
            let capacity = watched.watch_capacity(follower.clone());
            tokio::join!(probes, watched.keep_discovering(follower), capacity);
        });
        Self { collector, _task: AbortOnDropHandle::new(task) }
    }

    /// Whether it was started for this very Cluster, and not for an earlier one of the same name.
    pub(crate) fn is_for(&self, cluster: &Object) -> bool {
        self.collector.cluster.uid() == cluster.uid()
    }

    /// What is known now, with nodes graded by the models of `cluster`.
    pub(crate) fn findings(&self, cluster: &Cluster) -> MutexGuard<'_, Findings> {
        let Collector { cx, flags, watches, findings, .. } = &*self.collector;
        let graded = cx.settings.enabled(Gate::CustomizedClusterResourceModeling);
        let models = if graded { cluster.spec.resource_models.as_slice() } else { &[] };
        let capacity = watches.capacity().and_then(|capacity| capacity.read(models, flags.cluster_failure_threshold));
        let mut findings = findings.lock();
        findings.capacity = capacity;
        findings.identity = cx.members.identity(&self.collector.cluster);
        findings
    }
}

impl Collector {
    /// Hands the server to `healthy` after each probe that succeeds.
    async fn keep_probing(&self, healthy: watch::Sender<Option<Client>>, mut first_round: Option<Busy>) {
        let period = self.flags.cluster_status_update_frequency;
        let has_ready = |cluster: Arc<Cluster>| conditions::find(&cluster.status.conditions, READY).is_some();
        let mut is_new = !self.cluster.shared().is_ok_and(has_ready);
        let mut rounds_until_confirmation = ROUNDS_PER_VERSION;
        loop {
            let began = Instant::now();
            let pause = match self.probe(rounds_until_confirmation == 0).await {
                Ok((server, probe)) => {
                    rounds_until_confirmation = match probe.is_healthy() {
                        true => rounds_until_confirmation.checked_sub(1).unwrap_or(ROUNDS_PER_VERSION),
                        false => 0,
                    };
                    metrics::record_probe(self.cluster.name(), began.elapsed());
                    let more_follows = is_new && probe.is_healthy();
                    healthy.send_replace(probe.is_healthy().then_some(server));
                    self.record(probe, if more_follows { FIRST_WRITE_DELAY } else { Duration::ZERO });
                    is_new = false;
                    period
                }
                Err(ConnectError::Invalid(cause)) => {
                    self.record(Probe::Misconfigured(cause), Duration::ZERO);
                    period.min(MISCONFIGURED_PAUSE)
                }
                Err(ConnectError::Unidentified(error)) => {
                    metrics::record_probe(self.cluster.name(), began.elapsed());
                    self.record(Probe::failed(&error), Duration::ZERO);
                    period
                }
                Err(ConnectError::Refused(refusal)) => {
                    self.record(Probe::Refused(refusal), Duration::ZERO);
                    period
                }
                // The hub is at fault, which says nothing about the member.
                Err(error) => {
                    self.cx.events.warning(&self.cluster, "StatusCollectionFailed", error.to_string());
                    self.findings.lock().health = None;
                    period
                }
            };
            drop(first_round.take());
            let refused = self.cx.members.newly_refused(self.cluster.name());
            let _ = timeout(pause.saturating_sub(began.elapsed()), refused).await;
        }
    }

    /// If it `confirms`, a member that answers must also prove to be neither the hub nor another Cluster's.
    async fn probe(&self, confirms: bool) -> Result<(Client, Probe), ConnectError> {
        let (members, name) = (&self.cx.members, self.cluster.name());
        let probe = Probe::of(&members.get(name).await?).await;
        // Asking again also finds an edit that was made during the probe.
        let server = if confirms && probe.is_healthy() { members.confirm(name).await } else { members.get(name).await };
        Ok((server?, probe))
    }

    fn record(&self, probe: Probe, write_within: Duration) {
        let mut findings = self.findings.lock();
        if !probe.is_healthy() {
            (findings.version, findings.apis) = (None, None);
        }
        findings.health = Some(Streak::extend(findings.health.as_ref(), probe, Instant::now()));
        self.queue.add_after(self.cluster.key().clone(), Priority::Urgent, write_within);
    }

    /// Has new findings written.
    fn announce(&self) {
        self.queue.add_after(self.cluster.key().clone(), Priority::Normal, WRITE_DELAY);
    }

    /// Listing all pods is the heaviest part of a start, so a stored summary has to last a little longer, unless a
    /// workload waits for an estimate.
    async fn watch_capacity(&self, mut healthy: watch::Receiver<Option<Client>>) {
        if !self.flags.enable_cluster_resource_modeling {
            return;
        }
        let has_summary = self.cluster.shared().is_ok_and(|cluster| cluster.status.resource_summary.is_some());
        if has_summary && self.watches.capacity().is_none() {
            tokio::select! {
                () = self.cx.after_start_up() => {}
                () = self.watches.wanted() => {}
            }
        }
        let Some(server) = healthy.wait_for(Option::is_some).await.ok().and_then(|server| server.clone()) else {
            return;
        };
        self.watches.start(&server);
        loop {
            self.watches.listed().await;
            self.announce();
        }
    }

    /// Rounds that pass while discovery hangs are skipped.
    async fn keep_discovering(&self, mut healthy: watch::Receiver<Option<Client>>) {
        let (mut round, mut is_first) = (0, true);
        while healthy.changed().await.is_ok() {
            let Some(server) = healthy.borrow_and_update().clone() else { continue };
            let _busy = std::mem::take(&mut is_first).then(|| self.cx.busy());
            let wants_version = round == 0 || self.findings.lock().version.is_none();
            round = (round + 1) % ROUNDS_PER_VERSION;
            let read_version = async {
                if wants_version && let Ok(version) = server.version(PROBE_DEADLINE).await {
                    self.findings.lock().version = Some(version).filter(|version| !version.is_empty());
                }
            };
            let max_age = self.flags.cluster_status_update_frequency / 2;
            let ((), discovery) = tokio::join!(read_version, server.discover(max_age));
            let apis = Some(Discovered::of(&discovery));
            let mut findings = self.findings.lock();
            if findings.apis != apis {
                findings.apis = apis;
                self.announce();
            }
        }
    }
}
