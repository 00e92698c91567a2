//! Keeps the sums over members' nodes and pods in a standby, since scheduling by room would wait for their lists.

use std::{sync::Arc, time::Duration};

use flotilla_api::{ObjectKey, cluster::Cluster};
use flotilla_estimator::{MemberEstimator, MemberWatches};
use flotilla_hub::{Change, Store};
use flotilla_probe::CapacityWatcher;
use flotilla_runtime::{Context, Controller, Enqueue, Outcome, PerKey, Result, WarmCache};

pub(crate) const CAPACITY: WarmCache = WarmCache { name: "capacity", hold: |cx| Box::pin(hold(cx)) };

/// Members that are listed at once.
const WORKERS: usize = 5;
const POLL: Duration = Duration::from_millis(100);

struct State {
    cx: Context,
    clusters: Store<Cluster>,
    estimator: MemberEstimator,
    held: PerKey<ObjectKey, Option<Arc<MemberWatches>>>,
}

async fn hold(cx: Context) {
    // The controller reports bad flags when it starts.
    let Some(estimator) = MemberEstimator::of(&cx).ok().filter(MemberEstimator::counts_nodes) else { return };
    let queue = cx.queue("standby-capacity", WORKERS).build();
    let state = Arc::new(State { clusters: Store::watch(&cx.hub), estimator, held: queue.state(), cx });
    Controller::new(&state, &queue).watches(&state.clusters, cluster_changed).run(reconcile).await;
}

fn cluster_changed(state: &State, change: &Change<Cluster>, queue: Enqueue<'_, ObjectKey>) {
    let is_due = change.differs(|cluster| cluster.shared().is_ok_and(|cluster| state.cx.members.can_watch(&cluster)));
    queue.add_all(is_due.then(|| change.key().clone()));
}

async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(cluster) = state.clusters.get(&key).known()? else { return Ok(Outcome::Gone) };
    if !state.cx.members.can_watch(&*cluster.shared()?) {
        return Ok(Outcome::Gone);
    }
    let member = state.cx.members.get(key.name()).await?;
    let watches = state.estimator.register(&cluster);
    watches.start(&member);
    state.held.update(&key, |held| *held = Some(Arc::clone(&watches)));
    // The standby is not ready while this runs.
    while watches.capacity().is_some_and(CapacityWatcher::is_listing) {
        tokio::time::sleep(POLL).await;
    }
    Ok(Outcome::Done)
}
