//! Brings the Work in one cluster up to date.

use std::{collections::BTreeMap, sync::Arc};

use flotilla_api::{
    ObjectKey,
    binding::{Binding, TargetCluster},
    cluster::Cluster,
    keys, nesting,
    revision::RENDERED_FROM,
    work::Work,
};
use flotilla_hub::Cached;
use flotilla_informer::{Lookup, Object};
use flotilla_manifest::{Dialect, metadata};
use flotilla_runtime::{Error, Gate};
use serde_json::Value;

use super::write::update;
use crate::{
    plan::{
        allocated::Allocated,
        draft::Draft,
        error::RenderError,
        held::ManifestId,
        job_shares::JobPart,
        manifests::{Rendered, Renderer},
        owner,
        slot::{self, WorkSlot},
    },
    state::State,
};

/// A template that can be rendered from.
pub(super) struct LoadedTemplate {
    pub(super) object: Arc<Object>,
    pub(super) value: Value,
    pub(super) allocated: Allocated,
    pub(super) inline_status: bool,
    /// Existing manifests stay as they are; only Works that are missing or were edited are rendered.
    pub(super) has_unadmitted_edit: bool,
}

/// Why a cluster's Work is not up to date.
pub(super) enum SyncError {
    /// To be told to the user.
    Failed(RenderError),
    /// Something is yet to come, such as the execution namespace or a newer state of the cache.
    NotYet,
    Hub(Error),
}

impl From<RenderError> for SyncError {
    fn from(error: RenderError) -> Self {
        Self::Failed(error)
    }
}

impl From<flotilla_informer::DecodeError> for SyncError {
    fn from(error: flotilla_informer::DecodeError) -> Self {
        Self::Failed(error.into())
    }
}

impl From<flotilla_informer::Error> for SyncError {
    fn from(error: flotilla_informer::Error) -> Self {
        Self::Hub(error.into())
    }
}

/// What the clusters of one binding share during one reconcile.
pub(super) struct ClusterSync<'a> {
    pub(super) state: &'a State,
    pub(super) binding: &'a Binding,
    pub(super) works: &'a [Cached<Work>],
    pub(super) template: Option<&'a LoadedTemplate>,
    /// Each cluster's part in a Divided Job.
    pub(super) job_parts: BTreeMap<String, JobPart>,
}

