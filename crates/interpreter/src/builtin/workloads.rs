//! The kinds of the `apps` group: health, sums, and an `observedGeneration` that makes tools wait for the slowest member.

use flotilla_api::{binding::AggregatedStatusItem, keys, work::Health};
use serde_json::{Map, Value};

use super::{conditions, counters::Counters};
use crate::{
    json::{Invalid, number, set_unless_zero, status_of},
    replica_counters,
};

pub(super) const TIMED_OUT: &str = "ProgressDeadlineExceeded";

pub(super) const DEPLOYMENT: Rollout = Rollout {
    counters: Counters {
        always: &[],
        optional: &["replicas", "updatedReplicas", "readyReplicas", "availableReplicas", "unavailableReplicas"],
    },
    looks_finished: |spec, status| number(&status["updatedReplicas"]) >= number(&spec["replicas"]) && settled(status),
    member_finished: |_, member| !unhealthy(member) && settled(status_of(member)),
};

pub(super) const STATEFUL_SET: Rollout = Rollout {
    counters: Counters {
        always: &["replicas", "availableReplicas"],
        optional: &["readyReplicas", "currentReplicas", "updatedReplicas"],
    },
    looks_finished: stateful_set_looks_finished,
    member_finished: stateful_set_member_finished,
};

pub(super) const DAEMON_SET: Rollout = Rollout {
    counters: Counters {
        always: &["currentNumberScheduled", "desiredNumberScheduled", "numberMisscheduled", "numberReady"],
        optional: &["updatedNumberScheduled", "numberAvailable", "numberUnavailable"],
    },
    looks_finished: |_, status| on_every_node(status),
    member_finished: |_, member| on_every_node(status_of(member)),
};

pub(super) const REPLICA_SET: Rollout = Rollout {
    counters: Counters {
        always: &["replicas"],
        optional: &["fullyLabeledReplicas", "readyReplicas", "availableReplicas"],
    },
    looks_finished: |_, _| false,
    member_finished: |_, member| !unhealthy(member),
};

/// How one kind reports a rollout.
pub(super) struct Rollout {
    counters: Counters,
    /// Whether `kubectl rollout status` takes this status to mean that this spec is rolled out, generations aside.
    looks_finished: fn(spec: &Value, status: &Value) -> bool,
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

/// Old pods count as available too, so none may be left.
pub(super) fn deployment_health(object: &Value) -> bool {
    let status = &object["status"];
    is_observed(object)
        && number(&status["updatedReplicas"]) >= number(&object["spec"]["replicas"])
        && settled(status)
        && conditions::find(status, "Progressing")["reason"] != TIMED_OUT
}

/// The pods below a partition are meant to stay as they are.
pub(super) fn stateful_set_health(object: &Value) -> bool {
    let (spec, status) = (&object["spec"], &object["status"]);
    let (wanted, partition) =
        (number(&spec["replicas"]), number(&spec["updateStrategy"]["rollingUpdate"]["partition"]));
    is_observed(object)
        && number(&status["updatedReplicas"]) >= wanted.saturating_sub(partition)
        && number(&status["availableReplicas"]) >= wanted
        && at_least(status, "availableReplicas", "updatedReplicas")
}

pub(super) fn replica_set_health(object: &Value) -> bool {
    is_observed(object) && number(&object["status"]["availableReplicas"]) >= number(&object["spec"]["replicas"])
}

pub(super) fn daemon_set_health(object: &Value) -> bool {
    let status = &object["status"];
    is_observed(object)
        && at_least(status, "updatedNumberScheduled", "desiredNumberScheduled")
        && at_least(status, "numberAvailable", "updatedNumberScheduled")
}

fn is_observed(object: &Value) -> bool {
    number(&object["status"]["observedGeneration"]) == number(&object["metadata"]["generation"])
}

/// Whether a Deployment has no old pod left and every new one is available.
fn settled(status: &Value) -> bool {
    at_least(status, "updatedReplicas", "replicas") && at_least(status, "availableReplicas", "updatedReplicas")
}

fn on_every_node(status: &Value) -> bool {
    at_least(status, "updatedNumberScheduled", "desiredNumberScheduled")
        && at_least(status, "numberAvailable", "desiredNumberScheduled")
}

/// Without a partition kubectl compares revisions instead of counting updated pods. Each member has revisions of its
/// own and the template has none, so they always look equal.
fn stateful_set_looks_finished(spec: &Value, status: &Value) -> bool {
    let (strategy, wanted) = (&spec["updateStrategy"], number(&spec["replicas"]));
    let partition = strategy["rollingUpdate"]["partition"].as_i64();
    strategy["type"] != "OnDelete"
        && number(&status["readyReplicas"]) >= wanted
        && partition.is_none_or(|partition| number(&status["updatedReplicas"]) >= wanted.saturating_sub(partition))
}

fn stateful_set_member_finished(spec: &Value, member: &AggregatedStatusItem) -> bool {
    let (status, partition) = (status_of(member), number(&spec["updateStrategy"]["rollingUpdate"]["partition"]));
    let replicas = number(&status["replicas"]);
    // Only health tells whether the member has all the pods it should, but Karmada calls a partitioned set unhealthy.
    let has_all_pods = !unhealthy(member) || (partition > 0 && replicas > 0);
    has_all_pods
        && number(&status["readyReplicas"]) >= replicas
        && number(&status["updatedReplicas"]) >= replicas.saturating_sub(partition)
}

fn unhealthy(member: &AggregatedStatusItem) -> bool {
    member.health == Some(Health::Unhealthy)
}

fn at_least(status: &Value, counter: &str, other: &str) -> bool {
    number(&status[counter]) >= number(&status[other])
}
