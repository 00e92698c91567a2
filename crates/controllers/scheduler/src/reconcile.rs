//! Decides about one binding and writes the result.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{
    Condition, ObjectKey, Time,
    binding::{Binding, SCHEDULED},
    cluster::Cluster,
    conditions,
};
use flotilla_estimator::MemberEstimator;
use flotilla_hub::{Admission, Cached, Quotas, Store, event_subjects};
use flotilla_informer::ListOptions;
use flotilla_placement::{
    Decision, Failure, Fleet, FleetCluster, Interest, Interests, Options, decide, decide_within_quota, divides_by_room,
    edit,
};
use flotilla_runtime::{Context, Error, Events, Outcome, Result};
use parking_lot::Mutex;

use crate::{metrics, peers::Peers, plan};

const FAILED: &str = "ScheduleBindingFailed";
const SUCCEEDED: &str = "ScheduleBindingSucceed";
/// How often a binding asks whether a member's first lists of nodes and pods have ended.
const ESTIMATE_POLL: Duration = Duration::from_millis(200);

pub(crate) struct State {
    pub(crate) cx: Context,
    pub(crate) options: Options,
    pub(crate) clusters: Store<Cluster>,
    pub(crate) bindings: Store<Binding>,
    /// Present when the gate `WorkloadAffinity` is on.
    pub(crate) peers: Option<Peers>,
    pub(crate) quotas: Quotas,
    pub(crate) estimator: MemberEstimator,
    pub(crate) interests: Mutex<Interests>,
    /// Held from reading a binding's peers until it is placed, so that two of them never choose at once.
    pub(crate) peers_turn: tokio::sync::Mutex<()>,
    /// The bindings that wait for a member's first estimate, with their priorities.
    pub(crate) waiting: Mutex<HashMap<ObjectKey, i32>>,
}

pub(crate) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    state.interests.lock().begin(&key);
    let scheduled = match state.bindings.get(&key).known()? {
        Some(stored) => schedule(&state, stored).await,
        None => Ok((Interest::default(), Outcome::Gone)),
    };
    if !matches!(scheduled, Ok((_, Outcome::Wait(_)))) {
        state.waiting.lock().remove(&key);
    }
    let (interest, outcome) = scheduled?;
    let mut interests = state.interests.lock();
    interests.set(&key, interest);
    metrics::unplaced(interests.unplaced());
    Ok(outcome)
}

