//! Writes the Works of a binding's target clusters.

use std::{sync::Arc, time::Instant};

use flotilla_api::{
    ObjectKey,
    binding::{Binding, TargetCluster},
    cluster::Cluster,
    revision::RENDERED_FROM,
};
use flotilla_informer::{Lookup, Object};
use flotilla_manifest::Dialect;
use flotilla_runtime::{Gate, Outcome};
use futures::{FutureExt, StreamExt, stream};
use serde_json::Value;

use crate::{
    RenderError, Rendered, Renderer,
    controller::{Controller, Error, cluster_of},
    gate,
    manifests::Identity,
    metrics, owner,
    place::{self, Place},
    targets,
    works::Draft,
};

/// How many Works of one binding are written at once.
pub(crate) const WRITES_AT_ONCE: usize = 16;

pub(crate) struct Synced {
    pub(crate) outcome: Result<Outcome, Error>,
    /// Works in target clusters that hold an object which the binding no longer yields.
    pub(crate) superseded: Vec<Arc<Object>>,
}

/// A template that can be rendered from.
struct Template {
    object: Arc<Object>,
    value: Value,
    inline_status: bool,
    /// Existing manifests stay as they are; only Works that are missing or were edited are rendered.
    has_unadmitted_edit: bool,
}

/// Why a cluster's Work is not up to date.
enum Setback {
    /// To be told to the user.
    Failed(RenderError),
    /// Something is yet to come, such as the execution namespace or a newer state of the cache.
    NotYet,
    Trouble(Error),
}

impl From<RenderError> for Setback {
    fn from(error: RenderError) -> Self {
        Self::Failed(error)
    }
}

impl From<flotilla_informer::DecodeError> for Setback {
    fn from(error: flotilla_informer::DecodeError) -> Self {
        Self::Failed(error.into())
    }
}

/// One pass over one binding.
struct Pass<'a> {
    controller: &'a Controller,
    binding: &'a Binding,
    works: &'a [Arc<Object>],
    template: Option<&'a Template>,
}

impl Controller {
    /// Without a template, or while `awaiting_shares`, Works follow the binding but keep their manifests.
    pub(crate) async fn sync(
        &self,
        stored: &Object,
        binding: &Binding,
        works: &[Arc<Object>],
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

        let pass = Pass { controller: self, binding, works, template: template.as_ref() };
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
        Ok(Some(Template { object, value, inline_status, has_unadmitted_edit }))
    }
}

