use anyhow::ensure;
use flotilla_e2e::{
    Result, World,
    kinds::{BINDING, CLUSTER, CONFIG_MAP, CRD, DEPLOYMENT, OVERRIDE_POLICY, POLICY, SECRET, WORK},
    objects::{self, With},
    pages, until, until_eq, until_some,
};
use serde_json::{Value, json};

use crate::{BOTH, WORLD, on_members, spread};

pub(crate) fn override_policy(namespace: &str, target: Value, overriders: Value) -> Value {
    let rule = json!({"targetCluster": target, "overriders": overriders});
    objects::object(OVERRIDE_POLICY, namespace, "tuning").with_spec(json!({"overrideRules": [rule]}))
}

pub(crate) fn setting(path: &str, value: &str) -> Value {
    json!({"plaintext": [{"path": path, "operator": "add", "value": value}]})
}

fn condition(world: &World, namespace: &str, binding: &str, condition_type: &str) -> Result<Value> {
    Ok(objects::condition(&world.hub.get(BINDING, namespace, binding)?, condition_type))
}

pub(crate) fn render_failure(world: &World, namespace: &str, binding: &str) -> Result<String> {
    until_some("a failure", || {
        Ok(condition(world, namespace, binding, "Rendered")?["message"].as_str().map(String::from))
    })
}

/// Suspends or resumes the ConfigMap `name`, and waits until its Works say so.
fn set_suspended(world: &World, namespace: &str, name: &str, suspended: bool) -> Result<()> {
    world.hub.patch(POLICY, namespace, name, json!({"spec": {"suspension": {"dispatching": suspended}}}))?;
    until("the Works to follow", || {
        let works = world.works_of(CONFIG_MAP, namespace, name)?;
        Ok(!works.is_empty() && works.iter().all(|work| work["spec"]["suspendDispatching"] == suspended))
    })
}

