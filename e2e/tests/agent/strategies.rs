//! Update strategies, feedback and refusals.

use flotilla_api::{ObjectMeta, keys};
use flotilla_e2e::{
    Kind, Result,
    kinds::{CONFIG_MAP, DEPLOYMENT},
    objects::{With, config_map, custom_kind, deployment, object},
    until, until_eq,
};
use flotilla_edge::{Action, Body, WorkRef, annotations};
use serde_json::{Value, json};

use crate::{
    MEMBER,
    rig::{Rig, map_id, maps},
};

fn with_strategy(bundle: Value, ns: &str, strategy: Value) -> Value {
    bundle.with(json!({"manifestConfigs": [{"resourceIdentifier": map_id(ns, "*"), "updateStrategy": strategy}]}))
}

#[test]
fn update_takes_over_repairs_drift_and_keeps_others_labels() -> Result<()> {
    MEMBER.test(|member, ns| {
        let rig = Rig::start(member, ns)?;
        member
            .create(&config_map(ns, "a", json!({"v": "old"})).with(json!({"metadata": {"labels": {"team": "x"}}})))?;
        rig.apply("w", 1, &maps(ns, &["a"], "1"), "True")?;
        assert_eq!(member.field(CONFIG_MAP, ns, "a", "/metadata/labels/team")?, "x");
        member.patch(CONFIG_MAP, ns, "a", json!({"data": {"v": "drift"}}))?;
        until_eq("the repair", || member.field(CONFIG_MAP, ns, "a", "/data/v"), "1")?;
        member.delete(CONFIG_MAP, ns, "a")?;
        until("the object to be back", || member.has(CONFIG_MAP, ns, "a"))
    })
}

#[test]
fn create_only_never_updates_and_read_only_never_writes() -> Result<()> {
    MEMBER.test(|member, ns| {
        let rig = Rig::start(member, ns)?;
        let create_only = |value| with_strategy(maps(ns, &["a"], value), ns, json!({"type": "CreateOnly"}));
        rig.apply("c", 1, &create_only("1"), "True")?;
        rig.apply("c", 2, &create_only("2"), "True")?;
        assert_eq!(member.field(CONFIG_MAP, ns, "a", "/data/v")?, "1");

        rig.apply("r", 1, &with_strategy(maps(ns, &["b"], "1"), ns, json!({"type": "ReadOnly"})), "True")?;
        assert_eq!(rig.condition("r", "Available")["status"], "False");
        let theirs = member.create(&config_map(ns, "b", json!({"v": "theirs"})))?;
        until_eq("Available", || Ok(rig.condition("r", "Available")["status"].clone()), "True")?;
        rig.delete("r")?;
        assert_eq!(member.get(CONFIG_MAP, ns, "b")?, theirs);
        Ok(())
    })
}

#[test]
fn a_server_side_apply_conflicts_unless_forced_and_leaves_ignored_fields() -> Result<()> {
    MEMBER.test(|member, ns| {
        let rig = Rig::start(member, ns)?;
        let apply = |terms| {
            with_strategy(maps(ns, &["a"], "1"), ns, json!({"type": "ServerSideApply", "serverSideApply": terms}))
        };
        member.create(&config_map(ns, "a", json!({"v": "theirs", "other": "kept"})))?;
        let refused = rig.apply("w", 1, &apply(json!({})), "False")?;
        assert!(refused["message"].to_string().contains("conflict"), "{refused}");
        rig.apply("w", 2, &apply(json!({"force": true, "fieldManager": "a b&c"})), "True")?;
        assert_eq!(member.field(CONFIG_MAP, ns, "a", "/data")?, json!({"v": "1", "other": "kept"}));
        assert!(member.field(CONFIG_MAP, ns, "a", "/metadata/managedFields")?.to_string().contains("a b&c"));

        let ignored = json!([{"condition": "OnSpokePresent", "jsonPaths": [".data.v"]}]);
        rig.apply("w", 3, &apply(json!({"force": true, "ignoreFields": ignored})), "True")?;
        member.patch(CONFIG_MAP, ns, "a", json!({"data": {"v": "local"}}))?;
        flotilla_e2e::stays_after(
            || rig.send_sentinel(ns),
            "the ignored field",
            || member.field(CONFIG_MAP, ns, "a", "/data/v"),
            "local",
        )
    })
}

