//! The next step in letting a deleted Cluster go.

use std::{sync::Arc, time::Duration};

use flotilla_api::{
    Condition, Gvk, Time,
    binding::Binding,
    cluster::{Cluster, SyncMode, UNJOINING},
    keys::{self, FORCE_UNJOIN},
    work::{Work, WorkSpec},
};
use flotilla_hub::Cached;
use flotilla_informer::Object;

/// How long a Ready member may clean up before a forced unjoin stops waiting for it.
const HEAD_START_SECONDS: i64 = 30;

/// The finalizers of Works that an unjoin waits for, or drops. The controller of a collected slice's may be off.
pub(super) const WORK_FINALIZERS: [&str; 3] = [keys::WORK_FINALIZER, keys::IMPORT_FINALIZER, keys::DISPATCH_FINALIZER];

/// What the hub still holds of a deleted Cluster.
pub(super) struct Leftovers {
    pub(super) execution_namespace: Option<Arc<Object>>,
    pub(super) works: Vec<Cached<Work>>,
    /// A binding that a scheduler has yet to take off the cluster.
    pub(super) binding: Option<Cached<Binding>>,
}

/// What to do next. Each step that writes brings about the next one through a watch event.
#[derive(Debug)]
pub(super) enum UnjoinStep {
    /// Mark these Works so that their namespaces stay on the member, then delete the execution namespace.
    DeleteNamespace { preserve: Vec<Cached<Work>>, execution_namespace: Arc<Object> },
    /// Mark the first Works likewise, then delete the others.
    DeleteWorks { preserve: Vec<Cached<Work>>, delete: Vec<Cached<Work>> },
    /// Drop the finalizers of these Works, leaving their objects on the member.
    Abandon(Vec<Cached<Work>>),
    /// Publish the condition, and check again when something changes or the time is over.
    Wait(Condition, Option<Duration>),
    /// Drop the Cluster's finalizer.
    Release,
}

pub(super) fn next_step(cluster: &Cluster, leftovers: Leftovers, now: Time) -> UnjoinStep {
    let forced = cluster.metadata.annotation(FORCE_UNJOIN) == Some("true");
    let hint =
        format!("to stop waiting and leave what is on the member, annotate the Cluster with {FORCE_UNJOIN}=true");
    let Some(execution_namespace) = leftovers.execution_namespace else {
        return match leftovers.binding {
            Some(binding) if !forced => {
                let message = format!("waiting for the scheduler to take {} off this cluster; {hint}", *binding);
                UnjoinStep::Wait(Condition::new(UNJOINING, true, "WaitingForBindings", message), None)
            }
            _ => UnjoinStep::Release,
        };
    };
    let preserve = Vec::from_iter(leftovers.works.iter().filter(|work| would_delete_only_namespaces(work)).cloned());
    let is_held = |work: &Cached<Work>| WORK_FINALIZERS.iter().any(|finalizer| work.has_finalizer(finalizer));
    let held: Vec<_> = leftovers.works.into_iter().filter(is_held).collect();
    let time_left = time_left(cluster, forced, now);
    if !execution_namespace.is_deleting() {
        // The role by which an agent finishes its Works is in this namespace, and would go first.
        if !cluster.is_pull() || held.is_empty() || time_left == Some(Duration::ZERO) {
            return UnjoinStep::DeleteNamespace { preserve, execution_namespace };
        }
        let is_due = |work: &&Cached<Work>| !work.is_deleting() && !would_delete_only_namespaces(work);
        let delete = Vec::from_iter(held.iter().filter(is_due).cloned());
        if !(preserve.is_empty() && delete.is_empty()) {
            return UnjoinStep::DeleteWorks { preserve, delete };
        }
    }

    if time_left == Some(Duration::ZERO) && held.iter().any(|work| work.is_deleting()) {
        return UnjoinStep::Abandon(held.into_iter().filter(|work| work.is_deleting()).collect());
    }
    // The count of Works is left out while they are going, because each new number would cost a write.
    let (reason, message) = match held.last().filter(|_| time_left != Some(Duration::ZERO)) {
        Some(_) if !cluster.is_ready() => {
            ("MemberNotReady", format!("the member is not Ready, so its workloads cannot be removed; {hint}"))
        }
        Some(work) => {
            ("WaitingForWorks", format!("waiting for Works to leave the member, such as {}; {hint}", work.key()))
        }
        None => (
            "WaitingForNamespace",
            format!("waiting for the hub's namespace controller to remove {}", execution_namespace.name()),
        ),
    };
    UnjoinStep::Wait(Condition::new(UNJOINING, true, reason, message), time_left.filter(|left| !left.is_zero()))
}

/// How much longer the member gets to clean up; `None` means as long as it takes.
fn time_left(cluster: &Cluster, forced: bool, now: Time) -> Option<Duration> {
    let deleted = cluster.metadata.deletion_timestamp?;
    if cluster.is_ready() {
        return forced.then(|| now.until(deleted.plus_seconds(HEAD_START_SECONDS)));
    }
    (forced || cluster.was_unjoined_while_down() || cluster.spec.sync_mode == SyncMode::Pull).then_some(Duration::ZERO)
}

