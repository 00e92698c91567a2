//! The room within a member's ResourceQuota.

use flotilla_api::{ObjectMeta, ResourceList};
use flotilla_placement::{Limit, PODS, PodSet, amount};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ResourceQuota {
    metadata: ObjectMeta,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    scopes: Vec<String>,
    scope_selector: ScopeSelector,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ScopeSelector {
    match_expressions: Vec<Scope>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Scope {
    scope_name: String,
    operator: String,
    values: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    hard: ResourceList,
    used: ResourceList,
}

impl Spec {
    /// Every scope must match. Of a pod's scopes a binding records only the priority class, so no other matches.
    fn covers(&self, pods: &PodSet) -> bool {
        let class = &pods.priority_class;
        let matches = |name: &str, operator: &str, values: &[String]| match (name, operator) {
            ("PriorityClass", "Exists") => !class.is_empty(),
            ("PriorityClass", "DoesNotExist") => class.is_empty(),
            ("PriorityClass", "In") => values.contains(class),
            ("PriorityClass", "NotIn") => !values.contains(class),
            _ => false,
        };
        self.scopes.iter().all(|name| matches(name, "Exists", &[]))
            && self.scope_selector.match_expressions.iter().all(|it| matches(&it.scope_name, &it.operator, &it.values))
    }
}

/// How many more times `unit` fits within `quota`, besides the `reserved` pods. `None` if the quota does not limit it.
pub(crate) fn by_quota(quota: &ResourceQuota, reserved: &[PodSet], unit: &[PodSet]) -> Option<Limit> {
    let [reserved, unit] =
        [reserved, unit].map(|sets| PodSet::total(sets.iter().filter(|pods| quota.spec.covers(pods))));
    let room = |(key, hard): (&String, _)| {
        let resource = if key == "count/pods" { PODS } else { key.strip_prefix("requests.").unwrap_or(key) };
        let unused = amount(resource, hard - *quota.status.used.get(key)?);
        Some(unused.saturating_sub(reserved.get(resource).copied().unwrap_or(0)).max(0) / unit.get(resource)?)
    };
    let room = quota.status.hard.iter().map(|(key, hard)| (key, *hard)).filter_map(room).min()?;
    Some(Limit { room, scope: format!("within its ResourceQuota {}", quota.metadata.name), is_particular: true })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn pods(pods: i64, class: &str) -> PodSet {
        let needs = json!({"resourceRequest": {"cpu": "500m", "example.com/gpu": "1"}, "priorityClassName": class});
        PodSet::replicas(&from_value(json!({"replicaRequirements": needs})).unwrap(), pods)
    }

    fn room(quota: Value, reserved: &[PodSet], unit: &[PodSet]) -> Option<i64> {
        by_quota(&from_value(quota).unwrap(), reserved, unit).map(|limit| limit.room)
    }

    #[test]
    fn requests_and_pods_count_once_the_member_has_summed_them() {
        for (key, used, wanted) in [
            ("cpu", json!("1"), Some(6)),
            ("requests.cpu", json!("3750m"), Some(0)),
            ("requests.cpu", json!("9"), Some(0)),
            ("requests.example.com/gpu", json!("1"), Some(3)),
            ("pods", json!("2"), Some(2)),
            ("count/pods", json!("2"), Some(2)),
            ("limits.cpu", json!("4"), None),
            ("memory", json!("4"), None),
            ("cpu", Value::Null, None),
        ] {
            let used = if used.is_null() { json!({}) } else { json!({key: used}) };
            let quota = json!({"status": {"hard": {key: "4"}, "used": used}});
            assert_eq!(room(quota, &[], &[pods(1, "")]), wanted, "{key} {used}");
        }
    }

    #[test]
    fn a_quota_covers_only_pods_that_match_all_its_scopes() {
        let class = |operator: &str| json!({"scopeName": "PriorityClass", "operator": operator, "values": ["high"]});
        let all = |scopes: Value| json!({"scopeSelector": {"matchExpressions": scopes}});
        for (spec, wanted) in [
            (json!({}), Some((24 - 5) / 3)),
            (all(json!([class("In")])), Some(24 - 5)),
            (all(json!([class("NotIn")])), Some(24 / 2)),
            (json!({"scopes": ["PriorityClass"]}), Some(24 - 5)),
            (all(json!([class("In"), class("NotIn")])), None),
            (all(json!([class("In"), {"scopeName": "Terminating", "operator": "Exists"}])), None),
        ] {
            let quota = json!({"spec": spec, "status": {"hard": {"pods": "24"}, "used": {"pods": "0"}}});
            assert_eq!(room(quota, &[pods(5, "high")], &[pods(1, "high"), pods(2, "")]), wanted, "{spec}");
        }
    }
}
