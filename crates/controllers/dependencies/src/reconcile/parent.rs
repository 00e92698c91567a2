//! The first step: records on a parent's binding what its template refers to.

use std::sync::Arc;

use flotilla_api::{ObjectKey, binding::Binding, keys};
use flotilla_hub::Cached;
use flotilla_informer::{Lookup, Object};
use flotilla_interpreter::Operation;
use flotilla_runtime::{Outcome, Result, ResultExt};
use serde_json::json;

use crate::{
    plan,
    references::References,
    state::{Distributor, SYNC_FAILED},
};

pub(crate) async fn reconcile(state: Arc<Distributor>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.bindings.get(&key).known()? else { return Ok(Outcome::Gone) };
    let parent = stored.read()?;
    if plan::takes_dependencies_along(&parent) {
        state.update_references(&stored, &parent).await
    } else if stored.has_finalizer(keys::DEPENDENCIES_FINALIZER) {
        state.finalize(&stored).await
    } else {
        Ok(Outcome::Done)
    }
}

impl Distributor {
    async fn update_references(&self, stored: &Cached<Binding>, parent: &Binding) -> Result<Outcome> {
        let (resource, has_finalizer) = (&parent.spec.resource, stored.has_finalizer(keys::DEPENDENCIES_FINALIZER));
        // A write before the first placement would only collide with the scheduler's.
        let is_unplaced = parent.spec.clusters.is_empty() && !has_finalizer;
        if is_unplaced || !self.interpreter.has_hook(&resource.gvk(), Operation::InterpretDependency) {
            return Ok(Outcome::Done);
        }

        let Some(templates) = self.templates.store(&resource.gvk()) else { return Ok(Outcome::Retry) };
        let template = match templates.lookup(&resource.key()).await {
            Lookup::Found(template) if !template.is_older_than(&resource.resource_version) => template,
            // A rollout keeps the binding of a deleted template, and what is recorded on it stays true.
            Lookup::Absent if self.rollouts.of_template(resource)?.is_some() => return Ok(Outcome::Done),
            _ => return Ok(Outcome::Retry),
        };
        if !resource.uid.is_empty() && resource.uid != template.uid() {
            return Ok(Outcome::Done);
        }
        let references = self.references(&template.to_value()?, stored.namespace()).await;
        let Some(mut references) = references.warn_on(&template, "GetDependenciesFailed")? else {
            return Ok(Outcome::Done);
        };

        self.warn_of_foreign_references(parent, &template, &references);
        let recorded = References::recorded(parent.metadata.annotation(keys::DEPENDENCIES));
        references.merge(self.staged_references(parent).await?.or(recorded.clone()).unwrap_or_default());
        if has_finalizer && recorded.is_some_and(|recorded| recorded.same_set(&references)) {
            return Ok(Outcome::Done);
        }
        let discovery = self.cx.hub.discovery();
        for error in references.kinds().filter_map(|gvk| discovery.resource(&gvk).err()) {
            self.cx.events.warning(stored, SYNC_FAILED, format!("a dependency waits for its kind: {error}"));
        }
        let outcome = self.record(stored, Some(references.annotation())).await?;
        if let Some(events) = self.cx.events.routine() {
            events.normal(&template, "GetDependenciesSucceed", "its dependencies are recorded in its binding");
        }
        Ok(outcome)
    }

    fn warn_of_foreign_references(&self, parent: &Binding, template: &Object, references: &References) {
        let unless = match parent.metadata.annotation(keys::OUTSIDE_RELEASE_NAMESPACE) {
            Some(_) => " that selects the workload by name, or in its Helm release's own namespace",
            None => "",
        };
        for reference in references.0.iter().filter(|reference| !parent.may_reach(&reference.namespace)) {
            let message = format!(
                "{:?} {:?} is outside the workload's namespace, so it follows only under a ClusterPropagationPolicy{unless}",
                reference.kind,
                ObjectKey::new(&reference.namespace, &reference.name).to_string(),
            );
            self.cx.events.warning(template, "DependencyOutsideNamespace", message);
        }
    }

    /// Drops the finalizer once the second step has detached everything, which queues the parent again.
    async fn finalize(&self, stored: &Cached<Binding>) -> Result<Outcome> {
        if !self.attached_to(stored.key()).is_empty() && !self.leaves_works_to_successor(stored).await? {
            return Ok(Outcome::Done);
        }
        self.record(stored, None).await
    }

    /// Such a parent stays attached, and has to go before its successor can come.
    async fn leaves_works_to_successor(&self, parent: &Object) -> Result<bool> {
        if !parent.is_deleting() || parent.has_finalizer(keys::BINDING_FINALIZER) {
            return Ok(false);
        }
        for cached in self.works.of(parent.key()).await {
            if let Some(work) = self.cx.hub.get(cached.gvk(), cached.key()).await?
                && (!work.is_deleting() || self.may_be_held(&work).await?)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Writes the annotation and the finalizer, or removes both.
    async fn record(&self, stored: &Cached<Binding>, annotation: Option<String>) -> Result<Outcome> {
        let mut finalizers = stored.finalizers();
        finalizers.retain(|finalizer| finalizer != keys::DEPENDENCIES_FINALIZER);
        finalizers.extend(annotation.is_some().then(|| keys::DEPENDENCIES_FINALIZER.to_owned()));
        let patch = json!({"metadata": {"finalizers": finalizers, "annotations": {keys::DEPENDENCIES: annotation}}});
        self.cx.hub.merge_patch(stored, patch).await.warn_on(stored, SYNC_FAILED)?;
        Ok(Outcome::Done)
    }
}
