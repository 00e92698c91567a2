//! Tells the Works whose reports can wait for a burst to pass from those whose reports cannot.

use flotilla_api::work::Health;
use flotilla_informer::Object;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    manifest_statuses: Vec<Report>,
}

#[derive(Deserialize)]
struct Report {
    health: Option<Health>,
}

/// Whether `work` was never edited and shows nothing as healthy. That includes one that has lost its health.
///
/// New Works come in bulk. Of any other, someone waits for an edit or must learn that it has stopped being healthy.
pub fn is_in_first_rollout(work: &Object) -> bool {
    let shows_no_health =
        |status: Status| status.manifest_statuses.iter().all(|report| report.health != Some(Health::Healthy));
    work.generation() <= 1 && work.status().is_ok_and(shows_no_health)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_edit_or_one_healthy_object_ends_the_first_rollout() {
        for (generation, status, wanted) in [
            (1, json!({}), true),
            (1, json!({"manifestStatuses": [{"health": "Unhealthy"}, {"health": "Unknown"}, {}]}), true),
            (1, json!({"manifestStatuses": [{"health": "Unhealthy"}, {"health": "Healthy"}]}), false),
            (1, json!({"manifestStatuses": "text"}), false),
            (2, json!({}), false),
        ] {
            let metadata = json!({"name": "w", "generation": generation});
            let work = json!({"apiVersion": "v1", "kind": "Work", "metadata": metadata, "status": status});
            assert_eq!(is_in_first_rollout(&Object::from_value(&work).unwrap()), wanted, "{work}");
        }
    }
}
