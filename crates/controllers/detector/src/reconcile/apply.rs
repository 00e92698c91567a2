//! Applies a policy to a template: the claim, then the binding.

use std::{sync::Arc, time::Duration};

use flotilla_api::{
    AppliedLimits, ClusterLimit, Gvk, ObjectKey,
    binding::{Binding, SchedulePriority},
    keys,
    policy::{ActivationPreference, PropagationSpec},
};
use flotilla_hub::Cached;
use flotilla_informer::Object;
use flotilla_interpreter::Operation;
use flotilla_runtime::{Error, Gate, Outcome, Result, ResultExt};
use serde::Deserialize;
use serde_json::Value;

use super::{APPLY_FAILED, WARN_AFTER, is_overlong};
use crate::{
    memory::RecentChanges,
    metrics,
    plan::{
        activation::{self, Activation, Lazy},
        binding::{self, Demand, DesiredBinding},
        choice::{ClaimBasis, Hub},
        claim::Claim,
        policy::{Match, Moment, spec_of},
        template::{Template, TemplateId},
    },
    state::Detector,
};

const SCHEDULER_POLL: Duration = Duration::from_millis(50);

/// A template and the policy that was chosen for it.
pub(super) struct PolicyChoice {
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
    pub(super) async fn apply(&self, mut chosen: PolicyChoice, recent: &mut RecentChanges) -> Result<Outcome> {
        let stored = self.find_binding(&chosen.template.id);
        let own = stored.as_ref().map(Cached::read).transpose()?;
        let own = own.filter(|binding| !binding::outlived_its_owner(binding, &chosen.template));
        if !self.switch_version(&mut chosen, own.as_ref()).await? {
            return Ok(Outcome::Retry);
        }
        let spec = spec_of(&chosen.found.policy.object)?;
        let activation = match spec.activation_preference {
            Some(ActivationPreference::Lazy) => Lazy {
                template: &chosen.template,
                authored: activation::authored(chosen.object.to_value()?),
                binding: own.as_ref(),
                policy: &chosen.found.policy,
                claim: &chosen.claim,
                seen_edit: recent.edit,
                standalone: self.cx.standalone,
            }
            .activation(),
            _ => Activation::Now,
        };
        if let Activation::Later(dormant) = activation {
            self.claim(&mut chosen, dormant).await?;
            *recent = RecentChanges::default();
            let Some(stored) = stored else { return Ok(Outcome::Done) };
            return self.drop_other_claim(&stored, &chosen).await;
        }
        // Should the rest fail, the claim's write must not make the next reconcile take a lazy policy for dormant.
        recent.edit = true;
        let is_fresh = self.claim(&mut chosen, None).await?;

        if let Some(in_the_way) = stored.as_ref().filter(|stored| own.is_none() || stored.is_deleting()) {
            return self.wait_for_collector(in_the_way, &chosen).await;
        }
        // Both are what a deletion of the template looks like until its own watch catches up.
        let is_missing_or_orphaned = own.as_ref().is_none_or(|own| own.metadata.controller().is_none());
        let is_deleting = chosen.template.metadata.is_deleting();
        if is_missing_or_orphaned && !is_deleting && !is_fresh && !self.is_alive(&chosen.object).await? {
            return Ok(Outcome::Done);
        }
        let outcome = match own.is_some() || !is_deleting {
            true => self.bind(&chosen, spec, stored.zip(own), recent).await?,
            false => Outcome::Done,
        };
        if outcome == Outcome::Done {
            *recent = RecentChanges::default();
        }
        Ok(outcome)
    }

    /// Reads the template in a version that the policy selects, the binding's if possible. A selector that spans kinds
    /// selects every version, and starts with the preferred one.
    /// Returns false if it has changed since the choice.
    async fn switch_version(&self, chosen: &mut PolicyChoice, binding: Option<&Binding>) -> Result<bool> {
        let is_selected = |gvk: &Gvk| {
            let mut matches = chosen.found.policy.matches(&chosen.template);
            matches.any(|it| it.selector().spans_kinds() || it.selector().gvk() == *gvk)
        };
        let in_use = binding.map(|binding| binding.spec.resource.gvk());
        let gvk = in_use.filter(|gvk| is_selected(gvk) && self.propagates(gvk));
        let preferred = || {
            let served = chosen.found.selector().spans_kinds().then(|| self.served_version(&chosen.template.id))??;
            self.propagates(&served).then(|| Gvk::clone(&served))
        };
        let gvk = gvk.or_else(preferred).unwrap_or_else(|| chosen.found.gvk_for(&chosen.template));
        if *chosen.object.gvk() == gvk {
            return Ok(true);
        }
        let is_same = |other: &Arc<Object>| other.resource_version() == chosen.object.resource_version();
        let watched = self.kinds.matching(|watched| *watched == gvk).pop();
        let other = match watched.and_then(|claims| claims.store.get(chosen.object.key()).found()).filter(is_same) {
            Some(cached) => Some(cached),
            None => self.cx.hub.get(&gvk, chosen.object.key()).await?.filter(is_same),
        };
        let Some(other) = other else { return Ok(false) };
        chosen.object = other;
        Ok(true)
    }

