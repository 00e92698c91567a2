//! What the handlers and the reconcile share.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use flotilla_api::{ObjectKey, binding::BindingSpec, cluster::Cluster, policy::OverridePolicy, work::Work};
use flotilla_hub::{Bindings, Cached, ClusterLimits, Index, SharedInterpreter, Store, Works};
use flotilla_informer::{Kinds, ListOptions};
use flotilla_revisions::Rollouts;
use flotilla_runtime::{Context, PerKey, Queue};
use flotilla_work::AwaitedSuccessors;
use parking_lot::Mutex;

use crate::{overrides, plan::recent_edits::RecentEdits};

pub(crate) struct State {
    pub(crate) cx: Context,
    pub(crate) interpreter: SharedInterpreter,
    pub(crate) bindings: Bindings,
    pub(crate) works: Works,
    pub(crate) clusters: Store<Cluster>,
    pub(crate) limits: ClusterLimits,
    pub(crate) policies: Store<OverridePolicy>,
    pub(crate) overrides: Index<OverridePolicy>,
    pub(crate) templates: Kinds,
    pub(crate) rollouts: Rollouts,
    pub(crate) awaited: AwaitedTemplates,
    pub(crate) successors: AwaitedSuccessors,
    /// Bindings whose object an override renames or moves, or has done so. No index tells which policies select such
    /// an object, and the Work of its earlier name waits for the status of the new one.
    pub(crate) renamed: PerKey<ObjectKey, ()>,
    /// The keys of the labels that overrides have changed before other overrides' selectors saw them.
    pub(crate) overridden_labels: PerKey<ObjectKey, BTreeSet<String>>,
    pub(crate) recent_edits: PerKey<ObjectKey, RecentEdits>,
    /// When one of the binding's Works appeared that had no status and was not rendered for it, as in a restore.
    pub(crate) restored: PerKey<ObjectKey, Instant>,
    /// Since when the binding has waited for the scheduler.
    pub(crate) awaiting_shares: PerKey<ObjectKey, Instant>,
    /// When a relabelling last put each of the binding's clusters outside its limit, or back inside.
    pub(crate) relabelled: PerKey<ObjectKey, BTreeMap<String, Instant>>,
    /// The ids of the other templates of a revision that must reach a cluster before the binding's does.
    pub(crate) awaited_siblings: PerKey<ObjectKey, BTreeSet<String>>,
}

impl State {
    pub(crate) fn new(
        cx: &Context,
        interpreter: SharedInterpreter,
        rollouts: Rollouts,
        queue: &Queue<ObjectKey>,
    ) -> Self {
        let policies = Store::watch(&cx.hub);
        Self {
            cx: cx.clone(),
            interpreter,
            bindings: Bindings::of(cx),
            works: Works::of(cx),
            clusters: Store::watch(&cx.hub),
            limits: ClusterLimits::watch(&cx.hub),
            overrides: policies.index(overrides::terms),
            policies,
            templates: Kinds::new(&cx.hub, ListOptions::all()),
            rollouts,
            awaited: AwaitedTemplates::default(),
            successors: AwaitedSuccessors::of(cx),
            renamed: queue.state(),
            overridden_labels: queue.state(),
            recent_edits: queue.state(),
            restored: queue.state(),
            awaiting_shares: queue.state(),
            relabelled: queue.state(),
            awaited_siblings: queue.state(),
        }
    }

    /// Whether the Cluster of `work` is being deleted, or is gone.
    pub(crate) fn is_unjoining(&self, work: &Cached<Work>) -> bool {
        let cluster = work.cluster().and_then(|name| self.clusters.get(&ObjectKey::global(name)).found());
        cluster.is_none_or(|cluster| cluster.is_deleting())
    }

    /// Whether the binding of that name is alive and must have a Work in `cluster`.
    pub(crate) fn still_wants(&self, binding: &ObjectKey, cluster: &str) -> bool {
        let alive = self.bindings.get(binding).found().filter(|binding| !binding.is_deleting());
        let spec = alive.and_then(|binding| binding.spec::<BindingSpec>().ok());
        spec.is_some_and(|spec| spec.expected_clusters().contains(cluster))
    }
}

/// Pairs of a template and a binding that cannot be rendered until the cached template changes.
#[derive(Default)]
pub(crate) struct AwaitedTemplates(Mutex<BTreeSet<(ObjectKey, ObjectKey)>>);

impl AwaitedTemplates {
    pub(crate) fn insert(&self, template: ObjectKey, binding: ObjectKey) {
        self.0.lock().insert((template, binding));
    }

    pub(crate) fn remove(&self, template: ObjectKey, binding: ObjectKey) {
        self.0.lock().remove(&(template, binding));
    }

    pub(crate) fn bindings_of(&self, template: &ObjectKey) -> Vec<ObjectKey> {
        let pairs = self.0.lock();
        let from_first = pairs.range((template.clone(), ObjectKey::global(""))..);
        from_first.take_while(|(awaited, _)| awaited == template).map(|(_, binding)| binding.clone()).collect()
    }
}
