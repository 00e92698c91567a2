use serde_json::{Value, json};

use super::*;
use crate::plan::{fixtures::*, policy::spec_of};

/// Calls `use_it` with what the policy `team/p` with `spec` asks for `deployment`.
fn with_desired<T>(deployment: &Value, spec: Value, use_it: impl FnOnce(&DesiredBinding) -> T) -> T {
    use_it(&DesiredBinding {
        template: &template(deployment),
        gvk: &Gvk::of(deployment).unwrap(),
        revision: TemplateRevision::of(deployment, true),
        claim: &claim_of("team/p"),
        policy: spec_of(&object(&policy("team/p", json!({}), spec))).unwrap(),
        demand: Demand { replicas: 2, ..Demand::default() },
        charge: None,
        priority: None,
        records_groups: true,
    })
}

fn new_binding() -> Binding {
    with_desired(&deployment("team/p"), json!({}), |desired| desired.named("web-deployment".into()))
}

fn patched(binding: &Binding, patch: Value) -> Binding {
    serde_json::from_value(merged(json!(binding), patch)).unwrap()
}

/// `binding` after a reconcile that finds the template at version 30, with `edit` applied.
fn reconciled(binding: &Binding, edit: Value, spec: Value, seen_changing: bool) -> Binding {
    let deployment = merged(merged(deployment("team/p"), edit), json!({"metadata": {"resourceVersion": "30"}}));
    let follow = |binding: &Binding| {
        with_desired(&deployment, spec.clone(), |desired| desired.applied_to(binding, seen_changing))
    };
    let once = follow(binding);
    assert_eq!(follow(&once), once, "a second reconcile changed the binding");
    once
}

#[test]
fn a_new_binding_needs_nothing_added() {
    let binding = new_binding();
    assert_eq!(Claim::in_metadata(&binding.metadata), Some(claim_of("team/p")));
    assert_eq!(binding.metadata.finalizers, [keys::BINDING_FINALIZER]);
    assert_eq!(binding.metadata.label(keys::BINDING_ID).map(str::len), Some(36));
    assert_eq!(binding.metadata.controller().unwrap().uid, "web-uid");
    assert_eq!(recorded_revision(&binding).unwrap().resource_version, "20");
    assert_eq!((binding.spec.replicas, &*binding.spec.scheduler_name), (2, "default-scheduler"));
}

#[test]
fn the_version_moves_with_the_templates_content_alone() {
    let version = |edit, spec| reconciled(&new_binding(), edit, spec, true).spec.resource.resource_version;
    assert_eq!(version(json!({"status": {"replicas": 1}}), json!({})), "20");
    assert_eq!(version(json!({}), json!({"propagateDeps": true})), "20");
    assert_eq!(version(json!({"spec": {"paused": true}}), json!({})), "30");
}

#[test]
fn a_binding_of_karmadas_is_written_only_for_a_reason() {
    let inherited = patched(&new_binding(), json!({"metadata": {"annotations": {TEMPLATE_REVISION: null}}}));
    assert_eq!(reconciled(&inherited, json!({}), json!({}), false), inherited);

    let from_the_future = patched(&inherited, json!({"spec": {"resource": {"resourceVersion": "99"}}}));
    for written in [
        reconciled(&inherited, json!({}), json!({}), true),
        reconciled(&inherited, json!({}), json!({"propagateDeps": true}), false),
        reconciled(&from_the_future, json!({}), json!({}), false),
    ] {
        assert_eq!(recorded_revision(&written).unwrap().resource_version, "30");
    }
}

#[test]
fn what_others_own_survives_and_the_rest_is_restored() {
    let shared = patched(
        &new_binding(),
        json!({
            "metadata": {"labels": {"note": "kept"}, "finalizers": ["other", keys::BINDING_FINALIZER]},
            "spec": {"clusters": [{"name": "a"}], "requiredBy": [{"name": "parent"}], "suspension": {"scheduling": true}},
        }),
    );
    let damaged = patched(
        &shared,
        json!({
            "metadata": {"labels": {keys::POLICY_ID: null}, "finalizers": ["other"], "ownerReferences": null},
            "spec": {"replicas": 9, "placement": null, "resource": {"name": "db"}, "suspension": {"dispatching": true}},
        }),
    );
    assert_eq!(reconciled(&damaged, json!({}), json!({}), false), shared);
}

#[test]
fn an_orphaning_deletion_is_not_undone() {
    let orphan = patched(&new_binding(), json!({"metadata": {"ownerReferences": null}}));
    let deleting = json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}});
    assert_eq!(reconciled(&orphan, deleting, json!({}), true).metadata.owner_references, []);
}

#[test]
fn affinity_groups_come_from_labels_that_the_template_has() {
    let terms = json!({"affinity": {"groupByLabelKey": "app"}, "antiAffinity": {"groupByLabelKey": "absent"}});
    let binding = reconciled(&new_binding(), json!({}), json!({"placement": {"workloadAffinity": terms}}), false);
    assert_eq!(json!(binding.spec.workload_affinity_groups), json!({"affinityGroup": "app=web"}));
}

#[test]
fn a_release_keeps_the_placement_and_the_last_choice_to_preserve() {
    let former = PropagationSpec { preserve_resources_on_deletion: Some(true), ..PropagationSpec::default() };
    let mut released = new_binding();
    release(&mut released, Some(&former), None);
    assert_eq!(Claim::in_metadata(&released.metadata), None);
    assert_eq!(released.spec, BindingSpec { preserve_resources_on_deletion: Some(true), ..new_binding().spec });
}

#[test]
fn a_bindings_subject_is_its_owner_or_else_its_resource() {
    let web = Some(template(&deployment("")).id);
    let subject_after = |patch| subject(&object(&json!(patched(&new_binding(), patch))));
    assert_eq!(subject_after(json!({"spec": {"resource": {"name": "db"}}})), web);
    assert_eq!(subject_after(json!({"metadata": {"ownerReferences": null}})), web);
    assert_eq!(subject_after(json!({"metadata": {"name": "hand-made"}})), None);

    let alternative = names::alternative_binding(&Gvk::new("apps/v1", "Deployment"), &key("team/web"));
    assert_eq!(subject_after(json!({"metadata": {"name": alternative}})), web);
    let settings = TemplateId::new(&Gvk::new("v1", "ConfigMap"), key("team/a"));
    assert_eq!(possible_names(&settings)[1], names::alternative_binding(&Gvk::new("v1", "ConfigMap"), &settings.key));
}

#[test]
fn only_the_schedulers_fields_are_left_out_of_a_comparison() {
    let stored = json!(new_binding());
    let differs = |patch: Value| {
        let mut changed = stored.clone();
        json_patch::merge(&mut changed, &patch);
        unscheduled(&object(&stored)).unwrap() != unscheduled(&object(&changed)).unwrap()
    };
    let placed = json!({"generation": 2, "annotations": {keys::APPLIED_PLACEMENT: "{}"}});
    assert!(!differs(json!({"metadata": placed, "spec": {"clusters": [{"name": "a"}]}, "status": {"n": 1}})));
    assert!(differs(json!({"spec": {"replicas": 9}})));
    assert!(differs(json!({"metadata": {"annotations": {keys::POLICY_NAME: "other"}}})));
    assert!(differs(json!({"metadata": {"ownerReferences": null}})));
}
