//! Passes an edit on while the Works are still being listed, which takes longest after a start.
//!
//! Only Works that exist are updated. Creating, removing, staging and a Job's shares depend on Works that may be unknown.

use std::sync::Arc;

use flotilla_api::{
    ObjectKey,
    binding::{Binding, BindingSpec},
    job, names,
};
use flotilla_hub::Cached;
use flotilla_runtime::{Outcome, Result};
use serde_json::Value;

use crate::{
    plan::{draft::Draft, held::manifest_of, owner},
    state::State,
};

pub(crate) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    let Some(stored) = state.bindings.get(&key).found() else { return Ok(Outcome::Done) };
    let mut binding = stored.read()?;
    let template = &binding.spec.resource;
    if !needs_only_its_targets(&binding)
        || state.may_have_suspended_parent(&binding)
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
        let Some(work) = state.works.fetch(&state.cx.hub, &work).await?.known()? else { return Ok(Outcome::Done) };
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
    if works.is_empty() || works.len() != fetched.len() || !works.iter().all(stays) {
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
    /// `dependencies` may be waiting for the Works before it passes that suspension on.
    fn may_have_suspended_parent(&self, binding: &Binding) -> bool {
        binding.spec.required_by.iter().any(|parent| {
            let parent = self.bindings.get(&ObjectKey::new(&parent.namespace, &parent.name)).found();
            parent.and_then(|it| it.spec::<BindingSpec>().ok()).is_none_or(|spec| spec.suspension.is_some())
        })
    }

    /// Whether `rendered` refers to the same objects as the manifest that `draft` replaces. A new one cannot be
    /// delivered while Works are being listed, and pods would not start without it.
    pub(super) async fn keeps_dependencies(&self, draft: &Draft, rendered: &Value) -> bool {
        let Some(stored) = draft.work.stored().and_then(manifest_of) else { return false };
        let both = (self.interpreter.dependencies(stored).await, self.interpreter.dependencies(rendered).await);
        matches!(both, (Ok(present), Ok(wanted)) if present == wanted)
    }
}
