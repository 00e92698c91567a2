//! Applies a policy to a template: the claim, then the binding.

use std::sync::Arc;

use flotilla_api::{
    Gvk, ObjectKey,
    binding::{Binding, SchedulePriority},
    policy::{ActivationPreference, PropagationSpec},
};
use flotilla_hub::Cached;
use flotilla_informer::Object;
use flotilla_interpreter::Operation;
use flotilla_runtime::{Error, Gate, Outcome, Result, ResultExt};
use serde::Deserialize;
use serde_json::Value;

use super::report::{APPLY_FAILED, WARN_AFTER, is_overlong};
use crate::{
    memory::RecentChanges,
    metrics,
    plan::{
        activation::{self, Activation, Lazy},
        binding::{self, Demand, DesiredBinding},
        choice::{ClaimBasis, Hub},
        claim::Claim,
        policy::{Match, Moment, spec_of},
        predecessor,
        template::{Template, TemplateId},
    },
    state::Detector,
};

/// A template and the policy that was chosen for it.
pub(super) struct Decision {
    pub(super) object: Arc<Object>,
    pub(super) template: Template,
    pub(super) found: Match,
    pub(super) claim: Claim,
    pub(super) basis: ClaimBasis,
    /// How many policy changes the choice knew of.
    pub(super) policy_changes: u64,
}

impl Detector {
    /// Clears `recent` once the binding reflects it.
    pub(super) async fn apply(&self, mut decision: Decision, recent: &mut RecentChanges) -> Result<Outcome> {
        let stored = self.find_binding(&decision.template.id);
        let own = stored.as_ref().map(Cached::read).transpose()?;
        let own = own.filter(|binding| !binding::outlived_its_owner(binding, &decision.template));
        if !self.switch_version(&mut decision, own.as_ref()).await? {
            return Ok(Outcome::Retry);
        }
        let spec = spec_of(&decision.found.policy.object)?;
        if let Activation::Later(dormant) = self.activation(&decision, &spec, own.as_ref(), recent)? {
            self.claim(&mut decision, dormant).await?;
            *recent = RecentChanges::default();
            let Some(stored) = stored else { return Ok(Outcome::Done) };
            return self.drop_other_claim(&stored, &decision).await;
        }
        // Should the rest fail, the claim's write must not make the next reconcile take a lazy policy for dormant.
        recent.edit = true;
        let is_fresh = self.claim(&mut decision, None).await?;

        if let Some(in_the_way) = stored.as_ref().filter(|stored| own.is_none() || stored.is_deleting()) {
            return self.wait_for_collector(in_the_way, &decision).await;
        }
        // Both are what a deletion of the template looks like until its own watch catches up.
        let is_missing_or_orphaned = own.as_ref().is_none_or(|own| own.metadata.controller().is_none());
        let is_deleting = decision.template.metadata.is_deleting();
        if is_missing_or_orphaned && !is_deleting && !is_fresh && !self.is_alive(&decision.object).await? {
            return Ok(Outcome::Done);
        }
        if own.is_some() || !is_deleting {
            self.bind(&decision, spec, stored.zip(own), recent).await?;
        }
        *recent = RecentChanges::default();
        Ok(Outcome::Done)
    }

    /// Reads the template in a version that the policy selects, the binding's if possible.
    /// Returns false if it has changed since the choice.
    async fn switch_version(&self, decision: &mut Decision, binding: Option<&Binding>) -> Result<bool> {
        let is_selected =
            |gvk: &Gvk| decision.found.policy.matches(&decision.template).any(|it| it.selector().gvk() == *gvk);
        let in_use = binding.map(|binding| binding.spec.resource.gvk());
        let gvk = in_use.filter(|gvk| is_selected(gvk) && self.propagates(gvk));
        let gvk = gvk.unwrap_or_else(|| decision.found.selector().gvk());
        if *decision.object.gvk() == gvk {
            return Ok(true);
        }
        let is_same = |other: &Arc<Object>| other.resource_version() == decision.object.resource_version();
        let watched = self.kinds.matching(|watched| *watched == gvk).pop();
        let other = match watched.and_then(|claims| claims.store.get(decision.object.key()).found()).filter(is_same) {
            Some(cached) => Some(cached),
            None => self.cx.hub.get(&gvk, decision.object.key()).await?.filter(is_same),
        };
        let Some(other) = other else { return Ok(false) };
        decision.object = other;
        Ok(true)
    }

    fn activation(
        &self,
        decision: &Decision,
        spec: &PropagationSpec,
        binding: Option<&Binding>,
        recent: &RecentChanges,
    ) -> Result<Activation> {
        if spec.activation_preference != Some(ActivationPreference::Lazy) {
            return Ok(Activation::Now);
        }
        let lazy = Lazy {
            template: &decision.template,
            authored: activation::authored(decision.object.to_value()?),
            binding,
            policy: &decision.found.policy,
            claim: &decision.claim,
            seen_edit: recent.edit,
            standalone: self.cx.standalone,
        };
        Ok(lazy.activation())
    }

    /// Puts the claim on the template, and returns whether that took a write.
    async fn claim(&self, decision: &mut Decision, dormant: Option<String>) -> Result<bool> {
        let written = self.write_claim(&decision.object, &decision.template, Some(&decision.claim), dormant).await;
        if let ClaimBasis::Preempts(former) = &decision.basis {
            metrics::preempted(written.is_ok());
            let (events, policy) = (&self.cx.events, &decision.found.policy);
            match &written {
                Ok(_) => {
                    events.normal(&decision.object, "PreemptPolicySucceed", format!("{policy} preempted {former}"))
                }
                Err(error) if error.is_transient() => {}
                Err(error) => {
                    let message = format!("{policy} cannot preempt {former}: {error}");
                    events.warning(&decision.object, "PreemptPolicyFailed", message);
                }
            }
        }
        let Some(object) = written? else { return Ok(false) };
        let moment = Moment { stored: object.resource_version().parse().ok(), seen: decision.policy_changes };
        self.memory.set_claimed(&decision.template.id, matches!(decision.basis, ClaimBasis::Best).then_some(moment));
        (decision.template, decision.object) = (Template::read(&object)?, object);
        Ok(true)
    }

