use std::sync::Arc;

use flotilla_api::{
    ObjectKey,
    binding::Binding,
    cluster::Cluster,
    keys, names,
    policy::OverridePolicy,
    revision::{RENDERED_FROM, TEMPLATE_REVISION, TemplateRevision},
};
use flotilla_informer::Object;
use flotilla_interpreter::Interpreter;
use flotilla_manifest::{
    Dialect,
    metadata::{ANNOTATIONS, LABELS},
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, from_value, json};

use super::{
    draft::Draft,
    error::{RenderError, describe},
    held::{manifest_of, object_out_of_bounds, target_of},
    manifests::{Rendered, Renderer, targets},
    owner::{WorkSlot, find_slot},
    readiness,
};

fn template(api_version: &str, kind: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "spec": spec, "status": {"seen": true},
        "metadata": {"namespace": "shop", "name": "web", "uid": "u1", "resourceVersion": "10", "generation": 1}})
}

fn deployment() -> Value {
    template("apps/v1", "Deployment", json!({"replicas": 3}))
}

fn binding(template: &Value, mut spec: Value) -> Binding {
    spec["resource"] = json!({"apiVersion": template["apiVersion"], "kind": template["kind"],
        "namespace": "shop", "name": "web", "uid": "u1", "resourceVersion": "10"});
    let metadata = json!({"namespace": "shop", "name": "web-x", "generation": 2, "labels": {keys::BINDING_ID: "b1"}});
    from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
}

fn divided(replicas: i32, shares: [i32; 2]) -> Value {
    json!({"replicas": replicas, "placement": {"replicaScheduling": {"replicaSchedulingType": "Divided"}},
        "clusters": [{"name": "east", "replicas": shares[0]}, {"name": "west", "replicas": shares[1]}]})
}

fn labelling(namespace: &str, value: &str, selectors: Value) -> Arc<OverridePolicy> {
    let overriders = json!({"labelsOverrider": [{"operator": "add", "value": {"by": value}}]});
    let spec = json!({"resourceSelectors": selectors, "overriders": overriders});
    Arc::new(from_value(json!({"metadata": {"namespace": namespace, "name": value}, "spec": spec})).unwrap())
}

fn render(binding: &Binding, template: &Value, policies: &[Arc<OverridePolicy>]) -> Vec<Rendered> {
    let (overrides, interpreter) = (&policies.to_vec(), &Interpreter::default());
    let renderer =
        Renderer { binding, template, overrides, interpreter, injects_failover_labels: true, job_share: None };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let render = |target| runtime.block_on(renderer.render(Dialect::Flotilla, target, &Cluster::default())).unwrap();
    targets(&binding.spec).into_iter().map(render).collect()
}

/// What a pass writes for the first cluster, as the hub would store it.
fn pass(
    stored: Option<&Value>,
    binding: &Binding,
    template: &Value,
    policies: &[Arc<OverridePolicy>],
) -> Option<Value> {
    let mut draft =
        stored.cloned().map_or_else(|| Draft::create(&ObjectKey::new("karmada-es-east", "w")), Draft::update);
    draft.follow_binding(binding, "east");
    draft.set_current(binding, "east");
    draft.fill(render(binding, template, policies).remove(0), Dialect::Flotilla, template["kind"] == "Workflow");
    let generation = stored.map_or(0, |work| work["metadata"]["generation"].as_i64().unwrap())
        + i64::from(draft.work.changes_spec());
    let mut written = draft.finish()?;
    written["metadata"]["generation"] = generation.into();
    Some(written)
}

#[test]
fn a_parallelism_that_was_filled_in_stays_until_the_next_edit() {
    let workflow = |spec| template("argoproj.io/v1alpha1", "Workflow", spec);
    let mut binding =
        binding(&workflow(json!({})), json!({"replicas": 1, "clusters": [{"name": "east", "replicas": 1}]}));
    let stored = pass(None, &binding, &workflow(json!({"parallelism": 1})), &[]).unwrap();
    assert_eq!(pass(Some(&stored), &binding, &workflow(json!({})), &[]), None);

    binding.spec.resource.resource_version = "11".into();
    let edited = pass(Some(&stored), &binding, &workflow(json!({})), &[]).unwrap();
    assert_eq!(manifest_of(&edited).unwrap()["spec"], json!({}));
}

