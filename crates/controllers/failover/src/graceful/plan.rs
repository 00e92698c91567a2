//! When an eviction task ends.

use std::{sync::Arc, time::Duration};

use flotilla_api::{
    ConditionStatus, Time,
    binding::{
        APPLICATION_FAILURE, AggregatedStatusItem, Binding, BindingSpec, GracefulEvictionTask, SCHEDULED, TargetCluster,
    },
    cluster::Cluster,
    conditions,
};
use flotilla_placement::eviction_time;

use crate::eviction::{DRAIN, TAINT_MANAGER};

/// What becomes of one task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TaskDecision {
    /// It is new, and its grace period starts now.
    Start,
    /// It stays until the user decides.
    Suppressed,
    /// It stays until the workload is healthy elsewhere, or at least until this time.
    Wait(Time),
    /// Its time is over, but ending it would lose the workload.
    Hold,
    /// It ends, and the old copy goes.
    End,
    /// It ends, and its cluster is scheduled again.
    TakeBack,
}

/// All that is needed to decide about the tasks of one binding.
pub(super) struct TaskPlanner<'a> {
    pub(super) binding: &'a Binding,
    pub(super) clusters: &'a [Arc<Cluster>],
    pub(super) default_grace: Duration,
    pub(super) now: Time,
}

impl TaskPlanner<'_> {
    pub(super) fn decide(&self, task: &GracefulEvictionTask) -> TaskDecision {
        let Some(created) = task.creation_timestamp else { return TaskDecision::Start };
        match task.suppress_deletion {
            Some(true) => return TaskDecision::Suppressed,
            Some(false) => return TaskDecision::End,
            None => {}
        }
        let default_grace = i64::try_from(self.default_grace.as_secs()).unwrap_or(i64::MAX);
        let deadline = created.plus_seconds(task.grace_period_seconds.map_or(default_grace, i64::from));
        if self.is_healthy_elsewhere() {
            TaskDecision::End
        } else if self.now < deadline {
            TaskDecision::Wait(deadline)
        } else if self.is_placed() && self.is_held_elsewhere() && !self.is_still_needed(task) {
            TaskDecision::End
        } else if !self.is_placed() && !self.awaits_scheduler() && self.may_return(task) {
            TaskDecision::TakeBack
        } else {
            TaskDecision::Hold
        }
    }

    /// Whether the scheduler has found room for all of the workload. One that is scaled to zero needs none.
    fn is_placed(&self) -> bool {
        let (spec, status) = (&self.binding.spec, &self.binding.status);
        let scheduled = conditions::find(&status.conditions, SCHEDULED).map(|scheduled| scheduled.status);
        let assigned: i64 = spec.clusters.iter().map(|target| i64::from(target.replicas)).sum();
        let needs_no_cluster = spec.is_workload() && spec.replicas == 0 && scheduled == Some(ConditionStatus::True);
        // Despite a quota's refusal, the scheduler observes a generation once it has placed the replicas that there are.
        let is_within_quota = self.binding.refused_replicas().is_some()
            && status.scheduler_observed_generation == self.binding.metadata.generation;
        (is_within_quota || (scheduled != Some(ConditionStatus::False) && assigned >= i64::from(spec.replicas)))
            && (!spec.clusters.is_empty() || needs_no_cluster)
    }

    /// Whether the scheduler has yet to try. A short grace period can end before it does.
    fn awaits_scheduler(&self) -> bool {
        let Binding { metadata, status, .. } = self.binding;
        conditions::is_true(&status.conditions, SCHEDULED) && status.scheduler_observed_generation < metadata.generation
    }

    fn is_healthy_elsewhere(&self) -> bool {
        let is_healthy = |name: &str| self.report_of(name).is_some_and(AggregatedStatusItem::is_healthy);
        self.binding.has_current_reports()
            && self.is_placed()
            && self.binding.spec.clusters.iter().all(|target| is_healthy(&target.name))
    }

    /// Whether the old copy may be the last one that works. A drain has no deadline, so there any work at all counts.
    fn is_still_needed(&self, task: &GracefulEvictionTask) -> bool {
        let works = |name: &str| self.report_of(name).is_some_and(AggregatedStatusItem::is_working);
        let is_replaced = self.binding.spec.clusters.iter().any(|target| works(&target.name));
        // A member that cannot be reached may still be running its copy.
        let is_out_of_reach = self.clusters.iter().any(|cluster| {
            cluster.metadata.name == task.from_cluster && !cluster.is_ready() && !cluster.metadata.is_deleting()
        });
        if works(&task.from_cluster) { !is_replaced || task.reason == DRAIN } else { is_out_of_reach && !is_replaced }
    }

    fn is_held_elsewhere(&self) -> bool {
        self.binding.spec.clusters.iter().any(|target| self.report_of(&target.name).is_some_and(|item| item.applied))
    }

    /// What a cluster reports, provided that it is Ready and so can be believed.
    fn report_of(&self, cluster: &str) -> Option<&AggregatedStatusItem> {
        self.ready_cluster(cluster)?;
        self.binding.report_of(cluster)
    }

    /// A scheduler never chooses a cluster that has a task, so a workload with nowhere else to go needs this way back.
    fn may_return(&self, task: &GracefulEvictionTask) -> bool {
        let tolerations =
            self.binding.spec.placement.as_ref().map_or(&[][..], |placement| &placement.cluster_tolerations);
        let welcomes = |cluster: &Cluster| eviction_time(&cluster.spec.taints, tolerations).is_none();
        (task.producer == TAINT_MANAGER || task.reason == APPLICATION_FAILURE)
            && self.ready_cluster(&task.from_cluster).is_some_and(welcomes)
    }

    fn ready_cluster(&self, name: &str) -> Option<&Cluster> {
        let cluster = self.clusters.iter().find(|cluster| cluster.metadata.name == name)?;
        (cluster.is_ready() && !cluster.metadata.is_deleting()).then_some(cluster)
    }
}

