//! Applies a policy to a template: the claim, then the binding.

use std::sync::Arc;

use flotilla_api::{
    Gvk, ObjectKey,
    binding::SchedulePriority,
    policy::{ActivationPreference, PropagationSpec},
};
use flotilla_informer::Object;
use flotilla_interpreter::Operation;
use flotilla_runtime::{Gate, Outcome};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Detector,
    bindings::Stored,
    memory::Seen,
    policies::{PATIENCE, is_overlong},
};
use crate::{
    Hub, Template,
    activation::{self, Activation, Lazy},
    binding::{Binding, Demand, Wishes},
    choice::Title,
    claim::Claim,
    error::Error,
    metrics,
    policy::{Match, Moment, spec_of},
};

/// A template and the policy that was chosen for it.
pub(super) struct Pass {
    pub(super) object: Arc<Object>,
    pub(super) template: Template,
    pub(super) found: Match,
    pub(super) claim: Claim,
    pub(super) title: Title,
    /// How many policy changes the choice knew of.
    pub(super) policy_changes: u64,
}

impl Detector {
    /// Clears `seen` once the binding reflects it.
    pub(super) async fn apply(&self, mut pass: Pass, seen: &mut Seen) -> Result<Outcome, Error> {
        let stored = self.read_binding(&pass.template.id)?;
        let own = stored.as_ref().filter(|stored| !stored.binding.outlived_its_owner(&pass.template));
        if !self.switch_version(&mut pass, own.map(|own| &own.binding)).await? {
            return Ok(Outcome::Retry);
        }
        let spec = spec_of(&pass.found.policy.object)?;
        if let Activation::Later(dormant) = self.activation(&pass, &spec, own.map(|own| &own.binding), seen)? {
            self.claim(&mut pass, dormant).await?;
            *seen = Seen::default();
            return self.keep_only_claim(stored, &pass).await;
        }
        // Should the rest fail, the claim's write must not make the next pass take a lazy policy for dormant.
        seen.edit = true;
        let is_fresh = self.claim(&mut pass, None).await?;

        let is_in_the_way = stored.is_some() && own.is_none_or(|own| own.object.is_deleting());
        if is_in_the_way {
            return self.wait_for_collector(stored, &pass).await;
        }
        // Both are what a deletion of the template looks like until its own watch catches up.
        let is_missing_or_orphaned = own.is_none_or(|own| own.binding.metadata.controller().is_none());
        let is_deleting = pass.template.metadata.is_deleting();
        if is_missing_or_orphaned && !is_deleting && !is_fresh && !self.is_alive(&pass.object).await? {
            return Ok(Outcome::Done);
        }
        if own.is_some() || !is_deleting {
            self.bind(&pass, spec, own, seen).await?;
        }
        *seen = Seen::default();
        Ok(Outcome::Done)
    }

    /// Reads the template in a version that the policy selects, the binding's if possible.
    /// Returns false if it has changed since the choice.
    async fn switch_version(&self, pass: &mut Pass, binding: Option<&Binding>) -> Result<bool, Error> {
        let is_selected = |gvk: &Gvk| pass.found.policy.matches(&pass.template).any(|it| it.selector().gvk() == *gvk);
        let in_use = binding.map(|binding| binding.spec.resource.gvk());
        let gvk = in_use.filter(|gvk| is_selected(gvk) && self.propagates(gvk));
        let gvk = gvk.unwrap_or_else(|| pass.found.selector().gvk());
        if *pass.object.gvk() == gvk {
            return Ok(true);
        }
        let is_same = |other: &Arc<Object>| other.resource_version() == pass.object.resource_version();
        let watched = self.watches.matching(|watched| *watched == gvk).pop();
        let other = match watched.and_then(|claims| claims.store().get(pass.object.key()).found()).filter(is_same) {
            Some(cached) => Some(cached),
            None => self.cx.hub.get(&gvk, pass.object.key()).await?.filter(is_same),
        };
        let Some(other) = other else { return Ok(false) };
        pass.object = other;
        Ok(true)
    }

    fn activation(
        &self,
        pass: &Pass,
        spec: &PropagationSpec,
        binding: Option<&Binding>,
        seen: &Seen,
    ) -> Result<Activation, Error> {
        if spec.activation_preference != Some(ActivationPreference::Lazy) {
            return Ok(Activation::Now);
        }
        let lazy = Lazy {
            template: &pass.template,
            authored: activation::authored(pass.object.to_value()?),
            binding,
            policy: &pass.found.policy,
            claim: &pass.claim,
            seen_edit: seen.edit,
            standalone: self.cx.standalone,
        };
        Ok(lazy.activation())
    }

