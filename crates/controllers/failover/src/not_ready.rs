//! Taints a Cluster that has not been Ready for `--cluster-failover-after`, so that its workloads are evicted.

use std::{sync::Arc, time::Duration};

use clap::Args;
use flotilla_api::{
    ObjectKey, Taint, Time,
    cluster::{Cluster, READY},
    conditions,
    keys::FAILOVER_TAINT,
};
use flotilla_hub::{Store, rights};
use flotilla_runtime::{
    Context, Controller, Descriptor, Outcome, Result, ResultExt, Rights, StartError, flag::duration,
};

use crate::eviction::{LONGEST_WAIT, NOT_TAINTED, TAINTED};

/// The controller. It also runs without its flag, to remove a taint that an earlier run left.
pub const NOT_READY_FAILOVER: Descriptor = Descriptor {
    flags: Flags::augment_args,
    rights: Rights::to(&[rights::CLUSTERS.allow(&["patch"])]),
    ..Descriptor::new("cluster", "Starts the failover from a Cluster that stays not Ready", |cx| Box::pin(run(cx)))
};

#[derive(Args)]
struct Flags {
    /// Move workloads off a member that has not been Ready for this long; needs no feature gate
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    cluster_failover_after: Option<Duration>,
}

struct State {
    cx: Context,
    clusters: Store<Cluster>,
    delay: Option<Duration>,
}

async fn run(cx: Context) -> Result<(), StartError> {
    let (queue, delay) =
        (cx.queue("cluster-failover", 1).build(), cx.settings.flags::<Flags>()?.cluster_failover_after);
    let state = Arc::new(State { clusters: Store::watch(&cx.hub), delay, cx });
    Controller::new(&state, &queue)
        .watches(&state.clusters, |state, change, queue| {
            if state.delay.is_some() || change.last().shared().is_ok_and(|cluster| has_taint(&cluster)) {
                queue.add(change.key().clone());
            }
        })
        .run(reconcile)
        .await;
    Ok(())
}

async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.clusters.get(&key).known()?.filter(|cluster| !cluster.is_deleting()) else {
        return Ok(Outcome::Gone);
    };
    let (cluster, now) = (stored.shared()?, Time::now());
    let due = taint_time(&cluster, state.delay);
    let is_due = due.is_some_and(|due| due <= now);
    if is_due != has_taint(&cluster) {
        let (key, effect) = (FAILOVER_TAINT.into(), Taint::NO_EXECUTE.into());
        let taint = is_due.then_some(Taint { key, effect, time_added: Some(now), ..Taint::default() });
        let edit = |cluster: &mut Cluster| {
            cluster.spec.taints.retain(|taint| taint.key != FAILOVER_TAINT);
            cluster.spec.taints.extend(taint);
        };
        stored.patch(&state.cx.hub, edit).await.context("cannot write its taints").warn_on(&stored, NOT_TAINTED)?;
        let change = if is_due { "added, because the member stays not Ready" } else { "removed" };
        state.cx.events.normal(&stored, TAINTED, format!("the taint {FAILOVER_TAINT} was {change}"));
    }
    Ok(due.filter(|_| !is_due).map_or(Outcome::Done, |due| Outcome::After(now.until(due).min(LONGEST_WAIT))))
}

fn has_taint(cluster: &Cluster) -> bool {
    cluster.spec.taints.iter().any(|taint| taint.key == FAILOVER_TAINT)
}

/// From when `cluster` should have the taint. The clock is the time in its `Ready` condition, which outlasts a restart.
fn taint_time(cluster: &Cluster, delay: Option<Duration>) -> Option<Time> {
    let seconds = i64::try_from(delay?.as_secs()).unwrap_or(i64::MAX);
    let ready = conditions::find(&cluster.status.conditions, READY).filter(|ready| !ready.is_true())?;
    // A change between False and Unknown moves the condition's time, but does not end the outage.
    Some(if has_taint(cluster) { Time::default() } else { ready.last_transition_time.plus_seconds(seconds) })
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn the_taint_comes_after_the_delay_and_goes_with_the_outage_or_the_flag() {
        for (ready, is_tainted, delay, wanted) in [
            (Some("False"), false, Some(60), Some(160)),
            (Some("Unknown"), false, Some(0), Some(100)),
            (Some("Unknown"), true, Some(60), Some(0)),
            (Some("True"), true, Some(60), None),
            (Some("False"), true, None, None),
            (None, false, Some(60), None),
        ] {
            let condition =
                |status| json!({"type": READY, "status": status, "lastTransitionTime": Time::from_unix(100)});
            let cluster = json!({
                "spec": {"taints": Vec::from_iter(is_tainted.then(|| json!({"key": FAILOVER_TAINT})))},
                "status": {"conditions": Vec::from_iter(ready.map(condition))},
            });
            let time = taint_time(&from_value(cluster.clone()).unwrap(), delay.map(Duration::from_secs));
            assert_eq!(time.map(Time::unix), wanted, "{cluster} {delay:?}");
        }
    }
}
