//! Carries out the plan for one WorkloadRebalancer.

use std::{sync::Arc, time::Duration};

use flotilla_api::{
    Gvk, ObjectKey, Time,
    binding::Binding,
    names,
    rebalancer::{WorkloadRebalancer, WorkloadReference},
};
use flotilla_hub::{Cached, Store};
use flotilla_informer::{self as informer, Client};
use flotilla_runtime::{Outcome, Result, ResultExt};

use crate::{
    kept_replicas,
    plan::{self, Step},
};

const FAILED: &str = "RebalanceFailed";

pub(crate) struct State {
    pub(crate) hub: Client,
    pub(crate) rebalancers: Store<WorkloadRebalancer>,
}

pub(crate) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.rebalancers.get(&key).known()? else { return Ok(Outcome::Gone) };
    let (hub, rebalancer) = (&state.hub, stored.read().warn_on(&stored, FAILED)?);

    // One workload's failure holds up no other.
    let (mut steps, mut failure) = (Vec::new(), Ok(()));
    for workload in plan::pending(&rebalancer) {
        match trigger(hub, &rebalancer, &workload).await {
            Ok(step) => steps.push((workload, step)),
            Err(error) => failure = Err(error).context(format!("{} {}", workload.kind, workload.name)),
        }
    }
    let wanted = plan::status(&rebalancer, &steps, Time::now());
    let stored = stored.update_status(hub, |status| *status = wanted).await?.unwrap_or(stored);
    failure.warn_on(&stored, FAILED)?;

    if steps.iter().any(|(_, step)| *step == Step::TooEarly) {
        return Ok(Outcome::Wait(Duration::from_secs(1)));
    }
    match plan::time_to_live(&stored.read()?, Time::now()) {
        Some(Duration::ZERO) => hub.delete(&stored).await?,
        Some(left) => return Ok(Outcome::After(left)),
        None => {}
    }
    Ok(Outcome::Done)
}

async fn trigger(hub: &Client, rebalancer: &WorkloadRebalancer, workload: &WorkloadReference) -> Result<Step> {
    let binding = read_binding(hub, workload).await?;
    let step = plan::step(rebalancer, binding.as_ref().map(Cached::read).transpose()?.as_ref(), Time::now());
    if let (Some(binding), Step::Trigger(at)) = (binding, &step) {
        let edit = |binding: &mut Binding| {
            // In a dry run no replica ever becomes healthy, and a preview should show how the move ends.
            if !hub.is_dry_run() {
                kept_replicas::record(binding, *at);
            }
            binding.spec.reschedule_triggered_at = Some(*at);
        };
        binding.patch(hub, edit).await?;
    }
    Ok(step)
}

/// Asks the hub itself, because "not found" is a final result. Like Karmada, it takes a binding of any API group,
/// unless the workload's own group has one too.
async fn read_binding(hub: &Client, workload: &WorkloadReference) -> Result<Option<Cached<Binding>>> {
    let (gvk, key) =
        (Gvk::new(&workload.api_version, &workload.kind), ObjectKey::new(&workload.namespace, &workload.name));
    for name in [names::alternative_binding(&gvk, &key), names::binding(&gvk, &key)] {
        match hub.get(&Binding::gvk(key.namespace()), &ObjectKey::new(key.namespace(), &name)).await {
            // No binding can have that name.
            Ok(None) | Err(informer::Error::BadRequest(_)) => {}
            found => return Ok(found?.map(Cached::from)),
        }
    }
    Ok(None)
}