/// Edits the tasks and clusters of `spec` as `decisions` say. There is one decision for each task.
pub(super) fn revise(spec: &mut BindingSpec, decisions: &[(&GracefulEvictionTask, TaskDecision)], now: Time) {
    spec.graceful_eviction_tasks.clear();
    for &(task, decision) in decisions {
        match decision {
            TaskDecision::TakeBack if spec.clusters.iter().all(|target| target.name != task.from_cluster) => {
                spec.clusters.push(TargetCluster::new(&task.from_cluster, task.replicas.unwrap_or(0)));
            }
            TaskDecision::End | TaskDecision::TakeBack => {}
            _ => {
                let creation_timestamp = task.creation_timestamp.or(Some(now));
                spec.graceful_eviction_tasks.push(GracefulEvictionTask { creation_timestamp, ..task.clone() });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;
    use crate::fixtures::cluster;

    /// The decisions at seconds 10 and 100 of a task with 60 s of grace, on a binding that has moved from `old` to `new`.
    fn decisions(binding: Value, task: Value, clusters: &[Arc<Cluster>]) -> [TaskDecision; 2] {
        let mut whole = json!({
            "metadata": {"generation": 3},
            "spec": {"replicas": 2, "clusters": [{"name": "new", "replicas": 2}]},
            "status": {"schedulerObservedGeneration": 3, "conditions": [{"type": "Scheduled", "status": "True"}]},
        });
        json_patch::merge(&mut whole, &binding);
        let mut usual =
            json!({"fromCluster": "old", "producer": TAINT_MANAGER, "creationTimestamp": Time::from_unix(0)});
        json_patch::merge(&mut usual, &task);
        let (binding, task) = (from_value(whole).unwrap(), from_value(usual).unwrap());
        let default_grace = Duration::from_secs(60);
        [10, 100].map(|now| {
            TaskPlanner { binding: &binding, clusters, default_grace, now: Time::from_unix(now) }.decide(&task)
        })
    }

    fn reported(applied: bool, health: &str) -> Value {
        json!({"status": {"aggregatedStatus": [{"clusterName": "new", "applied": applied, "health": health}]}})
    }

    fn healthy_but(patch: Value) -> Value {
        let mut binding = reported(true, "Healthy");
        json_patch::merge(&mut binding, &patch);
        binding
    }

    #[test]
    fn a_task_ends_only_when_another_cluster_has_the_workload() {
        let wait = TaskDecision::Wait(Time::from_unix(60));
        let status = |status: Value| healthy_but(json!({"status": status}));
        let fully_applied = |holds: &str, generation: i64| {
            status(json!({"conditions": [{"type": "FullyApplied", "status": holds, "observedGeneration": generation}]}))
        };
        let refused = |observed: i64| {
            let conditions = json!([{"type": "Scheduled", "status": "False", "reason": "QuotaExceeded"}]);
            let status = json!({"schedulerObservedGeneration": observed, "conditions": conditions});
            healthy_but(json!({"spec": {"replicas": 5}, "status": status}))
        };
        let cases = [
            (reported(true, "Healthy"), [TaskDecision::End, TaskDecision::End]),
            (refused(3), [TaskDecision::End, TaskDecision::End]),
            (refused(2), [wait, TaskDecision::Hold]),
            (reported(true, "Unhealthy"), [wait, TaskDecision::End]),
            (reported(false, "Unknown"), [wait, TaskDecision::Hold]),
            (status(json!({"schedulerObservedGeneration": 2})), [wait, TaskDecision::End]),
            (fully_applied("True", 3), [TaskDecision::End, TaskDecision::End]),
            (fully_applied("True", 2), [wait, TaskDecision::End]),
            (fully_applied("False", 3), [wait, TaskDecision::End]),
            (status(json!({"conditions": [{"type": "Scheduled", "status": "False"}]})), [wait, TaskDecision::Hold]),
            (healthy_but(json!({"spec": {"replicas": 5}})), [wait, TaskDecision::Hold]),
            (json!({"spec": {"clusters": []}}), [wait, TaskDecision::Hold]),
            (json!({"spec": {"clusters": [], "replicas": 0}}), [wait, TaskDecision::Hold]),
            (
                json!({"spec": {"clusters": [], "replicas": 0, "replicaRequirements": {}}}),
                [TaskDecision::End, TaskDecision::End],
            ),
        ];
        let clusters = [cluster("old", true, true), cluster("new", true, false)];
        for (binding, wanted) in cases {
            assert_eq!(decisions(binding.clone(), json!({}), &clusters), wanted, "{binding}");
        }
    }

    #[test]
    fn an_overdue_task_keeps_the_last_copy_that_works() {
        let item = |name: &str, ready: i32| json!({"clusterName": name, "applied": true, "health": "Unhealthy", "status": {"readyReplicas": ready}});
        for (reason, old, new, wanted) in [
            (APPLICATION_FAILURE, 1, 0, TaskDecision::Hold),
            (APPLICATION_FAILURE, 1, 1, TaskDecision::End),
            (APPLICATION_FAILURE, 0, 0, TaskDecision::End),
            (DRAIN, 2, 1, TaskDecision::Hold),
            (DRAIN, 0, 0, TaskDecision::End),
        ] {
            let binding = json!({"status": {"aggregatedStatus": [item("new", new), item("old", old)]}});
            let clusters = [cluster("old", true, false), cluster("new", true, false)];
            assert_eq!(decisions(binding, json!({"reason": reason}), &clusters)[1], wanted, "{reason} {old} {new}");
        }
        for (new, wanted) in [(0, TaskDecision::Hold), (1, TaskDecision::End)] {
            let binding = json!({"status": {"aggregatedStatus": [item("new", new)]}});
            let clusters = [cluster("old", false, true), cluster("new", true, false)];
            assert_eq!(decisions(binding, json!({"reason": DRAIN}), &clusters)[1], wanted, "{new}");
        }
    }

    #[test]
    fn a_cluster_that_is_not_ready_holds_nothing() {
        assert_eq!(
            decisions(reported(true, "Healthy"), json!({}), &[cluster("new", false, false)])[1],
            TaskDecision::Hold
        );
    }

    #[test]
    fn an_unplaced_workload_returns_once_the_taint_is_gone() {
        let (unplaced, clusters) = (json!({"spec": {"clusters": []}}), [cluster("old", true, false)]);
        assert_eq!(decisions(unplaced.clone(), json!({}), &clusters)[1], TaskDecision::TakeBack);
        let unseen = json!({"metadata": {"generation": 4}, "spec": {"clusters": []}});
        assert_eq!(decisions(unseen, json!({}), &clusters)[1], TaskDecision::Hold, "the scheduler has yet to try");
        assert_eq!(decisions(unplaced, json!({"producer": "someone-else"}), &clusters)[1], TaskDecision::Hold);
    }

    #[test]
    fn the_fields_of_the_task_come_first() {
        let clusters = [cluster("new", true, false)];
        let decisions = |task: Value| decisions(reported(true, "Unhealthy"), task, &clusters);
        assert_eq!(decisions(json!({"creationTimestamp": null})), [TaskDecision::Start; 2]);
        assert_eq!(decisions(json!({"suppressDeletion": true})), [TaskDecision::Suppressed; 2]);
        assert_eq!(decisions(json!({"suppressDeletion": false})), [TaskDecision::End; 2]);
        assert_eq!(decisions(json!({"gracePeriodSeconds": 5})), [TaskDecision::End; 2]);
    }
}