#[test]
fn the_guides_examples_do_what_it_says() -> Result<()> {
    WORLD.test(|world, ns| {
        for example in pages::examples("docs/overrides.md")? {
            let namespace = (example["kind"] != "ClusterOverridePolicy").then_some(ns);
            world.hub.create(&example.with(json!({"metadata": {"namespace": namespace}})))?;
        }
        let copies = |pointer: &str| on_members(world, DEPLOYMENT, ns, "storefront", pointer);
        let containers = |field: &str| copies(&format!("/spec/template/spec/containers/0/{field}"));
        let images = json!(["registry.example/shop/web:2.1", "mirror.example:5000/shop/web:2.1-slim"]);
        until_eq("images", || containers("image"), images)?;
        assert_eq!(containers("command")?, json!([null, ["/bin/serve"]]));
        assert_eq!(containers("args")?, json!([["--debug", "--port=80"], ["--port=80"]]));
        assert_eq!(containers("workingDir")?, json!([null, "/srv"]));
        assert_eq!(copies("/metadata/labels/stage")?, json!([null, "production"]));
        assert_eq!(copies("/metadata/annotations/example.com~1pager")?, json!([null, "shop"]));

        let settings = json!({"server.yaml": "languages:\n- en\n- de\nlisten:\n  port: 80\n",
            "limits.json": r#"{"requests":500,"burst":20}"#});
        until_eq("documents", || world.members[1].field(CONFIG_MAP, ns, "storefront", "/data"), settings)
    })
}

#[test]
fn copies_follow_the_clusters_labels_and_region_and_the_policy() -> Result<()> {
    WORLD.test(|world, ns| {
        spread(world, &objects::config_map(ns, "c", json!({"v": "plain"})), &BOTH, json!({}))?;
        let values = || on_members(world, CONFIG_MAP, ns, "c", "/data/v");
        let target = json!({"labelSelector": {"matchLabels": {ns: "yes"}},
            "fieldSelector": {"matchExpressions": [{"key": "region", "operator": "NotIn", "values": [ns]}]}});
        world.hub.create(&override_policy(ns, target, setting("/data/v", "special")))?;
        for cluster in BOTH {
            world.hub.patch(CLUSTER, "", cluster, json!({"metadata": {"labels": {ns: "yes"}}}))?;
        }
        until_eq("new labels", values, json!(["special", "special"]))?;
        world.hub.patch(CLUSTER, "", "member1", json!({"spec": {"region": ns}}))?;
        until_eq("a new region", values, json!(["plain", "special"]))?;
        world.hub.delete(OVERRIDE_POLICY, ns, "tuning")?;
        until_eq("no policy", values, json!(["plain", "plain"]))?;
        for work in world.works_of(CONFIG_MAP, ns, "c")? {
            assert_eq!(work["metadata"]["annotations"]["policy.karmada.io/applied-overrides"], Value::Null);
        }
        Ok(())
    })
}

#[test]
fn a_label_selector_finds_the_templates_labels_and_those_that_an_override_gives() -> Result<()> {
    WORLD.test(|world, ns| {
        let template = objects::config_map(ns, "c", json!({})).with(json!({"metadata": {"labels": {"tier": "web"}}}));
        spread(world, &template, &BOTH, json!({}))?;
        let copies = |pointer: &str| on_members(world, CONFIG_MAP, ns, "c", pointer);
        let select = |label: &str, value: &str| {
            let policy = override_policy(ns, json!({}), setting(&format!("/metadata/annotations/{label}"), value));
            let policy = policy.with_spec(json!({"resourceSelectors": [CONFIG_MAP.labelled(json!({label: value}))]}));
            world.hub.create(&policy.with(json!({"metadata": {"name": label}})))
        };
        select("tier", "web")?;
        until_eq("the template's label to count", || copies("/metadata/annotations/tier"), json!(["web", "web"]))?;
        world.hub.delete(OVERRIDE_POLICY, ns, "tier")?;
        until_eq("the override to go", || copies("/metadata/annotations/tier"), json!([null, null]))?;

        let labelling =
            override_policy("", json!({"clusterNames": ["member2"]}), setting("/metadata/labels/zone", "b"));
        let labelling = labelling.with(json!({"kind": "ClusterOverridePolicy", "metadata": {"name": ns}}));
        let selector = CONFIG_MAP.all().with(json!({"namespace": ns}));
        world.hub.create(&labelling.with_spec(json!({"resourceSelectors": [selector]})))?;
        until_eq("the label", || copies("/metadata/labels/zone"), json!([null, "b"]))?;
        select("zone", "b")?;
        until_eq("the override's label to count", || copies("/metadata/annotations/zone"), json!([null, "b"]))
    })
}

#[test]
fn a_failing_override_keeps_the_last_good_copy_and_says_why() -> Result<()> {
    WORLD.test(|world, ns| {
        let secret = |value| json!({"data": {"v": objects::base64(value)}});
        let [first, second] = ["first-secret", "second-secret"].map(objects::base64);
        spread(world, &objects::object(SECRET, ns, "s").with(secret("first-secret")), &BOTH, json!({}))?;
        let inside = json!({"fieldPath": "/data/v", "json": [{"subPath": "/a", "operator": "remove"}]});
        world.hub.create(&override_policy(
            ns,
            json!({"clusterNames": ["member2"]}),
            json!({"fieldOverrider": [inside]}),
        ))?;

        let message = render_failure(world, ns, "s-secret")?;
        let place =
            format!("for member2: OverridePolicy {ns}/tuning, overrideRules[0].fieldOverrider[0], path \"/data/v\"");
        ensure!(message.starts_with(&place) && !message.contains(&first), "{message}");
        until("an Event on the template", || {
            Ok(world.hub.events(ns, "s", "ApplyOverridePolicyFailed")?.contains(&message))
        })?;
        until_eq(
            "FullyApplied",
            || Ok(condition(world, ns, "s-secret", "FullyApplied")?["status"].take()),
            json!("False"),
        )?;

        world.hub.patch(SECRET, ns, "s", secret("second-secret"))?;
        let values = || on_members(world, SECRET, ns, "s", "/data/v");
        until_eq("the other member goes on", values, json!([second, first]))?;
        world.hub.delete(OVERRIDE_POLICY, ns, "tuning")?;
        until_eq("the edit catches up", values, json!([second, second]))?;
        until_eq("the condition goes", || condition(world, ns, "s-secret", "Rendered"), Value::Null)?;
        ensure!(!world.manager.log()?.contains(&first), "the log holds the Secret's value");
        Ok(())
    })
}

#[test]
fn an_object_too_large_for_a_work_is_reported_once() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        // JSON takes six bytes for each of these, so the ConfigMap fits into etcd and its Work does not.
        world.hub.create(&objects::config_map(ns, "big", json!({"v": "<".repeat(400_000)})))?;
        world.hub.create(&objects::policy(ns, "big", &[CONFIG_MAP.all()], &["member1"]))?;
        let message = render_failure(world, ns, "big-configmap")?;
        ensure!(message.contains("too large to fit into a Work"), "{message}");

        world.settle()?;
        let mark = world.mark();
        let attempts =
            || Ok(mark.writes()?.iter().filter(|write| write.name.starts_with("big-") && write.code >= 400).count());
        world.stays("no further attempt", attempts, 0)?;
        world.hub.patch(CONFIG_MAP, ns, "big", json!({"data": {"v": "small"}}))?;
        until_eq("delivery", || world.holders(CONFIG_MAP, ns, "big"), ["member1"])
    })
}

