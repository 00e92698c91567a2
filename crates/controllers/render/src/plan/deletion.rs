//! Whether the Works of a binding go with it or are left behind. They go only if that was asked for.

use flotilla_api::{
    binding::{Binding, FULLY_APPLIED},
    conditions, keys,
    work::{DISPATCHING, Health, Work, WorkStatus},
};
use flotilla_hub::Cached;
use flotilla_informer::Object;

use super::{exclusions::Exclusions, held::preserves, owner};

/// The value of [`keys::LEFT_BEHIND`] where the user has asked to preserve the object even when its template is deleted.
pub(crate) const PRESERVED: &str = "preserved";

/// Why a binding's Works go.
#[derive(Clone, Copy)]
pub(crate) enum DeletionCause<'a> {
    TemplateDeleted,
    /// Somebody deleted a binding that no policy or workload would make again.
    BindingDeleted,
    /// The binding no longer asks for them, or its limit excludes their clusters.
    Unwanted(&'a Binding, &'a Exclusions),
}

impl<'a> DeletionCause<'a> {
    /// The binding, if it wants another object in `cluster`. Only the state that the deletion was decided on can tell:
    /// a later one may want the cluster again for the same object.
    pub(crate) fn renaming_in(self, cluster: &str) -> Option<&'a Binding> {
        let Self::Unwanted(binding, excluded) = self else { return None };
        (binding.spec.expected_clusters().contains(cluster) && !excluded.clusters.contains(cluster)).then_some(binding)
    }
}

/// Why the Works of a terminating binding go; `None` if they stay. `template` is the object that has its template's name.
pub(crate) fn cause(
    binding: &Binding,
    template: Option<&Object>,
    works: &[Cached<Work>],
) -> Option<DeletionCause<'static>> {
    let is_same = |template: &&Object| ["", template.uid()].contains(&binding.spec.resource.uid.as_str());
    match template.filter(is_same) {
        Some(template) => {
            let is_claimed =
                template.label(keys::POLICY_ID).or_else(|| template.label(keys::CLUSTER_POLICY_ID)).is_some();
            (!is_claimed && binding.spec.required_by.is_empty()).then_some(DeletionCause::BindingDeleted)
        }
        None => (!was_restored(binding, works)).then_some(DeletionCause::TemplateDeleted),
    }
}

/// A restored template and a replaced one both have a new UID. But only a restore gives the binding a new UID too.
/// Works that do not name their binding's UID leave it to the status, which a restore drops.
pub(crate) fn was_restored(binding: &Binding, works: &[Cached<Work>]) -> bool {
    let recorded: Vec<_> = works.iter().filter_map(|work| work.annotation(keys::BINDING_UID)).collect();
    match recorded.is_empty() {
        true => conditions::find(&binding.status.conditions, FULLY_APPLIED).is_none(),
        false => !recorded.contains(&binding.metadata.uid),
    }
}

/// Whether `work` is left behind for `binding`, and needs nothing more.
pub(crate) fn is_left_behind_for(work: &Cached<Work>, binding: &Binding) -> bool {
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};

    use super::*;

    fn object(metadata: Value) -> Arc<Object> {
        Object::from_value(&json!({"apiVersion": "v1", "kind": "Thing", "metadata": metadata})).unwrap()
    }

    fn outcome(template: Option<(&str, bool)>, rendered_for: Option<&str>, has_status: bool) -> &'static str {
        let applied = json!({"type": FULLY_APPLIED, "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"});
        let binding = json!({"metadata": {"uid": "b1"}, "status": {"conditions": Vec::from_iter(has_status.then_some(applied))},
            "spec": {"resource": {"apiVersion": "v1", "kind": "Thing", "name": "t", "uid": "t1"}}});
        let template = template.map(|(uid, is_claimed)| {
            let labels = if is_claimed { json!({keys::POLICY_ID: "p"}) } else { json!({}) };
            object(json!({"name": "t", "uid": uid, "labels": labels}))
        });
        let annotations = rendered_for.map_or(json!({}), |uid| json!({keys::BINDING_UID: uid}));
        let works = [object(json!({"name": "w", "annotations": annotations})).into()];
        match cause(&serde_json::from_value(binding).unwrap(), template.as_deref(), &works) {
            None => "stay",
            Some(DeletionCause::BindingDeleted) => "go with the binding",
            Some(_) => "go with the template",
        }
    }

    #[test]
    fn works_go_only_when_that_was_asked_for() {
        assert_eq!(outcome(None, Some("b1"), true), "go with the template");
        assert_eq!(outcome(Some(("t1", true)), Some("b1"), true), "stay");
        assert_eq!(outcome(Some(("t1", false)), Some("b1"), true), "go with the binding");
    }

    #[test]
    fn a_work_is_superseded_only_in_a_cluster_that_the_deciding_binding_wants() {
        let binding =
            serde_json::from_value(json!({"spec": {"clusters": [{"name": "east"}, {"name": "far"}]}})).unwrap();
        let excluded = Exclusions { clusters: ["far".to_owned()].into(), ..Exclusions::default() };
        let is_renamed = |cluster| DeletionCause::Unwanted(&binding, &excluded).renaming_in(cluster).is_some();
        assert_eq!(["east", "west", "far"].map(is_renamed), [true, false, false]);
        assert!(DeletionCause::BindingDeleted.renaming_in("east").is_none());
    }

    #[test]
    fn a_replaced_template_is_told_from_a_restored_one() {
        assert_eq!(outcome(Some(("t2", true)), Some("b1"), false), "go with the template");
        assert_eq!(outcome(Some(("t2", true)), None, true), "go with the template");
        assert_eq!(outcome(Some(("t2", true)), Some("b0"), true), "stay");
        assert_eq!(outcome(Some(("t2", true)), None, false), "stay");
        assert_eq!(outcome(None, Some("b0"), false), "stay");
    }
}
