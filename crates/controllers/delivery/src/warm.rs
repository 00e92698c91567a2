//! Keeps the caches of members' objects filled in a standby.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use flotilla_api::{Gvk, ObjectKey, cluster::Cluster, work::Work};
use flotilla_hub::{Change, Store, Works};
use flotilla_informer as informer;
use flotilla_runtime::{Context, Controller, Enqueue, Outcome, PerKey, Result, WarmCache};
use flotilla_work::is_hub_only;

use crate::{caches::watch_managed, inputs::kinds_of, watches::is_access_changed};

pub(crate) const MEMBERS: WarmCache = WarmCache { name: "members", hold: |cx| Box::pin(hold(cx)) };

/// Members that are listed at once.
const WORKERS: usize = 5;
/// No event is followed for the last Work of a kind.
const RECHECK: Duration = Duration::from_secs(600);

struct State {
    cx: Context,
    works: Works,
    clusters: Store<Cluster>,
    held: PerKey<ObjectKey, Vec<informer::Store>>,
}

async fn hold(cx: Context) {
    let queue = cx.queue("standby-caches", WORKERS).build();
    let state = Arc::new(State { works: Works::of(&cx), clusters: Store::watch(&cx.hub), held: queue.state(), cx });
    Controller::new(&state, &queue)
        .watches(&state.clusters, |_, change, queue| {
            queue.add_all(is_access_changed(change).then(|| change.key().clone()))
        })
        .watches(&*state.works, work_changed)
        .run(reconcile)
        .await;
}

fn work_changed(state: &State, change: &Change<Work>, queue: Enqueue<'_, ObjectKey>) {
    let work = change.new().filter(|work| !change.is_initial() && change.spec_changed() && !is_hub_only(work));
    let Some((work, cluster)) = work.and_then(|work| Some((work, ObjectKey::global(work.cluster()?)))) else { return };
    let lacks = |held: &Vec<informer::Store>| kinds_of(work).iter().any(|gvk| held.iter().all(|it| it.gvk() != gvk));
    let is_due = state.held.lock().get(&cluster).is_some_and(lacks);
    queue.add_all(is_due.then_some(cluster));
}

async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let cluster = state.clusters.get(&key).known()?.map(|cluster| cluster.shared()).transpose()?;
    if !cluster.is_some_and(|cluster| state.cx.members.can_watch(&cluster)) {
        return Ok(Outcome::Gone);
    }
    let member = state.cx.members.get(key.name()).await?;
    let stores = state.held.update(&key, |held| {
        let works = state.works.in_cluster(key.name()).into_iter().filter(|work| !is_hub_only(work));
        let kinds: BTreeSet<Gvk> = works.flat_map(|work| kinds_of(&work)).collect();
        *held = kinds.iter().map(|gvk| watch_managed(&member, gvk)).collect();
        held.clone()
    });
    for store in stores {
        store.settled().await;
    }
    Ok(Outcome::After(RECHECK))
}
