//! Keeps claims and volumes on members that their binding has left, and copies that their namespace's limit excludes.
//!
//! The Work stays, suspended and preserving, so that nobody who delivers it deletes or recreates the object. A workload
//! that returns finds it there, and deleting the template still reaches it.

use std::collections::BTreeMap;

use flotilla_api::{ObjectKey, binding::Binding, keys, work::Work};
use flotilla_hub::Cached;
use flotilla_runtime::Result;

use crate::{
    plan::{
        deletion::{DeletionCause, PRESERVED, is_gone, is_released, preserved_before},
        draft::Draft,
        held::{holds_data, preserves},
    },
    state::State,
};

impl State {
    /// Turns `work` into one that is left behind. Deletes it once a user has released it, or its object is gone.
    pub(super) async fn leave_behind(
        &self,
        binding: &ObjectKey,
        work: &Cached<Work>,
        mut draft: Draft,
        cause: DeletionCause<'_>,
        preserve: Option<bool>,
    ) -> Result<()> {
        if work.is_deleting() {
            return Ok(());
        }
        if let DeletionCause::Unwanted(binding, _) = cause {
            draft.assign_to(Some(binding));
            draft.set_binding_uid(binding);
        }
        if is_released(work) || is_gone(work) {
            let unlisted = work.cluster().map(|cluster| (annotation_key(cluster), None));
            self.annotate(binding, unlisted.into_iter().collect()).await?;
            draft.preserve(!is_released(work));
            return self.store_and_delete(work, draft).await;
        }
        let is_preserved = preserve.or(preserved_before(work)).unwrap_or_else(|| preserves(work));
        draft.leave_behind(if is_preserved { PRESERVED } else { "true" });
        self.store(work, draft).await.map(drop)
    }

    /// Keeps an annotation on the binding for each cluster where its object is left behind. The value is the Work's name,
    /// or empty once an unjoin has taken the Work.
    pub(super) async fn list_left_behind(&self, key: &ObjectKey) -> Result<()> {
        let Some(binding) = self.bindings.get(key).found() else { return Ok(()) };
        let listed = binding.annotations().into_keys().filter(|key| key.starts_with(keys::LEFT_ON_PREFIX));
        let mut wanted: BTreeMap<_, _> = listed.map(|key| (key, Some(String::new()))).collect();
        let mut works = self.works.of_binding(key, None);
        // A renamed object may share its cluster with the one of its new name.
        works.sort_by_key(|work| work.label(keys::LEFT_BEHIND).is_some());
        for (work, cluster) in works.iter().filter_map(|work| Some((work, work.cluster()?))) {
            if !is_released(work) && !is_gone(work) {
                let is_unjoined = work.is_deleting() && self.is_unjoining(work) && holds_data(work);
                let stays = work.label(keys::LEFT_BEHIND).is_some() || is_unjoined;
                wanted.insert(annotation_key(cluster), stays.then(|| work.name().to_owned()));
            }
        }
        self.annotate(key, wanted).await
    }

    async fn annotate(&self, binding: &ObjectKey, mut annotations: BTreeMap<String, Option<String>>) -> Result<()> {
        let Some(binding) = self.bindings.get(binding).found() else { return Ok(()) };
        annotations.retain(|key, value| binding.annotation(key) != *value);
        if !annotations.is_empty() {
            let edit = |Binding { metadata, .. }: &mut Binding| {
                metadata.annotations.retain(|key, _| !annotations.contains_key(key));
                metadata.annotations.extend(annotations.into_iter().filter_map(|(key, value)| Some((key, value?))));
            };
            binding.patch(&self.cx.hub, edit).await?;
        }
        Ok(())
    }
}

fn annotation_key(cluster: &str) -> String {
    format!("{}{cluster}", keys::LEFT_ON_PREFIX)
}
