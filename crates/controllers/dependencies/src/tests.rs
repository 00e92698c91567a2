use flotilla_api::{
    Gvk, ObjectKey, StringMap,
    binding::Binding,
    keys, names,
    policy::{ConflictResolution, Placement},
    revision::TemplateRevision,
};
use flotilla_hub::preserve::PreserveByCluster;
use flotilla_informer::Object;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, from_value, json};

use crate::{
    plan::{self, Need, Parent, ParentSettings, Parents},
    references::{Dependency, References},
};

fn settings() -> Dependency {
    Dependency::new(&Gvk::fixed("v1", "ConfigMap"), ObjectKey::new("shop", "settings"), "shop")
}

fn reference(mut fields: Value) -> Value {
    (fields["apiVersion"], fields["kind"], fields["namespace"]) = ("v1".into(), "ConfigMap".into(), "shop".into());
    fields
}

fn references(list: &Value) -> References {
    References::recorded(Some(&list.to_string())).unwrap()
}

fn parent(name: &str, clusters: &[&str], need: Need, mut spec: Value) -> (ObjectKey, Parent) {
    spec["clusters"] = clusters.iter().map(|name| json!({"name": name})).collect();
    let metadata = json!({"namespace": "shop", "name": name, "labels": {keys::BINDING_ID: format!("id-{name}")}});
    (
        ObjectKey::new("shop", name),
        Parent { binding: from_value(json!({"metadata": metadata, "spec": spec})).unwrap(), need },
    )
}

fn blank() -> Binding {
    plan::blank_binding(&ObjectKey::new("shop", "settings-configmap"))
}

fn following(binding: &Binding, parents: impl IntoIterator<Item = (ObjectKey, Parent)>) -> Binding {
    let mut after = binding.clone();
    plan::follow_parents(&mut after, &parents.into_iter().collect(), &Default::default());
    after
}

fn clusters(binding: &Binding) -> Vec<&str> {
    binding.spec.expected_clusters().into_iter().collect()
}

#[test]
fn a_parent_in_another_namespace_needs_a_cluster_propagation_policy() {
    for (claim, wanted) in [(keys::POLICY_ID, Need::Unknown), (keys::CLUSTER_POLICY_ID, Need::Everywhere)] {
        let annotations = json!({keys::DEPENDENCIES: json!([reference(json!({"name": "settings"}))]).to_string()});
        let metadata = json!({"namespace": "other", "labels": {claim: "id"}, "annotations": annotations});
        let parent = from_value(json!({"metadata": metadata, "spec": {"propagateDeps": true}})).unwrap();
        assert_eq!(plan::need(&parent, &settings(), None), wanted);
    }
}

#[test]
fn a_need_is_read_from_the_parents_binding() {
    let former = Need::StillIn([].into());
    let labels = StringMap::from([("a".into(), "b".into())]);
    let selecting = |value| Some(json!([reference(json!({"labelSelector": {"matchLabels": {"a": value}}}))]));
    let cases = [
        (true, Some(json!([reference(json!({"name": "settings"}))])), None, Need::Everywhere),
        (false, Some(json!([reference(json!({"name": "settings"}))])), None, Need::Nowhere),
        (true, Some(json!([reference(json!({"name": "other"}))])), None, former.clone()),
        (true, Some(Value::Null), None, former.clone()),
        (true, selecting("b"), Some(&labels), Need::Everywhere),
        (true, selecting("c"), Some(&labels), former),
        (true, selecting("c"), None, Need::Unknown),
        (true, Some(json!("garbled")), None, Need::Unknown),
        (true, None, None, Need::Unknown),
    ];
    for (propagates, recorded, labels, wanted) in cases {
        let mut binding = Binding::default();
        (binding.metadata.namespace, binding.spec.propagate_deps) = ("shop".into(), propagates);
        binding.metadata.annotations.extend(recorded.iter().map(|list| (keys::DEPENDENCIES.into(), list.to_string())));
        assert_eq!(plan::need(&binding, &settings(), labels), wanted, "{recorded:?}");
    }
}

#[test]
fn references_compare_as_sets_and_take_the_scope_of_their_kind() {
    let [a, b] = ["a", "b"].map(|name| reference(json!({"name": name})));
    assert!(references(&json!([a, b])).same_set(&references(&json!([b, a]))));
    assert!(!references(&json!([a])).same_set(&references(&json!([b, a]))));
    assert_eq!(References::default().annotation(), "null");

    let loose = json!([{"apiVersion": "v1", "kind": "Secret", "name": "s"},
        {"apiVersion": "v1", "kind": "PersistentVolume", "namespace": "shop", "name": "v"}]);
    let scoped = references(&loose).scoped("shop", |gvk| Some(gvk.kind() == "Secret"));
    assert_eq!([&scoped.0[0].namespace, &scoped.0[1].namespace], ["shop", ""]);
}

#[test]
fn a_shared_dependency_goes_with_its_last_parent() {
    let web = parent("web", &["east"], Need::Everywhere, json!({"conflictResolution": "Overwrite"}));
    let db = parent("db", &["east", "west"], Need::Everywhere, json!({}));
    let shared = following(&blank(), [web.clone(), db.clone()]);
    assert_eq!(
        (clusters(&shared), shared.spec.conflict_resolution),
        (vec!["east", "west"], Some(ConflictResolution::Overwrite))
    );
    assert_eq!(shared.metadata.label(&names::depended_by_label(&db.0)), Some("id-db"));
    assert!(
        ParentSettings::of(&shared, &[web.clone(), db.clone()].into())
            .disagreement()
            .unwrap()
            .ends_with(": ConflictResolution conflicted (Overwrite vs Abort), and Overwrite wins")
    );

    let alone = following(&shared, [web]);
    assert_eq!((clusters(&alone), alone.metadata.label(&names::depended_by_label(&db.0))), (vec!["east"], None));
    let left = following(&alone, []);
    assert_eq!((clusters(&left), left.spec.preserve_resources_on_deletion), (vec![], None));
}

