//! `flotilla unjoin`: deletes a Cluster and waits while the manager deletes its workloads. Safe to repeat.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use flotilla_api::{
    ObjectKey,
    cluster::{Cluster, UNJOINING},
    conditions, keys,
};
use flotilla_inspect::HubReader;
use flotilla_runtime::flag;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{
    hub::HubFlags,
    join::{self, MemberAdmin, MemberFlags},
    output::say,
};

const POLL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The member's name on the hub
    #[arg(value_parser = join::cluster_name)]
    name: String,
    /// Do not wait for a member that cannot be cleaned up; what is on it stays there
    #[arg(long)]
    force: bool,
    /// How long to wait for the clean-up
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = flag::duration)]
    timeout: Duration,
    /// With these, the hub's account on the member is removed too
    #[command(flatten)]
    member: MemberFlags,
    #[command(flatten)]
    hub: HubFlags,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    let (name, hub) = (&flags.name, flags.hub.connect().await?);
    let member = match flags.member.connect(name).await {
        Err(error) if flags.force => say(format!("the account on the member stays: {error:#}")).map(|()| None)?,
        other => other?,
    };
    let key = ObjectKey::global(name);
    let joined = hub.get::<Cluster>(&Cluster::GVK, &key).await?;
    if let Some(cluster) = &joined {
        if let Some(member) = &member {
            check_is_meant(&hub, cluster, member).await?;
        }
        if !cluster.is_ready() && (cluster.is_pull() || !cluster.metadata.is_deleting()) {
            say(format!("{name} is not Ready, so what was delivered to it stays there"))?;
        }
        if flags.force {
            let patch = json!({"metadata": {"annotations": {keys::FORCE_UNJOIN: "true"}}});
            hub.client.merge_patch_unguarded(&Cluster::GVK, &key, &patch).await?;
        }
        remove(&hub, &key, &cluster.metadata.uid, Instant::now() + flags.timeout).await?;
    }
    if let Some(member) = &member {
        member.remove_account().await?;
    }
    say(if joined.is_some() { format!("{name} is unjoined") } else { format!("{name} is not joined") })
}

/// A kubeconfig of another cluster suggests a mistyped name, which would delete the wrong member's workloads.
async fn check_is_meant(hub: &HubReader, cluster: &Cluster, member: &MemberAdmin) -> Result<()> {
    let mismatch = format!("{} is another cluster than the one in the member's kubeconfig", cluster.metadata.name);
    if !member.is(cluster) {
        let clusters = hub.clusters().await?;
        if let Some(other) = clusters.iter().find(|other| member.is(other)) {
            bail!("{mismatch}, which is joined as {}", other.metadata.name);
        }
    }
    ensure!(member.id.is(cluster) || !is_uid(&cluster.spec.id), mismatch);
    Ok(())
}

/// A Cluster that was written by hand may have any text as its id.
fn is_uid(id: &str) -> bool {
    id.len() == 36 && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}

async fn remove(hub: &HubReader, key: &ObjectKey, uid: &str, deadline: Instant) -> Result<()> {
    let mut printed = String::new();
    while let Some(object) = hub.client.get(&Cluster::GVK, key).await?.filter(|object| object.uid() == uid) {
        if !object.is_deleting() {
            match hub.client.delete(&object).await {
                Err(error) if !error.is_conflict() => return Err(error.into()),
                _ => continue,
            }
        }
        let cluster: Cluster = object.decode()?;
        let waiting = conditions::find(&cluster.status.conditions, UNJOINING).map(|found| found.message.clone());
        if let Some(waiting) = waiting.filter(|waiting| *waiting != printed) {
            say(&waiting)?;
            printed = waiting;
        }
        if Instant::now() > deadline {
            bail!("{key} is still being unjoined; check that the manager runs, then run this again, or with --force");
        }
        sleep(POLL).await;
    }
    Ok(())
}
