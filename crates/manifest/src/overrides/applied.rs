//! The record of applied rules that a Work carries.

use flotilla_api::{ObjectKey, policy::Overriders};
use serde::Serialize;
use serde_json::Value;

use crate::{json_text, metadata::ANNOTATIONS};

/// The rules that one call of `apply_overrides` applied to a manifest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AppliedOverrides {
    /// In the order in which they ran.
    pub rules: Vec<AppliedRule>,
}

/// One rule that was applied.
#[derive(Clone, Debug, PartialEq)]
pub struct AppliedRule {
    /// Its policy; a ClusterOverridePolicy has the empty namespace.
    pub policy: ObjectKey,
    /// Its place among the policy's rules, from 0.
    pub index: usize,
    /// What it changes.
    pub overriders: Overriders,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    policy_name: &'a str,
    overriders: &'a Overriders,
}

impl AppliedOverrides {
    /// The value of the Work's annotation, as Karmada writes it; `None` if no rule applied.
    pub fn annotation(&self) -> Option<String> {
        let entries =
            self.rules.iter().map(|rule| Entry { policy_name: rule.policy.name(), overriders: &rule.overriders });
        let mut entries: Vec<_> = entries.collect();
        entries.sort_by_key(|entry| entry.policy_name);
        (!entries.is_empty()).then(|| json_text::encode(&entries))
    }

    /// Sets the annotation `key` of `work`, or removes it if no rule applied. A text that lists the same rules stays.
    pub fn record(&self, work: &mut Value, key: &str) {
        match self.annotation() {
            None => ANNOTATIONS.remove(work, key),
            Some(wanted) if ANNOTATIONS.get(work, key).is_some_and(|stored| same_entries(stored, &wanted)) => {}
            Some(wanted) => ANNOTATIONS.set(work, key, wanted),
        }
    }
}

/// Order is ignored, because Karmada's sort can shuffle the rules of one policy.
fn same_entries(stored: &str, wanted: &str) -> bool {
    let sorted = |text: &str| {
        let mut entries: Vec<Value> = serde_json::from_str(text).ok()?;
        entries.sort_by_cached_key(Value::to_string);
        Some(entries)
    };
    stored == wanted || sorted(stored).is_some_and(|stored| Some(stored) == sorted(wanted))
}
