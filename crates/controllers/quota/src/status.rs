//! `federatedResourceQuotaStatus`: collects what the members' ResourceQuotas report.

mod plan;

use std::{sync::Arc, time::Duration};

use flotilla_api::{ObjectKey, quota::FederatedResourceQuota};
use flotilla_hub::Store;
use flotilla_runtime::{Context, Controller, Descriptor, Gate, Outcome, Result, ResultExt, Rights, StartError};

use crate::{
    metrics,
    works::{self, QuotaWorks},
};

const FAILED: &str = "AggregateStatusFailed";
/// A member reports each pod that comes or goes.
const DEBOUNCE: Duration = Duration::from_millis(500);

/// The controller.
pub const QUOTA_STATUS: Descriptor = Descriptor {
    rights: Rights::to(&[crate::UPDATE_STATUS]),
    ..Descriptor::new("federatedResourceQuotaStatus", "Collects what members report of a quota", |cx| Box::pin(run(cx)))
};

struct State {
    cx: Context,
    quotas: Store<FederatedResourceQuota>,
    works: QuotaWorks,
}

async fn run(cx: Context) -> Result<(), StartError> {
    let queue = cx.queue("federated-resource-quota-status", 2).build();
    let state = Arc::new(State { quotas: Store::watch(&cx.hub), works: QuotaWorks::watch(&cx.hub), cx });
    Controller::new(&state, &queue)
        .watches(&state.quotas, |_, change, queue| {
            metrics::record(change);
            queue.add(change.key().clone());
        })
        .watches(&state.works.store, |_, change, queue| queue.debounced(DEBOUNCE).add_all(works::concerned(change)))
        .run(reconcile)
        .await;
    Ok(())
}

async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.quotas.get(&key).known()? else { return Ok(Outcome::Gone) };
    let (cx, quota) = (&state.cx, stored.read().warn_on(&stored, FAILED)?);
    let mut works = Vec::new();
    for work in state.works.of(&key) {
        let status = work.status().context(&**work).warn_on(&stored, FAILED)?;
        works.extend(work.cluster().map(|cluster| (cluster.to_owned(), status)));
    }
    for failure in plan::failures(&works) {
        cx.events.warning(&stored, "SyncFailed", failure);
    }
    let wanted = plan::status(&quota, &works, cx.settings.enabled(Gate::FederatedQuotaEnforcement));
    let written = stored.update_status(&cx.hub, |status| *status = wanted).await.warn_on(&stored, FAILED)?;
    if let Some(events) = written.and(cx.events.routine()) {
        events.normal(&stored, "AggregateStatusSucceed", "its status has what the members report");
    }
    Ok(Outcome::Done)
}
