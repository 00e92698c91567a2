//! From discovery to `apiEnablements` and its two conditions.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use flotilla_api::{
    Condition, ConditionStatus,
    cluster::{ApiEnablement, ApiResource, COMPLETE_API_ENABLEMENTS, INVALID_API_ENABLEMENTS},
};
use flotilla_informer::{Discovery, Resource};

/// What one round of discovery found. The default stands for a round that failed as a whole.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Discovered {
    /// The group versions that were read.
    pub(crate) served: Vec<ApiEnablement>,
    /// The group versions, or whole discovery endpoints, that could not be read.
    pub(crate) failed: BTreeSet<String>,
}

impl Discovered {
    /// What the latest reading behind `discovery` confirmed.
    pub fn of(discovery: &Discovery) -> Self {
        let listed = |it: &Arc<Resource>| ApiResource { name: it.plural.clone(), kind: it.gvk.kind().to_owned() };
        let mut found = Self::default();
        for (name, resources) in discovery.group_versions() {
            if discovery.is_current(name) {
                let resources = resources.iter().map(listed).collect();
                found.served.push(ApiEnablement { group_version: name.into(), resources });
            } else {
                found.failed.insert(name.to_owned());
            }
        }
        if discovery.failure().is_some() {
            found.failed.insert(if discovery.is_current("v1") { "/apis" } else { "/api" }.to_owned());
        }
        found
    }

    /// What was read, plus the `stored` entries about which this round says nothing. Sorted.
    pub(crate) fn merge_into(&self, stored: &[ApiEnablement]) -> Vec<ApiEnablement> {
        let unconfirmed = self.unconfirmed(stored);
        let kept = stored.iter().filter(|api| unconfirmed.contains(api.group_version.as_str()));
        let by_version: BTreeMap<_, _> = kept.chain(&self.served).map(|api| (&api.group_version, api)).collect();
        by_version.into_values().cloned().collect()
    }

    /// `CompleteAPIEnablements` and `InvalidAPIEnablements`.
    pub(crate) fn conditions(&self, stored: &[ApiEnablement]) -> [Condition; 2] {
        let unconfirmed = self.unconfirmed(stored);
        if unconfirmed.is_empty() && !self.served.is_empty() {
            return [
                complete(true, "Complete", "collected complete APIEnablements from the cluster"),
                Condition::new(INVALID_API_ENABLEMENTS, false, "DiscoverySucceeded", "every API group was read"),
            ];
        }
        let names = unconfirmed.into_iter().collect::<Vec<_>>().join(", ");
        let invalid = |reason, message| Condition::new(INVALID_API_ENABLEMENTS, true, reason, message);
        match self.served.len() {
            0 => [
                complete(false, "Empty", "collected empty APIEnablements from the cluster"),
                invalid(
                    "DiscoveryFailed",
                    format!("discovery failed or listed nothing; keeping what was known: [{names}]"),
                ),
            ],
            read => [
                complete(false, "Partial", format!("might collect partial APIEnablements({read}) from the cluster")),
                invalid("GroupsFailed", format!("discovery failed for {names}; keeping what was known of them")),
            ],
        }
    }

    /// The core group and the named groups come from two endpoints. No server is without either, so when one of them
    /// yields nothing, that is a failure and not a removal.
    fn unconfirmed<'a>(&'a self, stored: &'a [ApiEnablement]) -> BTreeSet<&'a str> {
        let is_core = |api: &ApiEnablement| !api.group_version.contains('/');
        let endpoint_answered = |api: &ApiEnablement| self.served.iter().any(|read| is_core(read) == is_core(api));
        let unanswered = stored.iter().filter(|api| !endpoint_answered(api)).map(|api| &api.group_version);
        unanswered.chain(&self.failed).map(String::as_str).collect()
    }
}

/// `CompleteAPIEnablements` of a new member whose discovery has yet to answer.
pub(crate) fn pending() -> Condition {
    complete(ConditionStatus::Unknown, "Pending", "the APIs of the cluster have not been read yet")
}

fn complete(status: impl Into<ConditionStatus>, reason: &str, message: impl Into<String>) -> Condition {
    Condition::new(COMPLETE_API_ENABLEMENTS, status, reason, message)
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn apis(versions: &[&str]) -> Vec<ApiEnablement> {
        let resources = vec![ApiResource { name: "things".into(), kind: "Thing".into() }];
        versions
            .iter()
            .map(|&name| ApiEnablement { group_version: name.into(), resources: resources.clone() })
            .collect()
    }

    #[test]
    fn an_entry_goes_only_when_discovery_answers_without_it() {
        let all = ["a/v1", "b/v1", "v1"];
        type Names<'a> = &'a [&'a str];
        let cases: [(Names, Names, Names, &str); 7] = [
            (&["v1", "b/v1", "a/v1"], &[], &all, "Complete"),
            (&["a/v1", "v1"], &[], &["a/v1", "v1"], "Complete"),
            (&["a/v1", "c/v1", "v1"], &["b/v1"], &["a/v1", "b/v1", "c/v1", "v1"], "Partial"),
            (&["a/v1", "v1"], &["new/v1"], &["a/v1", "v1"], "Partial"),
            (&["v1"], &[], &all, "Partial"),
            (&["a/v1", "b/v1"], &[], &all, "Partial"),
            (&[], &[], &all, "Empty"),
        ];
        for (served, failed, wanted, reason) in cases {
            let round = Discovered { served: apis(served), failed: failed.iter().map(|&name| name.into()).collect() };
            assert_eq!(round.merge_into(&apis(&all)), apis(wanted), "{round:?}");
            let [complete, invalid] = round.conditions(&apis(&all));
            assert_eq!(complete.reason, reason, "{round:?}");
            assert_eq!(invalid.is_true(), reason != "Complete", "{round:?}");
            assert!(failed.iter().all(|name| invalid.message.contains(name)), "{invalid:?}");
        }
    }
}