#[test]
fn a_renaming_override_replaces_the_object() -> Result<()> {
    WORLD.test(|world, ns| {
        spread(world, &objects::config_map(ns, "old", json!({})), &BOTH, json!({}))?;
        world.hub.create(&override_policy(
            ns,
            json!({"clusterNames": ["member2"]}),
            setting("/metadata/name", "new"),
        ))?;
        let holders = || Ok([world.holders(CONFIG_MAP, ns, "old")?, world.holders(CONFIG_MAP, ns, "new")?]);
        until_eq("the new name", holders, [["member1"], ["member2"]])?;
        world.stays("the new name", holders, [["member1"], ["member2"]])
    })
}

#[test]
fn a_renamed_object_stays_until_the_member_has_its_successor() -> Result<()> {
    WORLD.test(|world, ns| {
        spread(world, &objects::config_map(ns, "old", json!({})), &["member1"], json!({}))?;
        let held = || Ok([world.members[0].has(CONFIG_MAP, ns, "old")?, world.members[0].has(CONFIG_MAP, ns, "new")?]);
        let has_successor = || Ok(!world.works_of(CONFIG_MAP, ns, "new")?.is_empty());
        let renaming = |overriders| override_policy(ns, json!({}), overriders)["spec"].take();

        let refused = json!({"plaintext": [
            {"path": "/metadata/name", "operator": "add", "value": "new"},
            {"path": "/data", "operator": "add", "value": {"not a key": "x"}},
        ]});
        world.hub.create(&override_policy(ns, json!({}), refused))?;
        until("the new Work", has_successor)?;
        world.stays("while the member refuses the new one", held, [true, false])?;

        let uid = || world.hub.field(BINDING, ns, "old-configmap", "/metadata/uid");
        let former = uid()?;
        world.hub.delete(BINDING, ns, "old-configmap")?;
        until("the next binding", || Ok(uid().is_ok_and(|uid| uid.is_string() && uid != former)))?;
        world.stays("under the next binding", held, [true, false])?;

        set_suspended(world, ns, "old", true)?;
        world.hub.patch(OVERRIDE_POLICY, ns, "tuning", json!({"spec": renaming(setting("/metadata/name", "new"))}))?;
        world.stays("while dispatching is suspended", held, [true, false])?;
        world.hub.patch(POLICY, ns, "old", json!({"spec": {"suspension": null}}))?;
        until_eq("after resuming", held, [false, true])
    })
}