    /// The binding does not follow the policy for now, but must not keep another's claim.
    async fn drop_other_claim(&self, stored: &Cached<Binding>, decision: &Decision) -> Result<Outcome> {
        if binding::outlived_its_owner(&stored.read()?, &decision.template) {
            self.drop_dead_claim(&decision.template.id).await
        } else if Claim::on(stored).as_ref() != Some(&decision.claim) {
            self.release_binding(stored, None).await
        } else {
            Ok(Outcome::Done)
        }
    }

    async fn wait_for_collector(&self, stored: &Cached<Binding>, decision: &Decision) -> Result<Outcome> {
        let template = &decision.template.metadata;
        if template.is_deleting() {
            return self.drop_other_claim(stored, decision).await;
        }
        if is_overlong(stored.read()?.metadata.deletion_timestamp.or(template.creation_timestamp)) {
            let awaited = if stored.is_deleting() { "its finalizers" } else { "the hub's garbage collector" };
            self.cx.events.warning(
                &decision.object,
                APPLY_FAILED,
                format!("the earlier {} awaits {awaited}", **stored),
            );
        }
        let outcome = self.drop_other_claim(stored, decision).await?;
        Ok(if outcome == Outcome::Done { Outcome::After(WARN_AFTER) } else { outcome })
    }

    async fn is_alive(&self, template: &Object) -> Result<bool> {
        let live = self.cx.hub.get(template.gvk(), template.key()).await?;
        Ok(live.is_some_and(|live| live.uid() == template.uid() && !live.is_deleting()))
    }

    async fn bind(
        &self,
        decision: &Decision,
        policy: PropagationSpec,
        own: Option<(Cached<Binding>, Binding)>,
        recent: &RecentChanges,
    ) -> Result<()> {
        let (gvk, value) = (decision.object.gvk(), decision.object.to_value()?);
        let desired = DesiredBinding {
            template: &decision.template,
            gvk,
            revision: self.revision_of(&decision.object, &value).await?,
            claim: &decision.claim,
            demand: self.demand(&decision.object, &value).await?,
            priority: self.schedule_priority(&policy, &decision.template).await?,
            records_groups: self.cx.settings.enabled(Gate::WorkloadAffinity),
            policy,
        };
        if let Some((stored, own)) = own {
            let wanted = desired.applied_to(&own, recent.change);
            if wanted != own {
                stored.patch(&self.cx.hub, |binding| *binding = wanted).await?;
            }
        } else {
            let mut binding = desired.named(self.free_binding_name(&decision.template.id)?);
            recent.predecessor.iter().for_each(|former| predecessor::inherit(&mut binding, former));
            self.cx.hub.create(&serde_json::to_value(binding)?).await?;
        }
        Ok(())
    }

    fn free_binding_name(&self, id: &TemplateId) -> Result<String> {
        let [usual, other] = binding::possible_names(id);
        // Should the template's own binding have come meanwhile, the hub must refuse a second.
        let is_free = |name: &&String| {
            self.binding_named(id, name).is_none_or(|binding| binding::subject(&binding).as_ref() == Some(id))
        };
        let taken =
            || Error::new(format!("the names {usual:?} and {other:?} are both taken by bindings of other objects"));
        [&usual, &other].into_iter().find(is_free).cloned().ok_or_else(taken)
    }

    async fn demand(&self, template: &Arc<Object>, content: &Value) -> Result<Demand> {
        if self.cx.settings.enabled(Gate::MultiplePodTemplatesScheduling)
            && self.interpreter.has_hook(template.gvk(), Operation::InterpretComponent)
        {
            let components = self.interpreter.components(content).await.warn_on(template, "GetComponentsFailed")?;
            return Ok(Demand { components: components.unwrap_or_default(), ..Demand::default() });
        }
        let replicas = self.interpreter.replicas(content).await.warn_on(template, "GetReplicasFailed")?;
        let Some(replicas) = replicas else { return Ok(Demand::default()) };
        Ok(Demand { replicas: replicas.count, requirements: replicas.requirements, components: Vec::new() })
    }

    async fn schedule_priority(
        &self,
        policy: &PropagationSpec,
        template: &Template,
    ) -> Result<Option<SchedulePriority>> {
        #[derive(Deserialize)]
        struct PriorityClass {
            #[serde(default)]
            value: i32,
        }
        let classes = self.priority_classes.as_ref().filter(|_| !template.id.key.namespace().is_empty());
        let Some((classes, wanted)) = classes.zip(policy.schedule_priority.as_ref()) else { return Ok(None) };
        let (source, name) = (&wanted.priority_class_source, &wanted.priority_class_name);
        if source != "KubePriorityClass" {
            return Err(Error::new(format!(
                "the priority class source {source:?} is not supported; use KubePriorityClass"
            )));
        }
        let class = classes.lookup(&ObjectKey::global(name)).await.found();
        let class = class.ok_or_else(|| Error::new(format!("the PriorityClass {name:?} is not found")))?;
        Ok(Some(SchedulePriority { priority: class.decode::<PriorityClass>()?.value }))
    }
}
