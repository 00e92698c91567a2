use std::{
    pin::pin,
    task::{Context, Poll, Waker},
};

use serde_json::json;

use super::*;
use crate::fixtures::{customization, object, widget};

const DEPLOYMENT: Gvk = Gvk::fixed("apps/v1", "Deployment");
const HEALTH: &str = "healthInterpretation";

fn deployment() -> Value {
    object("apps/v1", "Deployment", json!({"spec": {"replicas": 2}}))
}

fn poll_once<T>(future: impl Future<Output = T> + Send) -> Poll<T> {
    pin!(future).poll(&mut Context::from_waker(Waker::noop()))
}

#[test]
fn built_in_rules_answer_at_once_and_need_no_runtime() {
    assert_eq!(poll_once(Interpreter::default().health(&deployment())), Poll::Ready(Ok(Some(false))));
}

#[tokio::test]
async fn a_namesake_in_another_group_has_no_hook_but_reflects_its_whole_status() {
    let interpreter = Interpreter::default();
    let mut other = object("example.io/v1", "Deployment", json!({"spec": {"replicas": 2}, "status": {"own": 1}}));
    let before = other.clone();
    assert_eq!(interpreter.replicas(&other).await, Ok(None));
    assert_eq!(interpreter.components(&other).await, Ok(None));
    assert_eq!(interpreter.dependencies(&other).await, Ok(None));
    assert_eq!(interpreter.health(&other).await, Ok(None));
    assert_eq!(interpreter.aggregate_status(&other, &[]).await, Ok(None));
    assert_eq!(interpreter.revise_replicas(&mut other, 5).await, Ok(false));
    assert_eq!(interpreter.retain(&mut other, &deployment()).await, Ok(false));
    assert_eq!(interpreter.reflect_status(&other).await, Ok(Some(json!({"own": 1}))));
    assert_eq!(other, before);
}

#[tokio::test]
async fn the_first_script_by_name_wins_for_its_operation_only() {
    let interpreter = Interpreter::default();
    interpreter.set_customizations([
        customization("c", &deployment(), HEALTH, "function InterpretHealth() return false end"),
        customization("b", &deployment(), HEALTH, "function InterpretHealth() return true end"),
        customization("a", &deployment(), HEALTH, ""),
    ]);
    assert_eq!(interpreter.health(&deployment()).await, Ok(Some(true)));
    assert_eq!(interpreter.source(&DEPLOYMENT, Operation::InterpretHealth), Some(Source::Customization("b".into())));
    assert_eq!(interpreter.source(&DEPLOYMENT, Operation::InterpretReplica), Some(Source::BuiltIn));
}

#[tokio::test]
async fn broken_and_shadowed_scripts_are_faults() {
    let interpreter = Interpreter::default();
    interpreter.set_customizations([
        customization("a", &deployment(), HEALTH, "while true do end"),
        customization("b", &deployment(), HEALTH, "-- fine"),
        customization("c", &deployment(), "retention", "\nend"),
    ]);
    let faults: Vec<_> = interpreter.faults().await.iter().map(Error::to_string).collect();
    assert_eq!(faults.len(), 2, "{faults:?}");
    assert!(faults[0].starts_with("customization b:") && faults[0].ends_with("customization a has one too"));
    assert!(faults[1].starts_with("customization c, line 2:") && faults[1].contains("does not compile"));
}

#[tokio::test]
async fn an_error_does_not_fall_through_to_the_next_source() {
    let interpreter = Interpreter::default();
    interpreter.set_customizations([customization("a", &deployment(), HEALTH, "error('no')")]);
    assert!(interpreter.health(&deployment()).await.is_err());
    interpreter.set_customizations([]);
    assert_eq!(interpreter.health(&deployment()).await, Ok(Some(false)));
}

#[tokio::test]
async fn the_dependencies_of_all_scripts_are_united() {
    let (interpreter, widget) = (Interpreter::default(), widget(json!({})));
    let listing = |name, first, second| {
        let script = format!(
            "local function secret(name) return {{apiVersion = 'v1', kind = 'Secret', name = name}} end
             function GetDependencies() return {{secret('{first}'), secret('{second}')}} end"
        );
        customization(name, &widget, "dependencyInterpretation", &script)
    };
    interpreter.set_customizations([listing("a", "z", "y"), listing("b", "y", "x")]);
    let references = interpreter.dependencies(&widget).await.unwrap().unwrap();
    assert_eq!(references.iter().map(|reference| &reference.name).collect::<Vec<_>>(), ["x", "y", "z"]);
}

