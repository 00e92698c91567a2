//! What is wrong with a pod, in words that stay the same while the kubelet tries again and again.

use flotilla_api::{Time, by_cluster::one_line};
use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, PodStatus};

use super::safe_text;

const MAX_TEXT_BYTES: usize = 220;
/// After running this long, a container is no longer in a crash loop for the kubelet.
const RECOVERY_SECONDS: i64 = 600;

/// The most telling is the least.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PodProblem {
    stage: Stage,
    /// It does not name the pod, so that it is the same for all replicas and clusters.
    pub(super) text: String,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Failing,
    Unscheduled,
    /// Such a pod may be a leftover that has long been replaced.
    Ended,
    NotReady,
    Creating,
}

impl PodProblem {
    pub(super) fn of(status: &PodStatus, now: Time) -> Option<Self> {
        let detailed = |what: &str, reason: &Option<String>, message: &Option<String>| {
            [reason, message].into_iter().flatten().fold(what.to_owned(), |text, part| format!("{text}: {part}"))
        };
        let scheduled =
            status.conditions.iter().flatten().find(|it| it.type_ == "PodScheduled" && it.status == "False");
        match (status.phase.as_deref(), scheduled) {
            (Some("Succeeded"), _) => None,
            (Some("Failed"), _) => {
                Some(Self::new(Stage::Ended, &detailed("a pod has failed", &status.reason, &status.message)))
            }
            (_, Some(it)) => {
                Some(Self::new(Stage::Unscheduled, &detailed("a pod has no node", &it.reason, &it.message)))
            }
            _ => {
                let containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
                containers.filter_map(|container| Self::of_container(container, now)).min()
            }
        }
    }

    /// Whether the pod may only need more time.
    pub(super) fn is_starting(&self) -> bool {
        matches!(self.stage, Stage::NotReady | Stage::Creating)
    }

    fn new(stage: Stage, text: &str) -> Self {
        Self { stage, text: one_line(text, MAX_TEXT_BYTES) }
    }

    fn of_container(container: &ContainerStatus, now: Time) -> Option<Self> {
        let state = container.state.as_ref().filter(|_| !container.ready)?;
        let problem = |stage, what: &str| Some(Self::new(stage, &format!("container {} {what}", container.name)));
        // The message of an ended container is the program's own output, which may hold a Secret's value.
        let crashes = |end: &ContainerStateTerminated| {
            let reason = end.reason.as_deref().unwrap_or("Error");
            problem(Stage::Failing, &format!("is not ready, and last exited with code {} ({reason})", end.exit_code))
        };
        let last_end = container.last_state.as_ref().and_then(|last| last.terminated.as_ref());
        let is_recent = |end: &&ContainerStateTerminated| {
            end.finished_at.as_ref().is_some_and(|time| now.unix() - time.0.as_second() < RECOVERY_SECONDS)
        };
        if let Some(end) = &state.terminated {
            return if end.exit_code == 0 && last_end.is_none() { None } else { crashes(end) };
        }
        let Some(waiting) = &state.waiting else {
            return last_end.filter(is_recent).map_or_else(|| problem(Stage::NotReady, "is not ready"), crashes);
        };
        match (waiting.reason.as_deref().unwrap_or("ContainerCreating"), &waiting.message) {
            ("CrashLoopBackOff", _) => {
                last_end.map_or_else(|| problem(Stage::Failing, "is in CrashLoopBackOff"), crashes)
            }
            ("ErrImagePull" | "ImagePullBackOff", _) => {
                problem(Stage::Failing, &format!("is in ImagePullBackOff for {}", container.image))
            }
            ("ContainerCreating" | "PodInitializing", _) => problem(Stage::Creating, "has not started"),
            (reason, message) => {
                problem(Stage::Failing, &format!("waits with {}", safe_text::describe(reason, message.as_deref())))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn text(status: Value) -> Option<String> {
        let now = "2026-01-01T00:05:00Z".parse().unwrap();
        PodProblem::of(&from_value(status).unwrap(), now).map(|problem| problem.text)
    }

    fn container(state: Value, last: &Value) -> Option<String> {
        text(json!({"containerStatuses": [{"name": "app", "image": "app:2", "imageID": "", "ready": false,
            "restartCount": 1, "state": state, "lastState": last}]}))
    }

    #[test]
    fn each_phase_of_a_loop_reads_the_same() {
        let end = |time| json!({"terminated": {"exitCode": 137, "reason": "OOMKilled", "message": "hunter2", "finishedAt": time}});
        let (last, waiting) =
            (end("2026-01-01T00:00:00Z"), |reason| json!({"waiting": {"reason": reason, "message": "m"}}));
        for state in [waiting("CrashLoopBackOff"), json!({"running": {}}), last.clone()] {
            assert_eq!(
                container(state, &last).unwrap(),
                "container app is not ready, and last exited with code 137 (OOMKilled)"
            );
        }
        assert_eq!(
            container(waiting("RunContainerError"), &last).unwrap(),
            "container app waits with RunContainerError"
        );
        for reason in ["ErrImagePull", "ImagePullBackOff"] {
            assert_eq!(
                container(waiting(reason), &json!({})).unwrap(),
                "container app is in ImagePullBackOff for app:2"
            );
        }
        assert_eq!(
            container(json!({"running": {}}), &end("2025-01-01T00:00:00Z")).unwrap(),
            "container app is not ready"
        );
    }

    #[test]
    fn other_pods_give_their_own_reason_or_none() {
        let unscheduled =
            json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/3"});
        assert_eq!(text(json!({"conditions": [unscheduled]})).unwrap(), "a pod has no node: Unschedulable: 0/3");
        assert_eq!(text(json!({"phase": "Failed", "reason": "Evicted"})).unwrap(), "a pod has failed: Evicted");
        assert_eq!(
            [text(json!({"phase": "Running"})), container(json!({"terminated": {"exitCode": 0}}), &json!({}))],
            [None, None]
        );
    }
}