    /// Puts the claim on the template, and returns whether that took a write.
    async fn claim(&self, pass: &mut Pass, dormant: Option<String>) -> Result<bool, Error> {
        let written = self.mark(&pass.object, &pass.template, Some(&pass.claim), dormant).await;
        if let Title::Preempts(former) = &pass.title {
            metrics::preempted(written.is_ok());
            let (events, policy) = (&self.cx.events, &pass.found.policy);
            match &written {
                Ok(_) => events.normal(&pass.object, "PreemptPolicySucceed", format!("{policy} preempted {former}")),
                Err(error) if error.is_race() => {}
                Err(error) => {
                    let message = format!("{policy} cannot preempt {former}: {error}");
                    events.warning(&pass.object, "PreemptPolicyFailed", message);
                }
            }
        }
        let Some(object) = written? else { return Ok(false) };
        let moment = Moment { stored: object.resource_version().parse().ok(), seen: pass.policy_changes };
        self.memory.set_claimed(&pass.template.id, matches!(pass.title, Title::Best).then_some(moment));
        (pass.template, pass.object) = (Template::read(&object)?, object);
        Ok(true)
    }

    /// The binding does not follow the policy for now, but must not keep another's claim.
    async fn keep_only_claim(&self, stored: Option<Stored>, pass: &Pass) -> Result<Outcome, Error> {
        match stored {
            Some(stored) if stored.binding.outlived_its_owner(&pass.template) => {
                self.drop_dead_claim(&pass.template.id).await
            }
            Some(stored) if stored.binding.claim().as_ref() != Some(&pass.claim) => self.unmark(&stored, None).await,
            _ => Ok(Outcome::Done),
        }
    }

    async fn wait_for_collector(&self, stored: Option<Stored>, pass: &Pass) -> Result<Outcome, Error> {
        if pass.template.metadata.is_deleting() {
            return self.keep_only_claim(stored, pass).await;
        }
        if let Some(Stored { object, binding }) = &stored
            && is_overlong(binding.metadata.deletion_timestamp.or(pass.template.metadata.creation_timestamp))
        {
            let awaited = if object.is_deleting() { "its finalizers" } else { "the hub's garbage collector" };
            self.cx.events.warning(&pass.object, "ApplyPolicyFailed", format!("the earlier {object} awaits {awaited}"));
        }
        let outcome = self.keep_only_claim(stored, pass).await?;
        Ok(if outcome == Outcome::Done { Outcome::After(PATIENCE) } else { outcome })
    }

    async fn is_alive(&self, template: &Object) -> Result<bool, Error> {
        let live = self.cx.hub.get(template.gvk(), template.key()).await?;
        Ok(live.is_some_and(|live| live.uid() == template.uid() && !live.is_deleting()))
    }

    async fn bind(&self, pass: &Pass, policy: PropagationSpec, own: Option<&Stored>, seen: &Seen) -> Result<(), Error> {
        let (gvk, value) = (pass.object.gvk(), pass.object.to_value()?);
        let wishes = Wishes {
            template: &pass.template,
            gvk,
            revision: self.revision_of(gvk, &value).await?,
            claim: &pass.claim,
            demand: self.demand(gvk, &value).await?,
            priority: self.schedule_priority(&policy, &pass.template).await?,
            records_groups: self.cx.settings.enabled(Gate::WorkloadAffinity),
            policy,
        };
        match own {
            Some(own) => self.update(own, &own.binding.following(&wishes, seen.change)).await,
            None => {
                let mut binding = Binding::new(self.free_binding_name(&pass.template.id)?, &wishes);
                seen.predecessor.iter().for_each(|predecessor| predecessor.hand_over(&mut binding));
                Ok(self.cx.hub.create(&serde_json::to_value(binding)?).await.map(drop)?)
            }
        }
    }

    async fn demand(&self, gvk: &Gvk, template: &Value) -> Result<Demand, Error> {
        if self.cx.settings.enabled(Gate::MultiplePodTemplatesScheduling)
            && self.interpreter.has_hook(gvk, Operation::InterpretComponent)
        {
            let components = self.interpreter.components(template).await.map_err(Error::Components)?;
            return Ok(Demand { components: components.unwrap_or_default(), ..Demand::default() });
        }
        let Some(replicas) = self.interpreter.replicas(template).await.map_err(Error::Replicas)? else {
            return Ok(Demand::default());
        };
        Ok(Demand { replicas: replicas.count, requirements: replicas.requirements, components: Vec::new() })
    }

    async fn schedule_priority(
        &self,
        policy: &PropagationSpec,
        template: &Template,
    ) -> Result<Option<SchedulePriority>, Error> {
        #[derive(Deserialize)]
        struct PriorityClass {
            #[serde(default)]
            value: i32,
        }
        let classes = self.priority_classes.as_ref().filter(|_| !template.id.key.namespace().is_empty());
        let Some((classes, wanted)) = classes.zip(policy.schedule_priority.as_ref()) else { return Ok(None) };
        if wanted.priority_class_source != "KubePriorityClass" {
            return Err(Error::PrioritySource(wanted.priority_class_source.clone()));
        }
        let class = classes.lookup(&ObjectKey::global(&wanted.priority_class_name)).await.found();
        let class = class.ok_or_else(|| Error::PriorityClass(wanted.priority_class_name.clone()))?;
        Ok(Some(SchedulePriority { priority: class.decode::<PriorityClass>()?.value }))
    }
}