    /// Puts the claim on the template, and returns whether that took a write.
    async fn claim(&self, chosen: &mut PolicyChoice, dormant: Option<String>) -> Result<bool> {
        let written = self.write_claim(&chosen.object, &chosen.template, Some(&chosen.claim), dormant).await;
        if let ClaimBasis::Preempts(former) = &chosen.basis {
            metrics::preempted(written.is_ok());
            let (events, policy, former) = (&self.cx.events, &chosen.found.policy.object, &former.object);
            match &written {
                Ok(_) => events.normal(&chosen.object, "PreemptPolicySucceed", format!("{policy} preempted {former}")),
                Err(error) if error.is_transient() => {}
                Err(error) => {
                    let message = format!("{policy} cannot preempt {former}: {error}");
                    events.warning(&chosen.object, "PreemptPolicyFailed", message);
                }
            }
        }
        let Some(object) = written? else { return Ok(false) };
        let moment = Moment { stored: object.resource_version().parse().ok(), seen: chosen.policy_changes };
        self.memory.set_claimed(&chosen.template.id, matches!(chosen.basis, ClaimBasis::Best).then_some(moment));
        (chosen.template, chosen.object) = (Template::read(&object)?, object);
        Ok(true)
    }

    /// The binding does not follow the policy for now, but must not keep another's claim.
    async fn drop_other_claim(&self, stored: &Cached<Binding>, chosen: &PolicyChoice) -> Result<Outcome> {
        if binding::outlived_its_owner(&stored.read()?, &chosen.template) {
            self.drop_dead_claim(&chosen.template.id).await
        } else if Claim::on(stored).as_ref() != Some(&chosen.claim) {
            self.release_binding(stored, None).await
        } else {
            Ok(Outcome::Done)
        }
    }

    async fn wait_for_collector(&self, stored: &Cached<Binding>, chosen: &PolicyChoice) -> Result<Outcome> {
        let template = &chosen.template.metadata;
        if template.is_deleting() {
            return self.drop_other_claim(stored, chosen).await;
        }
        if is_overlong(stored.read()?.metadata.deletion_timestamp.or(template.creation_timestamp)) {
            let awaited = if stored.is_deleting() { "its finalizers" } else { "the hub's garbage collector" };
            self.cx.events.warning(&chosen.object, APPLY_FAILED, format!("the earlier {} awaits {awaited}", **stored));
        }
        let outcome = self.drop_other_claim(stored, chosen).await?;
        Ok(if outcome == Outcome::Done { Outcome::After(WARN_AFTER) } else { outcome })
    }

    async fn is_alive(&self, template: &Object) -> Result<bool> {
        let live = self.cx.hub.get(template.gvk(), template.key()).await?;
        Ok(live.is_some_and(|live| live.uid() == template.uid() && !live.is_deleting()))
    }