async fn schedule(state: &State, stored: Cached<Binding>) -> Result<(Interest, Outcome)> {
    let (cx, options, started) = (&state.cx, &state.options, Instant::now());
    // Only an edit can fix a binding that cannot be decoded, so it is not retried.
    let Ok(mut binding) = stored.read().inspect_err(|error| cx.events.warning(&stored, FAILED, error.to_string()))
    else {
        return Ok((Interest::default(), Outcome::Done));
    };
    let is_in_group = state.peers.is_some() && binding.spec.workload_affinity_groups.is_some();
    let _peers_turn = if is_in_group { Some(state.peers_turn.lock().await) } else { None };
    let _room_turn = if binding.spec.is_workload() { state.estimator.turn().await } else { None };
    let peers = state.peers.iter().flat_map(|peers| peers.of(&stored));
    let peers: Vec<Binding> = peers.filter_map(|peer| peer.read().ok()).collect();

    let estimated = |fleet: Fleet| fleet.estimated(&binding, options, &state.estimator);
    let mut fleet = estimated(Fleet::of(state.clusters.list().iter().map(|it| FleetCluster::read(it)).collect()));
    let mut decision = decide(&binding, &fleet, &peers, options);
    if decision.as_ref().is_some_and(|it| plan::needs_confirming(&binding, &fleet, it, state.clusters.is_current())) {
        fleet = estimated(Fleet::read(&cx.hub.list(&Cluster::GVK, &ListOptions::all()).await?));
        decision = decide(&binding, &fleet, &peers, options);
    }
    let Some(mut decision) = decision else {
        if edit::release_leaving(&mut binding, &fleet, options) {
            stored.patch(&cx.hub, |stored| *stored = binding).await?;
        }
        return Ok((Interest::default(), Outcome::Done));
    };
    if (decision.failure.is_some() || decision.moves(&binding)) && must_wait(state, &binding, &fleet) {
        return Ok((Interest::default(), Outcome::Wait(ESTIMATE_POLL)));
    }

    let within_quota = |refusal: &str| decide_within_quota(&binding, &fleet, &peers, options, refusal);
    if decision.failure.is_some() {
        decision = binding.refused_replicas().and_then(within_quota).unwrap_or(decision);
    }
    let mut written = write(state, stored.clone(), binding.clone(), &decision).await;
    if let Ok(Err(refusal)) = &written
        && let Some(moved) = within_quota(refusal)
    {
        decision = moved;
        written = write(state, stored.clone(), binding.clone(), &decision).await;
    }
    if let Ok(Err(refusal)) = written {
        decision = decision.refused_by_quota(&binding, &fleet, refusal);
        written = write(state, stored, binding.clone(), &decision).await;
    }
    let written = written.and_then(|admitted| admitted.map_err(Error::new));
    if let Some(trigger) = decision.trigger.filter(|_| !matches!(written, Ok(false))) {
        metrics::attempted(trigger, written.is_ok() && decision.failure.is_none(), started.elapsed());
    }
    // Room in a quota can also come without a change of its status, as when an eviction ends.
    let is_refused = matches!(decision.failure, Some(Failure::QuotaExceeded(_)));
    let outcome = if is_refused { Outcome::Retry } else { Outcome::Done };
    written.map(|_| (Interest::of(&binding, &fleet, options, &decision), outcome))
}

/// Whether an estimate that `binding` needs is about to be known. Those of a lower priority wait behind it, or else the
/// first to ask after the estimate has come would get the room.
fn must_wait(state: &State, binding: &Binding, fleet: &Fleet) -> bool {
    let (priority, mut waiting) = (plan::priority(&binding.spec), state.waiting.lock());
    let is_outranked = divides_by_room(binding) && waiting.values().any(|other| *other > priority);
    let waits = is_outranked || fleet.awaits_estimate();
    if waits {
        waiting.insert(binding.metadata.key(), priority);
    }
    waits
}

/// Writes the spec and then the status. Returns whether anything was written, or else why a quota refuses.
async fn write(
    state: &State,
    mut stored: Cached<Binding>,
    mut binding: Binding,
    decision: &Decision,
) -> Result<Result<bool, String>> {
    let cx = &state.cx;
    let spec_written = edit::revise_spec(&mut binding, decision);
    if spec_written {
        stored = match state.quotas.patch(&stored, &binding).await? {
            Admission::Admitted(stored) => stored,
            Admission::Refused(refusal) => return Ok(Err(refusal)),
        };
        binding.metadata.generation = stored.generation();
    }

    let before = conditions::find(&binding.status.conditions, SCHEDULED).cloned();
    if !edit::revise_status(&mut binding, decision, spec_written, Time::now()) {
        return Ok(Ok(spec_written));
    }
    stored.update_status(&cx.hub, |status| status.clone_from(&binding.status)).await?;
    let after = decision.condition();
    if plan::deserves_event(before.as_ref(), &after, stored.generation()) {
        record_event(&cx.events, &binding, &after);
    } else if let Some(events) = cx.events.routine().filter(|_| after.is_true() && decision.trigger.is_some()) {
        record_event(&events, &binding, &after);
    }
    Ok(Ok(true))
}

/// Records the outcome on the binding and on its template.
fn record_event(events: &Events, binding: &Binding, scheduled: &Condition) {
    for about in event_subjects(binding) {
        if scheduled.is_true() {
            events.normal(&about, SUCCEEDED, &scheduled.message);
        } else {
            events.warning(&about, FAILED, &scheduled.message);
        }
    }
}
