use proptest::{prelude::*, test_runner::RngSeed};

use super::{conditions::is_true, *};
use crate::json::number;

fn at_hour(hour: u8) -> String {
    format!("2026-01-01T{hour:02}:00:00Z")
}

/// A member's status in one of a Job's phases, by a clock that may be off.
fn in_phase(name: &str, hour: u8) -> Value {
    let (start, holds) = (at_hour(hour), |kind: &str| json!([{"type": kind, "status": "True"}]));
    match name {
        "silent" => Value::Null,
        "suspended" => json!({"conditions": holds("Suspended")}),
        "running" => json!({"startTime": start, "active": 1, "succeeded": 1, "failed": 1}),
        "failed" => json!({"startTime": start, "failed": 2, "conditions": holds("Failed")}),
        _ => {
            json!({"startTime": start, "completionTime": at_hour(hour + 1), "succeeded": 2, "conditions": holds("Complete")})
        }
    }
}

/// The rules of an API server for a change of a Job's status.
fn check_update(old: &Value, new: &Value) {
    let (complete, failed) = (is_true(new, "Complete"), is_true(new, "Failed"));
    assert!(!(complete && failed));
    assert_eq!(complete, is_true(new, "SuccessCriteriaMet"));
    assert_eq!(failed, is_true(new, "FailureTarget"));
    assert_eq!(complete, new["completionTime"].is_string());
    assert!(!complete || new["completionTime"].as_str() >= new["startTime"].as_str());
    assert!(!(complete || failed) || (new["startTime"].is_string() && number(&new["active"]) == 0));
    assert!(old["startTime"].is_null() || old["startTime"] == new["startTime"]);
    assert!(["succeeded", "failed"].iter().all(|counter| number(&new[counter]) >= number(&old[counter])));
    assert!(!(is_true(old, "Complete") || is_true(old, "Failed")) || old == new);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_history_is_valid_and_ends_truthfully(
        history in prop::collection::vec(
            prop::array::uniform2((prop::sample::select(&["silent", "suspended", "running", "failed", "complete"]), 0..5_u8)),
            1..6,
        ),
    ) {
        let mut job = object("batch/v1", "Job", json!({"status": {}}));
        for members_now in history {
            let old = job["status"].clone();
            let new = aggregate(&mut job, &members(&members_now.map(|(name, hour)| in_phase(name, hour))));
            check_update(&old, &new);
            if !is_true(&old, "Complete") && !is_true(&old, "Failed") {
                let phases = members_now.map(|(name, _)| name);
                prop_assert_eq!(is_true(&new, "Failed"), phases.contains(&"failed"));
                prop_assert_eq!(is_true(&new, "Complete"), phases == ["complete"; 2]);
                prop_assert_eq!(is_true(&new, "Suspended"), phases == ["suspended"; 2]);
            }
        }
    }
}

#[test]
fn a_finished_job_spans_its_members_and_names_those_that_failed() {
    let job = || object("batch/v1", "Job", json!({}));
    let status = aggregate(&mut job(), &members(&[in_phase("complete", 5), in_phase("complete", 2)]));
    assert_eq!([&status["startTime"], &status["completionTime"]], [&at_hour(2), &at_hour(6)]);
    assert_eq!(status["succeeded"], 4);

    let status =
        aggregate(&mut job(), &members(&[in_phase("failed", 1), in_phase("running", 1), in_phase("failed", 1)]));
    assert_eq!(conditions::find(&status, "Failed")["message"], "Job executed failed in member clusters a,c");
    assert_eq!(aggregate(&mut job(), &[]), json!({}));
}

#[test]
fn a_cron_job_lists_all_active_jobs_and_the_latest_times() {
    let items = members(&[
        json!({"active": [{"name": "x"}], "lastScheduleTime": at_hour(3)}),
        json!({"active": [{"name": "y"}], "lastScheduleTime": at_hour(2), "lastSuccessfulTime": at_hour(1)}),
    ]);
    assert_eq!(
        aggregate(&mut object("batch/v1", "CronJob", json!({})), &items),
        json!({"active": [{"name": "x"}, {"name": "y"}], "lastScheduleTime": at_hour(3), "lastSuccessfulTime": at_hour(1)})
    );
}

#[test]
fn a_job_with_a_time_to_live_has_failed_only_when_it_has_ended_everywhere() {
    let mut job = object("batch/v1", "Job", json!({"spec": {"ttlSecondsAfterFinished": 0}, "status": {}}));
    for (phases, has_failed) in
        [(["failed", "running"], false), (["silent", "running"], false), (["complete", "complete"], true)]
    {
        let status = aggregate(&mut job, &members(&phases.map(|name| in_phase(name, 1))));
        let holds = ["FailureTarget", "Failed", "Complete"].map(|kind| is_true(&status, kind));
        assert_eq!(holds, [true, has_failed, false], "{phases:?}");
    }
}
