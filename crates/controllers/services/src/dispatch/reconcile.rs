//! Writes and deletes the dispatched Works of one MultiClusterService.

use std::{sync::Arc, time::Duration};

use flotilla_api::{
    Condition, ObjectKey, Time, conditions, names,
    services::{CONSUMERS_SKIPPED, ENDPOINTS_WITHDRAWN, MultiClusterService, MultiClusterSpec, MultiClusterStatus},
};
use flotilla_hub::{Cached, Store, WorkBuilder};
use flotilla_informer::NotSynced;
use flotilla_runtime::{Context, Outcome, PerKey, Result, ResultExt};
use futures::{StreamExt, stream};

use super::plan::{self, Plan, Write};
use crate::{
    metrics,
    multi_cluster::is_confirmed_gone,
    reach::{Offer, ReachCaches},
    works::{self, Purpose, Role, ServiceWorks},
};

const WRITES_AT_ONCE: usize = 8;

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) grace: Duration,
    pub(super) services: Store<MultiClusterService>,
    pub(super) works: ServiceWorks,
    pub(super) reaches: ReachCaches,
    pub(super) active: PerKey<ObjectKey, ()>,
}

/// A Work whose finalizer is due is queued under its own key.
pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let hub = &state.cx.hub;
    if names::cluster_of(key.namespace()).is_some() {
        return state.works.finish(hub, Purpose::MultiCluster, &key).await;
    }
    state.services.settled().await;
    let stored = state.services.get(&key).known()?.filter(|stored| !stored.is_deleting());
    let spec = stored.as_ref().map(|stored| stored.spec::<MultiClusterSpec>()).transpose()?;
    let dispatched = state.works.of_multi_cluster(&key, Role::Dispatched);
    let Some((stored, spec)) = stored.zip(spec.filter(MultiClusterSpec::is_cross_cluster)) else {
        let deletions = Vec::from_iter(dispatched.into_iter().filter(|work| !work.is_deleting()));
        if !deletions.is_empty() && is_confirmed_gone(hub, &key).await? {
            state.carry_out(&Plan { deletions, ..Plan::default() }).await?;
        }
        metrics::set_endpoints(&key, None);
        return Ok(Outcome::Gone);
    };

    state.active.lock().insert(key.clone(), ());
    let reach = state.reaches.of(key.namespace())?.ok_or(NotSynced)?;
    let mut collected = state.works.of_multi_cluster(&key, Role::Collected);
    collected.retain(|work| work.cluster().is_some_and(|cluster| spec.provides_from(cluster)));
    let offer = reach.offer(&collected, &plan::withdrawn_in(&dispatched), state.grace, Time::now());
    let plan = plan::plan(&key, &spec, &reach, &offer, &dispatched);
    let result = state.carry_out(&plan).await;
    metrics::set_endpoints(&key, Some(offer.counts()));
    let failure = match &result {
        Err(error) if error.is_transient() => return result.map(|()| Outcome::Retry),
        Err(error) => Some(error.to_string()),
        Ok(()) => dispatched.iter().find_map(|work| plan::refusal(work)),
    };
    let reported = state.report(&stored, &offer, failure, plan::skipped(&spec, &reach), !plan.writes.is_empty()).await;
    result.warn_on(&stored, "DispatchEndpointSliceFailed").and(reported).map(|()| offer.outcome())
}

impl State {
    /// One Work's failure holds up no other. Slices are added before others go, since endpoints move between them.
    async fn carry_out(&self, plan: &Plan<'_>) -> Result<()> {
        let writes = Vec::from_iter(plan.writes.iter().map(|write| self.write(write)));
        let mut results: Vec<_> = stream::iter(writes).buffered(WRITES_AT_ONCE).collect().await;
        for work in &plan.deletions {
            results.push(self.cx.hub.delete(work).await.context(format!("cannot delete {}", **work)));
        }
        results.into_iter().collect()
    }

    async fn write(&self, write: &Write<'_>) -> Result<()> {
        let work = match &write.stored {
            Some(stored) => WorkBuilder::update(stored.to_value()?),
            None => WorkBuilder::create(&self.works.find_or_name(write.consumer, write.possible_names(), |_| false)?.0),
        };
        let work = write.work(work);
        works::store(&self.cx.hub, &work).await.context(format!("cluster {}", write.consumer))?;
        metrics::count_write("dispatch");
        Ok(())
    }

    async fn report(
        &self,
        stored: &Cached<MultiClusterService>,
        offer: &Offer,
        failure: Option<String>,
        skipped: Option<Condition>,
        has_written: bool,
    ) -> Result<()> {
        let (dispatched, withdrawn, now) = (plan::dispatched(offer, failure), plan::withdrawn(offer), Time::now());
        let edit = |MultiClusterStatus { conditions, .. }: &mut MultiClusterStatus| {
            conditions::set(conditions, dispatched.clone().observing(stored.generation()), now);
            match skipped {
                Some(skipped) => _ = conditions::set(conditions, skipped, now),
                None => _ = conditions::remove(conditions, CONSUMERS_SKIPPED),
            }
            match withdrawn {
                Some(withdrawn) if conditions::set(conditions, withdrawn.clone(), now) => {
                    self.cx.events.warning(stored, ENDPOINTS_WITHDRAWN, withdrawn.message);
                }
                Some(_) => {}
                None => _ = conditions::remove(conditions, ENDPOINTS_WITHDRAWN),
            }
        };
        let is_news = stored.update_status(&self.cx.hub, edit).await?.is_some() || has_written;
        if let Some(events) = self.cx.events.routine().filter(|_| is_news && dispatched.is_true()) {
            events.normal(stored, "DispatchEndpointSliceSucceed", dispatched.message);
        }
        Ok(())
    }
}
