use std::collections::BTreeSet;

use flotilla_api::binding::AggregatedStatusItem;
use proptest::prelude::*;
use serde::Deserialize;
use serde_json::json;

use super::*;
use crate::{Operation, rules::Rules};

/// One entry of `cases.yaml`: an object, and the answers that are expected for it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Case {
    name: String,
    object: Value,
    /// The reflected status of `member1`, `member2` and so on.
    members: Option<Vec<Value>>,
    status: Option<Value>,
    healthy: Option<bool>,
    reflected: Option<Value>,
    replicas: Option<Value>,
    components: Option<Value>,
    /// Each as `kind/name`.
    dependencies: Option<BTreeSet<String>>,
    /// A count, and the spec that results.
    revised: Option<(i32, Value)>,
    /// The member's object, and the object that results.
    retained: Option<(Value, Value)>,
}

fn items(statuses: &[Value]) -> Vec<AggregatedStatusItem> {
    let item = |(number, status): (u32, &Value)| AggregatedStatusItem {
        cluster_name: format!("member{number}"),
        status: Some(status.clone()).filter(|status| !status.is_null()),
        ..Default::default()
    };
    (1..).zip(statuses).map(item).collect()
}

fn every_kind() -> Vec<Gvk> {
    let mut kinds = Vec::new();
    for rule in FILES.iter().flat_map(|file| parse(file.text).unwrap()) {
        for (kind, version) in rule.kinds.iter().flat_map(|kind| rule.versions.iter().map(move |v| (kind, v))) {
            kinds.push(Gvk::new(format!("{}/{version}", rule.group), kind));
        }
    }
    kinds
}

fn rules_of(object: &Value) -> &'static dyn Rules {
    rule_for(&Gvk::of(object).unwrap()).unwrap()
}

fn cases() -> Vec<Case> {
    serde_json::from_value(serde_saphyr::from_str(include_str!("cases.yaml")).unwrap()).unwrap()
}

#[test]
fn every_kind_is_found_and_has_one_rule() {
    let kinds = every_kind();
    assert_eq!(kinds.iter().collect::<BTreeSet<_>>().len(), kinds.len());
    assert_eq!(kinds.iter().map(|gvk| (gvk.group(), gvk.kind())).collect::<BTreeSet<_>>().len(), 30);
    for gvk in kinds {
        assert!(rule_for(&gvk).is_some_and(|rules| rules.answers(Operation::AggregateStatus)), "{gvk}");
    }
    assert!(rule_for(&Gvk::new("argoproj.io/v9", "Workflow")).is_none());
    assert!(rule_for(&Gvk::new("notargoproj.io/v1alpha1", "Workflow")).is_none());
}

#[test]
fn every_kind_has_a_case() {
    let name = |gvk: Gvk| format!("{}.{}", gvk.kind(), gvk.group());
    let tested: BTreeSet<_> = cases().iter().filter_map(|case| Gvk::of(&case.object)).map(name).collect();
    assert_eq!(tested, every_kind().into_iter().map(name).collect());
}

#[test]
fn cases_give_the_expected_answers() {
    for case in cases() {
        let (name, object, rules) = (&case.name, &case.object, rules_of(&case.object));
        if let Some(members) = &case.members {
            let status = rules.aggregate_status(object, &items(members)).unwrap();
            assert_eq!(status, case.status.unwrap_or_default(), "{name}");
            let mut written = object.clone();
            written["status"] = status.clone();
            assert_eq!(rules.aggregate_status(&written, &items(members)).unwrap(), status, "{name}, a second time");
        }
        if let Some(healthy) = case.healthy {
            assert_eq!(rules.health(object), Ok(healthy), "{name}");
        }
        if let Some(reflected) = case.reflected {
            assert_eq!(rules.reflect_status(object), Ok(Some(reflected)), "{name}");
        }
        if let Some(expected) = case.replicas {
            let replicas = rules.replicas(object, false).unwrap();
            assert_eq!(json!([replicas.count, replicas.requirements]), expected, "{name}");
        }
        if let Some(components) = case.components {
            assert_eq!(json!(rules.components(object, false).unwrap()), components, "{name}");
        }
        if let Some(expected) = case.dependencies {
            let found = rules.dependencies(object).unwrap().into_iter();
            assert_eq!(
                found.map(|one| format!("{}/{}", one.kind, one.name)).collect::<BTreeSet<_>>(),
                expected,
                "{name}"
            );
        }
        if let Some((count, spec)) = case.revised {
            let mut revised = object.clone();
            rules.revise_replicas(&mut revised, count).unwrap();
            assert_eq!(revised["spec"], spec, "{name}");
        }
        if let Some((observed, expected)) = case.retained {
            let mut desired = object.clone();
            rules.retain(&mut desired, &observed).unwrap();
            assert_eq!([&desired["spec"], &desired["status"]], [&expected["spec"], &expected["status"]], "{name}");
        }
    }
}

