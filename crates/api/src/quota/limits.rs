//! Compares the usage of a namespace's bindings with its quotas.

use super::{
    Charge, FederatedResourceQuota, Usage,
    charge::{PODS, is_limit},
    total,
};
use crate::{ObjectKey, Quantity, ResourceList, binding::Binding, moves::Record};

/// A quota's refusal, in the words of Karmada's webhook.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("FederatedResourceQuota({quota}) exceeded for resource {key}: requested sum {requested}, limit {limit}.")]
pub struct Exceeded {
    quota: ObjectKey,
    key: String,
    requested: Quantity,
    limit: Quantity,
}

impl Exceeded {
    /// Whether `message` holds such a refusal.
    pub fn is_in(message: &str) -> bool {
        message.contains("FederatedResourceQuota(") && message.contains(") exceeded for resource ")
    }
}

/// Whether a hub enforces this key of a quota. Karmada's webhook knows only requests, under their bare names.
pub fn is_enforceable(key: &str, standalone: bool) -> bool {
    let name = if standalone { resource_of(key) } else { key };
    let is_extended = name.split_once('/').is_some_and(|(domain, _)| {
        let has_prefix = domain.starts_with("limits.") || domain.starts_with("requests.");
        domain != "count" && !has_prefix && !domain.ends_with(".storageclass.storage.k8s.io")
    });
    let is_request =
        is_extended || name.starts_with("hugepages-") || ["cpu", "memory", "ephemeral-storage"].contains(&name);
    is_request || (standalone && (name == PODS || is_limit(name)))
}

/// The key of a [`Usage`] that a quota's `key` bounds. As in a ResourceQuota, some keys have two spellings.
fn resource_of(key: &str) -> &str {
    if key == "pods" { PODS } else { key.strip_prefix("requests.").unwrap_or(key) }
}

impl FederatedResourceQuota {
    /// `usage` under the keys of `spec.overall`. What is not used is left out, and so is what the hub does not enforce:
    /// Karmada's webhook refuses every charge while any key of `overallUsed` is over its limit.
    pub fn used_by(&self, usage: &ResourceList, standalone: bool) -> ResourceList {
        let used = |key: &String| Some((key.clone(), *usage.get(resource_of(key))?));
        self.spec.overall.keys().filter(|key| is_enforceable(key, standalone)).filter_map(used).collect()
    }
}

/// Whether `quotas` let a binding change from `before` to `after`. `others` gives what the namespace's other bindings
/// have reserved, and is asked only if the binding grows.
///
/// Only a resource that grows can be refused, so a namespace that is over its quota can still shrink and move.
pub fn admit(
    quotas: &[FederatedResourceQuota],
    before: &Binding,
    after: &Binding,
    others: impl FnOnce() -> ResourceList,
) -> Result<(), Exceeded> {
    let grown = after.growth_since(before);
    if grown.is_empty() {
        return Ok(());
    }
    let sums = total([&grown, &others()]);
    for quota in quotas {
        for (key, &limit) in quota.spec.overall.iter().filter(|(key, _)| grown.contains_key(resource_of(key))) {
            if let Some(&requested) = sums.get(resource_of(key)).filter(|sum| **sum > limit) {
                return Err(Exceeded { quota: quota.metadata.key(), key: key.clone(), requested, limit });
            }
        }
    }
    Ok(())
}

