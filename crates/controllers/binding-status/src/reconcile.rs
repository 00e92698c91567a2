//! Carries out the plans for one binding: its own status and its template's.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use flotilla_api::{
    ObjectKey, Time,
    binding::{Binding, BindingSpec},
    keys,
    work::Work,
};
use flotilla_hub::Cached;
use flotilla_informer::{Client, Object};
use flotilla_interpreter::Operation;
use flotilla_runtime::{Outcome, Result, ResultExt};
use flotilla_work::read_template;
use serde_json::Value;

use crate::{
    plan::{
        binding::BindingState,
        staged::StagedEdit,
        template::{Aggregation, Template},
    },
    state::{LastAggregation, State, is_reachable},
};

const FAILED: &str = "AggregateStatusFailed";

/// A template whose kind has a rule for aggregating status.
struct CachedTemplate {
    object: Arc<Object>,
    inline: bool,
}

pub(crate) async fn reconcile(state: Arc<State>, key: ObjectKey) -> Result<Outcome> {
    match state.bindings.get(&key).known()? {
        Some(binding) if !binding.is_deleting() => report(&state, &binding).await.warn_on(&binding, FAILED),
        _ => Ok(Outcome::Gone),
    }
}

async fn report(state: &State, binding: &Cached<Binding>) -> Result<Outcome> {
    let (hub, mut spec) = (&state.cx.hub, binding.spec::<BindingSpec>()?);
    let template = cached_template(state, binding, &spec).await;
    let id = binding.id();
    let mut works = state.works.of_binding(binding.key(), id.as_deref());
    works.retain(|work| id.is_some() && work.binding_id() == id);
    if spec.is_scaled_to_zero() {
        spec.keep_clusters_at_zero(works.iter().filter(|work| !work.is_deleting()).filter_map(|work| work.cluster()));
    }
    spec.keep_replicas(binding.annotation(flotilla_api::keys::KEPT_REPLICAS).as_deref());
    let is_as_bound =
        |it: &&CachedTemplate| !it.inline && it.object.resource_version() == spec.resource.resource_version;
    let generation = template.as_ref().filter(is_as_bound).map(|template| template.object.generation());
    let mut current = BindingState::of(binding, &spec, &works, &unreachable_clusters(state, &spec)?, generation)?;
    let rollout = state.rollouts.of_template(&spec.resource)?;
    if let Some(edit) = rollout.as_ref().and_then(|rollout| StagedEdit::of(rollout, &spec.resource)) {
        current.stage(edit);
    }

    let time_to_wait = state.memories.update(binding.key(), |memory| {
        memory.outstanding.set(&state.outstanding, current.is_outstanding());
        memory.unhealthy.set(&state.unhealthy, current.is_unhealthy(&spec.resource.gvk()));
        memory.time_to_wait(current.is_worth_waiting(), Instant::now())
    });
    if let Some(left) = time_to_wait {
        return Ok(Outcome::Wait(left));
    }
    if let Some(wanted) = current.plan(Time::now()) {
        if current.is_unreported() && may_be_restored(hub, &spec, &works).await? {
            return Ok(Outcome::Done);
        }
        binding.update_status(hub, |status| *status = wanted).await.context("cannot write the binding's status")?;
        announce(state, binding);
    }
    let Some(template) = template else { return Ok(Outcome::Done) };
    aggregate(state, binding.key(), &current, &template).await.warn_on(&template.object, FAILED)
}

/// Whether the binding names a template UID that the hub lacks, and its Works do not name the binding's own UID.
/// Then only its lack of status tells that it was restored, and that its Works must outlast its collection.
async fn may_be_restored(hub: &Client, spec: &BindingSpec, works: &[Cached<Work>]) -> Result<bool> {
    let template = &spec.resource;
    if template.uid.is_empty() || works.iter().all(|work| work.annotation(keys::BINDING_UID).is_some()) {
        return Ok(false);
    }
    let live = read_template(hub, template).await.context("cannot read the template")?;
    Ok(live.is_none_or(|live| live.uid() != template.uid))
}

