use flotilla_apply::Receipt;
use serde_json::{Value, json};

use super::*;
use crate::record::{
    Matched,
    tests::{karmadas_status, work},
};

fn record_with(work: &WorkView, result: ApplyResult) -> WorkRecord {
    let mut record = WorkRecord::recall(work);
    record.applied.result = result;
    record
}

fn applied_record(work: &WorkView) -> WorkRecord {
    record_with(work, ApplyResult::Applied)
}

/// The member shows `status` for ConfigMap `a`.
fn seen(status: Value) -> Observed {
    let mut manifests = serde_json::from_value::<WorkStatus>(karmadas_status()).unwrap().manifest_statuses;
    manifests[0].status = Some(status);
    Observed::Known(Observation { manifests, is_caught_up: None })
}

fn planned(work: &WorkView, record: &WorkRecord, observed: Observed) -> Option<WorkStatus> {
    plan(work, Some(record), observed, Time::now())
}

fn summary(status: &WorkStatus) -> Vec<(&str, bool, i64)> {
    status.conditions.iter().map(|it| (it.type_.as_str(), it.is_true(), it.observed_generation)).collect()
}

#[test]
fn one_write_tells_all_and_a_new_process_finds_nothing_to_add() {
    let fresh = work(3, &["a", "b"], json!({}));
    let receipt = Receipt::parse("fields=AAAAAQ default=AAAAAg").unwrap();
    let mut record = applied_record(&fresh);
    record.applied.is_recreation = true;
    record.objects[1].history.receipt = Some(receipt.clone());

    let status = planned(&fresh, &record, seen(json!({}))).unwrap();

    assert_eq!(summary(&status), [(DISPATCHING, true, 3), (APPLIED, true, 3), (ADJUSTED, true, 3)]);
    assert_eq!(status.manifest_statuses.len(), 1);
    let stored = work(3, &["a", "b"], json!(status));
    let recalled = applied_record(&stored);
    assert_eq!(Vec::from_iter(recalled.objects.iter().map(|it| it.history.receipt.clone())), [None, Some(receipt)]);
    assert_eq!(planned(&stored, &recalled, seen(json!({}))), None);
}

#[test]
fn a_take_over_writes_only_when_there_is_news() {
    let stored = work(4, &["a"], karmadas_status());
    let record = applied_record(&stored);
    assert_eq!(planned(&stored, &record, seen(json!({"replicas": 1, "observedGeneration": 1}))), None);
    assert_eq!(plan(&stored, None, seen(json!({"replicas": 1})), Time::now()), None);

    let status = planned(&stored, &record, seen(json!({"replicas": 2}))).unwrap();
    assert_eq!(summary(&status), [(DISPATCHING, true, 4), (APPLIED, true, 4)]);
}

#[test]
fn a_stored_digest_opens_and_is_replaced_only_when_there_is_news() {
    let fresh = work(2, &["a"], json!({}));
    let mut status = planned(&fresh, &applied_record(&fresh), seen(json!({}))).unwrap();
    let message = "The member added defaults or normalised values. Receipts: 0000000012345678";
    status.conditions.push(Condition::new(ADJUSTED, true, "MemberDefaults", message).observing(2));
    let stored = work(2, &["a"], json!(status));
    let mut record = applied_record(&stored);
    assert_eq!(record.objects[0].history.receipt, Receipt::parse("0000000012345678"));

    record.objects[0].history.receipt = Receipt::parse("fields=AAAAAQ");
    assert_eq!(planned(&stored, &record, seen(json!({}))), None);
    let kept = vec![flotilla_apply::KeptField { path: "data.ca".into(), writer: Some("x".into()) }];
    record.objects[0].matched = Some(Matched { kept, ..Matched::default() });
    let status = planned(&stored, &record, seen(json!({}))).unwrap();
    assert_eq!(conditions::find(&status.conditions, FIELDS_KEPT).unwrap().message, "data.ca (x)");
}

#[test]
fn a_suspended_generation_is_not_called_applied() {
    let first = work(1, &["a"], json!({}));
    let mut record = applied_record(&first);
    let status = planned(&first, &record, seen(json!({}))).unwrap();
    let suspended = WorkView { is_suspended: true, ..work(2, &["a"], json!(status)) };
    record = WorkRecord::of(&suspended, Some(&record), &[]);

    let status = planned(&suspended, &record, seen(json!({"replicas": 7}))).unwrap();

    assert_eq!(summary(&status), [(DISPATCHING, false, 2), (APPLIED, true, 1)]);
    assert_eq!(status.manifest_statuses[0].status, Some(json!({"replicas": 7})));
}

#[test]
fn a_member_that_cannot_be_asked_gets_no_success_but_its_failure() {
    let fresh = work(1, &["a"], json!({}));
    let status = planned(&fresh, &applied_record(&fresh), Observed::Unknown).unwrap();
    assert_eq!(summary(&status), [(DISPATCHING, true, 1)]);

    let failed = record_with(&fresh, ApplyResult::Failed("no".into()));
    let status = planned(&fresh, &failed, Observed::Unknown).unwrap();
    assert_eq!(summary(&status), [(DISPATCHING, true, 1), (APPLIED, false, 1)]);
}

#[test]
fn each_controller_leaves_the_others_fields_alone() {
    let stored = work(2, &["a"], karmadas_status());
    let failed = record_with(&stored, ApplyResult::Failed("no".into()));
    assert_eq!(
        planned(&stored, &failed, Observed::NotOurs).unwrap().manifest_statuses,
        stored.status.manifest_statuses
    );
    assert_eq!(plan(&stored, None, seen(json!({})), Time::now()).unwrap().conditions, stored.status.conditions);
}