#[test]
fn namespaced_overrides_see_and_overrule_cluster_wide_ones() {
    let marked =
        json!([{"apiVersion": "apps/v1", "kind": "Deployment", "labelSelector": {"matchLabels": {"by": "global"}}}]);
    let policies =
        [labelling("shop", "local", marked), labelling("", "global", json!([])), labelling("other", "z", json!([]))];
    let rendered = render(&binding(&deployment(), divided(3, [1, 2])), &deployment(), &policies).remove(0);
    assert_eq!(LABELS.get(&rendered.manifest(), "by"), Some("local"));
    assert_eq!([rendered.cluster_overrides.rules.len(), rendered.overrides.rules.len()], [1, 1]);
}

#[test]
fn the_templates_conflict_resolution_beats_the_policys() {
    for (annotated, wanted) in [("abort", "abort"), ("nonsense", "overwrite")] {
        let mut template = deployment();
        ANNOTATIONS.set(&mut template, keys::CONFLICT_RESOLUTION, annotated);
        let binding = binding(&template, json!({"conflictResolution": "Overwrite", "clusters": [{"name": "east"}]}));
        let work = pass(None, &binding, &template, &[]).unwrap();
        let values =
            [&work, manifest_of(&work).unwrap()].map(|object| ANNOTATIONS.get(object, keys::CONFLICT_RESOLUTION));
        assert_eq!(values, [Some(wanted); 2]);
    }
}

#[test]
fn only_the_single_new_cluster_inherits_failover_labels() {
    for (before, wanted) in [("west", Some("7")), ("east", None)] {
        let task = json!({"fromCluster": "west", "purgeMode": "Directly", "preservedLabelState": {"step": "7"}, "clustersBeforeFailover": [before]});
        let binding = binding(&deployment(), json!({"clusters": [{"name": "east"}], "gracefulEvictionTasks": [task]}));
        assert_eq!(LABELS.get(&render(&binding, &deployment(), &[])[0].manifest(), "step"), wanted);
    }
}

#[test]
fn a_work_of_karmadas_is_written_only_when_its_spec_is_due() {
    let mut binding = binding(&deployment(), divided(3, [1, 2]));
    let mut work = pass(None, &binding, &deployment(), &[]).unwrap();
    ANNOTATIONS.remove(&mut work, RENDERED_FROM);
    ANNOTATIONS.set(&mut work, keys::APPLIED_OVERRIDES, "[{\"policyName\":\"long-gone\"}]");
    assert_eq!(pass(Some(&work), &binding, &deployment(), &[]), None);

    binding.spec.preserve_resources_on_deletion = Some(true);
    let written = pass(Some(&work), &binding, &deployment(), &[]).unwrap();
    assert_eq!(ANNOTATIONS.get(&written, keys::APPLIED_OVERRIDES), None);
    assert!(Draft::update(written).is_ours());
}

#[test]
fn an_inline_status_write_makes_no_new_manifest() {
    let mut workflow = template("example.io/v1", "Workflow", json!({"steps": 1}));
    let binding = binding(&workflow, json!({"clusters": [{"name": "east"}]}));
    let work = pass(None, &binding, &workflow, &[]).unwrap();
    workflow["metadata"]["generation"] = 2.into();
    assert_eq!(pass(Some(&work), &binding, &workflow, &[]), None);
    workflow["spec"]["steps"] = 2.into();
    let edited = pass(Some(&work), &binding, &workflow, &[]).unwrap();
    assert_eq!(ANNOTATIONS.get(manifest_of(&edited).unwrap(), keys::TEMPLATE_GENERATION), Some("2"));
}

#[test]
fn a_name_that_another_groups_object_holds_is_avoided() {
    let [left, right] = ["left.io/v1", "right.io/v1"].map(|api_version| template(api_version, "Twin", json!({})));
    let mut first = binding(&left, json!({"clusters": [{"name": "east"}]}));
    let work = Object::from_value(&pass(None, &first, &left, &[]).unwrap()).unwrap();
    let usual = names::work(&first.spec.resource.gvk(), &first.spec.resource.key());
    let find = |binding: &Binding, object| {
        find_slot(&binding.metadata, &target_of(object), "east", |key| {
            (key.name() == usual).then(|| work.clone().into())
        })
        .unwrap()
    };
    assert!(matches!(find(&first, &left), WorkSlot::Own(_)));
    first.metadata.labels.insert(keys::BINDING_ID.into(), "b2".into());
    assert!(matches!(find(&first, &left), WorkSlot::Foreign(_)));
    assert!(matches!(find(&first, &right), WorkSlot::Free(key) if key.name() != usual));
}

