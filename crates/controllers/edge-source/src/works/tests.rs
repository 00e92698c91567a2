use flotilla_api::{
    Condition, Time, conditions,
    work::{APPLIED, DISPATCHING, Health, WorkStatus},
};
use flotilla_edge::{Action, Body, bundle::Bundle, status::Status};
use flotilla_informer::Object;
use flotilla_work::{InterpretedStatus, WorkView, conditions::OBSERVED};
use serde_json::{Value, json};

use super::{
    bundle::{self, Terms},
    feedback::{DIGEST, ReportedObject, read},
    finalize::{FinalBundle, final_bundle, needs_final_bundle},
    plan::{ObservedObject, Update, plan},
};
use crate::keep::Keep;

fn object(api_version: &str, kind: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "generateName": "w"}})
}

fn work(generation: i64, manifests: &[Value]) -> WorkView {
    let metadata = json!({"namespace": "karmada-es-shop", "name": "w", "uid": "u", "generation": generation});
    let work = json!({"apiVersion": "work.karmada.io/v1alpha1", "kind": "Work", "metadata": metadata,
        "spec": {"workload": {"manifests": manifests}}});
    let mut work = WorkView::read(&Object::from_value(&work).unwrap()).unwrap();
    bundle::seal(&mut work);
    work
}

fn deployment(generation: i64) -> WorkView {
    work(generation, &[object("apps/v1", "Deployment")])
}

fn bundle_of(work: &WorkView, keep: Keep) -> Result<Bundle, String> {
    let terms = Terms { action: Action::Create, version: 1, keep, changes_objects: true };
    match bundle::spec(work, terms, |_| None)? {
        Body::Spec { bundle, .. } => Ok(bundle),
        other => Err(format!("{other:?}")),
    }
}

fn answer(holds: bool, version: i64) -> Status {
    Status { conditions: vec![Condition::new(APPLIED, holds, "R", "why").observing(version)], ..Status::default() }
}

fn objects(is_current: bool) -> Vec<ObservedObject> {
    let status = Some(json!({"ready": 1}));
    let interpreted =
        InterpretedStatus { status, health: Health::Healthy, observed_generation: Some(3), has_failed: false };
    vec![ObservedObject::Object { interpreted, generation_to_observe: 4, is_current }]
}

fn planned(work: &WorkView, report: &Status, objects: Vec<ObservedObject>) -> Option<WorkStatus> {
    plan(work, Update::Report(report, objects), Time::from_unix(1))
}

#[test]
fn a_live_bundle_never_owns_a_namespace() {
    let both = work(1, &[object("v1", "Namespace"), object("v1", "ConfigMap")]);
    let option = |work, keep| json!(bundle_of(work, keep).unwrap().delete_option);
    let namespace = json!({"group": "", "resource": "namespaces", "namespace": "", "name": "web"});
    assert_eq!(option(&both, Keep::Containers)["selectivelyOrphans"]["orphaningRules"], json!([namespace]));
    assert_eq!(option(&both, Keep::Everything), json!({"propagationPolicy": "Orphan"}));
    assert_eq!(option(&both, Keep::Nothing), json!({"propagationPolicy": "Foreground"}));
}

#[test]
fn a_work_that_no_agent_would_take_says_why() {
    let mut large = object("v1", "ConfigMap");
    large["data"] = json!({"a": "x".repeat(600 * 1024)});
    for (manifests, words) in [(vec![large], "the limit is"), (vec![], "no manifests"), (vec![json!({})], "lacks")] {
        let work = work(1, &manifests);
        let fault = bundle_of(&work, Keep::Containers).unwrap_err();
        let status = plan(&work, Update::Unsendable(&fault), Time::from_unix(1)).unwrap();
        let applied = conditions::find(&status.conditions, APPLIED).unwrap();
        assert!(!applied.is_true() && applied.message.contains(words), "{applied:?}");
    }
}

