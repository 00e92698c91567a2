//! Carries out the decisions about one binding's tasks.

use std::{sync::Arc, time::Duration};

use flotilla_api::{ObjectKey, Time, binding::Binding, cluster::Cluster};
use flotilla_hub::{Cached, Store};
use flotilla_runtime::{Context, Events, Outcome, Result};

use super::plan::{self, TaskDecision, TaskPlanner};
use crate::eviction::{EVICTED, NOT_EVICTED, RECHECK, announce, readable_clusters};

pub(super) struct State {
    pub(super) cx: Context,
    pub(super) bindings: Store<Binding>,
    pub(super) clusters: Store<Cluster>,
    pub(super) default_grace: Duration,
}

pub(super) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.bindings.get(&key).known()?.filter(|binding| !binding.is_deleting()) else {
        return Ok(Outcome::Gone);
    };
    let (binding, clusters, now) = (&stored.read()?, &readable_clusters(&state.clusters), Time::now());
    let planner = TaskPlanner { binding, clusters, default_grace: state.default_grace, now };
    let decisions: Vec<_> =
        binding.spec.graceful_eviction_tasks.iter().map(|task| (task, planner.decide(task))).collect();

    stored.patch(&state.cx.hub, |binding| plan::revise(&mut binding.spec, &decisions, now)).await?;
    for (task, decision) in &decisions {
        record_event(&state.cx.events, &stored, &task.from_cluster, *decision);
    }
    let rechecks = decisions.iter().filter_map(|(_, decision)| match decision {
        TaskDecision::Wait(deadline) => Some(now.until(*deadline).min(RECHECK)),
        TaskDecision::Hold => Some(RECHECK),
        _ => None,
    });
    Ok(rechecks.min().map_or(Outcome::Done, Outcome::After))
}

fn record_event(events: &Events, binding: &Cached<Binding>, cluster: &str, decision: TaskDecision) {
    let eviction = format!("the eviction from cluster {cluster}");
    match decision {
        TaskDecision::End => announce(events, binding, EVICTED, format!("{eviction} is complete")),
        TaskDecision::Hold => {
            let message = format!("{eviction} is overdue, and goes on: no other cluster has taken over");
            announce(events, binding, NOT_EVICTED, message);
        }
        TaskDecision::TakeBack => {
            let message =
                format!("back on cluster {cluster}: no taint keeps it away, and no other cluster has taken over");
            announce(events, binding, "EvictionTakenBack", message);
        }
        TaskDecision::Start | TaskDecision::Suppressed | TaskDecision::Wait(_) => {}
    }
}