#[test]
fn a_rename_that_is_undone_while_the_old_work_is_going_brings_the_object_back() -> Result<()> {
    WORLD.test(|world, ns| {
        spread(world, &objects::config_map(ns, "old", json!({})), &["member1"], json!({}))?;
        let held = || Ok([world.members[0].has(CONFIG_MAP, ns, "old")?, world.members[0].has(CONFIG_MAP, ns, "new")?]);
        let mut work = world.works_of(CONFIG_MAP, ns, "old")?.remove(0)["metadata"].take();
        let mut finalizers = work["finalizers"].take();
        finalizers.as_array_mut().unwrap().push("example.io/slow".into());
        let (space, name) = (work["namespace"].as_str().unwrap(), work["name"].as_str().unwrap());
        world.hub.patch(WORK, space, name, json!({"metadata": {"finalizers": finalizers}}))?;

        world.hub.create(&override_policy(ns, json!({}), setting("/metadata/name", "new")))?;
        until_eq("the new name", held, [false, true])?;
        world.hub.delete(OVERRIDE_POLICY, ns, "tuning")?;
        world.stays("while the old Work is going", held, [false, true])?;
        world.hub.patch(WORK, space, name, json!({"metadata": {"finalizers": null}}))?;
        until_eq("the old name", held, [true, false])
    })
}

#[test]
fn a_template_waits_while_another_delivers_an_object_of_its_name() -> Result<()> {
    WORLD.test(|world, ns| {
        world.hub.create(&override_policy(ns, json!({}), setting("/metadata/name", "cfg")))?;
        world.hub.create(&objects::policy(ns, "all", &[CONFIG_MAP.all()], &["member1"]))?;
        let value = || world.members[0].field(CONFIG_MAP, ns, "cfg", "/data/v");
        world.settle_in(ns)?;
        world.hub.create(&objects::config_map(ns, "first", json!({"v": "1"})))?;
        until_eq("the first template", value, json!("1"))?;

        world.hub.create(&objects::config_map(ns, "second", json!({"v": "2"})))?;
        let message = render_failure(world, ns, "second-configmap")?;
        ensure!(message.contains(&format!("{ns}/first-configmap already delivers")), "{message}");
        world.hub.delete(CONFIG_MAP, ns, "first")?;
        until_eq("the second template", value, json!("2"))
    })
}

#[test]
fn suspension_does_not_wait_for_a_failing_override() -> Result<()> {
    WORLD.test(|world, ns| {
        spread(world, &objects::config_map(ns, "c", json!({"v": "good"})), &["member1"], json!({}))?;
        world.hub.create(&override_policy(ns, json!({}), setting("/no/parent", "x")))?;
        render_failure(world, ns, "c-configmap")?;
        let value = || world.members[0].field(CONFIG_MAP, ns, "c", "/data/v");

        set_suspended(world, ns, "c", true)?;
        world.members[0].patch(CONFIG_MAP, ns, "c", json!({"data": {"v": "by hand"}}))?;
        world.stays("an edit on the member", value, json!("by hand"))?;
        set_suspended(world, ns, "c", false)?;
        until_eq("the last good copy", value, json!("good"))?;
        assert_eq!(condition(world, ns, "c-configmap", "Rendered")?["status"], "False");
        Ok(())
    })
}

#[test]
fn an_unreadable_override_policy_holds_back_what_it_may_select() -> Result<()> {
    WORLD.exclusive(|world, ns| {
        spread(world, &objects::config_map(ns, "c", json!({"v": "1"})), &["member1"], json!({}))?;
        let crd = "overridepolicies.policy.karmada.io";
        let strict = world.hub.field(CRD, "", crd, "/spec/versions")?;
        let mut loose = strict.clone();
        loose[0]["schema"]["openAPIV3Schema"] = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let unknown = json!({"plaintext": [{"path": "/data/v", "operator": "shuffle"}]});

        world.hub.patch(CRD, "", crd, json!({"spec": {"versions": loose}}))?;
        let stored =
            until("the policy", || world.hub.create(&override_policy(ns, json!({}), unknown.clone())).map(|_| true));
        world.hub.patch(CRD, "", crd, json!({"spec": {"versions": strict}}))?;
        stored?;

        let message = render_failure(world, ns, "c-configmap")?;
        ensure!(message.contains("tuning"), "{message}");
        world.hub.patch(CONFIG_MAP, ns, "c", json!({"data": {"v": "2"}}))?;
        let value = || world.members[0].field(CONFIG_MAP, ns, "c", "/data/v");
        world.stays("the last good copy", value, json!("1"))?;
        world.hub.delete(OVERRIDE_POLICY, ns, "tuning")?;
        until_eq("the edit", value, json!("2"))
    })
}