#[test]
fn a_dependency_stays_where_its_parent_may_still_run() {
    let attached = following(&blank(), [parent("web", &["east", "west"], Need::Everywhere, json!({}))]);
    let evicted = |mode| json!({"gracefulEvictionTasks": [{"fromCluster": "west", "purgeMode": mode}]});
    let cases = [
        (Need::Everywhere, evicted("Gracefully"), vec!["east", "west"]),
        (Need::Everywhere, evicted("Directly"), vec!["east"]),
        (Need::Unknown, json!({}), vec!["east", "west"]),
        (Need::StillIn(["west".into()].into()), json!({}), vec!["west"]),
        (Need::Nowhere, json!({}), vec![]),
    ];
    for (need, spec, wanted) in cases {
        assert_eq!(clusters(&following(&attached, [parent("web", &["east"], need.clone(), spec)])), wanted, "{need:?}");
    }
}

#[test]
fn a_policy_of_its_own_decides_for_a_dependency() {
    let mut own = blank();
    own.spec.placement = Some(Placement::default());
    let attached =
        following(&own, [parent("web", &["east"], Need::Everywhere, json!({"preserveResourcesOnDeletion": true}))]);
    assert_eq!((clusters(&attached), attached.spec.preserve_resources_on_deletion), (vec!["east"], None));
}

#[test]
fn the_last_parent_records_its_latest_choice_to_preserve() {
    for (bound, latest, left) in [(false, true, Some(true)), (true, false, Some(false)), (false, false, None)] {
        let web = parent("web", &["east"], Need::Everywhere, json!({"preserveResourcesOnDeletion": bound}));
        let attached = following(&blank(), [web.clone()]);
        let mut detached = following(&attached, []);
        plan::record_preserve(&attached, &mut detached, |_| Some(latest));
        assert_eq!(PreserveByCluster::of(&detached.metadata).get("east"), left);

        let mut again = following(&detached, [web]);
        plan::record_preserve(&detached, &mut again, |_| None);
        assert_eq!(again, attached);
    }
}

#[test]
fn an_edit_of_the_dependency_reaches_its_binding_and_a_status_write_does_not() {
    let follow = |binding: &mut Binding, version: &str, data: &str| {
        let template = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"k": data}, "status": {"at": version},
            "metadata": {"namespace": "shop", "name": "settings", "uid": "u", "resourceVersion": version}});
        plan::follow_template(binding, &Object::from_value(&template).unwrap(), &TemplateRevision::of(&template, true));
        binding.spec.resource.resource_version.clone()
    };
    let mut binding = following(&blank(), [parent("web", &["east"], Need::Everywhere, json!({}))]);
    assert_eq!(
        [("5", "a"), ("6", "a"), ("7", "b"), ("6", "a")].map(|(version, data)| follow(&mut binding, version, data)),
        ["5", "5", "7", "7"]
    );
    let pruned = binding.metadata.annotations.clone();
    assert_eq!(follow(&mut binding, "7", "b, and a field that a watch had pruned"), "7");
    assert_ne!(binding.metadata.annotations, pruned);
    assert_eq!(binding.metadata.owner_references.len(), 1);
    binding.metadata.labels.insert(keys::POLICY_ID.into(), "p".into());
    assert_eq!(follow(&mut binding, "8", "c"), "7");
}

fn parents() -> impl Strategy<Value = Parents> {
    let clusters = prop::sample::subsequence(vec!["a", "b", "c"], 0..=3).prop_shuffle();
    let need = prop::sample::select(vec![
        Need::Everywhere,
        Need::Everywhere,
        Need::Unknown,
        Need::Nowhere,
        Need::StillIn(["a".into()].into()),
    ]);
    let one = ("[p-s]", clusters, need, any::<bool>());
    let one = one.prop_map(|(name, clusters, need, keep)| {
        parent(&name, &clusters, need, json!({"preserveResourcesOnDeletion": keep}))
    });
    prop::collection::vec(one, 0..5).prop_map(Parents::from_iter)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_need_is_met_and_a_second_reconcile_changes_nothing(history in prop::collection::vec(parents(), 1..5)) {
        let mut binding = blank();
        for mut parents in history {
            binding = following(&binding, parents.clone());
            for parent in parents.values().filter(|parent| parent.need == Need::Everywhere) {
                prop_assert!(parent.binding.spec.expected_clusters().is_subset(&binding.spec.expected_clusters()));
            }
            parents.values_mut().for_each(|parent| parent.binding.spec.clusters.reverse());
            prop_assert_eq!(&following(&binding, parents), &binding);
        }
    }
}

#[test]
fn an_object_outside_the_namespace_of_its_release_reaches_no_other() {
    let mut binding = blank();
    binding.metadata.labels.insert(keys::CLUSTER_POLICY_ID.into(), "id".into());
    assert!(binding.may_reach("other"));
    binding.metadata.annotations.insert(keys::OUTSIDE_RELEASE_NAMESPACE.into(), "true".into());
    assert_eq!(["shop", "other", ""].map(|it| binding.may_reach(it)), [true, false, false]);
}
