//! The little that is remembered of a binding between reconciles. Losing it costs at most a delay or one write.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use flotilla_api::{Gvk, ObjectKey};
use flotilla_informer::{Change, Kinds, Object, Store};
use flotilla_runtime::metrics;
use parking_lot::Mutex;
use prometheus::IntGauge;

/// How long a revision may be on its way before the binding says that it is not applied.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) static NOT_FULLY_APPLIED: LazyLock<IntGauge> = LazyLock::new(|| {
    let help = "Templates whose present revision has not reached every cluster that should have it.";
    metrics::int_gauge("flotilla_templates_not_fully_applied", help, &[]).with_label_values::<&str>(&[])
});

pub(crate) static UNHEALTHY: LazyLock<IntGauge> = LazyLock::new(|| {
    let help = "Templates with an unhealthy copy on a cluster that should run them.";
    metrics::int_gauge("flotilla_templates_unhealthy", help, &[]).with_label_values::<&str>(&[])
});

/// By binding.
pub(crate) type Memories = Arc<Mutex<HashMap<ObjectKey, Memory>>>;

#[derive(Default)]
pub(crate) struct Memory {
    /// Hashes of the states that our last two status writes produced.
    echoes: [Option<u64>; 2],
    waiting_since: Option<Instant>,
    outstanding: Option<Counted>,
    unhealthy: Option<Counted>,
    watch: Option<Watch>,
    pub(crate) summed: Option<Summed>,
}

/// The last sum that a template got. A rule that answers differently each time, with the time of day say, or whose
/// answer the server prunes, would otherwise be written for ever.
#[derive(Clone)]
pub(crate) struct Summed {
    /// The template's, after any write.
    pub(crate) resource_version: String,
    pub(crate) generation: i64,
    pub(crate) edited_generation: i64,
    pub(crate) fingerprint: u64,
    /// The count of interpreter changes when the sum began.
    pub(crate) epoch: u64,
}

impl Memory {
    /// Notes what a status write made of the binding or its template.
    pub(crate) fn expect_echo(&mut self, written: &Object) {
        self.echoes = [self.echoes[1], Some(state_of(written))];
    }

    /// Whether `change` is only a status write of ours, from which nothing more follows.
    pub(crate) fn is_echo(&self, change: &Change) -> bool {
        self.echoes.contains(&Some(state_of(change.last()))) && !change.spec_changed() && !change.went_back()
    }

    /// How much longer the report should wait. The time counts from the first revision that is still unreported, so
    /// a stream of edits cannot put it off.
    pub(crate) fn patience(&mut self, worth_waiting: bool, now: Instant) -> Option<Duration> {
        let since = self.waiting_since.take().unwrap_or(now);
        let left = PATIENCE.checked_sub(now.duration_since(since)).filter(|_| worth_waiting)?;
        self.waiting_since = Some(since);
        Some(left)
    }

    pub(crate) fn count_as_outstanding(&mut self, outstanding: bool) {
        self.outstanding =
            outstanding.then(|| self.outstanding.take().unwrap_or_else(|| Counted::new(&NOT_FULLY_APPLIED)));
    }

    pub(crate) fn count_as_unhealthy(&mut self, unhealthy: bool) {
        self.unhealthy = unhealthy.then(|| self.unhealthy.take().unwrap_or_else(|| Counted::new(&UNHEALTHY)));
    }

    /// Keeps the templates of `gvk` watched for this binding, or none.
    pub(crate) fn watch(&mut self, kinds: &Kinds, gvk: Option<&Gvk>) -> Option<Store> {
        if self.watch.as_ref().map(|watch| watch.store.gvk()) != gvk {
            self.watch = gvk.map(|gvk| Watch { store: kinds.acquire(gvk), kinds: kinds.clone() });
        }
        self.watch.as_ref().map(|watch| watch.store.clone())
    }

    /// The template's generation before those that only our own status writes raised.
    pub(crate) fn edited_generation(&self, template: &Object) -> i64 {
        let ours = self.summed.as_ref().filter(|summed| summed.generation == template.generation());
        ours.map_or(template.generation(), |summed| summed.edited_generation)
    }
}

fn state_of(object: &Object) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one((object.uid(), object.resource_version()))
}

/// One in a gauge, for as long as it lives.
struct Counted(&'static IntGauge);

impl Counted {
    fn new(gauge: &'static IntGauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}

struct Watch {
    kinds: Kinds,
    store: Store,
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.kinds.release(self.store.gvk());
    }
}
