//! `flotilla cordon` and `uncordon`, and the edit of a Cluster's taints that `drain` shares. All are safe to repeat.

use anyhow::{Context, Result};
use flotilla_api::{
    ObjectKey, Taint, Time,
    cluster::Cluster,
    keys::{CORDON_TAINT, DRAIN_TAINT},
};
use flotilla_inspect::HubReader;
use serde_json::json;

use super::{hub::HubFlags, join, output::say};

/// The manager writes a Cluster's status all the time, so a write may lose a few races.
const ATTEMPTS: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The member's name on the hub
    #[arg(value_parser = join::cluster_name)]
    name: String,
    #[command(flatten)]
    hub: HubFlags,
}

pub(crate) async fn cordon(Flags { name, hub }: Flags) -> Result<()> {
    let changed = add_taints(&hub.connect().await?, &name, &[(CORDON_TAINT, Taint::NO_SCHEDULE)]).await?;
    say(format!("{name} is {}cordoned", if changed { "" } else { "already " }))
}

pub(crate) async fn uncordon(Flags { name, hub }: Flags) -> Result<()> {
    let remove = |taints: &mut Vec<Taint>| taints.retain(|it| ![CORDON_TAINT, DRAIN_TAINT].contains(&it.key.as_str()));
    say(match edit_taints(&hub.connect().await?, &name, remove).await? {
        true => format!("{name} is uncordoned; `flotilla rebalance` moves replicas back to it"),
        false => format!("{name} is not cordoned"),
    })
}

/// Adds those of the pairs of key and effect that the Cluster lacks. Returns whether it lacked any.
pub(super) async fn add_taints(hub: &HubReader, cluster: &str, wanted: &[(&str, &str)]) -> Result<bool> {
    let add = |taints: &mut Vec<Taint>| {
        for &(key, effect) in wanted {
            if !taints.iter().any(|taint| taint.key == key && taint.effect == effect) {
                let time_added = Some(Time::now());
                taints.push(Taint { key: key.into(), effect: effect.into(), time_added, ..Taint::default() });
            }
        }
    };
    edit_taints(hub, cluster, add).await
}

async fn edit_taints(hub: &HubReader, cluster: &str, edit: impl Fn(&mut Vec<Taint>)) -> Result<bool> {
    let mut attempts = 0;
    loop {
        let stored = hub.client.get(&Cluster::GVK, &ObjectKey::global(cluster)).await;
        let stored = stored.with_context(|| format!("cannot read Cluster {cluster}"))?;
        let stored = stored.with_context(|| format!("the hub has no Cluster {cluster}"))?;
        let before = stored.decode::<Cluster>()?.spec.taints;
        let mut taints = before.clone();
        edit(&mut taints);
        if taints == before {
            return Ok(false);
        }
        attempts += 1;
        match hub.client.merge_patch(&stored, json!({"spec": {"taints": taints}})).await {
            Err(error) if error.is_conflict() && attempts < ATTEMPTS => {}
            written => return written.map(|_| true).with_context(|| format!("cannot write the taints of {cluster}")),
        }
    }
}
