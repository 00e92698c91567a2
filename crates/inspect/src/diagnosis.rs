//! Reads what is wrong, and what to do about it, from Clusters and bindings.

use std::slice;

use flotilla_api::{
    Condition, Taint, Time,
    binding::{
        AggregatedStatusItem, Binding, FULLY_APPLIED, NOT_PLACED, NOT_READY, RENDERED, SCHEDULED, TEMPLATE_DELETING,
    },
    cluster::{
        Cluster, DELETIONS_HELD, INVALID_API_ENABLEMENTS, ORPHANED_OBJECTS, READY, STALE_RESOURCE_SUMMARY, UNJOINING,
    },
    conditions, keys,
    moves::HeldEvictions,
    work::Health,
};
use flotilla_placement::eviction_time;
use serde_json::Value;

use crate::{Problem, WorkloadState, cluster_limits, reported};

/// Conditions of a Cluster that are a problem while they are True, each with its remedy.
const PROBLEM_CONDITIONS: [(&str, &str); 5] = [
    (UNJOINING, "let the clean-up finish, or give it up with `flotilla unjoin --force`"),
    (DELETIONS_HELD, WorkloadState::DeletionHeld.remedy()),
    (ORPHANED_OBJECTS, "apply their templates again, which takes them up, or delete them on the member"),
    (
        INVALID_API_ENABLEMENTS,
        "fix or remove the failing APIService on the member, unless the message names another cause",
    ),
    (STALE_RESOURCE_SUMMARY, "let the member's account list and watch nodes and pods"),
];

const SUSPENDED: &str = "dispatching is suspended";
/// Begins the cause that `FullyApplied` gives for a cluster that a rollout holds back.
pub(crate) const HELD: &str = "held at revision";

pub(crate) fn cluster_problems(cluster: &Cluster) -> Vec<Problem> {
    let conditions = &cluster.status.conditions;
    let unready = match conditions::find(conditions, READY) {
        Some(ready) if ready.is_true() => None,
        Some(ready) => Some(Problem::new(
            format!("not ready: {}", ready.message),
            match cluster.is_edge() {
                _ if cluster.is_refused() => "delete this Cluster, or point it at a cluster of its own",
                true => "check the member's agent and API server, and the broker",
                false if cluster.is_pull() => "check the member's agent and API server, and the way to the hub",
                false => "check the member's API server, and the Cluster's endpoint and Secret",
            },
        )),
        None => Some(Problem::new("it has not reported yet", "check that the manager, or the member's agent, runs")),
    };
    let others = PROBLEM_CONDITIONS.iter().filter_map(|(type_, remedy)| {
        let condition = conditions::find(conditions, type_).filter(|condition| condition.is_true())?;
        Some(Problem::new(format!("{type_}: {}", condition.message), *remedy))
    });
    unready.into_iter().chain(others).collect()
}

/// What to do about `state`, given the reason that came with it.
pub(crate) fn remedy(state: WorkloadState, message: &str) -> &'static str {
    if state == WorkloadState::NotApplied && message.contains(keys::CONFLICT_RESOLUTION) {
        return "remove the member's own object, or take it over with `conflictResolution: Overwrite` in the policy";
    }
    if state == WorkloadState::NotApplied && message.starts_with(SUSPENDED) {
        return WorkloadState::Suspended.remedy();
    }
    if state == WorkloadState::NotRendered && message.contains(keys::CLUSTER_SELECTOR) {
        let is_outside = message.contains("excludes the cluster");
        return if is_outside { cluster_limits::PLACED_OUTSIDE_REMEDY } else { cluster_limits::REMEDY };
    }
    state.remedy()
}

/// `binding` with the clusters in which a workload stays at zero replicas, although its scheduler lists none.
pub(crate) fn with_clusters_at_zero(mut binding: Binding) -> Binding {
    binding.spec.keep_clusters_at_zero(binding.status.aggregated_status.iter().map(|item| item.cluster_name.as_str()));
    binding
}

