//! The second step: keeps a dependency's binding in line with all its parents.

use std::{collections::HashMap, sync::Arc};

use flotilla_api::{
    Gvk, ObjectKey, StringMap, binding::Binding, names, policy::PropagationSpec, revision::TemplateRevision,
};
use flotilla_hub::preserve;
use flotilla_informer::{Lookup, Object};
use flotilla_runtime::{Outcome, Priority};
use flotilla_work::read_template;
use serde_json::{Value, json};

use crate::{
    caches,
    controller::{Controller, Error},
    dependency::Dependency,
    plan::{self, Need, Parent, Parents, Wishes},
};

/// The most parents that are told of one failure.
const PARENTS_TOLD: usize = 5;

/// Where a dependency's binding is, or is to be made.
enum Slot {
    Taken(Arc<Object>, Box<Binding>),
    Free(ObjectKey),
}

impl Controller {
    pub(crate) async fn reconcile_dependency(
        self: Arc<Self>,
        dependency: Dependency,
        priority: Priority,
    ) -> Result<Outcome, Error> {
        let mut referring = self.bindings.referring_to(&dependency.group, &dependency.kind, &dependency.key);
        referring.retain(|parent| dependency.serves(parent.namespace()));
        let (stored, before) = match self.slot(&dependency)? {
            None => return Ok(Outcome::Retry),
            Some(Slot::Taken(stored, _)) if stored.is_deleting() => return Ok(Outcome::Done),
            Some(Slot::Taken(stored, binding)) => (Some(stored), *binding),
            Some(Slot::Free(key)) => (None, plan::blank_binding(&key)),
        };
        let predecessor = self.predecessors.lock().get(&dependency).cloned();
        let gvk = match stored {
            Some(_) => Some(before.spec.resource.gvk()),
            None => referring.iter().find_map(|parent| caches::references_of(parent).kind_of(&dependency)),
        };
        let template = match (&predecessor, gvk) {
            // Nothing may be watching the kind just now.
            (Some(former), _) if stored.is_none() => read_template(&self.cx.hub, &former.spec.resource).await?,
            (_, Some(gvk)) => self.template(&gvk, &dependency.key, &before).await,
            (_, None) => return Ok(Outcome::Done),
        };

        let mut after = before.clone();
        predecessor.iter().for_each(|predecessor| plan::succeed(&mut after, predecessor));
        let labels = template.as_ref().map(|template| template.labels());
        let (parents, mut is_complete) = self.parents(&dependency, labels.as_ref(), &referring, &after).await?;
        let copies = self.outrun_copies(&dependency, &after, &parents).await?;
        plan::follow_parents(&mut after, &parents, &copies);
        plan::follow_suspensions(&mut after, &parents, |parent, cluster| self.is_suspended(parent, cluster));
        // A policy's change of mind that never reaches a binding would wake nothing.
        let mut by_bindings = after.clone();
        plan::follow_suspensions(&mut by_bindings, &parents, Binding::suspends_dispatching);
        is_complete &= by_bindings == after;
        if let Some(template) = &template {
            let serves_status = self.cx.hub.resource(template.gvk()).await?.serves_status;
            plan::follow_template(&mut after, template, &TemplateRevision::of(&template.to_value()?, serves_status));
        }
        if after.spec.placement.is_none() {
            self.leave_wishes(&before, &mut after, &parents).await?;
        }

        let mut outcome = if is_complete { Outcome::Done } else { Outcome::Retry };
        let mut current = stored.clone();
        let is_needed = !after.spec.required_by.is_empty();
        let mut is_stored = true;
        if after != before && (stored.is_some() || (is_needed && self.is_alive(template.as_deref()).await?)) {
            let written = match &stored {
                Some(stored) => self.cx.hub.replace(&overlay(stored.to_value()?, &after)).await,
                None => self.cx.hub.create(&json!(after)).await,
            };
            current = written.as_ref().ok().cloned();
            referring.truncate(PARENTS_TOLD);
            if self.outcome(written, &referring)? == Outcome::Retry {
                (outcome, is_stored) = (Outcome::Retry, false);
            }
        }
        if is_stored && predecessor.is_some() {
            self.predecessors.lock().remove(&dependency);
        }
        // What is merely found again at start-up has been said before.
        let is_news = after.spec.placement.is_none() && (priority != Priority::Background || after != before);
        if let Some((binding, message)) = current.filter(|_| is_news).zip(Wishes::of(&after, &parents).disagreement()) {
            self.cx.events.warning(&binding, "DependencyPolicyConflict", message);
        }
        Ok(outcome)
    }