#[test]
fn an_empty_list_of_clusters_counts_only_once_it_is_decided() {
    let mut unscheduled = binding(&deployment(), json!({"placement": {}}));
    assert!(!unscheduled.is_placed());
    unscheduled.metadata.annotations.insert(keys::APPLIED_PLACEMENT.into(), "{}".into());
    assert!(!unscheduled.is_placed(), "the scheduler may be about to place it again");
    unscheduled.status.conditions.push(flotilla_api::Condition::new("Scheduled", false, "NoClusterFit", ""));
    assert!(unscheduled.is_placed());
    (unscheduled.spec.replicas, unscheduled.spec.replica_requirements) = (0, Some(Default::default()));
    assert!(!unscheduled.is_placed(), "a workload at zero stays where it is");
    assert!(binding(&deployment(), json!({})).is_placed());
}

#[test]
fn manifests_wait_for_shares_only_while_the_scheduler_is_behind() {
    assert!(!readiness::awaits_shares(&binding(&deployment(), divided(3, [1, 2]))));
    let mut scaled = binding(&deployment(), divided(6, [1, 2]));
    assert!(readiness::awaits_shares(&scaled));
    scaled.status.scheduler_observed_generation = scaled.metadata.generation;
    assert!(!readiness::awaits_shares(&scaled));
}

#[test]
fn an_edit_is_held_until_the_binding_admits_it() {
    let mut template = deployment();
    let mut binding = binding(&template, json!({}));
    binding.metadata.annotations.insert(TEMPLATE_REVISION.into(), TemplateRevision::of(&template, true).to_string());
    template["metadata"]["resourceVersion"] = "11".into();
    template["status"] = json!({"seen": false});
    assert!(!binding.has_unadmitted_edit(&template));
    template["spec"]["paused"] = true.into();
    assert!(binding.has_unadmitted_edit(&template));
    template["metadata"]["resourceVersion"] = binding.spec.resource.resource_version.as_str().into();
    assert!(binding.has_unadmitted_edit(&template), "other content at the admitted version");

    for (field, value, named) in
        [("resourceVersion", "10", true), ("resourceVersion", "9", false), ("uid", "u2", false)]
    {
        let mut cached = deployment();
        cached["metadata"][field] = value.into();
        assert_eq!(readiness::is_named(&binding, &Object::from_value(&cached).unwrap()), named, "{field} {value}");
    }
}

#[test]
fn a_cause_that_many_clusters_share_is_said_once() {
    let failures = ["a", "b", "c", "d", "e", "f", "g"].map(|cluster| (Some(cluster), RenderError::NoCluster));
    assert_eq!(describe(&failures).unwrap().1, "for a, b, c, d, e and 2 more: there is no such Cluster");
    assert_eq!(describe(&[]), None);
}

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

#[test]
fn the_last_applied_annotation_goes_with_the_next_edit_and_from_an_overridden_secret_at_once() {
    let overridden = [labelling("shop", "local", json!([]))];
    for (api_version, kind, policies, stays) in [
        ("v1", "Secret", &overridden[..], false),
        ("v1", "Secret", &[], true),
        ("v1", "ConfigMap", &overridden, true),
        ("example.io/v1", "Workflow", &[], true),
    ] {
        let mut template = template(api_version, kind, json!({}));
        ANNOTATIONS.set(&mut template, LAST_APPLIED, "{}");
        let binding = binding(&template, json!({"clusters": [{"name": "east"}]}));
        let has_it = |work: &Value| work.to_string().contains(LAST_APPLIED);
        let mut work = pass(None, &binding, &template, policies).unwrap();
        let mut earlier = work.clone();
        let manifest = &mut earlier["spec"]["workload"]["manifests"][0];
        ANNOTATIONS.set(manifest, LAST_APPLIED, "{}");
        flotilla_manifest::stamp(manifest, "");
        if kind == "Workflow" {
            template["metadata"]["generation"] = 2.into();
        }
        assert!(!has_it(&work) && pass(Some(&work), &binding, &template, policies).is_none(), "{kind}");

        let written = [pass(Some(&earlier), &binding, &template, policies), Draft::update(earlier.clone()).finish()];
        assert_eq!(written.map(|work| work.as_ref().map(has_it)), [(!stays).then_some(false); 2], "{kind}");
        template["spec"]["edited"] = true.into();
        work = pass(Some(&earlier), &binding, &template, policies).unwrap();
        assert!(!has_it(&work), "{kind}");
    }
}

