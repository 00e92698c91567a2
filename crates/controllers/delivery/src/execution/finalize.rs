//! Ends a Work that is being deleted.

use std::time::{Duration, Instant};

use flotilla_api::{ObjectKey, Time, cluster::Cluster, conditions, identity::IDENTIFIED, keys, names};
use flotilla_informer::NotSynced;
use flotilla_runtime::{Election, Result, ResultExt};
use flotilla_work::{Reason, Review, WorkView, remove_finalizer};

use super::{
    plan::{self, Cleanup},
    state::{Execution, OnMember},
};
use crate::{
    inputs::ServedCluster,
    record::{BlockedReason, Phase, WorkRecord},
    review::{ALWAYS, UNTIL_HAND_BACK},
    waiting::Awaited,
};

/// How long a manager that runs may take to offer or give a review. The guard decides within 12 s.
const REVIEW_GRACE: Duration = Duration::from_secs(13);

/// `member` is `None` if the cache has no such Cluster.
pub(super) async fn finalize(
    state: &Execution,
    mut work: WorkView,
    member: Option<&ServedCluster>,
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
    member: &ServedCluster,
    record: &WorkRecord,
) -> Result<Cleanup> {
    let cx = &state.inputs.cx;
    // The waits begin before the reason is read, so that no change of it is missed.
    state.waiting.lock().begin(work.key(), Awaited::Cluster(member.name().to_owned()));
    if let Some(binding) = work.binding() {
        state.waiting.lock().begin(work.key(), Awaited::Binding(binding));
    }
    let review = match cx.pull_member() {
        None => Some(Review::of(cx, work, &member.object).await?),
        Some(_) => review_for_agent(state, work, member, record).await?,
    };
    let Some(review) = &review else { return Ok(plan::awaiting_review(record, &member.cluster)) };
    work.preserves |= review.preserve;
    if let Some(cleanup) = plan::early_end(work, record, &member.cluster, &review.reason) {
        return Ok(cleanup);
    }
    Ok(match cx.members.get(member.name()).await {
        Ok(client) => Cleanup::Removed(
            OnMember { state, work, record, member, client: &client }.remove(&work.manifests, review).await,
        ),
        Err(error) => plan::untouched(record, Some(BlockedReason::Failure(error.to_string()))),
    })
}

/// The manager's review, or the agent's own if no manager will give one. `None` while the manager's is awaited.
async fn review_for_agent(
    state: &Execution,
    work: &WorkView,
    member: &ServedCluster,
    record: &WorkRecord,
) -> Result<Option<Review>> {
    let cx = &state.inputs.cx;
    if let Some(review) = Review::recorded(&work.object) {
        return Ok(Some(review));
    }
    let is_overdue = record.retries.age(Instant::now()) >= REVIEW_GRACE;
    let decides_alone = match member.object.annotation(keys::REVIEW_DELETIONS).as_deref() {
        // Time alone ends no wait, because the manager may only be down.
        Some(ALWAYS | UNTIL_HAND_BACK) if is_overdue && work.is_released() => true,
        Some(ALWAYS) => false,
        Some(UNTIL_HAND_BACK) => {
            is_overdue && Election::is_won_by_karmada(&cx.hub).await.context("cannot read the manager's Lease")?
        }
        // A manager makes its offer once it has seen this condition.
        _ => {
            let identified = conditions::find(&member.cluster.status.conditions, IDENTIFIED);
            is_overdue || identified.is_some_and(|it| it.last_transition_time.until(Time::now()) >= REVIEW_GRACE)
        }
    };
    if !decides_alone {
        return Ok(None);
    }
    let reason = Reason::assumed(&cx.hub, work, &member.object).await?;
    let is_in_doubt = reason == Reason::Requested && !work.preserves && !member.object.is_deleting();
    for manifest in work.manifests.iter().filter(|manifest| is_in_doubt && reason.keeps(&manifest.target)) {
        let message =
            format!("{} is left on the member: the agent cannot tell if its template is gone.", manifest.target);
        cx.events.warning(&member.object, "DeletionSkipped", message);
    }
    Ok(Some(reason.into()))
}

async fn confirm_cluster_is_gone(state: &Execution, work: &WorkView) -> Result<()> {
    let key = ObjectKey::global(names::cluster_of(work.key().namespace()).unwrap_or_default());
    match state.inputs.cx.hub.get(&Cluster::GVK, &key).await.context("cannot read the Work's Cluster")? {
        Some(_) => Err(NotSynced.into()),
        None => Ok(()),
    }
}