    /// `None` if the cache cannot tell, or both names belong to other objects.
    fn slot(&self, dependency: &Dependency) -> Result<Option<Slot>, Error> {
        // Names do not depend on the version.
        let gvk = Gvk::new(format!("{}/", dependency.group), &dependency.kind);
        let mut free = None;
        for name in [names::binding(&gvk, &dependency.key), names::alternative_binding(&gvk, &dependency.key)] {
            let key = ObjectKey::new(&dependency.home, &name);
            match self.bindings.store.get(&key) {
                Lookup::Unknown => return Ok(None),
                Lookup::Absent => free = free.or(Some(key)),
                Lookup::Found(stored) => {
                    let binding: Binding = stored.decode()?;
                    if Dependency::bound_by(&binding) == *dependency {
                        return Ok(Some(Slot::Taken(stored, binding.into())));
                    }
                }
            }
        }
        Ok(free.map(Slot::Free))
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
    async fn is_alive(&self, template: Option<&Object>) -> Result<bool, Error> {
        let Some(cached) = template else { return Ok(false) };
        let live = self.cx.hub.get(cached.gvk(), cached.key()).await?;
        Ok(live.is_some_and(|live| live.uid() == cached.uid() && !live.is_deleting()))
    }

    /// Those that refer to the dependency and those that its binding lists, and whether all their needs are known.
    async fn parents(
        &self,
        dependency: &Dependency,
        labels: Option<&StringMap>,
        referring: &[Arc<Object>],
        binding: &Binding,
    ) -> Result<(Parents, bool), Error> {
        let (mut parents, mut is_complete) = (Parents::new(), true);
        for parent in referring {
            let binding: Binding = parent.decode()?;
            parents.insert(parent.key().clone(), Parent { need: plan::need(&binding, dependency, labels), binding });
        }
        for key in binding.spec.required_by.iter().map(plan::key_of) {
            if !parents.contains_key(&key) {
                let parent = match self.bindings.store.get(&key) {
                    Lookup::Found(parent) => Some(parent),
                    Lookup::Absent | Lookup::Unknown => self.cx.hub.get(&Binding::gvk(key.namespace()), &key).await?,
                };
                let Some(binding) = parent.map(|parent| parent.decode::<Binding>()).transpose()? else { continue };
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

    /// Where parents still run that their bindings alone would no longer send the dependency to.
    async fn outrun_copies(
        &self,
        dependency: &Dependency,
        binding: &Binding,
        parents: &Parents,
    ) -> Result<plan::Copies, Error> {
        let mut copies = plan::Copies::new();
        for entry in &binding.spec.required_by {
            let key = plan::key_of(entry);
            let parent = parents.get(&key);
            if plan::may_outrun_copy(entry, parent) {
                let is_going = parent.is_none_or(|parent| parent.binding.metadata.is_deleting());
                copies.insert(key.clone(), self.copies_of(&key, is_going, dependency).await?);
            }
        }
        Ok(copies)
    }

    /// The policy is asked too: a suspension and an edit of the dependency may be made together, and the edit would
    /// overtake the suspension on its way through the parent's binding.
    fn is_suspended(&self, parent: &Binding, cluster: &str) -> bool {
        let [namespaced, cluster_scoped] = &self.policies;
        let cached =
            |key: ObjectKey| if key.namespace().is_empty() { cluster_scoped } else { namespaced }.get(&key).found();
        let suspends = |policy: Arc<Object>| {
            let policy = policy.spec::<PropagationSpec>().ok().filter(|spec| spec.activation_preference.is_none());
            policy.and_then(|spec| spec.suspension).is_some_and(|suspension| suspension.suspends(cluster))
        };
        parent.suspends_dispatching(cluster) || parent.metadata.claiming_policy().and_then(cached).is_some_and(suspends)
    }

    async fn leave_wishes(&self, before: &Binding, after: &mut Binding, parents: &Parents) -> Result<(), Error> {
        let mut wishes = HashMap::new();
        for key in plan::departures(before, after).into_values().flatten() {
            if let Some(parent) = parents.get(&key).filter(|_| !wishes.contains_key(&key)) {
                wishes.insert(key, preserve::of_binding(&self.cx.hub, &parent.binding).await?);
            }
        }
        plan::leave_wishes(before, after, |parent| wishes.get(parent).copied());
        Ok(())
    }
}

/// `stored` with the fields that this controller writes taken from `wanted`, so that unknown fields survive.
fn overlay(mut stored: Value, wanted: &Binding) -> Value {
    let wanted = json!(wanted);
    let metadata = ["labels", "annotations", "ownerReferences"].map(|field| ("metadata", field));
    let spec =
        ["resource", "requiredBy", "conflictResolution", "preserveResourcesOnDeletion"].map(|field| ("spec", field));
    for (part, field) in metadata.into_iter().chain(spec) {
        let Some(Value::Object(fields)) = stored.get_mut(part) else { continue };
        match wanted.get(part).and_then(|part| part.get(field)) {
            Some(value) => fields.insert(field.into(), value.clone()),
            None => fields.remove(field),
        };
    }
    stored
}
