use flotilla_api::{
    Gvk, ObjectMeta,
    admission::{check_override_policy, check_propagation_policy},
    policy::{PropagationPolicy, Rank},
};
use serde_json::{Value, from_value, json};

const CONFIG_MAP: Gvk = Gvk::fixed("v1", "ConfigMap");

fn policy(own: &str, kind: &str, mut selector: Value) -> PropagationPolicy {
    (selector["apiVersion"], selector["kind"]) = ("flotilla.io/v1alpha1".into(), kind.into());
    from_value(json!({"metadata": {"namespace": own}, "spec": {"resourceSelectors": [selector]}})).unwrap()
}

fn object(namespace: &str, name: &str, mut metadata: Value) -> ObjectMeta {
    (metadata["namespace"], metadata["name"]) = (namespace.into(), name.into());
    from_value(metadata).unwrap()
}

fn of_release(namespace: &str, name: &str) -> Value {
    json!({"annotations": {"meta.helm.sh/release-namespace": namespace, "meta.helm.sh/release-name": name}})
}

#[test]
fn a_release_is_its_annotated_objects_and_its_hooks_within_the_policys_reach() {
    let hook = |labels: Value| json!({"annotations": {"helm.sh/hook": "pre-install"}, "labels": labels});
    let instance = |name| json!({"app.kubernetes.io/instance": name});
    let namespaced = policy("a", "HelmRelease", json!({"name": "shop"}));
    let global = policy("", "HelmRelease", json!({"namespace": "a", "name": "shop"}));
    let foreign = policy("b", "HelmRelease", json!({"namespace": "a", "name": "shop"}));
    for (object, wanted) in [
        (object("a", "x", of_release("a", "shop")), [true, true]),
        (object("b", "x", of_release("a", "shop")), [false, true]),
        (object("", "x", of_release("a", "shop")), [false, true]),
        (object("a", "x", of_release("b", "shop")), [false, false]),
        (object("a", "shop-x", of_release("a", "other")), [false, false]),
        (object("a", "shop-x", json!({"labels": instance("shop")})), [false, false]),
        (object("a", "x", hook(instance("shop"))), [true, true]),
        (object("", "x", hook(json!({"release": "shop"}))), [false, true]),
        (object("b", "x", hook(instance("shop"))), [false, false]),
        (object("a", "shop-web-migrate", hook(json!({}))), [true, true]),
        (object("a", "shop-web-migrate", hook(instance("shop-web"))), [false, false]),
        (object("a", "shopping-migrate", hook(json!({}))), [false, false]),
    ] {
        let found = [&namespaced, &global].map(|policy| policy.rank(&CONFIG_MAP, &object) == Some(Rank::Release));
        assert_eq!(found, wanted, "{object:?}");
        assert_eq!(foreign.rank(&CONFIG_MAP, &object), None);
    }
}

#[test]
fn all_kinds_is_bounded_by_a_namespace_or_by_labels() {
    let labels = json!({"matchLabels": {"app": "shop"}});
    let objects = ["a", "b", ""].map(|namespace| object(namespace, "x", json!({"labels": {"app": "shop"}})));
    for (own, selector, wanted) in [
        ("a", json!({}), [Some(Rank::Namespace), None, None]),
        ("", json!({"namespace": "b"}), [None, Some(Rank::Namespace), None]),
        ("a", json!({"labelSelector": labels}), [Some(Rank::Labels), None, None]),
        ("", json!({"labelSelector": labels}), [Some(Rank::Labels); 3]),
        ("a", json!({"labelSelector": {"matchLabels": {"app": "other"}}}), [None; 3]),
    ] {
        let policy = policy(own, "AllKinds", selector);
        assert_eq!(objects.each_ref().map(|object| policy.rank(&CONFIG_MAP, object)), wanted, "{policy:?}");
        assert_eq!(check_propagation_policy(&policy.spec, own), []);
    }
}

#[test]
fn an_incomplete_selector_matches_nothing_and_says_so() {
    let negative = json!({"matchExpressions": [{"key": "app", "operator": "DoesNotExist"}]});
    for (own, kind, selector) in [
        ("", "AllKinds", json!({})),
        ("", "AllKinds", json!({"labelSelector": {}})),
        ("", "AllKinds", json!({"labelSelector": negative})),
        ("a", "AllKinds", json!({"name": "a"})),
        ("a", "HelmRelease", json!({})),
        ("", "HelmRelease", json!({"name": "a"})),
        ("a", "HelmRelease", json!({"name": "a", "labelSelector": {"matchLabels": {"no key": "x"}}})),
    ] {
        let policy = policy(own, kind, selector);
        assert_eq!(policy.rank(&CONFIG_MAP, &object("a", "a", of_release("a", "a"))), None, "{policy:?}");
        assert_eq!(check_propagation_policy(&policy.spec, own).len(), 1, "{policy:?}");
    }
    let selectors = policy("a", "AllKinds", json!({})).spec.resource_selectors;
    assert_eq!(check_override_policy(&from_value(json!({"resourceSelectors": selectors})).unwrap(), "a").len(), 1);
}

#[test]
fn a_wildcard_or_fluxs_kind_of_the_same_name_spans_nothing() {
    for (api_version, kind) in [("*", "*"), ("", ""), ("v1", "*"), ("helm.toolkit.fluxcd.io/v2", "HelmRelease")] {
        let mut policy = policy("a", kind, json!({"name": "shop"}));
        policy.spec.resource_selectors[0].api_version = api_version.into();
        assert_eq!(policy.rank(&CONFIG_MAP, &object("a", "shop", of_release("a", "shop"))), None);
    }
}

#[test]
fn what_helm_and_the_hub_make_for_themselves_is_not_selected() {
    let everything = policy("", "AllKinds", json!({"labelSelector": {"matchLabels": {"a": "b"}}}));
    let owner = json!([{"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "1", "controller": true}]);
    let crd = ("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    let role = ("rbac.authorization.k8s.io/v1", "ClusterRole");
    for ((api_version, kind), namespace, name, mut metadata, is_sent) in [
        (("v1", "Secret"), "a", "sh.helm.release.v1.shop.v1", json!({}), false),
        (("v1", "Secret"), "a", "default", json!({}), true),
        (("v1", "ServiceAccount"), "a", "default", json!({}), false),
        (("v1", "ConfigMap"), "a", "kube-root-ca.crt", json!({}), false),
        (("v1", "Service"), "default", "kubernetes", json!({}), false),
        (("v1", "Service"), "a", "kubernetes", json!({}), true),
        (("v1", "Namespace"), "", "a", json!({}), false),
        (("apps/v1", "ReplicaSet"), "a", "web-1", json!({"ownerReferences": owner}), false),
        (role, "", "admin", json!({"labels": {"kubernetes.io/bootstrapping": "rbac-defaults"}}), false),
        (role, "", "shop", json!({}), true),
        (crd, "", "works.work.karmada.io", json!({}), false),
        (crd, "", "widgets.example.io", json!({}), true),
    ] {
        metadata["labels"]["a"] = "b".into();
        let rank = everything.rank(&Gvk::new(api_version, kind), &object(namespace, name, metadata));
        assert_eq!(rank.is_some(), is_sent, "{kind} {name}");
    }
}
