//! Ends a Work that is being deleted.

use std::time::{Duration, Instant};

use flotilla_api::{ObjectKey, cluster::Cluster, names};
use flotilla_informer::NotSynced;
use flotilla_runtime::{Result, ResultExt};
use flotilla_work::{Reason, WorkView, does_policy_preserve, remove_finalizer};

use super::{
    plan::{self, Cleanup},
    state::{Execution, OnMember},
    waiting::Awaited,
};
use crate::{
    inputs::PushCluster,
    record::{BlockedReason, Phase, WorkRecord},
};

/// `member` is `None` if the cache has no such Cluster.
pub(super) async fn finalize(
    state: &Execution,
    mut work: WorkView,
    member: Option<&PushCluster>,
    record: WorkRecord,
) -> (WorkRecord, Result<Option<Duration>>) {
    if !plan::must_clean_up(&work, &record) {
        return (WorkRecord { blocked: None, ..record }, Ok(None));
    }
    let cleanup = match member {
        Some(member) => clean_up(state, &mut work, member, &record).await,
        None => confirm_cluster_is_gone(state, &work).await.map(|()| plan::untouched(&record, None)),
    };
    let cleanup = match cleanup {
        Ok(cleanup) => cleanup,
        Err(error) => return (record, Err(error)),
    };
    let had_finalizer = !record.is_finalized();
    let (record, again) = plan::after_cleanup(&work, record, cleanup, Instant::now());
    if had_finalizer
        && record.is_finalized()
        && let Err(error) = remove_finalizer(&state.inputs.cx.hub, &work).await
    {
        return (WorkRecord { phase: Phase::Active, ..record }, Err(error));
    }
    (record, Ok(again))
}

async fn clean_up(
    state: &Execution,
    work: &mut WorkView,
    member: &PushCluster,
    record: &WorkRecord,
) -> Result<Cleanup> {
    let cx = &state.inputs.cx;
    // Unjoining deletes Works without their bindings, so nobody has brought `preserveResourcesOnDeletion` up to date.
    if member.object.is_deleting() && member.cluster.is_ready() && !work.preserves {
        work.preserves = does_policy_preserve(&cx.hub, work).await?;
    }
    // The waits begin before the reason is read, so that no change of it is missed.
    state.waiting.lock().begin(work.key(), Awaited::Cluster(member.name().to_owned()));
    if let Some(binding) = work.binding() {
        state.waiting.lock().begin(work.key(), Awaited::Binding(binding));
    }
    let reason = &Reason::of(&cx.hub, work, &member.object).await?;
    if let Some(cleanup) = plan::early_end(work, record, &member.cluster, reason) {
        return Ok(cleanup);
    }
    Ok(match cx.members.get(member.name()).await {
        Ok(client) => Cleanup::Removed(
            OnMember { state, work, record, member, client: &client }.remove(&work.manifests, reason).await,
        ),
        Err(error) => plan::untouched(record, Some(BlockedReason::Failure(error.to_string()))),
    })
}

async fn confirm_cluster_is_gone(state: &Execution, work: &WorkView) -> Result<()> {
    let key = ObjectKey::global(names::cluster_of(work.key().namespace()).unwrap_or_default());
    match state.inputs.cx.hub.get(&Cluster::GVK, &key).await.context("cannot read the Work's Cluster")? {
        Some(_) => Err(NotSynced.into()),
        None => Ok(()),
    }
}
