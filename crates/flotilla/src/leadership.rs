//! Leader election as the manager and the agent of a Pull member both do it.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use flotilla_api::{ObjectKey, names};
use flotilla_runtime::{
    Election, Leadership,
    flag::{self, GoBool},
};

pub(crate) const RELEASE_DEADLINE: Duration = Duration::from_secs(3);

#[derive(Args)]
pub(crate) struct ElectionFlags {
    /// Act only while holding the Lease
    #[arg(long, default_value = "true", go_bool())]
    pub(crate) leader_elect: bool,
    /// The Lease's namespace
    #[arg(long, value_name = "NAMESPACE", default_value = names::SYSTEM_NAMESPACE)]
    pub(crate) leader_elect_resource_namespace: String,
    /// How long a standby waits after the leader's last renewal
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = flag::period)]
    leader_elect_lease_duration: Duration,
    /// How long the leader goes on without a renewal
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = flag::period)]
    leader_elect_renew_deadline: Duration,
    /// The time between renewals
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = flag::period)]
    leader_elect_retry_period: Duration,
}

impl ElectionFlags {
    /// The election for the Lease called `name`, unless it is switched off.
    pub(crate) fn for_lease(&self, name: &str) -> Result<Option<Election>> {
        if !self.leader_elect {
            return Ok(None);
        }
        let election = Election {
            lease: ObjectKey::new(&self.leader_elect_resource_namespace, name),
            lease_duration: self.leader_elect_lease_duration,
            renew_deadline: self.leader_elect_renew_deadline,
            retry_period: self.leader_elect_retry_period,
        };
        ensure!(
            election.retry_period < election.renew_deadline && election.renew_deadline < election.lease_duration,
            "--leader-elect-retry-period must be shorter than --leader-elect-renew-deadline, and that shorter than \
             --leader-elect-lease-duration"
        );
        Ok(Some(election))
    }
}

/// Frees the Lease, if this process holds it.
pub(crate) async fn release(leadership: Option<Leadership>) {
    if let Some(leadership) = leadership
        && let Ok(Err(error)) = tokio::time::timeout(RELEASE_DEADLINE, leadership.release()).await
    {
        tracing::warn!(%error, "cannot free the Lease; a standby takes over when it expires");
    }
}
