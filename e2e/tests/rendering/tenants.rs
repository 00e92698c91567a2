//! What a tenant's policies, templates and bindings cannot reach, and what members are not told.

use anyhow::ensure;
use flotilla_e2e::{
    Result, World,
    kinds::{BINDING, CLUSTER_OVERRIDE_POLICY, CLUSTER_ROLE, CONFIG_MAP, NAMESPACE, OVERRIDE_POLICY, SECRET, WORK},
    objects::{self, With, base64},
    until, until_eq, until_some,
};
use serde_json::{Value, json};

use crate::{
    NOWHERE, WORLD,
    overrides::{override_policy, render_failure, setting},
    spread,
};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const MANAGED_ANNOTATIONS: &str = "resourcetemplate.karmada.io/managed-annotations";

fn other_namespace(world: &World, namespace: &str) -> Result<String> {
    let other = format!("{namespace}-other");
    world.hub.create(&objects::object(NAMESPACE, "", &other)).map(|_| other)
}

#[test]
fn an_override_policy_changes_neither_kind_nor_namespace() -> Result<()> {
    WORLD.test(|world, ns| {
        let other = other_namespace(world, ns)?;
        spread(world, &objects::config_map(ns, ns, json!({})), &["member1"], json!({}))?;
        world.hub.create(&override_policy(ns, json!({}), setting("/metadata/namespace", &other)))?;
        let failure = || render_failure(world, ns, &format!("{ns}-configmap"));
        until("the move to be refused", || Ok(failure()?.contains("\"/metadata/namespace\": only a Cluster")))?;

        let to_role = json!({"plaintext": [
            {"path": "/apiVersion", "operator": "replace", "value": CLUSTER_ROLE.api_version},
            {"path": "/kind", "operator": "replace", "value": CLUSTER_ROLE.name},
            {"path": "/metadata/namespace", "operator": "remove"},
        ]});
        world.hub.patch(OVERRIDE_POLICY, ns, "tuning", override_policy(ns, json!({}), to_role))?;
        until("the new kind to be refused", || Ok(failure()?.contains("\"/apiVersion\": only a Cluster")))?;
        ensure!(world.works_of(CLUSTER_ROLE, "", ns)?.is_empty() && world.works_of(CONFIG_MAP, &other, ns)?.is_empty());
        assert_eq!(world.holders(CONFIG_MAP, ns, ns)?, ["member1"]);
        Ok(())
    })
}

#[test]
fn an_object_that_an_override_policy_has_placed_outside_is_left_alone() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let other = other_namespace(world, ns)?;
        let names = ["edited", "deleted-meanwhile"];
        let moving = override_policy(ns, json!({}), setting("/metadata/namespace", &other));
        let selectors = json!([CONFIG_MAP.all().with(json!({"namespace": ns}))]);
        let global = objects::object(CLUSTER_OVERRIDE_POLICY, "", ns).with_spec(moving["spec"].clone());
        world.hub.create(&global.with_spec(json!({"resourceSelectors": selectors})))?;
        world.hub.create(&override_policy(&other, json!({}), setting("/data/v", "moved")))?;
        world.hub.create(&objects::policy(ns, "p", &[CONFIG_MAP.all()], &["member1"]))?;
        for name in names {
            world.hub.create(&objects::config_map(ns, name, json!({"v": "1"})))?;
            let value = || world.members[0].field(CONFIG_MAP, &other, name, "/data/v");
            until_eq("a ClusterOverridePolicy's move", value, json!("moved"))?;
        }
        world.settle()?;
        let copies = || names.iter().map(|name| world.members[0].get(CONFIG_MAP, &other, name)).collect();
        let before: Result<Value> = copies();

        // The Works become what a manager leaves that lets an OverridePolicy move objects.
        world.manager.kill()?;
        world.hub.delete(CLUSTER_OVERRIDE_POLICY, "", ns)?;
        world.hub.create(&moving)?;
        let work_of = |name| Ok::<_, anyhow::Error>(world.works_of(CONFIG_MAP, &other, name)?.remove(0));
        for name in names {
            let mut work = work_of(name)?;
            let record = work["metadata"]["annotations"]["policy.karmada.io/applied-cluster-overrides"].take();
            let records =
                json!({"policy.karmada.io/applied-overrides": record, "policy.karmada.io/applied-cluster-overrides": null});
            world.hub.replace(&work.with(json!({"metadata": {"annotations": records}})))?;
        }
        world.hub.delete(CONFIG_MAP, ns, "deleted-meanwhile")?;
        world.manager.restart(&[])?;

        until("the report", || Ok(!world.hub.events(ns, "edited-configmap", "LeftOutsideNamespace")?.is_empty()))?;
        world.hub.patch(CONFIG_MAP, ns, "edited", json!({"data": {"more": "2"}}))?;
        world.hub.delete(OVERRIDE_POLICY, ns, "tuning")?;
        until_eq("the copy in its own namespace", || world.holders(CONFIG_MAP, ns, "edited"), ["member1"])?;
        world.hub.delete(CONFIG_MAP, ns, "edited")?;
        until("the bindings to go", || Ok(world.hub.list(BINDING, ns)?.is_empty()))?;
        until_eq("its deletion", || world.holders(CONFIG_MAP, ns, "edited"), NOWHERE)?;
        world.stays("the objects outside", copies, before?)?;

        for name in names {
            let work = work_of(name)?;
            assert_eq!(work["metadata"]["labels"]["flotilla.io/left-outside-namespace"], ns);
            world.hub.delete(WORK, "karmada-es-member1", work["metadata"]["name"].as_str().unwrap_or_default())?;
            until("the Work to go", || Ok(world.works_of(CONFIG_MAP, &other, name)?.is_empty()))?;
            assert_eq!(world.holders(CONFIG_MAP, &other, name)?, ["member1"]);
        }
        Ok(())
    })
}

