//! The thin layer: watches, queues and writes.

mod binder;
mod bindings;
mod finalizers;
mod leftovers;
mod memory;
mod overrides;
mod policies;
mod templates;
mod wakeups;
mod watches;

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use flotilla_api::{
    Gvk, ObjectKey,
    binding::Binding,
    keys,
    policy::{OverridePolicy, PropagationPolicy},
};
use flotilla_informer::{Change, Index, ListOptions, Object, Store, Subscription};
use flotilla_interpreter::{Interpreter, Operation};
use flotilla_runtime::{Context, Gate, Queue, StartError};
use parking_lot::RwLock;

pub use self::finalizers::awaited_finalizers;
use self::{
    memory::Memory,
    watches::{Claims, Watches},
};
use crate::{Hub, Policies, metrics, template::TemplateId};

const PRIORITY_CLASS: Gvk = Gvk::fixed("scheduling.k8s.io/v1", "PriorityClass");
const HOUSEKEEPING: Duration = Duration::from_secs(4);

struct Detector {
    cx: Context,
    interpreter: Arc<Interpreter>,
    policies: RwLock<Policies>,
    policy_stores: Twins<Store>,
    policies_by_id: Twins<Index>,
    overrides: Twins<Store>,
    bindings: Twins<Claims>,
    priority_classes: Option<Store>,
    watches: Watches,
    memory: Memory,
    template_queue: Queue<TemplateId>,
    policy_queue: Queue<ObjectKey>,
    override_queue: Queue<ObjectKey>,
}

/// Something of a namespaced kind and of its cluster-scoped twin.
struct Twins<T> {
    namespaced: T,
    global: T,
}

impl<T> Twins<T> {
    /// `gvk_in` gives the kind that lives in a namespace.
    fn new(gvk_in: fn(&str) -> Gvk, make: impl Fn(Gvk) -> T) -> Self {
        Self { namespaced: make(gvk_in("any")), global: make(gvk_in("")) }
    }

    fn of(&self, key: &ObjectKey) -> &T {
        if key.namespace().is_empty() { &self.global } else { &self.namespaced }
    }

    fn both(&self) -> [&T; 2] {
        [&self.namespaced, &self.global]
    }
}

/// Matches templates to policies, claims and releases them, and keeps their bindings, until it is dropped.
pub async fn run(cx: Context, interpreter: Arc<Interpreter>) -> Result<(), StartError> {
    metrics::register();
    let detector = Detector::new(cx, interpreter);
    let policies = detector.policy_stores.both().map(|store| detector.follow(store, Detector::policy_changed));
    let _overrides = detector.overrides.both().map(|store| detector.follow(store, Detector::override_changed));
    let _bindings = detector.bindings.both().map(|claims| detector.follow(claims.store(), Detector::binding_changed));
    let _classes = detector.priority_classes.as_ref().map(|store| detector.follow(store, Detector::class_changed));
    for subscription in &policies {
        subscription.synced().await;
    }
    tokio::join!(
        detector.template_queue.run(|id| detector.clone().reconcile_template(id)),
        detector.policy_queue.run(|key| detector.clone().reconcile_policy(key)),
        detector.override_queue.run(|key| detector.clone().reconcile_override(key)),
        detector.find_leftovers(),
        detector.follow_interpreter(),
        detector.keep_house(),
    );
    Ok(())
}

impl Detector {
    fn new(cx: Context, interpreter: Arc<Interpreter>) -> Arc<Self> {
        let settings = &cx.settings;
        let watch = |gvk: Gvk| cx.hub.watch(&gvk, ListOptions::all());
        let template_queue = cx
            .queue("resource detector", settings.concurrent_resource_template_syncs)
            .lanes(|id: &TemplateId| (id.group.clone(), id.kind.clone()))
            .build();
        let policy_workers =
            settings.concurrent_propagation_policy_syncs.max(settings.concurrent_cluster_propagation_policy_syncs);
        let policy_queue = |name| cx.queue(name, policy_workers).lanes(|key: &ObjectKey| key.namespace().to_owned());
        Arc::new_cyclic(|detector: &Weak<Self>| Self {
            interpreter,
            policies: RwLock::default(),
            policy_stores: Twins::new(PropagationPolicy::gvk, watch),
            policies_by_id: Twins::new(PropagationPolicy::gvk, |gvk| watch(gvk).index_content(permanent_id)),
            overrides: Twins::new(OverridePolicy::gvk, watch),
            bindings: Twins::new(Binding::gvk, |gvk| Claims::new(watch(gvk))),
            priority_classes: settings.enabled(Gate::PriorityBasedScheduling).then(|| watch(PRIORITY_CLASS)),
            watches: Watches::new(cx.hub.clone(), detector.clone()),
            memory: Memory::default(),
            template_queue,
            policy_queue: policy_queue("propagationPolicy reconciler").build(),
            override_queue: policy_queue("overridePolicy reconciler").build(),
            cx: cx.clone(),
        })
    }

    fn follow(self: &Arc<Self>, store: &Store, handler: fn(&Self, &Change)) -> Subscription {
        let detector = self.clone();
        store.subscribe(move |change| handler(&detector, change))
    }

    /// Waits until every cache that a decision rests on is current: claims are sticky, so none is made on old news.
    async fn informed(&self) {
        let bindings = self.bindings.both().map(Claims::store);
        for store in [self.policy_stores.both(), self.overrides.both(), bindings].into_iter().flatten() {
            store.synced().await;
        }
    }

    async fn follow_interpreter(&self) {
        let mut changes = self.interpreter.changes();
        loop {
            let changed = changes.next().await;
            let operations = [Operation::InterpretReplica, Operation::InterpretComponent];
            self.recheck_claimed(|gvk| operations.into_iter().any(|operation| changed.affects(gvk, operation)));
        }
    }

    async fn keep_house(&self) {
        loop {
            tokio::time::sleep(HOUSEKEEPING).await;
            self.memory.forget_old_claims();
            self.watches.stop_idle(|gvk| self.memory.is_claiming(|id, _| id.is_a(gvk)));
        }
    }
}

fn permanent_id(policy: &Object) -> Vec<String> {
    policy.label(keys::policy_id(policy.namespace())).into_iter().collect()
}

impl Hub for Detector {
    fn allows_preemption(&self) -> bool {
        self.cx.settings.enabled(Gate::PropagationPolicyPreemption)
    }

    fn propagates(&self, gvk: &Gvk) -> bool {
        !self.cx.settings.skips_api(gvk) && self.cx.hub.discovery().resource(gvk).is_ok_and(|found| found.propagatable)
    }

    fn skips_namespace(&self, namespace: &str) -> bool {
        self.cx.settings.skips_namespace(namespace)
    }

    fn has_override(&self, key: &ObjectKey) -> bool {
        self.overrides.of(key).get(key).found().is_some()
    }
}
