//! Takes Works away, which deletes objects on members. Every reason is confirmed with the hub itself first.

use std::sync::Arc;

use flotilla_api::{ObjectKey, ObjectMeta, binding::Binding, keys, work::WorkSpec};
use flotilla_hub::preserve::{self, PreserveByCluster};
use flotilla_informer::Object;
use flotilla_work::read_template;
use futures::{StreamExt, stream};

use crate::{
    controller::{Controller, Error, cluster_of},
    left_behind,
    manifests::Identity,
    sync::WRITES_AT_ONCE,
    targets,
    update::update,
    works::{self, Draft},
};

/// Why a binding's Works go.
#[derive(Clone, Copy)]
pub(crate) enum Cause<'a> {
    TemplateDeleted,
    /// Somebody deleted a binding that no policy or workload would make again.
    BindingDeleted,
    /// The binding no longer asks for them.
    Unwanted(&'a Binding),
}

impl Controller {
    /// Marks the Works in clusters that are being left gracefully, since the task is gone by the time that they go.
    pub(crate) async fn note_evictions(&self, binding: &Binding, works: &[Arc<Object>]) -> Result<(), Error> {
        let is_target = |cluster: &str| targets(&binding.spec).iter().any(|target| target.name == cluster);
        for task in binding.spec.graceful_eviction_tasks.iter().filter(|task| !is_target(&task.from_cluster)) {
            for work in works.iter().filter(|work| cluster_of(work) == Some(&task.from_cluster)) {
                let mut draft = Draft::update(work.decode()?);
                draft.set_deletion_reason("Eviction");
                self.store(work, draft).await?;
            }
        }
        Ok(())
    }

    /// Retires Works that `binding` no longer asks for. Returns false if the cached binding turns out to be stale.
    pub(crate) async fn retire_unwanted(&self, binding: &Binding, works: &[Arc<Object>]) -> Result<bool, Error> {
        let bound_wish = binding.spec.preserve_resources_on_deletion;
        let is_settled = |work: &Object| match works::holds_data(work) {
            true => work.is_deleting() || left_behind::is_settled(work, binding),
            false => work.is_deleting() && bound_wish.is_none_or(|wish| wish == preserves(work)),
        };
        if works.iter().all(|work| is_settled(work)) {
            return Ok(true);
        }
        let key = binding.metadata.key();
        let live = self.cx.hub.get(&Binding::gvk(key.namespace()), &key).await?;
        if live
            .is_none_or(|live| (live.uid(), live.generation()) != (&binding.metadata.uid, binding.metadata.generation))
        {
            return Ok(false);
        }
        let works = &self.without_restored_data(binding, works).await?;
        if binding.spec.placement.is_none() {
            // The binding's own field speaks for the workloads that remain, not for the one that left.
            let parting = PreserveByCluster::of(&binding.metadata);
            self.retire(&key, works, Cause::Unwanted(binding), |cluster| parting.get(cluster)).await?;
        } else {
            let wish = preserve::of_policy(&self.cx.hub, &binding.metadata).await?.or(bound_wish);
            self.retire(&key, works, Cause::Unwanted(binding), |_| wish).await?;
        }
        Ok(true)
    }

    /// Leaves out the claims and volumes of a restored binding that still names its template's former UID. Their Works
    /// must not get the binding's UID, because its deletion by the garbage collector would then read as the template's.
    async fn without_restored_data(&self, binding: &Binding, works: &[Arc<Object>]) -> Result<Vec<Arc<Object>>, Error> {
        let is_inherited = |work: &Object| {
            works::holds_data(work) && work.annotation(keys::BINDING_UID).as_ref() != Some(&binding.metadata.uid)
        };
        let (mut works, template) = (works.to_vec(), &binding.spec.resource);
        if !template.uid.is_empty()
            && works.iter().any(|work| is_inherited(work))
            && read_template(&self.cx.hub, template).await?.is_none_or(|live| live.uid() != template.uid)
        {
            works.retain(|work| !is_inherited(work));
        }
        Ok(works)
    }

