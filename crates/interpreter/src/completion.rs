//! Kinds whose objects run to an end: Jobs, Pods and the bundled job kinds. No script or webhook changes these rules.

use std::borrow::Cow;

use flotilla_api::{Gvk, job};
use serde_json::{Value, json};

use crate::{
    bundled,
    json::{list, text},
};

/// The exit codes of a container that SIGKILL or SIGTERM ended.
const KILLED: [i64; 2] = [137, 143];

/// Whether objects of `kind` run to an end.
pub fn can_finish(kind: &Gvk) -> bool {
    matches!((kind.group(), kind.kind()), ("batch", "Job") | ("", "Pod"))
        || bundled::rule_for(kind).is_some_and(|rule| rule.finished.is_some())
}

/// Whether a member's `object` has run to its end, be it in success or in failure.
pub fn has_finished(object: &Value) -> bool {
    let Some(kind) = Gvk::of(object) else { return false };
    match (kind.group(), kind.kind()) {
        ("batch", "Job") => true_conditions(object).any(|it| matches!(text(&it["type"]), "Complete" | "Failed")),
        ("", "Pod") => pod_has_finished(object),
        _ => bundled::rule_for(&kind).and_then(|rule| rule.finished.as_ref()).is_some_and(|test| test.holds(object)),
    }
}

/// Says that a job of `kind` has failed, if its reflected `status` shows it. Its health may not: health decides about
/// failover, and another cluster would not fix the job.
pub fn job_failure(kind: &Gvk, status: &Value) -> Option<String> {
    if !job::is_job(kind) {
        let failing = bundled::rule_for(kind)?.failing.as_ref()?;
        return failing.holds(&json!({ "status": status })).then(|| "the job has failed or was aborted".to_owned());
    }
    let failed = list(&status["conditions"]).iter().find(|it| it["type"] == "Failed" && it["status"] == "True")?;
    let details = ["reason", "message"].into_iter().map(|field| text(&failed[field])).filter(|text| !text.is_empty());
    Some(Vec::from_iter(["the Job failed"].into_iter().chain(details)).join(": "))
}

/// `manifest` without the time after which a bundled job kind's controller deletes it.
///
/// An object that finishes and expires while nobody watches looks like one that was deleted unfinished.
pub fn without_time_to_live<'a>(kind: &Gvk, manifest: &'a Value) -> Cow<'a, Value> {
    let mut manifest = Cow::Borrowed(manifest);
    let job_kind = bundled::rule_for(kind).filter(|rule| rule.finished.is_some());
    if let Some(path) = job_kind.and_then(|rule| rule.time_to_live.as_ref()) {
        path.remove(manifest.to_mut());
    }
    manifest
}

/// A Pod also gets a final phase when its node refuses or evicts it, and when it is deleted.
fn pod_has_finished(pod: &Value) -> bool {
    let status = &pod["status"];
    let was_killed =
        |container: &Value| KILLED.iter().any(|code| container["state"]["terminated"]["exitCode"] == *code);
    let was_stopped = !matches!(text(&status["reason"]), "" | "DeadlineExceeded")
        || true_conditions(pod).any(|it| matches!(text(&it["reason"]), "TerminationByKubelet" | "DeletionByPodGC"))
        || (!pod["metadata"]["deletionTimestamp"].is_null()
            && list(&status["containerStatuses"]).iter().any(was_killed));
    matches!(text(&pod["spec"]["restartPolicy"]), "Never" | "OnFailure")
        && matches!(text(&status["phase"]), "Succeeded" | "Failed")
        && !was_stopped
}