/// Why a binding is not placed as it asks, if it is not.
pub(crate) fn scheduling_fault(binding: &Binding) -> Option<String> {
    let is_dependency = binding.spec.placement.is_none();
    match conditions::find(&binding.status.conditions, SCHEDULED) {
        _ if is_dependency => None,
        Some(scheduled) => (!scheduled.is_true()).then(|| scheduled.message.clone()),
        None if binding.spec.suspends_scheduling() => Some("scheduling is suspended in the binding".into()),
        None if binding.spec.clusters.is_empty() => {
            Some("no scheduler has seen it; a standalone hub needs --controllers=*,scheduler".into())
        }
        None => None,
    }
}

/// The state of `binding` in the cluster `name`, and the reason. `cluster` is `None` if there is no such Cluster.
pub(crate) fn state_in(binding: &Binding, name: &str, cluster: Option<&Cluster>) -> (WorkloadState, String) {
    let (state, message) = delivery_state(binding, name, cluster);
    let item = binding.status.aggregated_status.iter().find(|item| item.cluster_name == name);
    let delivery =
        if state == WorkloadState::Suspended { while_suspended(binding, item, message) } else { (state, message) };

    let deleting = conditions::find(&binding.status.conditions, TEMPLATE_DELETING).map(|it| it.message.clone());
    let contest = item.filter(|item| item.applied).map(|item| item.applied_message.clone()).filter(|it| !it.is_empty());
    let taint =
        cluster.filter(|_| state != WorkloadState::Evicting).and_then(|cluster| ignored_taint(binding, cluster));
    let others = [
        (WorkloadState::Terminating, deleting),
        (WorkloadState::Contested, contest),
        (WorkloadState::NotEvicted, taint),
    ];
    let others = others.into_iter().filter_map(|(state, message)| Some((state, message?)));
    let mut all: Vec<_> = [delivery].into_iter().chain(others).collect();
    all.retain(|(state, _)| *state != WorkloadState::Healthy);
    all.sort_by_key(|(state, _)| *state);
    let messages: Vec<_> = all.iter().map(|(_, message)| message.as_str()).collect();
    (all.first().map_or(WorkloadState::Healthy, |(state, _)| *state), messages.join("; "))
}

/// Suspension holds back changes. It says nothing about the copy that the member has, or lacks.
fn while_suspended(
    binding: &Binding,
    item: Option<&AggregatedStatusItem>,
    suspension: String,
) -> (WorkloadState, String) {
    let (state, fault) = match item {
        Some(item) if item.applied => match item.health {
            _ if let Some(failure) = job_failure(binding, item.status.as_ref()) => (WorkloadState::Unhealthy, failure),
            Some(Health::Healthy) => return (WorkloadState::Suspended, suspension),
            Some(Health::Unhealthy) => (WorkloadState::Unhealthy, "the member's copy is not healthy".into()),
            _ => (WorkloadState::NotApplied, "the member's copy is missing, or cannot be read".into()),
        },
        Some(item) if !item.applied_message.is_empty() => (WorkloadState::NotApplied, item.applied_message.clone()),
        _ => (WorkloadState::NotApplied, "the copy is missing on the member: it was never sent".into()),
    };
    (state, format!("{suspension}, and {fault}"))
}

/// Names the NoExecute taints of `cluster` for which the workload should have left by now.
fn ignored_taint(binding: &Binding, cluster: &Cluster) -> Option<String> {
    if let Some(reason) = HeldEvictions::reason(binding, &cluster.metadata.name) {
        return Some(format!("it is not evicted, because {reason}"));
    }
    let is_scheduled = binding.spec.clusters.iter().any(|target| target.name == cluster.metadata.name);
    let tolerations = &binding.spec.placement.as_ref().filter(|_| is_scheduled)?.cluster_tolerations;
    let is_due =
        |taint: &&Taint| eviction_time(slice::from_ref(taint), tolerations).is_some_and(|due| due <= Time::now());
    let mut keys: Vec<_> = cluster.spec.taints.iter().filter(is_due).map(|taint| taint.key.as_str()).collect();
    // These two taints are meant to leave some copies in place.
    keys.retain(|key| *key != keys::FAILOVER_TAINT && (*key != keys::DRAIN_TAINT || binding.spec.is_workload()));
    (!keys.is_empty())
        .then(|| format!("it is not evicted, although the cluster has the NoExecute taint {}", keys.join(", ")))
}

