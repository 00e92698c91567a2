//! Decides about one binding and writes the result.

use std::{sync::Arc, time::Instant};

use flotilla_api::{
    Condition, ObjectKey, Time,
    binding::{Binding, ObjectReference, SCHEDULED},
    cluster::Cluster,
    conditions,
};
use flotilla_hub::{Cached, Store};
use flotilla_informer::{ListOptions, Object};
use flotilla_placement::{Decision, Fleet, FleetCluster, Interest, Interests, Options, decide, edit};
use flotilla_runtime::{Context, Outcome, Result};
use parking_lot::Mutex;
use serde_json::json;

use crate::{metrics, peers::Peers, plan};

const FAILED: &str = "ScheduleBindingFailed";
const SUCCEEDED: &str = "ScheduleBindingSucceed";

pub(crate) struct State {
    pub(crate) cx: Context,
    pub(crate) options: Options,
    pub(crate) clusters: Store<Cluster>,
    pub(crate) bindings: Store<Binding>,
    /// Present when the gate `WorkloadAffinity` is on.
    pub(crate) peers: Option<Peers>,
    pub(crate) interests: Mutex<Interests>,
}

pub(crate) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    state.interests.lock().begin(&key);
    let (interest, outcome) = match state.bindings.get(&key).known()? {
        Some(stored) => (schedule(&state, stored).await?, Outcome::Done),
        None => (Interest::default(), Outcome::Gone),
    };
    let mut interests = state.interests.lock();
    interests.set(&key, interest);
    metrics::unplaced(interests.unplaced());
    Ok(outcome)
}

async fn schedule(state: &State, stored: Cached<Binding>) -> Result<Interest> {
    let (cx, options, started) = (&state.cx, &state.options, Instant::now());
    // Only an edit can fix a binding that cannot be decoded, so it is not retried.
    let Ok(mut binding) = stored.read().inspect_err(|error| cx.events.warning(&stored, FAILED, error.to_string()))
    else {
        return Ok(Interest::default());
    };
    let (_turn, peers) = match &state.peers {
        Some(peers) => (peers.turn(&stored).await, peers.of(&stored)),
        None => (None, Vec::new()),
    };
    let peers: Vec<Binding> = peers.iter().filter_map(|peer| peer.read().ok()).collect();

    let mut fleet = Fleet::of(state.clusters.list().iter().map(|cluster| FleetCluster::read(cluster)).collect());
    let mut decision = decide(&binding, &fleet, &peers, options);
    if decision.as_ref().is_some_and(|it| plan::needs_confirming(&binding, &fleet, it, state.clusters.is_current())) {
        fleet = Fleet::read(&cx.hub.list(&Cluster::GVK, &ListOptions::all()).await?);
        decision = decide(&binding, &fleet, &peers, options);
    }
    let Some(decision) = decision else {
        if edit::release_leaving(&mut binding, &fleet, options) {
            stored.patch(&cx.hub, |stored| *stored = binding).await?;
        }
        return Ok(Interest::default());
    };

    let interest = Interest::of(&binding, &fleet, options, &decision);
    let written = write(cx, stored, binding, &decision).await;
    if let Some(trigger) = decision.trigger.filter(|_| !matches!(written, Ok(false))) {
        metrics::attempted(trigger, written.is_ok() && decision.failure.is_none(), started.elapsed());
    }
    written.map(|_| interest)
}

/// Writes the spec and then the status. Returns whether anything was written.
async fn write(cx: &Context, mut stored: Cached<Binding>, mut binding: Binding, decision: &Decision) -> Result<bool> {
    let spec_written = edit::revise_spec(&mut binding, decision);
    if spec_written {
        stored = stored.patch(&cx.hub, |stored| stored.clone_from(&binding)).await?.unwrap_or(stored);
        binding.metadata.generation = stored.generation();
    }

    let before = conditions::find(&binding.status.conditions, SCHEDULED).cloned();
    if !edit::revise_status(&mut binding, decision, spec_written, Time::now()) {
        return Ok(spec_written);
    }
    stored.update_status(&cx.hub, |status| *status = binding.status).await?;
    let after = decision.condition();
    if plan::deserves_event(before.as_ref(), &after, stored.generation()) {
        record_event(cx, &stored, &binding.spec.resource, &after);
    }
    Ok(true)
}

/// Records a failure, or the end of one, on the binding and on its template.
fn record_event(cx: &Context, binding: &Object, template: &ObjectReference, scheduled: &Condition) {
    let metadata = json!({"namespace": template.namespace, "name": template.name, "uid": template.uid});
    let template = json!({"apiVersion": template.api_version, "kind": template.kind, "metadata": metadata});
    let template = Object::from_value(&template).ok();
    for about in [binding].into_iter().chain(template.as_deref()) {
        if scheduled.is_true() {
            cx.events.normal(about, SUCCEEDED, &scheduled.message);
        } else {
            cx.events.warning(about, FAILED, &scheduled.message);
        }
    }
}
