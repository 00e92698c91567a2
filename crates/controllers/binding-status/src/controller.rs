//! Carries out the plans for one binding: its own status and its template's.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use flotilla_api::{
    ObjectKey, Time,
    binding::{BindingSpec, BindingStatus},
    keys,
};
use flotilla_informer::{DecodeError, Kinds, Lookup, Object};
use flotilla_interpreter::{Interpreter, Operation};
use flotilla_runtime::{Context, Outcome};
use flotilla_work::read_template;
use serde_json::{Value, json};

use crate::{
    caches::Caches,
    memory::{Memories, Memory, Summed},
    standing::{Facts, Standing},
    sum::{Sum, Template},
};

/// After a conflict the newer object wakes the binding. This only bounds the wait for it.
const AFTER_CONFLICT: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Decode(#[from] DecodeError),
    #[error("cannot write the binding's status: {0}")]
    WriteBinding(flotilla_informer::Error),
    #[error("cannot read the template: {0}")]
    ReadTemplate(flotilla_informer::Error),
    #[error("cannot sum the members' status: {0}")]
    Sum(#[from] flotilla_interpreter::Error),
    #[error("cannot write the template's status: {0}")]
    WriteTemplate(flotilla_informer::Error),
}

pub(crate) struct Controller {
    pub(crate) cx: Context,
    pub(crate) interpreter: Arc<Interpreter>,
    pub(crate) caches: Caches,
    pub(crate) templates: Kinds,
    pub(crate) memories: Memories,
    /// Counts changes of the interpreter, each of which makes remembered sums void.
    pub(crate) epoch: AtomicU64,
}

/// A template whose kind has a rule for summing status.
struct Summable {
    object: Arc<Object>,
    inline: bool,
}

impl Controller {
    pub(crate) async fn reconcile(&self, key: &ObjectKey) -> Result<Outcome, Error> {
        let binding = match self.caches.binding(key) {
            Lookup::Found(binding) if !binding.is_deleting() => binding,
            Lookup::Unknown => return Ok(Outcome::Retry),
            Lookup::Found(_) | Lookup::Absent => {
                self.memories.lock().remove(key);
                return Ok(Outcome::Done);
            }
        };
        match self.report(&binding).await {
            Err(Error::WriteBinding(cause) | Error::WriteTemplate(cause)) if cause.is_conflict() => {
                Ok(Outcome::After(AFTER_CONFLICT))
            }
            Err(Error::WriteBinding(cause) | Error::WriteTemplate(cause)) if cause.is_not_found() => Ok(Outcome::Retry),
            Err(error) => {
                self.warn(&binding, &error);
                Err(error)
            }
            outcome => outcome,
        }
    }

    async fn report(&self, binding: &Object) -> Result<Outcome, Error> {
        let mut spec: BindingSpec = binding.spec()?;
        if spec.is_scaled_to_zero() {
            let works = self.caches.works_of(binding);
            let live = works.iter().filter(|work| !work.is_deleting());
            spec.keep_clusters_at_zero(live.filter_map(|work| flotilla_api::names::cluster_of(work.namespace())));
        }
        let template = self.summable_template(binding, &spec).await;
        let Some(standing) = self.standing(binding, &spec, template.as_ref())? else { return Ok(Outcome::Retry) };

        let patience = self.remember(binding, |memory| {
            memory.count_as_outstanding(standing.is_outstanding());
            memory.count_as_unhealthy(standing.is_unhealthy(&spec.resource.gvk()));
            memory.patience(standing.is_worth_waiting(), Instant::now())
        });
        if let Some(left) = patience {
            return Ok(Outcome::After(left));
        }
        if let Some(status) = standing.plan(Time::now()) {
            if standing.is_unreported() && self.may_be_restored(binding, &spec).await? {
                return Ok(Outcome::Done);
            }
            self.write_binding(binding, &status).await?;
        }
        let Some(template) = template else { return Ok(Outcome::Done) };
        self.sum_into(&template, binding, &standing).await.inspect_err(|error| {
            if !matches!(error, Error::WriteTemplate(cause) if cause.is_conflict() || cause.is_not_found()) {
                self.warn(&template.object, error);
            }
        })
    }

    /// Whether the binding names a template UID that the hub lacks, and its Works do not name the binding's own UID.
    /// Then only its lack of status tells that it was restored, and that its Works must outlast its collection.
    async fn may_be_restored(&self, binding: &Object, spec: &BindingSpec) -> Result<bool, Error> {
        let (works, template) = (self.caches.works_of(binding), &spec.resource);
        if template.uid.is_empty() || works.iter().all(|work| work.annotation(keys::BINDING_UID).is_some()) {
            return Ok(false);
        }
        let live = read_template(&self.cx.hub, template).await.map_err(Error::ReadTemplate)?;
        Ok(live.is_none_or(|live| live.uid() != template.uid))
    }

    /// The very object that the binding was made for. One that is not cached yet wakes the binding when it is.
    async fn summable_template(&self, binding: &Object, spec: &BindingSpec) -> Option<Summable> {
        // A binding has no power over another namespace's template.
        if !["", binding.namespace()].contains(&spec.resource.namespace.as_str()) {
            return None;
        }
        let gvk = spec.resource.gvk();
        let has_rule = self.interpreter.has_hook(&gvk, Operation::AggregateStatus);
        let store = self.remember(binding, |memory| memory.watch(&self.templates, has_rule.then_some(&gvk)))?;
        let object = store.get(&spec.resource.key()).found().filter(|object| object.uid() == spec.resource.uid)?;
        let inline = !self.cx.hub.resource(&gvk).await.ok()?.serves_status;
        Some(Summable { object, inline })
    }

    /// `None` while it is not known which clusters can be reached.
    fn standing(
        &self,
        binding: &Object,
        spec: &BindingSpec,
        template: Option<&Summable>,
    ) -> Result<Option<Standing>, DecodeError> {
        let mut unreachable = Vec::new();
        for cluster in spec.expected_clusters() {
            match self.caches.is_reachable(cluster) {
                Some(true) => {}
                Some(false) => unreachable.push(cluster),
                None => return Ok(None),
            }
        }
        let as_bound = template.filter(|template| {
            !template.inline && template.object.resource_version() == spec.resource.resource_version
        });
        let facts = Facts {
            binding,
            spec,
            works: &self.caches.works_of(binding),
            unreachable: &unreachable,
            template_generation: as_bound.map(|template| template.object.generation()),
        };
        Standing::judge(&facts).map(Some)
    }

    async fn write_binding(&self, binding: &Object, status: &BindingStatus) -> Result<(), Error> {
        let aggregated = (!status.aggregated_status.is_empty()).then(|| json!(status.aggregated_status));
        let fields = [("conditions", Some(json!(status.conditions))), ("aggregatedStatus", aggregated)];
        let written = self.cx.hub.set_status(binding, &fields).await.map_err(Error::WriteBinding)?;
        self.remember(binding, |memory| memory.expect_echo(&written));
        Ok(())
    }

    async fn sum_into(&self, summable: &Summable, binding: &Object, standing: &Standing) -> Result<Outcome, Error> {
        let (stored, inline) = (&summable.object, summable.inline);
        let epoch = self.epoch.load(Ordering::Acquire);
        let (edited_generation, last) =
            self.remember(binding, |memory| (memory.edited_generation(stored), memory.summed.clone()));
        let template =
            Template { object: stored.to_value()?, generation: stored.generation(), edited_generation, inline };
        let sum = Sum::new(&template, standing);
        let fingerprint = sum.fingerprint();
        let inputs = (stored.resource_version(), fingerprint, epoch);
        if last.is_some_and(|last| (last.resource_version.as_str(), last.fingerprint, last.epoch) == inputs) {
            return Ok(Outcome::Done);
        }

        let after = match sum.plan(&self.interpreter).await? {
            Some(status) => self.write_template(summable, with_status(template.object, status)).await?,
            None => Some(stored.clone()),
        };
        let Some(after) = after else { return Ok(Outcome::Retry) };
        let (resource_version, generation) = (after.resource_version().to_owned(), after.generation());
        let summed = Summed { resource_version, generation, edited_generation, fingerprint, epoch };
        self.remember(binding, |memory| {
            memory.summed = Some(summed);
            if !Arc::ptr_eq(&after, stored) {
                memory.expect_echo(&after);
            }
        });
        Ok(Outcome::Done)
    }

    /// The template after the write; `None` if its kind has gained or lost `/status`, so that the plan was wrong.
    async fn write_template(&self, template: &Summable, object: Value) -> Result<Option<Arc<Object>>, Error> {
        let hub = &self.cx.hub;
        // An inline status names the next generation, so it must not be repeated through `/status`.
        let written = if template.inline {
            hub.patch_to(&template.object, &object).await
        } else {
            hub.replace_status(&object).await
        };
        let after = written.map_err(Error::WriteTemplate)?;
        if template.inline && after.generation() == template.object.generation() {
            hub.discover(Duration::ZERO).await;
        }
        let resource = hub.resource(after.gvk()).await.map_err(Error::WriteTemplate)?;
        Ok((resource.serves_status != template.inline).then_some(after))
    }

    fn remember<T>(&self, binding: &Object, use_memory: impl FnOnce(&mut Memory) -> T) -> T {
        use_memory(self.memories.lock().entry(binding.key().clone()).or_default())
    }

    fn warn(&self, about: &Object, error: &Error) {
        self.cx.events.warning(about, "AggregateStatusFailed", error.to_string());
    }
}

fn with_status(mut object: Value, status: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        match status {
            Value::Null => fields.remove("status"),
            status => fields.insert("status".into(), status),
        };
    }
    object
}
