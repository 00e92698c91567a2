//! When the total that Karmada's webhook keeps may be corrected, and which limits nothing enforces.

use std::time::Duration;

use flotilla_api::quota::{QuotaSpec, is_enforceable};
use flotilla_runtime::QuietPeriod;

/// How long a stored total may differ from the bindings' sum, while the quota's resource version stays the same.
///
/// The webhook charges before the binding is stored. Correcting the total at once would undo that charge, and let
/// another workload take the same room.
pub(super) const BEFORE_CORRECTION: QuietPeriod = QuietPeriod {
    // Within this time, a write that the webhook has charged has either reached the cache or failed.
    length: Duration::from_secs(3),
    // The webhook does not see deletions, so a quota that is never quiet must still be corrected.
    longest_wait: Duration::from_secs(30),
};

/// Names the limits that neither the hub nor any member enforces.
pub(super) fn unenforced(spec: &QuotaSpec, standalone: bool) -> Option<String> {
    let by_hub = |key: &str| is_enforceable(key, standalone);
    let by_members = |key: &str| spec.static_assignments.iter().any(|it| it.hard.contains_key(key));
    let keys: Vec<_> = spec.overall.keys().map(String::as_str).filter(|key| !by_hub(key) && !by_members(key)).collect();
    (!keys.is_empty()).then(|| format!("the hub cannot enforce {}; use staticAssignments for that", keys.join(", ")))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn limits_that_nothing_enforces_are_named() {
        let spec = json!({"overall": {"cpu": 1, "requests.memory": 1, "limits.cpu": 1, "pods": 1, "secrets": 1},
            "staticAssignments": [{"clusterName": "a", "hard": {"pods": 1}}]});
        let spec = from_value(spec).unwrap();
        assert!(unenforced(&spec, true).unwrap().contains("enforce secrets;"));
        assert!(unenforced(&spec, false).unwrap().contains("enforce limits.cpu, requests.memory, secrets;"));
        assert_eq!(unenforced(&QuotaSpec::default(), true), None);
    }
}
