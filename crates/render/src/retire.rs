//! Takes Works away, which deletes objects on members. Every reason is confirmed with the hub itself first.

use std::{sync::Arc, time::Duration};

use flotilla_api::{ObjectKey, ObjectMeta, binding::Binding, keys, work::WorkSpec};
use flotilla_informer::Object;
use flotilla_runtime::{
    Outcome,
    wish::{self, PartingWishes},
};
use futures::{StreamExt, stream};
use serde_json::json;

use crate::{
    controller::{Controller, Error, cluster_of},
    manifests::Identity,
    sync::WRITES_AT_ONCE,
    update::update,
    works::{self, Draft},
};

/// How often Works look again for the binding that the detector owes them.
const SUCCESSOR_POLL: Duration = Duration::from_secs(30);

impl Controller {
    /// Retires the Works of a terminating binding and lets it go, without waiting for the members.
    pub(crate) async fn finalize(
        &self,
        stored: &Object,
        binding: &Binding,
        works: &[Arc<Object>],
    ) -> Result<Outcome, Error> {
        if !works.is_empty() {
            let wish = match wish::of_policy(&self.cx.hub, &binding.metadata).await? {
                None if binding.spec.placement.is_none() => self.wish_of_parents(binding).await?,
                wish => wish,
            };
            let wish = wish.or(binding.spec.preserve_resources_on_deletion);
            let (parting, targets) = (PartingWishes::of(&binding.metadata), binding.spec.expected_clusters());
            let wish_for = |cluster: &str| parting.get(cluster).filter(|_| !targets.contains(cluster)).or(wish);
            self.retire(stored.key(), works, wish_for).await?;
        }
        let finalizer = keys::binding_finalizer(stored.namespace());
        if stored.has_finalizer(finalizer) {
            let others: Vec<_> = binding.metadata.finalizers.iter().filter(|held| *held != finalizer).collect();
            match self.cx.hub.merge_patch(stored, json!({"metadata": {"finalizers": others}})).await {
                Err(error) if !error.is_not_found() => return Err(error.into()),
                _ => {}
            }
        }
        Ok(Outcome::Done)
    }

    /// Retires Works that `binding` no longer asks for. Returns false if the cached binding turns out to be stale.
    pub(crate) async fn retire_unwanted(&self, binding: &Binding, works: &[Arc<Object>]) -> Result<bool, Error> {
        let bound_wish = binding.spec.preserve_resources_on_deletion;
        let is_settled = |work: &Object| work.is_deleting() && bound_wish.is_none_or(|wish| wish == preserves(work));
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
        if binding.spec.placement.is_none() {
            // The binding's own field speaks for the workloads that remain, not for the one that left.
            let parting = PartingWishes::of(&binding.metadata);
            self.retire(&key, works, |cluster| parting.get(cluster)).await?;
        } else {
            let wish = wish::of_policy(&self.cx.hub, &binding.metadata).await?.or(bound_wish);
            self.retire(&key, works, |_| wish).await?;
        }
        Ok(true)
    }

    /// Retires the Works of a binding that went without its finalizer, unless a successor is due to adopt them.
    pub(crate) async fn clean_up_after(&self, key: &ObjectKey) -> Result<Outcome, Error> {
        let mut works = self.caches.works_of(key, "");
        works.retain(|work| !work.is_deleting());
        let Some(work) = works.first() else { return Ok(Outcome::Done) };
        if self.cx.hub.get(&Binding::gvk(key.namespace()), key).await?.is_some() {
            return Ok(Outcome::Retry);
        }
        if self.has_claimed_template(work).await? {
            return Ok(Outcome::After(SUCCESSOR_POLL));
        }
        // The manifest has inherited the template's claim.
        let work = work.decode()?;
        let marks = works::manifest_of(&work).and_then(|manifest| manifest.get("metadata")).cloned();
        let marks: ObjectMeta = marks.and_then(|marks| serde_json::from_value(marks).ok()).unwrap_or_default();
        let wish = wish::of_policy(&self.cx.hub, &marks).await?;
        self.retire(key, &works, |_| wish).await.map(|()| Outcome::Done)
    }

    async fn has_claimed_template(&self, work: &Object) -> Result<bool, Error> {
        let Some(Identity { gvk, key }) = works::held_by(work) else { return Ok(false) };
        let template = match self.cx.hub.get(&gvk, &key).await {
            Err(flotilla_informer::Error::NotServed(_)) => None,
            template => template?,
        };
        let is_claimed = |template: &Object| {
            template.label(keys::POLICY_ID).or_else(|| template.label(keys::CLUSTER_POLICY_ID)).is_some()
        };
        Ok(template.is_some_and(|template| !template.is_deleting() && is_claimed(&template)))
    }

    /// Whether any workload that needs this dependency is to be preserved; `None` if none of them is known.
    async fn wish_of_parents(&self, binding: &Binding) -> Result<Option<bool>, Error> {
        let mut wish = None;
        for parent in &binding.spec.required_by {
            let Some(parent) = self.caches.bindings.get(&ObjectKey::new(&parent.namespace, &parent.name)).found()
            else {
                continue;
            };
            wish = Some(wish::of_binding(&self.cx.hub, &parent.decode()?).await?);
            if wish == Some(true) {
                break;
            }
        }
        Ok(wish)
    }

    /// `wish_for` says whether a cluster keeps its object; where it does not know, the Work decides.
    async fn retire(
        &self,
        binding: &ObjectKey,
        works: &[Arc<Object>],
        wish_for: impl Fn(&str) -> Option<bool>,
    ) -> Result<(), Error> {
        let clustered = works.iter().filter_map(|work| Some((work, cluster_of(work)?)));
        let retiring: Vec<_> =
            clustered.map(|(work, cluster)| self.retire_one(binding, work, cluster, wish_for(cluster))).collect();
        let results: Vec<_> = stream::iter(retiring).buffer_unordered(WRITES_AT_ONCE).collect().await;
        results.into_iter().collect()
    }

    async fn retire_one(
        &self,
        binding: &ObjectKey,
        work: &Arc<Object>,
        cluster: &str,
        wish: Option<bool>,
    ) -> Result<(), Error> {
        let heir = self.heir(binding, work, cluster);
        let stays = !work.is_deleting() && (heir.is_some() || is_namespace_sync(work));
        let mut draft = Draft::update(work.decode()?);
        if stays {
            draft.assign_to(heir.as_ref());
        } else if let Some(wish) = wish.filter(|wish| *wish != preserves(work)) {
            draft.preserve(wish);
        }
        if !stays && !work.is_deleting() && self.still_wants(binding, cluster) {
            draft.supersede();
        }
        let current = match draft.finish() {
            Some(edited) => match update(&self.cx.hub, work, &edited).await {
                Err(error) if error.is_not_found() => return Ok(()),
                written => written?,
            },
            None => work.clone(),
        };
        if !stays && !current.is_deleting() {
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

fn preserves(work: &Object) -> bool {
    work.spec::<WorkSpec>().is_ok_and(|spec| spec.preserve_resources_on_deletion == Some(true))
}

/// Whether the Work also serves to keep a namespace on every member.
fn is_namespace_sync(work: &Object) -> bool {
    work.metadata::<ObjectMeta>()
        .is_ok_and(|metadata| metadata.controller().is_some_and(|owner| owner.kind == "Namespace"))
}
