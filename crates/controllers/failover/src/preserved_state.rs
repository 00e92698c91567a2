//! The values that `statePreservation` carries from an evicted copy to its successor.

use flotilla_api::{
    StringMap,
    binding::{Binding, GracefulEvictionTask},
    is_label_value,
    json_path::{self, TemplateError},
    policy::{StatePreservation, StatePreservationRule},
    work::Health,
};

/// What is carried over from one copy.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct PreservedState {
    pub(crate) labels: StringMap,
    /// Names the labels that are left out, for the task's message. Empty if there are none.
    pub(crate) message: String,
}

/// Leaves room within the 1,024 characters of a task's message.
const LONGEST_LIST: usize = 900;

/// The state of the copy in `from`, or why the eviction must wait.
///
/// A copy that has failed, or whose cluster is not Ready, will never report a missing value, so it moves without it.
pub(crate) fn of(
    binding: &Binding,
    from: &str,
    is_cluster_ready: bool,
    asked: Option<&StatePreservation>,
) -> Result<PreservedState, String> {
    let report = binding.report_of(from);
    let has_failed = !is_cluster_ready || report.is_some_and(|report| report.health == Some(Health::Unhealthy));
    let (mut labels, mut missing) = (StringMap::new(), Vec::new());
    for StatePreservationRule { alias_label_name: label, json_path } in asked.iter().flat_map(|asked| &asked.rules) {
        if let Some(value) = inherited(binding, from, label) {
            labels.insert(label.clone(), value.clone());
            continue;
        }
        let fault = match report.and_then(|it| it.status.as_ref()).map(|status| json_path::expand(json_path, status)) {
            Some(Ok(value)) if is_label_value(&value) => {
                labels.insert(label.clone(), value);
                continue;
            }
            Some(Err(error @ TemplateError::Unsupported(_))) => return Err(error.to_string()),
            Some(Err(error @ TemplateError::NotFound(_))) => format!("{error} in the member's status"),
            Some(Ok(_)) => format!("what JSONPath {json_path:?} finds is no valid label value"),
            None => "the status to preserve has not been collected".into(),
        };
        if !has_failed {
            return Err(fault);
        }
        missing.push(label.as_str());
    }
    let list: String = missing.join(", ").chars().take(LONGEST_LIST).collect();
    let message = (!missing.is_empty()).then(|| format!("the copy reported no valid label value for {list}"));
    Ok(PreservedState { labels, message: message.unwrap_or_default() })
}

/// The value that the copy in `from` was itself started with. While the task that gave it lasts, that copy has never
/// been healthy, so its own status is worth less than its predecessor's.
fn inherited<'a>(binding: &'a Binding, from: &str, label: &str) -> Option<&'a String> {
    let led_here = |task: &&GracefulEvictionTask| {
        task.purges_directly() && task.clusters_before_failover.iter().all(|name| name != from)
    };
    binding.spec.graceful_eviction_tasks.last().filter(led_here)?.preserved_label_state.get(label)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn state(health: &str, path: &str, tasks: Value) -> Result<String, String> {
        let status = json!({"job": "own", "offset": 1_000_000, "path": "s3://bucket"});
        let binding = json!({
            "spec": {"gracefulEvictionTasks": tasks},
            "status": {"aggregatedStatus": [{"clusterName": "b", "health": health, "status": status}]},
        });
        let asked = from_value(json!({"rules": [{"aliasLabelName": "id", "jsonPath": path}]})).unwrap();
        let state = of(&from_value(binding).unwrap(), "b", true, Some(&asked))?;
        Ok(state.labels.get("id").cloned().unwrap_or(state.message))
    }

    #[test]
    fn a_missing_or_invalid_value_holds_up_only_a_copy_that_has_not_failed() {
        assert_eq!(state("Unhealthy", "{.offset}", json!([])).unwrap(), "1000000");
        for path in ["{.absent}", "{.path}"] {
            assert_eq!(state("Unhealthy", path, json!([])).unwrap(), "the copy reported no valid label value for id");
            assert!(state("Healthy", path, json!([])).unwrap_err().contains(path));
        }
        assert!(state("Unhealthy", "{..job}", json!([])).unwrap_err().contains("not supported"));
    }

    #[test]
    fn a_successor_that_fails_too_passes_on_the_state_that_it_was_given() {
        for (mode, before, wanted) in [("Directly", "a", "first"), ("Directly", "b", "own"), ("Never", "a", "own")] {
            let task =
                json!({"purgeMode": mode, "clustersBeforeFailover": [before], "preservedLabelState": {"id": "first"}});
            assert_eq!(state("Unhealthy", "{.job}", json!([task])).unwrap(), wanted, "{mode} {before}");
        }
    }
}
