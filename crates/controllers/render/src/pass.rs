//! Brings the Work in one cluster up to date.

use std::{collections::BTreeMap, sync::Arc};

use flotilla_api::{
    ObjectKey, ObjectMeta,
    binding::{Binding, TargetCluster},
    cluster::Cluster,
    keys, nesting,
    policy::{OverridePolicy, PropagationPolicy},
    revision::RENDERED_FROM,
    work::Work,
};
use flotilla_informer::{Lookup, Object};
use flotilla_manifest::{Dialect, metadata};
use flotilla_runtime::Gate;
use flotilla_work::is_crd_terminating;
use serde_json::Value;

use crate::{
    RenderError, Rendered, Renderer,
    allocated::Allocated,
    controller::{Controller, Error, cluster_of},
    job_shares::Part,
    manifests::Identity,
    owner,
    place::{self, Place},
    update::update,
    works::Draft,
};

/// A template that can be rendered from.
pub(crate) struct Template {
    pub(crate) object: Arc<Object>,
    pub(crate) value: Value,
    pub(crate) allocated: Allocated,
    pub(crate) inline_status: bool,
    /// Existing manifests stay as they are; only Works that are missing or were edited are rendered.
    pub(crate) has_unadmitted_edit: bool,
}

/// Why a cluster's Work is not up to date.
pub(crate) enum Setback {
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
pub(crate) struct Pass<'a> {
    pub(crate) controller: &'a Controller,
    pub(crate) binding: &'a Binding,
    pub(crate) works: &'a [Arc<Object>],
    pub(crate) template: Option<&'a Template>,
    /// Each cluster's part in a Divided Job.
    pub(crate) job_parts: BTreeMap<String, Part>,
}

