//! Writes the Works of a binding's target clusters, and tells the user which of them cannot be rendered.

use std::{
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use flotilla_api::{
    Condition, Time,
    binding::{Binding, BindingStatus, RENDERED},
    conditions,
    work::Work,
};
use flotilla_hub::Cached;
use flotilla_informer::{Lookup, Object};
use flotilla_runtime::{Outcome, Result, metrics::histogram};
use futures::{FutureExt, StreamExt, stream};
use prometheus::Histogram;
use serde_json::Value;

use super::{
    cluster_sync::{ClusterSync, LoadedTemplate, SyncError},
    staging::Staging,
    write::WRITES_AT_ONCE,
};
use crate::{
    plan::{
        allocated::Allocated,
        error::{Failure, RenderError, SYNC_FAILED, describe},
        job_shares,
        manifests::targets,
        readiness,
    },
    state::State,
};

/// No event tells a binding that a rollout will not cover its template after all.
const ROLLOUT_POLL: Duration = Duration::from_secs(5);

/// Karmada's series for this controller, for success and for error.
pub(crate) static SYNC_DURATION: LazyLock<[Histogram; 2]> = LazyLock::new(|| {
    let help = "Time taken to bring the Works of one binding up to date.";
    let series = histogram("binding_sync_work_duration_seconds", help, &["result"], 12);
    ["success", "error"].map(|result| series.with_label_values(&[result]))
});

impl State {
    /// Without a template, or while `awaiting_shares`, Works follow the binding but keep their manifests.
    ///
    /// Also returns the Works in target clusters that hold an object which the binding no longer yields.
    pub(super) async fn sync(
        &self,
        stored: &Cached<Binding>,
        binding: &Binding,
        works: &[Cached<Work>],
        leaving: &[Cached<Work>],
        awaiting_shares: bool,
    ) -> (Result<Outcome>, Vec<Cached<Work>>) {
        let (began, targets) = (Instant::now(), targets(&binding.spec));
        let (mut failures, mut superseded, mut outcome) = (Vec::new(), Vec::new(), Ok(Outcome::Done));
        let all_works = [works, leaving].concat();
        let (mut template, mut staging, mut results) = (None, Staging::None, Vec::new());
        if !targets.is_empty() && !awaiting_shares {
            match self.inputs(binding, &all_works).await {
                Ok(found) => (template, staging) = found,
                Err(error) => results.push((None, Err(error))),
            }
        }
        if matches!(staging, Staging::Awaited) {
            outcome = Ok(Outcome::After(ROLLOUT_POLL));
        }

        let plan = |template: &LoadedTemplate| job_shares::plan(&template.value, &binding.spec, &all_works);
        let job_parts = template.as_ref().map(plan).unwrap_or_default();
        let mut syncs = Vec::new();
        for &target in &targets {
            let present = works.iter().filter(|work| work.cluster() == Some(&target.name)).collect();
            let (template, job_part) = (template.as_ref(), job_parts.get(&target.name));
            let sync = ClusterSync { state: self, binding, template, target, present, job_part, staged: None };
            syncs.push(staging.sync(sync).map(|result| (Some(target.name.as_str()), result)));
        }
        results.extend(stream::iter(syncs).buffered(WRITES_AT_ONCE).collect::<Vec<_>>().await);
        for (cluster, result) in results {
            match result {
                Ok(works) => superseded.extend(works),
                Err(SyncError::Failed(error)) => failures.push((cluster, error)),
                Err(SyncError::NotYet) => outcome = outcome.map(|_| Outcome::Retry),
                Err(SyncError::Hub(error)) => outcome = Err(error),
            }
        }
        if !targets.is_empty() {
            let [success, error] = &*SYNC_DURATION;
            let series = if failures.is_empty() && outcome.is_ok() { success } else { error };
            series.observe(began.elapsed().as_secs_f64());
        }

        if let Some(template) =
            template.as_ref().filter(|it| !it.has_unadmitted_edit && matches!(outcome, Ok(Outcome::Done)))
        {
            self.forget_rendered_edits(binding, &template.object);
        }

        let rendered_all = targets.is_empty()
            || template.as_ref().is_some_and(|template| !template.has_unadmitted_edit)
            || matches!(&staging, Staging::Steps { steps, .. } if !steps.is_empty());
        let was_failing = conditions::find(&binding.status.conditions, RENDERED).is_some();
        if !failures.is_empty() || (was_failing && rendered_all && matches!(outcome, Ok(Outcome::Done))) {
            let reported = self.report(stored, template.as_ref().map(|it| it.object.as_ref()), &failures).await;
            outcome = reported.and(outcome);
        }
        if failures.iter().any(|(_, error)| error.is_retryable()) {
            outcome = outcome.map(|_| Outcome::Retry);
        }
        (outcome, superseded)
    }

    /// Keeps the condition `Rendered` while there are failures, with an Event each time that they change.
    async fn report(
        &self,
        stored: &Cached<Binding>,
        template: Option<&Object>,
        failures: &[Failure<'_>],
    ) -> Result<()> {
        let edit = |BindingStatus { conditions, .. }: &mut BindingStatus| {
            let Some((reason, message)) = describe(failures) else {
                conditions::remove(conditions, RENDERED);
                return;
            };
            let condition = Condition::new(RENDERED, false, reason, message).observing(stored.generation());
            if conditions::find(conditions, RENDERED).is_none_or(|known| known.message != condition.message) {
                self.cx.events.warning(stored, SYNC_FAILED, &condition.message);
                template.inspect(|template| self.cx.events.warning(template, reason, &condition.message));
            }
            conditions::set(conditions, condition, Time::now());
        };
        stored.update_status(&self.cx.hub, edit).await.map(drop)
    }

    async fn inputs(
        &self,
        binding: &Binding,
        works: &[Cached<Work>],
    ) -> Result<(Option<LoadedTemplate>, Staging), SyncError> {
        let template = self.template(binding).await?;
        let staging = self.staging(binding, template.as_ref(), works).await?;
        Ok((template, staging))
    }

    /// The state that the binding has admitted, if that is a recent edit. The cache would show it if it lagged.
    fn admitted_edit(&self, binding: &Binding, uid: &str) -> Option<(Arc<Object>, Value)> {
        let version = &binding.spec.resource.resource_version;
        let edit = self.recent_edits.lock().get(&binding.metadata.key())?.at(version, Instant::now())?;
        let value = edit.to_value().ok()?;
        (edit.uid() == uid && !binding.is_released() && !binding.has_unadmitted_edit(&value)).then_some((edit, value))
    }

    fn forget_rendered_edits(&self, binding: &Binding, rendered: &Object) {
        let (mut all, key) = (self.recent_edits.lock(), binding.metadata.key());
        if all.get_mut(&key).is_some_and(|edits| !edits.forget_up_to(rendered.resource_version())) {
            all.remove(&key);
        }
    }

    /// The binding's template, if the cache has it. Unless it is the admitted one, its next change wakes the binding.
    async fn template(&self, binding: &Binding) -> Result<Option<LoadedTemplate>, RenderError> {
        if readiness::names_foreign_template(binding) {
            return Err(RenderError::ForeignTemplate);
        }
        let (gvk, key) = (binding.spec.resource.gvk(), binding.spec.resource.key());
        self.awaited.insert(key.clone(), binding.metadata.key());
        // The handler that starts the kind's watch is yet to see this binding, and will queue it again.
        let Some(store) = self.templates.store(&gvk) else { return Ok(None) };
        let mut object = match store.lookup(&key).await {
            Lookup::Found(object) if readiness::is_named(binding, &object) => object,
            Lookup::Found(_) | Lookup::Absent => return Ok(None),
            Lookup::Unknown => return Err(RenderError::NotListed(gvk)),
        };
        let mut value = object.to_value()?;
        let inline_status = self.cx.hub.discovery().resource(&gvk).is_ok_and(|resource| !resource.serves_status);
        let mut has_unadmitted_edit = binding.has_unadmitted_edit(&value);
        if !has_unadmitted_edit {
            self.awaited.remove(key, binding.metadata.key());
        } else if let Some(admitted) = self.admitted_edit(binding, object.uid()) {
            ((object, value), has_unadmitted_edit) = (admitted, false);
        }
        let mut allocated = Allocated::default();
        if (gvk.group(), gvk.kind()) == ("", "Service") {
            let stored = self.cx.hub.get_in_full(&gvk, object.key()).await;
            let Some(stored) = stored.map_err(|error| RenderError::NotRead(error.to_string()))? else {
                return Ok(None);
            };
            allocated = Allocated::of(&value, &stored.managed_fields());
        }
        Ok(Some(LoadedTemplate { object, value, allocated, inline_status, has_unadmitted_edit }))
    }
}
