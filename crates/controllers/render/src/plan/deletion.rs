//! Whether the Works of a binding go with it. They do only if that was asked for.

use flotilla_api::{
    binding::{Binding, FULLY_APPLIED},
    conditions, keys,
    work::Work,
};
use flotilla_hub::Cached;
use flotilla_informer::Object;

/// Why a binding's Works go.
#[derive(Clone, Copy)]
pub(crate) enum DeletionCause<'a> {
    TemplateDeleted,
    /// Somebody deleted a binding that no policy or workload would make again.
    BindingDeleted,
    /// The binding no longer asks for them.
    Unwanted(&'a Binding),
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
    fn a_replaced_template_is_told_from_a_restored_one() {
        assert_eq!(outcome(Some(("t2", true)), Some("b1"), false), "go with the template");
        assert_eq!(outcome(Some(("t2", true)), None, true), "go with the template");
        assert_eq!(outcome(Some(("t2", true)), Some("b0"), true), "stay");
        assert_eq!(outcome(Some(("t2", true)), None, false), "stay");
        assert_eq!(outcome(None, Some("b0"), false), "stay");
    }
}
