//! What happens to a policy itself.

use flotilla_e2e::{
    Kind, Result, World,
    kinds::{CONFIG_MAP, OVERRIDE_POLICY, POLICY},
    objects::{With, object, policy},
    until, until_eq, until_some,
};
use serde_json::{Value, json};

use crate::{POLICY_ID, WORLD};

#[test]
fn a_policy_gets_its_defaults_and_an_id_of_its_own() -> Result<()> {
    WORLD.test(|world, ns| {
        let admitted = |name: &str, supplied: &str| {
            until_some("an id", || {
                let policy = world.hub.get(POLICY, ns, name)?;
                Ok(policy["metadata"]["labels"][POLICY_ID].as_str().is_some_and(|id| id != supplied).then_some(policy))
            })
        };
        let plain = |name| policy(ns, name, &[CONFIG_MAP.all()], &["east"]);
        let spread = json!({"placement": {"spreadConstraints": [{"maxGroups": 2}]}});
        world.hub.create(&plain("first").with_spec(spread).with_labels(json!({POLICY_ID: "supplied"})))?;
        let first = admitted("first", "supplied")?;
        assert_eq!(first["metadata"]["finalizers"], json!(["karmada.io/propagation-policy-controller"]));
        assert_eq!(first["spec"]["resourceSelectors"][0]["namespace"], ns);
        let constraint = json!({"spreadByField": "cluster", "minGroups": 1, "maxGroups": 2});
        assert_eq!(first["spec"]["placement"]["spreadConstraints"][0], constraint);

        let (labels, finalizers) = (&first["metadata"]["labels"], &first["metadata"]["finalizers"]);
        world.hub.create(&plain("copy").with(json!({"metadata": {"labels": labels, "finalizers": finalizers}})))?;
        admitted("copy", labels[POLICY_ID].as_str().unwrap_or_default())?;
        assert_eq!(world.hub.field(POLICY, ns, "first", "/metadata/labels")?, *labels);
        Ok(())
    })
}

#[test]
fn what_has_no_effect_is_named_in_events() -> Result<()> {
    WORLD.test(|world, ns| {
        let selectors = [Kind::new("v1", "LimitRange").all(), CONFIG_MAP.labelled(json!({"not a key": "x"}))];
        world.hub.create(&policy(ns, "p", &selectors, &["east"]).with_spec(json!({"association": true})))?;
        for (reason, subject) in [
            ("UnsupportedField", "spec.association"),
            ("SelectorMatchesNothing", "LimitRange"),
            ("InvalidPolicy", "resourceSelectors[1].labelSelector"),
        ] {
            until(reason, || Ok(world.hub.events(ns, "p", reason)?.concat().contains(subject)))?;
        }
        Ok(())
    })
}

#[test]
fn an_override_policy_is_admitted_too() -> Result<()> {
    WORLD.test(|world, ns| {
        let spec = json!({"resourceSelectors": [CONFIG_MAP.labelled(json!({"not a key": "x"}))]});
        world.hub.create(&object(OVERRIDE_POLICY, ns, "o").with_spec(spec))?;
        until_eq(
            "its default",
            || world.hub.field(OVERRIDE_POLICY, ns, "o", "/spec/resourceSelectors/0/namespace"),
            ns,
        )?;
        until("an Event", || Ok(world.hub.events(ns, "o", "InvalidPolicy")?.concat().contains("labelSelector")))
    })
}

/// Applies `policy` on the server side, without force, and returns it once it has its defaults.
fn apply_on_server(world: &World, policy: &Value) -> Result<Value> {
    let text = |field: &str| policy["metadata"][field].as_str().unwrap_or_default();
    let (kind, namespace, name) = (Kind::of(policy)?, text("namespace"), text("name"));
    let file = world.site().write(&format!("{namespace}-{name}.json"), policy.to_string())?;
    world.hub.kubectl(&["apply", "--server-side", "-f", &file.to_string_lossy()])?;
    until_some("the defaults, with the author as their manager", || {
        let stored = world.hub.get(kind, namespace, name)?;
        let mut managers = stored["metadata"]["managedFields"].as_array().into_iter().flatten();
        let is_taken = managers.any(|entry| entry["manager"] == "flotilla" && entry["fieldsV1"]["f:spec"].is_object());
        let has_defaults = stored["spec"]["resourceSelectors"][0]["namespace"] == namespace;
        Ok((has_defaults && !is_taken).then_some(stored))
    })
}

#[test]
fn defaults_do_not_get_in_the_way_of_server_side_apply() -> Result<()> {
    WORLD.test(|world, ns| {
        let plain = |name| policy(ns, "p", &[CONFIG_MAP.named(name)], &["east"]);
        let spread = json!({"placement": {"spreadConstraints": [{"maxGroups": 2}]}});
        let first = apply_on_server(world, &plain("a").with_spec(spread).with_labels(json!({"team": "x"})))?;
        let second = apply_on_server(world, &plain("b"))?;
        assert_eq!(second["spec"]["resourceSelectors"][0]["name"], "b");
        assert_eq!(second["spec"]["placement"]["spreadConstraints"], Value::Null);
        assert_eq!(second["metadata"]["labels"], json!({POLICY_ID: first["metadata"]["labels"][POLICY_ID]}));
        assert_eq!(second["metadata"]["finalizers"], json!(["karmada.io/propagation-policy-controller"]));

        for name in ["a", "b"] {
            let spec = json!({"resourceSelectors": [CONFIG_MAP.named(name)], "overrideRules": [{"overriders": {}}]});
            apply_on_server(world, &object(OVERRIDE_POLICY, ns, "o").with_spec(spec))?;
        }
        Ok(())
    })
}