#[test]
fn feedback_follows_the_object() -> Result<()> {
    MEMBER.test(|member, ns| {
        let rig = Rig::start(member, ns)?;
        let id = json!({"group": "apps", "resource": "deployments", "namespace": "*", "name": "w*"});
        let config = json!({"resourceIdentifier": id, "feedbackRules": [{"type": "WellKnownStatus"}]});
        rig.apply("w", 1, &json!({"manifests": [deployment(ns, "web", 3)], "manifestConfigs": [config]}), "True")?;
        member.report_ready(DEPLOYMENT, ns, "web")?;
        let first = || Ok(rig.status("w")["resourceStatus"][0]["statusFeedback"]["values"][0].clone());
        until_eq("feedback", first, json!({"name": "ReadyReplicas", "fieldValue": {"type": "Integer", "integer": 3}}))
    })
}

#[test]
fn kinds_are_applied_in_order_and_reported_as_listed() -> Result<()> {
    MEMBER.test(|member, ns| {
        let (rig, inner) = (Rig::start(member, ns)?, format!("{ns}-inner"));
        let (widget, namespace) = (Kind::new("agent.test/v1", "Widget"), Kind::new("v1", "Namespace"));
        let manifests = [object(widget, &inner, "a"), custom_kind(widget, false), object(namespace, "", &inner)];
        rig.apply("w", 1, &json!({"manifests": manifests}), "True")?;
        assert!(member.has(widget, &inner, "a")?);
        assert_eq!(rig.status("w")["resourceStatus"][0]["resourceMeta"]["resource"], "widgets");
        Ok(())
    })
}

#[test]
fn a_refused_bundle_changes_nothing() -> Result<()> {
    MEMBER.test(|member, ns| {
        let rig = Rig::start(member, ns)?;
        rig.apply("w", 1, &maps(ns, &["a"], "1"), "True")?;
        let executer = json!({"executer": {"subject": {"type": "ServiceAccount"}}});
        let refused = rig.apply("w", 2, &maps(ns, &["b"], "2").with(executer), "False")?;
        assert_eq!(refused["message"], "this agent does not support executer");
        assert!(member.has(CONFIG_MAP, ns, "a")? && !member.has(CONFIG_MAP, ns, "b")?);
        rig.delete("w")?;
        assert!(!member.has(CONFIG_MAP, ns, "a")?);
        Ok(())
    })
}

#[test]
fn flotillas_works_take_over_only_when_told_to() -> Result<()> {
    MEMBER.test(|member, ns| {
        let rig = Rig::start(member, ns)?;
        member.create(&config_map(ns, "a", json!({"v": "theirs"})))?;
        for (version, resolution, applied, value) in [(1, "abort", "False", "theirs"), (2, "overwrite", "True", "1")] {
            let annotations = [(annotations::WORK, "karmada-es-shop/a"), (keys::CONFLICT_RESOLUTION, resolution)];
            let annotations = annotations.map(|(key, value)| (key.into(), value.into())).into();
            let metadata = Some(ObjectMeta { annotations, ..ObjectMeta::default() }.into());
            let (work, bundle) = (WorkRef { id: "w".into(), version, metadata }, maps(ns, &["a"], "1"));
            rig.publish(&Body::Spec { action: Action::Update, work, bundle: serde_json::from_value(bundle)? })?;
            until_eq("Applied", || Ok(rig.condition("w", "Applied")["status"].clone()), applied)?;
            assert_eq!(member.field(CONFIG_MAP, ns, "a", "/data/v")?, value);
        }
        Ok(())
    })
}