/// Whoever delivers the Work, Karmada's agent included, obeys `preserveResourcesOnDeletion`.
fn would_delete_only_namespaces(work: &Object) -> bool {
    work.spec().is_ok_and(|spec: WorkSpec| {
        let manifests = &spec.workload.manifests;
        spec.preserve_resources_on_deletion != Some(true)
            && !manifests.is_empty()
            && manifests.iter().all(|manifest| Gvk::of(manifest) == Some(Gvk::NAMESPACE))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn cluster(mode: &str, ready: &str, forced: bool) -> Cluster {
        let annotations = json!({FORCE_UNJOIN: forced.to_string()});
        let cluster = json!({
            "metadata": {"deletionTimestamp": Time::from_unix(0), "annotations": annotations},
            "spec": {"syncMode": mode},
            "status": {"conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": Time::from_unix(1)}]},
        });
        serde_json::from_value(cluster).unwrap()
    }

    fn object(name: &str, deleting: bool, spec: Value) -> Arc<Object> {
        let mut metadata = json!({"name": name, "finalizers": [keys::WORK_FINALIZER]});
        if deleting {
            metadata["deletionTimestamp"] = json!(Time::from_unix(0));
        }
        Object::from_value(&json!({"apiVersion": "v1", "kind": "Thing", "metadata": metadata, "spec": spec})).unwrap()
    }

    fn outline(step: UnjoinStep) -> String {
        match step {
            UnjoinStep::DeleteNamespace { preserve, .. } => {
                format!("preserve {:?}", Vec::from_iter(preserve.iter().map(|work| work.name())))
            }
            UnjoinStep::DeleteWorks { delete, .. } => format!("delete {}", delete.len()),
            UnjoinStep::Abandon(works) => format!("abandon {}", works.len()),
            UnjoinStep::Wait(condition, None) => condition.reason,
            UnjoinStep::Wait(condition, Some(time)) => format!("{} for {time:?}", condition.reason),
            UnjoinStep::Release => "release".into(),
        }
    }

    #[test]
    fn namespaces_are_preserved_before_anything_is_deleted() {
        let work =
            |kind: &str| object(kind, false, json!({"workload": {"manifests": [{"apiVersion": "v1", "kind": kind}]}}));
        let execution_namespace = Some(object("es", false, json!({})));
        let leftovers = Leftovers {
            execution_namespace,
            works: vec![work("Namespace").into(), work("Secret").into()],
            binding: None,
        };
        assert_eq!(
            outline(next_step(&cluster("Push", "True", false), leftovers, Time::from_unix(0))),
            r#"preserve ["Namespace"]"#
        );
    }

    #[test]
    fn works_are_abandoned_only_on_request_or_for_a_silent_agent() {
        let mut deleted_while_down = cluster("Push", "False", false);
        deleted_while_down.metadata.deletion_timestamp = Some(Time::from_unix(2));
        let cases = [
            (deleted_while_down, 2, "abandon 1"),
            (cluster("Push", "True", false), 9999, "WaitingForWorks"),
            (cluster("Push", "False", false), 9999, "MemberNotReady"),
            (cluster("Push", "False", true), 0, "abandon 1"),
            (cluster("Push", "True", true), 10, "WaitingForWorks for 20s"),
            (cluster("Push", "True", true), 30, "abandon 1"),
            (cluster("Pull", "True", false), 9999, "WaitingForWorks"),
            (cluster("Pull", "Unknown", false), 0, "abandon 1"),
        ];
        for (cluster, now, wanted) in cases {
            let works = vec![object("going", true, json!({})).into(), object("not-yet", false, json!({})).into()];
            let leftovers =
                Leftovers { execution_namespace: Some(object("es", true, json!({}))), works, binding: None };
            assert_eq!(outline(next_step(&cluster, leftovers, Time::from_unix(now))), wanted, "{cluster:?}");
        }
    }

    #[test]
    fn a_pull_members_works_go_before_the_namespace_that_holds_its_agents_role() {
        for (ready, are_deleting, wanted) in [
            ("True", &[true, false][..], "delete 1"),
            ("True", &[true], "WaitingForWorks"),
            ("True", &[], "preserve []"),
            ("Unknown", &[false], "preserve []"),
        ] {
            let works = are_deleting.iter().map(|is_deleting| object("w", *is_deleting, json!({})).into()).collect();
            let leftovers =
                Leftovers { execution_namespace: Some(object("es", false, json!({}))), works, binding: None };
            assert_eq!(outline(next_step(&cluster("Pull", ready, false), leftovers, Time::from_unix(0))), wanted);
        }
    }

    #[test]
    fn bindings_are_awaited_last() {
        for (bound, forced, wanted) in
            [(true, false, "WaitingForBindings"), (true, true, "release"), (false, false, "release")]
        {
            let binding = bound.then(|| object("web", false, json!({})).into());
            let leftovers = Leftovers { execution_namespace: None, works: Vec::new(), binding };
            assert_eq!(outline(next_step(&cluster("Push", "True", forced), leftovers, Time::from_unix(0))), wanted);
        }
    }
}
