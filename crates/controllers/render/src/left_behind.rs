//! Keeps claims and volumes on members that their binding has left.
//!
//! The Work stays, suspended and preserving, so that nobody who delivers it deletes or recreates the object. A workload
//! that returns finds it there, and deleting the template still reaches it.

use std::{collections::BTreeMap, sync::Arc};

use flotilla_api::{
    ObjectKey,
    binding::Binding,
    conditions, keys,
    work::{DISPATCHING, Health, WorkStatus},
};
use flotilla_informer::Object;
use serde_json::json;

use crate::{
    controller::{Controller, Error, cluster_of},
    owner,
    retire::{Cause, preserves},
    works::Draft,
};

/// The label's value where the user has asked to preserve the object even when its template is deleted.
const PRESERVED: &str = "preserved";

impl Controller {
    /// Turns `work` into one that is left behind. Deletes it once a user has released it, or its object is gone.
    pub(crate) async fn leave_behind(
        &self,
        binding: &ObjectKey,
        work: &Arc<Object>,
        mut draft: Draft,
        cause: Cause<'_>,
        wish: Option<bool>,
    ) -> Result<(), Error> {
        if work.is_deleting() {
            return Ok(());
        }
        if let Cause::Unwanted(binding) = cause {
            draft.assign_to(Some(binding));
            draft.set_binding_uid(binding);
        }
        if is_released(work) || is_gone(work) {
            let unlisted = cluster_of(work).map(|cluster| (annotation_key(cluster), None));
            self.annotate(binding, unlisted.into_iter().collect()).await?;
            draft.preserve(!is_released(work));
            return self.store_and_delete(work, draft).await;
        }
        let is_preserved = wish.or(users_wish(work)).unwrap_or_else(|| preserves(work));
        draft.leave_behind(if is_preserved { PRESERVED } else { "true" });
        self.store(work, draft).await.map(drop)
    }

    /// Keeps an annotation on the binding for each cluster where its object is left behind. The value is the Work's name,
    /// or empty once an unjoin has taken the Work.
    pub(crate) async fn list_left_behind(&self, key: &ObjectKey) -> Result<(), Error> {
        let Some(binding) = self.caches.bindings.get(key).found() else { return Ok(()) };
        let listed = binding.annotations().into_keys().filter(|key| key.starts_with(keys::LEFT_ON_PREFIX));
        let mut wanted: BTreeMap<_, _> = listed.map(|key| (key, Some(String::new()))).collect();
        let mut works = self.caches.works_of(key, "");
        // A renamed object may share its cluster with the one of its new name.
        works.sort_by_key(|work| work.label(keys::LEFT_BEHIND).is_some());
        for (work, cluster) in works.iter().filter_map(|work| Some((work, cluster_of(work)?))) {
            if !is_released(work) && !is_gone(work) {
                let stays = work.label(keys::LEFT_BEHIND).is_some() || (work.is_deleting() && self.is_unjoining(work));
                wanted.insert(annotation_key(cluster), stays.then(|| work.name().to_owned()));
            }
        }
        self.annotate(key, wanted).await
    }

    async fn annotate(
        &self,
        binding: &ObjectKey,
        mut annotations: BTreeMap<String, Option<String>>,
    ) -> Result<(), Error> {
        let Some(binding) = self.caches.bindings.get(binding).found() else { return Ok(()) };
        annotations.retain(|key, value| binding.annotation(key) != *value);
        if !annotations.is_empty() {
            self.cx.hub.merge_patch(&binding, json!({"metadata": {"annotations": annotations}})).await?;
        }
        Ok(())
    }
}

/// Whether `work` is left behind for `binding`, and needs nothing more.
pub(crate) fn is_settled(work: &Object, binding: &Binding) -> bool {
    work.label(keys::LEFT_BEHIND).is_some()
        && preserves(work)
        && owner::id_on(work).as_deref() == Some(owner::id(&binding.metadata))
        && work.annotation(keys::BINDING_UID).is_none_or(|uid| uid == binding.metadata.uid)
        && !is_released(work)
        && !is_gone(work)
}

/// What `preserveResourcesOnDeletion` was before the Work was left behind, if it is.
pub(crate) fn users_wish(work: &Object) -> Option<bool> {
    work.label(keys::LEFT_BEHIND).map(|value| value == PRESERVED)
}

fn annotation_key(cluster: &str) -> String {
    format!("{}{cluster}", keys::LEFT_ON_PREFIX)
}

fn is_released(work: &Object) -> bool {
    work.label(keys::LEFT_BEHIND).is_some() && work.annotation(keys::RELEASE_DELETIONS).as_deref() == Some("true")
}

/// Whether the member has reported, since the Work was left behind, that it does not have the object.
fn is_gone(work: &Object) -> bool {
    let says_gone = |status: WorkStatus| {
        let suspension = conditions::find(&status.conditions, DISPATCHING).filter(|it| !it.is_true());
        // Deleting a Work raises its generation.
        suspension.is_some_and(|it| it.observed_generation + i64::from(work.is_deleting()) >= work.generation())
            && !status.manifest_statuses.is_empty()
            && status.manifest_statuses.iter().all(|it| it.status.is_none() && it.health == Some(Health::Unknown))
    };
    work.label(keys::LEFT_BEHIND).is_some() && work.status().is_ok_and(says_gone)
}