    /// `wish_for` says whether a cluster keeps its object; where it does not know, the Work decides.
    pub(crate) async fn retire(
        &self,
        binding: &ObjectKey,
        works: &[Arc<Object>],
        cause: Cause<'_>,
        wish_for: impl Fn(&str) -> Option<bool>,
    ) -> Result<(), Error> {
        let clustered = works.iter().filter_map(|work| Some((work, cluster_of(work)?)));
        let retiring: Vec<_> = clustered
            .map(|(work, cluster)| self.retire_one(binding, work, cluster, cause, wish_for(cluster)))
            .collect();
        let results: Vec<_> = stream::iter(retiring).buffer_unordered(WRITES_AT_ONCE).collect().await;
        results.into_iter().collect()
    }

    async fn retire_one(
        &self,
        binding: &ObjectKey,
        work: &Arc<Object>,
        cluster: &str,
        cause: Cause<'_>,
        wish: Option<bool>,
    ) -> Result<(), Error> {
        let heir = self.heir(binding, work, cluster).filter(|_| !self.is_unjoining(work));
        let mut draft = Draft::update(work.decode()?);
        if !work.is_deleting() && (heir.is_some() || is_namespace_sync(work)) {
            draft.assign_to(heir.as_ref());
            return self.store(work, draft).await.map(drop);
        }
        if let Cause::Unwanted(binding) = cause
            && !work.is_deleting()
        {
            draft.record_template(&binding.spec.resource);
        }
        if works::holds_data(work) && !matches!(cause, Cause::TemplateDeleted) {
            return self.leave_behind(binding, work, draft, cause, wish).await;
        }
        if let Some(wish) = wish.or(left_behind::users_wish(work)).filter(|wish| *wish != preserves(work)) {
            draft.preserve(wish);
        }
        if matches!(cause, Cause::BindingDeleted) {
            draft.set_deletion_reason("BindingDeleted");
        }
        if !work.is_deleting() && self.still_wants(binding, cluster) {
            draft.supersede();
        }
        self.store_and_delete(work, draft).await
    }

    /// Writes the draft of `work` if it differs, and returns the Work unless it is gone.
    pub(crate) async fn store(&self, work: &Arc<Object>, draft: Draft) -> Result<Option<Arc<Object>>, Error> {
        let Some(edited) = draft.finish() else { return Ok(Some(work.clone())) };
        match update(&self.cx.hub, work, &edited).await {
            Err(error) if error.is_not_found() => Ok(None),
            written => Ok(Some(written?)),
        }
    }

    pub(crate) async fn store_and_delete(&self, work: &Arc<Object>, draft: Draft) -> Result<(), Error> {
        if let Some(current) = self.store(work, draft).await?.filter(|current| !current.is_deleting()) {
            self.cx.hub.delete(&current).await?;
        }
        Ok(())
    }

    /// Another binding that wants the same object in `cluster`. A cluster-scoped dependency has a binding in each
    /// namespace that needs it, and they share its Work.
    fn heir(&self, binding: &ObjectKey, work: &Object, cluster: &str) -> Option<Binding> {
        let held = works::held_by(work).filter(|held| held.key.namespace().is_empty())?;
        let others = self.caches.bindings.of_templates(held.gvk.kind(), held.key.name()).into_iter();
        let mut others = others
            .filter(|other| other.key() != binding && !other.is_deleting())
            .filter_map(|other| other.decode::<Binding>().ok());
        others.find(|other| {
            Identity::of_template(&other.spec) == held && other.spec.expected_clusters().contains(cluster)
        })
    }
}

pub(crate) fn preserves(work: &Object) -> bool {
    work.spec::<WorkSpec>().is_ok_and(|spec| spec.preserve_resources_on_deletion == Some(true))
}

/// Whether the Work also serves to keep a namespace on every member.
fn is_namespace_sync(work: &Object) -> bool {
    work.metadata::<ObjectMeta>()
        .is_ok_and(|metadata| metadata.controller().is_some_and(|owner| owner.kind == "Namespace"))
}
