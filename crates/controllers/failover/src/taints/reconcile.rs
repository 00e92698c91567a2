//! Checks whether an eviction is due, and writes it when its turn has come.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{
    Time,
    binding::Binding,
    cluster::Cluster,
    moves::{HeldEvictions, Record},
};
use flotilla_estimator::MemberEstimator;
use flotilla_hub::{Bindings, Cached, Store};
use flotilla_placement::Options;
use flotilla_runtime::{Context, Outcome, Priority, Queue, Result, ResultExt};
use parking_lot::Mutex;

use super::{
    backlog::{self, Backlog, EvictionKey},
    plan::{EvictionDecision, EvictionOptions, EvictionPlanner},
};
use crate::{
    HoldReason, Trial,
    eviction::{self, EVICTED, LONGEST_WAIT, NOT_EVICTED, RECHECK, peers_of, readable_clusters},
};

/// Most objects without replicas stay on a tainted cluster, so they are checked less often than held workloads.
const SLOW_RECHECK: Duration = Duration::from_secs(60);

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) options: EvictionOptions,
    pub(super) scheduling: Options,
    pub(super) estimator: MemberEstimator,
    pub(super) evictions_per_second: f64,
    pub(super) checks: Queue<EvictionKey>,
    pub(super) evictions: Queue<EvictionKey>,
    pub(super) clusters: Store<Cluster>,
    pub(super) bindings: Bindings,
    pub(super) backlog: Mutex<Backlog>,
}

pub(super) async fn check(state: Arc<State>, key: EvictionKey) -> Result<Outcome> {
    let (now, decision) = (Time::now(), decide(&state, &key)?);
    state.backlog.lock().set_due(&key, matches!(decision, Some((_, EvictionDecision::Evict(_)))));
    let Some((binding, decision)) = decision else { return Ok(Outcome::Gone) };
    let held = match &decision {
        EvictionDecision::Hold(HoldReason::NodesUnlisted) => return Ok(Outcome::After(RECHECK)),
        EvictionDecision::Hold(reason) => Some(reason.to_string()),
        _ => None,
    };
    if held.is_some() || binding.annotation(HeldEvictions::KEY).is_some() {
        binding.patch(&state.cx.hub, |binding| record_hold(binding, key.cluster.name(), held)).await?;
    }
    Ok(match decision {
        EvictionDecision::Stay => Outcome::Done,
        EvictionDecision::Later(time) => Outcome::After(now.until(time).min(LONGEST_WAIT)),
        EvictionDecision::Pointless(_) => Outcome::After(SLOW_RECHECK),
        EvictionDecision::Hold(reason) => {
            let message = format!("staying on tainted cluster {}: {reason}", key.cluster);
            eviction::announce(&state.cx.events, &binding, NOT_EVICTED, message);
            Outcome::After(RECHECK)
        }
        EvictionDecision::Evict(_) => {
            state.evictions.add(key, Priority::Normal);
            Outcome::Done
        }
    })
}

pub(super) async fn evict(state: Arc<State>, key: EvictionKey) -> Result<Outcome> {
    let pause = state.backlog.lock().pause(state.evictions_per_second, Instant::now());
    tokio::time::sleep(pause).await;
    if let Some((binding, EvictionDecision::Evict(evicted))) = decide(&state, &key)? {
        let began = Instant::now();
        let written = binding.patch(&state.cx.hub, |binding| eviction::revise(binding, &evicted)).await;
        backlog::record_eviction(&key, began.elapsed(), written.is_ok());
        written.context(format!("cannot leave cluster {}", key.cluster)).warn_on(&binding, NOT_EVICTED)?;
        state.backlog.lock().evicted(began);
        let message = format!("leaving cluster {}, whose taint is not tolerated", key.cluster);
        eviction::announce(&state.cx.events, &binding, EVICTED, message);
    }
    state.checks.add(key, Priority::Normal);
    Ok(Outcome::Done)
}

/// Commands cannot see the members' nodes, so they learn of a hold from the binding.
fn record_hold(binding: &mut Binding, cluster: &str, reason: Option<String>) {
    let mut held = HeldEvictions::read(&binding.metadata).unwrap_or_default();
    match reason {
        Some(reason) => held.0.insert(cluster.into(), reason),
        None => held.0.remove(cluster),
    };
    held.store_unless_empty(&mut binding.metadata);
}

/// `None` if the binding is gone.
fn decide(state: &State, key: &EvictionKey) -> Result<Option<(Cached<Binding>, EvictionDecision)>> {
    let Some(stored) = state.bindings.get(&key.binding).known()? else { return Ok(None) };
    let (binding, clusters) = (&stored.read()?, &readable_clusters(&state.clusters));
    let peers = &peers_of(binding, &state.bindings);
    let trial = Trial { clusters, peers, options: &state.scheduling, estimator: &state.estimator, now: Time::now() };
    let planner = EvictionPlanner { binding, trial, options: &state.options };
    Ok(Some((stored, planner.decide(key.cluster.name()))))
}
