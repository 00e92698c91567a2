//! How a command can tell that a manager is at work, also one that runs without leader election.

use std::{convert::Infallible, time::Duration};

use flotilla_api::{ObjectKey, names::SYSTEM_NAMESPACE};
use flotilla_informer::{Client, Error, ListOptions, Object};
use jiff::Timestamp;
use serde_json::json;
use tokio::time::sleep;

use super::{Election, Record, create, new_identity};

const NAME: &str = "flotilla-without-election";
/// Both as with leader election by default.
const PERIOD: Duration = Duration::from_secs(2);
const DURATION: Duration = Duration::from_secs(15);
/// Long enough to see one renewal.
const OBSERVATION: Duration = Duration::from_secs(3);

/// A Lease that excludes nobody, and only shows that a manager runs.
pub struct Presence {
    hub: Client,
    lease: ObjectKey,
    identity: String,
}

impl Presence {
    /// For a Lease in `namespace`. Nothing is written yet.
    pub fn new(hub: &Client, namespace: &str) -> Self {
        Self { hub: hub.for_lease(DURATION / 3), lease: ObjectKey::new(namespace, NAME), identity: new_identity() }
    }

    /// Renews the Lease until it is dropped. A failure stops nothing else.
    pub async fn keep(&self) -> Infallible {
        let (mut record, mut is_failing) = (Record::default(), false);
        loop {
            record = record.held_by(&self.identity, DURATION, Timestamp::now());
            let renewed =
                match self.hub.merge_patch_unguarded(&Election::LEASE, &self.lease, &json!({"spec": record})).await {
                    Err(error) if error.is_not_found() => create(&self.hub, &self.lease, &record).await,
                    renewed => renewed,
                };
            if let Some(error) = renewed.as_ref().err().filter(|_| !is_failing) {
                tracing::warn!(lease = %self.lease, %error, "cannot renew the Lease by which `flotilla status` sees a manager");
            }
            is_failing = renewed.is_err();
            sleep(PERIOD).await;
        }
    }

    /// Says that this manager has stopped.
    pub async fn end(&self) -> Result<(), Error> {
        let patch = json!({"spec": {"holderIdentity": ""}});
        self.hub.merge_patch_unguarded(&Election::LEASE, &self.lease, &patch).await.map(drop)
    }
}

/// Whether flotilla's manager or Karmada's renews a Lease on the hub.
pub async fn is_any_manager_running(hub: &Client) -> Result<bool, Error> {
    let is_current = |records: &[Record]| records.iter().any(|record| record.seems_current(Timestamp::now()));
    let mut options = ListOptions::all().in_namespace(SYSTEM_NAMESPACE);
    let mut records = managers_records(hub, &options).await?;
    // A flag can put the Lease into any namespace, but not every reader may look there.
    if !is_current(&records)
        && let Ok(everywhere) = managers_records(hub, &ListOptions::all()).await
    {
        (options, records) = (ListOptions::all(), everywhere);
    }
    if is_current(&records) || records.is_empty() {
        return Ok(!records.is_empty());
    }
    // The holder's clock may differ from ours, so only the lack of a renewal proves anything.
    sleep(OBSERVATION).await;
    Ok(managers_records(hub, &options).await?.iter().any(|record| !records.contains(record)))
}

async fn managers_records(hub: &Client, options: &ListOptions) -> Result<Vec<Record>, Error> {
    let held_by_a_manager = |lease: &Object| {
        let record = Record::of(lease).ok().filter(|record| !record.holder().is_empty())?;
        let is_ours = Election::is_flotilla(record.holder()) && !lease.name().starts_with(Election::AGENT_LEASE_PREFIX);
        (lease.name() == Election::KARMADA_LEASE || is_ours).then_some(record)
    };
    Ok(hub.list(&Election::LEASE, options).await?.iter().filter_map(|lease| held_by_a_manager(lease)).collect())
}
