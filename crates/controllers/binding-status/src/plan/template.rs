//! The status of a template: what its kind's rule is given, and what is made of the answer.
//!
//! The rule decides whether to report `observedGeneration`. Whatever it answers, that reaches the template's
//! generation only once every target has applied this revision and its controller has seen it, and no
//! rollout can still take it back.

use std::hash::{DefaultHasher, Hash, Hasher};

use flotilla_api::{Time, binding::AggregatedStatusItem, revision::TemplateRevision};
use flotilla_interpreter::{Error, Interpreter, fail_deployment, with_replica_counters};
use serde_json::{Value, json};

use super::{
    binding::BindingState,
    cluster::{ClusterReport, Progress, TEMPLATE_GENERATION, generation_in},
};

const OBSERVED_GENERATION: &str = "observedGeneration";

/// A template as it is stored.
pub(crate) struct Template {
    pub(crate) object: Value,
    pub(crate) generation: i64,
    /// The generation before any that only our own status writes are known to have raised.
    pub(crate) edited_generation: i64,
    /// Whether status is an ordinary field, so that writing it raises the generation.
    pub(crate) inline: bool,
}

/// Everything from which a template's status follows.
pub(crate) struct Aggregation<'a> {
    template: &'a Template,
    /// One for each target, with whether it holds the template as it is now.
    items: Vec<(AggregatedStatusItem, bool)>,
    /// Whether the template as it is now has been observed everywhere.
    observed: bool,
    is_duplicated: bool,
    /// Whether a rollout of the template has yet to complete, and why it never will.
    is_staged: bool,
    rollout_failure: Option<String>,
}

impl<'a> Aggregation<'a> {
    pub(crate) fn new(template: &'a Template, state: &BindingState) -> Self {
        let admitted = state
            .revision
            .as_ref()
            .map(|revision| revision.authored == TemplateRevision::of(&template.object, !template.inline).authored);
        let holds_template = |target: &ClusterReport| {
            let rendered_from_it = || target.manifest_generation.unwrap_or(0) >= template.edited_generation;
            target.progress == Progress::Applied && admitted.unwrap_or_else(rendered_from_it)
        };
        let has_observed = |target: &ClusterReport| {
            let has_reported = target.item.status.as_ref().is_some_and(|status| !is_blank(status));
            target.reachable && has_reported && !target.controller_lags(template.inline)
        };
        let observed = admitted != Some(false)
            && state.has_reached_targets()
            && state.targets().all(|target| holds_template(target) && has_observed(target));

        let items = state.targets().map(|target| {
            let status = target.item.status.clone().filter(|_| target.reachable);
            (AggregatedStatusItem { status, ..target.item.clone() }, holds_template(target))
        });
        let rollout_failure = state.rollout_failure.clone().filter(|_| admitted == Some(true));
        let (is_duplicated, is_staged) = (state.is_duplicated, state.is_staged);
        Self { template, items: items.collect(), observed, is_duplicated, is_staged, rollout_failure }
    }