/// The very object that the binding was made for. One that is not cached yet wakes the binding when it is.
async fn cached_template(state: &State, binding: &Object, spec: &BindingSpec) -> Option<CachedTemplate> {
    // A binding has no power over another namespace's template.
    if !["", binding.namespace()].contains(&spec.resource.namespace.as_str()) {
        return None;
    }
    let gvk = spec.resource.gvk();
    let has_rule = state.interpreter.has_hook(&gvk, Operation::AggregateStatus);
    let store = state.memories.update(binding.key(), |it| it.watch(&state.templates, has_rule.then_some(&gvk)))?;
    let object = store.get(&spec.resource.key()).found().filter(|object| object.uid() == spec.resource.uid)?;
    let inline = !state.cx.hub.resource(&gvk).await.ok()?.serves_status;
    Some(CachedTemplate { object, inline })
}

fn unreachable_clusters<'a>(state: &State, spec: &'a BindingSpec) -> Result<Vec<&'a str>> {
    let mut unreachable = Vec::new();
    for name in spec.expected_clusters() {
        if !state.clusters.get(&ObjectKey::global(name)).known()?.as_ref().is_some_and(is_reachable) {
            unreachable.push(name);
        }
    }
    Ok(unreachable)
}

/// Brings the template's status up to date.
async fn aggregate(state: &State, key: &ObjectKey, binding: &BindingState, cached: &CachedTemplate) -> Result<Outcome> {
    let (stored, inline, epoch) = (&cached.object, cached.inline, state.interpreter.epoch());
    let last = state.memories.update(key, |memory| memory.last_aggregation.clone());
    // A generation that only our own status write raised is no edit.
    let ours = last.as_ref().filter(|last| last.generation == stored.generation());
    let edited_generation = ours.map_or(stored.generation(), |last| last.edited_generation);
    let template = Template { object: stored.to_value()?, generation: stored.generation(), edited_generation, inline };
    let aggregation = Aggregation::new(&template, binding);
    let fingerprint = aggregation.fingerprint();
    let inputs = (stored.resource_version(), fingerprint, epoch);
    if last.is_some_and(|last| (last.resource_version.as_str(), last.fingerprint, last.epoch) == inputs) {
        return Ok(Outcome::Done);
    }

    let after = match aggregation.plan(&state.interpreter).await.context("cannot sum the members' status")? {
        Some(status) => {
            let written = write_template(&state.cx.hub, cached, with_status(template.object, status)).await;
            written.context("cannot write the template's status")?.inspect(|template| announce(state, template))
        }
        None => Some(stored.clone()),
    };
    let Some(after) = after else { return Ok(Outcome::Retry) };
    let (resource_version, generation) = (after.resource_version().to_owned(), after.generation());
    let last = LastAggregation { resource_version, generation, edited_generation, fingerprint, epoch };
    state.memories.update(key, |memory| memory.last_aggregation = Some(last));
    Ok(Outcome::Done)
}

fn announce(state: &State, written: &Object) {
    if let Some(events) = state.cx.events.routine() {
        events.normal(written, "AggregateStatusSucceed", "its status has what the members report");
    }
}

/// The template after the write; `None` if its kind has gained or lost `/status`, so that the plan was wrong.
async fn write_template(hub: &Client, template: &CachedTemplate, object: Value) -> Result<Option<Arc<Object>>> {
    // An inline status names the next generation, so it must not be repeated through `/status`.
    let after = match template.inline {
        true => hub.patch_to(&template.object, &object).await?,
        false => hub.replace_status(&object).await?,
    };
    if template.inline && after.generation() == template.object.generation() {
        hub.discover(Duration::ZERO).await;
    }
    Ok((hub.resource(after.gvk()).await?.serves_status != template.inline).then_some(after))
}

fn with_status(mut object: Value, status: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        match status {
            Value::Null => fields.remove("status"),
            status => fields.insert("status".into(), status),
        };
    }
    object
}
