//! Finds the rollout that covers a binding, and the step for each of the binding's clusters.

use std::{collections::HashMap, sync::Arc};

use flotilla_api::{
    ObjectKey,
    binding::{Binding, BindingSnapshot},
    keys,
    rollout::StagedRollout,
    work::Work,
};
use flotilla_hub::Cached;
use flotilla_informer::{Lookup, Object};
use flotilla_manifest::metadata::ANNOTATIONS;
use flotilla_revisions::{
    Entry, Progress, Revision, STAMP, Stamp, content_hash, copies, counts_replicas, goes_at_once, goes_first, selects,
    template_id, with_live_metadata,
};
use flotilla_work::Outline;

use super::cluster_sync::{ClusterSync, LoadedTemplate, StagedContent, SyncError};
use crate::{
    plan::{
        allocated::Allocated,
        error::RenderError,
        manifests::targets,
        staging::{Pinned, Prerequisite, Step},
    },
    state::State,
};

/// How rollouts bear on one binding.
pub(super) enum Staging {
    None,
    /// A rollout is about to cover the template, and until then nothing is sent.
    Awaited,
    /// By cluster. `live` is the content hash of the live template, if that may be rendered.
    Steps {
        steps: HashMap<String, Step>,
        live: Option<u64>,
    },
}

/// A step that has a prerequisite in a cluster.
struct Conditional<'a> {
    cluster: &'a str,
    revision: (i64, Arc<Revision>),
    prerequisite: Prerequisite,
    stamp: Option<Stamp>,
}

impl Staging {
    /// Runs `sync`, which has the live template, as the cluster's step says. Returns the Works to remove.
    pub(super) async fn sync(&self, sync: ClusterSync<'_>) -> Result<Vec<Cached<Work>>, SyncError> {
        let (step, live) = match self {
            Self::None => (&Step::Unstaged, None),
            Self::Awaited => (&Step::Keep, None),
            Self::Steps { steps, live } => (steps.get(&sync.target.name).unwrap_or(&Step::Keep), *live),
        };
        match step {
            Step::Unstaged => sync.sync().await,
            Step::Keep => ClusterSync { template: None, ..sync }.sync().await,
            Step::Remove => Ok(sync.present.into_iter().filter(|work| Stamp::of(work).is_some()).cloned().collect()),
            Step::Render(entry, stamp) => {
                let is_live = live == Some(entry.content);
                let replicas = if sync.binding.spec.is_workload() { sync.target.replicas } else { 0 };
                let staged = Some(StagedContent { entry, stamp: Stamp { replicas, ..*stamp }, is_live });
                if is_live {
                    return ClusterSync { staged, ..sync }.sync().await;
                }
                let stored = sync.state.stored_template(sync.binding, entry, sync.template, &sync.present).await?;
                ClusterSync { template: Some(&stored), staged, ..sync }.sync().await
            }
        }
    }
}

impl State {
    /// `works` are all of the binding's. Without `template`, the template is deleted or the cache is behind.
    pub(super) async fn staging(
        &self,
        binding: &Binding,
        template: Option<&LoadedTemplate>,
        works: &[Cached<Work>],
    ) -> Result<Staging, SyncError> {
        let resource = &binding.spec.resource;
        self.awaited_siblings.lock().remove(&binding.metadata.key());
        if !self.rollouts.are_known() {
            return Err(RenderError::NotListed(StagedRollout::GVK).into());
        }
        if template.is_some_and(|template| goes_at_once(&template.value)) {
            return Ok(Staging::None);
        }
        let Some(rollout) = self.rollouts.of_template(resource)? else {
            let Some(template) = template else { return Ok(Staging::None) };
            return Ok(if self.is_awaited(binding, &template.object, works)? {
                Staging::Awaited
            } else {
                Staging::None
            });
        };
        let is_deleted = || {
            self.templates.store(&resource.gvk()).is_some_and(|it| matches!(it.get(&resource.key()), Lookup::Absent))
        };
        let live = match template {
            Some(template) => Some(content_hash(&self.interpreter, &template.value).await?),
            None if is_deleted() => None,
            None => return Ok(Staging::Steps { steps: HashMap::new(), live: None }),
        };
        let steps = self.steps(&rollout, binding, live, works).await?;
        Ok(Staging::Steps { steps, live: live.filter(|_| template.is_some_and(|it| !it.has_unadmitted_edit)) })
    }

