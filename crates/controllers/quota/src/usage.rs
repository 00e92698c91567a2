//! `federatedResourceQuotaEnforcement`: keeps `status.overallUsed` at what the namespace's bindings use.
//!
//! The figure is always counted anew and never added to, so nothing is charged twice.

mod plan;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{
    ObjectKey,
    binding::Binding,
    quota::{self, FederatedResourceQuota, QuotaStatus, Usage},
};
use flotilla_hub::{Change, Store};
use flotilla_informer::NotSynced;
use flotilla_runtime::{
    Context, Controller, Descriptor, Enqueue, Gate, Outcome, PerKey, QuietTimer, Result, ResultExt, Rights, StartError,
};

const FAILED: &str = "CollectOverallStatusFailed";
const DEBOUNCE: Duration = Duration::from_millis(250);

/// The controller.
pub const QUOTA_ENFORCEMENT: Descriptor = Descriptor {
    gate: Some(Gate::FederatedQuotaEnforcement),
    rights: Rights::to(&[crate::UPDATE_STATUS]),
    ..Descriptor::new(
        "federatedResourceQuotaEnforcement",
        "Counts what a namespace's bindings use of its quotas",
        |cx| Box::pin(run(cx)),
    )
};

struct State {
    cx: Context,
    quotas: Store<FederatedResourceQuota>,
    bindings: Store<Binding>,
    differences: PerKey<ObjectKey, QuietTimer<String>>,
}

async fn run(cx: Context) -> Result<(), StartError> {
    let queue = cx.queue("federated-resource-quota-enforcement", 2).build();
    let (quotas, bindings) = (Store::watch(&cx.hub), Store::watch(&cx.hub));
    let state = Arc::new(State { cx, quotas, bindings, differences: queue.state() });
    Controller::new(&state, &queue)
        .watches(&state.quotas, |_, change, queue| queue.add(change.key().clone()))
        .watches(&state.bindings, binding_changed)
        .run(reconcile)
        .await;
    Ok(())
}

fn binding_changed(state: &State, change: &Change<Binding>, queue: Enqueue<'_, ObjectKey>) {
    let quotas = state.quotas.in_namespace(change.key().namespace());
    if !quotas.is_empty() && change.spec_changed() {
        queue.debounced(DEBOUNCE).add_all(quotas.iter().map(|quota| quota.key().clone()));
    }
}

async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.quotas.get(&key).known()? else { return Ok(Outcome::Gone) };
    let (cx, quota) = (&state.cx, stored.read().warn_on(&stored, FAILED)?);
    if !state.bindings.is_current() {
        return Err(NotSynced.into());
    }
    let bindings = state.bindings.in_namespace(key.namespace());
    let usages: Vec<Arc<Usage>> = bindings.iter().filter_map(|binding| binding.memo().ok()).collect();
    let overall_used = quota.used_by(&quota::total(usages.iter().map(|usage| &usage.scheduled)), cx.standalone);
    let wanted = QuotaStatus { overall: quota.spec.overall.clone(), overall_used, ..quota.status.clone() };

    let has_new_limits = wanted.overall != quota.status.overall;
    if !cx.standalone && !has_new_limits && wanted != quota.status {
        let wait = |timer: &mut QuietTimer<_>| {
            timer.time_to_wait(plan::BEFORE_CORRECTION, stored.resource_version().into(), Instant::now())
        };
        if let Some(left) = state.differences.update(&key, wait) {
            return Ok(Outcome::Wait(left));
        }
    }
    if wanted != quota.status {
        stored.update_status(&cx.hub, |status| *status = wanted).await.warn_on(&stored, FAILED)?;
        if let Some(events) = cx.events.routine() {
            events.normal(&stored, "CollectOverallStatusSucceed", "its status has what the bindings use");
        }
    }
    state.differences.lock().remove(&key);
    if let Some(message) = plan::unenforced(&quota.spec, cx.standalone).filter(|_| has_new_limits) {
        cx.events.warning(&stored, "NotEnforced", message);
    }
    Ok(Outcome::Done)
}
