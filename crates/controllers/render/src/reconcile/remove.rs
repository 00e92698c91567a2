//! Deletes Works, which deletes objects on members. Every reason is confirmed with the hub itself first.

use flotilla_api::{ObjectKey, binding::Binding, keys, work::Work};
use flotilla_hub::{
    Cached,
    preserve::{self, PreserveByCluster},
};
use flotilla_runtime::Result;
use flotilla_work::{WorkView, read_template, template_of};
use futures::{StreamExt, stream};

use super::write::WRITES_AT_ONCE;
use crate::{
    plan::{
        deletion::{DeletionCause, is_left_behind_for, preserved_before},
        draft::Draft,
        exclusions::Exclusions,
        held::{self, is_namespace_sync, preserves},
        manifests::targets,
    },
    state::State,
};

impl State {
    /// Annotates the Works in clusters that are being left gracefully, since the task is gone by the time that they go.
    pub(super) async fn note_evictions(&self, binding: &Binding, works: &[Cached<Work>]) -> Result<()> {
        let is_target = |cluster: &str| targets(&binding.spec).iter().any(|target| target.name == cluster);
        for task in binding.spec.graceful_eviction_tasks.iter().filter(|task| !is_target(&task.from_cluster)) {
            for work in works.iter().filter(|work| work.cluster() == Some(&task.from_cluster)) {
                let mut draft = Draft::update(work.decode()?);
                draft.set_deletion_reason("Eviction");
                self.store(work, draft).await?;
            }
        }
        Ok(())
    }

    /// Removes Works that `binding` no longer asks for. Returns false if the cached binding turns out to be stale.
    pub(super) async fn remove_unwanted(
        &self,
        binding: &Binding,
        excluded: &Exclusions,
        works: &[Cached<Work>],
    ) -> Result<bool> {
        let of_binding = binding.spec.preserve_resources_on_deletion;
        let is_settled = |work: &Cached<Work>| match excluded.leave_behind(work) {
            true => work.is_deleting() || is_left_behind_for(work, binding),
            false => work.is_deleting() && of_binding.is_none_or(|wanted| wanted == preserves(work)),
        };
        if works.iter().all(is_settled) {
            return Ok(true);
        }
        let key = binding.metadata.key();
        let live = self.cx.hub.get(&Binding::gvk(key.namespace()), &key).await?;
        let cached = (binding.metadata.uid.as_str(), binding.metadata.generation);
        if live.is_none_or(|live| (live.uid(), live.generation()) != cached) {
            return Ok(false);
        }
        let works = &self.without_restored_data(binding, works).await?;
        let cause = DeletionCause::Unwanted(binding, excluded);
        if binding.spec.placement.is_none() {
            // The binding's own field speaks for the workloads that remain, not for the one that left.
            let by_cluster = PreserveByCluster::of(&binding.metadata);
            self.remove_works(&key, works, cause, |cluster| by_cluster.get(cluster)).await?;
        } else {
            let preserve = preserve::of_claim(&self.cx.hub, &binding.metadata).await?.or(of_binding);
            self.remove_works(&key, works, cause, |_| preserve).await?;
        }
        Ok(true)
    }

    /// Leaves out the claims and volumes of a restored binding that still names its template's former UID. Their Works
    /// must not get the binding's UID, because its deletion by the garbage collector would then read as the template's.
    async fn without_restored_data(&self, binding: &Binding, works: &[Cached<Work>]) -> Result<Vec<Cached<Work>>> {
        let is_inherited = |work: &Cached<Work>| {
            held::holds_data(work) && work.annotation(keys::BINDING_UID).as_ref() != Some(&binding.metadata.uid)
        };
        let (mut works, template) = (works.to_vec(), &binding.spec.resource);
        if !template.uid.is_empty()
            && works.iter().any(is_inherited)
            && read_template(&self.cx.hub, template).await?.is_none_or(|live| live.uid() != template.uid)
        {
            works.retain(|work| !is_inherited(work));
        }
        Ok(works)
    }

