//! Writes the claim on a template, and releases templates and bindings.

use std::sync::Arc;

use flotilla_api::{binding::Binding, keys, revision::TemplateRevision};
use flotilla_hub::Cached;
use flotilla_informer::{Error, Object};
use flotilla_runtime::{Outcome, Result};
use serde_json::{Value, json};

use super::WARN_AFTER;
use crate::{
    memory::RecentChanges,
    plan::{
        activation::DORMANT,
        binding,
        claim::{self, Claim},
        policy::spec_of,
        template::{Template, TemplateId},
    },
    state::Detector,
};

impl Detector {
    /// Leaves exactly `claim` and `dormant` on the template. Returns its new state if that took a write.
    pub(super) async fn write_claim(
        &self,
        object: &Object,
        template: &Template,
        claim: Option<&Claim>,
        dormant: Option<String>,
    ) -> Result<Option<Arc<Object>>> {
        let mut wanted = template.metadata.clone();
        claim::set(&mut wanted, claim);
        // A policy's finalizer outlasts its claims, so a claim by an id that no policy has came from a backup. Members'
        // copies are known by that id. Karmada's webhook gives a restored policy a new one.
        let holds_id = |old: &Claim| self.policy(&old.policy).is_some_and(|it| it.claim().as_ref() == Some(old));
        match template.claim.as_ref().filter(|old| Some(*old) != claim) {
            Some(old) if holds_id(old) => wanted.annotations.remove(keys::FORMER_POLICY_ID),
            Some(old) => wanted.annotations.insert(keys::FORMER_POLICY_ID.into(), old.id.clone()),
            None => None,
        };
        wanted.annotations.remove(DORMANT);
        wanted.annotations.extend(dormant.map(|hash| (DORMANT.to_owned(), hash)));
        if wanted == template.metadata {
            return Ok(None);
        }
        // `decode` cuts a very deep object short, which does no harm because only the difference is sent.
        let mut changed: Value = object.decode()?;
        for (field, map) in [("labels", wanted.labels), ("annotations", wanted.annotations)] {
            changed["metadata"][field] = json!((!map.is_empty()).then_some(map));
        }
        let mut written = self.cx.hub.patch_to(object, &changed).await;
        // The server's own message may quote the Secret.
        if let (Err(Error::Api { code, message, .. }), "Secret") = (&mut written, object.gvk().kind()) {
            *message = format!("the hub refused to update the Secret, with status {code}");
        }
        Ok(Some(written?))
    }

    /// Removes any claim from the template and then from its binding, so that its manifests lose theirs too. The
    /// binding, and so the workload, stays.
    pub(super) async fn release(&self, object: &Arc<Object>, template: &Template) -> Result<Outcome> {
        let object = self.write_claim(object, template, None, None).await?.unwrap_or_else(|| object.clone());
        self.memory.set_claimed(&template.id, None);
        let stored = self.find_binding(&template.id).filter(|stored| claim::has_policy_id(stored));
        let Some(stored) = stored else { return Ok(Outcome::Done) };
        let binding = stored.read()?;
        if binding::outlived_its_owner(&binding, template) {
            return self.drop_dead_claim(&template.id).await;
        }
        let resource = &binding.spec.resource;
        let is_comparable = resource.gvk() == *object.gvk() && resource.uid == object.uid() && !object.is_deleting();
        let revision = if is_comparable { Some(self.revision_of(&object, &object.decode()?).await?) } else { None };
        self.release_binding(&stored, revision.as_ref()).await
    }

    pub(super) async fn revision_of(&self, template: &Object, content: &Value) -> Result<TemplateRevision> {
        Ok(TemplateRevision::of(content, self.cx.hub.resource(template.gvk()).await?.serves_status))
    }

    /// Removes any claim from a binding.
    pub(super) async fn release_binding(
        &self,
        stored: &Cached<Binding>,
        revision: Option<&TemplateRevision>,
    ) -> Result<Outcome> {
        let former = Claim::on(stored).and_then(|claim| self.policy(&claim.policy));
        let former = former.map(|policy| spec_of(&policy.object)).transpose()?;
        stored.patch(&self.cx.hub, |binding| binding::release(binding, former.as_ref(), revision)).await?;
        Ok(Outcome::Done)
    }

    /// Removes the claim from a binding that does not follow its template, if its policy is gone or going.
    pub(super) async fn drop_dead_claim(&self, id: &TemplateId) -> Result<Outcome> {
        let Some(stored) = self.find_binding(id) else { return Ok(Outcome::Done) };
        let Some(claim) = Claim::on(&stored) else { return Ok(Outcome::Done) };
        if self.policy(&claim.policy).is_some_and(|policy| !policy.object.is_deleting()) {
            return Ok(Outcome::Done);
        }
        if !self.is_indexed_as_stored(&claim.policy).await? {
            return Ok(Outcome::Retry);
        }
        self.release_binding(&stored, None).await
    }

    /// The template is gone, and its binding is the garbage collector's to delete.
    ///
    /// The collector cannot do so once the owner's kind has vanished too. If this process saw that very owner being
    /// deleted, it steps in; that a kind is no longer served is no reason by itself.
    pub(super) async fn clean_up_after(&self, id: &TemplateId, recent: &mut RecentChanges) -> Result<Outcome> {
        *recent = RecentChanges { deletion: recent.deletion.take(), ..RecentChanges::default() };
        self.memory.set_claimed(id, None);
        let outcome = self.drop_dead_claim(id).await?;
        let stored = self.find_binding(id).filter(|stored| !stored.is_deleting());
        let binding = stored.as_ref().map(Cached::read).transpose()?.filter(|binding| {
            binding.metadata.controller().is_some_and(|owner| Some(&owner.uid) == recent.deletion.as_ref())
        });
        let Some((stored, binding)) = stored.zip(binding) else {
            recent.deletion = None;
            return Ok(outcome);
        };
        let is_certain = self.cx.hub.discovery().is_current(&binding.spec.resource.api_version);
        if !is_certain || self.served_version(id).is_some() {
            return Ok(Outcome::After(WARN_AFTER));
        }
        self.cx.hub.delete(&stored).await?;
        Ok(Outcome::Done)
    }
}
