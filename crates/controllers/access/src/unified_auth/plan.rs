//! The roles and bindings that a member needs, and their Works.

use flotilla_api::{Gvk, ObjectKey, ObjectMeta, OwnerReference, cluster::Cluster, keys, names};
use flotilla_hub::WorkBuilder;
use flotilla_informer::Object;
use flotilla_manifest::{Dialect, metadata::LABELS};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    CLUSTER_ROLE, CLUSTER_ROLE_BINDING, RBAC,
    subjects::{Names, Subjects},
};

/// Label: `true` on an impersonation Work whose manifest flotilla wrote.
pub const IMPERSONATION: &str = "flotilla.io/impersonation";
/// The name of the account on the member, and of every role and binding.
const NAME: &str = "karmada-impersonator";
const ROLE: Gvk = Gvk::fixed("rbac.authorization.k8s.io/v1", "Role");
const ROLE_BINDING: Gvk = Gvk::fixed("rbac.authorization.k8s.io/v1", "RoleBinding");

/// Whether `work` is one that `unifiedAuth` wrote, in flotilla or in Karmada.
pub(super) fn is_impersonation_work(work: &Object) -> bool {
    let is_owned = |metadata: ObjectMeta| metadata.controller().is_some_and(|owner| owner.kind == Cluster::GVK.kind());
    work.name().starts_with(NAME) && work.metadata().is_ok_and(is_owned)
}

/// A role or a binding for the member.
pub(super) struct Grant {
    gvk: Gvk,
    /// Empty for the whole member.
    namespace: String,
    /// Its fields, apart from the metadata.
    content: Value,
}

/// The grants in the order in which to write them, so that nobody who keeps access loses it meanwhile.
///
/// A ClusterRole that is just what Karmada makes of `karmadas` stays, until a change of subjects asks for a write.
pub(super) fn grants(
    ours: &Subjects,
    karmadas: &Subjects,
    account_namespace: &str,
    stored: Option<&Value>,
    stays_on_hub: impl Fn(&str) -> bool,
) -> Vec<Grant> {
    let binding = |gvk, namespace: &str, role: &Gvk| {
        let subjects = json!([{"kind": "ServiceAccount", "namespace": account_namespace, "name": NAME}]);
        let content = json!({"roleRef": {"apiGroup": RBAC, "kind": role.kind(), "name": NAME}, "subjects": subjects});
        Grant { gvk, namespace: namespace.into(), content }
    };
    let accounts = Names::from_iter(karmadas.accounts.values().flatten().cloned());
    let mut cluster_role = role(
        CLUSTER_ROLE,
        "",
        &[("users", &karmadas.users), ("serviceaccounts", &accounts), ("groups", &karmadas.groups)],
    );
    let mut grants = Vec::new();
    let lacks_nobody = ours.users.is_subset(&karmadas.users)
        && ours.groups.is_subset(&karmadas.groups)
        && ours.accounts.values().all(|names| names.is_subset(&accounts));
    if !(lacks_nobody && stored.is_some_and(|work| cluster_role.is_in(work))) {
        // A ClusterRole allows the accounts of its names in every namespace, so it has only those that no Role can.
        let (on_hub, on_members): (Vec<_>, Vec<_>) = ours.accounts.iter().partition(|(it, _)| stays_on_hub(it));
        let on_hub = Names::from_iter(on_hub.into_iter().flat_map(|(_, accounts)| accounts).cloned());
        cluster_role =
            role(CLUSTER_ROLE, "", &[("users", &ours.users), ("serviceaccounts", &on_hub), ("groups", &ours.groups)]);
        for (namespace, accounts) in on_members {
            grants.push(role(ROLE, namespace, &[("serviceaccounts", accounts)]));
            grants.push(binding(ROLE_BINDING, namespace, &ROLE));
        }
    }
    grants.extend([cluster_role, binding(CLUSTER_ROLE_BINDING, "", &CLUSTER_ROLE)]);
    grants
}

/// A rule without names would allow everyone, so a kind without subjects gets none.
fn role(gvk: Gvk, namespace: &str, kinds: &[(&str, &Names)]) -> Grant {
    let rules = Vec::from_iter(kinds.iter().filter(|(_, names)| !names.is_empty()).map(|(resource, names)| {
        json!({"apiGroups": [""], "resources": [resource], "resourceNames": names, "verbs": ["impersonate"]})
    }));
    Grant { gvk, namespace: namespace.into(), content: json!({"rules": rules}) }
}

/// The key of the Work of the ClusterRole.
pub(super) fn cluster_role_work(cluster: &str) -> ObjectKey {
    role(CLUSTER_ROLE, "", &[]).work_key(cluster)
}

impl Grant {
    pub(super) fn work_key(&self, cluster: &str) -> ObjectKey {
        let name = names::work(&self.gvk, &ObjectKey::new(&self.namespace, NAME));
        ObjectKey::new(&names::execution_namespace(cluster), &name)
    }

