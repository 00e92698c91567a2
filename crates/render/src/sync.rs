//! Writes the Works of a binding's target clusters.

use std::{sync::Arc, time::Instant};

use flotilla_api::binding::Binding;
use flotilla_informer::{Lookup, Object};
use flotilla_runtime::Outcome;
use futures::{FutureExt, StreamExt, stream};

use crate::{
    RenderError,
    allocated::Allocated,
    controller::{Controller, Error},
    gate, job_shares, metrics,
    pass::{Pass, Setback, Template},
    targets,
};

/// How many Works of one binding are written at once.
pub(crate) const WRITES_AT_ONCE: usize = 16;

pub(crate) struct Synced {
    pub(crate) outcome: Result<Outcome, Error>,
    /// Works in target clusters that hold an object which the binding no longer yields.
    pub(crate) superseded: Vec<Arc<Object>>,
}

impl Controller {
    /// Without a template, or while `awaiting_shares`, Works follow the binding but keep their manifests.
    pub(crate) async fn sync(
        &self,
        stored: &Object,
        binding: &Binding,
        works: &[Arc<Object>],
        leaving: &[Arc<Object>],
        awaiting_shares: bool,
    ) -> Synced {
        let (began, targets) = (Instant::now(), targets(&binding.spec));
        let (mut failures, mut superseded, mut outcome) = (Vec::new(), Vec::new(), Ok(Outcome::Done));
        let mut template = None;
        if !targets.is_empty() && !awaiting_shares {
            match self.template(binding).await {
                Ok(found) => template = found,
                Err(error) => failures.push((None, error)),
            }
        }

        let plan = |template: &Template| job_shares::plan(&template.value, &binding.spec, works.iter().chain(leaving));
        let job_parts = template.as_ref().map(plan).unwrap_or_default();
        let pass = Pass { controller: self, binding, works, template: template.as_ref(), job_parts };
        let syncs: Vec<_> =
            targets.iter().map(|target| pass.sync(target).map(|result| (target.name.as_str(), result))).collect();
        for (cluster, result) in stream::iter(syncs).buffered(WRITES_AT_ONCE).collect::<Vec<_>>().await {
            match result {
                Ok(works) => superseded.extend(works),
                Err(Setback::Failed(error)) => failures.push((Some(cluster), error)),
                Err(Setback::NotYet) => outcome = outcome.map(|_| Outcome::Retry),
                Err(Setback::Trouble(error)) => outcome = Err(error),
            }
        }
        if !targets.is_empty() {
            metrics::synced(failures.is_empty() && outcome.is_ok(), began.elapsed());
        }

        let rendered_all =
            targets.is_empty() || template.as_ref().is_some_and(|template| !template.has_unadmitted_edit);
        if !failures.is_empty() || (rendered_all && matches!(outcome, Ok(Outcome::Done))) {
            let reported =
                self.report(stored, binding, template.as_ref().map(|it| it.object.as_ref()), &failures).await;
            outcome = reported.and(outcome);
        }
        if failures.iter().any(|(_, error)| error.may_pass()) {
            outcome = outcome.map(|_| Outcome::Retry);
        }
        Synced { outcome, superseded }
    }

    /// The binding's template, if the cache has it. Unless it is the admitted one, its next change wakes the binding.
    async fn template(&self, binding: &Binding) -> Result<Option<Template>, RenderError> {
        if gate::names_foreign_template(binding) {
            return Err(RenderError::ForeignTemplate);
        }
        let (gvk, key) = (binding.spec.resource.gvk(), binding.spec.resource.key());
        self.awaited.insert(key.clone(), binding.metadata.key());
        // The handler that starts the kind's watch is yet to see this binding, and will queue it again.
        let Some(store) = self.templates.store(&gvk) else { return Ok(None) };
        let object = match store.lookup(&key).await {
            Lookup::Found(object) if gate::is_named(binding, &object) => object,
            Lookup::Found(_) | Lookup::Absent => return Ok(None),
            Lookup::Unknown => return Err(RenderError::NotListed(gvk)),
        };
        let value = object.to_value()?;
        let inline_status = self.cx.hub.catalog().resource(&gvk).is_ok_and(|resource| !resource.serves_status);
        let has_unadmitted_edit = gate::has_unadmitted_edit(binding, &value, !inline_status);
        if !has_unadmitted_edit {
            self.awaited.remove(key, binding.metadata.key());
        }
        let mut allocated = Allocated::default();
        if (gvk.group(), gvk.kind()) == ("", "Service") {
            let stored = self.cx.hub.get_in_full(&gvk, object.key()).await;
            let Some(stored) = stored.map_err(|error| RenderError::NotRead(error.to_string()))? else {
                return Ok(None);
            };
            allocated = Allocated::of(&value, &stored.managed_fields());
        }
        Ok(Some(Template { object, value, allocated, inline_status, has_unadmitted_edit }))
    }
}
