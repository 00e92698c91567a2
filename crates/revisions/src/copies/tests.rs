use flotilla_api::revision::RENDERED_FROM;
use flotilla_informer::Object;
use serde_json::json;

use super::*;
use crate::STAMP;

const DEPLOYMENT: Gvk = Gvk::fixed("apps/v1", "Deployment");
const CLAIM: Gvk = Gvk::fixed("v1", "PersistentVolumeClaim");

/// A healthy Work at generation 3 that got the content with the hash 0xa in revision 7.
fn work() -> Value {
    let manifest = json!({"apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"name": "web", "annotations": {keys::TEMPLATE_GENERATION: "5"}}});
    let reflected = json!({"generation": 4, "observedGeneration": 4, "resourceTemplateGeneration": 5,
        "replicas": 2, "updatedReplicas": 2});
    json!({"apiVersion": "work.karmada.io/v1alpha1", "kind": "Work",
        "metadata": {"name": "w", "generation": 3, "annotations": {STAMP: "7.a.2.0", RENDERED_FROM: "1@3"}},
        "spec": {"workload": {"manifests": [manifest]}},
        "status": {"conditions": [{"type": APPLIED, "status": "True", "observedGeneration": 3, "message": "no"}],
            "manifestStatuses": [{"health": "Healthy", "status": reflected}]}})
}

fn copy(gvk: Gvk, work: &Value) -> TemplateCopy {
    let works = vec![Object::from_value(work).unwrap().into()];
    TemplateCopy { gvk, replicas: Some(2), is_suspended: false, render_failure: None, works }
}

fn entry(hash: u64) -> Entry {
    Entry { hash, template: serde_json::value::to_raw_value(&json!({})).ok(), ..Entry::default() }
}

fn status() -> RolloutStatus {
    RolloutStatus { stable: 6, target: 7, ..RolloutStatus::default() }
}

fn after(edits: &[(&str, Value)]) -> Progress {
    let mut work = work();
    for (pointer, value) in edits {
        let (parent, field) = pointer.rsplit_once('/').unwrap();
        work.pointer_mut(parent).unwrap()[field.replace("~1", "/")] = value.clone();
    }
    copy(DEPLOYMENT, &work).progress(Some(&entry(0xa)), 7, &status())
}

const STAMP_AT: &str = "/metadata/annotations/flotilla.io~1staged-content";
const APPLIED_AT: &str = "/status/conditions/0/observedGeneration";

#[test]
fn old_status_never_passes() {
    assert_eq!(after(&[]), Progress::Healthy);
    assert_eq!(after(&[(STAMP_AT, json!("6.b.2.0"))]), Progress::Pending);
    assert_eq!(after(&[("/metadata/generation", json!(4)), (APPLIED_AT, json!(4))]), Progress::Pending);
    assert_eq!(after(&[(STAMP_AT, json!("7.a.1.0"))]), Progress::Pending, "the share of replicas is another");
    assert_eq!(after(&[(APPLIED_AT, json!(2))]), Progress::Pending);
    assert_eq!(after(&[("/status/manifestStatuses/0/status/observedGeneration", json!(3))]), Progress::Unhealthy);
    assert_eq!(after(&[("/status/manifestStatuses/0/health", json!("Unknown"))]), Progress::Unhealthy);
}

#[test]
fn under_karmadas_agent_the_workload_itself_must_show_the_content() {
    let agent = (APPLIED_AT, json!(0));
    let held = |generation| ("/status/manifestStatuses/0/status/resourceTemplateGeneration", json!(generation));
    assert_eq!(after(&[agent.clone(), (STAMP_AT, json!("7.a.2.3"))]), Progress::Healthy);
    assert_eq!(after(&[agent.clone(), (STAMP_AT, json!("7.a.2.4"))]), Progress::Pending);
    assert_eq!(after(&[agent.clone(), (STAMP_AT, json!("7.a.2.9"))]), Progress::Healthy, "it was made again");
    assert_eq!(after(&[agent.clone(), held(4)]), Progress::Pending);
    assert_eq!(after(&[agent.clone(), held(6)]), Progress::Pending, "a later generation is other content too");
    assert_eq!(after(&[agent, ("/status/manifestStatuses/0/status/replicas", json!(4))]), Progress::Unhealthy);
}

#[test]
fn a_missed_deadline_fails_only_the_revision_that_brought_the_content() {
    let missed = json!([{"type": "Progressing", "status": "False", "reason": DEADLINE_EXCEEDED}]);
    let missed = ("/status/manifestStatuses/0/status/conditions", missed);
    let unhealthy = ("/status/manifestStatuses/0/health", json!("Unhealthy"));
    assert!(matches!(after(&[missed.clone(), unhealthy.clone()]), Progress::Failed { reason: DEADLINE_EXCEEDED, .. }));
    assert_eq!(after(&[missed, unhealthy, (STAMP_AT, json!("6.a.2.0"))]), Progress::Unhealthy);
    assert!(matches!(after(&[("/status/conditions/0/status", json!("False"))]), Progress::Refused { .. }));
}

#[test]
fn a_claim_is_neither_taken_back_nor_removed() {
    for (gvk, wanted) in [(CLAIM, Progress::Healthy), (DEPLOYMENT, Progress::Pending)] {
        assert_eq!(copy(gvk.clone(), &work()).progress(Some(&entry(0xb)), 6, &status()), wanted);
        assert_eq!(copy(gvk, &work()).progress(None, 6, &status()), wanted);
    }
    let reverted = RolloutStatus { target: 6, ..status() };
    assert_eq!(copy(CLAIM, &work()).progress(Some(&entry(0xb)), 6, &reverted), Progress::Pending);
}

#[test]
fn a_changed_job_must_complete_and_fails_every_revision_that_has_it() {
    let progress = |condition: &str, is_changed| {
        let mut work = work();
        work["status"]["manifestStatuses"][0]["status"] =
            json!({"conditions": [{"type": condition, "status": "True"}]});
        let copy = copy(Gvk::fixed("batch/v1", "Job"), &work);
        copy.lenient(copy.progress(Some(&entry(0xa)), 8, &status()), is_changed)
    };
    assert_eq!([progress("Complete", true), progress("Other", true)], [Progress::Healthy, Progress::Unhealthy]);
    assert!(matches!(progress("Failed", true), Progress::Failed { reason: "JobFailed", .. }));
    assert_eq!([progress("Failed", false), progress("Other", false)], [Progress::Healthy, Progress::Healthy]);
}
