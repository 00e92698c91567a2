//! Who may use a member's proxy, by the hub's ClusterRoles and their bindings.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Subject};

/// What a request through a proxy can be authorized as. `list` and `watch` are not among them.
const PROXY_VERBS: [&str; 6] = ["*", "get", "create", "update", "patch", "delete"];

/// Sorted names.
pub(super) type Names = BTreeSet<String>;

/// Those who may be impersonated on one member.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Subjects {
    pub(super) users: Names,
    pub(super) groups: Names,
    /// ServiceAccounts, by namespace.
    pub(super) accounts: BTreeMap<String, Names>,
}

/// How roles are read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    /// A rule counts if its verbs show that it is meant for the proxy.
    ByVerbs,
    /// Any verb counts. This only serves to recognise what Karmada wrote.
    AsKarmada,
}

impl Subjects {
    /// Those whom `bindings` give a role that opens the proxy of `cluster`.
    pub(super) fn of(
        cluster: &str,
        roles: &[Arc<ClusterRole>],
        bindings: &[Arc<ClusterRoleBinding>],
        reading: Reading,
    ) -> Self {
        let opens =
            |role: &&Arc<ClusterRole>| role.rules.iter().flatten().any(|rule| opens(rule, Some(cluster), reading));
        let roles = BTreeSet::from_iter(roles.iter().filter(opens).filter_map(|role| role.metadata.name.as_ref()));
        let bindings = bindings.iter().filter(|binding| roles.contains(&binding.role_ref.name));
        let mut subjects = Self::default();
        bindings.flat_map(|binding| binding.subjects.iter().flatten()).for_each(|it| subjects.add(it, reading));
        subjects
    }

    fn add(&mut self, Subject { kind, name, namespace, .. }: &Subject, reading: Reading) {
        // A member takes the impersonation of such a user for that of the ServiceAccount.
        let account = name.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'));
        let (names, name) = match (kind.as_str(), account.filter(|_| reading == Reading::ByVerbs)) {
            ("User", Some((namespace, name))) => (self.accounts.entry(namespace.into()).or_default(), name),
            ("User", None) => (&mut self.users, name.as_str()),
            ("Group", _) => (&mut self.groups, name.as_str()),
            ("ServiceAccount", _) => {
                (self.accounts.entry(namespace.clone().unwrap_or_default()).or_default(), name.as_str())
            }
            _ => return,
        };
        names.insert(name.to_owned());
    }

    pub(super) fn count(&self) -> usize {
        self.users.len() + self.groups.len() + self.accounts.values().map(Names::len).sum::<usize>()
    }
}

/// Whether `role` opens the proxy of any member, in either reading.
pub(super) fn concerns_proxy(role: &ClusterRole) -> bool {
    let rules = || role.rules.iter().flatten();
    [Reading::ByVerbs, Reading::AsKarmada].iter().any(|reading| rules().any(|rule| opens(rule, None, *reading)))
}

fn opens(rule: &PolicyRule, cluster: Option<&str>, reading: Reading) -> bool {
    let has = |list: &[String], wanted: &[&str]| list.iter().any(|entry| wanted.contains(&entry.as_str()));
    let [groups, resources, names] =
        [&rule.api_groups, &rule.resources, &rule.resource_names].map(|list| list.as_deref().unwrap_or_default());
    let covers = |group: &str, resource: &str| {
        has(groups, &["*", group])
            && match reading {
                Reading::AsKarmada => has(resources, &["*", resource]),
                // Viewers and the hub's own controllers have wildcards too, but create nothing by them.
                Reading::ByVerbs => {
                    (has(resources, &[resource, "*/proxy"]) && has(&rule.verbs, &PROXY_VERBS))
                        || (has(resources, &["*"]) && has(&rule.verbs, &["*", "create"]))
                }
            }
    };
    let names_it = names.is_empty() || cluster.is_none_or(|cluster| has(names, &[cluster]));
    // The proxy of search reaches every member. Its one object is called karmada.
    let names_search = names.is_empty() || reading == Reading::AsKarmada || has(names, &["karmada"]);
    (covers("cluster.karmada.io", "clusters/proxy") && names_it)
        || (covers("search.karmada.io", "proxying/proxy") && names_search)
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_rule_counts_if_it_is_meant_for_this_members_proxy() {
        for (group, resource, verb, names, ours, karmadas) in [
            ("cluster.karmada.io", "clusters/proxy", "get", vec![], true, true),
            ("cluster.karmada.io", "clusters/proxy", "*", vec!["east"], true, true),
            ("cluster.karmada.io", "clusters/proxy", "*", vec!["west"], false, false),
            ("cluster.karmada.io", "clusters/proxy", "list", vec![], false, true),
            ("cluster.karmada.io", "clusters", "*", vec![], false, false),
            ("search.karmada.io", "proxying/proxy", "get", vec![], true, true),
            ("*", "*", "*", vec![], true, true),
            ("*", "*", "get", vec![], false, true),
            ("*", "*", "*", vec!["west"], false, true),
            ("apps", "*", "*", vec![], false, false),
        ] {
            let rule = json!({"apiGroups": [group], "resources": [resource], "verbs": [verb], "resourceNames": names});
            let counts = |reading| opens(&from_value(rule.clone()).unwrap(), Some("east"), reading);
            assert_eq!([Reading::ByVerbs, Reading::AsKarmada].map(counts), [ours, karmadas], "{rule}");
        }
    }

    #[test]
    fn accounts_keep_their_namespace_however_they_are_named() {
        let mut subjects = Subjects::default();
        for subject in [
            json!({"kind": "ServiceAccount", "namespace": "ci", "name": "deploy"}),
            json!({"kind": "User", "name": "system:serviceaccount:ci:test"}),
        ] {
            subjects.add(&from_value(subject).unwrap(), Reading::ByVerbs);
        }
        assert_eq!((json!(subjects.accounts), subjects.count()), (json!({"ci": ["deploy", "test"]}), 2));
    }
}