/// Whether the latest revision has reached the cluster `name`, and how healthy it is there.
fn delivery_state(binding: &Binding, name: &str, cluster: Option<&Cluster>) -> (WorkloadState, String) {
    let (spec, status) = (&binding.spec, &binding.status);
    let item = status.aggregated_status.iter().find(|item| item.cluster_name == name);
    let fully_applied = conditions::find(&status.conditions, FULLY_APPLIED);
    // Karmada's conditions name no generation.
    let is_current = |condition: &Condition| [0, binding.metadata.generation].contains(&condition.observed_generation);
    let is_applied = item.is_some_and(|item| item.applied);
    let render_fault = conditions::find(&status.conditions, RENDERED).filter(|rendered| !rendered.is_true());

    if let Some(task) = spec.graceful_eviction_tasks.iter().find(|task| task.from_cluster == name) {
        return (WorkloadState::Evicting, task.reason.clone());
    }
    if !cluster.is_some_and(Cluster::is_ready) {
        return (WorkloadState::Unknown, NOT_READY.into());
    }
    if spec.suspends_dispatching(name) {
        return (WorkloadState::Suspended, SUSPENDED.into());
    }
    if binding.suspends_dispatching(name) {
        return (WorkloadState::Suspended, "dispatching is suspended for a workload that needs it".into());
    }
    if let Some(fault) = render_fault.filter(|fault| !is_applied || names(&fault.message, name)) {
        return (WorkloadState::NotRendered, cause_for(&fault.message, name).to_owned());
    }
    match item.filter(|_| fully_applied.is_some_and(is_current)) {
        Some(item) if !item.applied && !item.applied_message.is_empty() => {
            (WorkloadState::NotApplied, item.applied_message.clone())
        }
        Some(item) if item.applied => match item.health {
            _ if let Some(failure) = job_failure(binding, item.status.as_ref()) => (WorkloadState::Unhealthy, failure),
            Some(Health::Healthy) => match why_outdated(fully_applied, render_fault, name) {
                Some(why) if why.starts_with(HELD) => (WorkloadState::Held, why),
                Some(why) => (WorkloadState::Pending, format!("the copy is healthy, but {why}")),
                None => (WorkloadState::Healthy, String::new()),
            },
            Some(Health::Unhealthy) => {
                (WorkloadState::Unhealthy, reported::why_unhealthy(binding, name, item.status.as_ref()))
            }
            _ => (WorkloadState::Pending, "it is applied, but its health is not known".into()),
        },
        // A held cluster has no copy of an object that a later revision adds.
        _ => match why_outdated(fully_applied.filter(|it| is_current(it)), None, name) {
            Some(why) if why.starts_with(HELD) => (WorkloadState::Held, why),
            _ => (WorkloadState::Pending, "the latest revision has not been reported yet".into()),
        },
    }
}

/// Why the copy in `cluster` may be of an earlier revision. `aggregatedStatus` does not record the revision.
fn why_outdated(fully_applied: Option<&Condition>, render_fault: Option<&Condition>, cluster: &str) -> Option<String> {
    let names_every_cluster = |message: &str| message.starts_with("for ") && !message.contains(" more: ");
    if let Some(fault) = render_fault.filter(|fault| !names_every_cluster(&fault.message)) {
        return Some(format!("may be outdated: {}", fault.message));
    }
    let message = &fully_applied.filter(|condition| !condition.is_true())?.message;
    let mut causes = message.split("; ").filter_map(|part| part.rsplit_once("for ")?.1.split_once(": "));
    let cause = causes.find(|(clusters, _)| names(clusters, cluster)).map(|(_, cause)| cause);
    cause.or(message.ends_with(NOT_PLACED).then_some(NOT_PLACED)).map(str::to_owned)
}

