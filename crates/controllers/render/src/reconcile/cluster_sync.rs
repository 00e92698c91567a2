//! Brings the Work in one cluster up to date.

use std::sync::Arc;

use flotilla_api::{
    ObjectKey, ObjectMeta,
    binding::{Binding, TargetCluster},
    cluster::Cluster,
    keys, nesting,
    policy::{OverridePolicy, PropagationPolicy},
    revision::RENDERED_FROM,
    work::Work,
};
use flotilla_hub::Cached;
use flotilla_informer::{Lookup, Object};
use flotilla_manifest::{Dialect, metadata};
use flotilla_revisions::{Entry, Stamp};
use flotilla_runtime::{Error, Gate};
use flotilla_work::is_crd_terminating;
use serde_json::Value;

use super::{announce, write::update};
use crate::{
    overrides::LiveOverrides,
    plan::{
        allocated::Allocated,
        draft::Draft,
        error::RenderError,
        held::{is_template, target_of},
        job_shares::JobPart,
        manifests::{Rendered, Renderer},
        owner::{self, WorkSlot},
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

impl<E: Into<RenderError>> From<E> for SyncError {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl From<flotilla_informer::Error> for SyncError {
    fn from(error: flotilla_informer::Error) -> Self {
        Self::Hub(error.into())
    }
}

/// One cluster of one binding, during one reconcile.
pub(super) struct ClusterSync<'a> {
    pub(super) state: &'a State,
    pub(super) binding: &'a Binding,
    pub(super) template: Option<&'a LoadedTemplate>,
    pub(super) target: &'a TargetCluster,
    /// The binding's Works in the cluster.
    pub(super) present: Vec<&'a Cached<Work>>,
    /// The cluster's part in a Divided Job.
    pub(super) job_part: Option<&'a JobPart>,
    /// Set if `template` is the content of a revision.
    pub(super) staged: Option<StagedContent<'a>>,
}

/// What a revision adds to the template that it stands for.
#[derive(Clone, Copy)]
pub(super) struct StagedContent<'a> {
    pub(super) entry: &'a Entry,
    pub(super) stamp: Stamp,
    /// Whether the template is the live one.
    pub(super) is_live: bool,
}

impl ClusterSync<'_> {
    /// Brings the cluster's Work up to date, and returns the Works that it supersedes.
    pub(super) async fn sync(self) -> Result<Vec<Cached<Work>>, SyncError> {
        let Self { target, present, .. } = &self;
        let cluster = match self.state.clusters.get(&ObjectKey::global(&target.name)) {
            Lookup::Found(cluster) if cluster.is_deleting() => return Ok(Vec::new()),
            Lookup::Found(cluster) => cluster.shared()?,
            Lookup::Absent => return Err(RenderError::NoCluster.into()),
            Lookup::Unknown => return Err(SyncError::NotYet),
        };
        let rendered = match self.template {
            _ if let Err(refusal) = self.state.check_limit(self.binding, &cluster.metadata.labels) => Err(refusal),
            Some(template) if self.staged.is_some() => self.render(template, &cluster).await,
            // The copies of a released template stay as they are, whatever becomes of overrides. Only the claim goes.
            Some(template) if self.binding.is_released() && self.are_intact()? => {
                let is_current = !template.has_unadmitted_edit;
                let release = |draft: &mut Draft| {
                    draft.set_stamp(None);
                    draft.drop_claim(is_current.then(|| template.object.generation()));
                    if is_current {
                        draft.set_current(self.binding, &target.name);
                    }
                };
                return self.edit_each(present, release).await.map(|()| Vec::new());
            }
            Some(template) if !template.has_unadmitted_edit || !self.are_intact()? => {
                self.render(template, &cluster).await
            }
            _ => return self.keep_manifests().await.map(|()| Vec::new()),
        };
        match rendered {
            Ok(Some(current)) => self.superseded_by(&current).await,
            Ok(None) => Ok(Vec::new()),
            // Suspension and `preserveResourcesOnDeletion` hold whether or not there is a new manifest.
            Err(failure @ SyncError::Failed(_)) => self.keep_manifests().await.and(Err(failure)),
            Err(error) => Err(error),
        }
    }

    /// The Works that may go now that `current` is written. The binding's earlier object stays until the member has
    /// the new one, so a rename that is suspended or refused takes nothing away.
    async fn superseded_by(&self, current: &ObjectKey) -> Result<Vec<Cached<Work>>, SyncError> {
        let others = self.present.iter().copied().filter(|work| work.key() != current);
        // Karmada leaves such Works behind, and taking over from it deletes nothing.
        let others = others.filter(|work| work.annotation(RENDERED_FROM).is_some());
        let (mut superseded, earlier): (Vec<_>, Vec<_>) = others.partition(|it| it.label(keys::LEFT_BEHIND).is_some());
        if !earlier.is_empty() {
            // Noted before `current` is read, so that its next status wakes the binding.
            self.state.renamed.lock().insert(self.binding.metadata.key(), ());
            let current = self.state.works.get(current).found().map(|work| work.read()).transpose()?;
            if current.is_some_and(|work| work.is_delivered()) {
                superseded.extend(earlier);
            } else {
                self.edit_each(&earlier, |_| ()).await?;
            }
        }
        Ok(superseded.into_iter().cloned().collect())
    }

    fn is_own(&self, work: &Cached<Work>) -> bool {
        owner::owns(&self.binding.metadata, work)
    }

    fn are_intact(&self) -> Result<bool, SyncError> {
        let delivered: Vec<_> = self.present.iter().filter(|work| work.label(keys::LEFT_BEHIND).is_none()).collect();
        match delivered.as_slice() {
            [work] if self.is_own(work) => Ok(!Draft::update(work.decode()?).was_edited()),
            _ => Ok(false),
        }
    }

    async fn keep_manifests(&self) -> Result<(), SyncError> {
        let own: Vec<_> = self.present.iter().copied().filter(|work| self.is_own(work)).collect();
        self.edit_each(&own, |_| ()).await
    }

    async fn edit_each(&self, works: &[&Cached<Work>], edit: impl Fn(&mut Draft)) -> Result<(), SyncError> {
        let is_delivered = |work: &Cached<Work>| !work.is_deleting() && work.label(keys::LEFT_BEHIND).is_none();
        for work in works.iter().filter(|work| is_delivered(work)) {
            let mut draft = Draft::update(work.decode()?);
            draft.follow_binding(self.binding, &self.target.name);
            draft.record_template(&self.binding.spec.resource);
            edit(&mut draft);
            self.write(draft).await?;
        }
        Ok(())
    }

    /// Writes the manifest, and returns the Work that holds it, if the binding has one.
    async fn render(&self, template: &LoadedTemplate, cluster: &Cluster) -> Result<Option<ObjectKey>, SyncError> {
        let &Self { state, binding, target, job_part, staged, .. } = self;
        if job_part.is_some_and(|part| part.shares.len() > 1) {
            // A further Job starts when the Work's status says that the one before it has finished.
            state.renamed.lock().insert(binding.metadata.key(), ());
        }
        let live = LiveOverrides { state, binding: binding.metadata.key(), template: &template.value };
        let renderer = Renderer {
            job_share: job_part.and_then(|part| part.shares.first()).map(|share| share.completions),
            binding,
            template: &template.value,
            overrides: staged.map_or(&live, |staged| &staged.entry.overrides),
            interpreter: &state.interpreter,
            injects_failover_labels: state.cx.settings.enabled(Gate::StatefulFailoverInjection),
        };
        let mut rendered = renderer.render(Dialect::Flotilla, target, cluster).await?;
        // What is too deep may be in a part that is not sent.
        nesting::check(&rendered.object).or_else(|_| nesting::check(&rendered.manifest()))?;
        let Some((key, mut draft)) = self.open_draft(&rendered)? else { return Ok(None) };
        if !state.works.has_synced() && !state.keeps_dependencies(&draft, &rendered.object).await {
            return Err(SyncError::NotYet);
        }
        draft.follow_binding(binding, &target.name);
        match staged.is_none_or(|staged| staged.is_live) {
            true => draft.set_current(binding, &target.name),
            false => draft.set_held(binding, &target.name),
        }
        // A stored manifest keeps what the hub allocated until a write is due anyway, unless that may be why it fails.
        let may_keep_allocated = !template.allocated.is_empty() && !draft.is_new() && !draft.has_failed();
        let with_allocated = may_keep_allocated.then(|| (draft.clone(), rendered.clone()));
        template.allocated.remove_from(&mut rendered.object);
        let unfilled = (!draft.is_new() && !draft.is_ours()).then(|| draft.clone());

        let is_overridden = !(rendered.overrides.rules.is_empty() && rendered.cluster_overrides.rules.is_empty());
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
        draft.set_stamp(staged.map(|staged| staged.stamp));
        draft.record_template(&binding.spec.resource);
        // Copies stay as they are while their overrides go as a side effect of another deletion.
        if draft.loses_overrides() && self.are_parents_released().await? {
            return self.keep_manifests().await.and(Err(SyncError::NotYet));
        }
        if draft.changes_behind_binding() && !self.is_intended(&draft).await? {
            return Err(SyncError::NotYet);
        }
        let is_changed = draft.work.is_changed();
        self.write(draft).await?;
        if is_changed {
            announce::work_written(&state.cx.events, binding, &template.object, &target.name, is_overridden);
        }
        Ok(Some(key))
    }

    /// The Work to put `rendered` into; `None` while it is being deleted, or if the binding shares it with its owner.
    fn open_draft(&self, rendered: &Rendered) -> Result<Option<(ObjectKey, Draft)>, SyncError> {
        let (state, binding, cluster) = (self.state, self.binding, self.target.name.as_str());
        let object = target_of(&rendered.object);
        if !is_template(&object, &binding.spec.resource) {
            state.renamed.lock().insert(binding.metadata.key(), ());
        }
        let still_delivers = |other: &ObjectKey| *other != binding.metadata.key() && state.still_wants(other, cluster);
        let work = match owner::find_slot(&binding.metadata, &object, cluster, |key| state.works.get(key).found())? {
            // The binding's own Work may be one that the list has yet to reach.
            WorkSlot::Free(_) | WorkSlot::Foreign(_) if !state.works.has_synced() => return Err(SyncError::NotYet),
            WorkSlot::Free(key) => return Ok(Some((key.clone(), Draft::create(&key)))),
            // Only the end of a Work that names the binding wakes it, and a superseded Work names none.
            WorkSlot::Own(work) if work.is_deleting() && work.binding().is_some() => return Ok(None),
            WorkSlot::Own(work) | WorkSlot::Foreign(work) if work.is_deleting() => return Err(SyncError::NotYet),
            WorkSlot::Foreign(work) if let Some(other) = work.binding().filter(still_delivers) => {
                let is_shared = state.bindings_sharing(&work).iter().any(|it| *it.key() == binding.metadata.key());
                return if is_shared { Ok(None) } else { Err(RenderError::DeliveredBy(other).into()) };
            }
            WorkSlot::Own(work) | WorkSlot::Foreign(work) => work,
        };
        Ok(Some((work.key().clone(), Draft::update(work.decode()?))))
    }

    /// Asks the hub whether a change that the binding has not asked for is intended. It is not if the policy is being
    /// deleted together with its overrides, or the overrides go because their CRD does.
    async fn is_intended(&self, draft: &Draft) -> Result<bool, SyncError> {
        let (hub, binding) = (&self.state.cx.hub, self.binding);
        if binding.metadata.claiming_policy().is_some() && !self.has_live_policy(&binding.metadata).await? {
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
    async fn are_parents_released(&self) -> Result<bool, SyncError> {
        let parents = self.binding.spec.required_by.iter().map(|it| ObjectKey::new(&it.namespace, &it.name));
        let parents = parents.filter_map(|key| self.state.bindings.get(&key).found()?.metadata().ok());
        let parents: Vec<ObjectMeta> = parents.collect();
        for binding in parents.iter().chain([&self.binding.metadata]) {
            if self.has_live_policy(binding).await? {
                return Ok(false);
            }
        }
        Ok(!parents.is_empty())
    }

    async fn has_live_policy(&self, binding: &ObjectMeta) -> Result<bool, SyncError> {
        let Some(key) = binding.claiming_policy() else { return Ok(false) };
        let policy = self.state.cx.hub.get(&PropagationPolicy::gvk(key.namespace()), &key).await?;
        Ok(policy.is_some_and(|policy| !policy.is_deleting()))
    }

    async fn write(&self, draft: Draft) -> Result<(), SyncError> {
        let (hub, is_new) = (&self.state.cx.hub, draft.is_new());
        let is_new_content = self.staged.is_some() && draft.work.changes_spec();
        let Some(mut work) = draft.finish() else { return Ok(()) };
        let written = match self.state.works.get(&metadata::key(&work)).found() {
            _ if is_new => hub.create(&work).await,
            Some(stored) if is_new_content => {
                let stored = self.state.forget_undated_status(stored, &mut work).await.map_err(SyncError::Hub)?;
                update(hub, &stored, &work).await
            }
            Some(stored) => update(hub, &stored, &work).await,
            None => return Err(SyncError::NotYet),
        };
        let Err(error) = written else { return Ok(()) };
        // This includes an execution namespace that is yet to be made.
        if error.is_lost_race() {
            return Err(SyncError::NotYet);
        }
        let is_secret = self.binding.spec.resource.gvk().is_secret();
        let refusal = RenderError::from_refusal(&error, work.to_string().len(), is_secret);
        Err(refusal.map_or(error.into(), SyncError::Failed))
    }
}
