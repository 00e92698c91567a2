//! Finds a template's binding, and takes claims off it.

use std::sync::Arc;

use flotilla_api::{Gvk, ObjectKey, revision::TemplateRevision};
use flotilla_informer::Object;
use flotilla_runtime::Outcome;
use serde_json::Value;

use super::{Detector, memory::Seen, policies::PATIENCE};
use crate::{
    Template,
    binding::{self, Binding},
    claim,
    edit::edited,
    error::Error,
    policy::spec_of,
    template::TemplateId,
};

/// A cached binding, decoded.
pub(super) struct Stored {
    pub(super) object: Arc<Object>,
    pub(super) binding: Binding,
}

impl Detector {
    fn binding_named(&self, id: &TemplateId, name: &str) -> Option<Arc<Object>> {
        self.bindings.of(&id.key).store().get(&ObjectKey::new(id.key.namespace(), name)).found()
    }

    /// The binding of the template, or of an earlier one of that name.
    pub(super) fn find_binding(&self, id: &TemplateId) -> Option<Arc<Object>> {
        let named = binding::possible_names(id).map(|name| self.binding_named(id, &name));
        named.into_iter().flatten().find(|binding| binding::subject(binding).as_ref() == Some(id))
    }

    pub(super) fn read_binding(&self, id: &TemplateId) -> Result<Option<Stored>, Error> {
        self.find_binding(id).map(|object| Ok(Stored { binding: object.decode()?, object })).transpose()
    }

    pub(super) fn free_binding_name(&self, id: &TemplateId) -> Result<String, Error> {
        let [usual, alternative] = binding::possible_names(id);
        // Should the template's own binding have come meanwhile, the hub must refuse a second.
        let is_free = |name: &&String| {
            self.binding_named(id, name).is_none_or(|binding| binding::subject(&binding).as_ref() == Some(id))
        };
        let free = [&usual, &alternative].into_iter().find(is_free).cloned();
        free.ok_or(Error::NamesTaken(usual, alternative))
    }

    pub(super) async fn revision_of(&self, gvk: &Gvk, template: &Value) -> Result<TemplateRevision, Error> {
        Ok(TemplateRevision::of(template, self.cx.hub.resource(gvk).await?.serves_status))
    }

    pub(super) async fn update(&self, stored: &Stored, wanted: &Binding) -> Result<(), Error> {
        if let Some(changed) = edited(&stored.object, &stored.binding, wanted)? {
            self.cx.hub.replace(&changed).await?;
        }
        Ok(())
    }

    /// Takes the claim off the binding of a template that has none, so that its manifests lose theirs too.
    pub(super) async fn release_binding_of(&self, template: &Template, object: &Object) -> Result<Outcome, Error> {
        let stored = self.read_binding(&template.id)?.filter(|stored| claim::is_marked(&stored.object));
        let Some(stored) = stored else { return Ok(Outcome::Done) };
        if stored.binding.outlived_its_owner(template) {
            return self.drop_dead_claim(&template.id).await;
        }
        let resource = &stored.binding.spec.resource;
        let is_comparable = resource.gvk() == *object.gvk() && resource.uid == object.uid() && !object.is_deleting();
        let revision =
            if is_comparable { Some(self.revision_of(object.gvk(), &object.decode()?).await?) } else { None };
        self.unmark(&stored, revision.as_ref()).await
    }

    /// Takes any claim off a binding.
    pub(super) async fn unmark(&self, stored: &Stored, revision: Option<&TemplateRevision>) -> Result<Outcome, Error> {
        let former = stored.binding.claim().and_then(|claim| self.policies.read().get(&claim.policy).cloned());
        let last_wishes = former.map(|policy| spec_of(&policy.object)).transpose()?;
        self.update(stored, &stored.binding.released(last_wishes.as_ref(), revision)).await?;
        Ok(Outcome::Done)
    }

    /// Takes the claim off a binding that nothing else tends, if its policy is gone or going.
    pub(super) async fn drop_dead_claim(&self, id: &TemplateId) -> Result<Outcome, Error> {
        let Some(stored) = self.read_binding(id)? else { return Ok(Outcome::Done) };
        let Some(claim) = stored.binding.claim() else { return Ok(Outcome::Done) };
        if self.policies.read().get(&claim.policy).is_some_and(|policy| !policy.object.is_deleting()) {
            return Ok(Outcome::Done);
        }
        if !self.is_known_as_stored(&claim.policy).await? {
            return Ok(Outcome::Retry);
        }
        self.unmark(&stored, None).await
    }

    /// The template is gone, and its binding is the garbage collector's to delete.
    ///
    /// The collector cannot do so once the owner's kind has vanished too. If this process saw that very owner being
    /// deleted, it steps in; that a kind is no longer served is no reason by itself.
    pub(super) async fn clean_up_after(&self, id: &TemplateId, seen: &mut Seen) -> Result<Outcome, Error> {
        *seen = Seen { deletion: seen.deletion.take(), ..Seen::default() };
        self.memory.set_claimed(id, None);
        let outcome = self.drop_dead_claim(id).await?;
        let doomed = self.read_binding(id)?.filter(|Stored { object, binding }| {
            let owner = binding.metadata.controller();
            !object.is_deleting() && owner.is_some_and(|owner| Some(&owner.uid) == seen.deletion.as_ref())
        });
        let Some(doomed) = doomed else {
            seen.deletion = None;
            return Ok(outcome);
        };
        let is_certain = self.cx.hub.discovery().is_current(&doomed.binding.spec.resource.api_version);
        if !is_certain || self.served_version(id).is_some() {
            return Ok(Outcome::After(PATIENCE));
        }
        self.cx.hub.delete(&doomed.object).await?;
        Ok(Outcome::Done)
    }
}
