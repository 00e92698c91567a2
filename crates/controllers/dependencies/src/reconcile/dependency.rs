//! The second step: keeps a dependency's binding in line with all its parents.

use std::{collections::HashMap, sync::Arc};

use flotilla_api::{
    Gvk, ObjectKey, StringMap, binding::Binding, keys, names, policy::PropagationSpec, revision::TemplateRevision,
};
use flotilla_hub::{Cached, preserve};
use flotilla_informer::Object;
use flotilla_runtime::{Outcome, Priority, Result, ResultExt};
use flotilla_work::{AwaitedSuccessors, read_template};
use serde_json::json;

use crate::{
    plan::{self, Need, Parent, ParentSettings, Parents},
    references::{Dependency, References},
    state::{Distributor, SYNC_FAILED},
};

/// The most parents that are told of one failure.
const PARENTS_TOLD: usize = 5;

pub(crate) async fn reconcile(state: Arc<Distributor>, dependency: Dependency) -> Result<Outcome> {
    let hub = &state.cx.hub;
    let mut referring = state.referring_to(&dependency.group, &dependency.kind, &dependency.key);
    referring.retain(|parent| dependency.serves(parent.namespace()));
    let Some((stored, before)) = state.binding_of(&dependency)? else { return Ok(Outcome::Retry) };
    if before.metadata.is_deleting() {
        return Ok(Outcome::Done);
    }
    let predecessor = state.predecessors.lock().get(&dependency).cloned();
    let gvk = match stored {
        Some(_) => Some(before.spec.resource.gvk()),
        None => referring.iter().find_map(|parent| References::of(parent).kind_of(&dependency)),
    };
    let template = match (&predecessor, gvk) {
        // Nothing may be watching the kind just now.
        (Some(former), _) if stored.is_none() => read_template(hub, &former.spec.resource).await?,
        (_, Some(gvk)) => state.template(&gvk, &dependency.key, &before).await,
        (_, None) => return Ok(Outcome::Done),
    };

    let mut after = before.clone();
    predecessor.iter().for_each(|predecessor| plan::succeed(&mut after, predecessor));
    let labels = template.as_ref().map(|template| template.labels());
    let (parents, mut is_complete) = state.parents(&dependency, labels.as_ref(), &referring, &after).await?;
    let (copies, all_have_works) = state.running_copies(&dependency, &after, &parents).await?;
    is_complete &= all_have_works;
    plan::follow_parents(&mut after, &parents, &copies);
    plan::follow_suspensions(&mut after, &parents, |parent, cluster| state.is_suspended(parent, cluster));
    // If a policy's suspension is undone before it reaches the parent's binding, no event queues the dependency.
    let mut by_bindings = after.clone();
    plan::follow_suspensions(&mut by_bindings, &parents, Binding::suspends_dispatching);
    is_complete &= by_bindings == after;
    if let Some(template) = &template {
        let serves_status = hub.resource(template.gvk()).await?.serves_status;
        plan::follow_template(&mut after, template, &TemplateRevision::of(&template.to_value()?, serves_status));
    }
    if after.spec.placement.is_none() {
        state.record_preserve(&before, &mut after, &parents).await?;
    }

    let (is_changed, is_needed) = (after != before, !after.spec.required_by.is_empty());
    let written = match &stored {
        Some(stored) if is_changed => stored.patch(hub, |binding| binding.clone_from(&after)).await,
        None if is_changed && is_needed && state.is_alive(template.as_deref()).await? => {
            if let Some(policy) = parents.values().filter_map(|parent| state.policy_id(&parent.binding)).min() {
                let id = names::derived_permanent_id(&policy, &after.metadata.key());
                after.metadata.labels.insert(keys::BINDING_ID.into(), id);
            }
            hub.create(&json!(after)).await.map(|created| Some(created.into())).map_err(Into::into)
        }
        _ => Ok(None),
    };
    let written = referring.iter().take(PARENTS_TOLD).fold(written, |written, it| written.warn_on(it, SYNC_FAILED))?;
    if let Some(events) = state.cx.events.routine().filter(|_| written.is_some()) {
        let message = format!("{} {} follows it", dependency.kind, dependency.key);
        let is_followed =
            |parent: &&Cached<Binding>| after.spec.required_by.iter().any(|it| plan::key_of(it) == *parent.key());
        for parent in referring.iter().filter(is_followed) {
            events.normal(parent, "SyncScheduleResultToDependenciesSucceed", &message);
        }
    }
    if predecessor.is_some() {
        state.predecessors.lock().remove(&dependency);
    }
    // A conflict that is only found again at start-up has been reported before.
    if after.spec.placement.is_none()
        && (is_changed || Priority::current() != Priority::Background)
        && let Some((binding, message)) = written.or(stored).zip(ParentSettings::of(&after, &parents).disagreement())
    {
        state.cx.events.warning(&binding, "DependencyPolicyConflict", message);
    }
    Ok(if is_complete { Outcome::Done } else { Outcome::Retry })
}

/// A dependency's binding as it is cached and decoded, or else a blank one under a free name.
type Found = (Option<Cached<Binding>>, Binding);

impl Distributor {
    /// `None` if both names belong to the bindings of other objects.
    fn binding_of(&self, dependency: &Dependency) -> Result<Option<Found>> {
        // Names do not depend on the version.
        let gvk = Gvk::new(format!("{}/", dependency.group), &dependency.kind);
        let mut free = None;
        for name in [names::binding(&gvk, &dependency.key), names::alternative_binding(&gvk, &dependency.key)] {
            let key = ObjectKey::new(&dependency.home, &name);
            let Some(stored) = self.bindings.get(&key).known()? else {
                free = free.or(Some(key));
                continue;
            };
            let binding = stored.read()?;
            if Dependency::bound_by(&binding) == *dependency {
                return Ok(Some((Some(stored), binding)));
            }
        }
        Ok(free.map(|key| (None, plan::blank_binding(&key))))
    }

