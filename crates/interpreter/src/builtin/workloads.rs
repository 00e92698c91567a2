//! Counters, health and the end of a rollout for the kinds of the `apps` group.

use flotilla_api::{binding::AggregatedStatusItem, work::Health};
use serde_json::Value;

use super::{conditions, counters::Counters, rollout::Rollout};
use crate::{json::number, rules::status_of};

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