    /// Changes with what the members say, and not with the generations that our own writes raise.
    pub(crate) fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let items = serde_json::to_vec(&self.items_at(0)).unwrap_or_default();
        (items, self.observed, self.is_duplicated, self.template.inline).hash(&mut hasher);
        (self.is_staged, &self.rollout_failure).hash(&mut hasher);
        hasher.finish()
    }

    /// The status to write, or `None` if the stored one is right or the kind has no rule.
    ///
    /// An inline write raises the generation, so its status is worked out for the generation that it will produce.
    pub(crate) async fn plan(&self, interpreter: &Interpreter) -> Result<Option<Value>, Error> {
        let Template { object, generation, inline, .. } = self.template;
        let status = self.status_of(object, *generation, interpreter).await?;
        match status.filter(|status| !means_the_same(status, &object["status"])) {
            Some(_) if *inline => {
                let next = generation.saturating_add(1);
                self.status_of(&raised(object, *generation, next), next, interpreter).await
            }
            status => Ok(status),
        }
    }

    async fn status_of(
        &self,
        object: &Value,
        generation: i64,
        interpreter: &Interpreter,
    ) -> Result<Option<Value>, Error> {
        let template = with_replica_counters(object, self.is_duplicated);
        let mut status = interpreter.aggregate_status(&template, &self.items_at(generation)).await?;
        if let Some(status) = status.as_mut().filter(|_| generation > 0) {
            let was_observed = generation_in(&object["status"][OBSERVED_GENERATION]) == Some(generation);
            hold_back(status, &object["status"], generation, (self.observed || was_observed) && !self.is_staged);
            let is_deployment = object["apiVersion"] == "apps/v1" && object["kind"] == "Deployment";
            if let Some(message) = self.rollout_failure.as_ref().filter(|_| is_deployment) {
                fail_deployment(status, &object["status"], generation, message, Time::now());
            }
        }
        Ok(status)
    }

    /// The items, in which a member that holds the present revision names `generation` for it. Its own annotation
    /// lags whenever the generation rose without a change for members.
    fn items_at(&self, generation: i64) -> Vec<AggregatedStatusItem> {
        let restated = self.items.iter().map(|(item, holds_template)| {
            let mut item = item.clone();
            let named = item.status.as_mut().and_then(|status| status.get_mut(TEMPLATE_GENERATION));
            if let Some(named) = named.filter(|_| *holds_template) {
                *named = json!(generation);
            }
            item
        });
        restated.collect()
    }
}

/// The template after a status write has raised its generation. What had been observed still is.
fn raised(object: &Value, from: i64, to: i64) -> Value {
    let mut object = object.clone();
    for pointer in ["/metadata/generation", "/status/observedGeneration"] {
        if let Some(field) = object.pointer_mut(pointer).filter(|field| generation_in(field) == Some(from)) {
            restate(field, to);
        }
    }
    object
}

/// Lowers each claim in `status` to have observed `generation`, unless it is `observed`.
fn hold_back(status: &mut Value, stored: &Value, generation: i64, observed: bool) {
    let before = generation_in(&stored[OBSERVED_GENERATION]);
    let highest = if observed { generation } else { generation - 1 };
    hold_back_conditions(status, highest);

    let Some(status) = status.as_object_mut() else { return };
    let Some(claim) = status.get_mut(OBSERVED_GENERATION).filter(|claim| generation_in(claim) > Some(highest)) else {
        return;
    };
    match before {
        _ if highest == generation => restate(claim, generation),
        Some(before) => restate(claim, before.min(highest)),
        None => drop(status.remove(OBSERVED_GENERATION)),
    }
}

/// `kubectl wait` reads a condition's own `observedGeneration`. The depth is bounded by the JSON parser's.
fn hold_back_conditions(value: &mut Value, highest: i64) {
    if let Some(conditions) = value.get_mut("conditions").and_then(Value::as_array_mut) {
        let claims = conditions.iter_mut().filter_map(|condition| condition.get_mut(OBSERVED_GENERATION));
        claims.filter(|claim| generation_in(claim) > Some(highest)).for_each(|claim| restate(claim, highest));
    }
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| hold_back_conditions(field, highest)),
        Value::Array(entries) => entries.iter_mut().for_each(|entry| hold_back_conditions(entry, highest)),
        _ => {}
    }
}

/// Sets a generation in the spelling that the field has.
fn restate(field: &mut Value, generation: i64) {
    *field = if field.is_string() { json!(generation.to_string()) } else { json!(generation) };
}

/// Equality in which null, an empty map and an empty list count as absent: scripts drop them, and servers add them.
fn means_the_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Object(fields), Value::Object(others)) => {
            fields.iter().all(|(key, field)| means_the_same(field, &right[key]))
                && others.iter().all(|(key, other)| fields.contains_key(key) || is_blank(other))
        }
        (Value::Array(entries), Value::Array(others)) => {
            entries.len() == others.len() && entries.iter().zip(others).all(|(one, other)| means_the_same(one, other))
        }
        _ => left == right || (is_blank(left) && is_blank(right)),
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(entries) => entries.is_empty(),
        Value::Object(fields) => fields.values().all(is_blank),
        _ => false,
    }
}