impl ClusterSync<'_> {
    /// Brings one cluster's Work up to date, and returns the Works that it supersedes.
    pub(super) async fn sync(&self, target: &TargetCluster) -> Result<Vec<Cached<Work>>, SyncError> {
        let cluster = match self.state.clusters.get(&ObjectKey::global(&target.name)) {
            Lookup::Found(cluster) if cluster.is_deleting() => return Ok(Vec::new()),
            Lookup::Found(cluster) => cluster.shared()?,
            Lookup::Absent => return Err(RenderError::NoCluster.into()),
            Lookup::Unknown => return Err(SyncError::NotYet),
        };
        let present: Vec<_> = self.works.iter().filter(|work| work.cluster() == Some(&target.name)).collect();
        let rendered = match self.template {
            // The copies of a released template stay as they are, whatever becomes of overrides. Only the claim goes.
            Some(template) if self.binding.is_released() && self.are_intact(&present)? => {
                let is_current = !template.has_unadmitted_edit;
                let release = |draft: &mut Draft| {
                    draft.drop_claim(is_current.then(|| template.object.generation()));
                    if is_current {
                        draft.set_current(self.binding, &target.name);
                    }
                };
                return self.edit_each(&target.name, &present, release).await.map(|()| Vec::new());
            }
            Some(template) if !template.has_unadmitted_edit || !self.are_intact(&present)? => {
                self.render(template, target, &cluster, &present).await
            }
            _ => return self.keep_manifests(&target.name, &present).await.map(|()| Vec::new()),
        };
        match rendered {
            Ok(Some(current)) => self.superseded_by(&current, &target.name, present).await,
            Ok(None) => Ok(Vec::new()),
            // Suspension and `preserveResourcesOnDeletion` hold whether or not there is a new manifest.
            Err(failure @ SyncError::Failed(_)) => self.keep_manifests(&target.name, &present).await.and(Err(failure)),
            Err(error) => Err(error),
        }
    }

    /// The Works that may go now that `current` is written. The binding's earlier object stays until the member has
    /// the new one, so a rename that is suspended or refused takes nothing away.
    async fn superseded_by(
        &self,
        current: &ObjectKey,
        cluster: &str,
        present: Vec<&Cached<Work>>,
    ) -> Result<Vec<Cached<Work>>, SyncError> {
        let others = present.into_iter().filter(|work| work.key() != current);
        let (mut earlier, mut superseded): (Vec<_>, Vec<_>) = others.partition(|work| self.is_own(work));
        // Karmada leaves such Works behind, and taking over from it deletes nothing.
        earlier.retain(|work| work.annotation(RENDERED_FROM).is_some());
        superseded.extend(earlier.extract_if(.., |work| work.label(keys::LEFT_BEHIND).is_some()));
        if !earlier.is_empty() {
            // Noted before `current` is read, so that its next status wakes the binding.
            self.state.renamed.lock().insert(self.binding.metadata.key(), ());
            let current = self.state.works.get(current).found().map(|work| work.read()).transpose()?;
            if current.is_some_and(|work| work.is_delivered()) {
                superseded.extend(earlier);
            } else {
                self.keep_manifests(cluster, &earlier).await?;
            }
        }
        Ok(superseded.into_iter().cloned().collect())
    }

    fn is_own(&self, work: &Cached<Work>) -> bool {
        owner::owns(&self.binding.metadata, work)
    }

    fn are_intact(&self, present: &[&Cached<Work>]) -> Result<bool, SyncError> {
        let delivered: Vec<_> = present.iter().filter(|work| work.label(keys::LEFT_BEHIND).is_none()).collect();
        match delivered.as_slice() {
            [work] if self.is_own(work) => Ok(!Draft::update(work.decode()?).was_edited()),
            _ => Ok(false),
        }
    }

    async fn keep_manifests(&self, cluster: &str, present: &[&Cached<Work>]) -> Result<(), SyncError> {
        self.edit_each(cluster, present, |_| ()).await
    }

    async fn edit_each(
        &self,
        cluster: &str,
        present: &[&Cached<Work>],
        edit: impl Fn(&mut Draft),
    ) -> Result<(), SyncError> {
        let is_delivered = |work: &Cached<Work>| !work.is_deleting() && work.label(keys::LEFT_BEHIND).is_none();
        for work in present.iter().filter(|work| self.is_own(work) && is_delivered(work)) {
            let mut draft = Draft::update(work.decode()?);
            draft.follow_binding(self.binding, cluster);
            draft.record_template(&self.binding.spec.resource);
            edit(&mut draft);
            self.write(draft).await?;
        }
        Ok(())
    }

    /// Writes the manifest, and returns the Work that holds it, if the binding has one.
    async fn render(
        &self,
        template: &LoadedTemplate,
        target: &TargetCluster,
        cluster: &Cluster,
        present: &[&Cached<Work>],
    ) -> Result<Option<ObjectKey>, SyncError> {
        let (state, binding) = (self.state, self.binding);
        let job_part = self.job_parts.get(&target.name);
        if job_part.is_some_and(|part| part.shares.len() > 1) {
            // A further Job starts when the Work's status says that the one before it has finished.
            state.renamed.lock().insert(binding.metadata.key(), ());
        }
        let renderer = Renderer {
            job_share: job_part.and_then(|part| part.shares.first()).map(|share| share.completions),
            binding,
            template: &template.value,
            overrides: &state.overrides,
            interpreter: &state.interpreter,
            injects_failover_labels: state.cx.settings.enabled(Gate::StatefulFailoverInjection),
        };
        let mut rendered = renderer.render(Dialect::Flotilla, target, cluster).await?;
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
        let dialect = if state.cx.standalone { Dialect::Flotilla } else { Dialect::Karmada };
        draft.fill(rendered, dialect, template.inline_status);
        if let Some((mut unchanged, rendered)) = with_allocated.filter(|_| draft.work.changes_spec()) {
            unchanged.fill(rendered, dialect, template.inline_status);
            if !unchanged.work.changes_spec() {
                draft = unchanged;
            }
        }
        // Where flotilla renders differently, a Work that Karmada got right waits for a write that is due anyway.
        if let Some(mut karmadas) =
            unfilled.filter(|_| draft.work.changes_spec() && (may_keep_allocated || template.allocated.is_empty()))
            && let Ok(rendered) = renderer.render(Dialect::Karmada, target, cluster).await
        {
            karmadas.fill(rendered, Dialect::Karmada, template.inline_status);
            if !karmadas.work.changes_spec() {
                draft = karmadas;
            }
        }
        draft.set_job_part(job_part);
        draft.record_template(&binding.spec.resource);
        if draft.loses_overrides() && state.are_parents_released(binding).await? {
            return self.keep_manifests(&target.name, present).await.and(Err(SyncError::NotYet));
        }
        if draft.changes_behind_binding() && !state.is_intended(binding, &draft).await? {
            return Err(SyncError::NotYet);
        }
        self.write(draft).await?;
        Ok(Some(key))
    }

    /// The Work to put `rendered` into; `None` while it is being deleted, or if another binding delivers the object.
    fn open_draft(&self, rendered: &Rendered, cluster: &str) -> Result<Option<(ObjectKey, Draft)>, SyncError> {
        let (state, binding) = (self.state, self.binding);
        let object = ManifestId::of(&rendered.object);
        if object != ManifestId::of_template(&binding.spec) {
            state.renamed.lock().insert(binding.metadata.key(), ());
        }
        let work = match slot::find(&binding.metadata, &object, cluster, |key| state.works.get(key).found())? {
            WorkSlot::Free(key) => return Ok(Some((key.clone(), Draft::create(&key)))),
            WorkSlot::Own(work) if work.is_deleting() => return Ok(None),
            WorkSlot::Foreign(work) if work.is_deleting() => return Err(SyncError::NotYet),
            WorkSlot::Foreign(work) if self.is_delivered_by_another(&work, cluster) => return Ok(None),
            WorkSlot::Own(work) | WorkSlot::Foreign(work) => work,
        };
        Ok(Some((work.key().clone(), Draft::update(work.decode()?))))
    }

    fn is_delivered_by_another(&self, work: &Cached<Work>, cluster: &str) -> bool {
        let other = work.binding().filter(|other| *other != self.binding.metadata.key());
        other.is_some_and(|other| self.state.still_wants(&other, cluster))
    }

    async fn write(&self, draft: Draft) -> Result<(), SyncError> {
        let (hub, is_new) = (&self.state.cx.hub, draft.is_new());
        let Some(work) = draft.finish() else { return Ok(()) };
        let written = match self.state.works.get(&metadata::key(&work)).found() {
            _ if is_new => hub.create(&work).await,
            Some(stored) => update(hub, &stored, &work).await,
            None => return Err(SyncError::NotYet),
        };
        let Err(error) = written else { return Ok(()) };
        // This includes an execution namespace that is yet to be made.
        if error.is_lost_race() {
            return Err(SyncError::NotYet);
        }
        let is_secret = ManifestId::of_template(&self.binding.spec).is_secret();
        let refusal = RenderError::from_refusal(&error, work.to_string().len(), is_secret);
        Err(refusal.map_or(error.into(), SyncError::Failed))
    }
}