impl Binding {
    /// Its total usage, of those resources of which it needs more than it had reserved `before`.
    pub fn growth_since(&self, before: &Self) -> ResourceList {
        let mut before = before.clone();
        // The first record of an unchanged template, as when the gate is turned on, only tells what runs already.
        if before.spec.resource == self.spec.resource && Charge::read(&before.metadata).is_none() {
            Charge::store(&mut before.metadata, Charge::read(&self.metadata).as_ref());
        }
        let (had, mut needs) = (Usage::of(&before).reserved, Usage::of(self).reserved);
        needs.retain(|name, amount| had.get(name).is_none_or(|had| *amount > *had));
        needs
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;
    use crate::{Time, moves::LastEviction};

    fn binding(cpu: &str, replicas: i32, evicted: i32) -> Binding {
        let spec = json!({
            "replicaRequirements": {"resourceRequest": {"cpu": cpu, "memory": "1Gi", "example.com/gpu": "1"}},
            "clusters": [{"name": "a", "replicas": replicas}],
            "gracefulEvictionTasks": [{"fromCluster": "b", "creationTimestamp": Time::from_unix(1)}],
        });
        let record = json!({"clusters": ["b"], "time": Time::from_unix(1), "cause": "", "shares": [1, evicted]});
        let annotations = json!({LastEviction::KEY: if evicted > 0 { record.to_string() } else { String::new() }});
        from_value(json!({"metadata": {"annotations": annotations}, "spec": spec})).unwrap()
    }

    fn refusal(overall: &Value, before: &Binding, after: &Binding) -> Option<String> {
        let quota = |name, overall| json!({"metadata": {"namespace": "n", "name": name}, "spec": {"overall": overall}});
        let quotas: Vec<_> = from_value(json!([quota("wide", &json!({"cpu": "99"})), quota("q", overall)])).unwrap();
        let others = || from_value(json!({"cpu": "2", "memory": "8Gi"})).unwrap();
        admit(&quotas, before, after, others).err().map(|exceeded| exceeded.to_string())
    }

    #[test]
    fn only_growth_beyond_a_limit_is_refused() {
        for (overall, before, after, is_refused) in [
            (json!({"cpu": "5"}), ("1", 0, 0), ("1", 3, 0), false),
            (json!({"cpu": "5"}), ("1", 3, 0), ("1", 4, 0), true),
            (json!({"requests.cpu": "5"}), ("1", 3, 0), ("1001m", 3, 0), true),
            (json!({"requests.example.com/gpu": "1"}), ("1", 1, 0), ("1", 2, 0), true),
            (json!({"pods": "2"}), ("1", 1, 0), ("1", 2, 0), false),
            (json!({"pods": "1"}), ("1", 1, 0), ("1", 2, 0), true),
            (json!({"count/pods": "1"}), ("1", 1, 0), ("1", 2, 0), true),
            (json!({"limits.memory": "1Gi"}), ("1", 1, 0), ("1", 2, 0), true),
            (json!({"services": "0"}), ("1", 1, 0), ("1", 2, 0), false),
            // Already over the limit: shrinking, and growing in another resource.
            (json!({"cpu": "1"}), ("1", 9, 0), ("1", 8, 0), false),
            (json!({"memory": "1Gi"}), ("1", 1, 0), ("2", 1, 0), false),
            // Evicted replicas are replaced in any case, but give no credit beyond that.
            (json!({"cpu": "1"}), ("1", 1, 2), ("1", 3, 2), false),
            (json!({"cpu": "5"}), ("1", 1, 2), ("1", 4, 2), true),
            (json!({"cpu": "5"}), ("1", 1, 2), ("2", 1, 2), true),
        ] {
            let [old, new] = [before, after].map(|(cpu, replicas, evicted)| binding(cpu, replicas, evicted));
            assert_eq!(refusal(&overall, &old, &new).is_some(), is_refused, "{overall} {before:?} {after:?}");
        }
    }

    #[test]
    fn a_refusal_names_the_quota_and_the_amounts() {
        let message = refusal(&json!({"cpu": "2500m"}), &binding("1", 0, 0), &binding("1", 1, 0)).unwrap();
        assert_eq!(message, "FederatedResourceQuota(n/q) exceeded for resource cpu: requested sum 3, limit 2500m.");
        assert!(Exceeded::is_in(&message));
    }

    #[test]
    fn higher_limits_are_refused_unless_they_are_only_recorded_late() {
        let recorded = |version: &str, limit: Option<&str>| {
            let mut binding = binding("1", 2, 0);
            binding.spec.resource.resource_version = version.into();
            let charge = limit.map(|limit| from_value(json!({"limits.cpu": limit})).unwrap());
            Charge::store(&mut binding.metadata, charge.as_ref());
            binding
        };
        for (before, after, is_refused) in [
            (recorded("1", None), recorded("2", Some("2")), false),
            (recorded("1", None), recorded("2", Some("3")), true),
            (recorded("1", None), recorded("1", Some("3")), false),
            (recorded("1", Some("2")), recorded("1", Some("3")), true),
        ] {
            assert_eq!(refusal(&json!({"limits.cpu": "4"}), &before, &after).is_some(), is_refused, "{after:?}");
        }
    }

    #[test]
    fn each_hub_enforces_and_counts_its_own_keys() {
        let everywhere = ["cpu", "example.com/gpu"];
        let standalone = ["count/pods", "limits.cpu", "pods", "requests.example.com/gpu", "requests.memory"];
        let nowhere = ["requests.storage", "count/jobs.batch", "gold.storageclass.storage.k8s.io/requests.storage"];
        let usage = Usage::of(&binding("1", 1, 0)).scheduled;
        for (keys, wanted) in [(&everywhere[..], [true; 2]), (&standalone, [false, true]), (&nowhere, [false; 2])] {
            for &key in keys {
                let quota: FederatedResourceQuota = from_value(json!({"spec": {"overall": {key: 1}}})).unwrap();
                assert_eq!([false, true].map(|it| is_enforceable(key, it)), wanted, "{key}");
                assert_eq!([false, true].map(|it| quota.used_by(&usage, it).contains_key(key)), wanted, "{key}");
            }
        }
    }
}