fn job_failure(binding: &Binding, reported: Option<&Value>) -> Option<String> {
    flotilla_interpreter::job_failure(&binding.spec.resource.gvk(), reported?)
}

/// The cause that a message such as `for a, b: cause; for c: cause` gives for `cluster`, or else all of it.
fn cause_for<'a>(message: &'a str, cluster: &str) -> &'a str {
    let sentences = message.strip_prefix("for ").into_iter().flat_map(|rest| rest.split("; for "));
    let mut causes = sentences.filter_map(|sentence| sentence.split_once(": "));
    causes.find(|(clusters, _)| names(clusters, cluster)).map_or(message, |(_, cause)| cause)
}

fn names(message: &str, cluster: &str) -> bool {
    message.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').any(|word| word == cluster)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn condition(type_: &str, status: &str) -> Value {
        json!({"type": type_, "status": status, "reason": "R", "message": "why", "observedGeneration": 2,
            "lastTransitionTime": "2026-01-01T00:00:00Z"})
    }

    fn cluster(conditions: Value) -> Cluster {
        serde_json::from_value(json!({"spec": {"syncMode": "Push"}, "status": {"conditions": conditions}})).unwrap()
    }

    fn state(generation: i64, mut item: Value, ready: &str) -> WorkloadState {
        item["clusterName"] = json!("a");
        let binding = json!({"metadata": {"generation": generation},
            "spec": {"resource": {"apiVersion": "v1", "kind": "Pod", "name": "p"}},
            "status": {"aggregatedStatus": [item], "conditions": [condition(FULLY_APPLIED, "True")]}});
        let cluster = cluster(json!([condition(READY, ready)]));
        state_in(&serde_json::from_value(binding).unwrap(), "a", Some(&cluster)).0
    }

    #[test]
    fn only_a_current_report_from_a_ready_cluster_is_healthy() {
        let healthy = || json!({"applied": true, "health": "Healthy"});
        assert_eq!(state(2, healthy(), "True"), WorkloadState::Healthy);
        assert_eq!(state(3, healthy(), "True"), WorkloadState::Pending);
        assert_eq!(state(2, healthy(), "False"), WorkloadState::Unknown);
        assert_eq!(state(2, json!({"appliedMessage": "refused"}), "True"), WorkloadState::NotApplied);
    }

    #[test]
    fn neither_health_nor_suspension_hides_other_problems() {
        let state_after = |change: Value, taints: Value| {
            let mut binding = json!({"metadata": {"generation": 2},
                "spec": {"resource": {"apiVersion": "v1", "kind": "Pod", "name": "p"}, "clusters": [{"name": "a"}],
                    "placement": {"clusterTolerations": [{"key": "tolerated"}]}},
                "status": {"aggregatedStatus": [{"clusterName": "a", "applied": true, "health": "Healthy"}],
                    "conditions": [condition(FULLY_APPLIED, "True")]}});
            json_patch::merge(&mut binding, &change);
            let mut cluster = cluster(json!([condition(READY, "True")]));
            (cluster.metadata.name, cluster.spec.taints) = ("a".into(), serde_json::from_value(taints).unwrap());
            state_in(&serde_json::from_value(binding).unwrap(), "a", Some(&cluster)).0
        };
        let item = |health: &str, message: &str| json!({"aggregatedStatus": [{"clusterName": "a", "applied": true, "health": health, "appliedMessage": message}]});
        let mut held = condition(FULLY_APPLIED, "False");
        held["message"] = json!("for a: held at revision 6 by StagedRollout shop/web");
        let held = |items: &Value| json!({"status": {"conditions": [held], "aggregatedStatus": items}});
        let suspended = |status: Value| json!({"spec": {"suspension": {"dispatching": true}}, "status": status});
        for (change, expected) in [
            (held(&item("Healthy", "")["aggregatedStatus"]), WorkloadState::Held),
            (held(&json!([])), WorkloadState::Held),
            (held(&item("Unhealthy", "")["aggregatedStatus"]), WorkloadState::Unhealthy),
            (suspended(json!({})), WorkloadState::Suspended),
            (suspended(item("Unhealthy", "")), WorkloadState::Unhealthy),
            (suspended(item("Unknown", "")), WorkloadState::NotApplied),
            (suspended(json!({"aggregatedStatus": []})), WorkloadState::NotApplied),
            (json!({"status": item("Healthy", "it is changed back")}), WorkloadState::Contested),
            (json!({"status": {"conditions": [condition(TEMPLATE_DELETING, "True")]}}), WorkloadState::Terminating),
        ] {
            assert_eq!(state_after(change.clone(), json!([])), expected, "{change}");
        }
        for (key, effect, expected) in [
            ("drain", "NoExecute", WorkloadState::NotEvicted),
            ("tolerated", "NoExecute", WorkloadState::Healthy),
            ("drain", "NoSchedule", WorkloadState::Healthy),
        ] {
            assert_eq!(state_after(json!({}), json!([{"key": key, "effect": effect}])), expected, "{key} {effect}");
        }
    }

    #[test]
    fn a_healthy_copy_of_an_earlier_revision_is_pending() {
        let lacks = |type_, message: &str| Condition::new(type_, false, "R", message);
        let outdated = |message| why_outdated(Some(&lacks(FULLY_APPLIED, message)), None, "a");
        assert_eq!(outdated("Failed to apply all works: for b: down; for a, c: late").as_deref(), Some("late"));
        assert_eq!(outdated("Failed to apply all works: for b: down"), None);
        assert_eq!(outdated(NOT_PLACED).as_deref(), Some(NOT_PLACED));
        for (message, is_outdated) in [("for b: bad", false), ("for b and 2 more: bad", true), ("bad", true)] {
            assert_eq!(why_outdated(None, Some(&lacks(RENDERED, message)), "a").is_some(), is_outdated, "{message}");
        }
    }

    #[test]
    fn a_failed_job_is_unhealthy() {
        let state = |kind: &str, failed: &str| {
            let status = json!({"conditions": [condition("Failed", failed)]});
            let item = json!({"clusterName": "a", "applied": true, "health": "Healthy", "status": status});
            let binding = json!({"metadata": {"generation": 2},
                "spec": {"resource": {"apiVersion": "batch/v1", "kind": kind, "name": "j"}},
                "status": {"aggregatedStatus": [item], "conditions": [condition(FULLY_APPLIED, "True")]}});
            let cluster = cluster(json!([condition(READY, "True")]));
            state_in(&serde_json::from_value(binding).unwrap(), "a", Some(&cluster))
        };
        assert_eq!(state("Job", "True"), (WorkloadState::Unhealthy, "the Job failed: R: why".into()));
        assert_eq!([state("Job", "False").0, state("CronJob", "True").0], [WorkloadState::Healthy; 2]);
    }

    #[test]
    fn each_member_gets_its_own_cause() {
        let message = "for a, b: rule 1: bad; for c: rule 2: a is worse";
        let causes = ["b", "c", "d"].map(|cluster| cause_for(message, cluster));
        assert_eq!(causes, ["rule 1: bad", "rule 2: a is worse", message]);
    }

    #[test]
    fn a_foreign_object_has_a_remedy_of_its_own() {
        let foreign = format!("it already exists; set {} to overwrite", keys::CONFLICT_RESOLUTION);
        assert!(remedy(WorkloadState::NotApplied, &foreign).contains("conflictResolution: Overwrite"));
        assert_eq!(remedy(WorkloadState::NotApplied, "refused"), WorkloadState::NotApplied.remedy());
    }

    #[test]
    fn a_ready_cluster_can_have_problems() {
        let held = cluster(json!([condition(READY, "True"), condition("DeletionsHeld", "True")]));
        assert_eq!(
            cluster_problems(&held).iter().map(|found| &*found.what).collect::<Vec<_>>(),
            ["DeletionsHeld: why"]
        );
        assert!(cluster_problems(&cluster(json!([condition(READY, "True")]))).is_empty());
    }
}
