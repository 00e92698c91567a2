//! Checks whether an eviction is due, and writes it when its turn has come.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{Time, binding::Binding, cluster::Cluster};
use flotilla_hub::{Bindings, Cached, Store};
use flotilla_runtime::{Context, Outcome, Priority, Queue, Result, ResultExt};
use parking_lot::Mutex;

use super::{
    backlog::{self, Backlog, EvictionKey},
    plan::{EvictionDecision, EvictionOptions, EvictionPlanner},
};
use crate::eviction::{EVICTED, NOT_EVICTED, RECHECK, readable_clusters};

/// A toleration may last for years, and the wall clock may be set meanwhile.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) options: EvictionOptions,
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
    Ok(match decision {
        EvictionDecision::Stay => Outcome::Done,
        EvictionDecision::Later(time) => Outcome::After(now.until(time).min(LONGEST_WAIT)),
        EvictionDecision::Hold(reason) => {
            let message = format!("staying on tainted cluster {}: {reason}", key.cluster);
            state.cx.events.warning(&binding, NOT_EVICTED, message);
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
        let written = binding.patch(&state.cx.hub, |binding| binding.spec = evicted.spec).await;
        backlog::record_eviction(&key, began.elapsed(), written.is_ok());
        written.context(format!("cannot leave cluster {}", key.cluster)).warn_on(&binding, NOT_EVICTED)?;
        state.backlog.lock().evicted(began);
        let message = format!("leaving cluster {}, whose taint is not tolerated", key.cluster);
        state.cx.events.normal(&binding, EVICTED, message);
    }
    state.checks.add(key, Priority::Normal);
    Ok(Outcome::Done)
}

/// `None` if the binding is gone.
fn decide(state: &State, key: &EvictionKey) -> Result<Option<(Cached<Binding>, EvictionDecision)>> {
    let Some(stored) = state.bindings.get(&key.binding).known()? else { return Ok(None) };
    let (binding, clusters, mut peers) = (&stored.read()?, &readable_clusters(&state.clusters), Vec::new());
    if binding.spec.workload_affinity_groups.is_some() {
        let neighbours = state.bindings.in_namespace(stored.namespace()).into_iter();
        peers.extend(neighbours.filter(|peer| peer.key() != stored.key()).filter_map(|peer| peer.read().ok()));
    }
    let planner = EvictionPlanner { binding, clusters, peers: &peers, options: &state.options, now: Time::now() };
    Ok(Some((stored, planner.decide(key.cluster.name()))))
}
