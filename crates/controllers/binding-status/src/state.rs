//! What the watches and the reconcile share, and the little that is remembered of each binding.

use std::time::{Duration, Instant};

use flotilla_api::{
    Gvk, ObjectKey,
    cluster::{Cluster, READY},
    conditions,
};
use flotilla_hub::{self as hub, Bindings, Cached, FirstDeliveries, SharedInterpreter, Works};
use flotilla_informer::{KindWatch, Kinds, Store};
use flotilla_revisions::Rollouts;
use flotilla_runtime::{Context, Counted, PerKey};
use prometheus::IntGauge;

/// How long a revision may be on its way before the binding says that it is not applied.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

pub(crate) struct State {
    pub(crate) cx: Context,
    pub(crate) interpreter: SharedInterpreter,
    pub(crate) bindings: Bindings,
    pub(crate) works: Works,
    pub(crate) clusters: hub::Store<Cluster>,
    pub(crate) rollouts: Rollouts,
    /// The kinds of template that have a rule for aggregating status.
    pub(crate) templates: Kinds,
    pub(crate) memories: PerKey<ObjectKey, Memory>,
    pub(crate) first_deliveries: FirstDeliveries,
    pub(crate) outstanding: IntGauge,
    pub(crate) unhealthy: IntGauge,
}

/// A cluster that has never been probed is not held against its Works.
pub(crate) fn is_reachable(cluster: &Cached<Cluster>) -> bool {
    let Ok(cluster) = cluster.shared() else { return true };
    conditions::find(&cluster.status.conditions, READY).is_none_or(|it| it.is_true())
}

/// What is remembered of a binding between reconciles. Losing it costs at most a delay or one write.
#[derive(Default)]
pub(crate) struct Memory {
    waiting_since: Option<Instant>,
    pub(crate) outstanding: Counted,
    pub(crate) unhealthy: Counted,
    watch: Option<KindWatch>,
    pub(crate) last_aggregation: Option<LastAggregation>,
}

/// The last status that a template got. A rule that answers differently each time, with the time of day say, or whose
/// answer the server prunes, would otherwise be written for ever.
#[derive(Clone)]
pub(crate) struct LastAggregation {
    /// The template's, after any write.
    pub(crate) resource_version: String,
    pub(crate) generation: i64,
    pub(crate) edited_generation: i64,
    pub(crate) fingerprint: u64,
    /// The interpreter's epoch when the aggregation began.
    pub(crate) epoch: u64,
}

impl Memory {
    /// How much longer the report should wait. The time counts from the first revision that is still unreported, so
    /// a stream of edits cannot put it off.
    pub(crate) fn time_to_wait(&mut self, worth_waiting: bool, now: Instant) -> Option<Duration> {
        let since = self.waiting_since.take().unwrap_or(now);
        let left = LONGEST_WAIT.checked_sub(now.duration_since(since)).filter(|_| worth_waiting)?;
        self.waiting_since = Some(since);
        Some(left)
    }

    /// Keeps the templates of `gvk` watched for this binding, or none.
    pub(crate) fn watch(&mut self, kinds: &Kinds, gvk: Option<&Gvk>) -> Option<Store> {
        if self.watch.as_ref().map(|watch| watch.store.gvk()) != gvk {
            self.watch = gvk.map(|gvk| kinds.hold(gvk));
        }
        self.watch.as_ref().map(|watch| watch.store.clone())
    }
}