impl Pass<'_> {
    /// Brings one cluster's Work up to date, and returns the Works that it supersedes.
    pub(crate) async fn sync(&self, target: &TargetCluster) -> Result<Vec<Arc<Object>>, Setback> {
        let cluster = match self.controller.caches.clusters.get(&ObjectKey::global(&target.name)) {
            Lookup::Found(cluster) if cluster.is_deleting() => return Ok(Vec::new()),
            Lookup::Found(cluster) => cluster.memo::<Cluster>()?,
            Lookup::Absent => return Err(RenderError::NoCluster.into()),
            Lookup::Unknown => return Err(Setback::NotYet),
        };
        let present: Vec<_> = self.works.iter().filter(|work| cluster_of(work) == Some(&target.name)).collect();
        let rendered = match self.template {
            Some(template) if self.binding.is_released() && self.are_intact(&present)? => {
                return self.release(template, &target.name, &present).await.map(|()| Vec::new());
            }
            Some(template) if !template.has_unadmitted_edit || !self.are_intact(&present)? => {
                self.render(template, target, &cluster).await
            }
            _ => return self.keep_manifests(&target.name, &present).await.map(|()| Vec::new()),
        };
        match rendered {
            Ok(Some(current)) => self.superseded_by(&current, &target.name, present).await,
            Ok(None) => Ok(Vec::new()),
            // Suspension and the wish to preserve hold whether or not there is a new manifest.
            Err(failure @ Setback::Failed(_)) => self.keep_manifests(&target.name, &present).await.and(Err(failure)),
            Err(setback) => Err(setback),
        }
    }

    /// The Works that may go now that `current` is written. The binding's earlier object stays until the member has
    /// the new one, so a rename that is suspended or refused takes nothing away.
    async fn superseded_by(
        &self,
        current: &ObjectKey,
        cluster: &str,
        present: Vec<&Arc<Object>>,
    ) -> Result<Vec<Arc<Object>>, Setback> {
        let others = present.into_iter().filter(|work| work.key() != current);
        let (mut earlier, mut superseded): (Vec<_>, Vec<_>) = others.partition(|work| self.is_own(work));
        // Karmada leaves such Works behind, and taking over from it deletes nothing.
        earlier.retain(|work| work.annotation(RENDERED_FROM).is_some());
        superseded.extend(earlier.extract_if(.., |work| work.label(keys::LEFT_BEHIND).is_some()));
        if !earlier.is_empty() {
            // Noted before the look at `current`, so that its next status brings another pass.
            self.controller.renamed.lock().insert(self.binding.metadata.key());
            if self.is_delivered(current)? {
                superseded.extend(earlier);
            } else {
                self.keep_manifests(cluster, &earlier).await?;
            }
        }
        Ok(superseded.into_iter().cloned().collect())
    }

    fn is_delivered(&self, work: &ObjectKey) -> Result<bool, Setback> {
        let Some(work) = self.controller.caches.works.get(work).found() else { return Ok(false) };
        Ok(work.decode::<Work>()?.is_delivered())
    }

    fn is_own(&self, work: &Object) -> bool {
        owner::id_on(work).as_deref() == Some(owner::id(&self.binding.metadata))
    }

    fn are_intact(&self, present: &[&Arc<Object>]) -> Result<bool, Setback> {
        let delivered: Vec<_> = present.iter().filter(|work| work.label(keys::LEFT_BEHIND).is_none()).collect();
        match delivered.as_slice() {
            [work] if self.is_own(work) => Ok(!Draft::update(work.decode()?).was_edited()),
            _ => Ok(false),
        }
    }

    async fn keep_manifests(&self, cluster: &str, present: &[&Arc<Object>]) -> Result<(), Setback> {
        self.edit_each(cluster, present, |_| ()).await
    }

    /// The copies of a released template stay as they are, whatever becomes of overrides. Only the claim comes off.
    async fn release(&self, template: &Template, cluster: &str, present: &[&Arc<Object>]) -> Result<(), Setback> {
        let is_current = !template.has_unadmitted_edit;
        let edit = |draft: &mut Draft| {
            draft.drop_claim(is_current.then(|| template.object.generation()));
            if is_current {
                draft.set_current(self.binding, cluster);
            }
        };
        self.edit_each(cluster, present, edit).await
    }

    async fn edit_each(
        &self,
        cluster: &str,
        present: &[&Arc<Object>],
        edit: impl Fn(&mut Draft),
    ) -> Result<(), Setback> {
        let is_delivered = |work: &Object| !work.is_deleting() && work.label(keys::LEFT_BEHIND).is_none();
        for work in present.iter().filter(|work| self.is_own(work) && is_delivered(work)) {
            let mut draft = Draft::update(work.decode()?);
            draft.follow_binding(self.binding, cluster);
            draft.record_template(&self.binding.spec.resource);
            edit(&mut draft);
            self.write(draft).await?;
        }
        Ok(())
    }

    /// Asks the hub whether a change that the binding has not asked for is meant. It is not if the policy is being
    /// deleted together with its overrides, or the overrides go because their CRD does.
    async fn is_meant(&self, draft: &Draft) -> Result<bool, flotilla_informer::Error> {
        let hub = &self.controller.cx.hub;
        if self.binding.metadata.claiming_policy().is_some() && !self.has_live_policy(&self.binding.metadata).await? {
            return Ok(false);
        }
        for gvk in [OverridePolicy::GVK, OverridePolicy::CLUSTER_GVK].iter().filter(|_| draft.loses_overrides()) {
            if is_crd_terminating(hub, gvk).await? != Some(false) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the binding is a dependency's, and no policy claims it or any workload that needs it.
    async fn are_parents_released(&self) -> Result<bool, flotilla_informer::Error> {
        let parents =
            self.binding.spec.required_by.iter().map(|parent| ObjectKey::new(&parent.namespace, &parent.name));
        let parents = parents.filter_map(|key| self.controller.caches.bindings.get(&key).found()?.metadata().ok());
        let parents: Vec<ObjectMeta> = parents.collect();
        for binding in parents.iter().chain([&self.binding.metadata]) {
            if self.has_live_policy(binding).await? {
                return Ok(false);
            }
        }
        Ok(!parents.is_empty())
    }

    async fn has_live_policy(&self, binding: &ObjectMeta) -> Result<bool, flotilla_informer::Error> {
        let Some(key) = binding.claiming_policy() else { return Ok(false) };
        let policy = self.controller.cx.hub.get(&PropagationPolicy::gvk(key.namespace()), &key).await?;
        Ok(policy.is_some_and(|policy| !policy.is_deleting()))
    }

    /// Writes the manifest, and returns the Work that holds it, if the binding has one.
    async fn render(
        &self,
        template: &Template,
        target: &TargetCluster,
        cluster: &Cluster,
    ) -> Result<Option<ObjectKey>, Setback> {
        let (controller, binding) = (self.controller, self.binding);
        let job_part = self.job_parts.get(&target.name);
        if job_part.is_some_and(|part| part.shares.len() > 1) {
            // A further Job starts when the Work's status says that the one before it has finished.
            controller.renamed.lock().insert(binding.metadata.key());
        }
        let renderer = Renderer {
            job_share: job_part.and_then(|part| part.shares.first()).map(|share| share.completions),
            binding,
            template: &template.value,
            overrides: &controller.caches.policies,
            interpreter: &controller.interpreter,
            injects_failover_labels: controller.cx.settings.enabled(Gate::StatefulFailoverInjection),
        };
        let mut rendered = renderer.render(target, cluster).await?;
        // What is too deep may be in a part that is not sent.
        nesting::check(&rendered.object)
            .or_else(|_| nesting::check(&rendered.manifest()))
            .map_err(RenderError::from)?;
        let Some((key, mut draft)) = self.open_draft(&rendered, &target.name)? else { return Ok(None) };
        draft.follow_binding(binding, &target.name);
        draft.set_current(binding, &target.name);
        // A stored manifest keeps what the hub allocated until a write is due anyway, unless that may be why it fails.
        let may_keep_allocated = !template.allocated.is_empty() && !draft.is_new() && !draft.has_failed();
        let with_allocated = may_keep_allocated.then(|| (draft.clone(), rendered.clone()));
        template.allocated.remove_from(&mut rendered.object);
        let unfilled = (!draft.is_new() && !draft.is_ours()).then(|| draft.clone());

        // Karmada's webhook prunes in its own way, and what it would take out must not count as a change.
        let dialect = if controller.cx.standalone { Dialect::Flotilla } else { Dialect::Karmada };
        draft.fill(rendered, dialect, template.inline_status);
        if let Some((mut unchanged, rendered)) = with_allocated.filter(|_| draft.changes_spec()) {
            unchanged.fill(rendered, dialect, template.inline_status);
            if !unchanged.changes_spec() {
                draft = unchanged;
            }
        }
        // Where flotilla renders differently, a Work that Karmada got right waits for a write that is due anyway.
        if let Some(mut karmadas) =
            unfilled.filter(|_| draft.changes_spec() && (may_keep_allocated || template.allocated.is_empty()))
            && let Ok(rendered) = renderer.render_as(Dialect::Karmada, target, cluster).await
        {
            karmadas.fill(rendered, Dialect::Karmada, template.inline_status);
            if !karmadas.changes_spec() {
                draft = karmadas;
            }
        }
        draft.set_job_part(job_part);
        draft.record_template(&binding.spec.resource);
        if draft.loses_overrides()
            && self.are_parents_released().await.map_err(|error| Setback::Trouble(error.into()))?
        {
            let present: Vec<_> = self.works.iter().filter(|work| cluster_of(work) == Some(&target.name)).collect();
            return self.keep_manifests(&target.name, &present).await.and(Err(Setback::NotYet));
        }
        if draft.changes_behind_binding()
            && !self.is_meant(&draft).await.map_err(|error| Setback::Trouble(error.into()))?
        {
            return Err(Setback::NotYet);
        }
        self.write(draft).await?;
        Ok(Some(key))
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
        Ok(Some((work.key().clone(), Draft::update(work.decode()?))))
    }

    fn is_delivered_by_another(&self, work: &Object, cluster: &str) -> bool {
        let other = owner::key_on(work).filter(|other| *other != self.binding.metadata.key());
        other.is_some_and(|other| self.controller.still_wants(&other, cluster))
    }

    async fn write(&self, draft: Draft) -> Result<(), Setback> {
        let (hub, is_new) = (&self.controller.cx.hub, draft.is_new());
        let Some(work) = draft.finish() else { return Ok(()) };
        let written = match self.controller.caches.works.get(&metadata::key(&work)).found() {
            _ if is_new => hub.create(&work).await,
            Some(stored) => update(hub, &stored, &work).await,
            None => return Err(Setback::NotYet),
        };
        let Err(error) = written else { return Ok(()) };
        if error.is_not_found() || error.is_conflict() || error.is_already_exists() {
            return Err(Setback::NotYet);
        }
        let is_secret = Identity::of_template(&self.binding.spec).is_secret();
        let refusal = RenderError::from_refusal(&error, work.to_string().len(), is_secret);
        Err(refusal.map_or(Setback::Trouble(error.into()), Setback::Failed))
    }
}
