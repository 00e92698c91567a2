//! The state that both steps share, and their start.

use std::{collections::HashMap, sync::Arc, time::Duration};

use flotilla_api::{
    ObjectKey,
    binding::{Binding, BindingSpec},
    policy::PropagationPolicy,
};
use flotilla_informer::{DecodeError, Kinds, ListOptions, Object, Store};
use flotilla_interpreter::Interpreter;
use flotilla_runtime::{Context, Gate, Outcome, Queue, StartError};
use parking_lot::Mutex;

use crate::{caches::Bindings, dependency::Dependency, in_use::Copies, triggers};

pub(crate) const SYNC_FAILED: &str = "SyncScheduleResultToDependenciesFailed";
const FIRST_RETRY: Duration = Duration::from_millis(20);
const LONGEST_RETRY: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Hub(#[from] flotilla_informer::Error),
    #[error(transparent)]
    Unreadable(#[from] DecodeError),
    #[error(transparent)]
    Interpreter(#[from] flotilla_interpreter::Error),
}

pub(crate) struct Controller {
    pub(crate) cx: Context,
    pub(crate) interpreter: Arc<Interpreter>,
    pub(crate) bindings: Bindings,
    /// The kinds of parents, and those that they refer to.
    pub(crate) templates: Kinds,
    pub(crate) copies: Copies,
    /// PropagationPolicies, then ClusterPropagationPolicies.
    pub(crate) policies: [Store; 2],
    /// The deleted bindings of dependencies, until their successors are stored.
    pub(crate) predecessors: Mutex<HashMap<Dependency, Binding>>,
    pub(crate) parents: Queue<ObjectKey>,
    pub(crate) dependencies: Queue<Dependency>,
}

/// Runs the `dependencies` controller until it is dropped. With the gate `PropagateDeps` off, it ends at once.
pub async fn run(cx: Context, interpreter: Arc<Interpreter>) -> Result<(), StartError> {
    if !cx.settings.enabled(Gate::PropagateDeps) {
        return Ok(());
    }
    let controller = Arc::new(Controller::new(cx, interpreter));
    let notified = controller.clone();
    let subscription = controller.bindings.store.subscribe(move |change| triggers::binding_changed(&notified, change));
    subscription.synced().await;
    for policies in &controller.policies {
        policies.settled().await;
    }
    tokio::join!(
        controller.parents.run(|key| controller.clone().reconcile_parent(key)),
        controller
            .dependencies
            .run_with_priority(|key, priority| controller.clone().reconcile_dependency(key, priority)),
        triggers::follow_interpreters(&controller),
    );
    Ok(())
}

impl Controller {
    fn new(cx: Context, interpreter: Arc<Interpreter>) -> Self {
        let bindings = Bindings::watch(&cx.hub);
        let (store, workers) = (bindings.store.clone(), cx.settings.concurrent_dependent_resource_syncs);
        let kind_of = move |key: &ObjectKey| Some(store.get(key).found()?.spec::<BindingSpec>().ok()?.resource.gvk());
        let parents = cx.queue("dependencies-distributor", workers).lanes(kind_of);
        let parents = parents.backoff(FIRST_RETRY, LONGEST_RETRY).build();
        let dependencies = cx.queue("dependencies resource detector", workers).lanes(|it: &Dependency| it.kind.clone());
        let dependencies = dependencies.backoff(FIRST_RETRY, LONGEST_RETRY).build();

        let (indexed, queue) = (bindings.clone(), dependencies.clone());
        let templates = Kinds::new(&cx.hub, ListOptions::all());
        templates.set_handler(move |change| triggers::template_changed(&indexed, &queue, change));
        let copies = Copies::new(&cx.hub, dependencies.clone());
        let policies =
            [PropagationPolicy::GVK, PropagationPolicy::CLUSTER_GVK].map(|gvk| cx.hub.watch(&gvk, ListOptions::all()));
        Self {
            cx,
            interpreter,
            bindings,
            templates,
            copies,
            policies,
            predecessors: Mutex::default(),
            parents,
            dependencies,
        }
    }

    /// How a write ends a reconcile. A race with another writer is tried again quietly; anything else is told.
    pub(crate) fn outcome(
        &self,
        written: Result<Arc<Object>, flotilla_informer::Error>,
        about: &[Arc<Object>],
    ) -> Result<Outcome, Error> {
        match written {
            Ok(_) => Ok(Outcome::Done),
            Err(error) if error.is_conflict() || error.is_already_exists() || error.is_not_found() => {
                Ok(Outcome::Retry)
            }
            Err(error) => {
                about.iter().for_each(|parent| self.cx.events.warning(parent, SYNC_FAILED, error.to_string()));
                Err(error.into())
            }
        }
    }
}