    /// Karmada's manifest may differ in its annotations, and has null for no rules. Neither is a reason to write.
    fn is_in(&self, work: &Value) -> bool {
        let manifest = work.pointer(WorkBuilder::MANIFEST).unwrap_or(&Value::Null);
        let has = |(field, wanted): (&String, &Value)| {
            manifest[field] == *wanted || (manifest[field].is_null() && *wanted == json!([]))
        };
        manifest["kind"] == self.gvk.kind() && self.content.as_object().into_iter().flatten().all(has)
    }

    /// The Work to write, or `None` if `stored` is right.
    pub(super) fn work(
        &self,
        cluster: &Object,
        stored: Option<Value>,
        new_id: impl FnOnce() -> String,
    ) -> Option<Value> {
        let keeps_manifest = stored.as_ref().is_some_and(|work| self.is_in(work));
        let mut work = stored.map_or_else(|| WorkBuilder::create(&self.work_key(cluster.name())), WorkBuilder::update);
        work.ensure_finalizer();
        let mut owners = ObjectMeta::deserialize(&work.wanted["metadata"]).unwrap_or_default().owner_references;
        if owners.iter().all(|owner| owner.uid != cluster.uid()) {
            owners.retain(|owner| owner.controller != Some(true));
            owners.push(OwnerReference::controller(&Cluster::GVK, cluster.name(), cluster.uid()));
            work.wanted["metadata"]["ownerReferences"] = json!(owners);
        }
        if !keeps_manifest {
            let mut manifest = self.content.clone();
            (manifest["apiVersion"], manifest["kind"]) = (self.gvk.api_version().into(), self.gvk.kind().into());
            manifest["metadata"] = json!({"name": NAME, "labels": {keys::SYSTEM: "true"}});
            if !self.namespace.is_empty() {
                manifest["metadata"]["namespace"] = self.namespace.as_str().into();
            }
            LABELS.set(&mut work.wanted, IMPERSONATION, "true");
            work.ensure_id(new_id);
            work.set_manifest(manifest, Dialect::Flotilla, false);
        }
        work.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn subjects(users: &[&str]) -> Subjects {
        let accounts = [("ci".to_owned(), Names::from(["deploy".to_owned()]))].into();
        Subjects { users: users.iter().map(|user| user.to_string()).collect(), groups: Names::new(), accounts }
    }

    fn rule(resource: &str, names: &[&str]) -> Value {
        json!({"apiGroups": [""], "resources": [resource], "resourceNames": names, "verbs": ["impersonate"]})
    }

    fn work(grant: &Grant, stored: Option<Value>) -> Option<Value> {
        let metadata = json!({"name": "east", "uid": "u"});
        let cluster = json!({"apiVersion": "cluster.karmada.io/v1alpha1", "kind": "Cluster", "metadata": metadata});
        grant.work(&Object::from_value(&cluster).unwrap(), stored, || "id".into())
    }

    #[test]
    fn works_have_karmadas_names_and_are_written_once() {
        let grants = grants(&Subjects::default(), &Subjects::default(), "karmada-cluster", None, |_| false);
        let works = Vec::from_iter(grants.iter().map(|grant| work(grant, None).unwrap()));
        let names = Vec::from_iter(works.iter().map(|work| work["metadata"]["name"].clone()));
        assert_eq!(names, ["karmada-impersonator-7cbb6bd5c9", "karmada-impersonator-84f8c8f8c6"]);
        assert_eq!(works[0].pointer(WorkBuilder::MANIFEST).unwrap()["rules"], json!([]));
        for (grant, stored) in grants.iter().zip(works) {
            assert!(is_impersonation_work(&Object::from_value(&stored).unwrap()));
            assert_eq!(work(grant, Some(stored)), None);
        }
    }

    #[test]
    fn karmadas_role_stays_until_its_subjects_change() {
        let rules = [rule("users", &["ann", "viewer"]), rule("serviceaccounts", &["deploy"])];
        let stored = json!({"spec": {"workload": {"manifests": [{"kind": "ClusterRole", "rules": rules}]}}});
        let kept = grants(&subjects(&["ann"]), &subjects(&["ann", "viewer"]), "n", Some(&stored), |_| false);
        assert!(kept.len() == 2 && kept[0].is_in(&stored));

        let narrowed = grants(&subjects(&["bob"]), &subjects(&["bob", "viewer"]), "n", Some(&stored), |_| false);
        let places = Vec::from_iter(narrowed.iter().map(|grant| (grant.gvk.kind(), grant.namespace.as_str())));
        assert_eq!(places, [("Role", "ci"), ("RoleBinding", "ci"), ("ClusterRole", ""), ("ClusterRoleBinding", "")]);
        assert_eq!(narrowed[0].content["rules"], json!([rule("serviceaccounts", &["deploy"])]));
        assert_eq!(narrowed[2].content["rules"], json!([rule("users", &["bob"])]));
    }
}
