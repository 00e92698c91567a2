//! The states of a Work whose claim or volume is left behind on a member.

use flotilla_api::{
    binding::Binding,
    conditions, keys,
    work::{DISPATCHING, Health, Work, WorkStatus},
};
use flotilla_hub::Cached;

use super::{held::preserves, owner};

/// The label's value where the user has asked to preserve the object even when its template is deleted.
pub(crate) const PRESERVED: &str = "preserved";

/// Whether `work` is left behind for `binding`, and needs nothing more.
pub(crate) fn is_settled(work: &Cached<Work>, binding: &Binding) -> bool {
    work.label(keys::LEFT_BEHIND).is_some()
        && preserves(work)
        && owner::owns(&binding.metadata, work)
        && work.annotation(keys::BINDING_UID).is_none_or(|uid| uid == binding.metadata.uid)
        && !is_released(work)
        && !is_gone(work)
}

/// What `preserveResourcesOnDeletion` was before the Work was left behind, if it is.
pub(crate) fn preserved_before(work: &Cached<Work>) -> Option<bool> {
    work.label(keys::LEFT_BEHIND).map(|value| value == PRESERVED)
}

pub(crate) fn is_released(work: &Cached<Work>) -> bool {
    work.label(keys::LEFT_BEHIND).is_some() && work.annotation(keys::RELEASE_DELETIONS).as_deref() == Some("true")
}

/// Whether the member has reported, since the Work was left behind, that it does not have the object.
pub(crate) fn is_gone(work: &Cached<Work>) -> bool {
    let says_gone = |status: WorkStatus| {
        let suspension = conditions::find(&status.conditions, DISPATCHING).filter(|it| !it.is_true());
        // Deleting a Work raises its generation.
        suspension.is_some_and(|it| it.observed_generation + i64::from(work.is_deleting()) >= work.generation())
            && !status.manifest_statuses.is_empty()
            && status.manifest_statuses.iter().all(|it| it.status.is_none() && it.health == Some(Health::Unknown))
    };
    work.label(keys::LEFT_BEHIND).is_some() && work.status().is_ok_and(says_gone)
}
