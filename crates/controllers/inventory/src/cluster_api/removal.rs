//! Unjoins a Cluster whose source is gone, if that was a deletion. Every fact is read from the servers themselves.

use std::time::Duration;

use flotilla_api::{ObjectKey, cluster::Cluster, keys};
use flotilla_hub::Cached;
use flotilla_informer::{ConnectError, Error};
use flotilla_runtime::{Outcome, Result, ResultExt};
use flotilla_work::is_crd_terminating;
use serde_json::json;

use super::{
    plan::{self, Evidence, Removal},
    state::State,
};

const PROBE_DEADLINE: Duration = Duration::from_secs(5);
const RECHECK: Duration = Duration::from_secs(5);

/// `deleted` is the UID of the source whose deletion was seen. Returns `None` if the Cluster is to stay.
pub(super) async fn unjoin_if_deleted(
    state: &State,
    cluster: &Cached<Cluster>,
    source: &ObjectKey,
    deleted: Option<String>,
) -> Result<Option<Outcome>> {
    let (management, gvk) = (&state.management, state.sources.gvk());
    let is_uninstalled = match is_crd_terminating(management, gvk).await {
        Err(Error::NotServed(_)) => true,
        read => read.context("cannot read the management cluster's CRD of Clusters")? != Some(false),
    };
    if is_uninstalled {
        state.seen_deletions.forget(source);
        return Ok(None);
    }
    let live = management.get(gvk, source).await.context("cannot read the management cluster")?;
    if live.is_some_and(|live| deleted.as_deref().is_none_or(|uid| uid == live.uid())) {
        return Ok(Some(Outcome::Retry));
    }
    let management_uid = management.cluster_uid().await.context("cannot identify the management cluster")?;
    let was_managed_here = management_uid.is_some() && cluster.annotation(plan::MANAGEMENT_CLUSTER) == management_uid;
    let member_answers = deleted.is_none() && was_managed_here && answers(state, cluster.name()).await?;
    let is_ready = cluster.shared()?.is_ready();
    Ok(match plan::removal(Evidence { is_seen: deleted.is_some(), was_managed_here, member_answers, is_ready }) {
        Removal::Keep => None,
        Removal::Wait => Some(Outcome::After(RECHECK)),
        Removal::Unjoin => {
            let unjoined = unjoin(state, cluster, source).await;
            state.count("unjoin", unjoined.is_ok());
            unjoined.context("cannot unjoin it")?;
            Some(Outcome::Done)
        }
    })
}

/// Whether anything answers at the member's address, be it with a refusal.
async fn answers(state: &State, name: &str) -> Result<bool> {
    let probed = match state.cx.members.get(name).await {
        Ok(member) => member.probe("/readyz", PROBE_DEADLINE).await.map(drop),
        Err(ConnectError::Unidentified(error)) => Err(error),
        Err(ConnectError::Refused(_)) => Ok(()),
        Err(error) => return Err(error).context("cannot tell whether the member still answers"),
    };
    Ok(!matches!(probed, Err(Error::Unreachable(_) | Error::Timeout(_))))
}

async fn unjoin(state: &State, cluster: &Cached<Cluster>, source: &ObjectKey) -> Result<()> {
    let hub = &state.cx.hub;
    if cluster.label(keys::DELETION_PROTECTED).as_deref() == Some("Always") {
        return Err(flotilla_runtime::Error::new(format!("it has the label {}", keys::DELETION_PROTECTED)));
    }
    // The member may still count as Ready, and then the unjoin would wait for its clean-up for ever.
    let forced = hub.merge_patch(cluster, json!({"metadata": {"annotations": {keys::FORCE_UNJOIN: "true"}}})).await?;
    hub.delete(&forced).await?;
    state.seen_deletions.forget(source);
    state.cx.events.normal(
        cluster,
        "ClusterAPIDeleted",
        format!("unjoining, because Cluster API has deleted {source}"),
    );
    tracing::info!(cluster = cluster.name(), %source, "unjoining a cluster that Cluster API has deleted");
    Ok(())
}