    async fn steps(
        &self,
        rollout: &StagedRollout,
        binding: &Binding,
        live: Option<u64>,
        works: &[Cached<Work>],
    ) -> Result<HashMap<String, Step>, SyncError> {
        let (status, gvk) = (&rollout.status, &binding.spec.resource.gvk());
        let id = template_id(gvk, &binding.spec.resource.key());
        let stable = self.rollouts.revision(rollout, status.stable).await.map_err(SyncError::Hub)?;
        let mut others = Vec::new();
        for parent in &binding.spec.required_by {
            if self.staged_by(parent)?.is_some_and(|all| all.iter().all(|it| it.metadata.uid != rollout.metadata.uid)) {
                others.extend(parent.clusters.iter().map(|cluster| cluster.name.as_str()));
            }
        }

        let (mut steps, mut conditional) = (HashMap::new(), Vec::new());
        for cluster in targets(&binding.spec).into_iter().map(|target| target.name.as_str()) {
            let number = status.revision_of(cluster);
            // The rollout's condition tells of a revision that is missing.
            let Some(revision) = self.rollouts.revision(rollout, number).await.map_err(SyncError::Hub)? else {
                continue;
            };
            let present = works.iter().filter(|work| work.cluster() == Some(cluster) && !work.is_deleting());
            let stamps = present.filter_map(|work| Stamp::of(work));
            let pinned = Pinned {
                gvk,
                status,
                revision: number,
                entry: revision.get(&id),
                stamp: stamps.max_by_key(|stamp| Some(stamp.hash) == revision.hash_of(&id)),
                live,
                is_needed_by_others: others.contains(&cluster),
            };
            let ((step, prerequisite), stamp) = (pinned.step(), pinned.stamp);
            steps.insert(cluster.to_owned(), step);
            let revision = (number, revision);
            conditional.extend(prerequisite.map(|prerequisite| Conditional { cluster, revision, prerequisite, stamp }));
        }
        for unmet in self.unmet(rollout, stable.as_deref(), &binding.metadata.key(), conditional)? {
            steps.insert(unmet.cluster.to_owned(), self.meanwhile(rollout, &id, unmet.stamp).await?);
        }
        Ok(steps)
    }

    /// A Work that waits is still scaled and repaired, on the content that it has.
    async fn meanwhile(&self, rollout: &StagedRollout, id: &str, stamp: Option<Stamp>) -> Result<Step, SyncError> {
        let Some(stamp) = stamp else { return Ok(Step::Keep) };
        let stored = rollout.status.revisions.iter().rev().map(|record| record.revision);
        for number in [rollout.status.stable].into_iter().chain(stored) {
            let revision = self.rollouts.revision(rollout, number).await.map_err(SyncError::Hub)?;
            if let Some(entry) = revision.as_ref().and_then(|it| it.get(id)).filter(|entry| entry.hash == stamp.hash) {
                return Ok(Step::Render(entry.clone(), stamp));
            }
        }
        Ok(Step::Keep)
    }

