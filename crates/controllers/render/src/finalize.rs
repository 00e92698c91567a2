//! Decides what becomes of the Works of a binding that goes. They go with it only if that was asked for.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{
    ObjectKey, ObjectMeta,
    binding::{Binding, FULLY_APPLIED, ObjectReference},
    conditions, keys,
};
use flotilla_hub::preserve::{self, PreserveByCluster};
use flotilla_informer::Object;
use flotilla_runtime::Outcome;
use flotilla_work::{WorkView, is_being_uninstalled, read_template, template_of};
use serde_json::json;

use crate::{
    controller::{Controller, Error},
    retire::Cause,
    works::{self, Draft},
};

/// How often Works without a binding look for their template, of whose deletion nothing else would tell.
const TEMPLATE_POLL: Duration = Duration::from_secs(30);
/// How long a restored Work with neither binding nor template is left alone, as the restore may be about to bring them.
const RESTORE_GRACE: Duration = Duration::from_secs(90);

impl Controller {
    /// Retires the Works of a terminating binding, or leaves them to its successor. Does not wait for the members.
    pub(crate) async fn finalize(
        &self,
        stored: &Object,
        binding: &Binding,
        works: &[Arc<Object>],
    ) -> Result<Outcome, Error> {
        if !works.is_empty() {
            let template = read_template(&self.cx.hub, &binding.spec.resource).await?;
            match cause(binding, template.as_deref(), works) {
                Some(Cause::BindingDeleted) if is_being_uninstalled(&self.cx.hub, stored).await? => {}
                Some(cause) => self.retire_all(binding, works, cause).await?,
                None => {}
            }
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

    async fn retire_all(&self, binding: &Binding, works: &[Arc<Object>], cause: Cause<'_>) -> Result<(), Error> {
        let wish = match preserve::of_policy(&self.cx.hub, &binding.metadata).await? {
            None if binding.spec.placement.is_none() => self.wish_of_parents(binding).await?,
            wish => wish,
        };
        let wish = wish.or(binding.spec.preserve_resources_on_deletion);
        let (parting, targets) = (PreserveByCluster::of(&binding.metadata), binding.spec.expected_clusters());
        let wish_for = |cluster: &str| parting.get(cluster).filter(|_| !targets.contains(cluster)).or(wish);
        self.retire(&binding.metadata.key(), works, cause, wish_for).await
    }

    /// Retires the Works of a binding that is gone, once their template is gone too.
    pub(crate) async fn clean_up_after(&self, key: &ObjectKey) -> Result<Outcome, Error> {
        let mut works = self.caches.works_of(key, "");
        works.retain(|work| !work.is_deleting());
        let Some(work) = works.first() else {
            self.restored.lock().remove(key);
            return Ok(Outcome::Done);
        };
        if self.cx.hub.get(&Binding::gvk(key.namespace()), key).await?.is_some() {
            return Ok(Outcome::Retry);
        }
        if let Some(template) = template_of(&WorkView::outline(work)?)
            && let Some(live) = read_template(&self.cx.hub, &template).await?
        {
            // With the UID from before a restore, a later unjoin would take the template for deleted.
            let template = ObjectReference { uid: live.uid().to_owned(), ..template };
            for work in &works {
                let mut draft = Draft::update(work.decode()?);
                draft.record_template(&template);
                match work.label(keys::LEFT_BEHIND) {
                    Some(_) => self.leave_behind(key, work, draft, Cause::BindingDeleted, None).await?,
                    None => drop(self.store(work, draft).await?),
                }
            }
            return Ok(Outcome::After(TEMPLATE_POLL));
        }
        let restored = self.restored.lock().get(key).map(Instant::elapsed);
        if let Some(wait) = restored.and_then(|since| RESTORE_GRACE.checked_sub(since)) {
            return Ok(Outcome::After(wait.min(TEMPLATE_POLL)));
        }
        // The manifest has inherited the template's claim.
        let work = work.decode()?;
        let marks = works::manifest_of(&work).and_then(|manifest| manifest.get("metadata")).cloned();
        let marks: ObjectMeta = marks.and_then(|marks| serde_json::from_value(marks).ok()).unwrap_or_default();
        let wish = preserve::of_policy(&self.cx.hub, &marks).await?;
        self.retire(key, &works, Cause::TemplateDeleted, |_| wish).await.map(|()| Outcome::Done)
    }

    /// Whether any workload that needs this dependency is to be preserved; `None` if none of them is known.
    async fn wish_of_parents(&self, binding: &Binding) -> Result<Option<bool>, Error> {
        let mut wish = None;
        for parent in &binding.spec.required_by {
            let Some(parent) = self.caches.bindings.get(&ObjectKey::new(&parent.namespace, &parent.name)).found()
            else {
                continue;
            };
            wish = Some(preserve::of_binding(&self.cx.hub, &parent.decode()?).await?);
            if wish == Some(true) {
                break;
            }
        }
        Ok(wish)
    }
}

/// Why the Works of a terminating binding go; `None` if they stay. `template` is the object that has its template's name.
fn cause(binding: &Binding, template: Option<&Object>, works: &[Arc<Object>]) -> Option<Cause<'static>> {
    let is_same = |template: &&Object| ["", template.uid()].contains(&binding.spec.resource.uid.as_str());
    match template.filter(is_same) {
        Some(template) => {
            let is_claimed =
                template.label(keys::POLICY_ID).or_else(|| template.label(keys::CLUSTER_POLICY_ID)).is_some();
            (!is_claimed && binding.spec.required_by.is_empty()).then_some(Cause::BindingDeleted)
        }
        None => (!was_restored(binding, works)).then_some(Cause::TemplateDeleted),
    }
}

/// A restored template and a replaced one both have a new UID. But only a restore gives the binding a new UID too.
/// Works that do not name their binding's UID leave it to the status, which a restore drops.
pub(crate) fn was_restored(binding: &Binding, works: &[Arc<Object>]) -> bool {
    let recorded: Vec<_> = works.iter().filter_map(|work| work.annotation(keys::BINDING_UID)).collect();
    match recorded.is_empty() {
        true => conditions::find(&binding.status.conditions, FULLY_APPLIED).is_none(),
        false => !recorded.contains(&binding.metadata.uid),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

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
        let works = [object(json!({"name": "w", "annotations": annotations}))];
        match cause(&serde_json::from_value(binding).unwrap(), template.as_deref(), &works) {
            None => "stay",
            Some(Cause::BindingDeleted) => "go with the binding",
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