    /// `preserve_in` says whether a cluster keeps its object; where it returns `None`, the Work decides.
    pub(super) async fn remove_works(
        &self,
        binding: &ObjectKey,
        works: &[Cached<Work>],
        cause: DeletionCause<'_>,
        preserve_in: impl Fn(&str) -> Option<bool>,
    ) -> Result<()> {
        let clustered = works.iter().filter_map(|work| Some((work, work.cluster()?)));
        let removals: Vec<_> = clustered
            .map(|(work, cluster)| self.remove_work(binding, work, cluster, cause, preserve_in(cluster)))
            .collect();
        let results: Vec<_> = stream::iter(removals).buffer_unordered(WRITES_AT_ONCE).collect().await;
        results.into_iter().collect()
    }

    async fn remove_work(
        &self,
        binding: &ObjectKey,
        work: &Cached<Work>,
        cluster: &str,
        cause: DeletionCause<'_>,
        preserve: Option<bool>,
    ) -> Result<()> {
        let renaming = cause.renaming_in(cluster);
        // A rename also applies to the template's other bindings, so none of those wants the former object.
        let keeps_name = |next: &Binding| renaming.is_none_or(|own| own.spec.resource.name != next.spec.resource.name);
        let next_owner =
            self.next_owner(binding, work, cluster).filter(|it| keeps_name(it) && !self.is_unjoining(work));
        let mut draft = Draft::update(work.decode()?);
        if !work.is_deleting() && (next_owner.is_some() || is_namespace_sync(work)) {
            draft.assign_to(next_owner.as_ref());
            return self.store(work, draft).await.map(drop);
        }
        if let DeletionCause::Unwanted(binding, _) = cause
            && !work.is_deleting()
        {
            draft.record_template(&binding.spec.resource);
        }
        let stays_behind = match cause {
            DeletionCause::TemplateDeleted => false,
            DeletionCause::Unwanted(binding, excluded) => {
                let is_leaving = renaming.is_none() && !work.is_deleting();
                excluded.leave_behind(work)
                    || (is_leaving && self.has_parent_left_in(binding, cluster))
                    || (is_leaving && self.has_left_for_limit(binding, work).await?)
            }
            // A dependency's binding goes once no workload asks for it, which a limit may have caused.
            DeletionCause::BindingDeleted => {
                let limit = self.limits.of(binding.namespace()).unwrap_or_default();
                self.exclusions(limit.as_ref(), [cluster]).leave_behind(work) || self.was_relabelled(binding, cluster)
            }
        };
        if stays_behind {
            return self.leave_behind(binding, work, draft, cause, preserve).await;
        }
        if let Some(preserve) = preserve.or(preserved_before(work)).filter(|it| *it != preserves(work)) {
            draft.preserve(preserve);
        }
        if matches!(cause, DeletionCause::BindingDeleted) {
            draft.set_deletion_reason("BindingDeleted");
        }
        if let Some(binding) = renaming.filter(|_| !work.is_deleting()) {
            draft.supersede(binding);
        }
        self.store_and_delete(work, draft).await
    }

    /// The bindings that can take `work` over: those of its object, or of its template if an override has renamed it.
    /// A cluster-scoped dependency has a binding in each namespace that needs it, and they share its Work.
    pub(super) fn bindings_sharing(&self, work: &Cached<Work>) -> Vec<Cached<Binding>> {
        let template = WorkView::outline(work).ok().and_then(|view| template_of(&view)).map(|it| (it.gvk(), it.key()));
        let objects = held::held_by(work).map(|held| (held.gvk, held.key)).into_iter().chain(template);
        let shared = objects.filter(|(_, key)| key.namespace().is_empty());
        shared.flat_map(|(gvk, key)| self.bindings.of_template(&gvk, &key)).collect()
    }

    /// Another binding that wants the same object in `cluster`.
    fn next_owner(&self, binding: &ObjectKey, work: &Cached<Work>, cluster: &str) -> Option<Binding> {
        let others = self.bindings_sharing(work).into_iter().filter(|it| it.key() != binding && !it.is_deleting());
        let is_within_limit = |other: &Binding| {
            self.limits.of_binding(other).is_ok_and(|limit| !self.is_excluded(limit.as_ref(), cluster))
        };
        let mut others = others.filter_map(|other| other.read().ok());
        others.find(|other| other.spec.expected_clusters().contains(cluster) && is_within_limit(other))
    }
}
