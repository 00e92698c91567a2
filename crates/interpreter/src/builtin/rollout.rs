//! The status of kinds that roll out: sums, and an `observedGeneration` that makes tools wait for the slowest member.

use flotilla_api::{binding::AggregatedStatusItem, keys, work::Health};
use serde_json::{Map, Value};

use super::counters::Counters;
use crate::{
    json::{number, set_unless_zero},
    replica_counters,
    rules::{Invalid, status_of},
};

/// How one kind reports a rollout.
pub(super) struct Rollout {
    pub(super) counters: Counters,
    /// Whether `kubectl rollout status` takes this status to mean that this spec is rolled out, generations aside.
    pub(super) looks_finished: fn(spec: &Value, status: &Value) -> bool,
    /// Whether a member that has caught up with this spec has also rolled it out.
    pub(super) member_finished: fn(spec: &Value, member: &AggregatedStatusItem) -> bool,
}

impl Rollout {
    pub(super) fn reflect(&self, object: &Value) -> Result<Option<Value>, Invalid> {
        let mut status = self.counters.pick(object)?;
        set_unless_zero(&mut status, "generation", number(&object["metadata"]["generation"]));
        set_unless_zero(&mut status, "observedGeneration", number(&object["status"]["observedGeneration"]));
        set_unless_zero(&mut status, "resourceTemplateGeneration", template_generation(object)?);
        Ok((!status.is_empty()).then(|| status.into()))
    }

    /// The stored status with new counters and `observedGeneration`.
    pub(super) fn aggregate(&self, template: &Value, items: &[AggregatedStatusItem]) -> Result<Value, Invalid> {
        let stored: Map<String, Value> = template["status"].as_object().cloned().unwrap_or_default();
        let has_finished =
            |item: &AggregatedStatusItem| caught_up(template, item) && (self.member_finished)(&template["spec"], item);
        let counted = replica_counters::counted(template, items, has_finished)?;
        let mut status = Value::Object(self.counters.sum(stored, &counted)?);
        let observed = self.observed_generation(template, &status, items);
        if let Some(status) = status.as_object_mut() {
            set_unless_zero(status, "observedGeneration", observed);
        }
        Ok(status)
    }

    fn observed_generation(&self, template: &Value, sums: &Value, items: &[AggregatedStatusItem]) -> i64 {
        let generation = number(&template["metadata"]["generation"]);
        let stored = number(&template["status"]["observedGeneration"]);
        if self.sums_mislead(template, sums, items) {
            stored.min(generation.saturating_sub(1)).max(0)
        } else if all_caught_up(template, items) {
            generation
        } else {
            stored
        }
    }

    /// Whether the sums look like a finished rollout although a member has not finished. Under a Duplicated placement
    /// one member alone can supply all the replicas that the spec asks for.
    fn sums_mislead(&self, template: &Value, sums: &Value, items: &[AggregatedStatusItem]) -> bool {
        let (spec, stored) = (&template["spec"], &template["status"]);
        let ended_before =
            stored["observedGeneration"] == template["metadata"]["generation"] && (self.looks_finished)(spec, stored);
        // A member that reports nothing keeps a rollout from finishing, but does not reopen a finished one.
        let holds_back =
            |item| if caught_up(template, item) { !(self.member_finished)(spec, item) } else { !ended_before };
        (self.looks_finished)(spec, sums) && items.iter().any(holds_back)
    }
}

/// With no member at all, only a workload that wants no replicas has caught up.
pub(super) fn all_caught_up(template: &Value, items: &[AggregatedStatusItem]) -> bool {
    if items.is_empty() {
        template["spec"]["replicas"] == 0
    } else {
        items.iter().all(|item| caught_up(template, item))
    }
}

/// Whether the member has the template's current generation, and its own controller has observed that.
pub(super) fn caught_up(template: &Value, item: &AggregatedStatusItem) -> bool {
    let status = status_of(item);
    let observed = match status["observedGeneration"].as_i64() {
        Some(observed) => observed >= number(&status["generation"]),
        // Karmada reflects none for a StatefulSet, but calls it healthy only when it is up to date.
        None => item.health == Some(Health::Healthy),
    };
    let current = number(&status["resourceTemplateGeneration"]) >= number(&template["metadata"]["generation"]);
    is_known(item) && observed && current
}

pub(super) fn is_known(item: &AggregatedStatusItem) -> bool {
    !status_of(item).is_null() && item.health != Some(Health::Unknown)
}

fn template_generation(object: &Value) -> Result<i64, Invalid> {
    let Some(annotation) = object["metadata"]["annotations"][keys::TEMPLATE_GENERATION].as_str() else { return Ok(0) };
    annotation.parse().map_err(|_| Invalid(format!("annotation {} is not a number", keys::TEMPLATE_GENERATION)))
}
