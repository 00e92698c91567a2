//! Jobs and CronJobs.
//!
//! An API server checks a Job's status closely. `succeeded` and `failed` never fall and `startTime` never changes. A
//! finished Job has a `startTime` and no active pods. `Failed` needs `FailureTarget`. `Complete` needs
//! `SuccessCriteriaMet` and a `completionTime` that is not before the start, and only a complete Job may have one.

use flotilla_api::{Time, binding::AggregatedStatusItem};
use serde_json::{Map, Value, json};

use super::{
    conditions::{self, Conditions, NewCondition, is_true},
    counters::Counters,
};
use crate::json::{Invalid, list, number, parsed, set_unless_zero, status_of};

const PODS: Counters = Counters { always: &[], optional: &["active", "succeeded", "failed"] };

pub(super) fn reflect(job: &Value) -> Result<Option<Value>, Invalid> {
    let mut status = PODS.pick(job)?;
    for field in ["conditions", "startTime", "completionTime"] {
        set_unless_zero(&mut status, field, job["status"][field].clone());
    }
    Ok(Some(status.into()))
}

pub(super) fn aggregate(template: &Value, items: &[AggregatedStatusItem], now: Time) -> Result<Value, Invalid> {
    let stored = &template["status"];
    if is_true(stored, "Complete") || is_true(stored, "Failed") {
        return Ok(stored.clone());
    }
    let mut status = PODS.sum(Map::new(), items)?;
    for counter in ["succeeded", "failed"] {
        let sum = status.get(counter).map_or(0, number);
        set_unless_zero(&mut status, counter, sum.max(number(&stored[counter])));
    }

    let all = |test: fn(&Value) -> bool| !items.is_empty() && items.iter().map(status_of).all(test);
    let failed = items.iter().filter(|item| is_true(status_of(item), "Failed"));
    let failure = NewCondition::new("True", "JobFailed", "Job executed failed in member clusters").naming(failed);
    let earliest = times(items, "startTime").min();
    let mut start = parsed(&stored["startTime"]).or(earliest.filter(|_| all(|status| !status["startTime"].is_null())));
    let mut conditions = Conditions::of(stored, "lastProbeTime", now);

    // A `FailureTarget` cannot be taken back, even if the member that failed has left.
    let earlier =
        conditions::find(stored, "FailureTarget")["message"].as_str().filter(|_| is_true(stored, "FailureTarget"));
    if let Some(failure) = failure.or(earlier.map(|message| NewCondition::new("True", "JobFailed", message))) {
        conditions.set("FailureTarget", failure.clone());
        start = start.or(earliest).or(Some(now));
        // `Failed` starts the time to live, whose end would delete the copies that still run.
        let has_lifetime = template["spec"]["ttlSecondsAfterFinished"].is_number();
        if !has_lifetime || all(|status| is_true(status, "Failed") || is_true(status, "Complete")) {
            conditions.set("Failed", failure);
            status.remove("active");
        }
    } else if all(|status| is_true(status, "Complete")) {
        let criteria = NewCondition::new("True", "CompletionsReached", "All member clusters have met success criteria");
        conditions.set("SuccessCriteriaMet", criteria);
        conditions.set("Complete", NewCondition::new("True", "Completed", "Job completed"));
        let end = times(items, "completionTime").max().unwrap_or(now);
        start = start.or(earliest).or(Some(end));
        status.insert("completionTime".to_owned(), json!(start.max(Some(end))));
        status.remove("active");
    }
    if all(|status| is_true(status, "Suspended")) {
        conditions.set("Suspended", NewCondition::new("True", "JobSuspended", "Job suspended in all member clusters"));
    } else if !conditions::find(stored, "Suspended").is_null() {
        conditions
            .set("Suspended", NewCondition::new("False", "JobResumed", "Job not suspended in all member clusters"));
    }

    set_unless_zero(&mut status, "startTime", json!(start));
    conditions.store(&mut status);
    Ok(status.into())
}

pub(super) fn aggregate_cron_job(template: &Value, items: &[AggregatedStatusItem], _: Time) -> Result<Value, Invalid> {
    let mut status = template["status"].as_object().cloned().unwrap_or_default();
    let active: Vec<Value> = items.iter().flat_map(|item| list(&status_of(item)["active"])).cloned().collect();
    set_unless_zero(&mut status, "active", active);
    for field in ["lastScheduleTime", "lastSuccessfulTime"] {
        set_unless_zero(&mut status, field, json!(times(items, field).max()));
    }
    Ok(status.into())
}

fn times<'a>(items: &'a [AggregatedStatusItem], field: &'a str) -> impl Iterator<Item = Time> + 'a {
    items.iter().filter_map(move |item| parsed(&status_of(item)[field]))
}
