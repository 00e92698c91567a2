use flotilla_api::{
    keys,
    revision::{RENDERED_FROM, RenderedFrom},
};
use serde_json::{Value, json};

use super::*;

/// A Work of ConfigMaps with these names.
pub(crate) fn work(generation: i64, names: &[&str], status: Value) -> WorkView {
    view(&work_value(generation, names, status))
}

fn work_value(generation: i64, names: &[&str], status: Value) -> Value {
    let manifest =
        |name| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "ns", "name": name}});
    json!({
        "apiVersion": "work.karmada.io/v1alpha1", "kind": "Work",
        "metadata": {"namespace": "karmada-es-a", "name": "w", "uid": "u", "generation": generation},
        "spec": {"workload": {"manifests": Vec::from_iter(names.iter().map(manifest))}},
        "status": status,
    })
}

fn view(work: &Value) -> WorkView {
    WorkView::read(&Object::from_value(work).unwrap()).unwrap()
}

/// The status that Karmada gives a Work whose ConfigMap `a` it delivered.
pub(crate) fn karmadas_status() -> Value {
    let condition = |type_, reason, message| {
        json!({"type": type_, "status": "True", "reason": reason, "message": message,
               "lastTransitionTime": "2026-01-01T00:00:00Z"})
    };
    let identifier =
        json!({"ordinal": 0, "version": "v1", "kind": "ConfigMap", "resource": "", "namespace": "ns", "name": "a"});
    json!({
        "conditions": [
            condition("Dispatching", "Dispatching", "Work is being dispatched to member clusters."),
            condition("Applied", "AppliedSuccessful", "Manifest has been successfully applied"),
        ],
        "manifestStatuses": [{"identifier": identifier, "health": "Healthy", "status": {"replicas": 1}}],
    })
}

fn advanced(record: &WorkRecord, work: &WorkView) -> WorkRecord {
    WorkRecord::of(work, Some(record), &[])
}

fn dropped(record: &WorkRecord) -> Vec<&str> {
    record.dropped.iter().map(|target| target.key.name()).collect()
}

#[test]
fn a_manifest_dropped_while_down_is_known_from_the_status() {
    assert_eq!(dropped(&WorkRecord::recall(&work(2, &["b"], karmadas_status()))), ["a"]);
    assert!(WorkRecord::recall(&work(2, &["b", "a"], karmadas_status())).dropped.is_empty());
}

#[test]
fn a_dropped_manifest_is_remembered_until_it_is_listed_again() {
    let mut record = WorkRecord::recall(&work(1, &["a", "b"], json!({})));
    record = advanced(&record, &work(2, &["b"], json!({})));
    record = advanced(&record, &work(3, &["c"], json!({})));
    assert_eq!(dropped(&record), ["a", "b"]);
    record = advanced(&record, &work(4, &["a", "c"], json!({})));
    assert_eq!(dropped(&record), ["b"]);
}

#[test]
fn another_api_version_of_an_object_drops_nothing() {
    let mut record = WorkRecord::recall(&work(1, &["a"], json!({})));
    let mut next = work_value(2, &["a"], json!({}));
    next["spec"]["workload"]["manifests"][0]["apiVersion"] = json!("v2");
    record = advanced(&record, &view(&next));
    assert!(record.dropped.is_empty());
}

#[test]
fn karmadas_word_holds_only_for_the_manifest_that_it_applied() {
    let trusts = |record: &WorkRecord| (record.applied.is_inherited, record.objects[0].history.trust != Trust::None);
    let mut record = WorkRecord::recall(&work(5, &["a"], karmadas_status()));
    assert_eq!(trusts(&record), (true, true));

    record = advanced(&record, &work(6, &["a"], karmadas_status()));
    assert_eq!(trusts(&record), (false, false));

    let mut rendered_since = work_value(6, &["a"], karmadas_status());
    let rendered_from = RenderedFrom { work_generation: 6, digest: 1 }.to_string();
    rendered_since["metadata"]["annotations"] = json!({RENDERED_FROM: rendered_from});
    assert_eq!(trusts(&WorkRecord::recall(&view(&rendered_since))), (false, false));
}

#[test]
fn entries_that_name_nothing_or_repeat_are_faults() {
    let work = work(1, &["a", "", "a", "b"], json!({}));
    assert_eq!(Vec::from_iter(work.manifests.iter().map(|manifest| manifest.ordinal)), [0, 3]);
    assert_eq!(
        work.faults,
        ["manifest 1 lacks apiVersion, kind or metadata.name", "manifest 2 repeats ConfigMap ns/a"]
    );
}

#[test]
fn what_is_taken_out_of_a_rendered_work_by_hand_stays_on_the_member() {
    let removes = |annotations: Value| {
        let mut edited = work_value(2, &["b"], karmadas_status());
        edited["metadata"]["annotations"] = annotations;
        WorkRecord::recall(&view(&edited)).has_drops_to_remove(&view(&edited))
    };
    let rendered_at = |work_generation| {
        let rendered_from = RenderedFrom { work_generation, digest: 1 }.to_string();
        json!({keys::CLUSTER_BINDING_NAME: "binding", RENDERED_FROM: rendered_from})
    };
    assert!(removes(json!({})));
    assert!(removes(rendered_at(2)));
    assert!(!removes(rendered_at(1)));
    assert!(!removes(json!({keys::CLUSTER_BINDING_NAME: "binding"})));
}

#[test]
fn a_synced_namespace_stays_when_it_is_taken_out_of_its_work() {
    for (dropped, is_removed) in [("demo", false), ("other", true)] {
        let identifier = json!({"version": "v1", "kind": "Namespace", "name": dropped});
        let mut emptied = work_value(2, &[], json!({"manifestStatuses": [{"identifier": identifier}]}));
        emptied["metadata"]["ownerReferences"] = json!([{"kind": "Namespace", "name": "demo", "controller": true}]);
        assert_eq!(WorkRecord::recall(&view(&emptied)).has_drops_to_remove(&view(&emptied)), is_removed, "{dropped}");
    }
}

#[test]
fn a_hand_written_work_keeps_its_first_id() {
    let mut record = None;
    for (generation, id) in [(1, "first"), (2, "second")] {
        let mut stored = work_value(generation, &["a"], json!({}));
        stored["metadata"]["labels"] = json!({keys::WORK_ID: id});
        let work = view(&stored);
        let next = WorkRecord::of(&work, record.as_ref(), &[]);
        assert_eq!(next.id(&work), "first");
        record = Some(next);
    }
}
