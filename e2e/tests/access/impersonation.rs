//! The roles that let the cluster proxy act on a member as its callers.

use flotilla_e2e::{
    Kind, Result,
    kinds::{CLUSTER, CLUSTER_ROLE, CLUSTER_ROLE_BINDING, NAMESPACE},
    objects::{With, object},
    until, until_eq,
};
use serde_json::json;

use crate::{ACCESS, example};

const ROLE: Kind = Kind::new("rbac.authorization.k8s.io/v1", "Role");

#[test]
fn a_member_lets_the_proxy_impersonate_exactly_those_who_may_use_it() -> Result<()> {
    ACCESS.test(|access, ns| {
        let (hub, member) = (&access.world.hub, &access.world.members[0]);
        let may_be = |resource: &str, namespace: &str, name: &str| {
            let asked = json!({"verb": "impersonate", "resource": resource, "namespace": namespace, "name": name});
            let spec =
                json!({"user": "system:serviceaccount:karmada-cluster:karmada-impersonator", "resourceAttributes": asked});
            let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
            anyhow::Ok(member.call("POST", path, Some(&json!({"spec": spec})))?["status"]["allowed"] == true)
        };
        let binding = example("ClusterRoleBinding", "proxy-member1")?;
        let bind = |name: &str, role: &str, subject| {
            let changes = json!({"metadata": {"name": name}, "roleRef": {"name": role}, "subjects": [subject]});
            hub.create(&binding.clone().with(changes))
        };
        hub.create(&example("ClusterRole", "proxy-member1")?)?;
        hub.create(&binding)?;
        let reads_all = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]);
        hub.create(&object(CLUSTER_ROLE, "", "reads-all").with(json!({"rules": reads_all})))?;
        bind("viewer", "reads-all", json!({"kind": "User", "name": "viewer"}))?;

        // The Cluster gets its impersonator only after it has joined.
        let secret = json!({"namespace": "karmada-cluster", "name": "member1-impersonator"});
        hub.patch(CLUSTER, "", "member1", json!({"spec": {"impersonatorSecretRef": secret}}))?;
        until("ann and her group", || Ok(may_be("users", "", "ann")? && may_be("groups", "", "operators")?))?;
        bind("account", "proxy-member1", json!({"kind": "ServiceAccount", "namespace": ns, "name": "deploy"}))?;
        until("the account", || may_be("serviceaccounts", ns, "deploy"))?;
        assert_eq!([may_be("serviceaccounts", "default", "deploy")?, may_be("users", "", "viewer")?], [false; 2]);

        hub.delete(CLUSTER_ROLE_BINDING, "", "account")?;
        hub.delete(CLUSTER_ROLE_BINDING, "", "proxy-member1")?;
        until_eq("ann to lose access", || may_be("users", "", "ann"), false)?;
        until_eq("the account's Role to go", || member.has(ROLE, ns, "karmada-impersonator"), false)?;

        // This namespace never reaches a member.
        bind("hub-only", "proxy-member1", json!({"kind": "ServiceAccount", "namespace": "karmada-system", "name": "a"}))?;
        until("an account of the hub's own", || may_be("serviceaccounts", "karmada-system", "a"))?;

        let skipped = json!({"namespace.karmada.io/skip-auto-propagation": "true"});
        hub.create(&object(NAMESPACE, "", "unsent").with_labels(skipped))?;
        bind("unsent", "proxy-member1", json!({"kind": "ServiceAccount", "namespace": "unsent", "name": "b"}))?;
        access.until_it_says(&["explain", "cluster/member1"], "a role for the cluster proxy is not applied")?;
        ["hub-only", "unsent"].iter().try_for_each(|name| hub.delete(CLUSTER_ROLE_BINDING, "", name))
    })
}
