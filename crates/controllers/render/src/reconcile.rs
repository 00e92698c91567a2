//! The steps that one binding goes through.

mod announce;
mod cluster_sync;
pub(crate) mod early;
mod finalize;
mod left_behind;
mod limit;
mod outside;
mod remove;
mod restored;
mod staging;
mod still_needed;
pub(crate) mod sync;
mod write;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{AppliedLimits, ObjectKey, binding::Binding, keys, names, work::Work};
use flotilla_hub::Cached;
use flotilla_runtime::{Outcome, Result, ResultExt};

use crate::{
    plan::{error::SYNC_FAILED, readiness},
    state::State,
};

/// How long new manifests wait for the scheduler's new shares before they go out with the old ones.
const SCHEDULER_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.bindings.get(&key).known()? else {
        state.renamed.lock().remove(&key);
        state.awaiting_shares.lock().remove(&key);
        state.awaited_siblings.lock().remove(&key);
        state.successors.forget(&key);
        state.works_within_bounds(&key, None).await?;
        return state.clean_up_after(&key).await;
    };
    let binding = stored.read().warn_on(&stored, SYNC_FAILED)?;
    let works = state.works_within_bounds(&key, Some(&stored)).await?;
    works.iter().for_each(|work| state.successors.note_work(&key, work));
    if stored.is_deleting() {
        state.finalize(&stored, &binding, &works).await?;
    } else if stored.id().is_none() {
        let (label, id) = (keys::binding_id(key.namespace()).into(), names::new_permanent_id());
        stored.patch(&state.cx.hub, |binding| drop(binding.metadata.labels.insert(label, id))).await?;
    } else if !state.adopt_restored(&stored, &binding, &works).await? {
        return state.converge(&stored, binding, works).await;
    }
    Ok(Outcome::Done)
}

fn is_evicted(work: &Cached<Work>) -> bool {
    work.annotation(keys::DELETION_REASON).is_some()
}

impl State {
    /// New Works are written before old ones go, unless an eviction asks for the opposite.
    async fn converge(
        &self,
        stored: &Cached<Binding>,
        mut binding: Binding,
        works: Vec<Cached<Work>>,
    ) -> Result<Outcome> {
        self.keep_shares(&mut binding, &works);
        let (binding, holds_data) = (&binding, binding.spec.resource.gvk().holds_data());

        let (expected, limit) = (binding.spec.expected_clusters(), self.limits.of_binding(binding)?);
        let clusters = works.iter().filter_map(Cached::cluster).chain(expected.iter().copied());
        let excluded = &self.exclusions(limit.as_ref(), clusters);
        let (kept, mut leaving): (Vec<_>, Vec<_>) = works.into_iter().partition(|work| {
            work.cluster().is_none_or(|cluster| expected.contains(cluster))
                && !(holds_data && self.is_unjoining(work))
                && !excluded.cover(work)
        });
        let must_stay = excluded.leave_nowhere_for(binding);
        if must_stay {
            leaving.retain(|work| excluded.leave_behind(work));
        }
        let purged = binding.spec.graceful_eviction_tasks.iter().filter(|task| task.purges_directly());
        let purged: Vec<_> = purged.map(|task| Some(task.from_cluster.as_str())).collect();
        let is_purged = |work: &Cached<Work>| purged.contains(&work.cluster()) && !excluded.leave_behind(work);
        self.note_evictions(binding, &kept).await?;

        let mut outcome = Ok(Outcome::Done);
        if !leaving.iter().any(is_purged) {
            let time_left = self.time_left_for_shares(binding);
            let (synced, superseded) = self.sync(stored, binding, &kept, &leaving, time_left.is_some()).await;
            leaving.extend(superseded);
            outcome = match (synced, time_left) {
                (Ok(Outcome::Done), Some(time_left)) => Ok(Outcome::Wait(time_left)),
                (outcome, _) => outcome,
            };
        }
        // The scheduler's failure, which makes an empty list of clusters a decision, does not wake the binding.
        let is_decided =
            |work: &Cached<Work>| binding.is_placed() || is_purged(work) || is_evicted(work) || excluded.cover(work);
        let mut needed = Vec::new();
        for work in leaving.iter().filter(|work| !work.is_deleting() && !excluded.cover(work)) {
            if let Some(cluster) = work.cluster().filter(|cluster| !expected.contains(cluster))
                && self.is_needed_by_pin(binding, cluster).await?
            {
                needed.push(work.key().clone());
            }
        }
        let (leaving, undecided): (Vec<_>, Vec<_>) =
            leaving.into_iter().partition(|work| is_decided(work) && !needed.contains(work.key()));
        let is_current = self.remove_unwanted(binding, excluded, &leaving).await?;
        let lists_some = binding.metadata.annotations.keys().any(|key| key.starts_with(keys::LEFT_ON_PREFIX));
        if holds_data || lists_some || leaving.iter().any(|work| excluded.leave_behind(work)) {
            self.list_left_behind(&binding.metadata.key()).await?;
        }
        let is_done = is_current && undecided.iter().all(|work| work.is_deleting());
        if is_done && !must_stay && AppliedLimits::of(&binding.metadata).has_former() {
            stored.patch(&self.cx.hub, |binding| AppliedLimits::forget_former(&mut binding.metadata)).await?;
        }
        outcome.map(|outcome| if is_done { outcome } else { Outcome::Retry })
    }

    fn is_staying(&self, work: &Cached<Work>) -> bool {
        !work.is_deleting() && !is_evicted(work) && !self.is_unjoining(work)
    }

    /// Adds the clusters and replicas that stay although the scheduler has taken them away.
    fn keep_shares(&self, binding: &mut Binding, works: &[Cached<Work>]) {
        binding.spec.keep_clusters_at_zero(works.iter().filter(|it| self.is_staying(it)).filter_map(Cached::cluster));
        binding.spec.keep_replicas(binding.metadata.annotation(keys::KEPT_REPLICAS));
    }

    /// How much longer new manifests wait, so that an edit and the shares that follow from it make one write.
    fn time_left_for_shares(&self, binding: &Binding) -> Option<Duration> {
        let mut awaiting = self.awaiting_shares.lock();
        if !readiness::awaits_shares(binding) {
            awaiting.remove(&binding.metadata.key());
            return None;
        }
        let since = awaiting.entry(binding.metadata.key()).or_insert_with(Instant::now);
        SCHEDULER_TIMEOUT.checked_sub(since.elapsed())
    }
}
