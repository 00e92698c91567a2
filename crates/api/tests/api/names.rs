use flotilla_api::{Gvk, ObjectKey, names};
use proptest::prelude::*;
use regex::Regex;

const DEPLOYMENT: Gvk = Gvk::fixed("apps/v1", "Deployment");

#[test]
fn names_equal_karmadas() {
    for (kind, namespace, name, binding, work) in [
        ("Deployment", "default", "nginx", "nginx-deployment", "nginx-687f7fb96f"),
        ("Pod", "", "pod", "pod-pod", "pod-6c46fd8b9d"),
        ("pods", "default", "Pod", "pod-pods", "pod-5fdddc94c5"),
        ("Pods", "default", "work:pod", "work.pod-pods", "work.pod-85bc474696"),
        ("Namespace", "", "demo", "demo-namespace", "demo-6654f4c4f6"),
    ] {
        let (gvk, key) = (Gvk::new("v1", kind), ObjectKey::new(namespace, name));
        assert_eq!(names::binding(&gvk, &key), binding);
        assert_eq!(names::work_of_binding(binding, &gvk, &key), work);
    }
    let label = names::depended_by_label(&ObjectKey::new("test", "test-binding"));
    assert_eq!(label, "resourcebinding.karmada.io/depended-by-5dbb6dc9c8");
}

#[test]
fn alternatives_tell_apart_what_karmadas_names_confuse() {
    let web = ObjectKey::new("shop", "web");
    let rivals = [(Gvk::new("example.io/v1", "Deployment"), web.clone()), (DEPLOYMENT, ObjectKey::new("shop", "Web"))];
    for (gvk, key) in rivals {
        assert_eq!(names::binding(&gvk, &key), names::binding(&DEPLOYMENT, &web));
        let binding = names::alternative_binding(&gvk, &key);
        assert_ne!(binding, names::alternative_binding(&DEPLOYMENT, &web));
        assert_ne!(names::work_of_binding(&binding, &gvk, &key), names::work(&DEPLOYMENT, &web));
    }
    let older = Gvk::new("apps/v1beta2", "Deployment");
    assert_eq!(names::alternative_work(&older, &web), names::alternative_work(&DEPLOYMENT, &web));
}

/// Stored objects bear these names, so a new hash would orphan them.
#[test]
fn alternatives_never_change() {
    let key = ObjectKey::new("shop", "web");
    assert_eq!(names::alternative_binding(&DEPLOYMENT, &key), "web-deployment-5d5346ac80d5aadb");
    assert_eq!(names::alternative_work(&DEPLOYMENT, &key), "web-5d5346ac80d5aadb");
}

#[test]
fn execution_namespaces_lead_back_to_their_cluster() {
    assert_eq!(names::execution_namespace("east"), "karmada-es-east");
    assert_eq!(["karmada-es-east", "karmada-es-", "shop"].map(names::cluster_of), [Some("east"), None, None]);
    let namespaces = ["karmada-system", "karmada-cluster", "karmada-es-east", "karmada-mine"];
    assert_eq!(namespaces.map(names::is_reserved_namespace), [true, true, true, false]);
}

#[test]
fn any_template_gets_valid_names() {
    let valid = Regex::new(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$").unwrap();
    proptest!(crate::seeded(), |(name in "[-aZ9.:_ İ]{1,8}|[a-z]{235,253}")| {
        let key = ObjectKey::new("shop", &name);
        for derive in [names::binding, names::work, names::alternative_binding, names::alternative_work] {
            let derived = derive(&DEPLOYMENT, &key);
            prop_assert!(derived.len() <= 253 && valid.is_match(&derived), "{derived}");
        }
    });
}
