//! Writes and deletes the imported slices of one derived Service.

use std::{sync::Arc, time::Duration};

use flotilla_api::{
    ObjectKey, Time, names,
    services::{ENDPOINT_SLICE, SERVICE_NAME},
};
use flotilla_informer::{self as informer, KindWatch, Kinds, NotSynced};
use flotilla_runtime::{Context, Outcome, PerKey, Result, ResultExt};

use super::plan;
use crate::{
    metrics,
    reach::{ReachCaches, Source},
    slice::Slice,
    works::{self, Purpose, ServiceWorks},
};

const FAILED: &str = "ImportEndpointSliceFailed";

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) grace: Duration,
    pub(super) works: ServiceWorks,
    pub(super) reaches: ReachCaches,
    pub(super) slices: Kinds,
    /// The hub's slices are watched while any key is here.
    pub(super) active: PerKey<ObjectKey, KindWatch>,
}

/// A Work whose finalizer is due is queued under its own key.
pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let hub = &state.cx.hub;
    if names::cluster_of(key.namespace()).is_some() {
        return state.works.finish(hub, Purpose::Export, &key).await;
    }
    let watch = state.slices.hold(&ENDPOINT_SLICE);
    let store = watch.store.clone();
    state.active.lock().insert(key.clone(), watch);
    if !matches!(store.settled().await, informer::State::Synced) || !state.works.store.is_current() {
        return Err(NotSynced.into());
    }

    let collected = state.works.collected_for_derived(&key);
    let mut imported = store.in_namespace(key.namespace());
    imported.retain(|stored| stored.label(SERVICE_NAME).as_deref() == Some(key.name()));
    let reach = state.reaches.of(key.namespace())?.unwrap_or_default();
    let offer = reach.offer(&collected, &plan::withdrawn_in(&imported), state.grace, Time::now());
    let wanted = Vec::from_iter(offer.sources.iter().map(|source| (source, plan::imported(&key, source))));
    // One slice's failure holds up no other.
    let mut result = Ok(());
    for (source, slice) in &wanted {
        let written = state.write(&store, source, slice).await.context(format!("cannot write {}", slice.key));
        result = written.warn_on(&source.work, FAILED).and(result);
    }
    for stored in imported {
        let is_wanted = |held: Slice| wanted.iter().any(|(_, slice)| held.can_become(slice));
        if !Slice::read(&stored).is_some_and(is_wanted) {
            result = hub.delete(&stored).await.warn_on(&stored, FAILED).and(result);
        }
    }
    metrics::set_endpoints(&key, (!wanted.is_empty()).then(|| offer.counts()));
    result.map(|()| if collected.is_empty() { Outcome::Gone } else { offer.outcome() })
}

impl State {
    async fn write(&self, store: &informer::Store, source: &Source, slice: &Slice) -> Result<()> {
        let stored = store.get(&slice.key).known()?.map(|stored| stored.to_value()).transpose()?;
        // The deletion of a slice with another address type queues the key again.
        if stored.as_ref().and_then(Slice::of).is_some_and(|held| !held.can_become(slice)) {
            return Ok(());
        }
        if let Some(object) = plan::object(source, slice, stored)? {
            works::store(&self.cx.hub, &object).await?;
            metrics::count_write("import");
        }
        Ok(())
    }
}
