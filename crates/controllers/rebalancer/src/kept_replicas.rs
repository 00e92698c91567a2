//! Makes a rebalance add replicas before it takes any away.
//!
//! The write that asks the scheduler also records the clusters' replicas in the binding. Rendering gives no cluster
//! fewer than that, and this controller removes the record once the added replicas are healthy.

mod plan;

use std::sync::{Arc, LazyLock};

use flotilla_api::{
    ObjectKey,
    binding::Binding,
    cluster::Cluster,
    moves::{KeptReplicas, Record},
};
use flotilla_hub::{Cached, Store};
use flotilla_informer::Client;
use flotilla_runtime::{Context, Controller, Counted, Outcome, PerKey, Result, metrics::int_gauge};
use prometheus::IntGauge;

pub(crate) use self::plan::record;

static WAITING: LazyLock<IntGauge> = LazyLock::new(|| {
    let help = "Rebalanced workloads that keep replicas until the added ones are healthy.";
    int_gauge("flotilla_rebalances_waiting", help, &[]).with_label_values::<&str>(&[])
});

struct State {
    hub: Client,
    bindings: Store<Binding>,
    clusters: Store<Cluster>,
    /// The bindings that have a record.
    waiting: PerKey<ObjectKey, Counted>,
}

pub(crate) async fn run(cx: &Context) {
    LazyLock::force(&WAITING);
    let (hub, queue) = (cx.hub.clone(), cx.queue("kept-replicas", 1).build());
    let state =
        Arc::new(State { bindings: Store::watch(&hub), clusters: Store::watch(&hub), waiting: queue.state(), hub });
    Controller::new(&state, &queue)
        .watches_without_waiting(&state.bindings, |_, change, queue| {
            if change.states().any(has_record) {
                queue.add(change.key().clone());
            }
        })
        .watches(&state.clusters, |state, _, queue| {
            let waiting: Vec<_> = state.waiting.lock().keys().cloned().collect();
            queue.add_all(waiting);
        })
        .run(reconcile)
        .await;
}

fn has_record(binding: &Cached<Binding>) -> bool {
    binding.annotation(KeptReplicas::KEY).is_some()
}

async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.bindings.get(&key).known()?.filter(has_record) else { return Ok(Outcome::Gone) };
    state.waiting.update(&key, |waiting| waiting.set(&WAITING, true));
    let is_joined = |name: &str| {
        let cluster = state.clusters.get(&ObjectKey::global(name)).known();
        cluster.ok().is_none_or(|cluster| cluster.is_some_and(|cluster| !cluster.is_deleting()))
    };
    let kept = plan::still_kept(&stored.read()?, is_joined);
    stored.patch(&state.hub, |binding| KeptReplicas::store(&mut binding.metadata, kept.as_ref())).await?;
    Ok(Outcome::Done)
}