    async fn bind(
        &self,
        chosen: &PolicyChoice,
        mut policy: PropagationSpec,
        own: Option<(Cached<Binding>, Binding)>,
        recent: &RecentChanges,
    ) -> Result<Outcome> {
        let (gvk, value) = (chosen.object.gvk(), chosen.object.to_value()?);
        let mut demand = self.demand(&chosen.object, &value).await?;
        let mut charge = self.charge(&chosen.object, &value, &demand).await?;
        // Clusters are scaled and failed over on the stable revision. A lazy binding would not follow the next one.
        if policy.activation_preference.is_none()
            && let Some(stable) = self.rollouts.stable_template(gvk, chosen.object.key()).await?
        {
            let running = self.demand(&chosen.object, &stable).await?;
            // Quotas have room for either revision, so one that does not fit is refused before it starts.
            charge = charge.raised_to(self.charge(&chosen.object, &stable, &running).await?);
            demand.requirements = running.requirements;
        }
        let limit = self.limits.of(ClusterLimit::namespace_of(gvk, chosen.object.key()))?;
        if let Some(limit) = &limit {
            match own.as_ref().and_then(|(_, own)| own.spec.placement.as_ref()) {
                // A typo in the limit must move nothing.
                Some(bound) if limit.selector.is_err() => policy.placement.clone_from(bound),
                _ => limit.narrow(&mut policy.placement),
            }
        }
        let desired = DesiredBinding {
            template: &chosen.template,
            gvk,
            revision: self.revision_of(&chosen.object, &value).await?,
            claim: &chosen.claim,
            charge: charge.beyond(&demand.charge()),
            demand,
            priority: self.schedule_priority(&policy, chosen.object.namespace()).await?,
            records_groups: self.cx.settings.enabled(Gate::WorkloadAffinity),
            policy,
        };
        let record = |binding: &mut Binding| {
            AppliedLimits::record(&mut binding.metadata, limit.as_ref());
            let (annotations, key) = (&mut binding.metadata.annotations, keys::OUTSIDE_RELEASE_NAMESPACE);
            if chosen.found.is_release_outside(chosen.object.namespace()) {
                annotations.insert(key.into(), "true".into());
            } else {
                annotations.remove(key);
            }
        };
        if let Some((stored, own)) = own {
            let mut wanted = desired.applied_to(&own, recent.change);
            // A lazy policy may not have taken effect yet.
            if desired.policy.activation_preference.is_none() || wanted.spec != own.spec {
                record(&mut wanted);
            }
            // In a stream of edits, each write would make the scheduler's conflict, and no edit would get past it.
            let (id, is_edit) = (&chosen.template.id, binding::is_only_edited(&own, &wanted));
            let is_scheduled = own.status.scheduler_observed_generation >= own.metadata.generation;
            if is_edit && !is_scheduled && self.memory.is_schedulers_turn(id) {
                return Ok(Outcome::Wait(SCHEDULER_POLL));
            }
            self.update_binding(stored, &own, &wanted).await?;
            if is_edit {
                self.memory.note_passed_on(id);
            } else if wanted == own {
                return Ok(Outcome::Done);
            }
        } else {
            let mut binding = desired.named(self.free_binding_name(&chosen.template.id)?);
            recent.predecessor.iter().for_each(|former| binding::inherit(&mut binding, former));
            record(&mut binding);
            self.cx.hub.create(&serde_json::to_value(binding)?).await?;
        }
        self.announce(chosen, &desired.demand);
        Ok(Outcome::Done)
    }

    fn announce(&self, chosen: &PolicyChoice, demand: &Demand) {
        let Some(events) = self.cx.events.routine() else { return };
        events.normal(&chosen.object, "ApplyPolicySucceed", format!("{} is applied", chosen.found.policy.object));
        if !demand.components.is_empty() {
            events.normal(&chosen.object, "GetComponentsSucceed", "its components are recorded in its binding");
        } else if demand.replicas > 0 || demand.requirements.is_some() {
            events.normal(&chosen.object, "GetReplicasSucceed", "its replicas are recorded in its binding");
        }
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

    pub(super) async fn demand(&self, template: &Arc<Object>, content: &Value) -> Result<Demand> {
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

    async fn schedule_priority(&self, policy: &PropagationSpec, namespace: &str) -> Result<Option<SchedulePriority>> {
        #[derive(Deserialize)]
        struct PriorityClass {
            #[serde(default)]
            value: i32,
        }
        let classes = self.priority_classes.as_ref().filter(|_| !namespace.is_empty());
        let Some((classes, wanted)) = classes.zip(policy.schedule_priority.as_ref()) else { return Ok(None) };
        let (source, name) = (&wanted.priority_class_source, &wanted.priority_class_name);
        if source != "KubePriorityClass" {
            let message = format!("the priority class source {source:?} is not supported; use KubePriorityClass");
            return Err(Error::new(message));
        }
        let class = classes.lookup(&ObjectKey::global(name)).await.found();
        let class = class.ok_or_else(|| Error::new(format!("the PriorityClass {name:?} is not found")))?;
        Ok(Some(SchedulePriority { priority: class.decode::<PriorityClass>()?.value }))
    }
}