    /// The id of the policy that claims `parent`, as it was before a restore.
    fn policy_id(&self, parent: &Binding) -> Option<String> {
        let (resource, labels) = (&parent.spec.resource, &parent.metadata.labels);
        let template = self.templates.store(&resource.gvk()).and_then(|store| store.get(&resource.key()).found());
        let former = template.and_then(|template| template.annotation(keys::FORMER_POLICY_ID));
        former.or_else(|| labels.get(keys::POLICY_ID).or(labels.get(keys::CLUSTER_POLICY_ID)).cloned())
    }

    /// The dependency itself, unless `binding` is that of an earlier namesake and waits for the garbage collector.
    async fn template(&self, gvk: &Gvk, key: &ObjectKey, binding: &Binding) -> Option<Arc<Object>> {
        let any_version = || {
            let is_same_kind = |other: &Gvk| (other.group(), other.kind()) == (gvk.group(), gvk.kind());
            self.templates.stores().into_iter().find(|store| is_same_kind(store.gvk()))
        };
        let template = self.templates.store(gvk).or_else(any_version)?.lookup(key).await.found()?;
        binding.metadata.controller().is_none_or(|owner| owner.uid == template.uid()).then_some(template)
    }

    /// Asks the hub, because the cache may still hold an object whose binding has just been collected.
    async fn is_alive(&self, template: Option<&Object>) -> Result<bool> {
        let Some(cached) = template else { return Ok(false) };
        let live = self.cx.hub.get(cached.gvk(), cached.key()).await?;
        Ok(live.is_some_and(|live| live.uid() == cached.uid() && !live.is_deleting()))
    }

    /// Those that refer to the dependency and those that its binding lists, and whether all their needs are known.
    async fn parents(
        &self,
        dependency: &Dependency,
        labels: Option<&StringMap>,
        referring: &[Cached<Binding>],
        binding: &Binding,
    ) -> Result<(Parents, bool)> {
        let (mut parents, mut is_complete) = (Parents::new(), true);
        for parent in referring {
            let binding = parent.read()?;
            parents.insert(parent.key().clone(), Parent { need: plan::need(&binding, dependency, labels), binding });
        }
        for key in binding.spec.required_by.iter().map(plan::key_of) {
            if !parents.contains_key(&key) {
                let parent = match self.bindings.get(&key).found() {
                    None => self.cx.hub.get(&Binding::gvk(key.namespace()), &key).await?.map(Cached::from),
                    cached => cached,
                };
                let Some(binding) = parent.as_ref().map(Cached::read).transpose()? else { continue };
                parents.insert(key.clone(), Parent { need: plan::need(&binding, dependency, labels), binding });
            }
            if let Some(Parent { binding, need: need @ Need::StillIn(_) }) = parents.get_mut(&key) {
                // One parent's failing interpreter holds up no other parent.
                *need = self.still_used_in(binding, dependency, labels).await.map_or(Need::Unknown, Need::StillIn);
                is_complete &= *need != Need::Unknown;
            }
        }
        Ok((parents, is_complete))
    }

    /// Where parents still run that their bindings alone would no longer send the dependency to, and whether each of
    /// those copies has a Work. No event tells of the end of one that has none.
    async fn running_copies(
        &self,
        dependency: &Dependency,
        binding: &Binding,
        parents: &Parents,
    ) -> Result<(plan::RunningCopies, bool)> {
        let (mut copies, mut all_have_works) = (plan::RunningCopies::new(), true);
        let successors = AwaitedSuccessors::of(&self.cx);
        for entry in &binding.spec.required_by {
            let key = plan::key_of(entry);
            let parent = parents.get(&key);
            if plan::may_leave_before_copy(entry, parent) {
                let is_going = parent.is_none_or(|parent| parent.binding.metadata.is_deleting());
                // Read on both sides of the Works, since a wait begins before a Work goes and ends after one comes.
                let mut awaited = successors.clusters(&key);
                let mut clusters = self.copies_of(&key, is_going, dependency).await?;
                awaited.extend(successors.clusters(&key));
                if !is_going {
                    all_have_works &= awaited.is_subset(&clusters);
                    clusters.extend(awaited);
                }
                copies.insert(key, clusters);
            }
        }
        Ok((copies, all_have_works))
    }

    /// The policy is asked too: a suspension and an edit of the dependency may be made together, and the edit would
    /// overtake the suspension on its way through the parent's binding.
    fn is_suspended(&self, parent: &Binding, cluster: &str) -> bool {
        let cached = |key: ObjectKey| self.policies.get(&key).found();
        let suspends = |policy: Cached<_>| {
            let policy = policy.spec::<PropagationSpec>().ok().filter(|spec| spec.activation_preference.is_none());
            policy.and_then(|spec| spec.suspension).is_some_and(|suspension| suspension.suspends(cluster))
        };
        parent.suspends_dispatching(cluster) || parent.metadata.claiming_policy().and_then(cached).is_some_and(suspends)
    }

    async fn record_preserve(&self, before: &Binding, after: &mut Binding, parents: &Parents) -> Result<()> {
        let mut settings = HashMap::new();
        for key in plan::departures(before, after).into_values().flatten() {
            if let Some(parent) = parents.get(&key).filter(|_| !settings.contains_key(&key)) {
                settings.insert(key, preserve::of_binding(&self.cx.hub, &parent.binding).await?);
            }
        }
        plan::record_preserve(before, after, |parent| settings.get(parent).copied());
        Ok(())
    }
}