fn true_conditions(object: &Value) -> impl Iterator<Item = &Value> {
    list(&object["status"]["conditions"]).iter().filter(|condition| condition["status"] == "True")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object(kind: &str, spec: Value, status: Value) -> Value {
        let (api_version, kind) = kind.split_once(' ').unwrap();
        json!({"apiVersion": api_version, "kind": kind, "spec": spec, "status": status})
    }

    fn with_condition(type_: &str) -> Value {
        json!({"conditions": [{"type": type_, "status": "True"}]})
    }

    #[test]
    fn each_job_kind_tells_its_end_from_the_state_before() {
        let phase = |phase| json!({"phase": phase});
        let flink = |lifecycle| json!({"jobStatus": {"state": "FINISHED"}, "lifecycleState": lifecycle});
        let spark = |state| json!({"applicationState": {"state": state}});
        let ray = |state| json!({"jobDeploymentStatus": state});
        let cases = [
            ("batch/v1 Job", with_condition("FailureTarget"), with_condition("Failed")),
            ("batch/v1 Job", with_condition("Suspended"), with_condition("Complete")),
            ("argoproj.io/v1alpha1 Workflow", phase("Running"), phase("Error")),
            ("batch.volcano.sh/v1alpha1 Job", json!({"state": phase("Aborted")}), json!({"state": phase("Completed")})),
            ("apps.kruise.io/v1alpha1 BroadcastJob", phase("paused"), phase("completed")),
            ("flink.apache.org/v1beta1 FlinkDeployment", flink("SUSPENDED"), flink("STABLE")),
            ("sparkoperator.k8s.io/v1beta2 SparkApplication", spark("FAILING"), spark("FAILED")),
            ("kubeflow.org/v1 PyTorchJob", with_condition("Running"), with_condition("Succeeded")),
            ("kubeflow.org/v1 TFJob", with_condition("Restarting"), with_condition("Failed")),
            ("kubeflow.org/v2beta1 MPIJob", with_condition("Created"), with_condition("Succeeded")),
            ("ray.io/v1 RayJob", ray("Retrying"), ray("Complete")),
        ];
        for (kind, before, end) in cases {
            let (before, end) = (object(kind, json!({}), before), object(kind, json!({}), end));
            assert!(can_finish(&Gvk::of(&end).unwrap()) && has_finished(&end) && !has_finished(&before), "{kind}");
        }
        assert!(!can_finish(&Gvk::new("ray.io/v1", "RayCluster")));
    }

    #[test]
    fn a_failure_shows_where_health_does_not_tell() {
        let (flink, volcano) =
            (Gvk::new("flink.apache.org/v1beta1", "FlinkDeployment"), Gvk::new("batch.volcano.sh/v1alpha1", "Job"));
        for (kind, status, has_failed) in [
            (&flink, json!({"jobStatus": {"state": "RUNNING"}}), false),
            (&flink, json!({"jobStatus": {"state": "RESTARTING"}}), true),
            (&flink, json!({"jobStatus": {"state": "RECONCILING"}, "error": "ImagePullBackOff"}), true),
            (&volcano, json!({"state": {"phase": "Completed"}}), false),
            (&volcano, json!({"state": {"phase": "Aborted"}}), true),
        ] {
            assert_eq!(job_failure(kind, &status).is_some(), has_failed, "{status}");
        }
    }

    #[test]
    fn a_pod_that_was_stopped_has_not_finished() {
        let pod = |policy, status| object("v1 Pod", json!({"restartPolicy": policy}), status);
        assert!(has_finished(&pod("OnFailure", json!({"phase": "Succeeded"}))));
        assert!(has_finished(&pod("Never", json!({"phase": "Failed", "reason": "DeadlineExceeded"}))));
        assert!(!has_finished(&pod("Always", json!({"phase": "Succeeded"}))));
        assert!(!has_finished(&pod("Never", json!({"phase": "Failed", "reason": "Evicted"}))));

        let containers = json!([{"state": {"terminated": {"exitCode": 137}}}]);
        let mut killed = pod("Never", json!({"phase": "Failed", "containerStatuses": containers}));
        assert!(has_finished(&killed));
        killed["metadata"] = json!({"deletionTimestamp": "2026-01-01T00:00:00Z"});
        assert!(!has_finished(&killed));
    }

    #[test]
    fn a_time_to_live_is_left_out_unless_it_deletes_something_else() {
        let ttl = json!({"ttlSecondsAfterFinished": 0});
        let cases = [
            ("batch.volcano.sh/v1alpha1 Job", ttl.clone(), json!({})),
            ("apps.kruise.io/v1alpha1 BroadcastJob", json!({"completionPolicy": ttl}), json!({"completionPolicy": {}})),
            ("kubeflow.org/v1 TFJob", json!({"runPolicy": ttl}), json!({"runPolicy": {}})),
            ("argoproj.io/v1alpha1 Workflow", json!({"ttlStrategy": {"secondsAfterSuccess": 1}}), json!({})),
            ("sparkoperator.k8s.io/v1beta2 SparkApplication", json!({"timeToLiveSeconds": 1}), json!({})),
            ("ray.io/v1 RayJob", ttl.clone(), ttl),
        ];
        for (kind, spec, sent) in cases {
            let manifest = object(kind, spec, Value::Null);
            assert_eq!(without_time_to_live(&Gvk::of(&manifest).unwrap(), &manifest)["spec"], sent, "{kind}");
        }
    }
}
