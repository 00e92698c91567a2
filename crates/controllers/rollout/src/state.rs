//! What the handlers and the reconcile share, and what is remembered of each rollout.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{
    Gvk, ObjectKey, ObjectMeta, Time,
    binding::Binding,
    cluster::Cluster,
    policy::OverridePolicy,
    rollout::{CoveredObject, StagedRollout},
};
use flotilla_hub::{Bindings, Index, SharedInterpreter, Store, Works};
use flotilla_informer::{self as informer, KindWatch, Kinds, Object};
use flotilla_revisions::Rollouts;
use flotilla_runtime::{Context, PerKey, QuietTimer};

use crate::{
    metrics::Series,
    plan::{gates::Answers, templates::Template},
    prometheus::Prometheus,
};

/// Far longer than it takes for a deletion to be in a revision.
const DELETION_MEMORY: Duration = Duration::from_secs(3600);

pub(crate) struct State {
    pub(crate) cx: Context,
    pub(crate) interpreter: SharedInterpreter,
    pub(crate) rollouts: Rollouts,
    /// The cache behind `rollouts`.
    pub(crate) stored: Store<StagedRollout>,
    pub(crate) bindings: Bindings,
    /// By the UIDs of their [`owners`].
    pub(crate) owned: Index<Binding>,
    pub(crate) works: Works,
    pub(crate) clusters: Store<Cluster>,
    pub(crate) policies: Store<OverridePolicy>,
    pub(crate) templates: Kinds,
    pub(crate) prometheus: Prometheus,
    pub(crate) memories: PerKey<ObjectKey, Memory>,
    pub(crate) started: Time,
}

/// The UIDs of the rollouts that own `binding`.
pub(crate) fn owners(binding: &Object) -> Vec<String> {
    const KIND_SUFFIX: &str = "StagedRollout";
    let metadata = binding.json().contains(KIND_SUFFIX).then(|| binding.metadata::<ObjectMeta>().ok()).flatten();
    let owners = metadata.into_iter().flat_map(|metadata| metadata.owner_references);
    owners.filter(|owner| owner.kind.ends_with(KIND_SUFFIX)).map(|owner| owner.uid).collect()
}

/// What a rollout covers or should cover, as it is now.
#[derive(Default)]
pub(crate) struct Inputs {
    /// Sorted by id.
    pub(crate) templates: Vec<Template>,
    pub(crate) overrides: Vec<CoveredObject>,
    /// The templates that are gone, whose copies are to stay, and whose bindings the rollout still owns.
    pub(crate) orphaned: Vec<CoveredObject>,
    /// The templates whose bindings it owns although it never came to cover them, each with whether it is deleted.
    pub(crate) uncovered: Vec<(CoveredObject, bool)>,
    /// What the rollout does not stage, although a user may think so.
    pub(crate) left_out: Vec<String>,
    /// The reason and message for which it is not ready.
    pub(crate) fault: Option<(&'static str, String)>,
    /// Whether another controller has yet to pass a part of an edit on.
    pub(crate) is_partial: bool,
    /// When the newest binding was made.
    pub(crate) newest: Option<Time>,
}

/// What is remembered of a rollout between reconciles.
#[derive(Default)]
pub(crate) struct Memory {
    /// Rises when an input may have changed.
    pub(crate) epoch: u64,
    /// With the epoch and the rollout's version at which they were read. Reports from members need no new reading.
    pub(crate) inputs: Option<((u64, String), Arc<Inputs>)>,
    /// Runs on the hash of an edit that is not in a revision yet.
    pub(crate) edit: QuietTimer<u64>,
    /// By UID, the templates that were seen being deleted, with the time and whether that was with `--cascade=orphan`.
    deletions: HashMap<String, (Instant, bool)>,
    pub(crate) answers: Answers,
    pub(crate) series: Series,
    /// The revisions and the stable one, as they were when their Secrets were last brought in line.
    pub(crate) tidied: Option<(Vec<String>, i64)>,
    watches: HashMap<Gvk, KindWatch>,
}

impl Memory {
    pub(crate) fn note_deletion(&mut self, uid: &str, orphans: bool) {
        self.deletions.retain(|_, (at, _)| at.elapsed() < DELETION_MEMORY);
        self.deletions.entry(uid.into()).or_insert((Instant::now(), false)).1 |= orphans;
    }

    /// `None` if the template's deletion was not seen.
    pub(crate) fn was_orphaned(&self, uid: &str) -> Option<bool> {
        self.deletions.get(uid).map(|(_, orphans)| *orphans)
    }

    /// Keeps `gvk` watched for as long as the rollout exists.
    pub(crate) fn watch(&mut self, kinds: &Kinds, gvk: &Gvk) -> informer::Store {
        self.watches.entry(gvk.clone()).or_insert_with(|| kinds.hold(gvk)).store.clone()
    }
}
