//! The hub's namespaces on members.

use flotilla_e2e::{
    Result, World,
    kinds::{CLUSTER_OVERRIDE_POLICY, CONFIG_MAP, NAMESPACE, WORK},
    objects::{With, condition, config_map, object, policy},
    until, until_eq, until_some,
};
use serde_json::{Value, json};

use crate::{BOTH, WORLD};

fn work_on_member1(world: &World, namespace: &str) -> Result<Option<Value>> {
    let works = world.works_of(NAMESPACE, "", namespace)?;
    Ok(works.into_iter().find(|work| work["metadata"]["namespace"] == "karmada-es-member1"))
}

#[test]
fn a_namespace_arrives_with_its_overrides_and_its_work_is_rebuilt() -> Result<()> {
    WORLD.test(|world, ns| {
        until_eq("the namespace", || world.holders(NAMESPACE, "", ns), BOTH)?;
        let tiers = || {
            world
                .members
                .iter()
                .map(|member| member.field(NAMESPACE, "", ns, "/metadata/labels/tier"))
                .collect::<Result<Value>>()
        };
        let rule = json!({
            "targetCluster": {"clusterNames": ["member2"]},
            "overriders": {"labelsOverrider": [{"operator": "add", "value": {"tier": "edge"}}]},
        });
        let spec = json!({"resourceSelectors": [NAMESPACE.named(ns)], "overrideRules": [rule]});
        world.hub.create(&object(CLUSTER_OVERRIDE_POLICY, "", ns).with_spec(spec))?;
        until_eq("the override", tiers, json!([null, "edge"]))?;
        world.hub.delete(CLUSTER_OVERRIDE_POLICY, "", ns)?;
        until_eq("the override to go", tiers, json!([null, null]))?;

        let first = until_some("the Work", || work_on_member1(world, ns))?["metadata"].clone();
        world.hub.delete(WORK, "karmada-es-member1", first["name"].as_str().unwrap_or_default())?;
        until("a new Work", || {
            Ok(work_on_member1(world, ns)?.is_some_and(|work| work["metadata"]["uid"] != first["uid"]))
        })?;
        world.stays("the member's namespace", || world.members[0].field(NAMESPACE, "", ns, "/status/phase"), "Active")
    })
}

#[test]
fn a_namespace_can_opt_out_and_back_in() -> Result<()> {
    WORLD.test(|world, ns| {
        let (name, label) = (format!("{ns}-private"), "namespace.karmada.io/skip-auto-propagation");
        world.hub.create(&object(NAMESPACE, "", &name).with_labels(json!({label: "True"})))?;
        world.stays("its Works", || Ok(world.works_of(NAMESPACE, "", &name)?.len()), 0)?;
        assert_eq!(world.works_of(NAMESPACE, "", "kube-system")?.len(), 0);
        world.hub.patch(NAMESPACE, "", &name, json!({"metadata": {"labels": {label: null}}}))?;
        until_eq("the namespace", || world.holders(NAMESPACE, "", &name), BOTH)
    })
}

#[test]
fn a_namespace_that_the_member_had_is_used_but_never_deleted() -> Result<()> {
    WORLD.test(|world, ns| {
        let ns = &format!("{ns}-shared");
        world.members[0].create(&object(NAMESPACE, "", ns))?;
        world.hub.create(&object(NAMESPACE, "", ns))?;
        world.hub.create(&policy(ns, "all", &[CONFIG_MAP.all()], &BOTH))?;
        world.hub.create(&config_map(ns, "settings", json!({})))?;
        until_eq("delivery", || world.holders(CONFIG_MAP, ns, "settings"), BOTH)?;
        let applied = || Ok(condition(&work_on_member1(world, ns)?.unwrap_or_default(), "Applied")["status"].clone());
        until_eq("the conflict to show", applied, "False")?;

        world.hub.delete(NAMESPACE, "", ns)?;
        until_eq("our own copy to go", || world.members[1].field(NAMESPACE, "", ns, "/status/phase"), "Terminating")?;
        until_eq("the Work to go", || work_on_member1(world, ns), None)?;
        assert_eq!(world.members[0].field(NAMESPACE, "", ns, "/status/phase")?, "Active");
        Ok(())
    })
}
