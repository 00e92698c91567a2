//! Reads a Work and its record once, takes the step that is due, and stores the next record.

use std::{sync::Arc, time::Instant};

use flotilla_api::ObjectKey;
use flotilla_informer::NotSynced;
use flotilla_runtime::{Outcome, Priority, Result};
use flotilla_work::{AwaitedSuccessors, WorkView, admit, is_hub_only, keep_on_hub};

use super::{apply::apply, finalize::finalize, plan, state::Execution};
use crate::{
    inputs::Destination,
    record::{BlockedReason, WorkRecord},
};

/// While Works are being listed, a cached one may be as old as the start of that list.
pub(crate) async fn reconcile_early(state: Arc<Execution>, key: ObjectKey) -> Result<Outcome> {
    match state.inputs.works.fetch(&state.inputs.cx.hub, &key).await?.known()? {
        Some(_) => reconcile(state, key).await,
        None => Ok(Outcome::Done),
    }
}

pub(crate) async fn reconcile(state: Arc<Execution>, key: ObjectKey) -> Result<Outcome> {
    let cached = state.inputs.works.get(&key).known()?;
    if let Some(work) = cached.as_ref().filter(|work| is_hub_only(work)) {
        if !matches!(state.inputs.destination_of(&key)?, Destination::NotOurs) {
            keep_on_hub(&state.inputs.cx.hub, work).await?;
        }
        return Ok(forget(&state, key));
    }
    let earlier = state.records.lock().get(&key).cloned();
    let work = match cached.as_deref().or_else(|| earlier.as_ref()?.departed()) {
        Some(work) => match state.inputs.destination_of(&key)? {
            Destination::Served(member) => Some((WorkView::read(work)?, Some(member))),
            Destination::Missing if work.is_deleting() => Some((WorkView::read(work)?, None)),
            Destination::Missing | Destination::NotOurs => None,
        },
        None => None,
    };
    let ends = state.ends.lock().remove(&key).unwrap_or_default();
    state.waiting.lock().end(&key);
    let Some((mut work, member)) = work else { return Ok(forget(&state, key)) };
    let record = WorkRecord::of(&work, earlier.as_deref(), &ends);
    work.id = record.id(&work);
    let departed = work.binding().filter(|_| cached.is_none()).map(|binding| (binding, work.object.clone()));

    // The record is stored after a failure too: it alone knows of dropped objects and of runs that have ended.
    let (record, result) = match member {
        // Whether anything may be deleted depends on the other Works.
        _ if !state.inputs.works.has_synced() && (work.object.is_deleting() || !record.dropped.is_empty()) => {
            (record, Err(NotSynced.into()))
        }
        Some(member) if !work.object.is_deleting() => match admit(&state.inputs.cx.hub, &work).await {
            Err(error) => (record, Err(error)),
            Ok(()) if work.is_suspended || !member.cluster.is_ready() => {
                let is_blocked = !work.is_suspended && record.has_drops_to_remove(&work);
                let blocked = is_blocked.then_some(BlockedReason::MemberNotReady);
                (WorkRecord { blocked, ..plan::paused(record) }, Ok(None))
            }
            Ok(()) => {
                let (record, again) = apply(&state, work, &member, record).await;
                (record, Ok(again))
            }
        },
        member => finalize(&state, work, member.as_ref(), plan::paused(record)).await,
    };

    if cached.is_none() && record.departed().is_none() {
        departed.inspect(|(binding, work)| AwaitedSuccessors::of(&state.inputs.cx).note_cleanup(binding, work));
        return Ok(forget(&state, key));
    }
    if result.is_ok() && record.blocked.is_none() {
        state.guard.finish(&key);
    }
    let later = if plan::is_result_near(&record, Instant::now()) { Outcome::Wait } else { Outcome::After };
    state.records.lock().insert(key.clone(), Arc::new(record));
    state.inputs.reports.add(key, Priority::current());
    Ok(result?.map_or(Outcome::Done, later))
}

/// The record goes at once, so that it cannot pass for the predecessor of a Work that is already queued.
fn forget(state: &Execution, key: ObjectKey) -> Outcome {
    state.waiting.lock().end(&key);
    state.records.lock().remove(&key);
    state.guard.finish(&key);
    state.inputs.reports.add(key, Priority::current());
    Outcome::Gone
}