#[test]
fn counters_stand_in_for_a_status_that_was_not_sent() {
    let feedback = |work: &WorkView, digest: Option<&str>| {
        let manifest = &work.manifests[0];
        let digest = digest.map_or(manifest.value["metadata"]["annotations"][DIGEST].clone(), Value::from);
        let entry = json!({
            "resourceMeta": {"group": manifest.target.gvk.group(), "kind": manifest.target.gvk.kind(), "name": "web"},
            "conditions": [Condition::new("StatusFeedbackSynced", false, "R", "")],
            "statusFeedback": {"values": [
                {"name": "digest", "fieldValue": {"type": "String", "string": digest}},
                {"name": "readyReplicas", "fieldValue": {"type": "Integer", "integer": 2}},
            ]},
        });
        match read(manifest, &serde_json::from_value(json!({"resourceStatus": [entry]})).unwrap()) {
            ReportedObject::Object { value, is_current, .. } => Some((value["status"].clone(), is_current)),
            _ => None,
        }
    };
    assert_eq!(feedback(&deployment(1), None), Some((json!({"readyReplicas": 2}), true)));
    assert_eq!(feedback(&deployment(1), Some("older")), Some((json!({"readyReplicas": 2}), false)));
    assert_eq!(feedback(&work(1, &[object("batch/v1", "Job")]), None), None);
}

#[test]
fn success_needs_this_version_and_feedback_from_this_manifest() {
    let mut work = deployment(2);
    assert_eq!(plan(&work, Update::Nothing, Time::from_unix(1)), None);
    assert_eq!(planned(&work, &answer(true, 1), objects(true)), None);
    assert_eq!(planned(&work, &answer(true, 2), objects(false)), None);
    work.status = planned(&work, &answer(true, 2), objects(true)).unwrap();
    let holds = [APPLIED, DISPATCHING, OBSERVED].map(|type_| conditions::is_true(&work.status.conditions, type_));
    assert_eq!(holds, [true, true, false]);
    assert_eq!(work.status.manifest_statuses[0].status, Some(json!({"ready": 1})));

    assert_eq!(planned(&work, &answer(true, 2), objects(true)), None);
    assert_eq!(planned(&work, &answer(true, 2), vec![ObservedObject::NotYet]), None);
    let vanished = planned(&work, &answer(true, 2), vec![ObservedObject::Nothing]).unwrap();
    assert_eq!(vanished.manifest_statuses[0].health, Some(Health::Unknown));
}

#[test]
fn a_suspended_generation_is_not_called_applied_but_status_still_flows() {
    let mut work = deployment(2);
    work.is_suspended = true;
    let status = planned(&work, &answer(true, 1), objects(false)).unwrap();
    assert_eq!(conditions::find(&status.conditions, APPLIED), None);
    assert_eq!(conditions::find(&status.conditions, DISPATCHING).unwrap().reason, "SuspendDispatching");
    assert_eq!(status.manifest_statuses[0].health, Some(Health::Healthy));
}

#[test]
fn a_deletion_waits_for_the_delete_option_where_it_may_differ() {
    let applied_at = |version, mut work: WorkView| {
        work.status.conditions = answer(true, version).conditions;
        work
    };
    let namespace = || work(2, &[object("v1", "Namespace")]);
    for (work, keep, expected) in [
        (applied_at(1, deployment(2)), Keep::Nothing, [false, false]),
        (applied_at(1, deployment(3)), Keep::Nothing, [true, false]),
        (applied_at(1, deployment(2)), Keep::Everything, [true, true]),
        (deployment(2), Keep::Everything, [true, true]),
        (applied_at(1, namespace()), Keep::Nothing, [true, false]),
        (applied_at(1, namespace()), Keep::Namespaces, [false, false]),
    ] {
        assert_eq!(
            [false, true].map(|is_flotillas| needs_final_bundle(&work, keep, is_flotillas)),
            expected,
            "{keep:?}"
        );
    }
    assert_eq!(final_bundle(&answer(true, 2), 3, false), FinalBundle::Awaited);
    assert_eq!(final_bundle(&answer(false, 3), 3, false), FinalBundle::Failed("why".into()));
    assert_eq!(final_bundle(&answer(true, 3), 3, false), FinalBundle::Done);
}