#[test]
fn a_count_that_is_no_number_is_an_error_that_names_the_field() {
    let job = json!({"apiVersion": "apps.kruise.io/v1alpha1", "kind": "BroadcastJob", "spec": {"parallelism": "half"}});
    assert!(rules_of(&job).replicas(&job, false).unwrap_err().0.starts_with("spec.parallelism is not"));
}

#[test]
fn a_merged_message_fits_the_schema() {
    let policy = json!({"apiVersion": "kyverno.io/v1", "kind": "Policy"});
    let member = json!({"conditions": [{"type": "Ready", "status": "False", "message": "é".repeat(9_000)}]});
    let status = rules_of(&policy).aggregate_status(&policy, &items(&vec![member; 3])).unwrap();
    assert!((1_000..=32_768).contains(&status["conditions"][0]["message"].as_str().unwrap().len()));
}

/// `value` with the node at position `at`, counted depth first, replaced by `junk`.
fn spoil(value: &mut Value, at: &mut usize, junk: &Value) {
    if *at == 0 {
        *value = junk.clone();
        *at = usize::MAX;
        return;
    }
    *at -= 1;
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| spoil(field, at, junk)),
        Value::Array(entries) => entries.iter_mut().for_each(|entry| spoil(entry, at, junk)),
        _ => {}
    }
}

#[test]
fn no_malformed_field_causes_a_panic_or_a_status_that_is_no_map() {
    let junk =
        [json!(null), json!("é"), json!(i64::MAX), json!(i64::MIN), json!(i32::MAX), json!([[]]), json!({"a": 1})];
    for case in cases() {
        let rules = rules_of(&case.object);
        let sound = json!([case.object, case.members]);
        for (at, junk) in (1..80).flat_map(|at| junk.iter().map(move |junk| (at, junk))) {
            let mut spoilt = sound.clone();
            spoil(&mut spoilt, &mut { at }, junk);
            let (object, members) = (&spoilt[0], spoilt[1].as_array().cloned().unwrap_or_default());
            let _ = (rules.replicas(object, true), rules.components(object, true), rules.dependencies(object));
            rules.retain_replicas(&mut object.clone(), &case.object);
            let _ = (rules.health(object), rules.reflect_status(object));
            let _ = (rules.revise_replicas(&mut object.clone(), 3), rules.retain(&mut object.clone(), &case.object));
            match rules.aggregate_status(object, &items(&members)) {
                Ok(status) => assert!(status.is_object() || status.is_null(), "{}", case.name),
                Err(invalid) => assert!(invalid.0.starts_with("annotation"), "{}", case.name),
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_ray_service_gets_exactly_the_replicas_asked_for(groups in prop::collection::vec(0..6, 1..6), asked in 1..40) {
        let groups: Vec<_> = groups.iter().map(|replicas| json!({"replicas": replicas})).collect();
        let config = json!({"headGroupSpec": {"template": {}}, "workerGroupSpecs": groups});
        let mut service = json!({"apiVersion": "ray.io/v1", "kind": "RayService", "spec": {"rayClusterConfig": config}});
        let rules = rules_of(&service);
        rules.revise_replicas(&mut service, asked).unwrap();
        prop_assert_eq!(rules.replicas(&service, false).unwrap().count, asked);
    }

    #[test]
    fn ready_is_true_only_if_every_member_says_so(said in prop::collection::vec(0..4usize, 1..5)) {
        let member = |said: &usize| match ["True", "False", "Unknown"].get(*said) {
            Some(status) => json!({"conditions": [{"type": "Ready", "status": status}]}),
            None => Value::Null,
        };
        let template = json!({"apiVersion": "cert-manager.io/v1", "kind": "Certificate"});
        let members: Vec<_> = said.iter().map(member).collect();
        let status = rules_of(&template).aggregate_status(&template, &items(&members)).unwrap();
        prop_assert_eq!(status["conditions"][0]["status"] == "True", said.iter().all(|said| *said == 0));
        prop_assert!(status["conditions"][1].is_null());
    }
}
