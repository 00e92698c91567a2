//! Reads what is wrong, and what to do about it, from Clusters and bindings. `status` and `explain` share it.

use std::{fmt, slice};

use flotilla_api::{
    Condition, Taint, Time,
    binding::{AggregatedStatusItem, Binding, FULLY_APPLIED, NOT_PLACED, RENDERED, SCHEDULED, TEMPLATE_DELETING},
    cluster::{
        Cluster, DELETIONS_HELD, INVALID_API_ENABLEMENTS, ORPHANED_OBJECTS, READY, STALE_RESOURCE_SUMMARY, UNJOINING,
    },
    conditions, keys,
    work::Health,
};
use flotilla_placement::eviction_time;
use serde::Serialize;
use serde_json::Value;

use super::output::{Style, Tone};

const RELEASE: &str = "undo the change, or if it is meant, run `flotilla release-deletions`";
/// Conditions of a Cluster that mean trouble while they are True, with the remedy.
const TROUBLES: [(&str, &str); 5] = [
    (UNJOINING, "let the clean-up finish, or give it up with `flotilla unjoin --force`"),
    (DELETIONS_HELD, RELEASE),
    (ORPHANED_OBJECTS, "apply their templates again, which takes them up, or delete them on the member"),
    (
        INVALID_API_ENABLEMENTS,
        "mend or remove the failing APIService on the member, unless the message names another cause",
    ),
    (STALE_RESOURCE_SUMMARY, "let the member's account list and watch nodes and pods"),
];

const SUSPENDED: &str = "dispatching is suspended";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Problem {
    pub(super) what: String,
    pub(super) remedy: String,
}

impl Problem {
    pub(super) fn new(what: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { what: what.into(), remedy: remedy.into() }
    }

    pub(super) fn text(&self, style: Style) -> String {
        style.line(Tone::Bad, &format!("Wrong: {}", self.what))
            + &style.line(Tone::Plain, &format!("  To do: {}", self.remedy))
    }
}

pub(super) fn cluster_problems(cluster: &Cluster) -> Vec<Problem> {
    let conditions = &cluster.status.conditions;
    let unready = match conditions::find(conditions, READY) {
        Some(ready) if ready.is_true() => None,
        Some(ready) => Some(Problem::new(
            format!("not ready: {}", ready.message),
            match cluster.is_edge() {
                _ if cluster.is_refused() => "delete this Cluster, or point it at a cluster of its own",
                true => "check the member's agent and API server, and the broker",
                false => "check the member's API server, and the Cluster's endpoint and Secret",
            },
        )),
        None => Some(Problem::new("it has not reported yet", "check that the manager, or the member's agent, runs")),
    };
    let troubles = TROUBLES.iter().filter_map(|(type_, remedy)| {
        let condition = conditions::find(conditions, type_).filter(|condition| condition.is_true())?;
        Some(Problem::new(format!("{type_}: {}", condition.message), *remedy))
    });
    unready.into_iter().chain(troubles).collect()
}

/// The state of a workload in one cluster. Of several that hold, the first is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) enum State {
    Unscheduled,
    NotRendered,
    NotApplied,
    Unknown,
    Unhealthy,
    Terminating,
    Contested,
    NotEvicted,
    Suspended,
    Evicting,
    DeletionHeld,
    LeftBehind,
    Pending,
    Healthy,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl State {
    pub(super) fn is_problem(self) -> bool {
        self != Self::Healthy
    }

    pub(super) fn remedy(self) -> &'static str {
        match self {
            Self::Unscheduled => "change the policy's placement, or mend what the clusters were refused for",
            Self::NotRendered => "mend the override or interpreter that is named; until then nothing new is sent",
            Self::NotApplied => "mend what the member objects to, in the template, an override or on the member",
            Self::Unknown => "bring the member back; delivery catches up by itself",
            Self::Unhealthy => "look at the object on the member with `kubectl describe`",
            Self::Terminating => {
                "let the finalizer's controller on the hub finish, or remove the finalizer from the template"
            }
            Self::Contested => {
                "if it is an autoscaler, label the template resourcetemplate.karmada.io/retain-replicas=true; else stop \
                 the other writer, or keep its field with a Retain hook"
            }
            Self::NotEvicted => {
                "eviction needs --feature-gates=Failover=true, --enable-no-execute-taint-eviction and another cluster \
                 that can take it; or move it through the policy, or remove the taint"
            }
            Self::Suspended => "remove the policy's spec.suspension to let changes flow",
            Self::Evicting => "wait until the workload is healthy elsewhere",
            Self::Pending => "wait a moment; if it stays so, check that the manager runs and holds its Lease",
            Self::DeletionHeld => RELEASE,
            Self::LeftBehind => "remove it once its data is no longer needed; a workload that returns takes it up",
            Self::Healthy => "",
        }
    }
}

