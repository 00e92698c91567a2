//! Leader election on a Lease that client-go programs can share.
//!
//! Every write is a compare-and-swap, and expiry is judged on this process's monotonic clock from when it saw the
//! Lease change, so clocks of different hosts are never compared.

pub(crate) mod presence;
mod record;

use std::{
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{Gvk, ObjectKey, names::SYSTEM_NAMESPACE};
use flotilla_informer::{Client, Error, Fence, HandOver, ListOptions, Object, Subscription, metrics::int_gauge};
use futures::{FutureExt, future::FusedFuture};
use jiff::Timestamp;
use serde_json::json;
use tokio::{
    sync::Notify,
    time::{timeout, timeout_at},
};

use self::record::{Observer, Record};

/// Annotation: on a Lease that was freed, its last holder's [`Client::newest_revisions`] as JSON.
const REVISIONS: &str = "flotilla.io/newest-revisions";

/// Which Lease to compete for, and how patiently.
#[derive(Clone, Debug)]
pub struct Election {
    /// The Lease.
    pub lease: ObjectKey,
    /// How long others wait after the last renewal before they take over.
    pub lease_duration: Duration,
    /// How long the leader goes on without a renewal. Must be shorter than `lease_duration`.
    pub renew_deadline: Duration,
    /// The time between renewals, and between tries to take over.
    pub retry_period: Duration,
}

/// The Lease could not be renewed in time, or someone else holds it. The fence is closed.
#[derive(Debug, thiserror::Error)]
#[error("lost Lease {lease}: {cause}")]
pub struct LostLeadership {
    lease: ObjectKey,
    cause: String,
}

/// A Lease that this process holds.
pub struct Leadership {
    candidate: Candidate,
    lease: Arc<Object>,
    /// When the last successful write was sent.
    renewed: Instant,
    /// How far the holder before this one has come.
    pub hand_over: HandOver,
}

struct Candidate {
    election: Election,
    hub: Client,
    fence: Fence,
    identity: String,
    /// Signals each write to the Lease that leaves it in other hands, or in none. Without it, polling still tells.
    others_wrote: Arc<Notify>,
    /// An agent may not watch Leases.
    _watch: Option<Subscription>,
}

impl Election {
    /// The kind of a Lease.
    pub const LEASE: Gvk = Gvk::fixed("coordination.k8s.io/v1", "Lease");

    /// The name of the Lease of Karmada's manager.
    pub const KARMADA_LEASE: &str = "karmada-controller-manager";

    /// With a Pull member's name after it, the name of the Lease of that member's agents.
    pub const AGENT_LEASE_PREFIX: &str = "karmada-agent-";

    /// Waits until the Lease is ours. From then on `fence` is open for as long as that is certain.
    ///
    /// `warm_up` runs only if the first try fails. Until it ends, a Lease that is freed is left to other standbys, for up
    /// to one retry period.
    pub async fn win(self, hub: &Client, fence: Fence, warm_up: impl Future<Output = ()>) -> Leadership {
        fence.close();
        let mut warm_up = pin!(warm_up.fuse());
        let leading = int_gauge("leader_election_master_status", "1 while this process holds the Lease.", &["name"])
            .with_label_values(&[self.lease.name()]);
        leading.set(0);
        let candidate = Candidate::new(self, hub, fence);
        let (election, mut observer) = (&candidate.election, Observer::default());
        loop {
            let sent = Instant::now();
            let wait = match candidate.try_to_take(&mut observer).await {
                Ok(Ok((lease, hand_over))) => {
                    tracing::info!(lease = %election.lease, identity = candidate.identity, "leading");
                    leading.set(1);
                    candidate.fence.open_until(sent + election.renew_deadline);
                    return Leadership { candidate, lease, renewed: sent, hand_over };
                }
                Ok(Err(remaining)) => remaining,
                Err(error) if error.is_conflict() || error.is_already_exists() => Duration::ZERO,
                Err(error) => {
                    tracing::warn!(lease = %election.lease, %error, "cannot take the Lease");
                    election.retry_period
                }
            };
            match wait.min(election.retry_period) {
                wait if warm_up.is_terminated() => candidate.pause(wait).await,
                wait => drop(timeout(wait, &mut warm_up).await),
            }
        }
    }

    /// Whether `holder`, the `holderIdentity` of a Lease, is a flotilla process.
    pub fn is_flotilla(holder: &str) -> bool {
        holder.contains("_flotilla-")
    }

    /// Whether Karmada's manager was the last to hold its usual Lease.
    pub async fn is_won_by_karmada(hub: &Client) -> Result<bool, Error> {
        let lease = hub.get(&Self::LEASE, &ObjectKey::new(SYSTEM_NAMESPACE, Self::KARMADA_LEASE)).await?;
        let record = lease.map(|lease| Record::of(&lease)).transpose()?.unwrap_or_default();
        Ok(!record.holder().is_empty() && !Self::is_flotilla(record.holder()))
    }
}

impl Candidate {
    fn new(election: Election, hub: &Client, fence: Fence) -> Self {
        let identity = new_identity();
        let others_wrote = Arc::new(Notify::new());
        let (key, us, signal) = (election.lease.clone(), identity.clone(), others_wrote.clone());
        let watch = hub.pull_member().is_none().then(|| {
            hub.watch(&Election::LEASE, ListOptions::all().in_namespace(key.namespace())).subscribe(move |change| {
                if *change.key() == key && !change.new().is_some_and(|lease| is_held_by(lease, &us)) {
                    signal.notify_one();
                }
            })
        });
        Self { hub: hub.for_lease(election.renew_deadline / 2), election, fence, identity, others_wrote, _watch: watch }
    }

    /// Ends early when someone else writes the Lease, so that neither its release nor its loss waits for a poll.
    async fn pause(&self, longest: Duration) {
        let _ = timeout(longest, self.others_wrote.notified()).await;
    }

    /// Returns the Lease if it is now ours, or else how long its holder has left.
    async fn try_to_take(&self, observer: &mut Observer) -> Result<Result<(Arc<Object>, HandOver), Duration>, Error> {
        let key = &self.election.lease;
        let Some(lease) = self.hub.get(&Election::LEASE, key).await? else {
            // A Lease that was deleted under its holder is still that holder's, who needs time to notice.
            if let Some(remaining) = observer.remaining(Instant::now()) {
                return Ok(Err(remaining));
            }
            let record = Record::default().held_by(&self.identity, self.election.lease_duration, Timestamp::now());
            return create(&self.hub, key, &record).await.map(|lease| Ok((lease, HandOver::default())));
        };
        let record = Record::of(&lease)?;
        if record.holder() != self.identity {
            if observer.see(&record, Instant::now()) {
                tracing::info!(lease = %key, holder = record.holder(), "standing by");
            }
            if let Some(remaining) = observer.remaining(Instant::now()) {
                return Ok(Err(remaining));
            }
        }
        let revisions = lease.annotation(REVISIONS).filter(|_| record.holder().is_empty());
        let revisions = revisions.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        Ok(Ok((self.hold(&lease).await?, HandOver { revisions })))
    }

    async fn hold(&self, lease: &Object) -> Result<Arc<Object>, Error> {
        let record = Record::of(lease)?.held_by(&self.identity, self.election.lease_duration, Timestamp::now());
        self.hub.merge_patch(lease, json!({"spec": record})).await
    }

    /// Reads the Lease after a write failed. `None` means that it is no longer ours.
    async fn still_ours(&self) -> Result<Option<Arc<Object>>, Error> {
        let lease = self.hub.get(&Election::LEASE, &self.election.lease).await?;
        Ok(lease.filter(|lease| is_held_by(lease, &self.identity)))
    }
}

fn new_identity() -> String {
    format!("{}_flotilla-{}", std::env::var("HOSTNAME").unwrap_or_default(), uuid::Uuid::new_v4())
}

async fn create(hub: &Client, key: &ObjectKey, record: &Record) -> Result<Arc<Object>, Error> {
    let lease = json!({
        "apiVersion": Election::LEASE.api_version(), "kind": Election::LEASE.kind(),
        "metadata": {"namespace": key.namespace(), "name": key.name()},
        "spec": record,
    });
    match hub.create(&lease).await {
        Err(error) if error.is_not_found() => {
            hub.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": key.namespace()}}))
                .await?;
            hub.create(&lease).await
        }
        other => other,
    }
}

fn is_held_by(lease: &Object, identity: &str) -> bool {
    Record::of(lease).is_ok_and(|record| record.holder() == identity)
}

impl Leadership {
    /// Renews the Lease until that fails.
    pub async fn keep(&mut self) -> LostLeadership {
        let mut cause = "no renewal in time".to_owned();
        loop {
            let deadline = self.renewed + self.candidate.election.renew_deadline;
            match timeout_at(deadline.into(), self.renew()).await {
                Ok(Ok(true)) => cause = "no renewal in time".to_owned(),
                Ok(Ok(false)) => break cause = "it is no longer ours".to_owned(),
                Ok(Err(error)) => cause = error.to_string(),
                Err(_) => break,
            }
        }
        self.candidate.fence.close();
        LostLeadership { lease: self.candidate.election.lease.clone(), cause }
    }

    async fn renew(&mut self) -> Result<bool, Error> {
        self.candidate.pause(self.candidate.election.retry_period).await;
        let sent = Instant::now();
        self.lease = match self.candidate.hold(&self.lease).await {
            Err(error) if error.is_conflict() || error.is_not_found() => match self.candidate.still_ours().await? {
                Some(lease) => self.candidate.hold(&lease).await?,
                None => return Ok(false),
            },
            other => other?,
        };
        self.renewed = sent;
        self.candidate.fence.open_until(sent + self.candidate.election.renew_deadline);
        Ok(true)
    }

    /// Stops all writes and frees the Lease, so that a standby takes over at once.
    pub async fn release(self) -> Result<(), Error> {
        self.candidate.fence.close();
        if let Some(lease) = self.candidate.still_ours().await? {
            let revisions = json!(self.candidate.hub.newest_revisions()).to_string();
            let freed = json!({
                "metadata": {"annotations": {REVISIONS: revisions}},
                "spec": {"holderIdentity": "", "leaseDurationSeconds": 1},
            });
            self.candidate.hub.merge_patch(&lease, freed).await?;
        }
        Ok(())
    }
}