    /// Those of `steps` that have to wait. A change of a Work that they wait for wakes `binding`.
    fn unmet<'a>(
        &self,
        rollout: &StagedRollout,
        stable: Option<&Revision>,
        binding: &ObjectKey,
        mut steps: Vec<Conditional<'a>>,
    ) -> Result<Vec<Conditional<'a>>, SyncError> {
        let (status, mut unmet) = (&rollout.status, Vec::new());
        for sibling in &status.objects {
            let concerns =
                |step: &Conditional<'_>| step.prerequisite != Prerequisite::ConfigApplied || goes_first(&sibling.gvk());
            if !steps.iter().any(concerns) {
                continue;
            }
            let id = template_id(&sibling.gvk(), &sibling.key());
            // Noted before the Works are read, so that no change is missed.
            self.awaited_siblings.update(binding, |awaited| awaited.insert(id.clone()));
            let copies = copies(&self.bindings, &self.works, sibling)?;
            let waits = |step: &mut Conditional<'_>| {
                let (number, revision) = &step.revision;
                let Some((copy, entry)) = copies.get(step.cluster).zip(revision.get(&id)) else { return false };
                let is_changed = stable.and_then(|stable| stable.hash_of(&id)) != Some(entry.hash);
                concerns(step)
                    && match copy.lenient(copy.progress(Some(entry), *number, status), is_changed) {
                        Progress::Healthy => false,
                        Progress::Pending => true,
                        Progress::Refused { .. } => *number != status.stable,
                        Progress::Unhealthy | Progress::Failed { .. } => step.prerequisite == Prerequisite::AllHealthy,
                    }
            };
            let waiting = Vec::from_iter(steps.extract_if(.., waits));
            if waiting.is_empty() {
                self.awaited_siblings.update(binding, |awaited| awaited.remove(&id));
            }
            unmet.extend(waiting);
        }
        self.awaited_siblings.lock().retain(|_, awaited| !awaited.is_empty());
        Ok(unmet)
    }

    /// Whether a rollout is about to cover `template` as an addition, or to find its status again after a restore.
    fn is_awaited(&self, binding: &Binding, template: &Object, works: &[Cached<Work>]) -> Result<bool, SyncError> {
        let rollouts = self.rollouts.reaching(template.namespace())?;
        if rollouts.is_empty() {
            return Ok(false);
        }
        if works.iter().any(|work| !work.is_deleting()) {
            return Ok(rollouts.iter().any(|it| it.lacks_status())
                && works.iter().any(|work| work.annotation(STAMP).is_some()));
        }
        let mut staging = self.selecting(template)?;
        for parent in &binding.spec.required_by {
            let Some(rollouts) = self.staged_by(parent)? else { return Ok(true) };
            staging.extend(rollouts);
        }
        Ok(staging.iter().any(|rollout| rollout.reaches(template.namespace())))
    }

    /// The rollout that covers the template of `parent`, or else those that are about to. `None` while the parent's
    /// binding is being made again.
    fn staged_by(&self, parent: &BindingSnapshot) -> Result<Option<Vec<Arc<StagedRollout>>>, SyncError> {
        let binding = self.bindings.get(&ObjectKey::new(&parent.namespace, &parent.name)).found();
        let Some(reference) = binding.and_then(|binding| binding.template()) else { return Ok(None) };
        if let Some(rollout) = self.rollouts.of_template(&reference)? {
            return Ok(Some(vec![rollout]));
        }
        let template = self.templates.store(&reference.gvk()).and_then(|store| store.get(&reference.key()).found());
        template.map_or(Ok(Vec::new()), |template| self.selecting(&template)).map(Some)
    }

    fn selecting(&self, template: &Object) -> Result<Vec<Arc<StagedRollout>>, SyncError> {
        let mut rollouts = self.rollouts.reaching(template.namespace())?;
        rollouts.retain(|it| (it.status.stable > 0 || it.lacks_status()) && selects(it, template));
        Ok(rollouts)
    }

    /// The template of `entry`, with all that is not staged as it is now. `present` are the Works in one cluster.
    async fn stored_template(
        &self,
        binding: &Binding,
        entry: &Entry,
        live: Option<&LoadedTemplate>,
        present: &[&Cached<Work>],
    ) -> Result<LoadedTemplate, SyncError> {
        let stored = entry.to_value();
        let allocated = Allocated::of(&stored, &entry.managed_fields);
        let mut value = live.iter().fold(stored, |stored, live| with_live_metadata(stored, &live.value));
        let object = Object::from_value(&value)?;
        if counts_replicas(&self.interpreter, object.gvk()) {
            self.interpreter.revise_replicas(&mut value, binding.spec.replicas).await?;
        }
        // Holding a Work must not change its manifest, and other content must not claim the live generation.
        let held = present.iter().find(|work| Stamp::of(work).is_some_and(|stamp| stamp.hash == entry.hash));
        let generation = match held {
            Some(work) => Outline::of(work)?.heads.first().and_then(|head| head.template_generation),
            None => Some(live.map_or(i64::MAX, |live| live.object.generation() - 1).min(object.generation())),
        };
        ANNOTATIONS.remove(&mut value, keys::TEMPLATE_GENERATION);
        if let Some(metadata) = value.get_mut("metadata").and_then(|metadata| metadata.as_object_mut()) {
            metadata.insert("generation".into(), generation.into());
            metadata.insert("uid".into(), binding.spec.resource.uid.as_str().into());
        }
        Ok(LoadedTemplate { object, value, allocated, inline_status: false, has_unadmitted_edit: false })
    }
}