/// What to do about `state`, given the reason that came with it.
pub(super) fn remedy(state: State, message: &str) -> &'static str {
    if state == State::NotApplied && message.contains(keys::CONFLICT_RESOLUTION) {
        return "remove the member's own object, or take it over with `conflictResolution: Overwrite` in the policy";
    }
    if state == State::NotApplied && message.starts_with(SUSPENDED) {
        return State::Suspended.remedy();
    }
    state.remedy()
}

/// `binding` with the clusters in which a workload stays at zero replicas, although its scheduler lists none.
pub(super) fn with_clusters_at_zero(mut binding: Binding) -> Binding {
    binding.spec.keep_clusters_at_zero(binding.status.aggregated_status.iter().map(|item| item.cluster_name.as_str()));
    binding
}

/// Why a binding is not placed as it asks, if it is not.
pub(super) fn scheduling_fault(binding: &Binding) -> Option<String> {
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
pub(super) fn state_in(binding: &Binding, name: &str, cluster: Option<&Cluster>) -> (State, String) {
    let (state, message) = delivery_state(binding, name, cluster);
    let item = binding.status.aggregated_status.iter().find(|item| item.cluster_name == name);
    let delivery = if state == State::Suspended { while_suspended(binding, item, message) } else { (state, message) };

    let deleting = conditions::find(&binding.status.conditions, TEMPLATE_DELETING).map(|it| it.message.clone());
    let contest = item.filter(|item| item.applied).map(|item| item.applied_message.clone()).filter(|it| !it.is_empty());
    let taint = cluster.filter(|_| state != State::Evicting).and_then(|cluster| ignored_taint(binding, cluster));
    let others = [(State::Terminating, deleting), (State::Contested, contest), (State::NotEvicted, taint)];
    let others = others.into_iter().filter_map(|(state, message)| Some((state, message?)));
    let mut all: Vec<_> = [delivery].into_iter().chain(others).filter(|(state, _)| state.is_problem()).collect();
    all.sort_by_key(|(state, _)| *state);
    let messages: Vec<_> = all.iter().map(|(_, message)| message.as_str()).collect();
    (all.first().map_or(State::Healthy, |(state, _)| *state), messages.join("; "))
}

/// Suspension holds back changes. It says nothing about the copy that the member has, or lacks.
fn while_suspended(binding: &Binding, item: Option<&AggregatedStatusItem>, suspension: String) -> (State, String) {
    let (state, fault) = match item {
        Some(item) if item.applied => match item.health {
            _ if let Some(failure) = job_failure(binding, item.status.as_ref()) => (State::Unhealthy, failure),
            Some(Health::Healthy) => return (State::Suspended, suspension),
            Some(Health::Unhealthy) => (State::Unhealthy, "the member's copy is not healthy".into()),
            _ => (State::NotApplied, "the member's copy is missing, or cannot be read".into()),
        },
        Some(item) if !item.applied_message.is_empty() => (State::NotApplied, item.applied_message.clone()),
        _ => (State::NotApplied, "the copy is missing on the member: it was never sent".into()),
    };
    (state, format!("{suspension}, and {fault}"))
}

/// Names the NoExecute taints of `cluster` for which the workload should have left by now.
fn ignored_taint(binding: &Binding, cluster: &Cluster) -> Option<String> {
    let is_scheduled = binding.spec.clusters.iter().any(|target| target.name == cluster.metadata.name);
    let tolerations = &binding.spec.placement.as_ref().filter(|_| is_scheduled)?.cluster_tolerations;
    let is_due =
        |taint: &&Taint| eviction_time(slice::from_ref(taint), tolerations).is_some_and(|due| due <= Time::now());
    let keys: Vec<_> = cluster.spec.taints.iter().filter(is_due).map(|taint| taint.key.as_str()).collect();
    (!keys.is_empty())
        .then(|| format!("it is not evicted, although the cluster has the NoExecute taint {}", keys.join(", ")))
}

/// How far the latest revision has come in the cluster `name`, and how it does there.
fn delivery_state(binding: &Binding, name: &str, cluster: Option<&Cluster>) -> (State, String) {
    let (spec, status) = (&binding.spec, &binding.status);
    let item = status.aggregated_status.iter().find(|item| item.cluster_name == name);
    let fully_applied = conditions::find(&status.conditions, FULLY_APPLIED);
    // Karmada's conditions name no generation.
    let is_current = |condition: &Condition| [0, binding.metadata.generation].contains(&condition.observed_generation);
    let is_applied = item.is_some_and(|item| item.applied);
    let render_fault = conditions::find(&status.conditions, RENDERED).filter(|rendered| !rendered.is_true());

    if let Some(task) = spec.graceful_eviction_tasks.iter().find(|task| task.from_cluster == name) {
        return (State::Evicting, task.reason.clone());
    }
    if !cluster.is_some_and(Cluster::is_ready) {
        return (State::Unknown, "the cluster is not ready".into());
    }
    if spec.suspends_dispatching(name) {
        return (State::Suspended, SUSPENDED.into());
    }
    if binding.suspends_dispatching(name) {
        return (State::Suspended, "dispatching is suspended for a workload that needs it".into());
    }
    if let Some(fault) = render_fault.filter(|fault| !is_applied || names(&fault.message, name)) {
        return (State::NotRendered, cause_for(&fault.message, name).to_owned());
    }
    match item.filter(|_| fully_applied.is_some_and(is_current)) {
        Some(item) if !item.applied && !item.applied_message.is_empty() => {
            (State::NotApplied, item.applied_message.clone())
        }
        Some(item) if item.applied => match item.health {
            _ if let Some(failure) = job_failure(binding, item.status.as_ref()) => (State::Unhealthy, failure),
            Some(Health::Healthy) => match why_outdated(fully_applied, render_fault, name) {
                Some(why) => (State::Pending, format!("the copy is healthy, but {why}")),
                None => (State::Healthy, String::new()),
            },
            Some(Health::Unhealthy) => (State::Unhealthy, "it is applied, but not healthy".into()),
            _ => (State::Pending, "it is applied, but its health is not known".into()),
        },
        _ => (State::Pending, "the latest revision has not been reported yet".into()),
    }
}

/// Why the copy in `cluster` may be of an earlier revision. Its entry in `aggregatedStatus` does not tell.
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

    fn state(generation: i64, mut item: Value, ready: &str) -> State {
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
        assert_eq!(state(2, healthy(), "True"), State::Healthy);
        assert_eq!(state(3, healthy(), "True"), State::Pending);
        assert_eq!(state(2, healthy(), "False"), State::Unknown);
        assert_eq!(state(2, json!({"appliedMessage": "refused"}), "True"), State::NotApplied);
    }

    #[test]
    fn neither_health_nor_suspension_hides_other_trouble() {
        let judge = |change: Value, taints: Value| {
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
        let suspended = |status: Value| json!({"spec": {"suspension": {"dispatching": true}}, "status": status});
        for (change, expected) in [
            (suspended(json!({})), State::Suspended),
            (suspended(item("Unhealthy", "")), State::Unhealthy),
            (suspended(item("Unknown", "")), State::NotApplied),
            (suspended(json!({"aggregatedStatus": []})), State::NotApplied),
            (json!({"status": item("Healthy", "it is changed back")}), State::Contested),
            (json!({"status": {"conditions": [condition(TEMPLATE_DELETING, "True")]}}), State::Terminating),
        ] {
            assert_eq!(judge(change.clone(), json!([])), expected, "{change}");
        }
        for (key, effect, expected) in [
            ("drain", "NoExecute", State::NotEvicted),
            ("tolerated", "NoExecute", State::Healthy),
            ("drain", "NoSchedule", State::Healthy),
        ] {
            assert_eq!(judge(json!({}), json!([{"key": key, "effect": effect}])), expected, "{key} {effect}");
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
        assert_eq!(state("Job", "True"), (State::Unhealthy, "the Job failed: R: why".into()));
        assert_eq!([state("Job", "False").0, state("CronJob", "True").0], [State::Healthy; 2]);
    }

    #[test]
    fn each_member_is_told_its_own_cause() {
        let message = "for a, b: rule 1: bad; for c: rule 2: a is worse";
        let causes = ["b", "c", "d"].map(|cluster| cause_for(message, cluster));
        assert_eq!(causes, ["rule 1: bad", "rule 2: a is worse", message]);
    }

    #[test]
    fn a_foreign_object_has_a_remedy_of_its_own() {
        let foreign = format!("it already exists; set {} to overwrite", keys::CONFLICT_RESOLUTION);
        assert!(remedy(State::NotApplied, &foreign).contains("conflictResolution: Overwrite"));
        assert_eq!(remedy(State::NotApplied, "refused"), State::NotApplied.remedy());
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