#[tokio::test]
async fn listeners_learn_exactly_what_changed_however_late_they_ask() {
    let (interpreter, widget) = (Interpreter::default(), widget(json!({})));
    let stable = || customization("stable", &widget, HEALTH, "-- one");
    interpreter.set_customizations([stable()]);
    let mut changes = interpreter.changes();
    assert!(poll_once(changes.next()).is_pending());

    for _ in 0..2 {
        interpreter.set_customizations([stable(), customization("new", &deployment(), "retention", "-- two")]);
    }
    let changed = changes.next().await;
    assert!(changed.affects(&DEPLOYMENT, Operation::Retain));
    assert!(!changed.affects(&DEPLOYMENT, Operation::InterpretHealth));
    assert!(!changed.affects(&Gvk::of(&widget).unwrap(), Operation::InterpretHealth));

    interpreter.set_customizations([customization("stable", &widget, HEALTH, "-- edited")]);
    let changed = changes.next().await;
    assert!(changed.affects(&DEPLOYMENT, Operation::Retain));
    assert!(changed.affects(&Gvk::of(&widget).unwrap(), Operation::InterpretHealth));
}

#[tokio::test]
async fn the_quota_gate_adds_namespace_and_priority_class() {
    let pod = object("v1", "Pod", json!({"spec": {"priorityClassName": "high", "nodeSelector": {"a": "b"}}}));
    for (gate, namespace, class) in [(false, "", ""), (true, "ns", "high")] {
        let interpreter = Interpreter::new(Options { resource_quota_estimate: gate, ..Options::default() });
        let needs = interpreter.replicas(&pod).await.unwrap().unwrap().requirements.unwrap();
        assert_eq!((needs.namespace.as_str(), needs.priority_class_name.as_str()), (namespace, class));
    }
}

#[tokio::test]
async fn a_script_cannot_put_a_secret_into_its_error() {
    let interpreter = Interpreter::default();
    let secret = object("v1", "Secret", json!({"data": {"key": "aHVudGVyMg"}}));
    let script = "function InterpretHealth(secret)\n error(secret.data.key) end";
    interpreter.set_customizations([customization("leaky", &secret, HEALTH, script)]);
    let error = interpreter.health(&secret).await.unwrap_err();
    assert!(error.to_string().contains(", line 2: "), "{error}");
    assert!(!format!("{error} {error:?}").contains("aHVudGVyMg"), "{error}");
}

#[tokio::test]
async fn the_label_leaves_the_replicas_of_every_kind_to_the_member() {
    let interpreter = Interpreter::default();
    let get = "function GetReplicas(it) return it.spec.workers end";
    let set = "function ReviseReplica(it, count) it.spec.workers = count return it end";
    interpreter.set_customizations([
        customization("get", &widget(json!({})), "replicaResource", get),
        customization("set", &widget(json!({})), "replicaRevision", set),
    ]);
    type Spec = fn(i32) -> Value;
    let replicas: Spec = |count| json!({"replicas": count});
    let kinds: [(_, _, Spec); 8] = [
        ("apps/v1", "Deployment", replicas),
        ("apps/v1", "StatefulSet", replicas),
        ("apps.kruise.io/v1beta1", "CloneSet", replicas),
        ("example.io/v1", "Untaught", replicas),
        ("batch/v1", "Job", |count| json!({"parallelism": count})),
        ("example.io/v1", "Widget", |count| json!({"workers": count})),
        ("kubeflow.org/v1", "TFJob", |count| json!({"tfReplicaSpecs": {"Worker": {"replicas": count}}})),
        (
            "ray.io/v1",
            "RayCluster",
            |count| json!({"workerGroupSpecs": [{"groupName": "a", "replicas": 1}, {"groupName": "b", "replicas": count}]}),
        ),
    ];
    for (api_version, kind, spec) in kinds {
        for (label, kept) in [("true", 0), ("false", 2)] {
            let metadata = json!({"labels": {keys::RETAIN_REPLICAS: label}});
            let scaled = |count| object(api_version, kind, json!({"metadata": metadata, "spec": spec(count)}));
            let mut desired = scaled(2);
            interpreter.retain(&mut desired, &scaled(0)).await.unwrap();
            assert_eq!(desired, scaled(kept));
        }
    }
}
