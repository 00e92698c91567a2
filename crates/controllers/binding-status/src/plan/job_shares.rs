//! The status of a cluster's part in a Divided Job, which may be run by several Jobs there.

use flotilla_api::job::Share;
use serde_json::{Map, Value, json};

/// One status for all of a cluster's Jobs, each given with its share and what it reports.
pub(crate) fn merge(jobs: &[(Share, &Value)]) -> Value {
    let statuses = || jobs.iter().map(|(_, status)| *status);
    let mut merged = Map::new();
    for counter in ["active", "succeeded", "failed"] {
        let inherited = jobs.iter().filter(|_| counter == "succeeded").map(|(share, _)| share.inherited.into());
        let sum =
            statuses().filter_map(|status| status[counter].as_i64()).chain(inherited).fold(0, i64::saturating_add);
        merged.extend((sum > 0).then(|| (counter.to_owned(), json!(sum))));
    }
    // An API server writes all times in UTC, so their texts sort.
    let times = |field| statuses().filter_map(move |status: &Value| status[field].as_str());
    merged.extend(times("startTime").min().map(|time| ("startTime".to_owned(), json!(time))));

    let deciding = statuses().find(|it| holds(it, "Failed")).or_else(|| statuses().find(|it| !holds(it, "Complete")));
    if deciding.is_none() {
        merged.extend(times("completionTime").max().map(|time| ("completionTime".to_owned(), json!(time))));
    }
    let conditions = deciding.or(statuses().next()).and_then(|status| status.get("conditions"));
    merged.extend(conditions.map(|conditions| ("conditions".to_owned(), conditions.clone())));
    merged.into()
}

/// Takes completion out of the status of a cluster that may yet be given the completions of one that has left.
pub(crate) fn withhold_completion(status: &mut Value) {
    if let Some(Value::Array(conditions)) = status.get_mut("conditions") {
        conditions.retain(|condition| condition["type"] != "Complete");
    }
}

/// Whether a Job's condition is true.
fn holds(status: &Value, type_: &str) -> bool {
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == type_ && condition["status"] == "True")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_completes_with_its_last_job_and_fails_with_any() {
        let ended =
            |type_, succeeded| json!({"succeeded": succeeded, "conditions": [{"type": type_, "status": "True"}]});
        let share = |completions, inherited| Share { completions, inherited, from: Vec::new() };
        for (second, succeeded, complete, failed) in [
            (Value::Null, 8, false, false),
            (ended("Failed", 1), 9, false, true),
            (ended("Complete", 4), 12, true, false),
        ] {
            let merged = merge(&[(share(6, 0), &ended("Complete", 6)), (share(4, 2), &second)]);
            assert_eq!(merged["succeeded"], succeeded);
            assert_eq!((holds(&merged, "Complete"), holds(&merged, "Failed")), (complete, failed));
        }
    }
}
