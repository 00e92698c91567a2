//! Who holds a template.

use flotilla_e2e::{
    Result,
    kinds::{CLUSTER_BINDING, CLUSTER_POLICY, CLUSTER_ROLE, CONFIG_MAP, OVERRIDE_POLICY, POLICY},
    objects::{With, config_map, object, policy},
    until, until_eq,
};
use serde_json::json;

use crate::{WORLD, bound_config_map, holder, target, wait_held};

#[test]
fn a_policy_made_just_before_a_template_is_never_overlooked() -> Result<()> {
    WORLD.test(|world, ns| {
        world.hub.create(&policy("", ns, &[CONFIG_MAP.all().with(json!({"namespace": ns}))], &["any"]))?;
        let names: Vec<_> = (0..15).map(|number| format!("cm{number}")).collect();
        for name in &names {
            world.hub.create(&policy(ns, name, &[CONFIG_MAP.named(name)], &["east"]))?;
            world.hub.create(&config_map(ns, name, json!({})))?;
        }
        names.iter().try_for_each(|name| wait_held(world, CONFIG_MAP, ns, name, name))
    })
}

#[test]
fn a_claim_sticks_until_it_is_preempted_or_loses_its_reason() -> Result<()> {
    WORLD.test(|world, ns| {
        let hub = &world.hub;
        let team = |team: &str| [CONFIG_MAP.labelled(json!({"team": team}))];
        hub.create(&policy(ns, "a", &team("a"), &["east"]).with_spec(json!({"priority": 5})))?;
        hub.create(&policy(ns, "b", &team("b"), &["west"]).with_spec(json!({"priority": 5})))?;
        hub.create(&config_map(ns, "cm", json!({})).with_labels(json!({"team": "a"})))?;
        wait_held(world, CONFIG_MAP, ns, "cm", "a")?;

        let forceful = json!({"priority": 3, "preemption": "Always"});
        hub.create(&policy(ns, "forceful", &[CONFIG_MAP.named("cm")], &["north"]).with_spec(forceful))?;
        hub.patch(CONFIG_MAP, ns, "cm", json!({"metadata": {"labels": {"team": "b"}}}))?;
        wait_held(world, CONFIG_MAP, ns, "cm", "b")?;

        hub.create(&policy(ns, "polite", &team("b"), &["south"]).with_spec(json!({"priority": 9})))?;
        world.stays("the claim", || target(world, ns, "cm"), "west")?;

        hub.patch(POLICY, ns, "b", json!({"spec": {"priority": 1}}))?;
        wait_held(world, CONFIG_MAP, ns, "cm", "forceful")?;
        until("an Event", || Ok(!hub.events(ns, "cm", "PreemptPolicySucceed")?.is_empty()))
    })
}

#[test]
fn a_policy_is_gone_only_when_its_claims_are() -> Result<()> {
    WORLD.test(|world, ns| {
        let binding = bound_config_map(world, ns, "cm")?;
        world.hub.patch(POLICY, ns, "cm", json!({"spec": {"preserveResourcesOnDeletion": true}}))?;
        world.hub.delete(POLICY, ns, "cm")?;
        until("the policy to go", || Ok(!world.hub.has(POLICY, ns, "cm")?))?;

        let metadata = world.hub.field(CONFIG_MAP, ns, "cm", "/metadata")?;
        assert!(metadata["labels"].is_null() && metadata["annotations"].is_null(), "{metadata}");
        let released = crate::binding_of(world, CONFIG_MAP, ns, "cm")?;
        assert_eq!((holder(&released), &released["metadata"]["uid"]), (String::new(), &binding["metadata"]["uid"]));
        assert_eq!(released["spec"]["preserveResourcesOnDeletion"], true);

        world.hub.create(&policy(ns, "cm", &[CONFIG_MAP.all()], &["west"]))?;
        until_eq("the namesake's placement", || target(world, ns, "cm"), "west")
    })
}

#[test]
fn a_policy_waits_for_its_overrides() -> Result<()> {
    WORLD.test(|world, ns| {
        let dependent = json!({"dependentOverrides": ["needed"]});
        world.hub.create(&policy(ns, "p", &[CONFIG_MAP.all()], &["east"]).with_spec(dependent))?;
        world.hub.create(&config_map(ns, "cm", json!({})))?;
        until("an Event", || Ok(world.hub.events(ns, "cm", "ApplyPolicyFailed")?.concat().contains("needed")))?;
        assert_eq!(holder(&world.hub.get(CONFIG_MAP, ns, "cm")?), "");

        world.hub.create(&object(OVERRIDE_POLICY, ns, "needed").with_spec(json!({})))?;
        wait_held(world, CONFIG_MAP, ns, "cm", "p")
    })
}

#[test]
fn a_cluster_scoped_template_goes_the_same_way() -> Result<()> {
    WORLD.test(|world, ns| {
        let (role, binding) = (format!("System:{ns}"), format!("system.{ns}-clusterrole"));
        let holders = || {
            let both = [world.hub.get(CLUSTER_ROLE, "", &role)?, world.hub.get(CLUSTER_BINDING, "", &binding)?];
            Ok(both.each_ref().map(holder))
        };
        world.hub.create(&object(CLUSTER_ROLE, "", &role))?;
        world.hub.create(&policy("", ns, &[CLUSTER_ROLE.named(&role)], &["east"]))?;
        until_eq("the claims", holders, [ns; 2])?;
        world.hub.delete(CLUSTER_POLICY, "", ns)?;
        until_eq("the release", holders, [""; 2])
    })
}

#[test]
fn skipped_namespaces_and_templates_of_other_controllers_are_left_alone() -> Result<()> {
    WORLD.test(|world, ns| {
        let owned = json!({"resourcetemplate.karmada.io/claimed-by": "someone"});
        let skipped = [("kube-public", json!({})), ("karmada-system", json!({})), (ns, owned)];
        world.hub.create(&policy("", ns, &[CONFIG_MAP.named(ns)], &["east"]))?;
        for (namespace, labels) in &skipped {
            world.hub.create(&config_map(namespace, ns, json!({})).with_labels(labels.clone()))?;
        }
        world.hub.create(&config_map("default", ns, json!({})))?;
        wait_held(world, CONFIG_MAP, "default", ns, ns)?;
        let holders = || -> Result<String> {
            skipped.iter().map(|(namespace, _)| Ok(holder(&world.hub.get(CONFIG_MAP, namespace, ns)?))).collect()
        };
        world.stays("their claims", holders, "")
    })
}