#[test]
fn a_hand_written_binding_reaches_no_other_namespace() -> Result<()> {
    WORLD.test(|world, ns| {
        let other = other_namespace(world, ns)?;
        spread(world, &objects::config_map(&other, "c", json!({})), &["member1"], json!({}))?;
        let original = world.hub.get(BINDING, &other, "c-configmap")?;
        let work_uid = || Ok(world.works_of(CONFIG_MAP, &other, "c")?.iter().map(|it| it["metadata"]["uid"].clone()).collect());
        let before: Result<Value> = work_uid();

        let id = "resourcebinding.karmada.io/permanent-id";
        let metadata =
            json!({"labels": {id: original["metadata"]["labels"][id]}, "finalizers": ["karmada.io/binding-controller"]});
        let spec = json!({"resource": original["spec"]["resource"], "clusters": [{"name": "member2"}]});
        world.hub.create(&objects::object(BINDING, ns, "copy").with(json!({"metadata": metadata, "spec": spec})))?;
        let message = render_failure(world, ns, "copy")?;
        ensure!(message.contains("outside its namespace"), "{message}");
        world.hub.delete(BINDING, ns, "copy")?;
        until("the binding to go", || Ok(!world.hub.has(BINDING, ns, "copy")?))?;
        world.stays("the other namespace's Works", work_uid, before?)
    })
}

#[test]
fn no_member_gets_the_last_applied_annotation_or_a_replaced_secret_value() -> Result<()> {
    WORLD.test(|world, ns| {
        let replacing = json!({"plaintext": [{"path": "/stringData", "operator": "add", "value": {"v": "public"}}]});
        world.hub.create(&override_policy(ns, json!({}), replacing))?;
        world
            .hub
            .kubectl_apply(&objects::object(NAMESPACE, "", ns).with_labels(json!({"applied": "yes"})).to_string())?;
        let secret = objects::object(SECRET, ns, "s").with(json!({"data": {"v": base64("private")}}));
        world.hub.kubectl_apply(&secret.to_string())?;
        world.hub.create(&objects::policy(ns, "p", &[SECRET.all()], &["member1"]))?;

        let member = &world.members[0];
        until_eq("the Secret", || member.field(SECRET, ns, "s", "/data/v"), json!(base64("public")))?;
        until_eq("the Namespace", || member.field(NAMESPACE, "", ns, "/metadata/labels/applied"), json!("yes"))?;
        let sent =
            json!([member.get(SECRET, ns, "s")?, member.get(NAMESPACE, "", ns)?, world.works_of(SECRET, ns, "s")?]);
        ensure!(!sent.to_string().contains(LAST_APPLIED) && !sent.to_string().contains(&base64("private")), "{sent}");
        Ok(())
    })
}

#[test]
fn a_delivered_last_applied_annotation_is_dropped_at_once_only_from_an_overridden_secret() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        let policy = override_policy(ns, json!({}), setting("/data/v", &base64("public")));
        world.hub.create(&policy.with_spec(json!({"resourceSelectors": [SECRET.named("overridden")]})))?;
        let (names, member) = (["overridden", "plain"], &world.members[0]);
        for name in names {
            let fields = json!({"metadata": {"annotations": {LAST_APPLIED: "{}"}}, "data": {"v": base64("private")}});
            spread(world, &objects::object(SECRET, ns, name).with(fields), &["member1"], json!({}))?;
        }

        // Delivery alone puts on the member what a manager that keeps the annotation would render.
        world.manager.restart(&["--controllers=execution,workStatus,clusterStatus"])?;
        let has_it = |name| Ok(member.get(SECRET, ns, name)?.to_string().contains(LAST_APPLIED));
        for name in names {
            until_some("the Work's edit", || {
                let mut work = world.works_of(SECRET, ns, name)?.remove(0);
                let annotations = &mut work["spec"]["workload"]["manifests"][0]["metadata"]["annotations"];
                let listed = annotations[MANAGED_ANNOTATIONS].as_str().unwrap_or_default();
                annotations[MANAGED_ANNOTATIONS] = format!("{LAST_APPLIED},{listed}").into();
                annotations[LAST_APPLIED] = "{}".into();
                // Karmada's Works have no such record.
                world
                    .hub
                    .replace(&work.with(json!({"metadata": {"annotations": {"flotilla.io/rendered-from": null}}})))
                    .map(Some)
            })?;
            until("the annotation", || has_it(name))?;
        }
        let plain = || Ok([member.get(SECRET, ns, "plain")?, world.works_of(SECRET, ns, "plain")?[0]["spec"].take()]);
        let before: Result<_> = plain();

        world.manager.restart(&[])?;
        until_eq("the overridden Secret", || has_it("overridden"), false)?;
        world.stays("the other Secret", plain, before?)?;
        world.hub.patch(SECRET, ns, "plain", json!({"data": {"v": base64("edited")}}))?;
        until_eq("the other Secret after an edit", || has_it("plain"), false)
    })
}