impl Pass<'_> {
    /// Brings one cluster's Work up to date, and returns the Works that it supersedes.
    async fn sync(&self, target: &TargetCluster) -> Result<Vec<Arc<Object>>, Setback> {
        let cluster = match self.controller.caches.clusters.get(&ObjectKey::global(&target.name)) {
            Lookup::Found(cluster) if cluster.is_deleting() => return Ok(Vec::new()),
            Lookup::Found(cluster) => cluster.memo::<Cluster>()?,
            Lookup::Absent => return Err(RenderError::NoCluster.into()),
            Lookup::Unknown => return Err(Setback::NotYet),
        };
        let present: Vec<_> = self.works.iter().filter(|work| cluster_of(work) == Some(&target.name)).collect();
        match self.template {
            Some(template) if !template.has_unadmitted_edit || !self.are_intact(&present)? => {
                self.render(template, target, &cluster, &present).await
            }
            _ => self.keep_manifests(&target.name, &present).await.map(|()| Vec::new()),
        }
    }

    fn is_own(&self, work: &Object) -> bool {
        owner::id_on(work).as_deref() == Some(owner::id(&self.binding.metadata))
    }

    fn are_intact(&self, present: &[&Arc<Object>]) -> Result<bool, Setback> {
        match present {
            [work] if self.is_own(work) => Ok(!Draft::update(work.to_value()?).was_edited()),
            _ => Ok(false),
        }
    }

    async fn keep_manifests(&self, cluster: &str, present: &[&Arc<Object>]) -> Result<(), Setback> {
        for work in present.iter().filter(|work| self.is_own(work) && !work.is_deleting()) {
            let mut draft = Draft::update(work.to_value()?);
            draft.follow_binding(self.binding, cluster);
            self.write(draft).await?;
        }
        Ok(())
    }

    async fn render(
        &self,
        template: &Template,
        target: &TargetCluster,
        cluster: &Cluster,
        present: &[&Arc<Object>],
    ) -> Result<Vec<Arc<Object>>, Setback> {
        let (controller, binding) = (self.controller, self.binding);
        let renderer = Renderer {
            binding,
            template: &template.value,
            overrides: &controller.caches.policies,
            interpreter: &controller.interpreter,
            injects_failover_labels: controller.cx.settings.enabled(Gate::StatefulFailoverInjection),
        };
        let rendered = renderer.render(target, cluster).await?;
        let Some((key, mut draft)) = self.open_draft(&rendered, &target.name)? else { return Ok(Vec::new()) };
        draft.follow_binding(binding, &target.name);
        draft.set_current(binding, &target.name);
        let (is_new, unfilled) = (draft.is_new(), (!draft.is_new() && !draft.is_ours()).then(|| draft.clone()));

        // Karmada's webhook prunes in its own way, and what it would take out must not count as a change.
        let dialect = if controller.cx.standalone { Dialect::Flotilla } else { Dialect::Karmada };
        draft.fill(rendered, dialect, template.inline_status);
        // Where flotilla renders differently, a Work that Karmada got right waits for a write that is due anyway.
        if let Some(mut karmadas) = unfilled.filter(|_| draft.changes_spec())
            && let Ok(rendered) = renderer.render_as(Dialect::Karmada, target, cluster).await
        {
            karmadas.fill(rendered, Dialect::Karmada, template.inline_status);
            if !karmadas.changes_spec() {
                draft = karmadas;
            }
        }
        self.write(draft).await?;

        // Karmada leaves such Works behind, and taking over from it deletes nothing.
        let is_superseded = |work: &Object| is_new || !self.is_own(work) || work.annotation(RENDERED_FROM).is_some();
        Ok(present
            .iter()
            .filter(|work| *work.key() != key && is_superseded(work))
            .map(|work| (*work).clone())
            .collect())
    }

    /// The Work to put `rendered` into; `None` while it is being deleted, or if another binding delivers the object.
    fn open_draft(&self, rendered: &Rendered, cluster: &str) -> Result<Option<(ObjectKey, Draft)>, Setback> {
        let (controller, binding) = (self.controller, self.binding);
        let object = Identity::of(&rendered.object);
        if object != Identity::of_template(&binding.spec) {
            controller.renamed.lock().insert(binding.metadata.key());
        }
        let work =
            match place::find(&binding.metadata, &object, cluster, |key| controller.caches.works.get(key).found())? {
                Place::Free(key) => return Ok(Some((key.clone(), Draft::create(&key)))),
                Place::Own(work) if work.is_deleting() => return Ok(None),
                Place::Foreign(work) if work.is_deleting() => return Err(Setback::NotYet),
                Place::Foreign(work) if self.is_delivered_by_another(&work, cluster) => return Ok(None),
                Place::Own(work) | Place::Foreign(work) => work,
            };
        Ok(Some((work.key().clone(), Draft::update(work.to_value()?))))
    }

    fn is_delivered_by_another(&self, work: &Object, cluster: &str) -> bool {
        let other = owner::key_on(work).filter(|other| *other != self.binding.metadata.key());
        other.is_some_and(|other| self.controller.still_wants(&other, cluster))
    }

    async fn write(&self, draft: Draft) -> Result<(), Setback> {
        let (hub, is_new) = (&self.controller.cx.hub, draft.is_new());
        let Some(work) = draft.finish() else { return Ok(()) };
        let written = if is_new { hub.create(&work).await } else { hub.replace(&work).await };
        let Err(error) = written else { return Ok(()) };
        if error.is_not_found() || error.is_conflict() || error.is_already_exists() {
            return Err(Setback::NotYet);
        }
        let is_secret = Identity::of_template(&self.binding.spec).is_secret();
        let refusal = RenderError::from_refusal(&error, work.to_string().len(), is_secret);
        Err(refusal.map_or(Setback::Trouble(error.into()), Setback::Failed))
    }
}
