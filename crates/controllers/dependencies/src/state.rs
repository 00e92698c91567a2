//! What the handlers and both steps share.

use flotilla_api::{ObjectKey, binding::Binding, policy::PropagationPolicy};
use flotilla_hub::{Bindings, SharedInterpreter, Store};
use flotilla_informer::Kinds;
use flotilla_runtime::{Context, PerKey, Queue, Result};
use serde_json::Value;

use crate::{dependency::Dependency, index::Links, references::References, works::ParentWorks};

pub(crate) const SYNC_FAILED: &str = "SyncScheduleResultToDependenciesFailed";

pub(crate) struct Distributor {
    pub(crate) cx: Context,
    pub(crate) interpreter: SharedInterpreter,
    pub(crate) bindings: Bindings,
    pub(crate) links: Links,
    /// The kinds of parents, and those that they refer to.
    pub(crate) templates: Kinds,
    pub(crate) works: ParentWorks,
    pub(crate) policies: Store<PropagationPolicy>,
    /// The deleted bindings of dependencies, until their successors are stored.
    pub(crate) predecessors: PerKey<Dependency, Binding>,
    pub(crate) parent_queue: Queue<ObjectKey>,
}

impl Distributor {
    /// What `object` refers to; `None` if its kind has no rule for that.
    pub(crate) async fn references(&self, object: &Value, namespace: &str) -> Result<Option<References>> {
        let Some(references) = self.interpreter.dependencies(object).await?.map(References) else { return Ok(None) };
        let discovery = self.cx.hub.discovery();
        Ok(Some(references.scoped(namespace, |gvk| discovery.resource(gvk).ok().map(|resource| resource.namespaced))))
    }
}
