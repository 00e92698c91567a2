//! Begins evictions from clusters with NoExecute taints.
//!
//! One queue judges bindings as they and the taints change. Those that are due move to a second queue, whose only
//! worker keeps the eviction rate and judges each once more when its turn has come.

mod backlog;
mod plan;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{ObjectKey, Taint, Time, binding::Binding, cluster::Cluster, policy::PurgeMode};
use flotilla_informer::{Change, ListOptions, Object, Store};
use flotilla_placement::Options;
use flotilla_runtime::{Context, Gate, Outcome, Priority, Queue};
use parking_lot::Mutex;

use self::{
    backlog::Backlog,
    plan::{Judge, Rules, Verdict},
};
use super::{EVICTED, HELD_PAUSE, NOT_EVICTED, readable_clusters, spec_patch};
use crate::{
    Error,
    bindings::{Bindings, targets},
    time_until,
};

/// A toleration may last for years, and the wall clock may be set meanwhile.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// One binding on one cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Stay {
    binding: ObjectKey,
    cluster: ObjectKey,
}

/// Returns at once unless the flags ask for taint eviction.
pub(crate) async fn run(cx: Context, scheduling: Options) {
    backlog::export_metrics();
    let settings = &cx.settings;
    if !(settings.enabled(Gate::Failover) && settings.enable_taint_manager && settings.enable_no_execute_taint_eviction)
    {
        return;
    }
    let directly = settings.no_execute_taint_eviction_purge_mode == "Directly";
    let manager = Arc::new(TaintManager {
        rules: Rules {
            purge_mode: if directly { PurgeMode::Directly } else { PurgeMode::Gracefully },
            preserve_state: settings.enabled(Gate::StatefulFailoverInjection),
            scheduling,
        },
        to_judge: cx.queue("taint-manager", 1).build(),
        to_evict: cx.queue("binding-eviction", 1).build(),
        clusters: cx.hub.watch(&Cluster::GVK, ListOptions::all()),
        bindings: Bindings::watch(&cx.hub),
        backlog: Mutex::default(),
        cx,
    });
    manager.clusters.synced().await;
    let (for_clusters, for_bindings) = (Arc::clone(&manager), Arc::clone(&manager));
    let _clusters = manager.clusters.subscribe(move |change| for_clusters.cluster_changed(change));
    let _bindings = manager.bindings.subscribe(move |change| for_bindings.binding_changed(change));
    tokio::join!(
        manager.to_judge.run(|stay| Arc::clone(&manager).judge(stay)),
        manager.to_evict.run(|stay| Arc::clone(&manager).evict(stay)),
    );
}

struct TaintManager {
    cx: Context,
    rules: Rules,
    to_judge: Queue<Stay>,
    to_evict: Queue<Stay>,
    clusters: Store,
    bindings: Bindings,
    backlog: Mutex<Backlog>,
}

impl TaintManager {
    fn cluster_changed(&self, change: &Change) {
        if change.differs(Object::spec_json)
            && change.old().into_iter().chain(change.new()).any(|cluster| evicts(cluster))
        {
            for binding in self.bindings.scheduled_to(change.key().name()) {
                self.to_judge
                    .add(Stay { binding: binding.key().clone(), cluster: change.key().clone() }, Priority::Normal);
            }
        }
    }

    fn binding_changed(&self, change: &Change) {
        let Some(binding) = change.new().filter(|_| change.spec_changed()) else { return };
        for cluster in targets(binding).iter().map(|target| ObjectKey::global(&target.name)) {
            if self.clusters.get(&cluster).found().is_some_and(|cluster| evicts(&cluster)) {
                self.to_judge.add(Stay { binding: binding.key().clone(), cluster }, Priority::Normal);
            }
        }
    }

    async fn judge(self: Arc<Self>, stay: Stay) -> Result<Outcome, Error> {
        let (now, verdict) = (Time::now(), self.verdict(&stay)?);
        self.backlog.lock().set_due(&stay, matches!(verdict, Some((_, Verdict::Evict(_)))));
        Ok(match verdict {
            None | Some((_, Verdict::Stay)) => Outcome::Done,
            Some((_, Verdict::Later(time))) => Outcome::After(time_until(time, now).min(LONGEST_WAIT)),
            Some((binding, Verdict::Hold(reason))) => {
                self.cx.events.warning(
                    &binding,
                    NOT_EVICTED,
                    format!("staying on tainted cluster {}: {reason}", stay.cluster),
                );
                Outcome::After(HELD_PAUSE)
            }
            Some((_, Verdict::Evict(_))) => {
                self.to_evict.add(stay, Priority::Normal);
                Outcome::Done
            }
        })
    }

    async fn evict(self: Arc<Self>, stay: Stay) -> Result<Outcome, Error> {
        let pause = self.backlog.lock().pause(self.cx.settings.resource_eviction_rate, Instant::now());
        tokio::time::sleep(pause).await;
        if let Some((binding, Verdict::Evict(evicted))) = self.verdict(&stay)? {
            let began = Instant::now();
            let patch = spec_patch(&evicted.spec.clusters, &evicted.spec.graceful_eviction_tasks);
            let written = self.cx.hub.merge_patch(&binding, patch).await;
            backlog::record_eviction(&stay, began.elapsed(), written.is_ok());
            if let Some(error) = written.as_ref().err().filter(|error| !error.is_conflict()) {
                self.cx.events.warning(
                    &binding,
                    NOT_EVICTED,
                    format!("cannot leave cluster {}: {error}", stay.cluster),
                );
            }
            written?;
            self.backlog.lock().evicted(began);
            self.cx.events.normal(
                &binding,
                EVICTED,
                format!("leaving cluster {}, whose taint is not tolerated", stay.cluster),
            );
        }
        self.to_judge.add(stay, Priority::Normal);
        Ok(Outcome::Done)
    }

    /// `None` if the binding is gone.
    fn verdict(&self, stay: &Stay) -> Result<Option<(Arc<Object>, Verdict)>, Error> {
        let Some(object) = self.bindings.get(&stay.binding).found() else { return Ok(None) };
        let binding = object.decode::<Binding>()?;
        let mut peers = Vec::new();
        if binding.spec.workload_affinity_groups.is_some() {
            let neighbours = self.bindings.all().filter(|peer| peer.namespace() == object.namespace());
            peers.extend(neighbours.filter(|peer| peer.key() != object.key()).filter_map(|peer| peer.decode().ok()));
        }
        let clusters = readable_clusters(&self.clusters);
        let judge =
            Judge { binding: &binding, clusters: &clusters, peers: &peers, rules: &self.rules, now: Time::now() };
        Ok(Some((object, judge.verdict(stay.cluster.name()))))
    }
}

fn evicts(cluster: &Object) -> bool {
    cluster
        .memo()
        .is_ok_and(|cluster: Arc<Cluster>| cluster.spec.taints.iter().any(|taint| taint.effect == Taint::NO_EXECUTE))
}
