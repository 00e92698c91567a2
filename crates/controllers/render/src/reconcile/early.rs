//! Passes an edit on while the Works are still being listed, which takes longest after a start.
//!
//! Only Works that exist are updated. Creating, removing, staging and a Job's shares depend on Works that may be unknown.

use std::sync::Arc;

use flotilla_api::{ObjectKey, binding::Binding, job, names, work::Work};
use flotilla_hub::Cached;
use flotilla_runtime::{Outcome, Result};

use crate::{
    plan::{held::manifest_of, owner},
    state::State,
};

pub(crate) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.bindings.get(&key).found() else { return Ok(Outcome::Done) };
    let mut binding = stored.read()?;
    let template = &binding.spec.resource;
    if !needs_only_its_targets(&binding)
        || !state.rollouts.are_known()
        || state.rollouts.of_template(template)?.is_some()
    {
        return Ok(Outcome::Done);
    }
    if let Some(time_left) = state.time_left_for_shares(&binding) {
        return Ok(Outcome::Wait(time_left));
    }

    let (name, clusters) =
        (names::work_of_binding(key.name(), &template.gvk(), &template.key()), binding.spec.expected_clusters());
    let mut fetched = Vec::new();
    for cluster in &clusters {
        let work = ObjectKey::new(&names::execution_namespace(cluster), &name);
        let Some(work) = state.works.fetch(&state.cx.hub, &work).await? else { return Ok(Outcome::Done) };
        fetched.push(work.key().clone());
    }
    let works = state.works_within_bounds(&key, Some(&stored)).await?;
    let excluded = state.exclusions(state.limits.of_binding(&binding)?.as_ref(), clusters.iter().copied());
    let stays = |work: &Cached<_>| {
        fetched.contains(work.key())
            && owner::owns(&binding.metadata, work)
            && state.is_staying(work)
            && !excluded.cover(work)
    };
    if works.len() != fetched.len() || !works.iter().all(stays) || !state.keeps_dependencies(&binding, &works).await {
        return Ok(Outcome::Done);
    }
    state.keep_shares(&mut binding, &works);
    state.sync(&stored, &binding, &works, &[], false).await.0
}

/// Whether rendering reads no Work outside the binding's present clusters.
fn needs_only_its_targets(binding: &Binding) -> bool {
    binding.metadata.deletion_timestamp.is_none()
        && binding.metadata.controller().is_some()
        && binding.spec.graceful_eviction_tasks.is_empty()
        && !job::is_job(&binding.spec.resource.gvk())
}

impl State {
    /// Whether the template refers to the same objects as its copies do. A new one could not be delivered yet, and
    /// pods would not start without it.
    async fn keeps_dependencies(&self, binding: &Binding, works: &[Cached<Work>]) -> bool {
        let reference = &binding.spec.resource;
        let template = self.templates.store(&reference.gvk()).and_then(|store| store.get(&reference.key()).found());
        let Some(template) = template.and_then(|template| template.to_value().ok()) else { return false };
        let Ok(wanted) = self.interpreter.dependencies(&template).await else { return false };
        for work in works {
            let work = work.to_value().ok();
            let Some(manifest) = work.as_ref().and_then(manifest_of) else { return false };
            if !self.interpreter.dependencies(manifest).await.is_ok_and(|present| present == wanted) {
                return false;
            }
        }
        true
    }
}