#[test]
fn a_work_is_out_of_bounds_only_by_an_override_policy() {
    let moving = |namespace: &str| {
        let edit = json!({"path": "/metadata/namespace", "operator": "replace", "value": namespace});
        json!([{"policyName": "p", "overriders": {"plaintext": [edit]}}]).to_string()
    };
    let mut binding = json!(binding(&deployment(), json!({})));
    (binding["apiVersion"], binding["kind"]) = (Binding::GVK.api_version().into(), Binding::GVK.kind().into());
    let (binding, key) = (Object::from_value(&binding).unwrap().into(), ObjectKey::new("shop", "web-deployment"));
    let [namespaced, global] = [keys::APPLIED_OVERRIDES, keys::APPLIED_CLUSTER_OVERRIDES];
    for (kind, namespace, records, wanted) in [
        ("Deployment", "shop", json!({namespaced: "[]"}), false),
        ("Deployment", "other", json!({namespaced: moving("other")}), true),
        ("DaemonSet", "shop", json!({namespaced: "[]"}), true),
        ("Deployment", "other", json!({global: moving("other")}), false),
        ("Deployment", "other", json!({global: moving("other"), namespaced: "[]"}), false),
        ("Deployment", "third", json!({global: moving("other"), namespaced: moving("third")}), true),
    ] {
        let manifest =
            json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"namespace": namespace, "name": "web"}});
        let work = json!({"apiVersion": "v1", "kind": "Work", "metadata": {"name": "w", "annotations": records},
            "spec": {"workload": {"manifests": [manifest]}}});
        let work = Object::from_value(&work).unwrap();
        let found = [Some(&binding), None].map(|binding| object_out_of_bounds(&work, &key, binding).is_some());
        assert_eq!(found, [wanted; 2], "{kind} {namespace} {records}");
    }
}

#[test]
fn a_work_of_another_namespace_with_the_same_name_is_avoided() {
    let in_namespace = |namespace: &str| {
        let mut template = deployment();
        template["metadata"]["namespace"] = namespace.into();
        template
    };
    let [victim, rival] = ["team-sydhww", "team-bwuriy"].map(in_namespace);
    let [usual, same] = [&victim, &rival].map(target_of).map(|it| names::work(&it.gvk, &it.key));
    assert_eq!(usual, same);
    let mut binding = binding(&victim, json!({"clusters": [{"name": "east"}]}));
    let work = Object::from_value(&pass(None, &binding, &victim, &[]).unwrap()).unwrap();
    binding.metadata.labels.insert(keys::BINDING_ID.into(), "b2".into());
    let stored = |key: &ObjectKey| (key.name() == usual).then(|| work.clone().into());
    let found = find_slot(&binding.metadata, &target_of(&rival), "east", stored).unwrap();
    assert!(matches!(found, WorkSlot::Free(key) if key.name() != usual));
}

fn states() -> impl Strategy<Value = (Binding, Vec<Arc<OverridePolicy>>)> {
    let policies = [("", "a"), ("", "b"), ("shop", "a"), ("shop", "c")]
        .map(|(namespace, name)| labelling(namespace, name, json!([])));
    let policies = prop::sample::subsequence(policies.to_vec(), 0..=4).prop_shuffle();
    (1..3, any::<Option<bool>>(), any::<bool>(), policies).prop_map(|(share, preserve, suspend, policies)| {
        let mut spec = divided(3, [share, 3 - share]);
        spec["preserveResourcesOnDeletion"] = json!(preserve);
        spec["suspension"] = json!({"dispatching": suspend});
        (binding(&deployment(), spec), policies)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_second_pass_changes_nothing_in_any_order_of_policies(history in prop::collection::vec(states(), 1..4)) {
        let mut work = None;
        for (binding, mut policies) in history {
            work = pass(work.as_ref(), &binding, &deployment(), &policies).or(work);
            policies.reverse();
            prop_assert_eq!(pass(work.as_ref(), &binding, &deployment(), &policies), None);
            prop_assert!(Draft::update(work.clone().unwrap()).is_ours());
        }
    }
}
