//! One pass over a template: choose its policy, then claim or release it.

use std::{sync::Arc, time::Instant};

use flotilla_api::{Gvk, ObjectKey, ObjectMeta, keys};
use flotilla_informer::{Lookup, Object};
use flotilla_runtime::Outcome;
use serde::Serialize;

use super::{
    Detector,
    binder::Pass,
    memory::{Claiming, Seen},
};
use crate::{
    Obstacle, Template,
    activation::DORMANT,
    choice::{Choice, Title, choose},
    claim::{self, Claim},
    edit::to_patch,
    error::Error,
    metrics,
    policy::Match,
    template::TemplateId,
};

impl Detector {
    pub(super) async fn reconcile_template(self: Arc<Self>, id: TemplateId) -> Result<Outcome, Error> {
        self.informed().await;
        // Taken before the caches are read, so that they show at least what was seen.
        let mut seen = self.memory.take(&id);
        let result = match self.find_template(&id).await {
            Ok(Some(object)) => self.settle(&object, &mut seen).await.inspect_err(|error| self.report(&object, error)),
            Ok(None) => self.clean_up_after(&id, &mut seen).await,
            Err(error) => Err(error),
        };
        self.memory.note(&id, seen);
        result
    }

    /// The newest state of the template in any version.
    async fn find_template(&self, id: &TemplateId) -> Result<Option<Arc<Object>>, Error> {
        let (mut newest, mut is_absent) = (None::<Arc<Object>>, false);
        for claims in self.watches.matching(|gvk| id.is_a(gvk)) {
            match claims.store().lookup(&id.key).await {
                Lookup::Found(found)
                    if newest.as_ref().is_none_or(|old| old.is_older_than(found.resource_version())) =>
                {
                    newest = Some(found);
                }
                Lookup::Absent => is_absent = true,
                Lookup::Found(_) | Lookup::Unknown => {}
            }
        }
        if newest.is_some() || is_absent || self.find_binding(id).is_none_or(|binding| !claim::is_marked(&binding)) {
            return Ok(newest);
        }
        // A binding has a claim, and no cache covers its template.
        match self.served_version(id) {
            Some(gvk) => Ok(self.cx.hub.get(&gvk, &id.key).await?),
            None => Ok(None),
        }
    }

    pub(super) fn served_version(&self, id: &TemplateId) -> Option<Arc<Gvk>> {
        let served = self.cx.hub.discovery().preferred_resources();
        served.into_iter().find(|resource| id.is_a(&resource.gvk)).map(|resource| resource.gvk.clone())
    }

    /// Clears `seen` unless what it holds is still to be acted on.
    async fn settle(&self, object: &Arc<Object>, seen: &mut Seen) -> Result<Outcome, Error> {
        let template = Template::read(object)?;
        self.report_finalizers(&template.id, object).await?;
        let (choice, policy_changes, _claiming) = self.decide(&template);
        let keeps_claim = matches!(choice, Choice::Frozen(..) | Choice::Bound(_, _, Title::Holder));
        if let Some(claim) = template.claim.as_ref().filter(|_| !keeps_claim)
            && !self.is_known_as_stored(&claim.policy).await?
        {
            return Ok(Outcome::Retry);
        }
        match choice {
            Choice::Nobody => {
                *seen = Seen::default();
                self.release(object, &template).await
            }
            Choice::Waiting(found, obstacle) => {
                self.report_obstacle(object, &found, &obstacle);
                self.release(object, &template).await
            }
            Choice::Frozen(found, obstacle) => {
                self.report_obstacle(object, &found, &obstacle);
                self.drop_dead_claim(&template.id).await
            }
            Choice::Bound(found, claim, title) => {
                let started = Instant::now();
                let pass = Pass { object: object.clone(), template, found, claim, title, policy_changes };
                let result = self.apply(pass, seen).await;
                metrics::applied(started, result.is_ok());
                result
            }
        }
    }

    /// The claim is announced under the index's lock, so a policy that terminates cannot miss it.
    fn decide(&self, template: &Template) -> (Choice, u64, Option<Claiming<'_>>) {
        let (started, policies) = (Instant::now(), self.policies.read());
        let choice = choose(template, &policies, self, self.memory.claimed(&template.id));
        let Choice::Bound(found, _, title) = &choice else { return (choice, policies.changes(), None) };
        if matches!(title, Title::Best) {
            metrics::matched(started);
        }
        let claiming = self.memory.start_claiming(&template.id, found.policy.key());
        (choice, policies.changes(), Some(claiming))
    }

    /// Whether the index tells the truth about a policy that is about to lose a claim. A deletion cannot be revoked.
    pub(super) async fn is_known_as_stored(&self, key: &ObjectKey) -> Result<bool, Error> {
        let known = self.policies.read().get(key).map(|policy| policy.object.clone());
        if known.as_ref().is_some_and(|policy| policy.is_deleting()) {
            return Ok(true);
        }
        let stored = match self.cx.hub.get(self.policy_stores.of(key).gvk(), key).await {
            // The marks name something that no policy can be called.
            Err(flotilla_informer::Error::BadRequest(_)) => None,
            other => other?,
        };
        Ok(stored.as_deref().map(Object::resource_version) == known.as_deref().map(Object::resource_version))
    }

    /// The other obstacles pass by themselves or were asked for.
    fn report_obstacle(&self, template: &Object, found: &Match, obstacle: &Obstacle) {
        if matches!(obstacle, Obstacle::MissingOverride(_)) {
            self.cx.events.warning(template, "ApplyPolicyFailed", format!("{}: {obstacle}", found.policy));
        }
    }

    /// Removes all marks from the template and then from its binding. The binding, and so the workload, stays.
    async fn release(&self, object: &Arc<Object>, template: &Template) -> Result<Outcome, Error> {
        let released = self.mark(object, template, None, None).await?;
        self.memory.set_claimed(&template.id, None);
        self.release_binding_of(template, released.as_ref().unwrap_or(object)).await
    }

    /// Leaves exactly `claim` and `dormant` on the template. Returns its new state if that took a write.
    pub(super) async fn mark(
        &self,
        object: &Object,
        template: &Template,
        claim: Option<&Claim>,
        dormant: Option<String>,
    ) -> Result<Option<Arc<Object>>, Error> {
        #[derive(PartialEq, Serialize)]
        struct View<'a> {
            metadata: &'a ObjectMeta,
        }
        let mut wanted = template.metadata.clone();
        claim::set(&mut wanted, claim);
        // A policy's finalizer outlasts its claims, so a claim by an id that no policy has came from a backup. Members'
        // copies are known by that id. Karmada's webhook gives a restored policy a new one.
        let holds_id =
            |old: &Claim| self.policies.read().get(&old.policy).is_some_and(|it| it.claim().as_ref() == Some(old));
        match template.claim.as_ref().filter(|old| Some(*old) != claim) {
            Some(old) if holds_id(old) => wanted.annotations.remove(keys::FORMER_POLICY_ID),
            Some(old) => wanted.annotations.insert(keys::FORMER_POLICY_ID.into(), old.id.clone()),
            None => None,
        };
        wanted.annotations.remove(DORMANT);
        wanted.annotations.extend(dormant.map(|hash| (DORMANT.to_owned(), hash)));
        let Some(marked) = to_patch(object, &View { metadata: &template.metadata }, &View { metadata: &wanted })?
        else {
            return Ok(None);
        };
        self.cx.hub.patch_to(object, &marked).await.map(Some).map_err(|error| Error::writing(object, error))
    }
}
