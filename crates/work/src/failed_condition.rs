//! The condition in an object's status that best tells why the object is unhealthy.

use flotilla_api::by_cluster::one_line;
use serde_json::Value;

const MAX_MESSAGE_BYTES: usize = 200;

/// Types, each with the status that is bad. Those that name a cause come before those that name its effect.
const FAILURES: [(&str, &str); 9] = [
    ("ReplicaFailure", "True"),
    ("Failed", "True"),
    ("Stalled", "True"),
    ("Degraded", "True"),
    ("Ready", "False"),
    ("Synced", "False"),
    ("Healthy", "False"),
    ("Progressing", "False"),
    ("Available", "False"),
];

/// Describes the most telling of the failed conditions in `status` that are `wanted`.
pub fn describe(status: &Value, wanted: impl Fn(&Value) -> bool) -> Option<String> {
    let conditions = status["conditions"].as_array()?;
    FAILURES.iter().find_map(|(type_, bad)| {
        let failed = conditions.iter().find(|it| it["type"] == *type_ && it["status"] == *bad && wanted(it))?;
        let text = |field: &str| failed[field].as_str().filter(|it| !it.is_empty());
        let details: Vec<_> = text("reason").into_iter().chain(text("message")).collect();
        let details = one_line(&details.join(": "), MAX_MESSAGE_BYTES);
        Some(if details.is_empty() { format!("{type_} is {bad}") } else { format!("{type_} is {bad} ({details})") })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_cause_goes_before_its_effect() {
        let status = json!({"conditions": [
            {"type": "Available", "status": "False"},
            {"type": "Ready", "status": "True"},
            {"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": "no\nquota"},
        ]});
        assert_eq!(describe(&status, |_| true).unwrap(), "ReplicaFailure is True (FailedCreate: no quota)");
        assert_eq!(describe(&status, |it| it["reason"].is_null()).unwrap(), "Available is False");
        assert_eq!(describe(&json!({"conditions": 3}), |_| true), None);
    }
}
